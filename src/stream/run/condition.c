#include "stream/run/condition.h"

#include "stream/rule_engine.h"
#include "stream/run/request.h"

static const char *source_state(const struct relation *source, const struct inlet *inlet,
                                const char *trouble)
{
    if (source->watermark == TICK_END)
        return "ended";
    if (!inlet || inlet->paused)
        return "paused";
    if (inlet_failure(inlet))
        return "failed";
    if (atomic_load(&inlet->link.awaits_room))
        return "paused";
    return *trouble ? "retrying" : "running";
}

void source_condition_find(const struct runtime *runtime, const struct relation *source,
                           struct source_condition *condition)
{
    int64_t parent = source->definition.parent;
    const struct relation *fed = parent ? streams_find_id(runtime->streams, parent) : source;
    const struct inlet *inlet = inlet_of(runtime, fed);
    *condition =
        (struct source_condition){.fed = fed, .failure = inlet ? inlet_failure(inlet) : NULL};
    if (inlet && inlet_is_reading(inlet))
        reader_trouble(inlet->reader, condition->trouble);
    condition->state = source_state(fed, inlet, condition->trouble);
}

const char *view_condition(const struct runtime *runtime, const struct relation *view)
{
    if (view->failure)
        return "stopped";
    if (runtime->read_only)
        return "paused";
    struct flow_status flow;
    streams_flow(runtime->streams, view, &flow);
    return flow.behind ? "behind" : "running";
}

const struct relation *sink_input(const struct streams *streams, const struct definition *sink)
{
    const struct relation *parent = streams_find_id(streams, sink->parent);
    return parent->definition.kind == OBJECT_CHANGES
               ? streams_find_id(streams, parent->definition.parent)
               : parent;
}

void sink_condition_find(const struct runtime *runtime, const struct definition *sink,
                         struct sink_status *status)
{
    *status = (struct sink_status){.state = "paused"};
    if (runtime->sinks)
        sinks_status(runtime->sinks, sink->id, status);
}

static const char *rule_state(const struct runtime *runtime, const struct relation *rule,
                              const struct rule_condition *condition)
{
    if (!streams_rule_is_enabled(rule))
        return "disabled";
    if (runtime->read_only)
        return "paused";
    return *condition->own.trouble ? "retrying" : condition->delivery.state;
}

void rule_condition_find(const struct runtime *runtime, const struct relation *rule,
                         struct rule_condition *condition)
{
    const struct streams *streams = runtime->streams;
    *condition = (struct rule_condition){.sink = sink_of_rule(streams, rule->definition.id),
                                         .delivery.state = "running"};
    rules_status(runtime->rules, rule, &condition->own);
    if (condition->sink && runtime->sinks)
        sinks_status(runtime->sinks, condition->sink->id, &condition->delivery);
    else
        condition->delivery.waiting = rule->committed_id - rule->first_stored_id;
    condition->state = rule_state(runtime, rule, condition);
    condition->pending = streams_rule_pending(streams, rule) + condition->delivery.waiting;
}
