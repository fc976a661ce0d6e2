#include "cli/completion.h"

#include <ctype.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* DuckDB knows nothing of these until a query has run. */
static const char *const own_words[] = {
    "detect",   "frames",    "track",    "read_mot",   "camera",     "frame",   "seconds",
    "track_id", "label",     "box",      "confidence", "observed",   "objects", "accuracy",
    "labels",   "model",     "device",   "started_at", "label_file", "zones",   "whole_picture",
    "color",    "embedding", "read_ais", "read_gpx",   NULL,
};

/* The words of our statements, by the word that comes before them; "" at the start. */
static const struct {
    const char *after;
    const char *words[13];
} own_keywords[] = {
    {"", {"REFRESH", "WAIT"}},
    {"CREATE",
     {"SOURCE", "SINK", "RULE", "MATERIALIZED", "ZONE", "CALIBRATION", "CONCEPT", "MODEL", "TOKEN",
      "SKETCH"}},
    {"DROP",
     {"SOURCE", "SINK", "RULE", "MATERIALIZED", "ZONE", "CALIBRATION", "CONCEPT", "MODEL", "TOKEN",
      "SKETCH"}},
    {"DESCRIBE", {"SOURCE", "SINK", "RULE", "MATERIALIZED", "SKETCH"}},
    {"ALTER", {"SOURCE", "RULE", "MATERIALIZED", "CONCEPT", "SKETCH"}},
    {"SHOW",
     {"SOURCES", "SINKS", "RULES", "MATERIALIZED", "CREATE", "ZONES", "CALIBRATIONS", "CONCEPTS",
      "MODELS", "TOKENS", "LIBRARY", "SKETCHES"}},
    {"REFRESH", {"MATERIALIZED", "SKETCH"}},
    {"EXPLAIN", {"MATERIALIZED"}},
    {"MATERIALIZED", {"VIEW"}},
    {"WAIT", {"FOR"}},
    {"ADVANCE", {"TO"}},
    {"RESUME", {"SKIP"}},
    {"SKIP", {"ERRORS"}},
    {"EMIT", {"CHANGES"}},
    {"DO", {"INSERT", "NOTIFY"}},
};

static const char *const stream_words[] = {
    "EMIT",
    "ADVANCE",
    "RESUME",
    "CASCADE",
    "lateness",
    "idle",
    "max_leap",
    "retention",
    "max_size",
    "max_state",
    "unbounded",
    "window_start",
    "window_end",
    "max_partial_matches",
    "MATCH_RECOGNIZE",
    "MEASURES",
    "PATTERN",
    "PERMUTE",
    "SUBSET",
    "DEFINE",
    "CLASSIFIER",
    "MATCH_NUMBER",
    "MATCH_EVENTS",
    NULL,
};

void completions_offer(struct completions *completions, const char *typed, const char *word)
{
    if (completions->count == MAX_COMPLETIONS || strncasecmp(word, typed, strlen(typed)) != 0)
        return;
    for (size_t i = 0; i < completions->count; i++)
        if (strcmp(completions->words[i], word) == 0)
            return;
    char *copy = strdup(word);
    if (copy)
        completions->words[completions->count++] = copy;
}

