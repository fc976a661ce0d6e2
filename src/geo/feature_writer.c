#include "geo/feature_writer.h"

#include "base/array.h"
#include "base/json_keys.h"
#include "geo/globe.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static int rank_among(const char *name, const char *const *names)
{
    for (int i = 0; names[i]; i++)
        if (strcasecmp(name, names[i]) == 0)
            return i + 1;
    return 0;
}

int rank_as_longitude(const char *name)
{
    return rank_among(name, (const char *const[]){"longitude", "lon", "lng", "long", NULL});
}

int rank_as_latitude(const char *name)
{
    return rank_among(name, (const char *const[]){"latitude", "lat", NULL});
}

void feature_writer_add_column(struct feature_writer *writer, const char *name,
                               enum feature_kind kind)
{
    size_t count = writer->names.count;
    writer->failed |= !ARRAY_RESERVE(writer->kinds, writer->capacity, count + 1) ||
                      !text_list_add(&writer->names, name);
    if (!writer->failed)
        writer->kinds[count] = kind;
}

static ptrdiff_t find_axis(const struct feature_writer *writer, int (*rank)(const char *name))
{
    ptrdiff_t best = -1;
    for (size_t i = 0; i < writer->names.count; i++) {
        int own = writer->kinds[i] == FEATURE_NUMBER ? rank(writer->names.items[i]) : 0;
        if (own && (best < 0 || own < rank(writer->names.items[best])))
            best = (ptrdiff_t)i;
    }
    return best;
}

enum status feature_writer_open(struct feature_writer *writer, struct error *error)
{
    if (writer->failed || !json_keys_make(&writer->names, &writer->keys))
        return error_no_memory(error);
    writer->shape = writer->id = -1;
    for (ptrdiff_t i = (ptrdiff_t)writer->names.count - 1; i >= 0; i--) {
        if (writer->kinds[i] == FEATURE_SHAPE)
            writer->shape = i;
        else if (strcmp(writer->names.items[i], "id") == 0)
            writer->id = i;
    }
    writer->longitude = find_axis(writer, rank_as_longitude);
    writer->latitude = find_axis(writer, rank_as_latitude);
    if (writer->shape >= 0 || (writer->longitude >= 0 && writer->latitude >= 0))
        return STATUS_OK;
    error_format(error, STATUS_INVALID,
                 "GeoJSON needs a GEOMETRY column, or numbers named longitude and latitude (or lon "
                 "and lat), and these rows have neither");
    error_hint(error, "add a column such as ST_Point(x, y) or ST_GeomFromText(wkt)");
    return STATUS_INVALID;
}

void feature_writer_close(struct feature_writer *writer)
{
    text_list_free(&writer->names);
    text_list_free(&writer->keys);
    free(writer->kinds);
    *writer = (struct feature_writer){0};
}

static void add(struct text *json, const char *text)
{
    text_add_bytes(json, text, strlen(text));
}

/* `*first` is the value's first character. NaN and the infinities, which come as strings, would
 * make readers take a column of numbers for text. */
static enum status add_value(const struct feature_writer *writer, struct feature_row row,
                             ptrdiff_t column, struct text *json, char *first, struct error *error)
{
    size_t start = json->length;
    enum status status = row.add_value(row.context, (size_t)column, json, error);
    if (!status && !json->failed && writer->kinds[column] == FEATURE_NUMBER &&
        json->bytes[start] == '"') {
        json->length = start;
        add(json, "null");
    }
    if (!status && json->failed)
        return error_no_memory(error);
    if (!status && first)
        *first = json->bytes[start];
    return status;
}

static enum status add_id(const struct feature_writer *writer, struct feature_row row,
                          struct text *json, struct error *error)
{
    size_t start = json->length;
    char first = 0;
    add(json, ",\"id\":");
    enum status status = add_value(writer, row, writer->id, json, &first, error);
    if (!first || !strchr("\"-0123456789", first))
        json->length = start;
    return status;
}

static enum status add_point(const struct feature_writer *writer, struct feature_row row,
                             struct text *json, struct error *error)
{
    size_t start = json->length;
    add(json, "{\"type\":\"Point\",\"coordinates\":");
    size_t pair_start = json->length;
    add(json, "[");
    enum status status = add_value(writer, row, writer->longitude, json, NULL, error);
    add(json, ",");
    if (!status)
        status = add_value(writer, row, writer->latitude, json, NULL, error);
    add(json, "]");
    if (status || json->failed)
        return status;
    json_t *pair = json_loadb(json->bytes + pair_start, json->length - pair_start,
                              JSON_DECODE_INT_AS_REAL, NULL);
    const json_t *x = json_array_get(pair, 0), *y = json_array_get(pair, 1);
    bool is_known = json_is_number(x) && json_is_number(y);
    status = pair
                 ? globe_check((struct xy){json_number_value(x), json_number_value(y)}, NULL, error)
                 : error_no_memory(error);
    json_decref(pair);
    if (is_known && !status) {
        add(json, "}");
        return STATUS_OK;
    }
    json->length = start;
    add(json, "null");
    if (status == STATUS_INVALID && is_known && row.flaw)
        *row.flaw = *error;
    return status == STATUS_INVALID && (!is_known || row.flaw) ? STATUS_OK : status;
}

static enum status add_feature(const struct feature_writer *writer, struct feature_row row,
                               struct text *json, struct error *error)
{
    add(json, "{\"type\":\"Feature\"");
    enum status status = writer->id >= 0 ? add_id(writer, row, json, error) : STATUS_OK;
    add(json, ",\"geometry\":");
    if (!status)
        status = writer->shape >= 0 ? add_value(writer, row, writer->shape, json, NULL, error)
                                    : add_point(writer, row, json, error);
    add(json, ",\"properties\":{");
    const char *separator = "";
    for (ptrdiff_t i = 0; !status && i < (ptrdiff_t)writer->keys.count; i++) {
        if (i == writer->shape)
            continue;
        add(json, separator);
        add(json, writer->keys.items[i]);
        add(json, ":");
        status = add_value(writer, row, i, json, NULL, error);
        separator = ",";
    }
    add(json, "}}");
    return !status && json->failed ? error_no_memory(error) : status;
}

enum status feature_writer_write(const struct feature_writer *writer, struct feature_row row,
                                 struct text *json, struct error *error)
{
    size_t start = json->length;
    enum status status = add_feature(writer, row, json, error);
    if (status && json->bytes) {
        json->length = start;
        json->bytes[start] = '\0';
    }
    return status;
}
