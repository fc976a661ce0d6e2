#include "sql/moving/reports.h"

#include "db/batch_function.h"
#include "db/rows.h"
#include "events/moving/machines.h"
#include "geo/globe.h"
#include "geo/wkb_point.h"
#include "sql/moving/fence_functions.h"
#include "sql/moving/fence_shelf.h"

const char *reports_expression(struct draft *draft, const struct range *arguments,
                               struct range expression)
{
    return draft_format(draft, "(%s)",
                        draft_unqualified(draft, expression, arguments[REPORTS_RELATION].end - 1));
}

const char *reports_flag(struct draft *draft, struct range option)
{
    return option.end
               ? draft_format(draft, "coalesce((%s)::BOOLEAN, false)", draft_tokens(draft, option))
               : "false";
}

const char *reports_position(struct draft *draft, const char *point, const char *planar)
{
    return draft_format(draft, "sightline_position((%s)::GEOMETRY, (%s)::BIGINT)", point, planar);
}

void reports_set_option(struct draft *draft, struct machine_call *call, const char *name,
                        struct range option)
{
    if (option.end)
        machine_call_set_number(call, name,
                                machine_call_setting(call, draft_tokens(draft, option)));
}

const char *reports_event_name(struct draft *draft, const char *column)
{
    return draft_format(draft, "CASE %s WHEN %d THEN 'leave' WHEN %d THEN 'enter' ELSE 'dwell' END",
                        column, MOVING_LEAVE, MOVING_ENTER);
}

/* WKB has no other way to write one than with coordinates that are not numbers. */
static bool is_empty_point(struct db_text wkb)
{
    const uint32_t dimensions = 1000; /* what Z and M add multiples of to a type */
    uint32_t type = 0;
    struct xy point = {0};
    if (wkb.length < WKB_POINT_SIZE)
        return false;
    memcpy(&type, wkb.bytes + 1, sizeof type);
    memcpy(&point, wkb.bytes + WKB_HEAD_SIZE, sizeof point);
    return type % dimensions == 1 && isnan(point.x) && isnan(point.y);
}

enum status position_read(struct db_text wkb, bool is_planar, struct xy *point, bool *is_null,
                          struct error *error)
{
    const double most = 1e15;
    *is_null = !wkb.bytes || is_empty_point(wkb);
    if (*is_null)
        return STATUS_OK;
    if (!wkb_point_read(wkb.bytes, wkb.length, point)) {
        error_format(error, STATUS_INVALID, "a position must be a point with finite coordinates");
        error_hint(error, "ST_Centroid gives a point for any shape");
        return STATUS_INVALID;
    }
    if (is_planar)
        return fabs(point->x) <= most && fabs(point->y) <= most
                   ? STATUS_OK
                   : error_set(error, STATUS_INVALID, "a position has a coordinate past %g", most);
    enum status status = globe_check(*point, "a position", error);
    if (status && !globe_holds((struct xy){point->y, point->x}))
        error_hint(error, "the longitude comes first, and then the latitude; for a grid in metres, "
                          "add planar := true");
    return status;
}

static enum status give_positions(const struct db_batch_function *function,
                                  const struct db_scalar *settings,
                                  struct db_vector *const *arguments, struct db_span rows,
                                  struct db_vector *result, struct error *error)
{
    (void)function;
    if (rows.count == 0)
        return STATUS_OK;
    struct db_vector *fields[] = {db_vector_field(result, 0), db_vector_field(result, 1)};
    double *x = db_vector_data(fields[0]);
    double *y = db_vector_data(fields[1]);
    struct db_text shapes[DB_BATCH_ROWS];
    db_vector_texts(arguments[0], rows.first + rows.count, shapes);
    enum status status = STATUS_OK;
    for (size_t row = rows.first; !status && row < rows.first + rows.count; row++) {
        struct xy point = {0};
        bool is_null = false;
        status = position_read(shapes[row], settings[0].whole, &point, &is_null, error);
        if (is_null) {
            db_vector_set_null(result, row);
            db_vector_set_null(fields[0], row);
            db_vector_set_null(fields[1], row);
        }
        x[row] = point.x;
        y[row] = point.y;
    }
    return status;
}

enum status moving_functions_register(struct db *db, struct shape_store *store,
                                      struct fence_shelf **shelf, struct error *error)
{
    static const struct db_field xy_fields[] = {
        {.name = "x", .type = DB_DOUBLE},
        {.name = "y", .type = DB_DOUBLE},
        {0},
    };
    const struct db_batch_function function = {
        .parameters = {{.name = "point", .type = DB_GEOMETRY},
                       {.name = "planar", .type = DB_BIGINT}},
        .first_setting = 1,
        .result = {.type = DB_STRUCT, .fields = xy_fields},
        .call = give_positions,
    };
    *shelf = fence_shelf_create(store);
    enum status status =
        *shelf ? fence_functions_register(db, *shelf, error) : error_no_memory(error);
    return status ? status : db_add_batch_functions(db, "sightline_position", &function, 1, error);
}
