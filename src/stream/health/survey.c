/* What the engine knows of each source, view, sink and rule, as JSON. */
#include "base/clock.h"
#include "base/redact.h"
#include "connect/camera/live_parts.h"
#include "stream/health/findings.h"
#include "stream/rule_engine.h"
#include "stream/run/camera_listing.h"
#include "stream/run/condition.h"
#include "vision/live/watch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

json_t *shown_text(const char *text)
{
    char *copy = text && *text ? strdup(text) : NULL;
    if (!copy)
        return json_null();
    redact_urls(copy);
    json_t *shown = json_string(copy);
    /* A path may be in any encoding, and a message may have been cut within a character. */
    for (char *byte = copy; !shown && *byte; byte++)
        if ((unsigned char)*byte >= 0x80)
            *byte = '?';
    shown = shown ? shown : json_string(copy);
    free(copy);
    return shown;
}

json_t *known_count(int64_t count)
{
    return count < 0 ? json_null() : json_integer(count);
}

static json_t *describe_time(int64_t time_us)
{
    int64_t fraction = (time_us % SECOND_US + SECOND_US) % SECOND_US;
    time_t seconds = (time_t)(time_us / SECOND_US - (time_us % SECOND_US < 0));
    struct tm parts;
    char text[64];
    if (!gmtime_r(&seconds, &parts))
        return json_null();
    size_t length = strftime(text, sizeof text, "%04Y-%m-%d %H:%M:%S", &parts);
    if (fraction) {
        length += (size_t)snprintf(text + length, sizeof text - length, ".%06d", (int)fraction);
        while (text[length - 1] == '0')
            length--;
    }
    return json_stringn(text, length);
}

