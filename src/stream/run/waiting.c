#include "stream/run/waiting.h"

#include "base/clock.h"
#include "stream/run/catching_up.h"
#include "stream/run/idleness.h"
#include "stream/run/lineage.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_opening(const struct inlet *inlet)
{
    return inlet->reader && reader_state(inlet->reader) == READER_OPENING;
}

/* Of one that is open. */
static bool is_reading(const struct inlet *inlet, enum source_ending ending)
{
    return inlet_is_reading(inlet) && !is_opening(inlet) && reader_ending(inlet->reader) == ending;
}

/* A server's requests wait for no source but their statement's own. */
static bool waits_for_others(const struct runtime *runtime)
{
    return runtime == runtime->shared->first || runtime->origin != ORIGIN_TERMINAL;
}

/* Nor does a script that has joined wait for what other sessions began. */
static bool concerns(const struct runtime *runtime, const struct inlet *inlet)
{
    return runtime == runtime->shared->first || inlet->owner == runtime;
}

/* After a failure the inlet may have gone. */
static enum status wait_while(struct runtime *runtime, struct inlet *inlet,
                              bool (*holds)(const struct inlet *), bool *dropped,
                              struct error *error)
{
    enum status status = STATUS_OK;
    inlet_hold(inlet);
    while (!status && holds(inlet))
        status = runtime_sleep(runtime, INT64_MAX, error);
    *dropped = !inlet_let_go(inlet);
    return status;
}

enum status wait_until_open(struct runtime *runtime, struct inlet *inlet, struct error *error)
{
    bool dropped = false;
    enum status status = wait_while(runtime, inlet, is_opening, &dropped, error);
    return dropped ? inlet_refuse_dropped(error) : status;
}

/* The list may change during each wait, so it is searched anew. */
static struct inlet *find_inlet(const struct runtime *runtime, bool (*holds)(const struct inlet *))
{
    for (size_t i = 0; i < runtime->shared->inlet_count; i++)
        if (concerns(runtime, runtime->shared->inlets[i]) && holds(runtime->shared->inlets[i]))
            return runtime->shared->inlets[i];
    return NULL;
}

enum status wait_until_all_open(struct runtime *runtime, struct error *error)
{
    enum status status = STATUS_OK;
    while (!status && waits_for_others(runtime) && find_inlet(runtime, is_opening))
        status = runtime_sleep(runtime, INT64_MAX, error);
    return status;
}

static enum status wait_until_ended(struct runtime *runtime, struct inlet *inlet, bool *dropped,
                                    struct error *error)
{
    bool was_awaited = atomic_exchange(&inlet->link.awaited, true);
    enum status status = wait_while(runtime, inlet, inlet_is_reading, dropped, error);
    if (!*dropped)
        atomic_store(&inlet->link.awaited, was_awaited);
    return status;
}

enum status start_and_wait(struct runtime *runtime, struct inlet *inlet, struct error *error)
{
    bool dropped = false;
    atomic_store(&inlet->link.awaited, true);
    inlet_start(runtime, inlet);
    enum status status = wait_while(runtime, inlet, is_opening, &dropped, error);
    if (!status && !dropped && is_reading(inlet, SOURCE_FINITE))
        status = wait_until_ended(runtime, inlet, &dropped, error);
    if (dropped)
        return inlet_refuse_dropped(error);
    atomic_store(&inlet->link.awaited, false);
    return status;
}

static bool is_reading_finite(const struct inlet *inlet)
{
    return is_reading(inlet, SOURCE_FINITE);
}

enum status wait_for_finite(struct runtime *runtime, struct error *error)
{
    enum status status = wait_until_all_open(runtime, error);
    while (!status && waits_for_others(runtime)) {
        struct inlet *inlet = find_inlet(runtime, is_reading_finite);
        if (!inlet)
            break;
        bool dropped = false;
        status = wait_until_ended(runtime, inlet, &dropped, error);
        if (!status && !dropped && inlet_failure(inlet))
            status = inlet_tell_failure(inlet, error);
        retention_run(runtime->retention);
    }
    return status;
}

static struct inlet *find_own_paced(const struct runtime *runtime)
{
    for (size_t i = 0; i < runtime->shared->inlet_count; i++) {
        struct inlet *inlet = runtime->shared->inlets[i];
        if (inlet->owner == runtime && is_reading(inlet, SOURCE_PACED))
            return inlet;
    }
    return NULL;
}

static void start_deferred(struct runtime *runtime)
{
    atomic_store(&runtime->shared->has_deferred, false);
    for (size_t i = 0; i < runtime->shared->inlet_count; i++) {
        struct inlet *inlet = runtime->shared->inlets[i];
        if (inlet->deferred)
            inlet_start(runtime, inlet);
        inlet->deferred = false;
    }
}

