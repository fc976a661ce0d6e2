/* GeoJSON files as a table. A first pass over all the features finds their properties' types, and a
 * second gives the rows, so memory holds one feature at a time. */
#include "base/array.h"
#include "connect/decode/times.h"
#include "connect/shapes/feature_cursor.h"
#include "geo/geojson.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_PROPERTIES = 4096,
};

/* Of one value, as bits. */
enum sort {
    SORT_BOOLEAN = 1,
    SORT_WHOLE = 2,
    SORT_HUGE = 4, /* a whole number that a DOUBLE would change */
    SORT_FRACTION = 8,
    SORT_DATE = 16,
    SORT_TIME = 32,
    SORT_TEXT = 64,
    SORT_NESTED = 128,
};

/* A column has the first type that takes all the sorts of its values. */
enum type {
    TYPE_BOOLEAN,
    TYPE_BIGINT,
    TYPE_DOUBLE,
    TYPE_DATE,
    TYPE_TIMESTAMP,
    TYPE_VARCHAR,
    TYPE_JSON,
};

static const struct {
    const char *name;
    unsigned takes;
} types[] = {
    {"BOOLEAN", SORT_BOOLEAN},
    {"BIGINT", SORT_WHOLE | SORT_HUGE},
    {"DOUBLE", SORT_WHOLE | SORT_FRACTION},
    {"DATE", SORT_DATE},
    {"TIMESTAMP", SORT_DATE | SORT_TIME},
    {"VARCHAR", SORT_NESTED - 1},
    {"JSON", ~0U},
};

struct geojson_files {
    struct feature_cursor cursor;
    char (*late_crs)[CRS_NAME_SIZE];
    json_t *names; /* of the properties, in order, each with its index */
    unsigned *sorts;
    size_t capacity;
    unsigned id_sorts;
    bool ids_differ; /* from the property id, in some feature */
    bool has_id_column;
};

/* Only as ISO 8601 has it, and to the microsecond: any other text stays as it is. */
static bool read_iso_time(struct db_text text, struct instant *instant)
{
    const size_t date_length = strlen("2026-01-31");
    return text.length >= date_length && text.bytes[4] == '-' && text.bytes[7] == '-' &&
           !read_calendar_time(text, ORDER_UNKNOWN, instant) && instant->nanoseconds % 1000 == 0;
}

static bool read_instant(const json_t *value, struct instant *instant)
{
    return read_iso_time((struct db_text){json_string_value(value), json_string_length(value)},
                         instant);
}

static unsigned sort_of(const json_t *value)
{
    const json_int_t exact = (json_int_t)1 << 53;
    struct instant instant;
    if (!value || json_is_null(value))
        return 0;
    if (json_is_integer(value))
        return json_integer_value(value) > exact || json_integer_value(value) < -exact ? SORT_HUGE
                                                                                       : SORT_WHOLE;
    if (json_is_string(value))
        return !read_instant(value, &instant) ? SORT_TEXT
               : instant.has_clock            ? SORT_TIME
                                              : SORT_DATE;
    return json_is_real(value)      ? SORT_FRACTION
           : json_is_boolean(value) ? SORT_BOOLEAN
                                    : SORT_NESTED;
}

static enum type type_for(unsigned sorts)
{
    enum type type = sorts ? TYPE_BOOLEAN : TYPE_VARCHAR;
    while (sorts & ~types[type].takes)
        type++;
    return type;
}

static json_t *member_of(const json_t *feature, const char *name)
{
    return geojson_is(feature, "Feature") ? json_object_get(feature, name) : NULL;
}

static enum status note_feature(struct geojson_files *files, const json_t *feature,
                                struct error *error)
{
    json_t *properties = member_of(feature, "properties"), *id = member_of(feature, "id"), *value;
    const char *name = NULL;
    /* PHP writes an empty object as []. */
    if (sort_of(properties) && !json_is_object(properties) &&
        !(json_is_array(properties) && json_array_size(properties) == 0))
        return error_set(error, STATUS_INVALID, "the properties must be an object or null");
    files->id_sorts |= sort_of(id);
    files->ids_differ |= sort_of(id) && !json_equal(id, json_object_get(properties, "id"));
    json_object_foreach(properties, name, value)
    {
        const json_t *known = json_object_get(files->names, name);
        size_t index = known ? (size_t)json_integer_value(known) : json_object_size(files->names);
        if (index == MAX_PROPERTIES)
            return error_set(error, STATUS_LIMIT,
                             "the features have more than %d different properties", MAX_PROPERTIES);
        if (!known && (!ARRAY_RESERVE_ZEROED(files->sorts, files->capacity, index + 1) ||
                       json_object_set_new(files->names, name, json_integer((json_int_t)index))))
            return error_no_memory(error);
        files->sorts[index] |= sort_of(value);
    }
    return STATUS_OK;
}

