/* Lines that move the watermark: `#watermark <time>` and {"$watermark": <time>}. */
#include "connect/decode/internal.h"

#include <math.h>
#include <stdlib.h>

static const char csv_prefix[] = "#watermark";
static const char json_prefix[] = "\"$watermark\"";

static bool starts_with(struct db_text text, const char *prefix)
{
    return text.length >= strlen(prefix) && memcmp(text.bytes, prefix, strlen(prefix)) == 0;
}

static struct db_text after(struct db_text text, size_t length)
{
    return text_trimmed((struct db_text){text.bytes + length, text.length - length});
}

bool is_punctuation(struct db_text text)
{
    if (starts_with(text, "{"))
        return starts_with(after(text, 1), json_prefix);
    size_t length = strlen(csv_prefix);
    return starts_with(text, csv_prefix) &&
           (text.length == length || text.bytes[length] == ' ' || text.bytes[length] == '\t');
}

/* The caller frees it. NULL if the line is more or less than that one member. */
static char *json_time(struct db_text line)
{
    json_t *object = json_loadb(line.bytes, line.length, JSON_REJECT_DUPLICATES, NULL);
    json_t *time = json_object_size(object) == 1 ? json_object_get(object, "$watermark") : NULL;
    char *text = NULL;
    if (json_is_string(time)) {
        text = strdup(json_string_value(time));
    } else if (json_is_number(time)) {
        /* As it was written: through a double, 0.3 seconds would lose a microsecond. */
        const char *colon = memchr(line.bytes, ':', line.length);
        struct db_text number = after(line, (size_t)(colon - line.bytes) + 1);
        number.length--;
        text = strndup(number.bytes, text_trimmed(number).length);
    }
    json_decref(object);
    return text;
}

static bool match_pattern(struct decoder *decoder, const char *time, int64_t *tick)
{
    struct text sql = {0};
    text_add(&sql, "SELECT try_strptime(");
    text_add_string(&sql, time);
    text_add(&sql, ", ");
    text_add_string(&sql, decoder->settings.time_pattern);
    text_add(&sql, ")::TIMESTAMP AS t WHERE isfinite(t)");
    struct db_rows rows = {0};
    struct error ignored;
    db_worker_run(decoder->worker, sql.failed ? NULL : sql.bytes, NULL, &rows, &ignored);
    bool matched = rows.count == 1;
    if (matched)
        *tick = db_vector_int64(db_batch_column(rows.batches[0], 0), 0);
    db_rows_free(&rows);
    text_free(&sql);
    return matched;
}

static const char *read_tick(struct decoder *decoder, const char *time, int64_t *tick)
{
    struct db_text text = {time, strlen(time)};
    struct number_style style = decoder_number_style(decoder, ',');
    enum time_kind kind =
        decoder->typing ? typing_time_column(decoder->typing)->time_kind : TIME_TIMESTAMP;
    if (kind == TIME_WHOLE) {
        const char *problem = read_whole(text, &style, tick);
        return !problem && *tick == TICK_END ? "is out of range" : problem;
    }
    if (kind == TIME_FRACTION) {
        double value = 0;
        const char *problem = read_fraction(text, &style, &value);
        *tick = tick_from_fraction(value);
        return !problem && !isfinite(value) ? "is out of range" : problem;
    }
    if (decoder->settings.time_pattern && match_pattern(decoder, time, tick))
        return NULL;
    struct instant instant = {0};
    const char *problem =
        read_time(text, decoder->notation.order, decoder->settings.time_unit, &style, &instant);
    *tick = instant_microseconds(instant);
    return problem;
}

/* A connection's arrival goes on, or a backlog with punctuation would take a commit for each. */
static enum status advance(struct feed *feed, int64_t tick, struct error *error)
{
    struct decoder *decoder = feed->decoder;
    decoder->advances = true;
    decoder->advance_to = tick;
    if (feed->is_file || feed->is_message) {
        decoder->full = true;
        return STATUS_OK;
    }
    enum status status = json_lines_flush(decoder, error);
    harvest_add_promise(&decoder->harvest, tick);
    return status;
}

enum status punctuation_decode(struct feed *feed, const struct record *record, struct error *error)
{
    struct decoder *decoder = feed->decoder;
    enum status status = STATUS_OK;
    struct db_text line = text_trimmed(record->text);
    bool is_json = line.bytes[0] == '{';
    struct db_text rest = after(line, is_json ? 0 : strlen(csv_prefix));
    char *time = is_json ? json_time(line) : strndup(rest.bytes, rest.length);
    if (!time && !is_json)
        return error_no_memory(error);
    int64_t tick = 0;
    const char *problem = time ? read_tick(decoder, time, &tick) : NULL;
    if (!time) {
        harvest_reject(&decoder->harvest, record, "expected {\"$watermark\": <time>} alone");
    } else if (problem) {
        harvest_reject_value(&decoder->harvest, record, "watermark",
                             (struct db_text){time, strlen(time)}, problem);
    } else if (!decoder->advances || tick > decoder->advance_to) {
        status = advance(feed, tick, error);
    }
    free(time);
    return status;
}
