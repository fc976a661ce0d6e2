/* The steps that are statements of our own. */
#include "sql/site/statements.h"
#include "stream/run/deploy/step.h"
#include "stream/run/inlets.h"
#include "stream/run/redefine.h"
#include "stream/run/sketches.h"

#include <stdlib.h>

/* As much as can be told without opening its input or running it. */
static enum status check_new(const struct request *request)
{
    struct definition definition = {0};
    const struct source_def *kind = NULL;
    struct relation *input = NULL;
    enum command_noun noun = request->command->noun;
    enum status status = request_define(request, &definition);
    if (!status && noun == NOUN_SOURCE)
        status = reader_check(request->runtime->streams, &definition, NULL, &kind, request->error);
    if (!status && (noun == NOUN_SINK || noun == NOUN_RULE))
        status = request_find_input(request, &input);
    if (!status && noun == NOUN_SINK)
        status = sinks_check_definition(&definition, request->error);
    if (!status && definition.kind == OBJECT_VIEW)
        status = check_view_options(&definition, request->error);
    definition_free(&definition);
    return status;
}

static enum status refuse_loss(struct step *step, struct error *error)
{
    step_refuse(step, error,
                "the materialized view %s would be computed anew, and lose the rows that came from "
                "input which retention has since deleted",
                step->name);
    error_hint(error, "give the new query another name, or accept that with --lose-history");
    return STATUS_SQL;
}

static enum status plan_change(const struct deployment *deployment, struct step *step,
                               const struct request *request, struct object object)
{
    struct redefinition plan;
    enum status status = redefinition_plan(request, object, &plan);
    bool recomputes = object.definition->kind == OBJECT_VIEW && plan.difference.query;
    step->action = recomputes || plan.remakes ? ACTION_REPLACED : ACTION_ALTERED;
    step->means = MEANS_OR_REPLACE;
    step->reopens = plan.reopens;
    step->is_refused = plan.is_refused;
    if (!status && difference_is_none(&plan.difference))
        step->action = ACTION_UNCHANGED;
    if (!status && plan.loses_history && !deployment->loses_history)
        status = refuse_loss(step, request->error);
    difference_describe(&plan.difference, &step->detail);
    if (plan.effect)
        text_add(&step->detail, "%s%s", step->detail.length ? "; " : "", plan.effect);
    redefinition_free(&plan);
    return status;
}

enum status plan_stream_step(const struct deployment *deployment, struct step *step)
{
    const struct request request = step_request(deployment, step);
    const struct command *command = request.command;
    struct object object = {0};
    enum status status =
        step_identify(step, command_noun_name(command->noun), command->name.name, request.error);
    if (!status)
        status = request_look_up(&request, &command->name, &object);
    if (!status && object.definition)
        status = request_find(&request, &object);
    step->is_refused = status != STATUS_OK;
    if (status)
        return status;
    if (command->verb == COMMAND_DROP) {
        step->action = object.definition ? ACTION_DROPPED : ACTION_UNCHANGED;
        return STATUS_OK;
    }
    if (!object.definition) {
        step->action = ACTION_CREATED;
        step->reopens = true;
        return check_new(&request);
    }
    step->action = ACTION_KEPT;
    return command->conditional ? STATUS_OK : plan_change(deployment, step, &request, object);
}

static enum action action_for(const struct site_outlook *outlook)
{
    if (outlook->drops)
        return outlook->exists ? ACTION_DROPPED : ACTION_UNCHANGED;
    if (!outlook->exists)
        return ACTION_CREATED;
    if (outlook->is_conditional)
        return ACTION_KEPT;
    return outlook->is_same ? ACTION_UNCHANGED : ACTION_REPLACED;
}

enum status plan_site_step(const struct deployment *deployment, struct step *step)
{
    struct error *error = deployment->error;
    struct site_outlook outlook;
    enum status status =
        site_foresee(deployment->runtime->session, &step->statement.tokens, &outlook, error);
    step->action = action_for(&outlook);
    step->means = step->action == ACTION_REPLACED ? MEANS_OR_REPLACE : MEANS_AS_WRITTEN;
    if (outlook.title && step_identify(step, outlook.noun, outlook.title, error))
        status = error->status;
    free(outlook.title);
    if (status || !outlook.gives_rows)
        return status;
    step_refuse(step, error, "a deploy cannot create a %s, since it would have to print it",
                outlook.noun);
    error_hint(error, "run that statement once, by itself");
    return STATUS_SQL;
}
