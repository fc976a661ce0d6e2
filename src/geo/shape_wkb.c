#include "geo/shape_wkb.h"

#include "base/array.h"

#include <stdlib.h>

static const int geos_types[] = {
    [WKB_POINT] = GEOS_POINT,
    [WKB_LINE] = GEOS_LINESTRING,
    [WKB_POLYGON] = GEOS_POLYGON,
    [WKB_MULTIPOINT] = GEOS_MULTIPOINT,
    [WKB_MULTILINE] = GEOS_MULTILINESTRING,
    [WKB_MULTIPOLYGON] = GEOS_MULTIPOLYGON,
    [WKB_COLLECTION] = GEOS_GEOMETRYCOLLECTION,
};

enum {
    FEWEST_IN_LINE = 2,
    FEWEST_IN_RING = 4,
};

/* Beyond this, and within its inverse, the square of a coordinate is no longer a number. */
static const double farthest = 1e150;

struct converter {
    struct geo_context *context;
    bool tidies;
    unsigned extras; /* of what is written */
    double *numbers; /* aligned, as WKB's are not */
    size_t capacity;
    bool lacks_memory;
};

static bool reserve(struct converter *converter, size_t vertices, unsigned extras)
{
    size_t needed = (vertices + 1) * wkb_vertex_size(extras) / sizeof(double);
    converter->lacks_memory |= !ARRAY_RESERVE(converter->numbers, converter->capacity, needed);
    return !converter->lacks_memory;
}

static enum status finish(struct converter *converter, bool succeeded, struct error *error)
{
    free(converter->numbers);
    if (converter->lacks_memory)
        return error_no_memory(error);
    return succeeded ? STATUS_OK
                     : error_set(error, STATUS_INVALID, "the shape is not valid: %s",
                                 converter->context->message);
}

/* Repeats the first vertex at the end, as often as it takes. */
static GEOSCoordSequence *build_path(struct converter *converter, const struct wkb_path *path,
                                     size_t fewest)
{
    size_t count = path->count;
    if (count > 0 && fewest == FEWEST_IN_RING && !wkb_path_is_closed(path))
        count++;
    if (count > 0 && count < fewest)
        count = fewest;
    if (!reserve(converter, count, path->extras))
        return NULL;
    size_t size = wkb_vertex_size(path->extras);
    char *copy = memcpy(converter->numbers, path->bytes, path->count * size);
    for (size_t i = path->count; i < count; i++)
        memcpy(copy + i * size, path->bytes, size);
    for (size_t i = 0; converter->tidies && i < count * size / sizeof(double); i++)
        if (fabs(converter->numbers[i]) < 1 / farthest)
            converter->numbers[i] = 0;
    return GEOSCoordSeq_copyFromBuffer_r(converter->context->geos, converter->numbers,
                                         (unsigned)count, (path->extras & WKB_Z) != 0,
                                         (path->extras & WKB_M) != 0);
}

/* It takes the members and their array, whatever the outcome. */
static GEOSGeometry *assemble(struct converter *converter, enum wkb_type type,
                              GEOSGeometry **members, size_t count, bool is_complete)
{
    GEOSContextHandle_t geos = converter->context->geos;
    GEOSGeometry *whole = NULL;
    if (!members)
        converter->lacks_memory = true;
    else if (!is_complete)
        for (size_t i = 0; i < count; i++)
            shape_free(converter->context, members[i]);
    else if (type == WKB_POLYGON)
        whole = GEOSGeom_createPolygon_r(geos, members[0], members + 1, (unsigned)count - 1);
    else
        whole = GEOSGeom_createCollection_r(geos, geos_types[type], members, (unsigned)count);
    free((void *)members);
    return whole;
}

static GEOSGeometry **new_members(size_t count)
{
    return (GEOSGeometry **)calloc(count + 1, sizeof(GEOSGeometry *));
}

