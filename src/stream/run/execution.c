#include "stream/run/execution.h"

#include "db/room.h"
#include "sql/error_place.h"
#include "stream/run/attribute_hint.h"
#include "stream/run/catching_up.h"
#include "stream/run/emission.h"
#include "stream/run/labels.h"
#include "stream/run/lineage.h"
#include "stream/run/waiting.h"
#include "stream/run/writes.h"

#include <stdlib.h>
#include <string.h>

struct execution {
    struct runtime *runtime;
    struct statement *statement; /* NULL if there was nothing for DuckDB to give */
    struct emission *emission;   /* until it ends */
    bool is_live;
    bool may_mend, may_redefine; /* what a rule fails on; what rules were planned for */
};

/* Takes `sql`, which is ours, so that no position in it means anything to the user. */
static enum status start_own_query(struct execution *execution, char *sql, struct error *error)
{
    struct statement *statement = NULL;
    enum status status =
        statement_start(execution->runtime->session, sql, strlen(sql), &statement, error);
    free(sql);
    if (status) {
        error->position = -1;
        return status;
    }
    statement_free(execution->statement);
    execution->statement = statement;
    return STATUS_OK;
}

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

static void note_effects_on_rules(struct execution *execution, const struct tokens *tokens,
                                  bool writes)
{
    static const char *const redefining[] = {"create", "drop",   "alter",  "commit",  "end",
                                             "import", "attach", "detach", "refresh", NULL};
    execution->may_redefine = token_is_any(tokens, 0, redefining) ||
                              (token_is(tokens, 0, "copy") && token_is(tokens, 1, "from"));
    execution->may_mend = execution->may_redefine || writes || token_is(tokens, 0, "execute") ||
                          token_is(tokens, 0, "rollback") || token_is(tokens, 0, "abort");
}

/* The shell waits for none. */
static void let_rules_catch_up(struct runtime *runtime)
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

