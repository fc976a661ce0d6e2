#include "geo/shape.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void keep_message(const char *message, void *user)
{
    struct geo_context *context = user;
    const char *const end_of_class = "Exception: ";
    const char *found = strstr(message, end_of_class);
    snprintf(context->message, sizeof context->message, "%s",
             found ? found + strlen(end_of_class) : message);
    /* It may quote the user's text, and be cut within a character. */
    for (char *at = context->message; *at; at++)
        if (*at == '\n')
            *at = '\0';
        else if ((unsigned char)*at > 127)
            *at = '?';
}

enum status geo_context_open(struct geo_context *context, struct error *error)
{
    *context = (struct geo_context){.geos = GEOS_init_r()};
    if (!context->geos)
        return error_no_memory(error);
    GEOSContext_setErrorMessageHandler_r(context->geos, keep_message, context);
    return STATUS_OK;
}

void geo_context_close(struct geo_context *context)
{
    if (context->geos)
        GEOS_finish_r(context->geos);
    context->geos = NULL;
}

enum status geo_failure(const struct geo_context *context, struct error *error)
{
    return error_set(error, STATUS_INVALID, "%s", context->message);
}

void shape_free(struct geo_context *context, GEOSGeometry *shape)
{
    if (shape)
        GEOSGeom_destroy_r(context->geos, shape);
}

static bool is_too_deep(const char *text, size_t length)
{
    ptrdiff_t depth = 0;
    for (size_t i = 0; i < length && depth <= SHAPE_MAX_DEPTH; i++)
        depth += (text[i] == '(') - (text[i] == ')');
    return depth > SHAPE_MAX_DEPTH;
}

// NOLINTNEXTLINE(readability-non-const-parameter): GEOS fixes the signature
static int note_if_infinite(double *x, double *y, void *found)
{
    *(bool *)found |= !isfinite(*x) || !isfinite(*y);
    return 1;
}

static bool is_curved(const struct geo_context *context, const GEOSGeometry *shape)
{
    int type = GEOSGeomTypeId_r(context->geos, shape);
    int parts = type == GEOS_GEOMETRYCOLLECTION ? GEOSGetNumGeometries_r(context->geos, shape) : 0;
    for (int i = 0; i < parts; i++)
        if (is_curved(context, GEOSGetGeometryN_r(context->geos, shape, i)))
            return true;
    return type > GEOS_GEOMETRYCOLLECTION;
}

static enum status check_coordinates(struct geo_context *context, const GEOSGeometry *shape,
                                     struct error *error)
{
    if (is_curved(context, shape))
        return error_set(error, STATUS_INVALID, "a shape's sides must be straight, not curved");
    bool infinite = false;
    /* This is the C API's only walk over all coordinates. */
    GEOSGeometry *copy = GEOSGeom_transformXY_r(context->geos, shape, note_if_infinite, &infinite);
    bool walked = copy != NULL;
    shape_free(context, copy);
    if (infinite)
        return error_set(error, STATUS_INVALID, "a coordinate is not a finite number");
    return walked ? STATUS_OK : geo_failure(context, error);
}

static enum status keep_if_sound(struct geo_context *context, GEOSGeometry *read,
                                 GEOSGeometry **shape, struct error *error)
{
    enum status status = check_coordinates(context, read, error);
    if (status)
        shape_free(context, read);
    else
        *shape = read;
    return status;
}

enum status shape_from_wkt(struct geo_context *context, const char *text, size_t length,
                           GEOSGeometry **shape, struct error *error)
{
    *shape = NULL;
    if (is_too_deep(text, length))
        return error_set(error, STATUS_LIMIT, "the shape is nested more than %d deep",
                         SHAPE_MAX_DEPTH);
    if (memchr(text, '\0', length))
        return error_set(error, STATUS_INVALID, "the text is not WKT: it has a zero byte");
    char *terminated = strndup(text, length);
    GEOSWKTReader *reader = terminated ? GEOSWKTReader_create_r(context->geos) : NULL;
    if (reader)
        GEOSWKTReader_setFixStructure_r(context->geos, reader, context->closes_rings);
    GEOSGeometry *read = reader ? GEOSWKTReader_read_r(context->geos, reader, terminated) : NULL;
    free(terminated);
    if (!reader)
        return error_no_memory(error);
    GEOSWKTReader_destroy_r(context->geos, reader);
    if (!read) {
        error_format(error, STATUS_INVALID, "the text is not WKT: %s", context->message);
        error_hint(error, "write 'POINT(1 2)', 'LINESTRING(0 0, 9 9)' or "
                          "'POLYGON((0 0, 9 0, 9 9, 0 0))', which ends where it starts");
        return STATUS_INVALID;
    }
    return keep_if_sound(context, read, shape, error);
}

static GEOSGeometry *make_segment(struct geo_context *context, const double ends[4])
{
    GEOSCoordSequence *points = GEOSCoordSeq_copyFromBuffer_r(context->geos, ends, 2, 0, 0);
    return points ? GEOSGeom_createLineString_r(context->geos, points) : NULL;
}

enum status shape_from_corners(struct geo_context *context, double x1, double y1, double x2,
                               double y2, GEOSGeometry **shape, struct error *error)
{
    *shape = NULL;
    if (!isfinite(x1) || !isfinite(y1) || !isfinite(x2) || !isfinite(y2))
        return error_set(error, STATUS_INVALID, "a coordinate is not a finite number");
    if (x1 == x2 && y1 == y2)
        *shape = GEOSGeom_createPointFromXY_r(context->geos, x1, y1);
    else if (x1 == x2 || y1 == y2)
        *shape = make_segment(context, (double[]){x1, y1, x2, y2});
    else
        *shape = GEOSGeom_createRectangle_r(context->geos, fmin(x1, x2), fmin(y1, y2), fmax(x1, x2),
                                            fmax(y1, y2));
    return *shape ? STATUS_OK : geo_failure(context, error);
}

enum status shape_invalid_at(const char *cause, double x, double y, struct error *error)
{
    error_format(error, STATUS_INVALID, "the shape is not valid: %s at (%.10g %.10g)", cause, x, y);
    error_hint(error, "ST_IsValid finds such shapes, and ST_MakeValid mends them");
    return STATUS_INVALID;
}

enum status shape_check_valid(struct geo_context *context, const GEOSGeometry *shape,
                              struct error *error)
{
    char *reason = NULL;
    GEOSGeometry *place = NULL;
    char valid = GEOSisValidDetail_r(context->geos, shape, 0, &reason, &place);
    enum status status = valid == 1 ? STATUS_OK : geo_failure(context, error);
    double x = 0;
    double y = 0;
    if (reason && place && GEOSGeomGetX_r(context->geos, place, &x) &&
        GEOSGeomGetY_r(context->geos, place, &y)) {
        reason[0] = (char)tolower((unsigned char)reason[0]);
        status = shape_invalid_at(reason, x, y, error);
    }
    GEOSFree_r(context->geos, reason);
    shape_free(context, place);
    return status;
}
