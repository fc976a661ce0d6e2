/* Creating views. A view first runs over the stored rows with operators of
 * its own, and then gives up those of which another view already has an equal. */
#include "base/files.h"
#include "base/text.h"
#include "stream/engine/engine.h"
#include "stream/plan/hash.h"

#include <inttypes.h>
#include <stdlib.h>

/* What a node's rows depend on, besides its SQL. */
struct ancestry {
    uint64_t first_rows, last_rows;
    bool has_state, reads_tables;
};

static uint32_t states_of(const struct plan_node *spec)
{
    uint32_t states = 0;
    for (size_t i = 0; i < PLAN_MAX_BUFFERS; i++)
        states |= (uint32_t)(spec->buffers[i].role == BUFFER_STATE) << i;
    return states;
}

/* Equal nodes have equal states only if they began with the same rows, and saw tables as they were
 * at the same moments. */
static uint64_t find_key(const struct streams *streams, const struct plan *plan, size_t index,
                         struct ancestry *all)
{
    const struct plan_node *spec = plan->nodes[index];
    const struct relation *input = streams_find_id(streams, spec->relation);
    struct ancestry *own = &all[index];
    *own = (struct ancestry){input ? (uint64_t)input->stored->first_id : 0,
                             input ? (uint64_t)input->next_id : 0,
                             states_of(spec) || spec->remembers, spec->reads_tables};
    for (size_t i = 0; i < spec->buffer_count; i++) {
        if (spec->buffers[i].role != BUFFER_INPUT)
            continue;
        const struct ancestry *parent = &all[spec->buffers[i].input];
        own->first_rows = hash_number(own->first_rows, parent->first_rows);
        own->last_rows = hash_number(own->last_rows, parent->last_rows);
        own->has_state |= parent->has_state;
        own->reads_tables |= parent->reads_tables;
    }
    uint64_t key = hash_number(spec->fingerprint, own->has_state ? own->first_rows : 0);
    return hash_number(key, own->has_state && own->reads_tables ? own->last_rows : 0);
}

static enum status make_records(struct streams *streams, struct relation *view, struct error *error)
{
    struct view_state *state = view->view;
    const struct plan *plan = state->plan;
    struct ancestry ancestries[PLAN_MAX_NODES];
    if (!view_size_records(state, plan->node_count, plan->input_count))
        return error_no_memory(error);
    memcpy(state->input_ids, plan->inputs, plan->input_count * sizeof *plan->inputs);
    for (size_t i = 0; i < plan->node_count; i++)
        state->operators[i] = (struct operator_record){
            plan->nodes[i]->relation ? 0 : streams->engine->next_id++,
            find_key(streams, plan, i, ancestries), states_of(plan->nodes[i])};
    state->layout = plan->layout;
    view->in_place = plan->form != FORM_STREAM;
    view->time_column = -1;
    for (size_t i = view->schema.count; plan->column_clocks && i-- > 0;)
        if (plan->column_clocks[i])
            view->time_column = (ptrdiff_t)i;
    return STATUS_OK;
}

static int64_t find_equal(const struct streams *streams, const struct relation *view, uint64_t key)
{
    for (size_t i = 0; i < streams->relation_count; i++) {
        const struct view_state *other = streams->relations[i]->view;
        for (size_t j = 0; other && other != view->view && other->nodes && !other->behind &&
                           j < other->operator_count;
             j++)
            if (other->operators[j].key == key)
                return other->operators[j].id;
    }
    return 0;
}

enum status view_share_operators(struct streams *streams, struct relation *view,
                                 struct error *error)
{
    struct view_state *state = view->view;
    for (size_t i = 0; i < state->operator_count; i++) {
        struct operator_record *record = &state->operators[i];
        int64_t equal = record->id ? find_equal(streams, view, record->key) : 0;
        if (!equal)
            continue;
        enum status status = node_drop_tables(streams->engine, record, error);
        if (status)
            return status;
        record->id = equal;
        node_release(streams->engine, state->nodes[i]);
        status =
            node_acquire(streams, equal, state->plan->nodes[i], false, &state->nodes[i], error);
        if (status)
            return status;
    }
    return STATUS_OK;
}

static enum status run_at_once(struct streams *streams, struct relation *view, bool create,
                               struct error *error)
{
    lag_unsave(view);
    enum status status = view_catch_up(streams, view, error);
    if (status == STATUS_SQL && create && streams->engine->failed_view && !error->hint[0])
        error_hint(error, "a stored row makes %s fail: leave it out with WHERE, try_cast or CASE",
                   view->definition.name);
    view->view->stale = true;
    if (!status)
        status = view_recompute(streams, view, error);
    return status ? status : view_share_operators(streams, view, error);
}

static enum status start_behind(struct streams *streams, struct relation *view, struct error *error)
{
    struct view_state *state = view->view;
    for (size_t i = 0; i < state->input_count; i++)
        if (state->cursors[i].from_id < state->inputs[i]->stored->first_id)
            state->cursors[i].from_id = state->inputs[i]->stored->first_id;
    if (lag_save(view, error))
        return error->status;
    lag_follow(streams, view);
    state->lag.may_share = !view_reads_tables(state);
    return STATUS_OK;
}

