/* The casts of GEOGRAPHY. Whatever comes in is checked to be a shape of longitudes and latitudes.
 */
#include "base/array.h"
#include "db/geography.h"
#include "geo/globe/outline.h"
#include "geo/shape_wkt.h"
#include "geo/wkb_point.h"
#include "sql/geo/functions.h"

#include <stdlib.h>

struct casting {
    struct geo_context context;
    struct outline outline;
    struct text made;
};

static void close_casting(void *state)
{
    struct casting *casting = state;
    text_free(&casting->made);
    outline_free(&casting->outline);
    geo_context_close(&casting->context);
    free(casting);
}

static void *open_casting(void)
{
    struct casting *casting = calloc(1, sizeof *casting);
    struct error error;
    if (!casting || !geo_context_open(&casting->context, &error))
        return casting;
    close_casting(casting);
    return NULL;
}

/* Takes the shape. */
static enum status give_checked(struct casting *casting, GEOSGeometry *shape, struct db_text *wkb,
                                struct error *error)
{
    casting->made.length = 0;
    enum status status =
        outline_read(&casting->context, shape, EDGES_STRAIGHT, &casting->outline, error);
    if (!status)
        status = shape_to_wkb(&casting->context, shape, &casting->made, error);
    shape_free(&casting->context, shape);
    *wkb = (struct db_text){casting->made.bytes, casting->made.length};
    return status;
}

static enum status from_wkb(void *state, struct db_text from, struct db_text *to,
                            struct error *error)
{
    struct casting *casting = state;
    struct xy point;
    *to = from;
    if (wkb_point_read(from.bytes, from.length, &point))
        return globe_check(point, NULL, error);
    GEOSGeometry *shape = NULL;
    enum status status = shape_from_wkb(&casting->context, from.bytes, from.length, &shape, error);
    return status ? status : give_checked(casting, shape, to, error);
}

static enum status from_text(void *state, struct db_text from, struct db_text *to,
                             struct error *error)
{
    struct casting *casting = state;
    const char *const prefix = "SRID=4326;";
    if (text_starts_in_any_case(from.bytes, from.length, prefix)) {
        from = (struct db_text){from.bytes + strlen(prefix), from.length - strlen(prefix)};
    } else if (text_starts_in_any_case(from.bytes, from.length, "SRID=")) {
        error_format(error, STATUS_INVALID, "a GEOGRAPHY's SRID is always 4326");
        error_hint(error, "convert a GEOMETRY first, with ST_Transform(shape, srid, 4326)");
        return STATUS_INVALID;
    }
    GEOSGeometry *shape = NULL;
    enum status status = shape_from_wkt(&casting->context, from.bytes, from.length, &shape, error);
    return status ? status : give_checked(casting, shape, to, error);
}

static enum status write_wkt(struct casting *casting, struct db_text from, const char *quote,
                             struct db_text *to, struct error *error)
{
    GEOSGeometry *shape = NULL;
    casting->made.length = 0;
    text_add(&casting->made, "%s", quote);
    enum status status = shape_from_wkb(&casting->context, from.bytes, from.length, &shape, error);
    if (!status)
        status = shape_to_wkt(&casting->context, shape, &casting->made, error);
    shape_free(&casting->context, shape);
    text_add(&casting->made, "%s", quote);
    *to = (struct db_text){casting->made.bytes, casting->made.length};
    return !status && casting->made.failed ? error_no_memory(error) : status;
}

static enum status to_text(void *state, struct db_text from, struct db_text *to,
                           struct error *error)
{
    return write_wkt(state, from, "", to, error);
}

/* A string of WKT, as DuckDB gives for a GEOMETRY. WKT has nothing to escape. */
static enum status to_json(void *state, struct db_text from, struct db_text *to,
                           struct error *error)
{
    return write_wkt(state, from, "\"", to, error);
}

/* DuckDB trusts the bytes of a GEOMETRY, and its file readers can fill a BLOB without our casts. So
 * they are checked on the way out too. */
static const struct db_geography_casts casts = {open_casting, close_casting, from_wkb, from_text,
                                                to_text,      to_json,       from_wkb};

static enum status copy(void *state, struct db_text from, struct db_text *to, struct error *error)
{
    (void)state;
    (void)error;
    *to = from;
    return STATUS_OK;
}

struct conversion_function {
    const char *name;
    enum db_type takes, gives;
    db_conversion *convert;
};

static const struct conversion_function functions[] = {
    {"st_geogfromtext", DB_TEXT, DB_GEOGRAPHY, from_text},
    {"st_geographyfromtext", DB_TEXT, DB_GEOGRAPHY, from_text},
    {"st_geogfromwkb", DB_BLOB, DB_GEOGRAPHY, from_wkb},
    {"st_astext", DB_GEOGRAPHY, DB_TEXT, to_text},
    {"st_aswkt", DB_GEOGRAPHY, DB_TEXT, to_text},
    {"st_aswkb", DB_GEOGRAPHY, DB_BLOB, copy},
    {"st_asbinary", DB_GEOGRAPHY, DB_BLOB, copy},
};

static enum status call_conversion(const struct db_batch_function *function,
                                   const struct db_scalar *settings,
                                   struct db_vector *const *arguments, struct db_span rows,
                                   struct db_vector *result, struct error *error)
{
    (void)settings;
    const struct conversion_function *own = function->context;
    struct db_text_writer writer = {.vector = result};
    struct casting *casting = open_casting();
    if (!casting)
        return error_no_memory(error);
    enum status status = STATUS_OK;
    for (size_t row = rows.first; !status && row < rows.first + rows.count; row++) {
        struct db_text made;
        if (db_vector_is_null(arguments[0], row)) {
            db_vector_set_null(result, row);
            continue;
        }
        status = own->convert(casting, db_vector_text(arguments[0], row), &made, error);
        if (!status)
            db_write_utf8(&writer, row, made);
    }
    close_casting(casting);
    return status;
}

enum status geography_type_register(struct db *db, struct error *error)
{
    enum status status = db_add_geography(db, &casts, error);
    for (size_t i = 0; !status && i < COUNT_OF(functions); i++) {
        const struct db_batch_function function = {
            .parameters = {{.name = "shape", .type = functions[i].takes}},
            .first_setting = 1,
            .result.type = functions[i].gives,
            .context = &functions[i],
            .call = call_conversion,
        };
        status = db_add_batch_functions(db, functions[i].name, &function, 1, error);
    }
    return status;
}