static enum status wait_for_own(struct runtime *runtime, struct error *error)
{
    for (size_t i = 0; i < runtime->shared->inlet_count; i++)
        if (runtime->shared->inlets[i]->owner == runtime)
            inlet_start(runtime, runtime->shared->inlets[i]);
    enum status status = wait_for_finite(runtime, error);
    if (runtime->origin == ORIGIN_TERMINAL)
        return status;
    for (bool dropped = false; !status;) {
        struct inlet *inlet = find_own_paced(runtime);
        if (!inlet)
            break;
        status = wait_until_ended(runtime, inlet, &dropped, error);
    }
    retention_run(runtime->retention);
    return status;
}

static bool may_need_waiting(const struct runtime *runtime, const struct inlet *inlet)
{
    if (!concerns(runtime, inlet))
        return false;
    if (is_opening(inlet))
        return true;
    if (is_reading(inlet, SOURCE_FINITE) || (inlet->owner == runtime && inlet->paused))
        return true;
    return inlet->owner == runtime && runtime->origin != ORIGIN_TERMINAL &&
           (is_reading(inlet, SOURCE_PACED) || (inlet_failure(inlet) && !inlet->failure_told));
}

static bool has_any_to_wait_for(const struct runtime *runtime)
{
    for (size_t i = 0; waits_for_others(runtime) && i < runtime->shared->inlet_count; i++)
        if (may_need_waiting(runtime, runtime->shared->inlets[i]))
            return true;
    return false;
}

/* Sources and materialized views are plain views to DuckDB, and other views or macros may read
 * them. Each name is between two line ends. */
static enum status list_ways_to_streams(struct runtime *runtime, char **names, struct error *error)
{
    return db_select_text(
        runtime->session->db,
        "SELECT chr(10) || string_agg(name, chr(10)) || chr(10) FROM ("
        "SELECT view_name AS name FROM duckdb_views() WHERE NOT internal UNION ALL "
        "SELECT function_name FROM duckdb_functions() "
        "WHERE NOT internal AND function_type IN ('macro', 'table_macro') UNION ALL "
        "SELECT unnest(['rejected', 'query', 'query_table']))",
        NULL, names, error);
}

static bool is_listed(const char *names, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = strchr(names, '\n'); at; at = strchr(at + 1, '\n'))
        if (strncasecmp(at + 1, name, length) == 0 && at[1 + length] == '\n')
            return true;
    return false;
}

static enum status mentions_streams(struct runtime *runtime, const struct tokens *tokens,
                                    const struct write_target *target, bool *mentions,
                                    struct error *error)
{
    char *names = NULL;
    enum status status = list_ways_to_streams(runtime, &names, error);
    for (size_t i = 0; !status && !*mentions && i < tokens->count; i++) {
        bool is_target = target->kind && i >= target->name.first && i < target->name.end;
        char *name = is_target ? NULL : token_name(tokens, i);
        *mentions = name && is_listed(names, name);
        free(name);
    }
    free(names);
    return status;
}

static enum status reads_streams(struct runtime *runtime, const struct tokens *tokens,
                                 const struct write_target *target, bool *reads,
                                 struct error *error)
{
    static const char *const unseen[] = {"execute", "export", NULL};
    static const char *const queries[] = {"select", "from",  "with",    "values",    "table",
                                          "(",      "pivot", "unpivot", "summarize", NULL};
    static const char *const with_rows[] = {"insert", "copy", "update",  "delete", "merge",
                                            "call",   "set",  "explain", NULL};
    static const char *const made[] = {"table", "view", "macro", "function", NULL};
    static const char *const query_starts[] = {"as", NULL};
    bool is_query = token_is_any(tokens, 0, queries);
    /* The shell's own queries, for completion, must neither start a source nor wait for one. */
    *reads = token_is_any(tokens, 0, unseen) ||
             (is_query && !target->kind && runtime->origin != ORIGIN_TERMINAL);
    bool fills_table = token_is(tokens, 0, "create") &&
                       token_is(tokens, find_top_level(tokens, 0, made), "table") &&
                       find_top_level(tokens, 0, query_starts) < tokens->count;
    if (*reads || !(is_query || fills_table || token_is_any(tokens, 0, with_rows)))
        return STATUS_OK;
    return mentions_streams(runtime, tokens, target, reads, error);
}

static enum status wait_if_reading(struct runtime *runtime, const struct tokens *tokens,
                                   const struct write_target *target, struct error *error)
{
    bool reads = false;
    enum status status = runtime->shared->has_deferred || has_any_to_wait_for(runtime)
                             ? reads_streams(runtime, tokens, target, &reads, error)
                             : STATUS_OK;
    if (status || !reads)
        return status;
    start_deferred(runtime);
    if (!waits_for_others(runtime))
        return STATUS_OK;
    status = wait_for_own(runtime, error);
    return status || runtime->origin == ORIGIN_TERMINAL ? status
                                                        : inlets_take_failure(runtime, error);
}

enum status wait_before(struct runtime *runtime, const struct tokens *tokens,
                        const struct write_target *target, struct error *error)
{
    if (!runtime->sinks || (!waits_for_others(runtime) && !runtime->shared->has_deferred))
        return STATUS_OK;
    if (session_take_turn(runtime->session, error))
        return error->status;
    enum status status = wait_if_reading(runtime, tokens, target, error);
    session_end_turn(runtime->session);
    return status;
}

