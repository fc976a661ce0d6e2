/* New definitions for objects that stay. Memory is changed first, which checks the options, and is
 * changed back if the commit does not come. */
#include "stream/engine/shedder.h"

#include <stdlib.h>

/* All but the name, which others borrow, and the columns. */
static void swap_parts(struct definition *one, struct definition *other)
{
    struct definition first = *one;
    struct definition second = *other;
    second.name = one->name;
    second.columns = one->columns;
    first.name = other->name;
    first.columns = other->columns;
    *one = second;
    *other = first;
}

static bool is_companion(const struct relation *relation, const struct relation *source)
{
    return relation->source && relation->definition.parent == source->definition.id;
}

static enum status configure(struct relation *relation, struct error *error)
{
    enum status status = urgency_configure(relation, error);
    if (!status && relation->source)
        status = source_configure(relation, error);
    if (!status && relation->view)
        status = view_configure(relation->view, &relation->definition.options, error);
    return status;
}

static enum status share_options(struct relation *companion, const struct relation *source,
                                 struct error *error)
{
    struct definition borrowed = companion->definition;
    struct definition copy;
    borrowed.options = source->definition.options;
    if (!definition_copy(&copy, &borrowed))
        return error_no_memory(error);
    swap_parts(&companion->definition, &copy);
    definition_free(&copy);
    return configure(companion, error);
}

/* Gives the relation those parts, and leaves its own in their place. */
static enum status exchange(struct streams *streams, struct relation *relation,
                            struct definition *parts, bool is_new, struct error *error)
{
    swap_parts(&relation->definition, parts);
    relation->revision++;
    streams->engine->list_is_stale = true;
    enum status status = configure(relation, error);
    if (!status && relation->source)
        status = shedder_configure(streams, relation, is_new, error);
    for (size_t i = 0; !status && i < streams->relation_count; i++)
        if (is_companion(streams->relations[i], relation))
            status = share_options(streams->relations[i], relation, error);
    return status;
}

static enum status write_all(struct streams *streams, const struct relation *relation,
                             bool forgets_cooldowns, struct error *error)
{
    enum status status = transaction_begin(streams, error);
    if (status)
        return status;
    for (size_t i = 0; !status && i < streams->relation_count; i++) {
        const struct relation *other = streams->relations[i];
        if (other == relation || is_companion(other, relation))
            status = catalog_write(streams, &other->definition, other, error);
    }
    if (!status && relation->cursor)
        status = rules_refuse_cycles(streams, error);
    if (!status && forgets_cooldowns)
        status = db_worker_runf(streams->engine->writer, NULL, error, "DELETE FROM " COOLDOWN_TABLE,
                                relation->definition.id);
    return transaction_end(streams, status, error);
}

static enum status refuse_limits(const struct relation *relation, const struct relation *view,
                                 bool needs_all, struct error *error)
{
    error_format(error, STATUS_SQL, "cannot %s %s: the materialized view %s %s",
                 options_limit_rows(&relation->definition.options) ? "limit the rows of"
                                                                   : "take the limits off",
                 relation->definition.name, view->definition.name,
                 needs_all ? "needs all of them" : "would have to be computed in another way");
    error_hint(error, needs_all ? "drop that view, or give it a query that is not unbounded"
                                : "drop that view, make this change, and create it again");
    return STATUS_SQL;
}

/* Views are planned anew each time that the database is opened, and must come out as they are. */
static enum status check_plans_stay(struct streams *streams, const struct relation *relation,
                                    struct error *error)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < streams->relation_count; i++) {
        const struct relation *view = streams->relations[i];
        const struct view_state *state = view->view;
        if (!state || !state->nodes || !state->plan->heeds_limits)
            continue;
        struct plan *plan = NULL;
        status = view_plan(streams, view->definition.query, &view->schema, state->unbounded, &plan,
                           error);
        if (status == STATUS_SQL || (!status && !view_fits_plan(state, plan)))
            status = refuse_limits(relation, view, plan == NULL, error);
        plan_free(plan);
    }
    return status;
}

