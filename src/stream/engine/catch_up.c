/* Runs a view over stored rows, a block at a time. The least time in all later blocks is a perfect
 * watermark, so the state stays as small as the order of the rows allows. */
#include "base/files.h"
#include "base/text.h"
#include "stream/engine/engine.h"

#include <inttypes.h>
#include <stdlib.h>

/* One input's stored rows. */
struct backlog {
    struct relation *relation;
    struct feed *feed;
    int64_t from_id;
    bool in_memory; /* some operator cannot read the table itself */
    size_t block_count, next_block;
    int64_t *blocks; /* their numbers */
    int64_t *least; /* by block and column: the least tick from that block on; then one of `live` */
};

static bool has_clock(const struct relation *relation, size_t column)
{
    const struct plan *plan = relation->view ? relation->view->plan : NULL;
    return plan && plan->column_clocks ? plan->column_clocks[column] != NULL
                                       : (ptrdiff_t)column == relation->time_column;
}

static bool needs_memory(const struct view_state *view, int64_t relation)
{
    const struct plan *plan = view->plan;
    bool needs = view->skips_errors ||
                 (plan->form == FORM_STREAM && plan->nodes[plan->root]->relation == relation);
    for (size_t i = 0; i < plan->node_count; i++)
        for (size_t j = 0; !plan->nodes[i]->body && j < plan->nodes[i]->buffer_count; j++)
            needs |= plan->nodes[i]->buffers[j].role == BUFFER_INPUT &&
                     plan->nodes[plan->nodes[i]->buffers[j].input]->relation == relation;
    return needs;
}

static enum status select_blocks(struct engine *engine, const struct backlog *backlog,
                                 struct db_rows *rows, struct error *error)
{
    const struct relation *relation = backlog->relation;
    struct text sql = {0};
    text_add(&sql, "SELECT (" ID_COLUMN " - 1) // %zu", engine->step_rows);
    for (size_t i = 0; i < relation->schema.count; i++)
        if (has_clock(relation, i))
            text_add(&sql, ", coalesce(min(sightline_tick(#%zu)), %" PRId64 ")", i + 1, TICK_END);
    text_add(&sql, " FROM %s WHERE " ID_COLUMN " >= %" PRId64 " GROUP BY 1 ORDER BY 1",
             relation->table, backlog->from_id);
    enum status status =
        db_worker_run(engine->writer, sql.failed ? NULL : sql.bytes, NULL, rows, error);
    text_free(&sql);
    return status;
}

static void read_blocks(struct backlog *backlog, const struct db_rows *rows)
{
    size_t columns = backlog->relation->schema.count;
    size_t block = rows->count;
    for (size_t i = rows->batch_count; i-- > 0;)
        for (size_t row = db_batch_size(rows->batches[i]); row-- > 0;) {
            int64_t *least = &backlog->least[--block * columns];
            backlog->blocks[block] = db_vector_int64(db_batch_column(rows->batches[i], 0), row);
            for (size_t column = 0, field = 1; column < columns; column++) {
                int64_t own = has_clock(backlog->relation, column)
                                  ? db_vector_int64(db_batch_column(rows->batches[i], field++), row)
                                  : TICK_START;
                least[column] = own < least[columns + column] ? own : least[columns + column];
            }
        }
}

static enum status survey(struct streams *streams, struct backlog *backlog, bool is_read,
                          struct error *error)
{
    size_t columns = backlog->relation->schema.count;
    struct db_rows rows = {0};
    enum status status =
        is_read ? select_blocks(streams->engine, backlog, &rows, error) : STATUS_OK;
    backlog->block_count = rows.count;
    backlog->blocks = calloc(rows.count + 1, sizeof *backlog->blocks);
    backlog->least = calloc(rows.count + 1, columns * sizeof *backlog->least);
    if (!status && (!backlog->blocks || !backlog->least))
        status = error_no_memory(error);
    for (size_t i = 0; !status && i < columns; i++)
        status = relation_clock(streams, backlog->relation, i,
                                &backlog->least[rows.count * columns + i], error);
    if (!status)
        read_blocks(backlog, &rows);
    backlog->feed->clocks = backlog->least;
    db_rows_free(&rows);
    return status;
}