static enum status run_in_duckdb(struct execution *execution, const struct request *request,
                                 const struct write_target *target, size_t length)
{
    struct runtime *runtime = execution->runtime;
    bool paused = pause_rules_for(runtime, request->tokens, target);
    /* Until a table has been dropped, no view may begin to read it. */
    bool keeps_turn = target->kind == WRITE_DROP;
    size_t turns = keeps_turn ? 0 : session_yield_turn(runtime->session);
    enum status status = statement_start(runtime->session, request->tokens->text, length,
                                         &execution->statement, request->error);
    if (!keeps_turn)
        session_resume_turn(runtime->session, turns);
    if (paused) {
        runtime_lock(runtime);
        if (execution->may_redefine)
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

static enum status run_plain(struct execution *execution, const struct request *request,
                             size_t length)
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
    note_effects_on_rules(execution, request->tokens, target.kind && !source);
    if (!status && runtime->shared->had_stopped_views)
        warn_of_stale_views(runtime, request->tokens);
    if (!status)
        status = source ? run_insert(request, &target, source)
                        : run_in_duckdb(execution, request, &target, length);
    if (!status && source)
        wait_after_insert(runtime, source_id);
    if (needs_turn)
        session_end_turn(runtime->session);
    qualified_name_free(&target.name);
    return status;
}

/* DROP and SHOW do not wait, so that a source that takes too long can be seen and removed. */
static enum status prepare_change(const struct request *request)
{
    static const char *const names[] = {
        [COMMAND_CREATE] = "this CREATE",   [COMMAND_DROP] = "this DROP",
        [COMMAND_ADVANCE] = "ALTER SOURCE", [COMMAND_RESUME] = "RESUME",
        [COMMAND_REFRESH] = "REFRESH",      [COMMAND_EMIT] = "EMIT CHANGES",
        [COMMAND_ENABLE] = "ALTER RULE",    [COMMAND_DISABLE] = "ALTER RULE",
        [COMMAND_SET] = "this ALTER",       [COMMAND_RESET] = "this ALTER",
        [COMMAND_RELOAD] = "RELOAD",        [COMMAND_DEPLOY] = "DEPLOY",
    };
    enum command_verb verb = request->command->verb;
    enum status status = runtime_prepare(request->runtime, names[verb], request->error);
    if (!status && verb == COMMAND_REFRESH)
        status = db_check_room(request->runtime->session->db, request->error);
    return status || verb == COMMAND_DROP ? status
                                          : wait_for_finite(request->runtime, request->error);
}

static enum status run_change(struct execution *execution, const struct request *request,
                              char **sql)
{
    enum command_verb verb = request->command->verb;
    enum status status = prepare_change(request);
    if (status)
        return status;
    if (request->command->noun != NOUN_RULE && (verb == COMMAND_CREATE || verb == COMMAND_REFRESH))
        note_effects_on_rules(execution, request->tokens, false);
    if (verb == COMMAND_CREATE)
        return run_create(request);
    if (verb == COMMAND_DROP)
        return run_drop(request);
    if (verb == COMMAND_DEPLOY)
        return run_deploy(request, sql);
    execution->is_live = verb == COMMAND_EMIT;
    return execution->is_live ? emission_open(request, &execution->emission, sql)
                              : run_alter(request);
}

/* Gives a query for the statement's rows, if it has any. */
static enum status run_command(struct execution *execution, const struct request *request,
                               char **sql)
{
    switch (request->command->verb) {
    case COMMAND_NONE:
        return STATUS_OK;
    case COMMAND_WAIT:
        return wait_for_all(request->runtime, request->command->limit, request->error);
    case COMMAND_SHOW:
        return run_show(request, sql);
    case COMMAND_SHOW_CAMERAS:
        return run_show_cameras(request, sql);
    case COMMAND_SHOW_CREATE:
    case COMMAND_DESCRIBE:
    case COMMAND_EXPLAIN:
        return run_describe(request, sql);
    default:
        return run_change(execution, request, sql);
    }
}

/* A rule that takes too long can be stopped without waiting for it. */
static bool stops_rules(const struct command *command)
{
    return command->verb == COMMAND_DROP || command->verb == COMMAND_DISABLE;
}

static enum status run_after_rules(struct execution *execution, const struct request *request,
                                   char **sql)
{
    struct runtime *runtime = execution->runtime;
    if (!runtime->rules)
        return run_command(execution, request, sql);
    if (!stops_rules(request->command)) {
        let_rules_catch_up(runtime);
        return run_command(execution, request, sql);
    }
    rules_hold_back(runtime->rules, true);
    enum status status = run_command(execution, request, sql);
    rules_hold_back(runtime->rules, false);
    return status;
}

static enum status run_in_turn(struct execution *execution, const struct request *request,
                               char **sql)
{
    struct session *session = execution->runtime->session;
    if (request->command->verb == COMMAND_NONE) {
        let_rules_catch_up(execution->runtime);
        return STATUS_OK;
    }
    if (request->command->verb == COMMAND_BACKUP)
        return run_backup(request, sql);
    if (stops_rules(request->command) ? session_take_turn(session, request->error)
                                      : runtime_take_turn(execution->runtime, request->error))
        return request->error->status;
    enum status status = run_after_rules(execution, request, sql);
    session_end_turn(session);
    return status;
}

static enum status run(struct execution *execution, const struct tokens *tokens, size_t length,
                       struct error *error)
{
    struct command command;
    struct request request = {execution->runtime, tokens, &command, error};
    struct access_pass pass = {.runtime = execution->runtime};
    char *sql = NULL;
    enum status status = command_parse(tokens, &command, error);
    if (!status)
        status = access_begin(execution->runtime, tokens, &command, &pass, error);
    if (!status)
        status = run_in_turn(execution, &request, &sql);
    if (status && command.verb != COMMAND_DEPLOY)
        place_command_error(tokens, error);
    else if (!status && sql)
        status = start_own_query(execution, sql, error);
    else if (!status && (command.verb == COMMAND_NONE || command.verb == COMMAND_DESCRIBE))
        status = run_plain(execution, &request, length);
    status = access_end(&pass, status, error);
    if (status)
        hint_at_attributes(execution->runtime, tokens, error);
    else
        warn_of_missing_labels(&request);
    command_free(&command);
    return status;
}

static enum status name_cancellation(const struct runtime *runtime, enum status status,
                                     struct error *error)
{
    return status && monitor_cancelled(&runtime->session->monitor) ? error_interrupted(error)
                                                                   : status;
}

enum status execution_start(struct runtime *runtime, const char *text, size_t length,
                            struct execution **execution, struct error *error)
{
    struct execution *started = calloc(1, sizeof *started);
    if (!started)
        return error_no_memory(error);
    started->runtime = runtime;
    runtime->finished = false;
    struct tokens tokens = {0};
    enum status status = runtime_refresh(runtime, error);
    if (!status)
        status = tokens_read(text, length, &tokens, error);
    if (!status && tokens.count > 0)
        status = run(started, &tokens, length, error);
    tokens_free(&tokens);
    if (status)
        execution_free(started);
    else
        *execution = started;
    return name_cancellation(runtime, status, error);
}

struct db_query *execution_query(const struct execution *execution)
{
    return execution->statement ? statement_query(execution->statement) : NULL;
}

bool execution_is_live(const struct execution *execution)
{
    return execution->is_live;
}

static enum status fetch_live(struct execution *execution, size_t *rows, struct error *error)
{
    enum status status = statement_fetch(execution->statement, rows, error);
    while (!status && *rows == 0) {
        char *sql = NULL;
        status = emission_next(execution->emission, &sql, error);
        if (!sql)
            break;
        status = start_own_query(execution, sql, error);
        if (!status)
            status = statement_fetch(execution->statement, rows, error);
    }
    if (status == STATUS_SQL) /* its table may have gone */
        status = emission_check(execution->emission, error) ? error->status : status;
    if (status)
        error->position = -1;
    if (*rows == 0) {
        emission_close(execution->emission);
        execution->emission = NULL;
    }
    return name_cancellation(execution->runtime, status, error);
}

enum status execution_fetch(struct execution *execution, size_t *rows, struct error *error)
{
    *rows = 0;
    if (execution->emission)
        return fetch_live(execution, rows, error);
    return execution->statement ? statement_fetch(execution->statement, rows, error) : STATUS_OK;
}

static void tell_rules(const struct execution *execution)
{
    struct runtime *runtime = execution->runtime;
    if (execution->may_redefine) {
        runtime_lock(runtime);
        rules_replan(runtime->rules);
        runtime_unlock(runtime);
    }
    if (execution->may_mend && rules_are_failing(runtime->rules))
        retry_rules(runtime);
}

/* A rule that the user has just cancelled must not take the lock before the statement ends. */
static void tidy_up(const struct execution *execution)
{
    struct runtime *runtime = execution->runtime;
    if (!session_is_first(runtime->session)) {
        tell_rules(execution);
        return;
    }
    bool holds_back = monitor_cancelled(&runtime->session->monitor);
    if (holds_back)
        rules_hold_back(runtime->rules, true);
    tell_rules(execution);
    atomic_store(&runtime->awaits_lock, true);
    retention_run(runtime->retention);
    atomic_store(&runtime->awaits_lock, false);
    if (holds_back)
        rules_hold_back(runtime->rules, false);
}

void execution_abandon(struct execution *execution)
{
    if (execution->statement)
        statement_abandon(execution->statement);
}

void execution_free(struct execution *execution)
{
    if (!execution)
        return;
    statement_free(execution->statement);
    emission_close(execution->emission);
    runtime_stop_listening(execution->runtime);
    if (execution->runtime->sinks)
        tidy_up(execution);
    free(execution);
}
