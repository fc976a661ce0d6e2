/* DEPLOY. All steps are planned before any is taken, so that a refusal leaves everything as it was.
 * Each is then a statement with a commit of its own; what a failure or a crash leaves undone, the
 * next deploy does. */
#include "base/array.h"
#include "db/room.h"
#include "sql/error_place.h"
#include "sql/secrets.h"
#include "sql/write_target.h"
#include "stream/run/deploy/step.h"
#include "stream/run/execution.h"
#include "stream/run/inlets.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_STEPS = 10000,
};

static const char *const action_names[] = {
    [ACTION_UNCHANGED] = "unchanged", [ACTION_KEPT] = "kept",         [ACTION_CREATED] = "created",
    [ACTION_ALTERED] = "altered",     [ACTION_REPLACED] = "replaced", [ACTION_DROPPED] = "dropped",
    [ACTION_RELOADED] = "reloaded",   [ACTION_SET] = "set",
};

enum status step_identify(struct step *step, const char *kind, const char *name,
                          struct error *error)
{
    free(step->name);
    step->name = name ? strdup(name) : NULL;
    step->kind = step->name ? kind : NULL;
    return step->name ? STATUS_OK : error_no_memory(error);
}

enum status step_refuse(struct step *step, struct error *error, const char *format, ...)
{
    struct text message = {0};
    va_list values;
    va_start(values, format);
    text_add_va(&message, format, values);
    va_end(values);
    error_format(error, STATUS_SQL, "%s", message.failed ? format : message.bytes);
    text_free(&message);
    step->is_refused = true;
    return STATUS_SQL;
}

static enum status add_step(struct deployment *deployment, const char *text, size_t length,
                            size_t start)
{
    struct error *error = deployment->error;
    if (!ARRAY_RESERVE(deployment->steps, deployment->capacity, deployment->count + 1))
        return error_no_memory(error);
    struct step *step = &deployment->steps[deployment->count++];
    *step = (struct step){.start = start};
    if (deployment->count > MAX_STEPS)
        return error_set(error, STATUS_LIMIT, "a deploy may have %d statements at most", MAX_STEPS);
    enum status status = parsed_read(&step->statement, text, length, error);
    if (!status && step->statement.tokens.count == 0)
        parsed_free(&deployment->steps[--deployment->count].statement);
    return status;
}

static enum status split(struct deployment *deployment, const char *script)
{
    enum status status = STATUS_OK;
    size_t total = strlen(script);
    for (size_t start = 0, length = 0; !status && start < total; start += length) {
        length = sql_statement_length(script + start, total - start);
        length = length ? length : total - start;
        status = add_step(deployment, script + start, length, start);
    }
    return status;
}

static bool drops(const struct step *step)
{
    return token_is(&step->statement.tokens, 0, "drop");
}

static enum status plan_step(const struct deployment *deployment, struct step *step)
{
    static const char *const exists[] = {"exists", NULL};
    const struct tokens *tokens = &step->statement.tokens;
    enum command_verb verb = step->statement.command.verb;
    text_free(&step->detail);
    free(step->name);
    *step = (struct step){.start = step->start, .statement = step->statement};
    if (drops(step) && find_top_level(tokens, 0, exists) == tokens->count)
        return step_refuse(step, deployment->error,
                           "this DROP would fail at the next deploy; write IF EXISTS");
    if (verb == COMMAND_CREATE || verb == COMMAND_DROP)
        return plan_stream_step(deployment, step);
    enum status status = plan_site_step(deployment, step);
    return status || step->kind ? status : plan_plain_step(deployment, step);
}

/* By any name or string that starts as the other's name does, as a source's companions do. */
static bool may_mention(const struct tokens *tokens, const struct step *other)
{
    const char *dot = strrchr(other->name, '.');
    const char *name = dot ? dot + 1 : other->name;
    const char *on = strstr(name, " on ");
    size_t length = on ? (size_t)(on - name) : strlen(name);
    for (size_t i = 0; i < tokens->count; i++) {
        char *word = token_name(tokens, i);
        bool mentions =
            word && strncasecmp(word, name, length) == 0 && (!word[length] || word[length] == '_');
        free(word);
        if (mentions)
            return true;
    }
    return false;
}

