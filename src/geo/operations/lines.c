/* Places along a line, as fractions of its length. GEOS would lose the M, and is several times
 * slower for having to build each point, so we walk it. */
#include "geo/operations/operation.h"

/* Of the nearest place; of several, the first. Not finite if the numbers are too large. */
static double fraction_nearest(const struct wkb_path *path, struct xy point)
{
    double least = INFINITY;
    double along = NAN;
    double passed = 0;
    for (size_t i = 1; i < path->count; i++) {
        struct xy start = wkb_xy_at(path, i - 1);
        struct xy step = xy_minus(wkb_xy_at(path, i), start);
        struct xy offset = xy_minus(point, start);
        double square = xy_dot(step, step);
        double ahead = xy_dot(offset, step);
        double share = ahead <= 0 ? 0 : ahead >= square ? 1 : ahead / square;
        struct xy aside = share == 1
                              ? xy_minus(point, wkb_xy_at(path, i))
                              : xy_minus(offset, (struct xy){share * step.x, share * step.y});
        if (xy_dot(aside, aside) < least) {
            least = xy_dot(aside, aside);
            along = passed + share * sqrt(square);
        }
        passed += sqrt(square);
    }
    return passed == 0 ? 0 : isfinite(passed) ? along / passed : NAN;
}

static enum status locate(struct operation_call *call)
{
    const struct operand *line = &call->shapes[0];
    const struct operand *point = &call->shapes[1];
    enum status status = operation_need_type(call, &line->wkb, WKB_LINE, "the first shape");
    if (!status)
        status = operation_need_type(call, &point->wkb, WKB_POINT, "the second shape");
    if (status || wkb_count(&line->wkb) == 0 || !point->is_point)
        return status ? status : operation_give_null(call);
    struct wkb_path path = wkb_path_at(&line->wkb, 0);
    return operation_give_number(call, fraction_nearest(&path, point->point));
}

struct place {
    struct wkb_vertex vertex;
    size_t next; /* the first of the line's vertices that is not before it */
    bool is_on_next;
};

static struct place place_at(const struct wkb_path *path, double fraction)
{
    double wanted = fraction * wkb_path_length(path);
    double passed = 0;
    size_t next = 0;
    while (fraction < 1 && passed < wanted && next + 1 < path->count) {
        next++;
        double step = xy_length(xy_minus(wkb_xy_at(path, next), wkb_xy_at(path, next - 1)));
        if (passed + step > wanted)
            return (struct place){wkb_vertex_between(wkb_vertex_at(path, next - 1),
                                                     wkb_vertex_at(path, next), wanted - passed,
                                                     step),
                                  next, false};
        passed += step;
    }
    next = fraction < 1 ? next : path->count - 1;
    return (struct place){wkb_vertex_at(path, next), next, true};
}

static enum status read_line(struct operation_call *call, struct wkb_path *path)
{
    enum status status = operation_need_type(call, &call->shapes[0].wkb, WKB_LINE, "the shape");
    for (size_t i = 0; !status && i < call->number_count; i++)
        status = operation_need_range(call, call->numbers[i], 0, 1, "the fraction");
    if (status)
        return status;
    *path = wkb_path_at(&call->shapes[0].wkb, 0);
    return isfinite(wkb_path_length(path))
               ? STATUS_OK
               : operation_fail(call, "the line's length is not a finite number");
}

static enum status interpolate(struct operation_call *call)
{
    struct wkb_path path;
    enum status status = read_line(call, &path);
    if (!status && path.count == 0)
        wkb_add_empty(&call->out, WKB_POINT, path.extras);
    else if (!status)
        wkb_add_point(&call->out, path.extras, place_at(&path, call->numbers[0]).vertex);
    return status;
}

static enum status substring(struct operation_call *call)
{
    struct wkb_path path;
    enum status status = read_line(call, &path);
    if (status || path.count == 0)
        return status ? status : operation_give_null(call);
    if (call->numbers[0] > call->numbers[1]) {
        error_format(call->error, STATUS_INVALID, "the start, %g, is after the end, %g",
                     call->numbers[0], call->numbers[1]);
        error_hint(call->error,
                   "order them with least and greatest; ST_Reverse turns a line round");
        return STATUS_INVALID;
    }
    if (call->numbers[0] == call->numbers[1] || wkb_path_length(&path) == 0)
        return interpolate(call);
    struct place start = place_at(&path, call->numbers[0]);
    struct place end = place_at(&path, call->numbers[1]);
    size_t first = start.next + start.is_on_next;
    wkb_add_head(&call->out, WKB_LINE, path.extras);
    wkb_add_count(&call->out, 2 + (end.next > first ? end.next - first : 0));
    wkb_add_vertex(&call->out, path.extras, start.vertex);
    for (size_t i = first; i < end.next; i++)
        wkb_add_vertex(&call->out, path.extras, wkb_vertex_at(&path, i));
    wkb_add_vertex(&call->out, path.extras, end.vertex);
    return STATUS_OK;
}

const struct operation line_operations[] = {
    {"ST_LineLocatePoint", "ff", GIVES_NUMBER, 0, locate},
    {"ST_LineInterpolatePoint", "fd", GIVES_SHAPE, 0, interpolate},
    {"ST_LineSubstring", "fdd", GIVES_SHAPE, 0, substring},
    {0},
};
