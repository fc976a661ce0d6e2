#include "connect/shapes/feature_cursor.h"

#include "base/shape_files.h"
#include "connect/decode/encoding.h"
#include "connect/decode/numbers.h"
#include "connect/decode/split.h"
#include "geo/geojson.h"

#include <inttypes.h>
#include <string.h>

enum {
    SHOWN_BYTES = 40,
    MOST_QUOTED_NUMBERS = 100,
    /* Views are planned again in the name of a handle whose last statement may have been cancelled,
     * so only a long study heeds that. */
    UNINTERRUPTED_BYTES = 64 << 20,
};

void feature_cursor_close(struct feature_cursor *cursor)
{
    text_files_close(&cursor->files);
    text_free(&cursor->scratch);
    *cursor = (struct feature_cursor){0};
}

enum status feature_cursor_blame(const struct feature_cursor *cursor, struct error *error)
{
    return error_place(error, "%s:%" PRId64 ": feature %" PRId64, cursor->files.path, cursor->line,
                       cursor->number);
}

static enum status refuse(const struct feature_cursor *cursor, const char *problem,
                          struct db_text text, struct error *error)
{
    struct text shown = {0};
    text = text_head(text, SHOWN_BYTES);
    text_add_escaped(&shown, (struct db_text){text.bytes, line_length(text)});
    error_format(error, STATUS_INVALID, "%s:%" PRId64 ": %s%s%s%s", cursor->files.path,
                 cursor->files.line, problem, shown.length ? " near '" : "",
                 shown.length ? shown.bytes : "", shown.length ? "'" : "");
    text_free(&shown);
    return STATUS_INVALID;
}

/* Makes a string of the whole number that ends at `end`, so that it keeps its digits. */
static bool quote_number(struct text *json, size_t end)
{
    size_t start = end;
    while (start > 0 && is_digit(json->bytes[start - 1]))
        start--;
    start -= start > 0 && json->bytes[start - 1] == '-';
    text_add_bytes(json, "  ", 2);
    if (json->failed || start == end)
        return false;
    memmove(json->bytes + end + 2, json->bytes + end, json->length - end - 2);
    memmove(json->bytes + start + 1, json->bytes + start, end - start);
    json->bytes[start] = json->bytes[end + 1] = '"';
    return true;
}

/* Parses the cursor's `scratch`. Its lines are counted from the window's start. */
static enum status parse(struct feature_cursor *cursor, json_t **object, struct error *error)
{
    struct text *json = &cursor->scratch;
    json_error_t problem = {0};
    for (int tries = 0; !json->failed && tries <= MOST_QUOTED_NUMBERS; tries++) {
        *object = json_loadb(json->bytes, json->length, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL,
                             &problem);
        if (*object)
            return STATUS_OK;
        if (!strstr(problem.text, "integer") ||
            json_error_code(&problem) != json_error_numeric_overflow ||
            !quote_number(json, (size_t)problem.position))
            break;
    }
    if (json->failed)
        return error_no_memory(error);
    struct text cause = {0};
    text_add_escaped(&cause, (struct db_text){problem.text, strlen(problem.text)});
    cursor->line = cursor->files.line + (problem.line > 0 ? problem.line - 1 : 0);
    error_format(error, STATUS_INVALID, "the text is not valid JSON: %s",
                 cause.failed ? "" : cause.bytes);
    text_free(&cause);
    if (json_error_code(&problem) == json_error_invalid_utf8)
        error_hint(error, "if it is not UTF-8, add an option such as encoding := 'windows-1252'");
    return STATUS_INVALID;
}

static enum status take_feature(struct feature_cursor *cursor, struct db_text text,
                                bool skips_shape, json_t **feature, struct error *error)
{
    struct db_text shape = skips_shape ? json_member_find(text, "geometry") : (struct db_text){0};
    cursor->line = cursor->files.line;
    cursor->scratch.length = 0;
    text_add_bytes(&cursor->scratch, text.bytes,
                   shape.bytes ? (size_t)(shape.bytes - text.bytes) : text.length);
    if (shape.bytes) {
        const char *rest = shape.bytes + shape.length;
        text_add_bytes(&cursor->scratch, "null", strlen("null"));
        text_add_bytes(&cursor->scratch, rest, (size_t)(text.bytes + text.length - rest));
    }
    if (!parse(cursor, feature, error))
        return STATUS_OK;
    /* The first fault may be in the shape, and the lines are right only with it. */
    return shape.bytes ? take_feature(cursor, text, false, feature, error)
                       : feature_cursor_blame(cursor, error);
}

