#include "remote/paths.h"

#include "base/files.h"

#include <ctype.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_LOOKS = 1000, /* at the disk, for a statement */
};

enum place {
    PLACE_ANY,
    PLACE_ARGUMENT, /* a path, if there is such a file */
    PLACE_OPTION,   /* a path, if it looks like one */
    PLACE_RELATION, /* a path, if either holds */
    PLACE_PATH,
};

struct checking {
    const struct tokens *tokens;
    const char *server_folder;
    bool folders_differ;
    size_t openings[SQL_MAX_DEPTH + 1]; /* of the brackets that are open */
    size_t depth, looks;
    bool may_name_path;
};

static bool starts_with(const struct tokens *tokens, size_t index, const char *start)
{
    return token_is_name(tokens, index) &&
           strncasecmp(tokens->text + tokens->items[index].start, start, strlen(start)) == 0;
}

/* Whether the token opens a call whose first argument is a path. */
static bool opens_file_function(const struct tokens *tokens, size_t index)
{
    static const char *const names[] = {"detect", "frames",  "glob", "sniff_csv",
                                        "embed",  "st_read", NULL};
    return token_is(tokens, index, "(") &&
           (token_is_any(tokens, index - 1, names) || starts_with(tokens, index - 1, "read_") ||
            starts_with(tokens, index - 1, "parquet_"));
}

static bool names_file_option(const struct tokens *tokens, size_t index)
{
    static const char *const names[] = {"record", "temp_directory", "file_search_path", NULL};
    const size_t suffix = strlen("_file");
    if (!token_is_name(tokens, index))
        return false;
    const struct token *name = &tokens->items[index];
    return token_is_any(tokens, index, names) ||
           (name->end - name->start > suffix &&
            strncasecmp(tokens->text + name->end - suffix, "_file", suffix) == 0);
}

static enum place place_after(const struct checking *checking, size_t before, size_t depth)
{
    static const char *const with_from[] = {"extract", "trim", "substring", "overlay", NULL};
    static const char *const with_to[] = {"copy", "backup", "export", NULL};
    static const char *const reading[] = {"join", "describe", "summarize", NULL};
    static const char *const leading[] = {"into", "attach", "database", NULL};
    static const char *const may_be_paths[] = {"model", "path", "folder", NULL};
    static const char *const assigning[] = {":=", "=>", NULL};
    const struct tokens *tokens = checking->tokens;
    size_t opening = depth ? checking->openings[depth - 1] : SIZE_MAX;
    if (token_is(tokens, before, "from"))
        return token_is(tokens, before - 1, "distinct") ||
                       (depth && token_is_any(tokens, opening - 1, with_from))
                   ? PLACE_ANY
                   : PLACE_RELATION;
    if (token_is_any(tokens, before, reading))
        return PLACE_RELATION;
    if (token_is_any(tokens, before, leading) || opens_file_function(tokens, before) ||
        (token_is(tokens, before, "to") && !depth && token_is_any(tokens, 0, with_to)))
        return PLACE_PATH;
    bool lists_options =
        depth ? token_is(tokens, opening - 1, "with") || token_is(tokens, opening - 1, "set")
              : token_is(tokens, 0, "set");
    if (token_is_any(tokens, before, assigning) || (lists_options && token_is(tokens, before, "=")))
        return names_file_option(tokens, before - 1)            ? PLACE_PATH
               : token_is_any(tokens, before - 1, may_be_paths) ? PLACE_OPTION
                                                                : PLACE_ANY;
    bool is_table_function = before == opening && (token_is(tokens, before - 2, "from") ||
                                                   token_is(tokens, before - 2, "join"));
    return is_table_function ? PLACE_ARGUMENT : PLACE_ANY;
}

/* An item of a list has the place of the list. */
static enum place place_of(const struct checking *checking, size_t index)
{
    size_t depth = checking->depth;
    if (depth && token_is(checking->tokens, checking->openings[depth - 1], "["))
        return place_after(checking, checking->openings[depth - 1] - 1, depth - 1);
    return place_after(checking, index - 1, depth);
}

static bool is_relative(const char *text)
{
    return *text && *text != '/' && !strstr(text, "://") && strncmp(text, ":memory:", 8) != 0;
}

static bool looks_like_path(const char *text)
{
    const char *extension = path_extension(text);
    size_t length = strlen(extension);
    return strlen(text) < PATH_MAX && !strchr(text, '\n') &&
           (strchr(text, '/') ||
            (length > 2 && length < 10 && isalpha((unsigned char)extension[1])));
}