static void point_out_endless(struct runtime *runtime)
{
    for (size_t i = 0; i < runtime->shared->inlet_count; i++) {
        const struct inlet *inlet = runtime->shared->inlets[i];
        if (inlet->owner == runtime && !inlet->waited_for && is_reading(inlet, SOURCE_ENDLESS))
            monitor_warn(&runtime->session->monitor, WARNING_NOTICE,
                         "the source %s has no end, and stops with the script; "
                         "to keep it running, end the script with WAIT",
                         inlet->source->definition.name);
    }
}

enum status wait_at_end(struct runtime *runtime, struct error *error)
{
    if (runtime->origin == ORIGIN_TERMINAL) {
        inlets_disown(runtime); /* the user has seen all that there is to tell */
        return STATUS_OK;
    }
    enum status status = wait_for_own(runtime, error);
    if (!status && runtime == runtime->shared->first)
        point_out_endless(runtime);
    return status;
}

static bool is_anything_moving(struct runtime *runtime)
{
    for (size_t i = 0; i < runtime->shared->inlet_count; i++)
        if (inlet_is_reading(runtime->shared->inlets[i]))
            return true;
    return idleness_follows_clock(runtime);
}

static enum status tell_any_failure(struct runtime *runtime, struct error *error)
{
    for (size_t i = 0; i < runtime->shared->inlet_count; i++)
        if (inlet_failure(runtime->shared->inlets[i]))
            return inlet_tell_failure(runtime->shared->inlets[i], error);
    return STATUS_OK;
}

static enum status blame_view(const struct definition *reader, const struct relation *stopped,
                              struct error *error)
{
    return error_set(error, STATUS_SQL,
                     "the %s %s lacks rows, since the materialized view %s has stopped: %s",
                     reader->kind == OBJECT_RULE ? "rule" : "sink", reader->name,
                     stopped->definition.name, stopped->failure);
}

static enum status check_readers(const struct streams *streams, const struct relation *stopped,
                                 struct error *error)
{
    bool *stale = lineage_start(streams, stopped);
    if (!stale)
        return error_no_memory(error);
    lineage_mark_readers(streams, stale);
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < streams->relation_count; i++)
        if (stale[i] && streams->relations[i]->definition.kind == OBJECT_RULE)
            status = blame_view(&streams->relations[i]->definition, stopped, error);
    for (size_t i = 0; !status && i < streams->sink_count; i++)
        if (lineage_reads_marked(streams, &streams->sinks[i], stale))
            status = blame_view(&streams->sinks[i], stopped, error);
    free(stale);
    return status;
}

void retry_rules(struct runtime *runtime)
{
    if (!runtime->sinks || !(rules_are_behind(runtime->rules) || rules_are_failing(runtime->rules)))
        return;
    rules_hold_back(runtime->rules, true); /* on this thread, the user can cancel them */
    runtime_lock(runtime);
    rules_retry(runtime->rules);
    runtime_unlock(runtime);
    rules_hold_back(runtime->rules, false);
}

enum status check_outlets(struct runtime *runtime, bool only_new, struct error *error)
{
    const struct streams *streams = runtime->streams;
    runtime_lock(runtime);
    enum status status = rules_check(runtime->rules, only_new, error);
    for (size_t i = 0; !status && i < streams->relation_count; i++)
        if (streams->relations[i]->failure && (streams->relations[i]->just_stopped || !only_new))
            status = check_readers(streams, streams->relations[i], error);
    runtime_unlock(runtime);
    return status;
}

enum status wait_for_all(struct runtime *runtime, int64_t limit_us, struct error *error)
{
    const struct monitor *monitor = &runtime->session->monitor;
    if (!runtime->sinks)
        return STATUS_OK;
    int64_t deadline_us = limit_us == INT64_MAX ? INT64_MAX : clock_monotonic_us() + limit_us;
    for (size_t i = 0; i < runtime->shared->inlet_count; i++) {
        inlet_start(runtime, runtime->shared->inlets[i]);
        runtime->shared->inlets[i]->waited_for = true;
    }
    enum status status = STATUS_OK;
    while (!status && is_anything_moving(runtime) && clock_monotonic_us() < deadline_us) {
        status = sinks_check(runtime->sinks, error);
        if (!status)
            status = runtime_sleep(runtime, deadline_us, error);
    }
    if (!status)
        status = wait_for_views(runtime, 0, deadline_us, error);
    retry_rules(runtime);
    size_t turns = session_yield_turn(runtime->session);
    if (!status)
        status = sinks_drain(runtime->sinks, DRAIN_FOREVER, monitor->cancelled, deadline_us, error);
    session_resume_turn(runtime->session, turns);
    if (status == STATUS_INTERRUPTED && !monitor_cancelled(monitor))
        status = STATUS_OK; /* the time is up */
    if (!status)
        status = tell_any_failure(runtime, error);
    return status ? status : check_outlets(runtime, false, error);
}
