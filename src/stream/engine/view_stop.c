/* Stopping a view that has failed. It gets its own copy of each operator that it shared, as that
 * was at the last commit, and notes how far it had read, so that it can go on from exactly there.
 */
#include "stream/engine/engine.h"

#include <stdlib.h>

static bool has_node(const struct view_state *view, int64_t id)
{
    for (size_t i = 0; id && view && view->nodes && i < view->operator_count; i++)
        if (view->operators[i].id == id)
            return true;
    return false;
}

/* Without the end of a character that was cut, which the catalog would refuse. */
static char *failure_text(const struct error *cause)
{
    size_t length = strlen(cause->message);
    bool cut = length == ERROR_MESSAGE_SIZE - 1;
    while (cut && length > 0 && (unsigned char)cause->message[length - 1] >= 0x80)
        length--;
    return strndup(cause->message, length);
}

static enum status record_stop(struct streams *streams, struct relation *view,
                               const struct error *cause, struct error *error)
{
    struct view_state *state = view->view;
    view_detach(streams, view);
    view->failure = failure_text(cause);
    enum status status = view->failure ? STATUS_OK : error_no_memory(error);
    bool was_behind = lag_read_cursors(view);
    for (size_t i = 0; !was_behind && i < state->input_count; i++)
        state->cursors[i].from_id = streams_find_id(streams, state->input_ids[i])->next_id;
    lag_unsave(view);
    state->skips_errors = false;
    if (!status)
        status = view_copy_shared(streams, view, error);
    return status ? status : catalog_write(streams, &view->definition, view, error);
}

static void warn_of_stop(const struct streams *streams, const struct definition *view,
                         const struct error *cause)
{
    if (cause->status == STATUS_LIMIT || strstr(cause->hint, "REFRESH")) {
        monitor_warn(&streams->monitor, WARNING_NOTICE, "the %s %s has stopped: %s; %s",
                     view_noun(view), view->name, cause->message, cause->hint);
        return;
    }
    monitor_warn(&streams->monitor, WARNING_NOTICE,
                 "the %s %s has stopped: %s; %s%sALTER %s ... RESUME tries again, and RESUME SKIP "
                 "ERRORS passes over the rows that fail",
                 view_noun(view), view->name, cause->message, cause->hint, *cause->hint ? "; " : "",
                 view->is_sketch ? "SKETCH" : "MATERIALIZED VIEW");
}

static enum status stop(struct streams *streams, struct relation *view, const struct error *cause,
                        struct error *error)
{
    enum status status = transaction_begin(streams, error);
    if (status)
        return status;
    status = transaction_end(streams, record_stop(streams, view, cause, error), error);
    if (status) {
        /* It can neither run nor be noted as stopped, so nothing may go on without it. */
        error_format(&streams->engine->broken, status, "cannot stop the view %s: %s",
                     view->definition.name, error->message);
        return status;
    }
    view->just_stopped = true;
    if (!view->definition.temporary)
        warn_of_stop(streams, &view->definition, cause);
    return view_restore(streams, view, error);
}

enum status views_stop(struct streams *streams, const struct error *cause, struct error *error)
{
    const struct relation *failed = streams->engine->failed_view;
    int64_t node = streams->engine->failed_node;
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < streams->relation_count; i++)
        if (streams->relations[i] == failed || has_node(streams->relations[i]->view, node))
            status = stop(streams, streams->relations[i], cause, error);
    return status;
}