/* Whether a value, as it is written, is sure to be of a sort that has been met. */
static bool is_among(struct db_text value, unsigned sorts)
{
    const size_t exact_digits = 15;
    struct instant instant;
    char first = value.bytes[0];
    if (first == '"')
        return (sorts & SORT_TEXT) ||
               (value.length > 2 &&
                read_iso_time((struct db_text){value.bytes + 1, value.length - 2}, &instant) &&
                (sorts & (instant.has_clock ? SORT_TIME : SORT_DATE)));
    if (first != '-' && !is_digit(first))
        return first == 'n' ||
               (sorts & (first == 't' || first == 'f' ? SORT_BOOLEAN : SORT_NESTED));
    for (size_t i = 1; i < value.length; i++)
        if (!is_digit(value.bytes[i]))
            return sorts & SORT_FRACTION;
    return value.length <= exact_digits && (sorts & SORT_WHOLE);
}

/* Most features are like earlier ones, and parsing them twice would take a third of the time. */
static bool tells_nothing_new(const void *context, struct db_text feature)
{
    const struct geojson_files *files = context;
    struct db_text properties = {0}, id = {0};
    struct json_member member = {0};
    while (json_member_next(feature, &member)) {
        if (memchr(member.key.bytes, '\\', member.key.length))
            return false;
        properties = text_equals(member.key, "properties") ? member.value : properties;
        id = text_equals(member.key, "id") ? member.value : id;
    }
    if (!properties.bytes || !json_members_ended(feature, &member) ||
        (id.bytes && !(files->ids_differ && is_among(id, files->id_sorts))))
        return false;
    member = (struct json_member){0};
    while (json_member_next(properties, &member)) {
        const json_t *index = json_object_getn(files->names, member.key.bytes, member.key.length);
        if (!index || memchr(member.key.bytes, '\\', member.key.length) ||
            !is_among(member.value, files->sorts[json_integer_value(index)]))
            return false;
    }
    return properties.bytes[0] == '{' && json_members_ended(properties, &member);
}

static void add_column(struct text *select, const char *name, const char *type)
{
    text_add(select, "NULL::%s AS ", type);
    text_add_name(select, *name ? name : "unnamed");
    text_add(select, ", ");
}

static void add_columns(struct geojson_files *files, struct text *select)
{
    const char *name = NULL;
    json_t *index = NULL;
    bool id_is_taken = false;
    json_object_foreach(files->names, name, index) id_is_taken |= strcasecmp(name, "id") == 0;
    files->has_id_column = files->ids_differ;
    if (files->has_id_column)
        add_column(select, id_is_taken ? "feature_id" : "id",
                   types[type_for(files->id_sorts)].name);
    json_object_foreach(files->names, name, index)
    {
        add_column(select, strcasecmp(name, SHAPE_COLUMN) == 0 ? SHAPE_COLUMN "_1" : name,
                   types[type_for(files->sorts[json_integer_value(index)])].name);
    }
    text_add(select, "NULL::GEOMETRY AS " SHAPE_COLUMN);
}

static enum status study(struct shape_table *table, struct db_worker *worker, struct text *select,
                         struct error *error)
{
    (void)worker;
    struct geojson_files *files = table->state = calloc(1, sizeof *files);
    if (!files)
        return error_no_memory(error);
    files->late_crs = calloc(table->paths.count, sizeof *files->late_crs);
    files->names = json_object();
    enum status status = files->late_crs && files->names ? STATUS_OK : error_no_memory(error);
    for (bool found = true; !status && found;) {
        json_t *feature = NULL;
        status = feature_cursor_next(
            &files->cursor, table,
            (struct feature_plan){true, tells_nothing_new, files, files->late_crs}, &feature,
            error);
        found = feature != NULL;
        if (found && note_feature(files, feature, error))
            status = feature_cursor_blame(&files->cursor, error);
        json_decref(feature);
    }
    feature_cursor_close(&files->cursor);
    if (!status)
        add_columns(files, select);
    return status;
}