/* Whether a step's failure to be planned may be only for what an earlier one has yet to do. */
static bool must_wait(const struct deployment *deployment, const struct step *step)
{
    const struct error *error = deployment->error;
    if (step->is_refused || !step->kind || error->status == STATUS_INTERRUPTED ||
        strstr(error->message, "syntax error") || strstr(error->message, "has no option"))
        return false;
    for (const struct step *earlier = deployment->steps; earlier < step; earlier++)
        if (step_changes(earlier) && may_mention(&step->statement.tokens, earlier))
            return true;
    return false;
}

/* Two statements about one object would undo each other at every deploy. */
static enum status check_alone(const struct deployment *deployment, struct step *step)
{
    if (token_is(&step->statement.tokens, 0, "insert"))
        return STATUS_OK;
    for (const struct step *earlier = deployment->steps; earlier < step; earlier++)
        if (strcmp(earlier->kind, step->kind) == 0 && strcasecmp(earlier->name, step->name) == 0)
            return step_refuse(step, deployment->error, "the %s %s is %s", step->kind, step->name,
                               drops(step) == drops(earlier)
                                   ? "in this deploy twice"
                                   : "both dropped and created, which would happen at each deploy");
    return STATUS_OK;
}

/* Nor may rows be added to a table whose rows are all its query's. */
static enum status check_unowned(const struct deployment *deployment, struct step *step)
{
    static const char *const as[] = {"as", NULL};
    for (const struct step *table = deployment->steps;
         token_is(&step->statement.tokens, 0, "insert") && table < step; table++) {
        const struct tokens *tokens = &table->statement.tokens;
        if (strcmp(table->kind, "table") == 0 && strcasecmp(table->name, step->name) == 0 &&
            find_top_level(tokens, 0, as) < tokens->count)
            return step_refuse(step, deployment->error,
                               "the table %s gets all its rows from its query", step->name);
    }
    return STATUS_OK;
}

/* A table's rows are summed up to be compared, so the same is not planned more than need be. */
static enum status plan_all(struct deployment *deployment, struct step **failed)
{
    for (size_t i = 0; i < deployment->count; i++) {
        struct step *step = *failed = &deployment->steps[i];
        enum status status = plan_step(deployment, step);
        if (status && !must_wait(deployment, step))
            return status;
        if (status && !step_changes(step))
            step->action = ACTION_ALTERED;
        if (check_alone(deployment, step) || check_unowned(deployment, step))
            return STATUS_SQL;
    }
    return STATUS_OK;
}

static enum status execute(const struct deployment *deployment, const struct step *step)
{
    static const char or_replace[] = " OR REPLACE";
    const struct tokens *tokens = &step->statement.tokens;
    struct error *error = deployment->error;
    bool inserts = step->means == MEANS_OR_REPLACE && !token_is(tokens, 1, "or");
    int head = (int)tokens->items[0].end;
    struct text sql = {0};
    struct execution *execution = NULL;
    text_add(&sql, "%.*s%s%s", head, tokens->text, inserts ? or_replace : "", tokens->text + head);
    enum status status =
        sql.failed ? error_no_memory(error)
                   : execution_start(deployment->runtime, sql.bytes, sql.length, &execution, error);
    for (size_t rows = 1; !status && rows > 0;)
        status = execution_fetch(execution, &rows, error);
    execution_free(execution);
    text_free(&sql);
    if (status && inserts && error->position > head)
        error->position -= (ptrdiff_t)strlen(or_replace);
    return status;
}

