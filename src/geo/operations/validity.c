/* Whether a shape keeps the OGC's rules, and mending one that does not. */
#include "geo/operations/operation.h"
#include "geo/plain_polygon.h"
#include "geo/topology.h"

static const char valid[] = "Valid Geometry";

/* In GEOS's words, also for the faults with which GEOS cannot even build a shape. */
static enum status reason(struct operation_call *call)
{
    const struct wkb *wkb = &call->shapes[0].wkb;
    struct xy start;
    GEOSGeometry *shape = NULL;
    if (call->shapes[0].is_point || (wkb->type == WKB_POLYGON && polygons_are_plain(wkb))) {
        text_add(&call->out, "%s", valid);
    } else if (wkb_check_finite(wkb, call->error)) {
        text_add(&call->out, "Invalid Coordinate");
    } else if (shape_find_open_ring(wkb, &start)) {
        text_add(&call->out, "Ring is not closed[%.15g %.15g]", start.x, start.y);
    } else if (shape_build(&call->context, wkb, SHAPE_TIDIED, &shape, call->error)) {
        if (call->error->status != STATUS_INVALID)
            return call->error->status;
        text_add(&call->out, "%s", call->context.message);
    } else {
        char *found = GEOSisValidReason_r(call->context.geos, shape);
        shape_free(&call->context, shape);
        if (!found)
            return geo_failure(&call->context, call->error);
        text_add(&call->out, "%s", found);
        GEOSFree_r(call->context.geos, found);
    }
    return call->out.failed ? error_no_memory(call->error) : STATUS_OK;
}

static enum status is_valid(struct operation_call *call)
{
    enum status status = reason(call);
    call->number = !status && strcmp(call->out.bytes, valid) == 0;
    call->out.length = 0;
    return status;
}

static enum status make_valid(struct operation_call *call)
{
    enum status status = is_valid(call);
    if (status || call->number)
        return status ? status : operation_give_copy(call, &call->shapes[0].wkb);
    GEOSGeometry *shape = NULL;
    status = shape_build(&call->context, &call->shapes[0].wkb, SHAPE_WITH_RINGS_CLOSED, &shape,
                         call->error);
    if (!status)
        status = operation_give_made(call, GEOSMakeValid_r(call->context.geos, shape), WKB_Z);
    shape_free(&call->context, shape);
    return status;
}

static enum status is_simple(struct operation_call *call)
{
    return operation_give_answer(call,
                                 GEOSisSimple_r(call->context.geos, operation_shape(call, 0)));
}

static enum status is_ring(struct operation_call *call)
{
    if (call->shapes[0].held->vertex_count == 0)
        return operation_give_number(call, false);
    enum status status = operation_need_type(call, &call->shapes[0].wkb, WKB_LINE, "the shape");
    return status ? status
                  : operation_give_answer(
                        call, GEOSisRing_r(call->context.geos, operation_shape(call, 0)));
}

static enum status relate_match(struct operation_call *call)
{
    struct topology_matrix matrix;
    struct topology_matrix pattern;
    if (topology_read_pattern(call->texts[0].bytes, call->texts[0].length, &matrix, call->error) ||
        strpbrk(matrix.cells, "T*"))
        return operation_fail(call, "a DE-9IM matrix is nine of F, 0, 1 and 2");
    bool matches = false;
    enum status status =
        topology_read_pattern(call->texts[1].bytes, call->texts[1].length, &pattern, call->error);
    if (!status)
        status = topology_matches(&call->context, &matrix, &pattern, &matches, call->error);
    call->number = matches;
    return status;
}

const struct operation validity_operations[] = {
    {"ST_IsValid", "a", GIVES_TRUTH, 0, is_valid},
    {"ST_IsValidReason", "a", GIVES_TEXT, 0, reason},
    {"ST_MakeValid", "a", GIVES_SHAPE, 0, make_valid},
    {"ST_IsSimple", "g", GIVES_TRUTH, 0, is_simple},
    {"ST_IsRing", "g", GIVES_TRUTH, 0, is_ring},
    {"ST_RelateMatch", "tt", GIVES_TRUTH, 0, relate_match},
    {0},
};
