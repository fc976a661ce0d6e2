#include "connect/decode/features.h"

#include "geo/geojson.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    SHOWN_OF_LONG_FEATURE = 200,
};

struct feature {
    struct db_text type, id, geometry, properties, crs;
    bool is_shape; /* a bare geometry */
};

bool features_are_next(const struct feed *feed)
{
    const struct decoder *decoder = feed->decoder;
    bool final = false;
    struct db_text window = feed_window(feed, &final);
    /* Whoever has such columns, or asks for JSON's keys as columns, wants the object as it is. */
    if ((feed->format && feed->format != FORMAT_JSONL) ||
        (decoder->inferring && decoder->settings.format))
        return false;
    if (window.bytes[0] == '\x1e')
        return !decoder->settings.format;
    struct db_text type = json_member_find(window, "type");
    return (text_equals(type, "\"FeatureCollection\"") ||
            (text_equals(type, "\"Feature\"") && json_member_find(window, "geometry").bytes)) &&
           (decoder->inferring ||
            decoder_find_column(decoder, (struct db_text){"properties", strlen("properties")}) < 0);
}

/* False if the object is broken. */
static bool find_members(struct db_text object, struct feature *feature)
{
    struct json_member member = {0};
    while (json_member_next(object, &member)) {
        if (text_equals(member.key, "type"))
            feature->type = member.value;
        else if (text_equals(member.key, "id"))
            feature->id = member.value;
        else if (text_equals(member.key, "geometry"))
            feature->geometry = member.value;
        else if (text_equals(member.key, "properties"))
            feature->properties = member.value;
        else if (text_equals(member.key, "crs"))
            feature->crs = member.value;
        else if (text_equals(member.key, "coordinates") || text_equals(member.key, "geometries"))
            feature->is_shape = true;
    }
    return json_members_ended(object, &member);
}

static bool has_members(struct db_text object)
{
    return object.bytes[0] == '{' && !json_members_ended(object, &(struct json_member){0});
}

static void add_text(struct text *line, struct db_text text)
{
    text_add_bytes(line, text.bytes, text.length);
}

/* A coordinate system goes into the geometry, before any of its own, which thus overrules it. */
static void flatten(const struct feed *feed, struct feature feature, struct text *line)
{
    struct decoder *decoder = feed->decoder;
    line->length = 0;
    text_add(line,
             "{%s:", decoder->survey ? "\"" SHAPE_COLUMN "\"" : typing_shape_key(decoder->typing));
    if (!feature.crs.bytes && feed->crs)
        feature.crs = (struct db_text){feed->crs, strlen(feed->crs)};
    if (feature.crs.bytes && feature.geometry.bytes && has_members(feature.geometry)) {
        text_add(line, "{\"crs\":%.*s,", (int)feature.crs.length, feature.crs.bytes);
        feature.geometry =
            (struct db_text){feature.geometry.bytes + 1, feature.geometry.length - 1};
    }
    add_text(line, feature.geometry.bytes ? feature.geometry : (struct db_text){"null", 4});
    bool has_id = false;
    for (struct json_member member = {0};
         feature.id.bytes && !has_id && json_member_next(feature.properties, &member);)
        has_id = text_is_word(member.key, "id");
    if (feature.id.bytes && !has_id)
        text_add(line, ",\"id\":%.*s", (int)feature.id.length, feature.id.bytes);
    if (feature.properties.bytes && has_members(feature.properties)) {
        text_add_bytes(line, ",", 1);
        add_text(line,
                 (struct db_text){feature.properties.bytes + 1, feature.properties.length - 2});
    }
    text_add_bytes(line, "}", 1);
}

