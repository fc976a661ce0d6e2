/* Changes to a shape's vertices that keep its structure, and its Z and M. */
#include "geo/operations/operation.h"

typedef void add_vertices(const struct wkb_edit *edit, const struct wkb_path *path,
                          struct text *out);

static enum status give_edited(struct operation_call *call, add_vertices *add,
                               const double *numbers)
{
    const struct wkb *shape = &call->shapes[0].wkb;
    wkb_add_edited(&call->out, shape, &(struct wkb_edit){shape->extras, add, numbers, false});
    return STATUS_OK;
}

/* The numbers are a 3 x 3 matrix by rows, and then the offsets. */
static void add_transformed(const struct wkb_edit *edit, const struct wkb_path *path,
                            struct text *out)
{
    const double *n = edit->context;
    for (size_t i = 0; i < path->count; i++) {
        struct wkb_vertex at = wkb_vertex_at(path, i);
        double z = isfinite(at.z) ? at.z : 0; /* a missing height must not spoil x and y */
        struct wkb_vertex moved = {n[0] * at.x + n[1] * at.y + n[2] * z + n[9],
                                   n[3] * at.x + n[4] * at.y + n[5] * z + n[10],
                                   n[6] * at.x + n[7] * at.y + n[8] * at.z + n[11], at.m};
        /* Overflow can make both NaN, which would pass for an empty point. */
        moved.x = isnan(moved.x) ? INFINITY : moved.x;
        wkb_add_vertex(out, edit->extras, moved);
    }
}

static enum status give_flat_transform(struct operation_call *call, const double n[6])
{
    return give_edited(call, add_transformed,
                       (const double[]){n[0], n[1], 0, n[2], n[3], 0, 0, 0, 1, n[4], n[5], 0});
}

static enum status affine(struct operation_call *call)
{
    return call->number_count == OPERATION_MAX_NUMBERS
               ? give_edited(call, add_transformed, call->numbers)
               : give_flat_transform(call, call->numbers);
}

static enum status translate(struct operation_call *call)
{
    const double *by = call->numbers;
    double up = operation_number_or(call, 2, 0);
    return give_edited(call, add_transformed,
                       (const double[]){1, 0, 0, 0, 1, 0, 0, 0, 1, by[0], by[1], up});
}

static enum status scale(struct operation_call *call)
{
    const double *by = call->numbers;
    double up = operation_number_or(call, 2, 1);
    return give_edited(call, add_transformed,
                       (const double[]){by[0], 0, 0, 0, by[1], 0, 0, 0, up, 0, 0, 0});
}

static enum status rotate(struct operation_call *call)
{
    struct xy pivot = {operation_number_or(call, 1, 0), operation_number_or(call, 2, 0)};
    if (call->shape_count > 1) {
        enum status status =
            operation_need_type(call, &call->shapes[1].wkb, WKB_POINT, "the origin");
        if (status || !call->shapes[1].is_point)
            return status ? status : operation_give_null(call);
        pivot = call->shapes[1].point;
    }
    double c = cos(call->numbers[0]);
    double s = sin(call->numbers[0]);
    return give_flat_transform(call,
                               (const double[]){c, -s, s, c, pivot.x - c * pivot.x + s * pivot.y,
                                                pivot.y - s * pivot.x - c * pivot.y});
}

static enum status flip(struct operation_call *call)
{
    return give_flat_transform(call, (const double[]){0, 1, 1, 0, 0, 0});
}

/* The number is the Z of vertices that have none. */
static void add_forced(const struct wkb_edit *edit, const struct wkb_path *path, struct text *out)
{
    for (size_t i = 0; i < path->count; i++) {
        struct wkb_vertex at = wkb_vertex_at(path, i);
        at.z = path->extras & WKB_Z ? at.z : *(const double *)edit->context;
        wkb_add_vertex(out, edit->extras, at);
    }
}

static enum status force(struct operation_call *call)
{
    double z = operation_number_or(call, 0, 0);
    wkb_add_edited(&call->out, &call->shapes[0].wkb,
                   &(struct wkb_edit){(unsigned)call->variant, add_forced, &z, false});
    return STATUS_OK;
}

static void add_reversed(const struct wkb_edit *edit, const struct wkb_path *path, struct text *out)
{
    for (size_t i = path->count; i-- > 0;)
        wkb_add_vertex(out, edit->extras, wkb_vertex_at(path, i));
}

