#include "stream/engine/round.h"

#include "base/array.h"
#include "base/files.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

/* One input's stored rows. */
struct backlog {
    struct relation *relation;
    struct feed *feed;
    int64_t from_id, surveyed_id, end_id;
    bool in_memory;  /* some operator cannot read the table itself */
    int64_t *ending; /* its columns' watermarks at `end_id` */
    size_t block_count, next_block;
    int64_t *blocks; /* their numbers */
    int64_t *least;  /* by block and column: its least tick; once surveyed, that from it on */
    size_t block_capacity, least_capacity;
};

struct round {
    struct relation *view;
    int64_t block_rows;
    bool surveyed;
    struct feed *feeds;
    size_t count;
    struct backlog backlogs[];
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

static bool has_input_node(const struct plan *plan, int64_t relation)
{
    for (size_t i = 0; i < plan->node_count; i++)
        if (plan->nodes[i]->relation == relation)
            return true;
    return false;
}

static enum status open_backlog(struct streams *streams, struct round *round, size_t input,
                                struct error *error)
{
    const struct view_state *state = round->view->view;
    struct relation *relation = state->inputs[input];
    struct backlog *backlog = &round->backlogs[input];
    int64_t from_id = state->cursors[input].from_id;
    if (from_id < relation->stored->first_id)
        from_id = relation->stored->first_id;
    if (!has_input_node(state->plan, state->input_ids[input]))
        from_id = relation->next_id;
    *backlog = (struct backlog){.relation = relation,
                                .feed = &round->feeds[input],
                                .from_id = from_id,
                                .surveyed_id = from_id,
                                .end_id = relation->next_id,
                                .in_memory = needs_memory(state, state->input_ids[input]),
                                .ending = calloc(relation->schema.count, sizeof *backlog->ending)};
    enum status status = backlog->ending ? STATUS_OK : error_no_memory(error);
    for (size_t i = 0; !status && i < relation->schema.count; i++)
        status = relation_clock(streams, relation, i, &backlog->ending[i], error);
    return status;
}

enum status round_open(struct streams *streams, struct relation *view, size_t block_rows,
                       struct round **round, struct error *error)
{
    size_t count = view->view->input_count;
    struct round *opened = calloc(1, sizeof *opened + count * sizeof *opened->backlogs);
    if (!opened)
        return error_no_memory(error);
    opened->view = view;
    opened->block_rows = (int64_t)block_rows;
    opened->count = count;
    opened->feeds = calloc(count + 1, sizeof *opened->feeds);
    enum status status = opened->feeds ? STATUS_OK : error_no_memory(error);
    for (size_t i = 0; !status && i < count; i++)
        status = open_backlog(streams, opened, i, error);
    if (status)
        round_free(opened);
    else
        *round = opened;
    return status;
}

void round_free(struct round *round)
{
    if (!round)
        return;
    for (size_t i = 0; i < round->count; i++) {
        free(round->backlogs[i].ending);
        free(round->backlogs[i].blocks);
        free(round->backlogs[i].least);
    }
    free(round->feeds);
    free(round);
}

int64_t round_rows_left(const struct round *round)
{
    int64_t rows = 0;
    for (size_t i = 0; i < round->count; i++)
        rows += round->backlogs[i].end_id - round->backlogs[i].from_id;
    return rows;
}

static bool add_blocks(struct backlog *backlog, const struct db_batch *batch)
{
    size_t columns = backlog->relation->schema.count;
    size_t count = backlog->block_count + db_batch_size(batch);
    if (!ARRAY_RESERVE(backlog->blocks, backlog->block_capacity, count) ||
        !ARRAY_RESERVE(backlog->least, backlog->least_capacity, count * columns))
        return false;
    for (size_t row = 0; backlog->block_count < count; row++) {
        int64_t *least = &backlog->least[backlog->block_count * columns];
        backlog->blocks[backlog->block_count++] = db_vector_int64(db_batch_column(batch, 0), row);
        for (size_t column = 0, field = 1; column < columns; column++)
            least[column] = has_clock(backlog->relation, column)
                                ? db_vector_int64(db_batch_column(batch, field++), row)
                                : TICK_START;
    }
    return true;
}

static enum status survey_up_to(struct engine *engine, const struct round *round,
                                struct backlog *backlog, int64_t end_id, struct error *error)
{
    const struct relation *relation = backlog->relation;
    struct text sql = {0};
    struct db_rows rows = {0};
    text_add(&sql, "SELECT (" ID_COLUMN " - 1) // %" PRId64, round->block_rows);
    for (size_t i = 0; i < relation->schema.count; i++)
        if (has_clock(relation, i))
            text_add(&sql, ", coalesce(min(sightline_tick(#%zu)), %" PRId64 ")", i + 1, TICK_END);
    text_add(&sql,
             " FROM %s WHERE " ID_COLUMN " >= %" PRId64 " AND " ID_COLUMN " < %" PRId64
             " GROUP BY 1 ORDER BY 1",
             relation->table, backlog->surveyed_id, end_id);
    enum status status =
        db_worker_run(engine->writer, sql.failed ? NULL : sql.bytes, NULL, &rows, error);
    for (size_t i = 0; !status && i < rows.batch_count; i++)
        if (!add_blocks(backlog, rows.batches[i]))
            status = error_no_memory(error);
    backlog->surveyed_id = end_id;
    db_rows_free(&rows);
    text_free(&sql);
    return status;
}

/* The watermarks while the rows from that block on are still to come. */
static int64_t *clocks_at(const struct backlog *backlog, size_t block)
{
    return block < backlog->block_count ? &backlog->least[block * backlog->relation->schema.count]
                                        : backlog->ending;
}

static void end_survey(struct backlog *backlog)
{
    for (size_t block = backlog->block_count; block-- > 0;) {
        int64_t *least = clocks_at(backlog, block);
        const int64_t *later = clocks_at(backlog, block + 1);
        for (size_t column = 0; column < backlog->relation->schema.count; column++)
            least[column] = later[column] < least[column] ? later[column] : least[column];
    }
    backlog->feed->clocks = clocks_at(backlog, 0);
}

static int64_t block_start(const struct round *round, int64_t id)
{
    return (id - 1) / round->block_rows * round->block_rows + 1;
}

enum status round_survey(struct streams *streams, struct round *round, int64_t most_rows,
                         struct error *error)
{
    for (size_t i = 0; i < round->count; i++) {
        struct backlog *backlog = &round->backlogs[i];
        int64_t left = backlog->end_id - backlog->surveyed_id;
        int64_t end_id =
            left - round->block_rows <= most_rows
                ? backlog->end_id
                : block_start(round, backlog->surveyed_id + most_rows) + round->block_rows;
        if (left > 0 && survey_up_to(streams->engine, round, backlog, end_id, error))
            return error->status;
        most_rows -= left;
        if (left > 0 && most_rows < 0)
            return STATUS_OK;
    }
    for (size_t i = 0; i < round->count; i++)
        end_survey(&round->backlogs[i]);
    round->surveyed = true;
    return STATUS_OK;
}

bool round_is_surveyed(const struct round *round)
{
    return round->surveyed;
}

/* The input that is furthest behind, or NULL when all are read. */
static struct backlog *next_backlog(struct round *round)
{
    struct backlog *next = NULL;
    int64_t earliest = TICK_END;
    for (size_t i = 0; i < round->count; i++) {
        struct backlog *backlog = &round->backlogs[i];
        ptrdiff_t column = backlog->relation->time_column;
        int64_t tick = column < 0 ? TICK_START : backlog->feed->clocks[column];
        if (backlog->from_id < backlog->end_id && (!next || tick < earliest)) {
            next = backlog;
            earliest = tick;
        }
    }
    return next;
}

static enum status load(struct engine *engine, const struct round *round, struct backlog *backlog,
                        int64_t end_id, struct error *error)
{
    struct feed *feed = backlog->feed;
    int64_t first_id = backlog->from_id;
    backlog->from_id = end_id;
    while (backlog->next_block < backlog->block_count &&
           (backlog->blocks[backlog->next_block] + 1) * round->block_rows < end_id)
        backlog->next_block++;
    feed->clocks =
        end_id == backlog->end_id ? backlog->ending : clocks_at(backlog, backlog->next_block);
    if (first_id == end_id)
        return STATUS_OK;
    char *sql = path_format("SELECT * EXCLUDE (" ID_COLUMN ") FROM %s WHERE " ID_COLUMN
                            " >= %" PRId64 " AND " ID_COLUMN " < %" PRId64,
                            backlog->relation->table, first_id, end_id);
    enum status status = !sql ? error_no_memory(error)
                         : backlog->in_memory
                             ? db_worker_run(engine->writer, sql, NULL, &feed->rows, error)
                             : STATUS_OK;
    if (round->view->view->skips_errors)
        free(sql);
    else
        feed->table = sql;
    return status;
}

static enum status run_loaded(struct streams *streams, struct round *round, enum status status,
                              struct error *error)
{
    struct view_state *state = round->view->view;
    state->feeds = round->feeds;
    if (!status)
        status = run_step(streams, error);
    if (state->behind)
        streams_watermark(streams, round->view); /* which it then remembers until the next step */
    state->feeds = NULL;
    for (size_t i = 0; i < round->count; i++) {
        db_rows_free(&round->feeds[i].rows);
        free(round->feeds[i].table);
        round->feeds[i].table = NULL;
        state->cursors[i].from_id = round->backlogs[i].from_id;
    }
    return status;
}

enum status round_feed(struct streams *streams, struct round *round, int64_t most_rows,
                       struct error *error)
{
    struct backlog *backlog = next_backlog(round);
    if (!backlog)
        return round_feed_rest(streams, round, error);
    /* The watermark moves only from block to block. */
    int64_t end_id = backlog->from_id + most_rows;
    if (block_start(round, end_id) > backlog->from_id)
        end_id = block_start(round, end_id);
    if (end_id > backlog->end_id)
        end_id = backlog->end_id;
    return run_loaded(streams, round, load(streams->engine, round, backlog, end_id, error), error);
}

enum status round_feed_rest(struct streams *streams, struct round *round, struct error *error)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < round->count; i++)
        status =
            load(streams->engine, round, &round->backlogs[i], round->backlogs[i].end_id, error);
    return run_loaded(streams, round, status, error);
}

enum status view_catch_up(struct streams *streams, struct relation *view, struct error *error)
{
    int64_t step_rows = (int64_t)streams->engine->step_rows;
    struct round *round = NULL;
    enum status status = round_open(streams, view, (size_t)step_rows, &round, error);
    if (status)
        return status;
    int64_t total = round_rows_left(round);
    status = round_survey(streams, round, total, error);
    /* With no rows too, the watermarks may have moved. */
    for (bool more = true; !status && more;) {
        status = round_feed(streams, round, step_rows, error);
        more = round_rows_left(round) > 0;
        if (total > step_rows)
            monitor_progress(&streams->monitor, view->definition.name,
                             1 - (double)round_rows_left(round) / (double)total);
    }
    round_free(round);
    return status;
}
