/* Runs an operator's program. */
#include "base/array.h"
#include "stream/engine/engine.h"
#include "stream/engine/kept_tables.h"

struct run {
    struct streams *streams;
    struct relation *view;
    size_t index;
    const struct plan_node *spec;
    struct node *node;
    int64_t clocks[PLAN_MAX_CLOCKS];
};

static struct buffer *buffer_of(const struct view_state *view, const struct plan_node *spec,
                                struct node *node, size_t index)
{
    if (spec->buffers[index].role != BUFFER_INPUT)
        return &node->buffers[index];
    size_t input = spec->buffers[index].input;
    return &view->nodes[input]->buffers[view->plan->nodes[input]->output];
}

static struct buffer *own(const struct run *run, size_t index)
{
    return buffer_of(run->view->view, run->spec, run->node, index);
}

size_t node_state_rows(const struct plan_node *spec, const struct node *node)
{
    if (spec->machine)
        return node->buffers[MACHINE_KEPT].rows.count;
    size_t rows = 0;
    for (size_t i = 0; i < spec->buffer_count; i++)
        rows += spec->buffers[i].role == BUFFER_STATE ? node->buffers[i].rows.count : 0;
    return rows;
}

enum status node_lend(struct streams *streams, struct relation *view, size_t index,
                      int64_t clocks[PLAN_MAX_CLOCKS], struct error *error)
{
    struct db_worker *worker = streams->engine->compute;
    const struct plan_node *spec = view->view->plan->nodes[index];
    struct node *node = view->view->nodes[index];
    for (size_t i = 0; i < PLAN_MAX_CLOCKS; i++) {
        enum status status = clock_read(streams, view, spec->clocks[i], &clocks[i], error);
        if (status)
            return status;
    }
    /* A view that this reads may have stopped, and so have no watermark. */
    if (clocks[0] < node->before)
        clocks[0] = node->before;
    db_worker_set_mark(worker, MARK_BEFORE, node->before);
    db_worker_set_mark(worker, MARK_NOW, clocks[0]);
    db_worker_set_mark(worker, MARK_OTHER, clocks[1]);
    for (size_t i = 0; i < spec->buffer_count; i++)
        db_worker_lend(worker, i,
                       (struct db_loan){spec->buffers[i].schema,
                                        &buffer_of(view->view, spec, node, i)->rows, 0});
    return STATUS_OK;
}

/* DuckDB plans with what it knows of a table's values, so a query that reads one is never kept. */
static enum status run_query(const struct run *run, size_t index, const struct db_rows *from,
                             struct db_rows *result, struct error *error)
{
    struct db_worker *worker = run->streams->engine->compute;
    const struct plan_step *step = &run->spec->steps[index];
    db_worker_lend(worker, step->from,
                   (struct db_loan){run->spec->buffers[step->from].schema, from,
                                    step->numbered ? run->node->counter : 0});
    bool swapped = step->swapped_sql && own(run, step->against)->rows.count < from->count;
    bool has_few = step->few_rows_sql && from->count <= DB_BATCH_ROWS;
    const char *sql = swapped ? step->swapped_sql : has_few ? step->few_rows_sql : step->sql;
    if (run->spec->reads_tables && !run->spec->only_kept_tables)
        return db_worker_run(worker, sql, NULL, result, error);
    struct db_statement **query = &run->node->queries[index][swapped || has_few];
    enum status status = *query ? STATUS_OK : db_statement_prepare(worker, sql, query, error);
    return status ? status : db_statement_run(*query, result, error);
}

static enum status reject_row(const struct run *run, size_t index, const struct db_rows *row,
                              struct error *error)
{
    struct error cause = *error;
    struct text_list texts = {0};
    int64_t clocks[PLAN_MAX_CLOCKS];
    const struct db_schema *schema = run->spec->buffers[run->spec->steps[index].from].schema;
    enum status status = rows_as_text(run->streams->engine, schema, row, &texts, error);
    if (!status)
        status = rejects_store(run->streams, run->view->definition.name,
                               &(struct reject){cause.message, texts.items[0], "the view's query"},
                               1, error);
    text_list_free(&texts);
    run->view->rejected++;
    run->view->stored->touched = true;
    return status ? status : node_lend(run->streams, run->view, run->index, clocks, error);
}

/* Halves the rows until those that fail stand alone. */
static enum status run_skipping(const struct run *run, size_t index, const struct db_rows *from,
                                struct db_rows *result, struct error *error)
{
    enum status status = run_query(run, index, from, result, error);
    if (status != STATUS_SQL && status != STATUS_INVALID)
        return status;
    if (from->count == 1)
        return reject_row(run, index, from, error);
    size_t cuts[] = {0, from->count / 2, from->count};
    status = STATUS_OK;
    for (size_t i = 0; !status && i < 2; i++) {
        struct db_rows half = {0};
        status = db_rows_slice(&half, from, cuts[i], cuts[i + 1])
                     ? run_skipping(run, index, &half, result, error)
                     : error_no_memory(error);
        db_rows_free(&half);
    }
    return status;
}

