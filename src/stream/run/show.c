/* SHOW SOURCES, SHOW MATERIALIZED VIEWS, SHOW SINKS and SHOW RULES. */
#include "base/redact.h"
#include "base/text.h"
#include "stream/rule_engine.h"
#include "stream/run/condition.h"
#include "stream/run/request.h"
#include "stream/run/waiting.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Each of these adds a comma and a cell. */

static void add_text(struct text *sql, const char *text)
{
    char *shown = text && *text ? strdup(text) : NULL;
    sql->failed |= text && *text && !shown;
    text_add(sql, shown ? ", " : ", NULL");
    if (shown) {
        redact_urls(shown);
        text_add_mended(sql, shown);
    }
    free(shown);
}

static void add_count(struct text *sql, int64_t count)
{
    text_add(sql, ", %" PRId64, count);
}

/* In whole numbers, which no locale changes. */
static void add_fraction(struct text *sql, double value)
{
    int exponent = 0;
    double digits = ldexp(frexp(value, &exponent), DBL_MANT_DIG);
    text_add(sql, ", (%" PRId64 " * pow(2, %d))::VARCHAR", (int64_t)digits,
             exponent - DBL_MANT_DIG);
}

static void add_watermark(struct text *sql, struct streams *streams, struct relation *relation)
{
    int64_t tick = relation->time_column < 0 ? TICK_START : streams_watermark(streams, relation);
    if (tick == TICK_START || tick == TICK_END) {
        add_text(sql, tick == TICK_END ? "infinity" : NULL);
        return;
    }
    enum time_kind kind = relation->schema.columns[relation->time_column].time_kind;
    if (kind == TIME_TIMESTAMP)
        text_add(sql, ", try(make_timestamp(%" PRId64 ")::VARCHAR)", tick);
    else if (kind == TIME_WHOLE)
        text_add(sql, ", '%" PRId64 "'", tick);
    else
        add_fraction(sql, tick_to_fraction(tick));
}

static void begin_row(struct text *sql, const struct definition *object)
{
    text_add(sql, ", (%" PRId64, object->id);
    add_text(sql, object->name);
}

static void add_seconds(struct text *sql, int64_t length_us)
{
    text_add(sql, ", %" PRId64 " / 1e6", length_us);
}

/* The priority, the latency and the lag; and then a source's shed rows, or a view's pending ones.
 */
static void add_flow(struct text *sql, const struct streams *streams,
                     const struct relation *relation)
{
    struct flow_status flow;
    streams_flow(streams, relation, &flow);
    add_count(sql, flow.priority);
    if (flow.latency_us)
        add_seconds(sql, flow.latency_us);
    else
        add_text(sql, NULL);
    add_seconds(sql, flow.lag_us);
    add_count(sql, relation->view ? flow.pending_rows : flow.shed_rows);
}

static void add_source(struct text *sql, const struct runtime *runtime, struct relation *source)
{
    struct source_condition condition;
    source_condition_find(runtime, source, &condition);
    begin_row(sql, &source->definition);
    add_text(sql, condition.state);
    add_count(sql, source->next_id - 1);
    add_watermark(sql, runtime->streams, source);
    add_count(sql, source->rejected);
    add_text(sql, condition.fed->definition.url);
    add_text(sql, condition.failure ? condition.failure->message : condition.trouble);
    add_flow(sql, runtime->streams, source);
    text_add(sql, ")");
}

static void add_view(struct text *sql, const struct runtime *runtime, struct relation *view)
{
    begin_row(sql, &view->definition);
    add_text(sql, view_condition(runtime, view));
    add_text(sql, view->in_place ? "in place" : "stream");
    if (view->in_place)
        text_add(sql, ", (SELECT count(*) FROM %s)", view->table);
    else
        add_count(sql, view->next_id - 1);
    add_watermark(sql, runtime->streams, view);
    add_count(sql, (int64_t)streams_state_rows(view));
    add_text(sql, view->failure);
    add_flow(sql, runtime->streams, view);
    text_add(sql, ")");
}

static void add_sink_url(struct text *sql, const char *url)
{
    char *shown = strdup(url);
    sql->failed |= !shown;
    if (shown)
        redact_sink_url(shown);
    add_text(sql, shown);
    free(shown);
}