/* What is no feature is read as a line of JSON, which names its fault if it is broken. */
static enum status take_object(struct feed *feed, struct record record, struct error *error)
{
    struct decoder *decoder = feed->decoder;
    struct feature feature = {0};
    if (!feed_check_encoding(feed, &record))
        return STATUS_OK;
    bool is_whole = find_members(record.text, &feature);
    bool is_feature = text_is_word(feature.type, "\"Feature\"");
    if (!is_feature && feature.is_shape)
        feature = (struct feature){.geometry = record.text, .is_shape = true};
    if (is_whole && (is_feature || feature.is_shape)) {
        flatten(feed, feature, &decoder->flattened);
        if (decoder->flattened.failed)
            return error_no_memory(error);
        record.text = (struct db_text){decoder->flattened.bytes, decoder->flattened.length};
    }
    return json_lines_add(decoder, &record, error);
}

static enum status take_frame(struct feed *feed, enum geojson_part part, struct record *record,
                              struct error *error)
{
    struct decoder *decoder = feed->decoder;
    struct text whole = {0};
    json_t *object = NULL;
    char crs[CRS_NAME_SIZE] = CRS_DEGREES;
    geojson_add_whole(&whole, part, record->text);
    if (whole.failed) {
        text_free(&whole);
        return error_no_memory(error);
    }
    if (geojson_parse(whole.bytes, whole.length, &object, error))
        harvest_reject(&decoder->harvest, record, "around the features, %s", error->message);
    else if (part == PART_TAIL && !decoder->settings.shapes.crs &&
             (geojson_read_crs(object, crs, error) || !crs_is_degrees(crs)))
        harvest_reject(&decoder->harvest, record,
                       "the member crs comes after the features, which were taken to be in "
                       "degrees; the option crs names their system");
    json_decref(object);
    struct db_text named = json_member_find((struct db_text){whole.bytes, whole.length}, "crs");
    /* It outlasts the collection, since a position may yet be saved for one of its rows. */
    if (part == PART_HEAD) {
        free(feed->crs);
        named = !named.bytes || text_is_utf8(named) ? named : (struct db_text){"0", 1};
        feed->crs = named.bytes ? strndup(named.bytes, named.length) : NULL;
    }
    text_free(&whole);
    return part == PART_HEAD && named.bytes && !feed->crs ? error_no_memory(error) : STATUS_OK;
}

static enum status take_part(struct feed *feed, enum geojson_part part, size_t length,
                             struct error *error)
{
    if (part == PART_SPACE || part == PART_COMMA)
        return STATUS_OK;
    struct decoder *decoder = feed->decoder;
    struct record record = feed_record(feed, length);
    if (part == PART_HEAD || part == PART_TAIL)
        return take_frame(feed, part, &record, error);
    if (!is_punctuation(record.text))
        return take_object(feed, record, error);
    return feed->finite || decoder->survey ? STATUS_OK : punctuation_decode(feed, &record, error);
}

enum status features_decode(struct feed *feed, struct error *error)
{
    struct decoder *decoder = feed->decoder;
    bool final = false;
    size_t length = 0;
    struct db_text window = feed_window(feed, &final);
    enum geojson_part part = geojson_split_next(&feed->split, window, final, &length);
    if (!part && !feed->skips_part && window.length > (size_t)decoder->settings.max_line) {
        struct record record = feed_record(feed, text_head(window, SHOWN_OF_LONG_FEATURE).length);
        harvest_reject(&decoder->harvest, &record,
                       "the feature is longer than max_line, which is %" PRId64 " bytes",
                       decoder->settings.max_line);
        feed->skips_part = true;
    }
    enum status status =
        part && !feed->skips_part ? take_part(feed, part, length, error) : STATUS_OK;
    if (!part && feed->skips_part) {
        length = feed->split.scanned;
        feed->split.scanned = 0;
    }
    feed->skips_part &= !part;
    feed_skip(feed, length);
    /* The rest of a part that is skipped can be empty, and the caller must see progress. */
    return !status && part && length == 0 ? features_decode(feed, error) : status;
}

void features_end(struct feed *feed)
{
    if (!feed->split.in_collection)
        return;
    struct record record = feed_record(feed, 0);
    record.text = (struct db_text){"", 0};
    harvest_reject(&feed->decoder->harvest, &record,
                   "the input ends inside a FeatureCollection, so features may be missing");
    feed->split.in_collection = false;
}
