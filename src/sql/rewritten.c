/* Rewritten SQL as it grows, and from errors in it back to the user's text. */
#include "sql/rewrite.h"

#include "base/array.h"
#include "sql/moving/calls.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_OUTPUT_BYTES = 2 * SQL_MAX_BYTES,
};

static bool continues_last(const struct rewritten *out, size_t source, const char *usage)
{
    if (out->piece_count == 0)
        return false;
    struct rewrite_piece last = out->pieces[out->piece_count - 1];
    return last.usage == usage && last.source + (usage ? 0 : out->length - last.start) == source;
}

void rewritten_add(struct rewritten *rewritten, const char *text, size_t length, size_t source,
                   const char *usage)
{
    if (!ARRAY_RESERVE(rewritten->sql, rewritten->capacity, rewritten->length + length + 1) ||
        !ARRAY_RESERVE(rewritten->pieces, rewritten->piece_capacity, rewritten->piece_count + 1)) {
        rewritten->out_of_memory = true;
        return;
    }
    if (!continues_last(rewritten, source, usage))
        rewritten->pieces[rewritten->piece_count++] =
            (struct rewrite_piece){rewritten->length, source, usage};
    memcpy(rewritten->sql + rewritten->length, text, length);
    rewritten->length += length;
    rewritten->sql[rewritten->length] = '\0';
}

/* Arguments are written several times over, so calls within them multiply. */
enum status rewritten_check(const struct rewritten *rewritten, size_t position, struct error *error)
{
    if (rewritten->out_of_memory)
        return error_no_memory(error);
    if (rewritten->length <= MAX_OUTPUT_BYTES)
        return STATUS_OK;
    error_format(error, STATUS_LIMIT, "the statement is too complex");
    error->position = (ptrdiff_t)position;
    return STATUS_LIMIT;
}

bool rewritten_follow(struct rewritten *rewritten, const struct rewritten *earlier)
{
    while (rewritten->earlier)
        rewritten = rewritten->earlier;
    rewritten->earlier = malloc(sizeof *earlier);
    if (rewritten->earlier)
        *rewritten->earlier = *earlier;
    return rewritten->earlier != NULL;
}

void rewritten_free(struct rewritten *rewritten)
{
    if (rewritten->earlier)
        rewritten_free(rewritten->earlier);
    free(rewritten->earlier);
    free(rewritten->sql);
    free(rewritten->pieces);
    *rewritten = (struct rewritten){0};
}

void rewritten_replace(struct rewritten *rewritten, char *sql)
{
    rewritten_free(rewritten);
    *rewritten = (struct rewritten){.sql = sql, .length = strlen(sql)};
}

static void reword_missing_column(const char *usage, struct error *error)
{
    const char *whose = strstr(usage, "write geofence") ? "fences" : "places";
    bool is_name = strstr(error->message, "^name$");
    error_format(error, STATUS_SQL, "the %s have no column called %s", whose,
                 is_name ? "name" : "shape, position, geom, geometry or geog");
    error_hint(error,
               "rename columns in a subquery, as in (SELECT id AS name, outline AS geom FROM "
               "zones)%s",
               is_name ? "" : "; ST_Read('zones.csv') finds the shapes in a CSV file");
}

/* DuckDB would speak of functions that the user did not write. */
static void reword(const char *usage, struct error *error)
{
    static const char mismatch[] = "argument types 'sightline_";
    static const char bad_window[] = "a window's time and lengths cannot have the types";
    static const char no_column[] = "No matching columns found that match regex \"(?i)^";
    static const char literal[] = "_LITERAL";
    const char *call = strstr(error->message, mismatch);
    const char *types = call && strstr(usage, "time column") ? strchr(call, '(') : NULL;
    if (strstr(error->message, "argument types 'sightline_time_like(")) {
        error_format(error, STATUS_SQL, "the time must be a timestamp or a number");
    } else if (types) {
        const char *unused = strstr(types, ", \"NULL\"");
        const char *end = strstr(types, ")'");
        end = unused && unused < end ? unused : end;
        error_format(error, STATUS_SQL, "%s %.*s", bad_window, end ? (int)(end - types - 1) : 0,
                     types + 1);
        for (char *word = NULL; (word = strstr(error->message, literal));)
            memmove(word, word + strlen(literal), strlen(word + strlen(literal)) + 1);
    } else if (strstr(error->message, bad_window) == error->message && strstr(usage, "(rel")) {
        /* The library's windows are all over the ts of its relation, and of an INTERVAL. */
        error_format(error, STATUS_SQL, "the column ts of objects must be a TIMESTAMP");
    } else if (strstr(error->message, no_column) == error->message && strstr(usage, SHAPE_USAGE)) {
        reword_missing_column(usage, error);
    } else if (strstr(error->message, "Table Function with name") == error->message) {
        error_format(error, STATUS_SQL, "the first arguments must be %s",
                     strstr(usage, "time column") ? "a relation and a column"
                     : strstr(usage, "'sketch'")  ? "a relation and the name of a sketch"
                                                  : "two relations");
    }
}

void rewritten_map_error(const struct rewritten *rewritten, struct error *error)
{
    if (strcmp(error->message, "Cannot copy BoundSubqueryExpression") == 0 && rewritten->sql) {
        error_format(error, STATUS_SQL, "%s cannot hold a subquery",
                     strstr(rewritten->sql, "sightline_window")
                         ? "a window's length"
                         : "a name or option of this function");
        error_hint(error, "put its value in SET VARIABLE v = (...), and pass getvariable('v')");
    }
    size_t position = (size_t)error->position;
    if (error->position < 0 || position > rewritten->length || rewritten->piece_count == 0) {
        error->position = -1;
        return;
    }
    const struct rewrite_piece *piece = &rewritten->pieces[rewritten->piece_count - 1];
    while (piece->start > position)
        piece--;
    if (piece->usage && *piece->usage)
        reword(piece->usage, error);
    error->position = (ptrdiff_t)(piece->source + (piece->usage ? 0 : position - piece->start));
    /* The user wrote the outermost call, and knows nothing of those in the library's text. */
    bool has_inner_usage = strncmp(error->hint, "write ", strlen("write ")) == 0;
    if (piece->usage && *piece->usage && error->status == STATUS_SQL &&
        (!error->hint[0] || has_inner_usage))
        error_hint(error, "%s", piece->usage);
    if (rewritten->earlier)
        rewritten_map_error(rewritten->earlier, error);
}