static bool is_in(const char *folder, const char *pattern)
{
    char *path = path_format("%s/%s", folder, pattern);
    glob_t found = {0};
    bool is_there = path && glob(path, GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    free(path);
    return is_there;
}

static bool exists(struct checking *checking, const char *text)
{
    return checking->looks++ < MAX_LOOKS &&
           (is_in(".", text) || (checking->server_folder && is_in(checking->server_folder, text)));
}

static bool names_a_file(struct checking *checking, const char *text)
{
    return looks_like_path(text) && exists(checking, text);
}

/* `text` is NULL for a string with escapes. */
static bool is_path(struct checking *checking, enum place place, const char *text)
{
    switch (place) {
    case PLACE_ARGUMENT:
        return text && names_a_file(checking, text);
    case PLACE_OPTION:
        return text && looks_like_path(text);
    case PLACE_RELATION:
        return !text || looks_like_path(text) || exists(checking, text);
    default:
        return place == PLACE_PATH;
    }
}

static bool is_standard_stream(const char *text)
{
    static const char *const names[] = {"stdin",       "stdout",      "-", "/dev/stdin",
                                        "/dev/stdout", "/dev/stderr", NULL};
    for (const char *const *name = names; *name; name++)
        if (strcasecmp(text, *name) == 0)
            return true;
    return strncmp(text, "/dev/fd/", 8) == 0 || strncmp(text, "/proc/self/", 11) == 0;
}

static enum status refuse_stream(const char *text, struct error *error)
{
    error_format(error, STATUS_INVALID,
                 "the statement runs in a server, where '%s' is not this command's", text);
    error_hint(error, "read a file, or send rows to POST /v1/streams/NAME/rows; for output, run a "
                      "query, with EMIT CHANGES to follow a stream");
    return STATUS_INVALID;
}

static enum status refuse_relative(const struct checking *checking, const char *text,
                                   struct error *error)
{
    char *absolute = NULL;
    if (path_make_absolute(text, &absolute, error))
        return error->status;
    error_format(error, STATUS_INVALID,
                 "the statement runs in a server, which would look for '%s' from its own folder",
                 text);
    if (checking->server_folder)
        error_hint(error, "write '%s', or run this in %s", absolute, checking->server_folder);
    else
        error_hint(error, "write the whole path, as it is on the server's machine");
    free(absolute);
    return STATUS_INVALID;
}

/* DuckDB also reads a file for FROM "rows.csv" and FROM rows.csv. The caller frees it. */
static char *bare_name(const struct tokens *tokens, size_t index)
{
    const struct token *first = &tokens->items[index];
    if (first->kind == TOKEN_QUOTED_NAME)
        return strndup(tokens->text + first->start + 1, first->end - first->start - 2);
    size_t last = index;
    while (token_is(tokens, last + 1, ".") && token_is_name(tokens, last + 2))
        last += 2;
    return strndup(tokens->text + first->start, tokens->items[last].end - first->start);
}

static enum status check_token(struct checking *checking, size_t index, struct error *error)
{
    const struct tokens *tokens = checking->tokens;
    bool is_string = tokens->items[index].kind == TOKEN_STRING;
    if (!is_string && !token_is_name(tokens, index))
        return STATUS_OK;
    enum place place = place_of(checking, index);
    if (!is_string && place < PLACE_RELATION)
        return STATUS_OK;
    char *text = is_string ? token_string(tokens, index) : bare_name(tokens, index);
    bool is_whole = text && !token_is(tokens, index + 1, "|");
    bool is_copy = token_is(tokens, 0, "copy") && !checking->depth;
    enum status status = STATUS_OK;
    if (is_whole && place >= PLACE_RELATION && (is_string || is_copy) && is_standard_stream(text)) {
        status = refuse_stream(text, error);
    } else if (checking->folders_differ && (!text || is_relative(text))) {
        bool is_sure =
            is_string ? is_path(checking, place, text) : text && names_a_file(checking, text);
        if (is_sure && is_whole)
            status = refuse_relative(checking, text, error);
        else if (is_string)
            checking->may_name_path |= is_sure || (text && names_a_file(checking, text));
        else /* a column or a call, whose value we cannot know */
            checking->may_name_path |=
                opens_file_function(tokens, index - 1) && !token_is(tokens, index - 2, "embed");
    }
    if (status)
        error->position = tokens->items[index].start;
    free(text);
    return status;
}

static bool is_working_folder(const char *folder)
{
    struct stat here, there;
    return folder && stat(".", &here) == 0 && stat(folder, &there) == 0 &&
           here.st_dev == there.st_dev && here.st_ino == there.st_ino;
}

/* The string of DEPLOY holds statements. Those that cannot be read are the server's to refuse. */
static enum status check_deployed(const struct tokens *outer, const char *server_folder,
                                  const struct monitor *monitor, struct error *error)
{
    const char *quoted = outer->text + outer->items[1].start;
    size_t quote = *quoted == '$' ? strcspn(quoted + 1, "$") + 2 : 0;
    char *plain = quote ? NULL : token_string(outer, 1);
    const char *script = plain ? plain : quoted + quote;
    size_t total = quote   ? outer->items[1].end - outer->items[1].start - 2 * quote
                   : plain ? strlen(plain)
                           : 0;
    enum status status = STATUS_OK;
    for (size_t at = 0, length = 0; !status && at < total; at += length) {
        length = sql_statement_length(script + at, total - at);
        length = length ? length : total - at;
        struct tokens tokens = {0};
        if (!tokens_read(script + at, length, &tokens, error) && !token_is(&tokens, 0, "deploy"))
            status = paths_check(&tokens, server_folder, monitor, error);
        if (status)
            error->position = plain ? -1 : error->position + (script + at - outer->text);
        tokens_free(&tokens);
    }
    free(plain);
    return status;
}

enum status paths_check(const struct tokens *tokens, const char *server_folder,
                        const struct monitor *monitor, struct error *error)
{
    if (token_is(tokens, 0, "deploy") && tokens->items[1].kind == TOKEN_STRING)
        return check_deployed(tokens, server_folder, monitor, error);
    struct checking checking = {.tokens = tokens,
                                .server_folder = server_folder,
                                .folders_differ = !is_working_folder(server_folder)};
    for (size_t i = 0; i < tokens->count; i++) {
        if (checking.depth && tokens->items[checking.openings[checking.depth - 1]].partner == i)
            checking.depth--;
        else if (tokens->items[i].partner && checking.depth < SQL_MAX_DEPTH)
            checking.openings[checking.depth++] = i;
        else if (check_token(&checking, i, error))
            return error->status;
    }
    if (checking.may_name_path)
        monitor_warn(monitor, WARNING_NOTICE,
                     "the statement runs in a server, so any relative path that it gives is taken "
                     "from %s, not from here",
                     server_folder ? server_folder : "the server's folder");
    return STATUS_OK;
}
