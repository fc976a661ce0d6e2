/* sightline.rejected, and the warnings that count its rows. */
#include "base/clock.h"
#include "stream/engine/engine.h"

#include <inttypes.h>
#include <stdlib.h>

const char *streams_rejected_table(const struct streams *streams)
{
    return streams->engine->rejected_table;
}

enum status rejects_store(struct streams *streams, const char *name, const struct reject *rejects,
                          size_t count, struct error *error)
{
    struct engine *engine = streams->engine;
    if (count == 0)
        return STATUS_OK;
    struct db_schema schema = {0};
    struct db_rows rows = {0};
    enum status status = db_worker_describe(
        engine->writer, "SELECT '' AS a, '' AS b, '' AS c, '' AS d", &schema, error);
    for (size_t i = 0; !status && i < count; i++) {
        size_t row = i % DB_BATCH_ROWS;
        if (row == 0 && !db_rows_add_batch(&rows, &schema)) {
            status = error_no_memory(error);
            break;
        }
        const char *texts[] = {name, rejects[i].reason, rejects[i].row, rejects[i].place};
        for (size_t column = 0; column < schema.count; column++)
            db_vector_set_text(db_batch_column(rows.batches[rows.batch_count - 1], column), row,
                               texts[column]);
        db_rows_resize_last(&rows, row + 1);
    }
    db_worker_lend(engine->writer, 0, (struct db_loan){&schema, &rows, 0});
    if (!status)
        status = db_worker_runf(engine->writer, NULL, error,
                                "INSERT INTO %s FROM sightline_rows(0)", engine->rejected_table);
    db_rows_free(&rows);
    db_schema_free(&schema);
    return status;
}

enum status rows_as_text(struct engine *engine, const struct db_schema *schema,
                         const struct db_rows *rows, struct text_list *texts, struct error *error)
{
    struct db_rows json = {0};
    db_worker_lend(engine->compute, 0, (struct db_loan){schema, rows, 0});
    enum status status =
        db_worker_run(engine->compute,
                      "SELECT to_json(sightline_row)::VARCHAR FROM sightline_rows(0) sightline_row",
                      NULL, &json, error);
    for (size_t i = 0; !status && i < json.batch_count; i++)
        for (size_t row = 0; !status && row < db_batch_size(json.batches[i]); row++) {
            struct db_text text = db_vector_text(db_batch_column(json.batches[i], 0), row);
            if (!text_list_take(texts, strndup(text.bytes, text.length)))
                status = error_no_memory(error);
        }
    db_rows_free(&json);
    return status;
}

void rejects_tell(struct streams *streams, struct relation *source, bool at_once)
{
    const int64_t quiet_us = 10 * SECOND_US;
    struct source_state *state = source->source;
    int64_t count = state->untold;
    int64_t now_us = clock_monotonic_us();
    if (count == 0 || (!at_once && state->told_at_us && now_us - state->told_at_us < quiet_us))
        return;
    monitor_warn(&streams->monitor, WARNING_DAMAGED,
                 "%s: %" PRId64 " %s rejected (%s%s); see sightline.rejected",
                 source->definition.name, count, count == 1 ? "row was" : "rows were",
                 count == 1 ? "" : "the first: ", state->first_untold);
    state->untold = 0;
    state->told_at_us = now_us;
}
