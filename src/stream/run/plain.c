#include "stream/run/plain.h"

#include "db/room.h"
#include "stream/run/catching_up.h"
#include "stream/run/lineage.h"
#include "stream/run/waiting.h"
#include "stream/run/writes.h"

#include <stdlib.h>

static bool imports(const struct tokens *tokens)
{
    static const char *const verbs[] = {"import", "copy", NULL};
    return token_is_any(tokens, 0, verbs) &&
           (token_is(tokens, 1, "from") || token_is(tokens, 1, "database"));
}

/* The engine would have to be opened anew, under the other sessions' feet. */
static enum status check_import(const struct request *request)
{
    if (!imports(request->tokens) || !request->runtime->shared->parts_stay)
        return STATUS_OK;
    error_format(request->error, STATUS_SQL,
                 "a whole database cannot be imported or copied while several sessions share it");
    error_hint(request->error, "stop the server, and run this with sightline --db");
    return request_blame(request, 0);
}

static void note_session_changes(struct runtime *runtime, const struct tokens *tokens)
{
    static const char *const beginnings[] = {"begin", "start", NULL};
    static const char *const temporary[] = {"temp", "temporary", NULL};
    runtime->may_be_in_transaction |= token_is_any(tokens, 0, beginnings);
    runtime->imported |= imports(tokens);
    runtime->may_have_temporaries |=
        token_is(tokens, 0, "create") && find_top_level(tokens, 0, temporary) < tokens->count;
}

/* The warning that a view had stopped went to an earlier process. */
static void warn_of_stale_views(struct runtime *runtime, const struct tokens *tokens)
{
    const struct streams *streams = runtime->streams;
    if (!runtime_try_turn(runtime))
        return;
    runtime_lock(runtime);
    bool *stale = lineage_start(streams, NULL);
    for (size_t i = 0; stale && i < streams->relation_count; i++)
        stale[i] = streams->relations[i]->failure != NULL;
    if (stale)
        lineage_mark_readers(streams, stale);
    for (size_t i = 0; stale && i < streams->relation_count; i++)
        if (stale[i] && streams->relations[i]->view &&
            tokens_mention(tokens, streams->relations[i]->definition.name))
            monitor_warn(&runtime->session->monitor, WARNING_NOTICE,
                         "%s is out of date, since %s has stopped; see SHOW MATERIALIZED VIEWS",
                         streams->relations[i]->definition.name,
                         streams->relations[i]->failure ? "it" : "a view that it reads");
    runtime_unlock(runtime);
    session_end_turn(runtime->session);
    free(stale);
}

void note_effects_on_rules(struct rule_effects *effects, const struct tokens *tokens, bool writes)
{
    static const char *const redefining[] = {"create", "drop",   "alter",  "commit",  "end",
                                             "import", "attach", "detach", "refresh", NULL};
    effects->may_redefine = token_is_any(tokens, 0, redefining) ||
                            (token_is(tokens, 0, "copy") && token_is(tokens, 1, "from"));
    effects->may_mend = effects->may_redefine || writes || token_is(tokens, 0, "execute") ||
                        token_is(tokens, 0, "rollback") || token_is(tokens, 0, "abort");
}

void let_rules_catch_up(struct runtime *runtime)
{
    if (runtime->rules && rules_are_behind(runtime->rules) && runtime->origin != ORIGIN_TERMINAL)
        retry_rules(runtime);
}

static bool may_write_any(const struct tokens *tokens, const struct write_target *target)
{
    static const char *const unseen[] = {"commit", "end", "execute", NULL};
    return target->kind == WRITE_SCHEMA || token_is_any(tokens, 0, unseen);
}

/* A rule's commit would fail if the user's came in the middle of it, and changed its table. */
static bool pause_rules_for(struct runtime *runtime, const struct tokens *tokens,
                            const struct write_target *target)
{
    bool writes_any = may_write_any(tokens, target);
    if (!runtime->sinks || (!target->kind && !writes_any))
        return false;
    runtime_lock(runtime);
    bool pauses = rules_insert_into(runtime->rules, writes_any ? NULL : target->name.name);
    if (pauses)
        rules_pause(runtime->rules, true);
    runtime_unlock(runtime);
    return pauses;
}

static enum status run_in_duckdb(const struct request *request, const struct write_target *target,
                                 size_t length, const struct rule_effects *effects,
                                 struct statement **statement)
{
    struct runtime *runtime = request->runtime;
    bool paused = pause_rules_for(runtime, request->tokens, target);
    /* Until a table has been dropped, no view may begin to read it. */
    bool keeps_turn = target->kind == WRITE_DROP;
    size_t turns = keeps_turn ? 0 : session_yield_turn(runtime->session);
    enum status status =
        statement_start(runtime->session, request->tokens->text, length, statement, request->error);
    if (!keeps_turn)
        session_resume_turn(runtime->session, turns);
    if (paused) {
        runtime_lock(runtime);
        if (effects->may_redefine)
            rules_replan(runtime->rules);
        rules_pause(runtime->rules, false);
        runtime_unlock(runtime);
    }
    return status;
}

/* What frees room, or takes next to none, works on a full disk. */
static enum status check_room(const struct request *request, const struct write_target *target)
{
    static const char *const adding[] = {"merge", "import", NULL};
    static const char *const tables[] = {"table", "index", NULL};
    const struct tokens *tokens = request->tokens;
    struct db *db = request->runtime->session->db;
    bool makes_table = token_is(tokens, 0, "create") && target->kind &&
                       find_top_level(tokens, 0, tables) < target->name.first;
    if (target->kind == WRITE_INSERT || makes_table || token_is_any(tokens, 0, adding))
        return db_check_room(db, request->error);
    return target->kind ? db_check_sound(db, request->error) : STATUS_OK;
}

enum status run_plain(const struct request *request, size_t length, struct rule_effects *effects,
                      struct statement **statement)
{
    struct runtime *runtime = request->runtime;
    struct write_target target;
    struct relation *source = NULL;
    if (check_import(request))
        return STATUS_SQL;
    note_session_changes(runtime, request->tokens);
    enum status status = write_target_find(request->tokens, &target, request->error);
    bool needs_turn = !status && (target.kind || may_write_any(request->tokens, &target));
    if (needs_turn && runtime_take_turn(runtime, request->error)) {
        qualified_name_free(&target.name);
        return request->error->status;
    }
    if (!status)
        status = guard_write(request, &target, &source);
    int64_t source_id = source ? source->definition.id : 0;
    if (!status)
        status = check_room(request, &target);
    if (!status)
        status = wait_before(runtime, request->tokens, &target, request->error);
    if (!status)
        status = script_waits_for_views(runtime, request->error);
    if (!status && source && !streams_find_id(runtime->streams, source_id))
        status = inlet_refuse_dropped(request->error);
    let_rules_catch_up(runtime);
    note_effects_on_rules(effects, request->tokens, target.kind && !source);
    if (!status && runtime->shared->had_stopped_views)
        warn_of_stale_views(runtime, request->tokens);
    if (!status)
        status = source ? run_insert(request, &target, source)
                        : run_in_duckdb(request, &target, length, effects, statement);
    if (!status && source)
        wait_after_insert(runtime, source_id);
    if (needs_turn)
        session_end_turn(runtime->session);
    qualified_name_free(&target.name);
    return status;
}
