#include "geo/operand_predicates.h"

enum status operands_hold(struct geo_context *context, struct operand *a, struct operand *b,
                          struct error *error)
{
    enum status status = operand_hold(context, a, OPERAND_VALID, error);
    return status ? status : operand_hold(context, b, OPERAND_VALID, error);
}

static bool is_area(const struct operand *operand)
{
    return operand->wkb.type == WKB_POLYGON || operand->wkb.type == WKB_MULTIPOLYGON;
}

/* With no branch, since points come in no order. */
static enum topology_place place_in_bounds(struct xy at, const struct wkb_bounds *bounds)
{
    int is_covered = (at.x >= bounds->low.x) & (at.x <= bounds->high.x) & (at.y >= bounds->low.y) &
                     (at.y <= bounds->high.y);
    int is_inside = (at.x > bounds->low.x) & (at.x < bounds->high.x) & (at.y > bounds->low.y) &
                    (at.y < bounds->high.y);
    return PLACE_OUTSIDE >> (is_covered + is_inside);
}

static enum status test_point(struct geo_context *context, struct xy at, struct operand *area,
                              unsigned places, bool *holds, struct error *error)
{
    bool is_ready = area->held && area->held->checked == OPERAND_VALID;
    enum status status = is_ready ? STATUS_OK : operand_hold(context, area, OPERAND_VALID, error);
    if (status)
        return status;
    enum topology_place place = place_in_bounds(at, &area->held->bounds);
    *holds = places & place;
    if (area->held->is_rectangle || place == PLACE_OUTSIDE || !places)
        return STATUS_OK;
    status = operand_prepare(context, area, error);
    if (status)
        return status;
    const GEOSPreparedGeometry *prepared = area->held->prepared;
    char answer = (places == PLACE_INSIDE ? GEOSPreparedContainsXY_r : GEOSPreparedIntersectsXY_r)(
        context->geos, prepared, at.x, at.y);
    *holds = answer == (places != PLACE_OUTSIDE);
    if (places == PLACE_ON_BORDER && *holds) {
        answer = GEOSPreparedContainsXY_r(context->geos, prepared, at.x, at.y);
        *holds = answer == 0;
    }
    return answer == 0 || answer == 1 ? STATUS_OK : geo_failure(context, error);
}

/* GEOS's prepared tests differ from the plain ones for collections, and for lines of no length. */
static bool suits_preparing(const struct operand *operand)
{
    return operand->wkb.type != WKB_COLLECTION && !operand->held->has_collapsed_line;
}

static enum status test_shapes(struct geo_context *context,
                               const struct topology_predicate *predicate, struct operand *a,
                               struct operand *b, bool *holds, struct error *error)
{
    enum status status = operands_hold(context, a, b, error);
    if (status)
        return status;
    bool is_second = ++b->held->uses > ++a->held->uses;
    struct operand *repeated = is_second ? b : a;
    if (repeated->held->uses < 2 || !predicate->prepared[is_second] || !suits_preparing(a) ||
        !suits_preparing(b))
        return topology_test(context, predicate, a->held->shape, b->held->shape, holds, error);
    status = operand_prepare(context, repeated, error);
    if (status)
        return status;
    char answer = predicate->prepared[is_second](context->geos, repeated->held->prepared,
                                                 (is_second ? a : b)->held->shape);
    *holds = answer == 1;
    return answer == 0 || answer == 1 ? STATUS_OK : geo_failure(context, error);
}

enum status operands_test(struct geo_context *context, const struct topology_predicate *predicate,
                          struct operand *a, struct operand *b, bool *holds, struct error *error)
{
    if (a->is_point && is_area(b))
        return test_point(context, a->point, b, predicate->places[0], holds, error);
    if (b->is_point && is_area(a))
        return test_point(context, b->point, a, predicate->places[1], holds, error);
    if (!a->is_point || !b->is_point)
        return test_shapes(context, predicate, a, b, holds, error);
    *holds = a->point.x == b->point.x && a->point.y == b->point.y
                 ? predicate->holds_for_same_point
                 : (predicate->places[0] & PLACE_OUTSIDE) != 0;
    return STATUS_OK;
}