static GEOSGeometry *build_polygon(struct converter *converter, const struct wkb *polygon)
{
    GEOSGeometry **rings = new_members(wkb_count(polygon));
    size_t count = 0;
    bool built = rings != NULL;
    struct wkb_path path = wkb_path_at(polygon, 0);
    for (bool more = true; built && more;
         more = wkb_count(polygon) > 0 && wkb_next_path(polygon, &path)) {
        if (count > 0 && path.count == 0 && converter->tidies)
            continue;
        GEOSCoordSequence *ring = build_path(converter, &path, FEWEST_IN_RING);
        rings[count] = ring ? GEOSGeom_createLinearRing_r(converter->context->geos, ring) : NULL;
        built = rings[count++] != NULL;
    }
    return assemble(converter, WKB_POLYGON, rings, count, built);
}

static GEOSGeometry *build(struct converter *converter, const struct wkb *wkb)
{
    GEOSContextHandle_t geos = converter->context->geos;
    if (wkb->type == WKB_POLYGON)
        return build_polygon(converter, wkb);
    if (!wkb_has_parts(wkb)) {
        bool is_point = wkb->type == WKB_POINT;
        struct wkb_path path = wkb_path_at(wkb, 0);
        GEOSCoordSequence *vertices = build_path(converter, &path, is_point ? 1 : FEWEST_IN_LINE);
        if (!vertices)
            return NULL;
        return (is_point ? GEOSGeom_createPoint_r : GEOSGeom_createLineString_r)(geos, vertices);
    }
    GEOSGeometry **parts = new_members(wkb_count(wkb));
    size_t count = 0;
    bool built = parts != NULL;
    for (struct wkb part = {0}; built && wkb_next_part(wkb, &part);) {
        if (converter->tidies && wkb_vertex_count(&part) == 0)
            continue;
        parts[count] = build(converter, &part);
        built = parts[count++] != NULL;
    }
    return assemble(converter, wkb->type, parts, count, built);
}

bool shape_find_open_ring(const struct wkb *wkb, struct xy *start)
{
    for (struct wkb_walk walk = {0}; wkb_walk_on(wkb, &walk);)
        if (walk.simple.type == WKB_POLYGON && walk.path.count > 0 &&
            !wkb_path_is_closed(&walk.path)) {
            *start = wkb_xy_at(&walk.path, 0);
            return true;
        }
    return false;
}

static enum status check_buildable(const struct wkb *wkb, bool closes_rings, struct error *error)
{
    enum status status = wkb_check_finite(wkb, error);
    if (!status && wkb_reach(wkb_bounds_of(wkb)) > farthest)
        return error_set(error, STATUS_LIMIT, "a coordinate is beyond %g", farthest);
    struct xy start;
    if (status || closes_rings || !shape_find_open_ring(wkb, &start))
        return status;
    return shape_invalid_at("the ring is not closed", start.x, start.y, error);
}

enum status shape_build(struct geo_context *context, const struct wkb *wkb, enum shape_building how,
                        GEOSGeometry **shape, struct error *error)
{
    *shape = NULL;
    enum status status = check_buildable(wkb, how == SHAPE_WITH_RINGS_CLOSED, error);
    if (status)
        return status;
    struct converter converter = {.context = context, .tidies = how != SHAPE_AS_IT_IS};
    *shape = build(&converter, wkb);
    return finish(&converter, *shape != NULL, error);
}

enum status shape_build_collection(struct geo_context *context, const struct wkb *parts,
                                   size_t count, GEOSGeometry **shape, struct error *error)
{
    GEOSGeometry **members = new_members(count);
    enum status status = STATUS_OK;
    for (size_t i = 0; members && !status && i < count; i++)
        status = shape_build(context, &parts[i], SHAPE_TIDIED, &members[i], error);
    struct converter converter = {.context = context};
    *shape = assemble(&converter, WKB_COLLECTION, members, count, !status);
    return status ? status : finish(&converter, *shape != NULL, error);
}

