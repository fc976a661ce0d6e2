#include "stream/run/execution.h"

#include "db/room.h"
#include "sql/error_place.h"
#include "stream/run/attribute_hint.h"
#include "stream/run/catching_up.h"
#include "stream/run/emission.h"
#include "stream/run/labels.h"
#include "stream/run/plain.h"
#include "stream/run/sketches.h"
#include "stream/run/waiting.h"

#include <stdlib.h>
#include <string.h>

struct execution {
    struct runtime *runtime;
    struct statement *statement; /* NULL if there was nothing for DuckDB to give */
    struct emission *emission;   /* until it ends */
    bool is_live;
    struct rule_effects effects;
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
    /* A rule sees only what comes after it, which a view's backlog has not. */
    const char *input = request->command->noun == NOUN_RULE ? request->command->input.name : NULL;
    const struct relation *view =
        !status && input ? streams_find(request->runtime->streams, input) : NULL;
    if (view && view->view)
        status = wait_until_current(request->runtime, view->definition.id, request->error);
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
        note_effects_on_rules(&execution->effects, request->tokens, false);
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
        return request->command->noun == NOUN_SKETCH ? run_show_sketches(request, sql)
                                                     : run_show(request, sql);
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
        status = run_plain(&request, length, &execution->effects, &execution->statement);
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
    if (execution->effects.may_redefine) {
        runtime_lock(runtime);
        rules_replan(runtime->rules);
        runtime_unlock(runtime);
    }
    if (execution->effects.may_mend && rules_are_failing(runtime->rules))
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