static void offer_files(struct completions *completions, const char *typed)
{
    char *pattern = NULL;
    if (asprintf(&pattern, "%s*", typed) < 0)
        return;
    glob_t found = {0};
    if (glob(pattern, GLOB_MARK, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            if (!strchr(found.gl_pathv[i], '\''))
                completions_offer(completions, typed, found.gl_pathv[i]);
    globfree(&found);
    free(pattern);
}

/* Offers the first column of a query's rows. */
static void offer_rows(struct completions *completions, struct sightline *db, const char *text,
                       const char *sql)
{
    struct sightline_result *result = NULL;
    bool has_row = !sightline_query(db, sql, strlen(sql), &result, NULL);
    while (has_row && !sightline_next(result, &has_row, NULL) && has_row) {
        const char *word = NULL;
        if (!sightline_get_text(result, 0, &word, NULL, NULL) && word && *word &&
            !strchr(word, '\''))
            completions_offer(completions, text + completions->start, word);
    }
    sightline_result_free(result);
}

static void offer_suggestions(struct completions *completions, struct sightline *db,
                              const char *text)
{
    char *quoted = sightline_quote(text);
    char *sql = NULL;
    if (quoted &&
        asprintf(&sql, "SELECT trim(suggestion, ' (') FROM sql_auto_complete(%s)", quoted) >= 0) {
        offer_rows(completions, db, text, sql);
        free(sql);
    }
    free(quoted);
}

/* Just inside the quote, if `text` ends in an open string; else 0. */
static size_t open_string_start(const char *text)
{
    size_t start = 0;
    for (size_t i = 0; text[i]; i++)
        if (text[i] == '\'')
            start = start ? 0 : i + 1;
    return start;
}

/* Whether the last word before `end` is `word`, or with "" whether there is none. */
static bool follows(const char *text, size_t end, const char *word)
{
    while (end > 0 && isspace((unsigned char)text[end - 1]))
        end--;
    size_t length = strlen(word);
    if (length == 0)
        return sightline_is_blank(text, end) || text[end - 1] == ';';
    return end >= length && strncasecmp(text + end - length, word, length) == 0 &&
           (end == length || !isalnum((unsigned char)text[end - length - 1]));
}

static void offer_keywords(struct completions *completions, const char *text)
{
    for (size_t i = 0; i < sizeof own_keywords / sizeof own_keywords[0]; i++)
        if (follows(text, completions->start, own_keywords[i].after))
            for (const char *const *word = own_keywords[i].words; *word; word++)
                completions_offer(completions, text + completions->start, *word);
}

/* DuckDB suggests nothing in a statement that it cannot parse. */
static void offer_objects(struct completions *completions, struct sightline *db, const char *text)
{
    static const char *const listings[][2] = {
        {"SOURCE", "SHOW SOURCES"}, {"VIEW", "SHOW MATERIALIZED VIEWS"},
        {"SINK", "SHOW SINKS"},     {"RULE", "SHOW RULES"},
        {"FROM", "SHOW SOURCES"},   {"FROM", "SHOW MATERIALIZED VIEWS"},
        {"FROM", "SHOW LIBRARY"},   {"ZONE", "SHOW ZONES"},
    };
    for (size_t i = 0; i < sizeof listings / sizeof listings[0]; i++)
        if (follows(text, completions->start, listings[i][0]))
            offer_rows(completions, db, text, listings[i][1]);
}

void completions_find(struct sightline *db, const char *text, struct completions *completions)
{
    *completions = (struct completions){.start = open_string_start(text)};
    if (completions->start) {
        offer_files(completions, text + completions->start);
        return;
    }
    size_t start = strlen(text);
    while (start > 0 && (isalnum((unsigned char)text[start - 1]) || text[start - 1] == '_' ||
                         (unsigned char)text[start - 1] >= 0x80))
        start--;
    completions->start = start;
    offer_keywords(completions, text);
    offer_objects(completions, db, text);
    offer_suggestions(completions, db, text);
    bool is_first_word = sightline_is_blank(text, start);
    for (size_t i = 0; text[start] && !is_first_word && own_words[i]; i++)
        completions_offer(completions, text + start, own_words[i]);
    for (size_t i = 0; text[start] && !is_first_word && stream_words[i]; i++)
        completions_offer(completions, text + start, stream_words[i]);
}

size_t completions_common_length(const struct completions *completions)
{
    const char *first = completions->count ? completions->words[0] : "";
    size_t length = strlen(first);
    for (size_t i = 1; i < completions->count; i++)
        while (length > 0 && (strncasecmp(first, completions->words[i], length) != 0 ||
                              (first[length] & 0xC0) == 0x80))
            length--;
    return length;
}

void completions_free(struct completions *completions)
{
    for (size_t i = 0; i < completions->count; i++)
        free(completions->words[i]);
    completions->count = 0;
}
