/* Computing anew a view that a rule reads, while rows come in. The rule must pass over the rows
 * that are computed anew and over no others, so the view cannot be behind. A temporary view catches
 * up in its place, and hands over its rows and operators in one commit. */
#include "stream/engine/engine.h"

#include <stdio.h>
#include <stdlib.h>

enum status streams_start_understudy(struct streams *streams, struct relation *view,
                                     const struct definition *definition,
                                     struct relation **understudy, struct error *error)
{
    *understudy = NULL;
    rules_mark_inputs(streams);
    if (!streams->engine->has_deliveries || !view->stored->feeds_rule || view->in_place)
        return STATUS_OK;
    const struct option_list *options = &definition->options;
    char name[64];
    snprintf(name, sizeof name, "understudy of view %" PRId64, view->definition.id);
    struct definition copy = {.kind = OBJECT_VIEW,
                              .name = name,
                              .query = definition->query,
                              .temporary = true,
                              .is_writers = definition->is_writers};
    bool fits = true;
    for (size_t i = 0; fits && i < options->names.count; i++) {
        const char *option = options->names.items[i];
        fits = strcmp(option, "retention") == 0 || strcmp(option, "max_size") == 0 ||
               (text_list_add(&copy.options.names, option) &&
                text_list_add(&copy.options.values, options->values.items[i]));
    }
    enum status status = fits ? streams_create_view(streams, &copy, error) : error_no_memory(error);
    text_list_free(&copy.options.names);
    text_list_free(&copy.options.values);
    if (status)
        return status;
    /* Over few rows it has run at once, and may have taken the view's old operators for its own. */
    if (!streams_is_behind(streams_find_id(streams, copy.id)))
        return streams_drop(streams, &copy.id, 1, error);
    *understudy = streams_find_id(streams, copy.id);
    (*understudy)->view->lag.may_share =
        false; /* the view's operators are what is to be replaced */
    view->view->understudy = copy.id;
    return STATUS_OK;
}

const struct relation *understudy_find(const struct streams *streams, const struct relation *view)
{
    const struct relation *understudy = streams_find_id(streams, view->view->understudy);
    const struct plan *plan = view->view->plan;
    bool suits = understudy && understudy->view->nodes && !streams_is_behind(understudy) &&
                 !understudy->in_place && understudy->view->layout == plan->layout &&
                 understudy->view->operator_count == plan->node_count &&
                 db_schema_same_types(&understudy->schema, &view->schema);
    return suits ? understudy : NULL;
}

enum status understudy_hand_over(struct streams *streams, const struct relation *understudy,
                                 struct relation *view, struct error *error)
{
    struct view_state *state = view->view;
    memcpy(state->operators, understudy->view->operators,
           state->operator_count * sizeof *state->operators);
    lag_unsave(view);
    free(view->failure);
    view->failure = NULL;
    int64_t before = view->next_id - 1;
    view->next_id += understudy->next_id - 1;
    enum status status = view_attach(streams, view, false, error);
    if (!status)
        status = db_worker_runf(streams->engine->writer, NULL, error,
                                "INSERT INTO %s SELECT * REPLACE (" ID_COLUMN " + %" PRId64
                                " AS " ID_COLUMN ") FROM %s ORDER BY " ID_COLUMN,
                                view->table, before, understudy->table);
    return status ? status : catalog_write(streams, &view->definition, view, error);
}