static json_t *describe_watermark(const struct relation *source)
{
    int64_t tick = source->watermark;
    if (tick == TICK_START || tick == TICK_END)
        return tick == TICK_END ? json_string("infinity") : json_null();
    enum time_kind kind = source->schema.columns[source->time_column].time_kind;
    if (kind == TIME_TIMESTAMP)
        return describe_time(tick);
    json_t *number = kind == TIME_WHOLE ? json_integer(tick) : json_real(tick_to_fraction(tick));
    char *text = json_dumps(number, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    json_t *shown = shown_text(text);
    json_decref(number);
    free(text);
    return shown;
}

static json_t *describe_source(const struct runtime *runtime, const struct relation *source)
{
    struct source_condition condition;
    source_condition_find(runtime, source, &condition);
    const struct error *failure = condition.failure;
    struct flow_status flow;
    streams_flow(runtime->streams, source, &flow);
    return json_pack("{ss ss sI sI sI sI sf so so sb sb}", "name", source->definition.name, "state",
                     condition.state, "rows", (json_int_t)source->next_id - 1, "rejected",
                     (json_int_t)source->rejected, "shed_rows", (json_int_t)flow.shed_rows,
                     "priority", (json_int_t)flow.priority, "lag_seconds", to_seconds(flow.lag_us),
                     "watermark", describe_watermark(source), "trouble",
                     shown_text(failure ? failure->message : condition.trouble), "companion",
                     source->definition.parent != 0, "shedding", flow.shedding);
}

/* An in-place view has its table in place of its rows, until count_rows has seen it. */
static json_t *describe_view(const struct runtime *runtime, const struct relation *view)
{
    struct flow_status flow;
    streams_flow(runtime->streams, view, &flow);
    return json_pack(
        "{ss ss ss so sI sI so sf sI so}", "name", view->definition.name, "state",
        view_condition(runtime, view), "kind", view->in_place ? "in place" : "stream", "rows",
        view->in_place ? json_string(view->table) : json_integer(view->next_id - 1), "state_rows",
        (json_int_t)streams_state_rows(view), "priority", (json_int_t)flow.priority,
        "latency_seconds", flow.latency_us ? json_real(to_seconds(flow.latency_us)) : json_null(),
        "lag_seconds", to_seconds(flow.lag_us), "pending_rows", (json_int_t)flow.pending_rows,
        "trouble", shown_text(view->failure));
}

static json_t *describe_sink(const struct runtime *runtime, const struct definition *sink)
{
    struct sink_status status;
    sink_condition_find(runtime, sink, &status);
    return json_pack("{ss ss sI sI so}", "name", sink->name, "state", status.state, "delivered",
                     (json_int_t)status.delivered, "waiting", (json_int_t)status.waiting, "trouble",
                     shown_text(status.trouble));
}

static json_t *describe_rule(const struct runtime *runtime, const struct relation *rule)
{
    struct rule_condition condition;
    rule_condition_find(runtime, rule, &condition);
    const char *own = condition.own.trouble;
    return json_pack("{ss ss sI sI so}", "name", rule->definition.name, "state", condition.state,
                     "fired", (json_int_t)rule->next_id - 1, "pending",
                     (json_int_t)condition.pending, "trouble",
                     shown_text(*own ? own : condition.delivery.trouble));
}

static bool add_to(json_t *findings, const char *list, json_t *entry)
{
    return json_array_append_new(json_object_get(findings, list), entry) == 0;
}

/* With the engine's lock. False when out of memory. */
static bool add_objects(json_t *findings, const struct runtime *runtime)
{
    const struct streams *streams = runtime->streams;
    bool added = true;
    for (size_t i = 0; added && i < streams->relation_count; i++) {
        const struct relation *relation = streams->relations[i];
        enum object_kind kind = relation->definition.kind;
        if (kind == OBJECT_SOURCE)
            added = add_to(findings, "sources", describe_source(runtime, relation));
        else if (kind == OBJECT_VIEW && !relation->definition.temporary)
            added = add_to(findings, "views", describe_view(runtime, relation));
        else if (kind == OBJECT_RULE)
            added = add_to(findings, "rules", describe_rule(runtime, relation));
    }
    for (size_t i = 0; added && i < streams->sink_count; i++)
        if (sink_input(streams, &streams->sinks[i])->definition.kind != OBJECT_RULE)
            added = add_to(findings, "sinks", describe_sink(runtime, &streams->sinks[i]));
    return added;
}

/* Without the engine's lock, so a view may have been dropped by now. */
static void count_rows(json_t *views, struct db_worker *worker)
{
    for (size_t i = 0; i < json_array_size(views); i++) {
        json_t *view = json_array_get(views, i);
        const char *table = json_string_value(json_object_get(view, "rows"));
        if (!table)
            continue;
        struct db_rows rows = {0};
        struct error ignored;
        bool counted =
            worker && !db_worker_runf(worker, &rows, &ignored, "SELECT count(*) FROM %s", table);
        int64_t count = counted ? db_vector_int64(db_batch_column(rows.batches[0], 0), 0) : -1;
        json_object_set_new(view, "rows", known_count(count));
        db_rows_free(&rows);
    }
}

json_t *survey_streams(struct runtime *runtime, struct db_worker *worker)
{
    json_t *findings =
        json_pack("{s{si si} s[] s[] s[] s[] s[] si}", "detector", "workers", 0, "busy", 0,
                  "cameras", "sources", "views", "sinks", "rules", "subscribers", 0);
    if (!findings || !runtime)
        return findings;
    streams_lock_briefly(runtime->streams);
    bool added = add_objects(findings, runtime);
    streams_unlock(runtime->streams);
    count_rows(json_object_get(findings, "views"), worker);
    if (added)
        return findings;
    json_decref(findings);
    return NULL;
}

void survey_live_parts(const struct runtime *runtime, json_t *findings)
{
    const struct streams *streams = runtime->streams;
    struct watch_pool_status pool = watch_pool_status(streams->live->pool);
    json_t *detector = json_object_get(findings, "detector");
    json_object_set_new(detector, "workers", json_integer(pool.workers));
    json_object_set_new(detector, "busy", json_real(pool.busy));
    json_object_set_new(findings, "cameras", camera_listing(runtime));
    json_object_set_new(findings, "subscribers", json_integer(streams->subscriber_count));
}
