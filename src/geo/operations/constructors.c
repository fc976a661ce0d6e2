/* Shapes from numbers, from text and from other shapes. */
#include "geo/operations/operation.h"

#include <ctype.h>
#include <strings.h>

enum {
    MAX_SRID = 999999, /* as in PostGIS */
    LONGITUDE_AND_LATITUDE = 4326,
};

/* A shape has no room for an SRID, so one is checked and no more. */
static enum status check_srid(struct operation_call *call, size_t index)
{
    return operation_need_range(call, operation_number_or(call, index, 0), -1, MAX_SRID,
                                "the SRID");
}

static enum status set_srid(struct operation_call *call)
{
    operation_give_copy(call, &call->shapes[0].wkb);
    return check_srid(call, 0);
}

static bool take_prefix(struct operation_text *text, const char *prefix)
{
    size_t length = strlen(prefix);
    if (text->length < length || strncasecmp(text->bytes, prefix, length) != 0)
        return false;
    *text = (struct operation_text){text->bytes + length, text->length - length};
    return true;
}

static double take_digits(struct operation_text *text)
{
    double number = 0;
    for (; text->length > 0 && isdigit((unsigned char)*text->bytes); text->length--)
        number = 10 * number + (*text->bytes++ - '0');
    return number;
}

/* From a number, a system's name, EWKT, or the name of a shape's type. */
static enum status find_srid(struct operation_call *call)
{
    struct operation_text text = call->texts[0];
    take_prefix(&text, "GEOMETRY('");
    if (take_prefix(&text, "GEOGRAPHY") || take_prefix(&text, "OGC:CRS84"))
        return operation_give_number(call, LONGITUDE_AND_LATITUDE);
    if (!take_prefix(&text, "EPSG:"))
        take_prefix(&text, "SRID=");
    double srid = take_digits(&text);
    return operation_give_number(call, srid <= MAX_SRID ? srid : 0);
}

static enum status make_point_with(struct operation_call *call, unsigned extras)
{
    struct wkb_path given = {(const char *)call->numbers, 1, extras};
    wkb_add_point(&call->out, extras, wkb_vertex_at(&given, 0));
    return check_srid(call, wkb_vertex_size(extras) / sizeof(double));
}

static enum status point(struct operation_call *call)
{
    return make_point_with(call, (unsigned)call->variant);
}

static enum status make_point(struct operation_call *call)
{
    static const unsigned extras[] = {0, WKB_Z, WKB_ZM};
    return make_point_with(call, extras[call->number_count - 2]);
}

static enum status make_envelope(struct operation_call *call)
{
    const double *at = call->numbers;
    wkb_add_rectangle(&call->out, (struct wkb_bounds){{at[0], at[1]}, {at[2], at[3]}});
    return check_srid(call, 4);
}

static enum status from_text(struct operation_call *call)
{
    struct operation_text text = call->texts[0];
    if (take_prefix(&text, "SRID=") && (take_digits(&text) > MAX_SRID || !take_prefix(&text, ";")))
        return operation_fail(call, "an SRID is written as in 'SRID=4326;POINT(1 2)'");
    enum status status = check_srid(call, 0);
    return status
               ? status
               : shape_wkt_to_wkb(&call->context, text.bytes, text.length, &call->out, call->error);
}

/* NULL unless it is of the type that is the variant. */
static enum status typed_from_text(struct operation_call *call)
{
    struct wkb made;
    if (from_text(call) || wkb_open(call->out.bytes, call->out.length, &made, call->error))
        return call->error->status;
    return (int)made.type == call->variant ? STATUS_OK : operation_give_null(call);
}

/* A pair becomes a list. */
static enum status gather(struct operation_call *call)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < call->shape_count; i++)
        if (call->shapes[i].wkb.bytes)
            status =
                operation_add_to_list(call, call->shapes[i].wkb.bytes, call->shapes[i].wkb.length);
    return status;
}

static enum status make_line(struct operation_call *call)
{
    enum status status = gather(call);
    if (status || call->list_count == 0)
        return status ? status : operation_give_null(call);
    unsigned extras = 0;
    for (size_t i = 0; i < call->list_count; i++)
        extras |= call->list[i].extras;
    wkb_add_head(&call->out, WKB_LINE, extras);
    size_t offset = wkb_add_count(&call->out, 0);
    size_t count = 0;
    struct wkb_vertex last = {0};
    for (size_t i = 0; i < call->list_count; i++)
        for (struct wkb_walk walk = {0}; wkb_walk_on(&call->list[i], &walk);) {
            if (walk.simple.type == WKB_POLYGON)
                return operation_fail(call, "a line is made of points and lines, not of a %s",
                                      wkb_type_name(call->list[i].type));
            for (size_t k = 0; k < walk.path.count; k++) {
                struct wkb_vertex vertex = wkb_vertex_at(&walk.path, k);
                if (k == 0 && count > 0 && walk.simple.type == WKB_LINE && vertex.x == last.x &&
                    vertex.y == last.y)
                    continue;
                wkb_add_vertex(&call->out, extras, vertex);
                last = vertex;
                count++;
            }
        }
    wkb_set_count(&call->out, offset, count);
    return STATUS_OK;
}

