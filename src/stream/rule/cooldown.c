/* A firing starts a span of event time for its key, and a row fires only if its own span would
 * overlap none. The spans live in a table alone, so they commit and roll back with the action. */
#include "base/array.h"
#include "base/files.h"
#include "stream/rule/rule.h"

#include <stdlib.h>

enum column {
    COLUMN_KEY,
    COLUMN_ID, /* 0 for a span that is stored already */
    COLUMN_START,
    COLUMN_END,
};

struct quiet_span {
    int64_t start, end;
};

/* Those of one key, in order. */
struct quiet_spans {
    struct db_text key;
    struct quiet_span *items;
    size_t count, capacity;
};

/* Where a span goes among the others; or -1 if it overlaps one. */
static ptrdiff_t find_room(const struct quiet_spans *spans, struct quiet_span span)
{
    size_t low = 0;
    for (size_t high = spans->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (spans->items[middle].start <= span.start)
            low = middle + 1;
        else
            high = middle;
    }
    bool overlaps = (low > 0 && spans->items[low - 1].end > span.start) ||
                    (low < spans->count && spans->items[low].start < span.end);
    return overlaps ? -1 : (ptrdiff_t)low;
}

static bool add_span(struct quiet_spans *spans, size_t at, struct quiet_span span)
{
    if (!ARRAY_RESERVE(spans->items, spans->capacity, spans->count + 1))
        return false;
    memmove(spans->items + at + 1, spans->items + at, (spans->count - at) * sizeof span);
    spans->items[at] = span;
    spans->count++;
    return true;
}

static bool sift_batch(const struct db_batch *batch, struct quiet_spans *spans, bool *fires,
                       int64_t first_id, struct db_rows *started)
{
    struct db_vector *keys = db_batch_column(batch, COLUMN_KEY);
    const int64_t *ids = db_vector_data(db_batch_column(batch, COLUMN_ID));
    const int64_t *starts = db_vector_data(db_batch_column(batch, COLUMN_START));
    const int64_t *ends = db_vector_data(db_batch_column(batch, COLUMN_END));
    uint32_t picked[DB_BATCH_ROWS];
    size_t count = 0;
    for (uint32_t row = 0, size = (uint32_t)db_batch_size(batch); row < size; row++) {
        struct db_text key = db_vector_text(keys, row);
        if (spans->count > 0 && (key.length != spans->key.length ||
                                 memcmp(key.bytes, spans->key.bytes, key.length) != 0))
            spans->count = 0;
        spans->key = key;
        struct quiet_span span = {starts[row], ends[row]};
        ptrdiff_t at = find_room(spans, span);
        if (at >= 0 && !add_span(spans, (size_t)at, span))
            return false;
        if (ids[row] && at >= 0)
            picked[count++] = row;
        else if (ids[row])
            fires[ids[row] - first_id] = false;
    }
    return db_rows_copy(started, batch, picked, count);
}

/* A row without a time is left out, and so fires. */
enum status cooldown_sift(struct rules *rules, const struct rule *rule, const struct db_rows *rows,
                          bool *fires, int64_t first_id, struct db_rows *started,
                          struct error *error)
{
    char *after = path_format(
        ") FROM (FROM sightline_spans WHERE #3 IS NOT NULL UNION ALL "
        "SELECT key, 0, start_tick, end_tick FROM " COOLDOWN_TABLE " WHERE end_tick >= %" PRId64
        " AND key IN (SELECT #1 FROM sightline_spans)) ORDER BY 1 ASC, 2 ASC, 3 ASC",
        rule->id, rule->least_end_tick);
    struct db_rows sorted = {0};
    struct quiet_spans spans = {0};
    enum status status =
        after ? rule_run_over(rules, rule->plan, rows, "WITH sightline_spans AS MATERIALIZED (",
                              rule->plan->spans, after, &sorted, error)
              : error_no_memory(error);
    for (size_t i = 0; !status && i < sorted.batch_count; i++)
        if (!sift_batch(sorted.batches[i], &spans, fires, first_id, started))
            status = error_no_memory(error);
    free(spans.items);
    db_rows_free(&sorted);
    free(after);
    return status;
}

enum status cooldown_store(struct rules *rules, struct rule *rule, const struct db_rows *started,
                           struct error *error)
{
    if (started->count == 0)
        return STATUS_OK;
    for (size_t i = 0; i < started->batch_count; i++) {
        const int64_t *ends = db_vector_data(db_batch_column(started->batches[i], COLUMN_END));
        for (size_t row = 0; row < db_batch_size(started->batches[i]); row++)
            if (ends[row] < rule->least_end_tick)
                rule->least_end_tick = ends[row];
    }
    db_worker_lend(rules->writer, 0, (struct db_loan){&rule->plan->span_schema, started, 0});
    return db_worker_runf(rules->writer, NULL, error,
                          "INSERT INTO " COOLDOWN_TABLE " SELECT #1, #3, #4 FROM sightline_rows(0)",
                          rule->id);
}

static void find_least_end(struct rules *rules, struct rule *rule)
{
    struct db_rows rows = {0};
    struct error ignored;
    rule->knows_least_end = db_worker_runf(rules->writer, &rows, &ignored,
                                           "SELECT coalesce(min(end_tick)" BY_SCAN ", %" PRId64
                                           ") FROM " COOLDOWN_TABLE " WHERE end_tick >= %" PRId64,
                                           TICK_END, rule->id, rule->least_end_tick) == STATUS_OK;
    if (rule->knows_least_end)
        rule->least_end_tick = db_vector_int64(db_batch_column(rows.batches[0], 0), 0);
    db_rows_free(&rows);
}

bool cooldown_has_ended(struct rules *rules, struct rule *rule)
{
    if (range_is_empty(rule->command.rule.length) ||
        streams_rule_pending(rules->streams, rule->relation) > 0)
        return false;
    if (!rule->knows_least_end)
        find_least_end(rules, rule);
    return rule->knows_least_end && rule->least_end_tick != TICK_END &&
           rule->least_end_tick <= streams_watermark(rules->streams, rule->input);
}

enum status cooldown_free_ended(struct rules *rules, struct rule *rule, struct error *error)
{
    rule->knows_least_end = false;
    return db_worker_runf(
        rules->writer, NULL, error,
        "DELETE FROM " COOLDOWN_TABLE " WHERE end_tick BETWEEN %" PRId64 " AND %" PRId64, rule->id,
        rule->least_end_tick, streams_watermark(rules->streams, rule->input));
}