enum status view_run_to_present(struct streams *streams, struct relation *view, bool create,
                                bool may_start_behind, struct error *error)
{
    enum status status = view_attach(streams, view, create, error);
    if (!status)
        status = may_start_behind && lag_suits_backlog(streams, view->view)
                     ? start_behind(streams, view, error)
                     : run_at_once(streams, view, create, error);
    free(view->failure);
    view->failure = NULL;
    return status ? status : catalog_write(streams, &view->definition, view, error);
}

enum status view_build(struct streams *streams, struct relation *view, bool may_start_behind,
                       struct error *error)
{
    const struct relation *understudy = understudy_find(streams, view);
    enum status status = make_records(streams, view, error);
    if (!status && view->definition.is_sketch)
        shelving_found(streams, view);
    if (!status && understudy)
        return understudy_hand_over(streams, understudy, view, error);
    return status ? status : view_run_to_present(streams, view, true, may_start_behind, error);
}

/* Nobody is to take its first rows for all of them. Its name has been seen to be free. */
static enum status leave_unfinished(struct streams *streams, struct relation *view,
                                    struct error *error)
{
    struct text sql = {0};
    text_add(&sql, "DROP VIEW main.");
    text_add_name(&sql, view->definition.name);
    enum status status =
        db_worker_run(streams->engine->writer, sql.failed ? NULL : sql.bytes, NULL, NULL, error);
    text_free(&sql);
    lag_set_unfinished(streams, view, true);
    return status ? status : catalog_write(streams, &view->definition, view, error);
}

/* The changes of a temporary view start with its present rows, so those must be whole. */
static enum status build_new(struct streams *streams, struct relation *view, struct error *error)
{
    bool is_temporary = view->definition.temporary;
    enum status status = relation_create(streams, view, error);
    view->view->is_new = true;
    if (!status)
        status = view_build(streams, view, !is_temporary || view->view->plan->form == FORM_STREAM,
                            error);
    view->view->is_new = false;
    return status || is_temporary || !view->view->behind ? status
                                                         : leave_unfinished(streams, view, error);
}

/* It has its name at once, and may catch up afterwards, as a refreshed view does. */
static enum status build_in_place_of(struct streams *streams, const struct relation *old,
                                     struct relation *view, struct error *error)
{
    enum status status = object_drop_tables(streams, old->definition.id, error);
    if (!status)
        status = relation_create(streams, view, error);
    return status ? status : view_build(streams, view, true, error);
}

bool streams_is_unfinished(const struct relation *view)
{
    return view->view && view->view->unfinished;
}

enum status streams_finish_view(struct streams *streams, struct relation *view, struct error *error)
{
    enum status status = transaction_begin(streams, error);
    if (status)
        return status;
    view->definition.temporary = false;
    status = relation_create_name(streams, view, error);
    status = transaction_end(
        streams, status ? status : catalog_write(streams, &view->definition, view, error), error);
    lag_set_unfinished(streams, view, status != STATUS_OK);
    return status;
}

static enum status describe_query(struct streams *streams, const char *query,
                                  struct db_schema *schema, struct error *error)
{
    /* The outer query gives columns of one name different ones. */
    char *sql = path_format("FROM (%s\n)", query);
    enum status status = db_worker_describe(streams->engine->compute, sql, schema, error);
    free(sql);
    return status;
}

enum status view_plan_query(struct streams *streams, const char *query, bool unbounded,
                            struct db_schema *schema, struct plan **plan, struct error *error)
{
    enum status status = describe_query(streams, query, schema, error);
    return status ? status : view_plan(streams, query, schema, unbounded, plan, error);
}

/* `old` may be NULL. */
static enum status create_view(struct streams *streams, struct definition *definition,
                               const struct relation *old, struct error *error)
{
    struct relation *view = NULL;
    enum status status = catalog_ensure(streams, error);
    if (status)
        return status;
    definition->id = streams->engine->next_id++;
    status = relation_add(streams, definition, &view, error);
    if (status)
        return status;
    /* So that a file or table of the view's own name is not taken for it. */
    streams->relation_count--;
    status = view_plan_query(streams, definition->query, view->view->unbounded, &view->schema,
                             &view->view->plan, error);
    streams->relation_count++;
    if (!status)
        status = transaction_begin(streams, error);
    if (!status)
        status = transaction_end(streams,
                                 old ? build_in_place_of(streams, old, view, error)
                                     : build_new(streams, view, error),
                                 error);
    if (status)
        relation_remove(streams, view);
    urgency_spread(streams);
    return status;
}

enum status streams_create_view(struct streams *streams, struct definition *definition,
                                struct error *error)
{
    enum status status =
        definition->temporary ? STATUS_OK : check_name_free(streams, definition->name, error);
    return status ? status : create_view(streams, definition, NULL, error);
}

enum status streams_remake_view(struct streams *streams, struct relation *old,
                                struct definition *definition, struct error *error)
{
    enum status status = create_view(streams, definition, old, error);
    if (status)
        view_restore_quietly(streams, old);
    else
        relation_remove(streams, old);
    urgency_spread(streams);
    return status;
}