static enum status refuse_change(struct error *error)
{
    return error_set(error, STATUS_INVALID, "the file has changed since the statement was planned");
}

static enum status set_value(struct db_vector *vector, size_t row, unsigned sorts,
                             const json_t *value, struct error *error)
{
    const int64_t day_seconds = 86400;
    enum type type = type_for(sorts);
    struct instant instant = {0};
    if (!value || json_is_null(value)) {
        db_vector_set_null(vector, row);
    } else if (type < TYPE_VARCHAR && (sort_of(value) & ~types[type].takes)) {
        return refuse_change(error);
    } else if (type == TYPE_BOOLEAN) {
        db_vector_set_bool(vector, row, json_is_true(value));
    } else if (type == TYPE_BIGINT) {
        db_vector_set_int64(vector, row, json_integer_value(value));
    } else if (type == TYPE_DOUBLE) {
        db_vector_set_double(vector, row, json_number_value(value));
    } else if (type == TYPE_DATE && read_instant(value, &instant)) {
        ((int32_t *)db_vector_data(vector))[row] = (int32_t)(instant.seconds / day_seconds);
    } else if (type == TYPE_TIMESTAMP && read_instant(value, &instant)) {
        db_vector_set_int64(vector, row, instant_microseconds(instant));
    } else if (type == TYPE_VARCHAR && json_is_string(value)) {
        db_vector_set_utf8(vector, row,
                           (struct db_text){json_string_value(value), json_string_length(value)});
    } else {
        char *json = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
        if (!json)
            return error_no_memory(error);
        db_vector_set_text(vector, row, json);
        free(json);
    }
    return STATUS_OK;
}

static enum status set_properties(const struct geojson_files *files, const json_t *feature,
                                  struct db_batch *batch, size_t row, struct error *error)
{
    const json_t *properties = member_of(feature, "properties");
    const char *name = NULL;
    json_t *index = NULL;
    size_t column = 0, used = 0;
    if (files->has_id_column && set_value(db_batch_column(batch, column++), row, files->id_sorts,
                                          member_of(feature, "id"), error))
        return error->status;
    json_object_foreach(files->names, name, index)
    {
        const json_t *value = json_object_get(properties, name);
        used += value != NULL;
        if (set_value(db_batch_column(batch, column++), row,
                      files->sorts[json_integer_value(index)], value, error))
            return error->status;
    }
    return used == json_object_size(properties) ? STATUS_OK : refuse_change(error);
}

static enum status add_row(struct shape_table *table, const json_t *feature, struct db_batch *batch,
                           size_t row, struct error *error)
{
    const struct geojson_files *files = table->state;
    const struct feature_cursor *cursor = &files->cursor;
    const char *crs = *cursor->crs ? cursor->crs : files->late_crs[cursor->files.opened - 1];
    const struct text *wkb = NULL;
    if (shape_read_geojson(table->reader, feature, *crs ? crs : NULL, &wkb, error) ||
        set_properties(files, feature, batch, row, error))
        return feature_cursor_blame(cursor, error);
    size_t shape_column = files->has_id_column + json_object_size(files->names);
    shape_table_set_shape(db_batch_column(batch, shape_column), row, wkb);
    shape_table_set_filename(table, batch, row, cursor->files.path);
    return STATUS_OK;
}

static enum status read_rows(struct shape_table *table, struct db_batch *batch, size_t *count,
                             struct error *error)
{
    struct geojson_files *files = table->state;
    for (size_t bytes = 0; *count < DB_BATCH_ROWS && bytes < SHAPE_TABLE_BATCH_BYTES; ++*count) {
        json_t *feature = NULL;
        enum status status = feature_cursor_next(&files->cursor, table,
                                                 (struct feature_plan){.late_crs = files->late_crs},
                                                 &feature, error);
        if (!feature)
            return status;
        status = add_row(table, feature, batch, *count, error);
        json_decref(feature);
        if (status)
            return status;
        bytes += files->cursor.scratch.length;
    }
    return STATUS_OK;
}

static void rewind_files(struct shape_table *table)
{
    feature_cursor_close(&((struct geojson_files *)table->state)->cursor);
}

static void release(void *state)
{
    struct geojson_files *files = state;
    feature_cursor_close(&files->cursor);
    json_decref(files->names);
    free(files->late_crs);
    free(files->sorts);
    free(files);
}

const struct shape_format geojson_table = {study, rewind_files, read_rows, release};
