#include "stream/index/stand_in.h"

#include <inttypes.h>
#include <stdlib.h>

/* A bound is right to a second. */
#define BOUND_MARGIN_US SECOND_US

static const char *time_sql(struct planner *p, int64_t time_us)
{
    return fmt(p, "make_timestamp(%" PRId64 ")", time_us);
}

static const char *shifted(struct planner *p, const char *time, int64_t by_us)
{
    return fmt(p, "%s + to_microseconds(%" PRId64 ")", time, by_us);
}

static const char *both(struct planner *p, const char *first, const char *second)
{
    return joined(p, first, " AND ", second);
}

static const char *where(struct planner *p, const char *condition)
{
    return *condition ? fmt(p, " WHERE %s", condition) : "";
}

static const char *not_removed(struct planner *p, const struct coverage *coverage,
                               const char *column)
{
    return coverage->from_us == TICK_START
               ? ""
               : fmt(p, "%s >= %s", column, time_sql(p, coverage->from_us));
}

/* Adds the source's own rows from before the index's cover, and those from `tail_from` on, if that
 * is not empty. Each is a scan of its own, since DuckDB skips no blocks for an OR. */
static const char *with_plain_rows(struct planner *p, const struct shape *shape,
                                   const struct coverage *coverage, const char *from_index,
                                   const char *columns, const char *tail_from)
{
    const char *more = fmt(p, " UNION ALL SELECT %s FROM %s", columns, shape->source.rows->table);
    const char *sql = from_index;
    if (coverage->from_us != TICK_START)
        sql = fmt(p, "%s%s WHERE ts < %s", sql, more, time_sql(p, coverage->from_us));
    if (*tail_from)
        sql = fmt(p, "%s%s WHERE %s", sql, more,
                  both(p, fmt(p, "ts >= %s", tail_from), not_removed(p, coverage, "ts")));
    return fmt(p, "(%s)", sql);
}

/* A name for a column that comes from the index. EXPLAIN shows it, where it shows the stored table
 * only by its number; but only if the column is computed. */
static const char *signpost(struct planner *p, const struct shape *shape)
{
    return quoted(p, fmt(p, "from %s", shape->source.index->definition.name));
}

static const char *open_from(struct planner *p, const struct coverage *coverage)
{
    return coverage->facts.open_from_us == TICK_END ? ""
                                                    : time_sql(p, coverage->facts.open_from_us);
}

/* Follow an object from any of its rows in the period, by steps of at most MAX_STEP_US. Either the
 * trail ends in the period, where the index says that it leaves; or it reaches a span that is still
 * open; or it passes the period's end, and so has a row in the last step before that. */
static const char *objects_sql(struct planner *p, const struct shape *shape,
                               const struct coverage *coverage)
{
    const char *ends = open_from(p, coverage);
    for (size_t i = 0; i < json_array_size(shape->upper); i++)
        ends =
            listed(p, ends, shifted(p, text_at(shape->upper, i), -MAX_STEP_US - BOUND_MARGIN_US));
    const char *leaving = fmt(p,
                              "SELECT camera, end_ts AS ts, unnest(%s, recursive := true) "
                              "FROM (SELECT camera, end_ts, leaving[:] AS %s FROM %s%s)",
                              signpost(p, shape), signpost(p, shape), shape->source.index->table,
                              where(p, not_removed(p, coverage, "end_ts")));
    return with_plain_rows(p, shape, coverage, leaving, "camera, ts, track_id, label",
                           *ends ? fmt(p, "least(%s)", ends) : "");
}

static const char *meets_period(struct planner *p, const struct shape *shape)
{
    const char *condition = "";
    for (size_t i = 0; i < json_array_size(shape->lower); i++)
        condition =
            both(p, condition,
                 fmt(p, "end_ts >= %s", shifted(p, text_at(shape->lower, i), -BOUND_MARGIN_US)));
    for (size_t i = 0; i < json_array_size(shape->upper); i++)
        condition =
            both(p, condition,
                 fmt(p, "start_ts <= %s", shifted(p, text_at(shape->upper, i), BOUND_MARGIN_US)));
    return condition;
}

/* A row for each frame of the spans that pass `condition`, and each item of `list`, as `item`. */
static const char *frames_sql(struct planner *p, const struct shape *shape,
                              const struct coverage *coverage, const char *condition,
                              const char *list, const char *item)
{
    const char *spans = fmt(p,
                            "SELECT camera, first_frame, start_ts, offsets::BIGINT[] AS offsets, "
                            "%s AS %s FROM %s WHERE %s",
                            list, signpost(p, shape), shape->source.index->table,
                            both(p, condition, meets_period(p, shape)));
    const char *frames = fmt(p,
                             "SELECT camera, first_frame + unnest(range(len(offsets))) AS frame, "
                             "start_ts + to_microseconds(unnest(offsets)) AS ts, %s FROM (%s)",
                             signpost(p, shape), spans);
    const char *open = open_from(p, coverage);
    const char *covered =
        both(p, not_removed(p, coverage, "ts"), *open ? fmt(p, "ts < %s", open) : "");
    const char *rows = fmt(p, "SELECT camera, frame, ts, unnest(%s) AS %s FROM (%s)%s",
                           signpost(p, shape), item, frames, where(p, covered));
    return with_plain_rows(p, shape, coverage, rows, fmt(p, "camera, frame, ts, %s", item), open);
}

static const char *labels_sql(struct planner *p, const struct shape *shape,
                              const struct coverage *coverage)
{
    const char *condition = "";
    for (size_t i = 0; i < json_array_size(shape->labels); i++) {
        char *as_listed = json_dumps(json_array_get(shape->labels, i), JSON_ENCODE_ANY);
        if (as_listed)
            condition = both(p, condition, fmt(p, "contains(labels, %s)", literal(p, as_listed)));
        else
            fail_no_memory(p);
        free(as_listed);
    }
    return frames_sql(p, shape, coverage, condition, "from_json(labels, '[\"VARCHAR\"]')", "label");
}

/* If the first frames of `top` spans pass the filter, no frame with fewer objects than the least of
 * those is among the densest. The rows' track_id is only there to be counted: the query has none.
 */
static const char *densest_sql(struct planner *p, const struct shape *shape,
                               const struct coverage *coverage)
{
    const char *alias =
        text_of(shape->table, *text_of(shape->table, "alias") ? "alias" : "table_name");
    const char *first_frames =
        fmt(p, "SELECT camera, first_frame AS frame, start_ts AS ts, objects FROM %s%s",
            shape->source.index->table, where(p, not_removed(p, coverage, "start_ts")));
    const char *least = select_text(
        p, fmt(p,
               "SELECT objects::VARCHAR FROM (%s) AS %s%s ORDER BY %s.objects DESC LIMIT 1 OFFSET "
               "%" PRId64,
               first_frames, quoted(p, alias),
               where(p, shape->where ? expression_sql(p, shape->where) : ""), quoted(p, alias),
               shape->top - 1));
    return frames_sql(p, shape, coverage, fmt(p, "objects >= %s", *least ? least : "1"),
                      "range(objects)", "track_id");
}

const char *stand_in_sql(struct planner *p, const struct shape *shape,
                         const struct coverage *coverage)
{
    if (shape->kind == SHAPE_OBJECTS)
        return objects_sql(p, shape, coverage);
    return shape->kind == SHAPE_LABELS ? labels_sql(p, shape, coverage)
                                       : densest_sql(p, shape, coverage);
}