/* Counts the steps that are done. Once one has changed something, the others are planned again. */
static enum status take_all(struct deployment *deployment, size_t *done)
{
    bool has_changed = false;
    for (; *done < deployment->count; ++*done) {
        struct step *step = &deployment->steps[*done];
        enum status status = has_changed ? plan_step(deployment, step) : STATUS_OK;
        if (!status && step->means == MEANS_REFILL)
            status = db_check_room(deployment->runtime->session->db, deployment->error)
                         ? STATUS_IO
                         : refill_table(deployment, step);
        else if (!status && step_changes(step))
            status = execute(deployment, step);
        if (status)
            return status;
        has_changed |= step_changes(step);
    }
    return STATUS_OK;
}

/* Whether one of the first `done` steps has changed what the source's list reads, since the source
 * last ran it. */
static bool list_is_stale(struct deployment *deployment, size_t done, const struct relation *source)
{
    struct parsed own;
    struct error ignored;
    bool is_stale = false;
    const char *text = source->definition.text;
    bool is_read = parsed_read(&own, text, strlen(text), &ignored) == STATUS_OK;
    for (size_t i = 0; is_read && i < done; i++) {
        struct step *step = &deployment->steps[i];
        for (size_t j = 0; strcmp(step->kind, "view") == 0 && j < i; j++)
            step->stirs |= deployment->steps[j].stirs &&
                           tokens_mention(&step->statement.tokens, deployment->steps[j].name);
        if (step->reopens && strcasecmp(step->name, source->definition.name) == 0)
            is_stale = false;
        is_stale |= step->stirs && tokens_mention(&own.tokens, step->name);
    }
    parsed_free(&own);
    return is_stale;
}

/* Adds a step for each such source. */
static enum status plan_reloads(struct deployment *deployment, size_t done)
{
    const struct runtime_shared *shared = deployment->runtime->shared;
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < shared->inlet_count; i++) {
        const struct relation *source = shared->inlets[i]->source;
        runtime_lock(deployment->runtime);
        bool has_list = source->definition.query && source->watermark != TICK_END;
        runtime_unlock(deployment->runtime);
        if (!has_list || !list_is_stale(deployment, done, source))
            continue;
        struct text sql = {0};
        text_add(&sql, "ALTER SOURCE ");
        text_add_name(&sql, source->definition.name);
        text_add(&sql, " RELOAD");
        status = add_step(deployment, sql.failed ? NULL : sql.bytes, sql.length, 0);
        text_free(&sql);
        struct step *step = &deployment->steps[deployment->count - 1];
        if (!status)
            status = step_identify(step, "source", source->definition.name, deployment->error);
        step->action = ACTION_RELOADED;
    }
    return status;
}

/* Also after a failure, since the next deploy would find the lists unchanged. */
static enum status reload_lists(struct deployment *deployment, size_t done)
{
    struct error *error = deployment->error;
    size_t first = deployment->count;
    enum status status = plan_reloads(deployment, done);
    for (size_t i = first; !status && !deployment->dry_run && i < deployment->count; i++) {
        const char *name = deployment->steps[i].name;
        status = execute(deployment, &deployment->steps[i]);
        if (!status)
            continue;
        error_format(error, status, "the source %s cannot take its new list, and keeps the old: %s",
                     name, error->message);
        error_hint(error, "mend the list, and deploy again");
    }
    return status;
}

/* One that keeps no rows has waited for its views. */
static void start_waiting_sources(struct runtime *runtime)
{
    for (size_t i = 0; i < runtime->shared->inlet_count; i++) {
        struct inlet *inlet = runtime->shared->inlets[i];
        if (inlet->reader)
            inlet_start(runtime, inlet);
    }
}

/* Where the script starts in the statement, if it stands there letter for letter; else -1. */
static ptrdiff_t find_script(const struct request *request)
{
    struct token string = request->tokens->items[1];
    const char *text = request->tokens->text + string.start;
    size_t quote = text[0] == '$' ? strcspn(text + 1, "$") + strlen("$$") : 1;
    bool is_verbatim = string.end - string.start == strlen(request->command->url) + 2 * quote;
    return is_verbatim ? (ptrdiff_t)(string.start + quote) : -1;
}

