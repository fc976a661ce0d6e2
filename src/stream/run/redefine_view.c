/* A view's options and query. With the same columns it is computed anew in place, so that all which
 * reads it carries on; otherwise another takes its place, if nothing reads it. */
#include "db/room.h"
#include "stream/backlogs.h"
#include "stream/run/catching_up.h"
#include "stream/run/idleness.h"
#include "stream/run/lineage.h"
#include "stream/run/redefine.h"
#include "stream/run/sketches.h"

#include <stdio.h>
#include <stdlib.h>

/* With the lock. The sink of an in-place view reads a stream of changes that has its name. */
static const struct definition *find_reader(const struct streams *streams, int64_t view)
{
    for (size_t i = 0; i < streams->relation_count + streams->sink_count; i++) {
        const struct definition *other = i < streams->relation_count
                                             ? &streams->relations[i]->definition
                                             : &streams->sinks[i - streams->relation_count];
        if (streams_depends(streams, other->id, view))
            return other;
    }
    return NULL;
}

static bool has_forgotten(const struct relation *relation)
{
    return relation->first_stored_id > 1 &&
           (relation->source || options_limit_rows(&relation->definition.options));
}

/* With the lock. Whether the view, or one on it, has read rows that are no longer stored. */
static enum status find_loss(const struct streams *streams, const struct relation *view,
                             bool *loses, struct error *error)
{
    bool *anew = lineage_start(streams, view);
    bool *read = lineage_start(streams, view);
    if (anew && read) {
        lineage_mark_readers(streams, anew);
        lineage_mark_readers(streams, read);
        lineage_mark_inputs(streams, read);
        for (size_t i = 0; i < streams->relation_count; i++)
            *loses |= read[i] && !anew[i] && has_forgotten(streams->relations[i]);
    }
    enum status status = anew && read ? STATUS_OK : error_no_memory(error);
    free(anew);
    free(read);
    return status;
}

enum status check_sketch_loses_nothing(const struct streams *streams, const struct relation *view,
                                       struct error *error)
{
    bool loses = false;
    if (view->definition.is_sketch && find_loss(streams, view, &loses, error))
        return error->status;
    if (!loses)
        return STATUS_OK;
    error_format(error, STATUS_SQL,
                 "the sketch %s cannot be built anew, since retention has deleted rows that it "
                 "came from",
                 view->definition.name);
    error_hint(
        error,
        "to start again from the stored rows, make one under another name, or DROP this one first");
    return STATUS_SQL;
}

static enum status refuse_misfit(struct redefinition *plan, const char *misfit,
                                 const struct definition *reader)
{
    char reason[512];
    snprintf(reason, sizeof reason, "%s, and %s reads it", misfit, reader->name);
    refuse_change(plan, "query", reason);
    error_hint(plan->request->error,
               "DROP %s %s CASCADE drops all that reads it too; then create them again",
               plan->definition.is_sketch ? "SKETCH" : "MATERIALIZED VIEW", plan->definition.name);
    return STATUS_SQL;
}

/* With the lock. */
static enum status check_query(struct redefinition *plan)
{
    struct streams *streams = plan->request->runtime->streams;
    const struct relation *view = plan->object.relation;
    struct error *error = plan->request->error;
    struct view_fit fit;
    enum status status = request_place_in_query(
        plan->request, streams_fit_view(streams, view, &plan->definition, &fit, error));
    if (status)
        return status;
    plan->is_refused = check_sketch_loses_nothing(streams, view, error) != STATUS_OK;
    if (plan->is_refused)
        return error->status;
    const struct definition *reader = find_reader(streams, view->definition.id);
    if (fit.misfit && reader)
        return refuse_misfit(plan, fit.misfit, reader);
    plan->remakes = fit.misfit != NULL;
    plan->effect = reader ? "it is computed anew, as are views on it; their sinks send the new rows"
                          : "it is computed anew";
    status = check_retention_change(plan, fit.time_kind, fit.in_place);
    return status ? status : find_loss(streams, view, &plan->loses_history, error);
}

enum status check_view_change(struct redefinition *plan)
{
    const struct relation *view = plan->object.relation;
    struct runtime *runtime = plan->request->runtime;
    enum status status = check_view_options(&plan->definition, plan->request->error);
    if (!status && streams_is_unfinished(view))
        status = refuse_change(plan, "definition", "it is still being created");
    if (status)
        return status;
    if (plan->difference.query) {
        runtime_lock(runtime);
        status = check_query(plan);
        runtime_unlock(runtime);
        return status;
    }
    if (difference_has_option(&plan->difference, "unbounded"))
        return refuse_change(plan, "option unbounded", "that changes only along with its query");
    return check_retention_change(
        plan, view->time_column < 0 ? TIME_NONE : view->schema.columns[view->time_column].time_kind,
        view->in_place);
}

enum status change_view(struct redefinition *plan)
{
    struct runtime *runtime = plan->request->runtime;
    struct relation *view = plan->object.relation;
    struct error *error = plan->request->error;
    enum status status =
        plan->difference.query ? db_check_room(runtime->session->db, error) : STATUS_OK;
    if (status)
        return status;
    runtime_lock(runtime);
    int64_t understudy = 0;
    if (plan->difference.query)
        status = rehearse_view(runtime, view, &plan->definition, &understudy, error);
    if (!status)
        status = plan->remakes
                     ? streams_remake_view(runtime->streams, view, &plan->definition, error)
                     : streams_redefine(runtime->streams, view, &plan->definition, error);
    dismiss_understudy(runtime, understudy);
    idleness_reconsider(runtime->shared->idleness);
    view = status ? NULL : streams_find_id(runtime->streams, plan->definition.id);
    bool catches_up = view && plan->difference.query && streams_is_behind(view);
    int64_t rejected = view ? view->rejected : 0;
    runtime_unlock(runtime);
    return catches_up ? finish_altered_view(runtime, plan->definition.id, rejected, error)
                      : request_place_in_query(plan->request, status);
}