static void add_sink(struct text *sql, const struct runtime *runtime, const struct definition *sink)
{
    struct sink_status status;
    sink_condition_find(runtime, sink, &status);
    begin_row(sql, sink);
    add_text(sql, status.state);
    add_text(sql, sink_input(runtime->streams, sink)->definition.name);
    if (runtime->sinks) {
        add_count(sql, status.delivered);
        add_count(sql, status.waiting);
    } else {
        text_add(sql, ", NULL, NULL");
    }
    add_sink_url(sql, sink->url);
    add_text(sql, status.trouble);
    text_add(sql, ")");
}

static void add_rule(struct text *sql, const struct runtime *runtime, const struct relation *rule)
{
    const struct streams *streams = runtime->streams;
    struct rule_condition condition;
    rule_condition_find(runtime, rule, &condition);
    const struct definition *sink = condition.sink;
    const struct rule_status own = condition.own;
    begin_row(sql, &rule->definition);
    add_text(sql, condition.state);
    add_text(sql, streams_find_id(streams, rule->definition.parent)->definition.name);
    add_count(sql, own.priority);
    const char *folder = sink ? rule_clip_folder(sink->url) : NULL;
    add_text(sql, own.target ? "insert" : folder ? "save clip" : "notify");
    if (folder)
        add_text(sql, folder);
    else if (sink)
        add_sink_url(sql, sink->url);
    else
        add_text(sql, own.target);
    add_count(sql, rule->next_id - 1);
    add_count(sql, condition.pending);
    text_add(sql, ", (SELECT count(*) FROM " COOLDOWN_TABLE ")", rule->definition.id);
    add_count(sql, *own.trouble ? own.attempts : condition.delivery.attempts);
    add_text(sql, *own.trouble ? own.trouble : condition.delivery.trouble);
    text_add(sql, ")");
}

static void add_rows(struct text *sql, struct runtime *runtime, enum command_noun noun)
{
    struct streams *streams = runtime->streams;
    runtime_lock(runtime);
    for (size_t i = 0; i < streams->relation_count; i++) {
        const struct definition *object = &streams->relations[i]->definition;
        if (noun == NOUN_SOURCE && object->kind == OBJECT_SOURCE)
            add_source(sql, runtime, streams->relations[i]);
        else if (noun == NOUN_VIEW && object->kind == OBJECT_VIEW && !object->temporary &&
                 !object->is_sketch)
            add_view(sql, runtime, streams->relations[i]);
        else if (noun == NOUN_RULE && object->kind == OBJECT_RULE)
            add_rule(sql, runtime, streams->relations[i]);
    }
    for (size_t i = 0; noun == NOUN_SINK && i < streams->sink_count; i++)
        if (sink_input(streams, &streams->sinks[i])->definition.kind != OBJECT_RULE)
            add_sink(sql, runtime, &streams->sinks[i]);
    runtime_unlock(runtime);
}

enum status run_show(const struct request *request, char **sql)
{
    /* A first row, which is left out, gives the columns their types even if it is the only one. */
    static const struct {
        const char *names, *types;
    } listings[] = {
        [NOUN_SOURCE] =
            {"name, state, rows, watermark, rejected, url, trouble, priority, latency_seconds, "
             "lag_seconds, shed_rows",
             "'', '', 0::BIGINT, '', 0::BIGINT, '', '', 0::BIGINT, 0e0, 0e0, 0::BIGINT"},
        [NOUN_VIEW] = {"name, state, kind, rows, watermark, state_rows, trouble, priority, "
                       "latency_seconds, lag_seconds, pending_rows",
                       "'', '', '', 0::BIGINT, '', 0::BIGINT, '', 0::BIGINT, 0e0, 0e0, 0::BIGINT"},
        [NOUN_SINK] = {"name, state, input, delivered, waiting, url, trouble",
                       "'', '', '', 0::BIGINT, 0::BIGINT, '', ''"},
        [NOUN_RULE] = {"name, state, input, priority, action, target, fired, pending, cooling, "
                       "attempts, trouble",
                       "'', '', '', 0::BIGINT, '', '', 0::BIGINT, 0::BIGINT, 0::BIGINT, "
                       "0::BIGINT, ''"},
    };
    enum command_noun noun = request->command->noun;
    enum status status = wait_until_all_open(request->runtime, request->error);
    if (status)
        return status;
    struct text text = {0};
    text_add(&text, "SELECT * EXCLUDE (id) FROM (VALUES (NULL, %s)", listings[noun].types);
    if (runtime_has_streams(request->runtime))
        add_rows(&text, request->runtime, noun);
    text_add(&text, ") listing(id, %s) WHERE id IS NOT NULL ORDER BY id", listings[noun].names);
    *sql = text_take(&text);
    return *sql ? STATUS_OK : error_no_memory(request->error);
}
