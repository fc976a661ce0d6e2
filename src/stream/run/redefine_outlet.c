/* Sinks and rules. Each keeps its place in its input, so that no row is missed or seen twice. */
#include "stream/rule_engine.h"
#include "stream/run/condition.h"
#include "stream/run/redefine.h"

#include <string.h>

static bool writes_same_file(struct redefinition *plan)
{
    const char *url = plan->object.definition->url;
    return url && url[0] == '/' && plan->definition.url && strcmp(url, plan->definition.url) == 0;
}

static enum status check_layout(struct redefinition *plan)
{
    static const char *const of_layout[] = {"format", "header", NULL};
    for (size_t i = 0; writes_same_file(plan) && of_layout[i]; i++)
        if (difference_has_option(&plan->difference, of_layout[i]))
            return refuse_change(plan, of_layout[i],
                                 "its file has rows already; change the path too");
    return STATUS_OK;
}

enum status check_sink_change(struct redefinition *plan)
{
    if (plan->difference.input)
        return refuse_change(plan, "input", "its position is a place in the rows that it reads");
    plan->effect = "it goes on from where it was";
    enum status status = check_layout(plan);
    return status ? status : sinks_check_definition(&plan->definition, plan->request->error);
}

enum status change_sink(struct redefinition *plan)
{
    struct runtime *runtime = plan->request->runtime;
    runtime_lock(runtime);
    enum status status = sinks_replace(runtime->sinks, &plan->definition, plan->request->error);
    runtime_unlock(runtime);
    return status;
}

static struct relation *relation_of(struct redefinition *plan)
{
    return streams_find_id(plan->request->runtime->streams, plan->object.definition->id);
}

/* With the lock. */
static enum status check_nothing_pending(struct redefinition *plan)
{
    struct rule_condition condition;
    rule_condition_find(plan->request->runtime, relation_of(plan), &condition);
    return plan->remakes && condition.pending > 0
               ? refuse_change(plan, "input or the kind of action", "it has rows pending")
               : STATUS_OK;
}

enum status check_rule_change(struct redefinition *plan)
{
    const struct request *request = plan->request;
    struct runtime *runtime = request->runtime;
    plan->remakes =
        plan->difference.input || !plan->definition.url != !plan->object.definition->url;
    plan->effect = plan->remakes ? "it starts afresh" : "it goes on from where it was";
    if (plan->remakes && writes_same_file(plan))
        return refuse_change(plan, "input", "its file has rows already; change the path too");
    enum status status = check_layout(plan);
    if (!status)
        status = check_rule(request, &plan->definition);
    if (status)
        return status;
    runtime_lock(runtime);
    status = check_nothing_pending(plan);
    if (!status)
        status = place_in_rule(
            request, rules_check_definition(runtime->rules, &plan->definition, request->error));
    runtime_unlock(runtime);
    return status;
}

/* With the lock, so that no row comes between the two. */
static enum status remake_rule(struct redefinition *plan)
{
    struct runtime *runtime = plan->request->runtime;
    struct error *error = plan->request->error;
    const struct definition *sink = sink_of_rule(runtime->streams, plan->object.definition->id);
    const int64_t old[] = {plan->object.definition->id, sink ? sink->id : 0};
    size_t count = sink ? 2 : 1;
    bool is_enabled = streams_rule_is_enabled(relation_of(plan));
    enum status status = check_nothing_pending(plan);
    if (!status)
        status = store_rule(plan->request, &plan->definition);
    if (status)
        return status;
    status = sinks_drop(runtime->sinks, old, count, error);
    rules_forget_dropped(runtime->rules);
    return status ? status
                  : streams_enable_rule(runtime->streams,
                                        streams_find_id(runtime->streams, plan->definition.id),
                                        is_enabled, error);
}

/* With the lock. The sink comes first, since only it can still be refused. */
static enum status redefine_rule(struct redefinition *plan)
{
    struct runtime *runtime = plan->request->runtime;
    struct error *error = plan->request->error;
    struct relation *rule = relation_of(plan);
    enum status status = STATUS_OK;
    if (plan->definition.url && (plan->difference.url || plan->difference.options.count))
        status = store_own_sink(runtime, &plan->definition, error);
    if (!status)
        status = streams_redefine_rule(runtime->streams, rule, &plan->definition,
                                       plan->difference.cooldown, error);
    return status ? status : rules_reload(runtime->rules, rule, error);
}

enum status change_rule(struct redefinition *plan)
{
    runtime_lock(plan->request->runtime);
    enum status status = plan->remakes ? remake_rule(plan) : redefine_rule(plan);
    runtime_unlock(plan->request->runtime);
    return status;
}
