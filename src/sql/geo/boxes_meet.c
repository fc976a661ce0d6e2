/* `a && b`, in place of DuckDB's own. Its scans answer that from a column's extent, which takes no
 * account of NULL, of empty shapes or of updates, and so they add and drop rows. */
#include "geo/wkb.h"
#include "sql/geo/functions.h"

/* Those of the last shape, since one side is often a constant. */
struct side {
    const char *bytes;
    struct wkb_bounds bounds;
};

static enum status read_side(struct db_text shape, struct side *side, struct error *error)
{
    if (shape.bytes == side->bytes)
        return STATUS_OK;
    side->bytes = shape.bytes;
    struct xy point;
    if (wkb_point_read(shape.bytes, shape.length, &point)) {
        side->bounds = (struct wkb_bounds){point, point};
        return STATUS_OK;
    }
    struct wkb wkb;
    enum status status = wkb_open(shape.bytes, shape.length, &wkb, error);
    if (!status)
        side->bounds = wkb_bounds_of(&wkb);
    return status;
}

static bool meet(struct wkb_bounds a, struct wkb_bounds b)
{
    return a.low.x <= a.high.x && b.low.x <= b.high.x && a.low.x <= b.high.x &&
           b.low.x <= a.high.x && a.low.y <= b.high.y && b.low.y <= a.high.y;
}

static enum status call_rows(const struct db_batch_function *function,
                             const struct db_scalar *settings, struct db_vector *const *arguments,
                             struct db_span rows, struct db_vector *result, struct error *error)
{
    (void)function;
    (void)settings;
    struct side sides[2] = {0};
    enum status status = STATUS_OK;
    for (size_t row = rows.first; !status && row < rows.first + rows.count; row++) {
        if (db_vector_is_null(arguments[0], row) || db_vector_is_null(arguments[1], row)) {
            db_vector_set_null(result, row);
            continue;
        }
        for (size_t i = 0; !status && i < 2; i++)
            status = read_side(db_vector_text(arguments[i], row), &sides[i], error);
        db_vector_set_bool(result, row, meet(sides[0].bounds, sides[1].bounds));
    }
    return status;
}

enum status boxes_meet_register(struct db *db, struct error *error)
{
    const struct db_batch_function function = {
        .parameters = {{.name = "a", .type = DB_GEOMETRY}, {.name = "b", .type = DB_GEOMETRY}},
        .first_setting = 2,
        .result.type = DB_BOOLEAN,
        .is_kept_from_scans = true,
        .call = call_rows,
    };
    enum status status = db_add_batch_functions(db, "&&", &function, 1, error);
    return status ? status
                  : db_add_batch_functions(db, "st_intersects_extent", &function, 1, error);
}