/* The stored rows that a map's input stands for, as SQL; or NULL. */
static const char *stored_input(const struct run *run)
{
    const struct view_state *view = run->view->view;
    if (!view->feeds || !run->spec->body)
        return NULL;
    size_t input = view_input_of(view, run->spec->buffers[0].input);
    return input < view->input_count ? view->feeds[input].table : NULL;
}

static enum status find_rows(const struct run *run, size_t index, struct db_rows *result,
                             struct error *error)
{
    const struct plan_step *step = &run->spec->steps[index];
    struct buffer *from = own(run, step->from);
    if (kept_tables_lend(run->streams, run->view->view->plan, run->spec->shape_tables, error))
        return error->status;
    if (stored_input(run))
        return db_worker_runf(run->streams->engine->writer, result, error,
                              "WITH " MAP_INPUT " AS NOT MATERIALIZED (%s) %s", stored_input(run),
                              run->spec->body);
    if (step->by_row && run->view->view->skips_errors)
        return run_skipping(run, index, &from->rows, result, error);
    enum status status = run_query(run, index, &from->rows, result, error);
    if (step->numbered) {
        run->node->counter += (int64_t)from->rows.count;
        run->node->moved = true;
    }
    return status;
}

static enum status run_query_step(const struct run *run, size_t index, struct error *error)
{
    const struct plan_step *step = &run->spec->steps[index];
    const struct plan_buffer *to = &run->spec->buffers[step->to];
    struct db_rows result = {0};
    enum status status = find_rows(run, index, &result, error);
    if (!status && !db_rows_fit(&result, to->schema))
        status = error_set(error, STATUS_SQL,
                           "the types of a table or macro that it reads have changed");
    bool fits =
        status || (step->action == ACTION_REPLACE ? buffer_replace(own(run, step->to), &result)
                   : to->role == BUFFER_STATE ? buffer_add(own(run, step->to), &result)
                                              : db_rows_share(&own(run, step->to)->rows, &result));
    db_rows_free(&result);
    return fits ? status : error_no_memory(error);
}

static enum status run_one(const struct run *run, size_t index, struct error *error)
{
    const struct plan_step *step = &run->spec->steps[index];
    if (step->sql)
        return run_query_step(run, index, error);
    struct buffer *from = own(run, step->from);
    size_t due = (size_t)run->spec->buffers[step->from].due;
    int64_t clock = run->clocks[step->clock];
    bool fits = true;
    if (step->action == ACTION_EVICT)
        fits = buffer_evict(from, due, clock);
    else if (step->action == ACTION_RELEASE)
        fits = buffer_release(from, due, clock, &own(run, step->to)->rows);
    else if (run->spec->buffers[step->to].role == BUFFER_STATE)
        fits = buffer_add(own(run, step->to), &from->rows);
    else
        fits = db_rows_share(&own(run, step->to)->rows, &from->rows);
    return fits ? STATUS_OK : error_no_memory(error);
}

static bool is_triggered(const struct run *run, const struct plan_step *step)
{
    /* Rows beyond those needed cost each step a little, and getting rid of them costs one. */
    const size_t usual_slack = 512;
    size_t step_rows = run->streams->engine->step_rows;
    if ((own(run, step->from)->rows.count == 0 && !stored_input(run)) ||
        (step->swapped_sql && own(run, step->against)->rows.count == 0))
        return false;
    if (step->trigger == WHEN_GROWN)
        return buffer_has_doubled(own(run, step->to),
                                  step_rows < usual_slack ? step_rows : usual_slack);
    return step->trigger == WHEN_ROWS || run->clocks[0] > run->node->before;
}

static bool touch(struct engine *engine, struct node *node, const struct plan_node *spec)
{
    if (node->touched_as || !node->id)
        return true;
    if (!ARRAY_RESERVE(engine->touched, engine->touched_capacity, engine->touched_count + 1))
        return false;
    engine->touched[engine->touched_count++] = node;
    node->touched_as = spec;
    return true;
}

enum status node_run(struct streams *streams, struct relation *view, size_t index,
                     struct error *error)
{
    struct run run = {
        streams, view, index, view->view->plan->nodes[index], view->view->nodes[index], {0}};
    if (run.node->ran_in == streams->engine->step)
        return STATUS_OK;
    run.node->ran_in = streams->engine->step;
    if (!touch(streams->engine, run.node, run.spec))
        return error_no_memory(error);
    enum status status = node_lend(streams, view, index, run.clocks, error);
    if (!status && run.spec->machine)
        status = node_machine_run(streams, view->view, index, &own(&run, MACHINE_INPUT)->rows,
                                  run.clocks[0], error);
    for (size_t i = 0; !status && i < run.spec->step_count; i++)
        if (is_triggered(&run, &run.spec->steps[i]))
            status = run_one(&run, i, error);
    run.node->moved |= run.node->before != run.clocks[0];
    run.node->before = run.clocks[0];
    for (size_t i = 0; i < run.spec->buffer_count; i++)
        if (run.spec->buffers[i].role == BUFFER_SCRATCH && i != run.spec->output)
            buffer_free(&run.node->buffers[i]);
    return status;
}
