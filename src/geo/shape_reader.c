#include "geo/shape_reader.h"

#include "base/array.h"
#include "geo/geojson.h"
#include "geo/globe.h"
#include "geo/shape_wkb.h"
#include "geo/transform.h"
#include "geo/wkb_rewrite.h"

#include <ctype.h>
#include <locale.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

const char *const invalid_shapes_names[] = {"reject", "repair", "keep", NULL};

struct shape_reader {
    struct shape_rules rules;
    struct geo_context context;
    locale_t c_locale;
    struct text read, wkb; /* before and after the checks */
    char *projected_from;  /* the system of `projection` */
    struct transform *projection;
};

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcasecmp(text + strlen(text) - strlen(end), end) == 0;
}

bool crs_is_degrees(const char *name)
{
    return ends_with(name, "CRS84") || ends_with(name, "CRS84h") ||
           (strcasestr(name, "EPSG") && (ends_with(name, ":4326") || ends_with(name, "/4326")));
}

static enum status choose_projection(struct shape_reader *reader, const char *crs,
                                     struct error *error)
{
    if (reader->projected_from && strcmp(reader->projected_from, crs) == 0)
        return STATUS_OK;
    struct transform *projection = NULL;
    if (transform_borrow(crs, CRS_DEGREES, &projection, error))
        return error->status;
    transform_give_back(reader->projection);
    free(reader->projected_from);
    reader->projection = projection;
    reader->projected_from = strdup(crs);
    return STATUS_OK;
}

static bool is_plane(const char *crs)
{
    return !crs || strcasecmp(crs, "none") == 0;
}

enum status shape_reader_open(struct shape_rules rules, struct shape_reader **reader,
                              struct error *error)
{
    struct shape_reader *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    opened->rules = rules;
    opened->c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    enum status status =
        opened->c_locale ? geo_context_open(&opened->context, error) : error_no_memory(error);
    opened->context.closes_rings = rules.invalid == INVALID_REPAIR;
    if (!status && !is_plane(rules.crs) && !crs_is_degrees(rules.crs))
        status = choose_projection(opened, rules.crs, error);
    if (status)
        shape_reader_close(opened);
    else
        *reader = opened;
    return status;
}

void shape_reader_close(struct shape_reader *reader)
{
    if (!reader)
        return;
    if (reader->c_locale)
        freelocale(reader->c_locale);
    geo_context_close(&reader->context);
    transform_give_back(reader->projection);
    text_free(&reader->read);
    text_free(&reader->wkb);
    free(reader->projected_from);
    free(reader);
}

/* Maps that were once projected have edges such as 180.00000000000006. */
static double without_overshoot(double degrees, double most)
{
    const double slack = 1e-9;
    return fabs(degrees) > most && fabs(degrees) < most + slack ? copysign(most, degrees) : degrees;
}

static enum status check_degrees(void *context, struct xy *point, struct error *error)
{
    (void)context;
    *point = (struct xy){without_overshoot(point->x, 180), without_overshoot(point->y, 90)};
    if (globe_holds(*point))
        return STATUS_OK;
    enum status status = globe_check(*point, NULL, error);
    if (!globe_holds((struct xy){point->y, point->x}))
        error_hint(error, "if these are not degrees, name their system with the option crs, as in "
                          "'EPSG:3857', or 'none' for a plane");
    return status;
}

static enum status project(void *projection, struct xy *point, struct error *error)
{
    enum status status = transform_point(projection, point, error);
    return status ? status : check_degrees(NULL, point, error);
}

/* What has collapsed to a line or a point is kept, so that no shape vanishes. */
static enum status repair(struct shape_reader *reader, const GEOSGeometry *shape,
                          struct error *error)
{
    struct geo_context *context = &reader->context;
    GEOSMakeValidParams *how = GEOSMakeValidParams_create_r(context->geos);
    if (!how)
        return error_no_memory(error);
    GEOSMakeValidParams_setMethod_r(context->geos, how, GEOS_MAKE_VALID_STRUCTURE);
    GEOSMakeValidParams_setKeepCollapsed_r(context->geos, how, 1);
    GEOSGeometry *valid = GEOSMakeValidWithParams_r(context->geos, shape, how);
    GEOSMakeValidParams_destroy_r(context->geos, how);
    reader->wkb.length = 0;
    enum status status =
        valid ? shape_to_wkb(context, valid, &reader->wkb, error) : geo_failure(context, error);
    shape_free(context, valid);
    return status;
}

static enum status check_validity(struct shape_reader *reader, struct error *error)
{
    struct xy point;
    if (reader->rules.invalid == INVALID_KEEP ||
        wkb_point_read(reader->wkb.bytes, reader->wkb.length, &point))
        return STATUS_OK;
    GEOSGeometry *shape = NULL;
    struct wkb wkb;
    enum status status = wkb_open(reader->wkb.bytes, reader->wkb.length, &wkb, error);
    if (!status)
        status = shape_build(&reader->context, &wkb, SHAPE_TIDIED, &shape, error);
    if (!status)
        status = shape_check_valid(&reader->context, shape, error);
    if (status && shape && reader->rules.invalid == INVALID_REPAIR)
        status = repair(reader, shape, error);
    else if (status && shape)
        error_hint(error, "the option invalid_shapes can 'repair' such shapes, or 'keep' them");
    shape_free(&reader->context, shape);
    return status;
}

