/* EXPLAIN of a view: its operators from the result down to the inputs. */
#include "base/text.h"
#include "sql/machine/runner.h"
#include "stream/engine/engine.h"
#include "stream/engine/kept_tables.h"

struct report {
    const struct streams *streams;
    const struct plan *plan;
    const struct view_state *view; /* NULL unless it runs */
    bool shown[PLAN_MAX_NODES];
    struct text text;
};

static void add_detail(struct text *text, int depth, const char *label, const char *detail)
{
    const size_t longest = 400;
    if (!detail || !*detail)
        return;
    size_t length = strlen(detail) < longest ? strlen(detail) : longest;
    while ((detail[length] & 0xC0) == 0x80)
        length--;
    text_add(text, "%*s  %s%.*s%s\n", depth, "", label, (int)length, detail,
             detail[length] ? " ..." : "");
}

static void add_state(struct report *report, size_t index, int depth)
{
    const struct plan_node *spec = report->plan->nodes[index];
    const struct node *node = report->view ? report->view->nodes[index] : NULL;
    size_t rows = node ? node_state_rows(spec, node) : 0;
    add_detail(&report->text, depth, "look-back: ", spec->look_back);
    if (node && spec->look_back)
        text_add(&report->text, "%*s  state: %zu %s\n", depth, "", rows,
                 rows == 1 ? "row" : "rows");
    if (node && node->runner)
        text_add(&report->text, "%*s  partial matches: %zu\n", depth, "",
                 runner_partial_count(node->runner));
}

static void add_indexes(struct report *report, unsigned tables, int depth)
{
    for (size_t i = 0; i < report->plan->shape_table_count; i++) {
        struct text line = {0};
        if (tables >> i & 1)
            kept_tables_describe(report->streams, &report->plan->shape_tables[i], &line);
        add_detail(&report->text, depth, "", line.bytes);
        text_free(&line);
    }
}

static void add_node(struct report *report, size_t index, int depth)
{
    const struct plan_node *spec = report->plan->nodes[index];
    size_t others = report->view ? report->view->nodes[index]->users - 1 : 0;
    bool repeats = report->shown[index] && !spec->relation;
    text_add(&report->text, "%*s- %s", depth, "", spec->title);
    if (others)
        text_add(&report->text, " (shared with %zu other %s)", others,
                 others == 1 ? "view" : "views");
    text_add(&report->text, "%s\n", repeats ? " (as above)" : "");
    report->shown[index] = true;
    if (repeats)
        return;
    add_detail(&report->text, depth, "", spec->detail);
    add_indexes(report, spec->shape_tables, depth);
    add_state(report, index, depth);
    for (size_t i = 0; i < spec->buffer_count; i++)
        if (spec->buffers[i].role == BUFFER_INPUT)
            add_node(report, spec->buffers[i].input, depth + 2);
}

static void add_plan(struct report *report)
{
    static const char *const forms[] = {
        [FORM_STREAM] = "a stream: rows are added once they are final",
        [FORM_REGROUPED] = "kept in place: the groups that get rows are computed again",
        [FORM_RECOMPUTED] = "kept in place: computed again whenever what it reads changes",
    };
    const struct plan *plan = report->plan;
    text_add(&report->text, "%s\n",
             plan->input_count ? forms[plan->form]
                               : "reads no stream: computed once, and at REFRESH");
    add_indexes(report, plan->whole_shape_tables, 0);
    if (plan->form != FORM_RECOMPUTED)
        add_node(report, plan->root, 0);
    for (size_t i = 0; i < plan->holding_count; i++)
        add_node(report, plan->holdings[i].node, 0);
    for (size_t i = 0; plan->form == FORM_RECOMPUTED && i < plan->input_count; i++) {
        const struct relation *input = streams_find_id(report->streams, plan->inputs[i]);
        if (input->in_place || plan->node_count == 0)
            text_add(&report->text, "- read all rows of %s\n", input->definition.name);
    }
}

/* Undoes what DuckDB's parser has spelled out. */
static enum status as_written(struct engine *engine, struct text *text, struct error *error)
{
    struct text sql = {.failed = text->failed};
    text_add(&sql, "SELECT regexp_replace(");
    text_add_string(&sql, text->bytes ? text->bytes : "");
    text_add(&sql, "%s",
             ", 'to_(\\w+)\\(CAST\\((?:trunc\\(CAST\\()?(\\S+) AS DOUBLE\\)(?:\\) AS "
             "\\w+\\))?\\)', 'INTERVAL \\2 \\1', 'g')"
             ".replace('count_star()', 'count(*)').replace('main.\"row\"(', '(')");
    struct db_rows rows = {0};
    enum status status =
        db_worker_run(engine->compute, sql.failed ? NULL : sql.bytes, NULL, &rows, error);
    text_free(text);
    if (!status) {
        struct db_text written = db_vector_text(db_batch_column(rows.batches[0], 0), 0);
        text_add_bytes(text, written.bytes, written.length);
    }
    db_rows_free(&rows);
    text_free(&sql);
    return status;
}

enum status streams_explain(struct streams *streams, const struct relation *view, const char *query,
                            const struct option_list *options, char **text, struct error *error)
{
    struct report report = {.streams = streams};
    struct view_state settings = {0};
    struct db_schema schema = {0};
    enum status status = !view && options ? view_configure(&settings, options, error) : STATUS_OK;
    if (!status && !view)
        status =
            view_plan_query(streams, query, settings.unbounded, &schema, &settings.plan, error);
    report.plan = view ? view->view->plan : settings.plan;
    report.view = view && view->view->nodes ? view->view : NULL;
    for (size_t i = 0; !status && report.view && i < report.plan->node_count; i++)
        if (report.plan->nodes[i]->machine)
            status = node_machine_open(streams, report.view, i, error);
    if (view && view->failure)
        text_add(&report.text, "stopped: %s\n", view->failure);
    if (!status && report.plan)
        add_plan(&report);
    plan_free(settings.plan);
    db_schema_free(&schema);
    if (!status)
        status = as_written(streams->engine, &report.text, error);
    *text = status ? NULL : text_take(&report.text);
    text_free(&report.text);
    return status || *text ? status : error_no_memory(error);
}
