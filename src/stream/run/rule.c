/* CREATE RULE and ALTER RULE. */
#include "stream/rule_engine.h"
#include "stream/run/request.h"

const struct definition *sink_of_rule(const struct streams *streams, int64_t rule)
{
    for (size_t i = 0; i < streams->sink_count; i++)
        if (streams->sinks[i].parent == rule)
            return &streams->sinks[i];
    return NULL;
}

/* Which of its states an in-place view shows depends on how its input was cut into batches. */
static enum status check_input(const struct request *request, const struct relation *input)
{
    if (!input->in_place)
        return STATUS_OK;
    error_format(request->error, STATUS_SQL, "a rule needs a stream, and %s is kept in place",
                 input->definition.name);
    error_hint(request->error,
               "group by a window, or let a rule keep the totals with INSERT ... ON CONFLICT");
    return request_blame(request, request->command->input.first);
}

static enum status check_target(const struct request *request)
{
    const struct qualified_name *target = &request->command->rule.insert.target;
    bool temporary = false;
    enum status status =
        target->name && !target->schema
            ? is_temporary(request->runtime, target->name, &temporary, request->error)
            : STATUS_OK;
    if (status || !temporary)
        return status;
    error_format(request->error, STATUS_SQL, "a rule cannot insert into %s, which is temporary",
                 target->name);
    return request_blame(request, target->first);
}

enum status store_own_sink(struct runtime *runtime, const struct definition *rule,
                           struct error *error)
{
    const struct option_list *given = &rule->options;
    struct definition sink = {
        .kind = OBJECT_SINK, .name = rule->name, .url = rule->url, .parent = rule->id};
    const struct definition *old = sink_of_rule(runtime->streams, rule->id);
    sink.id = old ? old->id : 0;
    bool fits = true;
    for (size_t i = 0; fits && i < given->names.count; i++)
        fits = strcmp(given->names.items[i], "priority") == 0 ||
               (text_list_add(&sink.options.names, given->names.items[i]) &&
                text_list_add(&sink.options.values, given->values.items[i]));
    enum status status = fits ? (old ? sinks_replace : sinks_create)(runtime->sinks, &sink, error)
                              : error_no_memory(error);
    text_list_free(&sink.options.names);
    text_list_free(&sink.options.values);
    return status;
}

enum status check_rule(const struct request *request, struct definition *rule)
{
    struct error *error = request->error;
    struct relation *input = NULL;
    enum status status = request_find_input(request, &input);
    if (!status)
        status = check_input(request, input);
    if (!status)
        status = request_check_meaning(request, "a rule");
    if (!status)
        status = check_target(request);
    if (!status && option_list_get(&rule->options, "start"))
        status = error_set(error, STATUS_INVALID,
                           "start is not for a rule, which sees only the rows that come after it");
    if (!status)
        rule->parent = input->definition.id;
    return status;
}

enum status place_in_rule(const struct request *request, enum status status)
{
    if (status && request->error->position >= 0)
        request->error->position += (ptrdiff_t)request->command->whole.start;
    return status;
}

enum status store_rule(const struct request *request, struct definition *rule)
{
    struct runtime *runtime = request->runtime;
    enum status status = place_in_rule(request, rules_create(runtime->rules, rule, request->error));
    if (status || !rule->url)
        return status;
    status = store_own_sink(runtime, rule, request->error);
    if (status) {
        struct error ignored;
        streams_drop(runtime->streams, &rule->id, 1, &ignored);
        rules_forget_dropped(runtime->rules);
    }
    return status;
}

enum status create_rule(const struct request *request, struct definition *rule)
{
    enum status status = check_rule(request, rule);
    if (status)
        return status;
    runtime_lock(request->runtime);
    status = store_rule(request, rule);
    runtime_unlock(request->runtime);
    return status;
}

static enum status resume(const struct request *request, const struct relation *rule)
{
    if (streams_rule_is_enabled(rule))
        return rules_resume(request->runtime->rules, rule, request->command->skip_errors,
                            request->error);
    if (streams_rule_pending(request->runtime->streams, rule) == 0)
        return STATUS_OK; /* its sink may still have rows */
    error_format(request->error, STATUS_SQL, "the rule %s is disabled", rule->definition.name);
    error_hint(request->error, "run ALTER RULE %s ENABLE first", rule->definition.name);
    return request_blame(request, request->command->name.first);
}

enum status alter_rule(const struct request *request, const struct definition *rule)
{
    struct runtime *runtime = request->runtime;
    enum command_verb verb = request->command->verb;
    runtime_lock(runtime);
    struct relation *relation = streams_find_id(runtime->streams, rule->id);
    const struct definition *sink = sink_of_rule(runtime->streams, rule->id);
    enum status status = verb == COMMAND_RESUME
                             ? resume(request, relation)
                             : streams_enable_rule(runtime->streams, relation,
                                                   verb == COMMAND_ENABLE, request->error);
    if (verb == COMMAND_ENABLE)
        rules_retry(runtime->rules);
    runtime_unlock(runtime);
    return status || !sink || verb != COMMAND_RESUME
               ? status
               : sinks_resume(runtime->sinks, sink->id, request->command->skip_errors,
                              runtime->session->monitor.cancelled, request->error);
}