/* A line with a password in it must not be shown, so then the message has only its number. */
static void place_failure(const struct request *request, const struct step *step)
{
    const struct tokens *tokens = &step->statement.tokens;
    struct error *error = request->error;
    if (tokens->items && error->position < 0)
        place_command_error(tokens, error);
    size_t at = step->start;
    if (error->position >= 0)
        at += (size_t)error->position;
    else if (tokens->items)
        at += tokens->items[0].start;
    ptrdiff_t start = find_script(request);
    if (start >= 0 && tokens->items && !has_secret_option(tokens)) {
        error->position = start + (ptrdiff_t)at;
        return;
    }
    size_t line = 1;
    for (size_t i = 0; i < at && request->command->url[i]; i++)
        line += request->command->url[i] == '\n';
    struct error cause = *error;
    error_format(error, cause.status, "line %zu: %s", line, cause.message);
    error_hint(error, "%s", cause.hint);
}

static void tell_done(const struct deployment *deployment, size_t done)
{
    for (size_t i = 0; i < done; i++) {
        const struct step *step = &deployment->steps[i];
        if (step_changes(step))
            monitor_warn(&deployment->runtime->session->monitor, WARNING_NOTICE,
                         "before it failed, the deploy had %s the %s %s",
                         action_names[step->action], step->kind, step->name);
    }
}

static enum status apply(const struct request *request, struct deployment *deployment)
{
    size_t done = deployment->dry_run ? deployment->count : 0;
    enum status status = take_all(deployment, &done);
    if (status)
        place_failure(request, &deployment->steps[done]);
    struct error later;
    deployment->error = status ? &later : request->error;
    enum status reloaded = reload_lists(deployment, done);
    deployment->error = request->error;
    if (!status && !deployment->dry_run)
        start_waiting_sources(deployment->runtime);
    if (status || reloaded)
        tell_done(deployment, done);
    return status ? status : reloaded;
}

static char *list_steps(const struct deployment *deployment)
{
    struct text sql = {0};
    text_add(&sql, "SELECT * EXCLUDE (number) FROM (VALUES (NULL, '', '', '', '')");
    for (size_t i = 0; i < deployment->count; i++) {
        const struct step *step = &deployment->steps[i];
        text_add(&sql, ", (%zu, '%s', '%s', ", i, action_names[step->action], step->kind);
        text_add_string(&sql, step->name);
        text_add(&sql, ", ");
        if (step->detail.length && step_changes(step))
            text_add_string(&sql, step->detail.bytes);
        else
            text_add(&sql, "NULL");
        text_add(&sql, ")");
    }
    text_add(&sql, ") steps(number, action, kind, name, detail) WHERE number IS NOT NULL "
                   "ORDER BY number");
    return text_take(&sql);
}

enum status run_deploy(const struct request *request, char **sql)
{
    static const struct option_def options[] = {
        {.name = "dry_run", .type = OPTION_BOOLEAN, .offset = offsetof(struct deployment, dry_run)},
        {.name = "lose_history",
         .type = OPTION_BOOLEAN,
         .offset = offsetof(struct deployment, loses_history)},
        {0},
    };
    const struct option_def *const tables[] = {options, NULL};
    struct deployment deployment = {.runtime = request->runtime, .error = request->error};
    struct error *error = request->error;
    if (options_check_known(tables, &request->command->options, "DEPLOY", error) ||
        options_take(options, &request->command->options, &deployment, error) ||
        request_check_meaning(request, "a deploy"))
        return error->status;
    enum status status = split(&deployment, request->command->url);
    struct step *failed = deployment.count ? &deployment.steps[deployment.count - 1] : NULL;
    if (!status)
        status = plan_all(&deployment, &failed);
    if (status && failed)
        place_failure(request, failed);
    if (!status)
        status = apply(request, &deployment);
    *sql = status ? NULL : list_steps(&deployment);
    for (size_t i = 0; i < deployment.count; i++) {
        parsed_free(&deployment.steps[i].statement);
        text_free(&deployment.steps[i].detail);
        free(deployment.steps[i].name);
    }
    free(deployment.steps);
    return status || *sql ? status : error_no_memory(error);
}