static enum status hint_at_repair(enum status status, struct error *error)
{
    if (status && (strstr(error->message, "not closed") || strstr(error->message, "a closed")))
        error_hint(error, "the option invalid_shapes can 'repair' such shapes");
    return status;
}

enum status shape_read_wkb(struct shape_reader *reader, const char *bytes, size_t length,
                           const char *crs, const struct text **wkb, struct error *error)
{
    char own[CRS_NAME_SIZE];
    struct wkb_head head;
    if (wkb_head_read(bytes, length, &head) && head.srid) {
        snprintf(own, sizeof own, "EPSG:%u", head.srid);
        crs = own;
    }
    crs = reader->rules.crs ? reader->rules.crs : crs;
    struct wkb_rewrite how = {.closes_rings = reader->rules.invalid == INVALID_REPAIR};
    if (!is_plane(crs)) {
        how.move = crs_is_degrees(crs) ? check_degrees : project;
        if (how.move == project && choose_projection(reader, crs, error))
            return error->status;
        how.context = reader->projection;
    }
    *wkb = &reader->wkb;
    reader->wkb.length = 0;
    enum status status = wkb_rewrite(bytes, length, how, &reader->wkb, error);
    return status ? hint_at_repair(status, error) : check_validity(reader, error);
}

static enum status finish(struct shape_reader *reader, enum status status, const char *crs,
                          const struct text **wkb, struct error *error)
{
    if (status)
        return hint_at_repair(status, error);
    return reader->read.failed
               ? error_no_memory(error)
               : shape_read_wkb(reader, reader->read.bytes, reader->read.length, crs, wkb, error);
}