static enum status need_same_extras(struct operation_call *call, const struct wkb *a,
                                    const struct wkb *b)
{
    if (a->extras == b->extras)
        return STATUS_OK;
    error_format(call->error, STATUS_INVALID,
                 "some of the shapes have a Z or an M that others lack");
    error_hint(call->error, "ST_Force2D drops them");
    return STATUS_INVALID;
}

static enum status add_ring(struct operation_call *call, const struct wkb *line, const char *what)
{
    enum status status = operation_need_type(call, line, WKB_LINE, what);
    if (!status)
        status = need_same_extras(call, line, &call->shapes[0].wkb);
    if (status)
        return status;
    struct wkb_path ring = wkb_path_at(line, 0);
    if (ring.count < 4 || !wkb_path_is_closed(&ring))
        return operation_fail(call, "%s must have at least 4 points, and end where it starts",
                              what);
    wkb_add_path(&call->out, &ring);
    return STATUS_OK;
}

static enum status make_polygon(struct operation_call *call)
{
    wkb_add_head(&call->out, WKB_POLYGON, call->shapes[0].wkb.extras);
    wkb_add_count(&call->out, 1 + call->list_count);
    enum status status = add_ring(call, &call->shapes[0].wkb, "the outline");
    for (size_t i = 0; !status && i < call->list_count; i++)
        status = add_ring(call, &call->list[i], "a hole");
    return status;
}

static enum status collect(struct operation_call *call)
{
    enum status status = gather(call);
    if (status || call->list_count == 0)
        return status ? status : operation_give_null(call);
    const struct wkb *first = &call->list[0];
    if (call->list_count < call->shape_count)
        return operation_give_copy(call, first);
    bool are_alike = !wkb_has_parts(first);
    for (size_t i = 1; !status && i < call->list_count; i++) {
        are_alike &= call->list[i].type == first->type;
        status = need_same_extras(call, first, &call->list[i]);
    }
    wkb_add_head(&call->out, are_alike ? first->type + WKB_TO_MULTI : WKB_COLLECTION,
                 first->extras);
    wkb_add_count(&call->out, call->list_count);
    for (size_t i = 0; !status && i < call->list_count; i++)
        status = operation_give_copy(call, &call->list[i]);
    return status;
}

static enum status multi(struct operation_call *call)
{
    const struct wkb *shape = &call->shapes[0].wkb;
    if (wkb_has_parts(shape))
        return operation_give_copy(call, shape);
    bool has_vertices = wkb_vertex_count(shape) > 0;
    wkb_add_head(&call->out, shape->type + WKB_TO_MULTI, shape->extras);
    wkb_add_count(&call->out, has_vertices);
    return has_vertices ? operation_give_copy(call, shape) : STATUS_OK;
}

static enum status extent(struct operation_call *call)
{
    const double *at = call->numbers;
    wkb_add_envelope(&call->out, (struct wkb_bounds){{at[0], at[1]}, {at[2], at[3]}});
    return STATUS_OK;
}

const struct operation constructor_operations[] = {
    {"ST_Point", "dd ddi", GIVES_SHAPE, 0, point},
    {"ST_PointZ", "ddd dddi", GIVES_SHAPE, WKB_Z, point},
    {"ST_PointM", "ddd dddi", GIVES_SHAPE, WKB_M, point},
    {"ST_MakePoint", "dd ddd dddd", GIVES_SHAPE, 0, make_point},
    {"ST_MakeEnvelope", "dddd ddddi", GIVES_SHAPE, 0, make_envelope},
    {"ST_GeomFromText", "t ti", GIVES_SHAPE, 0, from_text},
    {"ST_GeomFromEWKT", "t", GIVES_SHAPE, 0, from_text},
    {"ST_PointFromText", "t ti", GIVES_SHAPE, WKB_POINT, typed_from_text},
    {"ST_LineFromText", "t ti", GIVES_SHAPE, WKB_LINE, typed_from_text},
    {"ST_PolygonFromText", "t ti", GIVES_SHAPE, WKB_POLYGON, typed_from_text},
    {"ST_SetSRID", "ai", GIVES_SHAPE, 0, set_srid},
    {"sightline_srid", "t", GIVES_INTEGER, 0, find_srid},
    {"ST_MakeLine", "aa l", GIVES_SHAPE, 0, make_line},
    {"ST_MakePolygon", "a al", GIVES_SHAPE, 0, make_polygon},
    {"ST_Collect", "nn l", GIVES_SHAPE, 0, collect},
    {"ST_Multi", "a", GIVES_SHAPE, 0, multi},
    {"sightline_extent", "dddd", GIVES_SHAPE, 0, extent},
    {0},
};