static bool write_vertices(struct converter *converter, const GEOSGeometry *path, bool has_count,
                           struct text *out)
{
    GEOSContextHandle_t geos = converter->context->geos;
    unsigned extras = converter->extras;
    const GEOSCoordSequence *vertices = path ? GEOSGeom_getCoordSeq_r(geos, path) : NULL;
    unsigned count = 0;
    if (!vertices || !GEOSCoordSeq_getSize_r(geos, vertices, &count) ||
        !reserve(converter, count, extras) ||
        (count > 0 && !GEOSCoordSeq_copyToBuffer_r(geos, vertices, converter->numbers,
                                                   (extras & WKB_Z) != 0, (extras & WKB_M) != 0)))
        return false;
    size_t width = wkb_vertex_size(extras) / sizeof(double);
    for (size_t i = 0; extras && i < count * width; i++)
        if (i % width >= 2 && isnan(converter->numbers[i]))
            converter->numbers[i] = 0;
    if (has_count)
        wkb_add_count(out, count);
    text_add_bytes(out, (const char *)converter->numbers, count * wkb_vertex_size(extras));
    return true;
}

static bool write_shape(struct converter *converter, const GEOSGeometry *shape, struct text *out)
{
    GEOSContextHandle_t geos = converter->context->geos;
    int geos_type = shape ? GEOSGeomTypeId_r(geos, shape) : -1;
    enum wkb_type type = geos_type == GEOS_LINEARRING ? WKB_LINE : WKB_UNSET;
    for (int each = WKB_POINT; each <= WKB_COLLECTION; each++)
        type = geos_types[each] == geos_type ? (enum wkb_type)each : type;
    if (!type)
        return false;
    if (type <= WKB_POLYGON && GEOSisEmpty_r(geos, shape)) {
        wkb_add_empty(out, type, converter->extras);
        return true;
    }
    wkb_add_head(out, type, converter->extras);
    if (type < WKB_POLYGON)
        return write_vertices(converter, shape, type == WKB_LINE, out);
    int count = type == WKB_POLYGON ? 1 + GEOSGetNumInteriorRings_r(geos, shape)
                                    : GEOSGetNumGeometries_r(geos, shape);
    wkb_add_count(out, (size_t)count);
    bool written = true;
    for (int i = 0; written && i < count; i++) {
        if (type != WKB_POLYGON)
            written = write_shape(converter, GEOSGetGeometryN_r(geos, shape, i), out);
        else
            written = write_vertices(converter,
                                     i == 0 ? GEOSGetExteriorRing_r(geos, shape)
                                            : GEOSGetInteriorRingN_r(geos, shape, i - 1),
                                     true, out);
    }
    return written;
}

enum status shape_write(struct geo_context *context, const GEOSGeometry *shape, unsigned kept,
                        struct text *out, struct error *error)
{
    struct converter converter = {.context = context};
    if ((kept & WKB_Z) && GEOSHasZ_r(context->geos, shape) == 1)
        converter.extras |= WKB_Z;
    if ((kept & WKB_M) && GEOSHasM_r(context->geos, shape) == 1)
        converter.extras |= WKB_M;
    bool written = write_shape(&converter, shape, out);
    converter.lacks_memory |= out->failed;
    return finish(&converter, written, error);
}

enum status shape_from_wkb(struct geo_context *context, const char *bytes, size_t length,
                           GEOSGeometry **shape, struct error *error)
{
    *shape = NULL;
    struct wkb wkb;
    enum status status = wkb_open(bytes, length, &wkb, error);
    return status ? status : shape_build(context, &wkb, SHAPE_AS_IT_IS, shape, error);
}

enum status shape_to_wkb(struct geo_context *context, const GEOSGeometry *shape, struct text *wkb,
                         struct error *error)
{
    return shape_write(context, shape, WKB_ZM, wkb, error);
}

enum status shape_wkt_to_wkb(struct geo_context *context, const char *text, size_t length,
                             struct text *out, struct error *error)
{
    GEOSGeometry *shape = NULL;
    enum status status = shape_from_wkt(context, text, length, &shape, error);
    if (!status)
        status = shape_to_wkb(context, shape, out, error);
    shape_free(context, shape);
    return status;
}
