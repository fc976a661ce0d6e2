#include "sql/geo/point_loops.h"

#include "base/array.h"
#include "db/rows.h"
#include "geo/wkb_point.h"

static bool make_points(struct db_vector *const *arguments, size_t count, struct db_vector *result)
{
    const double *x = db_vector_data(arguments[0]);
    const double *y = db_vector_data(arguments[1]);
    bool has_nulls =
        db_vector_may_have_nulls(arguments[0]) || db_vector_may_have_nulls(arguments[1]);
    struct db_text_writer writer = {.vector = result};
    for (size_t row = 0; row < count; row++) {
        if (has_nulls &&
            (db_vector_is_null(arguments[0], row) || db_vector_is_null(arguments[1], row))) {
            db_vector_set_null(result, row);
            continue;
        }
        struct xy point = {x[row], y[row]};
        if (!xy_is_finite(point))
            return false;
        char wkb[WKB_POINT_SIZE];
        wkb_point_write(point, wkb);
        db_write_utf8(&writer, row, (struct db_text){wkb, sizeof wkb});
    }
    return true;
}

static bool read_ordinates(struct db_vector *points, size_t count, struct db_vector *result,
                           bool is_y)
{
    struct db_text shapes[DB_BATCH_ROWS];
    db_vector_texts(points, count, shapes);
    double *values = db_vector_data(result);
    for (size_t row = 0; row < count; row++) {
        struct xy point;
        if (!shapes[row].bytes)
            db_vector_set_null(result, row);
        else if (wkb_point_read(shapes[row].bytes, shapes[row].length, &point))
            values[row] = is_y ? point.y : point.x;
        else
            return false;
    }
    return true;
}

static bool read_x(struct db_vector *const *arguments, size_t count, struct db_vector *result)
{
    return read_ordinates(arguments[0], count, result, false);
}

static bool read_y(struct db_vector *const *arguments, size_t count, struct db_vector *result)
{
    return read_ordinates(arguments[0], count, result, true);
}

/* Sets the result to NULL, and the distance to 0, where either point is NULL. */
static bool measure(struct db_vector *const *arguments, size_t count, struct db_vector *result,
                    double *distances)
{
    struct db_text a[DB_BATCH_ROWS];
    struct db_text b[DB_BATCH_ROWS];
    db_vector_texts(arguments[0], count, a);
    db_vector_texts(arguments[1], count, b);
    for (size_t row = 0; row < count; row++) {
        struct xy from = {0};
        struct xy to = {0};
        if (!a[row].bytes || !b[row].bytes)
            db_vector_set_null(result, row);
        else if (!wkb_point_read(a[row].bytes, a[row].length, &from) ||
                 !wkb_point_read(b[row].bytes, b[row].length, &to))
            return false;
        distances[row] = xy_length(xy_minus(from, to));
        if (!isfinite(distances[row]))
            return false;
    }
    return true;
}

static bool find_distances(struct db_vector *const *arguments, size_t count,
                           struct db_vector *result)
{
    return measure(arguments, count, result, db_vector_data(result));
}

static bool find_within(struct db_vector *const *arguments, size_t count, struct db_vector *result)
{
    double distances[DB_BATCH_ROWS];
    if (!measure(arguments, count, result, distances))
        return false;
    const double *limits = db_vector_data(arguments[2]);
    bool has_nulls = db_vector_may_have_nulls(arguments[2]);
    bool *answers = db_vector_data(result);
    for (size_t row = 0; row < count; row++) {
        if (has_nulls && db_vector_is_null(arguments[2], row))
            db_vector_set_null(result, row);
        else if (limits[row] >= 0 && isfinite(limits[row]))
            answers[row] = distances[row] <= limits[row];
        else
            return false;
    }
    return true;
}

point_loop *point_loop_for(const char *name, size_t argument_count)
{
    static const struct {
        const char *name;
        size_t argument_count;
        point_loop *loop;
    } loops[] = {
        {"ST_Point", 2, make_points},
        {"ST_MakePoint", 2, make_points},
        {"ST_X", 1, read_x},
        {"ST_Y", 1, read_y},
        {"ST_Distance", 2, find_distances},
        {"<->", 2, find_distances},
        {"ST_DWithin", 3, find_within},
    };
    for (size_t i = 0; i < COUNT_OF(loops); i++)
        if (loops[i].argument_count == argument_count && strcmp(loops[i].name, name) == 0)
            return loops[i].loop;
    return NULL;
}