static enum status reverse(struct operation_call *call)
{
    return give_edited(call, add_reversed, NULL);
}

static double pieces_before(const struct wkb_path *path, size_t end, double longest)
{
    return ceil(xy_length(xy_minus(wkb_xy_at(path, end), wkb_xy_at(path, end - 1))) / longest);
}

static void add_segmentized(const struct wkb_edit *edit, const struct wkb_path *path,
                            struct text *out)
{
    wkb_add_vertex(out, edit->extras, wkb_vertex_at(path, 0));
    for (size_t i = 1; i < path->count; i++) {
        struct wkb_vertex from = wkb_vertex_at(path, i - 1);
        struct wkb_vertex to = wkb_vertex_at(path, i);
        size_t pieces = (size_t)pieces_before(path, i, *(const double *)edit->context);
        for (size_t k = 1; k < pieces; k++)
            wkb_add_vertex(out, edit->extras,
                           wkb_vertex_between(from, to, (double)k, (double)pieces));
        wkb_add_vertex(out, edit->extras, to);
    }
}

static enum status segmentize(struct operation_call *call)
{
    double longest = call->numbers[0];
    if (longest <= 0)
        return operation_fail(call, "the length must be more than 0, not %g", longest);
    double added = 0;
    for (struct wkb_walk walk = {0}; wkb_walk_on(&call->shapes[0].wkb, &walk);)
        for (size_t i = 1; i < walk.path.count; i++)
            added += fmax(0, pieces_before(&walk.path, i, longest) - 1);
    if (added > OPERATION_MAX_MADE)
        return error_set(call->error, STATUS_LIMIT,
                         "a length of %g would add %.3g points, and the most is %d", longest, added,
                         OPERATION_MAX_MADE);
    return give_edited(call, add_segmentized, call->numbers);
}

static double snapped(double value, double origin, double size)
{
    if (size == 0)
        return value;
    /* Dividing by 1000 gives the number that one would write, where 0.001 times need not. */
    double steps = rint((value - origin) / size);
    double per_unit = rint(1 / size);
    return origin + (per_unit > 1 && 1 / per_unit == size ? steps / per_unit : steps * size);
}

/* The numbers are the origin's x and y, and the cell's. */
static void add_snapped(const struct wkb_edit *edit, const struct wkb_path *path, struct text *out)
{
    const double *grid = edit->context;
    struct wkb_vertex last = {0};
    for (size_t i = 0; i < path->count; i++) {
        struct wkb_vertex at = wkb_vertex_at(path, i);
        at.x = snapped(at.x, grid[0], grid[2]);
        at.y = snapped(at.y, grid[1], grid[3]);
        if (i == 0 || at.x != last.x || at.y != last.y || at.z != last.z || at.m != last.m)
            wkb_add_vertex(out, edit->extras, at);
        last = at;
    }
}

static enum status snap_to_grid(struct operation_call *call)
{
    const double *n = call->numbers;
    const double from_zero[] = {0, 0, n[0], operation_number_or(call, 1, n[0])};
    const double *grid = call->number_count == 4 ? n : from_zero;
    enum status status =
        operation_need_range(call, fmin(grid[2], grid[3]), 0, INFINITY, "the cell's size");
    const struct wkb *shape = &call->shapes[0].wkb;
    if (!status)
        wkb_add_edited(&call->out, shape,
                       &(struct wkb_edit){shape->extras, add_snapped, grid, true});
    return status;
}

const struct operation edit_operations[] = {
    {"ST_Affine", "fdddddd fdddddddddddd", GIVES_SHAPE, 0, affine},
    {"ST_Translate", "fdd fddd", GIVES_SHAPE, 0, translate},
    {"ST_Scale", "fdd fddd", GIVES_SHAPE, 0, scale},
    {"ST_Rotate", "fd fddd fdf", GIVES_SHAPE, 0, rotate},
    {"ST_FlipCoordinates", "f", GIVES_SHAPE, 0, flip},
    {"ST_Force2D", "f", GIVES_SHAPE, 0, force},
    {"ST_Force3D", "f fd", GIVES_SHAPE, WKB_Z, force},
    {"ST_Reverse", "f", GIVES_SHAPE, 0, reverse},
    {"ST_Segmentize", "fd", GIVES_SHAPE, 0, segmentize},
    {"ST_SnapToGrid", "fd fdd fdddd", GIVES_SHAPE, 0, snap_to_grid},
    {0},
};