enum status geojson_read_crs(const json_t *object, char name[CRS_NAME_SIZE], struct error *error)
{
    static const char letters[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789:._/-";
    const json_t *crs = json_object_get(object, "crs");
    if (!crs || json_is_null(crs))
        return STATUS_OK;
    const json_t *properties = json_object_get(crs, "properties");
    const json_t *code = json_object_get(properties, "code");
    const char *text = json_string_value(properties ? json_object_get(properties, "name") : crs);
    /* PROJ would take other text for the name of whichever system is most like it. */
    if (text && strchr(text, ':') && strlen(text) < CRS_NAME_SIZE && !text[strspn(text, letters)]) {
        snprintf(name, CRS_NAME_SIZE, "%s", text);
    } else if (geojson_is(crs, "EPSG") && json_is_number(code)) {
        snprintf(name, CRS_NAME_SIZE, "EPSG:%.0f", json_number_value(code));
    } else {
        error_format(error, STATUS_INVALID,
                     "the member crs names no coordinate system by its code");
        error_hint(error, "name it with the option crs, as in 'EPSG:3857', or 'none' for a plane");
        return STATUS_INVALID;
    }
    return STATUS_OK;
}

enum status shape_read_geojson(struct shape_reader *reader, const json_t *object, const char *crs,
                               const struct text **wkb, struct error *error)
{
    const json_t *geometry = geojson_geometry_of(object);
    char own[CRS_NAME_SIZE] = "";
    *wkb = &reader->wkb;
    reader->read.length = reader->wkb.length = 0;
    if (!geometry)
        return STATUS_OK;
    if (!reader->rules.crs &&
        (geojson_read_crs(object, own, error) || geojson_read_crs(geometry, own, error)))
        return error->status;
    enum status status =
        geojson_to_wkb(geometry, reader->rules.invalid == INVALID_REPAIR, &reader->read, error);
    return finish(reader, status, *own ? own : crs ? crs : CRS_DEGREES, wkb, error);
}

/* The usual value of a stream, which GEOS takes ten times as long to read. */
static bool read_plain_point(struct shape_reader *reader, const char *text, size_t length)
{
    char copy[80], wkb[WKB_POINT_SIZE];
    if (length >= sizeof copy || !text_starts_in_any_case(text, length, "POINT"))
        return false;
    memcpy(copy, text, length);
    copy[length] = '\0';
    char *start = copy + strlen("POINT"), *middle = NULL, *end = NULL;
    start += *start == ' ';
    if (*start != '(')
        return false;
    start++;
    if (start[strspn(start, "0123456789.-+eE ")] != ')')
        return false;
    struct xy point = {.x = strtod_l(start, &middle, reader->c_locale)};
    point.y = strtod_l(middle, &end, reader->c_locale);
    if (middle == start || *middle != ' ' || end == middle || end != copy + length - 1 ||
        *end != ')')
        return false;
    wkb_point_write(point, wkb);
    text_add_bytes(&reader->read, wkb, sizeof wkb);
    return true;
}

static enum status read_wkt(struct shape_reader *reader, const char *text, size_t length,
                            struct error *error)
{
    if (read_plain_point(reader, text, length))
        return STATUS_OK;
    enum status status = shape_wkt_to_wkb(&reader->context, text, length, &reader->read, error);
    if (status && strstr(error->message, "a closed"))
        return error_set(error, STATUS_INVALID,
                         "a ring is not closed: it must end where it starts");
    return status;
}

static enum status read_hex(struct shape_reader *reader, const char *text, size_t length,
                            struct error *error)
{
    text_add_bytes(&reader->read, text, length / 2); /* for the room */
    if (reader->read.failed)
        return error_no_memory(error);
    if (sodium_hex2bin((unsigned char *)reader->read.bytes, length / 2, text, length, NULL, NULL,
                       NULL) != 0)
        return error_set(error, STATUS_INVALID, "the text is neither WKT nor WKB in hex");
    return STATUS_OK;
}

/* How many characters are as in "SRID=4326;". */
static size_t read_srid(const char *text, size_t length, char crs[CRS_NAME_SIZE])
{
    const size_t first = strlen("SRID="), most_digits = 9;
    size_t end = first;
    if (!text_starts_in_any_case(text, length, "SRID="))
        return 0;
    while (end < length && end < first + most_digits && isdigit((unsigned char)text[end]))
        end++;
    if (end == first || end == length || text[end] != ';')
        return 0;
    if (text[first] != '0')
        snprintf(crs, CRS_NAME_SIZE, "EPSG:%.*s", (int)(end - first), text + first);
    return end + 1;
}

enum status shape_read_text(struct shape_reader *reader, const char *text, size_t length,
                            const char *crs, const struct text **wkb, struct error *error)
{
    char own[CRS_NAME_SIZE] = "";
    for (; length > 0 && isspace((unsigned char)*text); length--)
        text++;
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    if (text_starts_in_any_case(text, length, "{")) {
        json_t *object = NULL;
        enum status status = geojson_parse(text, length, &object, error);
        if (!status)
            status = shape_read_geojson(reader, object, crs, wkb, error);
        json_decref(object);
        return status;
    }
    /* PostgreSQL writes bytes in hex after \x. */
    size_t skipped =
        text_starts_in_any_case(text, length, "\\x") ? 2 : read_srid(text, length, own);
    text += skipped;
    length -= skipped;
    reader->read.length = 0;
    enum status status = (text_starts_in_any_case(text, length, "0") ? read_hex : read_wkt)(
        reader, text, length, error);
    return finish(reader, status, *own ? own : crs, wkb, error);
}

enum status shape_read_bytes(struct shape_reader *reader, const char *bytes, size_t length,
                             const char *crs, const struct text **wkb, struct error *error)
{
    bool is_wkb = length > 0 && (unsigned char)bytes[0] <= 1;
    return (is_wkb ? shape_read_wkb : shape_read_text)(reader, bytes, length, crs, wkb, error);
}

static bool looks_like_geojson(const char *text, size_t length)
{
    if (!memmem(text, length, "\"coordinates\"", strlen("\"coordinates\"")))
        return false;
    json_t *object = json_loadb(text, length, JSON_DECODE_INT_AS_REAL, NULL);
    bool found = false;
    for (size_t type = 1; type < COUNT_OF(geojson_types); type++)
        found |= geojson_is(object, geojson_types[type]);
    json_decref(object);
    return found;
}

static bool looks_like_wkt(const char *text, size_t length)
{
    for (size_t type = 1; type < COUNT_OF(geojson_types); type++) {
        if (!text_starts_in_any_case(text, length, geojson_types[type]))
            continue;
        size_t at = strlen(geojson_types[type]);
        while (at < length && text[at] && strchr(" zmZM", text[at]))
            at++;
        if (text_starts_in_any_case(text + at, length - at, "EMPTY"))
            return at + strlen("EMPTY") == length;
        if (!text_starts_in_any_case(text + at, length - at, "("))
            return false;
        while (at < length && (text[at] == '(' || isspace((unsigned char)text[at])))
            at++;
        return at < length && (isdigit((unsigned char)text[at]) || text[at] == '-' ||
                               strstr(geojson_types[type], "Collection"));
    }
    return false;
}

bool text_looks_like_shape(const char *text, size_t length)
{
    char bytes[WKB_HEAD_SIZE + sizeof(uint32_t)], crs[CRS_NAME_SIZE];
    struct wkb_head head;
    if (text_starts_in_any_case(text, length, "{"))
        return looks_like_geojson(text, length);
    size_t skipped =
        text_starts_in_any_case(text, length, "\\x") ? 2 : read_srid(text, length, crs);
    text += skipped;
    length -= skipped;
    if (!text_starts_in_any_case(text, length, "0"))
        return length > 0 && isalpha((unsigned char)*text) && looks_like_wkt(text, length);
    return length >= 2 * sizeof bytes &&
           sodium_hex2bin((unsigned char *)bytes, sizeof bytes, text, 2 * sizeof bytes, NULL, NULL,
                          NULL) == 0 &&
           wkb_head_read(bytes, sizeof bytes, &head);
}