/* The input that is furthest behind, or NULL when all are read. */
static struct backlog *next_backlog(struct backlog *backlogs, size_t count)
{
    struct backlog *next = NULL;
    int64_t earliest = TICK_END;
    for (size_t i = 0; i < count; i++) {
        ptrdiff_t column = backlogs[i].relation->time_column;
        int64_t tick = column < 0 ? TICK_START : backlogs[i].feed->clocks[column];
        if (backlogs[i].next_block < backlogs[i].block_count && (!next || tick < earliest)) {
            next = &backlogs[i];
            earliest = tick;
        }
    }
    return next;
}

static enum status feed_block(struct streams *streams, const struct view_state *view,
                              struct backlog *backlog, struct error *error)
{
    struct engine *engine = streams->engine;
    struct feed *feed = backlog->feed;
    int64_t first = backlog->blocks[backlog->next_block++] * (int64_t)engine->step_rows + 1;
    char *sql =
        path_format("SELECT * EXCLUDE (" ID_COLUMN ") FROM %s WHERE " ID_COLUMN " >= %" PRId64
                    " AND " ID_COLUMN " < %" PRId64,
                    backlog->relation->table, first > backlog->from_id ? first : backlog->from_id,
                    first + (int64_t)engine->step_rows);
    feed->clocks = &backlog->least[backlog->next_block * backlog->relation->schema.count];
    feed->table = view->skips_errors ? NULL : sql;
    enum status status = !sql ? error_no_memory(error)
                         : backlog->in_memory
                             ? db_worker_run(engine->writer, sql, NULL, &feed->rows, error)
                             : STATUS_OK;
    if (!status)
        status = run_step(streams, error);
    db_rows_free(&feed->rows);
    feed->table = NULL;
    free(sql);
    return status;
}

static bool has_input_node(const struct plan *plan, int64_t relation)
{
    for (size_t i = 0; i < plan->node_count; i++)
        if (plan->nodes[i]->relation == relation)
            return true;
    return false;
}

static enum status feed_all(struct streams *streams, struct relation *view,
                            struct backlog *backlogs, struct error *error)
{
    struct view_state *state = view->view;
    size_t total = 0;
    for (size_t i = 0; i < state->input_count; i++)
        total += backlogs[i].block_count;
    /* With no rows too, the watermarks may have moved. */
    enum status status = total ? STATUS_OK : run_step(streams, error);
    for (size_t done = 0; !status && done < total; done++) {
        status = feed_block(streams, state, next_backlog(backlogs, state->input_count), error);
        if (total > 1)
            monitor_progress(&streams->monitor, view->definition.name,
                             (double)(done + 1) / (double)total);
    }
    return status;
}

enum status view_catch_up(struct streams *streams, struct relation *view, struct error *error)
{
    struct view_state *state = view->view;
    struct backlog *backlogs = calloc(state->input_count + 1, sizeof *backlogs);
    struct feed *feeds = calloc(state->input_count + 1, sizeof *feeds);
    enum status status = backlogs && feeds ? STATUS_OK : error_no_memory(error);
    for (size_t i = 0; !status && i < state->input_count; i++) {
        backlogs[i] = (struct backlog){.relation = state->inputs[i],
                                       .feed = &feeds[i],
                                       .from_id = state->cursors[i].from_id,
                                       .in_memory = needs_memory(state, state->input_ids[i])};
        status =
            survey(streams, &backlogs[i], has_input_node(state->plan, state->input_ids[i]), error);
    }
    state->feeds = feeds;
    if (!status)
        status = feed_all(streams, view, backlogs, error);
    state->feeds = NULL;
    for (size_t i = 0; backlogs && i < state->input_count; i++) {
        free(backlogs[i].blocks);
        free(backlogs[i].least);
    }
    free(backlogs);
    free(feeds);
    return status;
}
