/* A feed as it is stored in a source's position. */
#include "connect/decode/internal.h"

#include <stdlib.h>

static bool set_flag(json_t *object, const char *name, bool flag)
{
    return !flag || json_object_set_new(object, name, json_true()) == 0;
}

static bool save_layout(const struct layout *layout, json_t *object)
{
    json_t *columns = json_array();
    bool saved = json_object_set_new(object, "columns", columns) == 0 &&
                 json_object_set_new(object, "delimiter", json_stringn(&layout->delimiter, 1)) == 0;
    for (size_t i = 0; saved && i < layout->field_count; i++)
        saved = json_array_append_new(columns, json_integer(layout->columns[i])) == 0;
    return saved;
}

/* Of a fixed format, only what is known at the feed's end can be saved, if that. Otherwise it is
 * read again from its start, with no word of the records that are stored. */
static bool save_fixed(const struct feed *feed, const struct place *place, json_t *object,
                       bool *starts_over)
{
    const struct fixed_format *format = feed->decoder->fixed.format;
    const struct fixed_feed *fixed = &feed->fixed;
    int64_t records = fixed->records > fixed->stored ? fixed->records : fixed->stored;
    *starts_over = place || !format->save || fixed->records < fixed->stored;
    return !json_object_set_new(object, "records", json_integer(place ? place->offset : records)) &&
           (*starts_over || !json_object_set_new(object, "state", format->save(feed)));
}

static bool restore_fixed(struct feed *feed, const json_t *object)
{
    const struct fixed_format *format = feed->decoder->fixed.format;
    const json_t *state = format->restore ? json_object_get(object, "state") : NULL;
    feed->fixed.stored = json_integer_value(json_object_get(object, "records"));
    feed->fixed.records = state ? feed->fixed.stored : 0;
    return !state || format->restore(feed, state);
}

bool feed_save(const struct feed *feed, const struct place *next, json_t *object)
{
    bool starts_over = false;
    if (feed->decoder->fixed.format && !save_fixed(feed, next, object, &starts_over))
        return false;
    struct place place = starts_over ? (struct place){.line = 1} : next ? *next : feed_place(feed);
    bool at_end = place.offset == feed->offset;
    return json_object_set_new(object, "offset", json_integer(place.offset)) == 0 &&
           json_object_set_new(object, "line", json_integer(place.line)) == 0 &&
           set_flag(object, "json", feed->format == FORMAT_JSONL) &&
           set_flag(object, "geojson", feed->format == FORMAT_GEOJSON) &&
           (!feed->crs || !json_object_set_new(object, "crs", json_string(feed->crs))) &&
           set_flag(object, "needs_header", feed->needs_header) &&
           set_flag(object, "utf8", feed->seen_utf8) &&
           set_flag(object, "discarding", at_end && feed->discarding) &&
           (feed->layout.field_count == 0 || save_layout(&feed->layout, object));
}

int64_t feed_saved_offset(const json_t *object)
{
    return json_integer_value(json_object_get(object, "offset"));
}

static bool restore_layout(struct feed *feed, const json_t *object)
{
    const json_t *columns = json_object_get(object, "columns");
    const char *delimiter = json_string_value(json_object_get(object, "delimiter"));
    size_t count = json_array_size(columns);
    if (!delimiter || count == 0)
        return true;
    struct layout *layout = &feed->layout;
    layout->columns = calloc(count, sizeof *layout->columns);
    if (!layout->columns)
        return false;
    feed->format = FORMAT_CSV;
    layout->delimiter = delimiter[0];
    layout->style = decoder_number_style(feed->decoder, delimiter[0]);
    layout->field_count = count;
    for (size_t i = 0; i < count; i++) {
        json_int_t column = json_integer_value(json_array_get(columns, i));
        layout->columns[i] = column < (json_int_t)feed->decoder->names.count ? (int)column : -1;
        if (column == (json_int_t)feed->decoder->time_column)
            layout->time_field = i;
    }
    return true;
}

enum status feed_restore(struct feed *feed, const json_t *object, struct db_text before,
                         struct error *error)
{
    text_add_bytes(&feed->buffer, before.bytes, before.length);
    feed->start = feed->buffer.length;
    feed->offset = feed_saved_offset(object);
    feed->line = json_integer_value(json_object_get(object, "line"));
    feed->after_cr = before.length > 0 && before.bytes[before.length - 1] == '\r';
    feed->needs_header = json_is_true(json_object_get(object, "needs_header"));
    feed->seen_utf8 = json_is_true(json_object_get(object, "utf8"));
    feed->discarding = json_is_true(json_object_get(object, "discarding"));
    if (json_is_true(json_object_get(object, "json")))
        feed->format = FORMAT_JSONL;
    if (feed->decoder->fixed.format && !restore_fixed(feed, object))
        return error_set(error, STATUS_INVALID, "the stored position in %s is damaged", feed->name);
    if (json_is_true(json_object_get(object, "geojson")))
        feed->format = FORMAT_GEOJSON;
    const char *crs = json_string_value(json_object_get(object, "crs"));
    feed->crs = crs ? strdup(crs) : NULL;
    if (crs && !feed->crs)
        return error_no_memory(error);
    return restore_layout(feed, object) && !feed->buffer.failed ? STATUS_OK
                                                                : error_no_memory(error);
}