static enum status redefine(struct streams *streams, struct relation *relation,
                            const struct definition *definition, bool forgets_cooldowns,
                            struct error *error)
{
    struct definition parts;
    if (!definition_copy(&parts, definition))
        return error_no_memory(error);
    bool recomputes = relation->view && strcmp(relation->definition.query, parts.query) != 0;
    enum status status = exchange(streams, relation, &parts, true, error);
    if (!status && !recomputes &&
        options_limit_rows(&parts.options) != options_limit_rows(&definition->options))
        status = check_plans_stay(streams, relation, error);
    bool has_replanned = !status && recomputes;
    if (!status)
        status = recomputes ? views_recompute_all(streams, relation, error)
                            : write_all(streams, relation, forgets_cooldowns, error);
    struct error ignored;
    if (status)
        exchange(streams, relation, &parts, false, &ignored);
    if (status && has_replanned)
        views_restore_all(streams, relation);
    /* Its machines take their limit as they are loaded. */
    if (!status && !recomputes && relation->view &&
        (option_list_get(&parts.options, "max_partial_matches") ||
         option_list_get(&definition->options, "max_partial_matches")))
        view_restore_quietly(streams, relation);
    urgency_spread(streams);
    definition_free(&parts);
    return status;
}

enum status streams_redefine(struct streams *streams, struct relation *relation,
                             const struct definition *definition, struct error *error)
{
    return redefine(streams, relation, definition, false, error);
}

enum status streams_redefine_rule(struct streams *streams, struct relation *rule,
                                  const struct definition *definition, bool forgets_cooldowns,
                                  struct error *error)
{
    return redefine(streams, rule, definition, forgets_cooldowns, error);
}

enum status streams_redefine_sink(struct streams *streams, const struct definition *definition,
                                  streams_work *work, void *context, struct error *error)
{
    struct definition parts;
    if (!definition_copy(&parts, definition))
        return error_no_memory(error);
    enum status status = transaction_begin(streams, error);
    if (!status) {
        status = catalog_write(streams, definition, NULL, error);
        status = transaction_end(streams, status ? status : work(context, error), error);
    }
    for (size_t i = 0; !status && i < streams->sink_count; i++)
        if (streams->sinks[i].id == definition->id)
            swap_parts(&streams->sinks[i], &parts);
    definition_free(&parts);
    return status;
}

static enum status have_same_columns(struct engine *engine, const struct db_schema *one,
                                     const struct db_schema *other, bool *same, struct error *error)
{
    struct db_rows rows = {0};
    db_worker_lend(engine->compute, 0, (struct db_loan){.schema = one});
    db_worker_lend(engine->compute, 1, (struct db_loan){.schema = other});
    enum status status =
        db_worker_run(engine->compute,
                      "SELECT ((SELECT list([column_name, column_type]) FROM (DESCRIBE FROM "
                      "sightline_rows(0))) = (SELECT list([column_name, column_type]) FROM "
                      "(DESCRIBE FROM sightline_rows(1))))::BIGINT",
                      NULL, &rows, error);
    *same = first_whole(&rows, 0) != 0;
    db_rows_free(&rows);
    return status;
}

/* The list of relations is in the order of their ids, and a view must come after its inputs. */
static enum status judge_plan(const struct relation *view, const struct plan *plan,
                              const struct db_schema *schema, struct view_fit *fit,
                              struct error *error)
{
    fit->in_place = plan->form != FORM_STREAM;
    for (size_t i = schema->count; plan->column_clocks && i-- > 0;)
        if (plan->column_clocks[i])
            fit->time_kind = schema->columns[i].time_kind;
    if (fit->in_place != view->in_place)
        fit->misfit = fit->in_place ? "it would be kept in place" : "it would become a stream";
    for (size_t i = 0; i < plan->input_count; i++) {
        if (plan->inputs[i] == view->definition.id)
            return error_set(error, STATUS_SQL, "the materialized view %s cannot read itself",
                             view->definition.name);
        if (plan->inputs[i] > view->definition.id)
            fit->misfit = "it would read a stream that was created after it";
    }
    return STATUS_OK;
}

enum status streams_fit_view(struct streams *streams, const struct relation *view,
                             const struct definition *definition, struct view_fit *fit,
                             struct error *error)
{
    struct view_state settings = {0};
    struct db_schema schema = {0};
    struct plan *plan = NULL;
    bool same = false;
    *fit = (struct view_fit){0};
    enum status status = view_configure(&settings, &definition->options, error);
    if (!status)
        status =
            view_plan_query(streams, definition->query, settings.unbounded, &schema, &plan, error);
    if (!status)
        status = judge_plan(view, plan, &schema, fit, error);
    if (!status)
        status = have_same_columns(streams->engine, &view->schema, &schema, &same, error);
    if (!status && !same)
        fit->misfit = "it would have other columns";
    plan_free(plan);
    db_schema_free(&schema);
    return status;
}
