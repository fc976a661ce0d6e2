/* ST_AsGeoJSON and ST_GeomFromGeoJSON. As in PostGIS, both leave rings and coordinates as they are.
 */
#include "base/array.h"
#include "geo/geojson.h"
#include "sql/geo/functions.h"

typedef enum status converter(struct db_text from, int digits, struct text *to,
                              struct error *error);

static enum status write_json(struct db_text wkb, int digits, struct text *json,
                              struct error *error)
{
    return geojson_from_wkb(wkb.bytes, wkb.length, (struct geojson_style){digits, false}, json,
                            error);
}

/* Adds nothing for a Feature that has no geometry. */
static enum status read_json(struct db_text json, int digits, struct text *wkb, struct error *error)
{
    (void)digits;
    json_t *object = NULL;
    enum status status = geojson_parse(json.bytes, json.length, &object, error);
    const json_t *geometry = geojson_geometry_of(object);
    if (geometry)
        status = geojson_to_wkb(geometry, false, wkb, error);
    if (status && geojson_is(object, "FeatureCollection"))
        error_hint(error, "take its features one by one, with unnest(text::JSON->'$.features[*]')");
    json_decref(object);
    return status;
}

static enum status convert(const struct db_batch_function *function,
                           const struct db_scalar *settings, struct db_vector *const *arguments,
                           struct db_span rows, struct db_vector *result, struct error *error)
{
    const int64_t most_digits = 100;
    converter *convert_one = function->result.type == DB_TEXT ? write_json : read_json;
    bool has_digits = function->parameters[1].name != NULL;
    if (has_digits && settings[0].whole < 0)
        return error_set(error, STATUS_INVALID, "ST_AsGeoJSON's digits cannot be negative");
    int digits =
        has_digits && settings[0].whole < most_digits ? (int)settings[0].whole : GEOJSON_ALL_DIGITS;
    struct db_text_writer writer = {.vector = result};
    struct text made = {0};
    enum status status = STATUS_OK;
    for (size_t row = rows.first; !status && row < rows.first + rows.count; row++) {
        made.length = 0;
        if (!db_vector_is_null(arguments[0], row) && !(has_digits && settings[0].is_null))
            status = convert_one(db_vector_text(arguments[0], row), digits, &made, error);
        if (!status && made.length > 0)
            db_write_utf8(&writer, row, (struct db_text){made.bytes, made.length});
        else
            db_vector_set_null(result, row);
    }
    text_free(&made);
    return status;
}

enum status geojson_functions_register(struct db *db, struct error *error)
{
    const struct db_field shape = {.name = "shape", .type = DB_GEOMETRY};
    const struct db_field on_globe = {.name = "shape", .type = DB_GEOGRAPHY};
    const struct db_field digits = {.name = "digits", .type = DB_BIGINT};
    const struct db_field json = {.name = "json", .type = DB_TEXT};
    const struct db_batch_function writers[] = {
        {{shape}, 1, json, .call = convert},
        {{shape, digits}, 1, json, .call = convert},
        {{on_globe}, 1, json, .call = convert},
        {{on_globe, digits}, 1, json, .call = convert},
    };
    const struct db_batch_function reader = {{json}, 1, shape, .call = convert};
    enum status status =
        db_add_batch_functions(db, "st_asgeojson", writers, COUNT_OF(writers), error);
    return status ? status : db_add_batch_functions(db, "st_geomfromgeojson", &reader, 1, error);
}