static enum status take_frame(struct feature_cursor *cursor, const struct shape_table *table,
                              enum geojson_part part, struct db_text text, char *crs,
                              struct error *error)
{
    json_t *object = NULL;
    cursor->line = cursor->files.line;
    cursor->scratch.length = 0;
    cursor->crs[0] = '\0';
    geojson_add_whole(&cursor->scratch, part, text);
    enum status status = parse(cursor, &object, error);
    if (!status && json_object_get(object, "type") && !geojson_is(object, "FeatureCollection"))
        status = error_set(error, STATUS_INVALID, "only a FeatureCollection can have features");
    if (!status && !table->rules.crs)
        status = geojson_read_crs(object, crs, error);
    json_decref(object);
    return status ? error_place(error, "%s:%" PRId64, cursor->files.path, cursor->line) : STATUS_OK;
}

/* What is wrong with a part's coming where it does, or NULL. */
static const char *find_misplacement(enum geojson_part last, enum geojson_part part, bool is_inside)
{
    if (!is_inside)
        return part == PART_OBJECT || part == PART_HEAD
                   ? NULL
                   : "expected a GeoJSON FeatureCollection, Feature or geometry";
    if (last == PART_OBJECT)
        return part == PART_COMMA || part == PART_TAIL
                   ? NULL
                   : "the text is not valid JSON: expected a comma or ] after a feature";
    return part == PART_OBJECT || (part == PART_TAIL && last == PART_HEAD) ? NULL
                                                                           : "expected a Feature";
}

static enum status take_part(struct feature_cursor *cursor, const struct shape_table *table,
                             struct feature_plan plan, json_t **feature, struct error *error)
{
    struct text_files *files = &cursor->files;
    struct db_text window = text_files_window(files);
    bool is_inside = cursor->split.in_collection;
    size_t length = 0;
    enum geojson_part part = window.length > 0
                                 ? geojson_split_next(&cursor->split, window, files->ended, &length)
                                 : PART_UNFINISHED;
    if (!part)
        return table->monitor && files->passed > UNINTERRUPTED_BYTES &&
                       monitor_cancelled(table->monitor)
                   ? error_interrupted(error)
                   : text_files_extend(files, error);
    struct db_text text = {window.bytes, length};
    const char *problem =
        part == PART_SPACE ? NULL : find_misplacement(cursor->last, part, is_inside);
    enum status status = problem ? refuse(cursor, problem, window, error) : STATUS_OK;
    cursor->last = part == PART_SPACE ? cursor->last : part;
    cursor->number += part == PART_OBJECT;
    if (!status && part == PART_OBJECT && !(plan.is_skipped && plan.is_skipped(plan.context, text)))
        status = take_feature(cursor, text, plan.skips_shapes, feature, error);
    if (!status && (part == PART_HEAD || part == PART_TAIL))
        status =
            take_frame(cursor, table, part, text,
                       part == PART_HEAD ? cursor->crs : plan.late_crs[files->opened - 1], error);
    text_files_pass(files, length);
    return status;
}

static enum status end_file(const struct feature_cursor *cursor, struct error *error)
{
    if (cursor->split.in_collection)
        return refuse(cursor, "the file ends inside its FeatureCollection", (struct db_text){"", 0},
                      error);
    if (!cursor->last && shape_file_of(cursor->files.path, NULL) != SHAPE_FILE_GEOJSON_LINES)
        return error_set(error, STATUS_INVALID, "%s is empty", cursor->files.path);
    return STATUS_OK;
}

enum status feature_cursor_next(struct feature_cursor *cursor, const struct shape_table *table,
                                struct feature_plan plan, json_t **feature, struct error *error)
{
    struct text_files *files = &cursor->files;
    enum status status = STATUS_OK;
    *feature = NULL;
    for (bool found = true; !status && found && !*feature;) {
        if (files->path && !(files->ended && text_files_window(files).length == 0)) {
            status = take_part(cursor, table, plan, feature, error);
            continue;
        }
        status = files->path ? end_file(cursor, error) : STATUS_OK;
        if (!status)
            status = text_files_next(files, table, &found, error);
        cursor->last = PART_UNFINISHED;
        cursor->number = 0;
    }
    return status;
}
