/* A statement is one request to /v1/sql, whose answer comes as JSON lines. */
#include "remote/internal.h"

#include "base/clock.h"
#include "remote/paths.h"

#include <sodium.h>
#include <string.h>

enum {
    GIVE_UP_S = 30, /* after a cancellation that gets no answer */
};

const char *const remote_kind_names[] = {"other", "boolean",   "integer",  "number",
                                         "text",  "timestamp", "geometry", NULL};

/* The server is asked to stop, and not hung up on, so that we learn whether it had committed. The
 * question may overtake the statement, so it is put again until it is understood. */
static void press_cancellation(struct remote *remote)
{
    int64_t now_us = clock_monotonic_us();
    if (!remote->give_up_us)
        remote->give_up_us = now_us + GIVE_UP_S * SECOND_US;
    if (now_us > remote->cancel_again_us)
        remote->cancel_again_us = remote_delete(remote, "queries", remote->id) == 204
                                      ? INT64_MAX
                                      : clock_monotonic_us() + SECOND_US / 10;
}

static enum status fail(struct remote *remote, enum status status, struct error *error)
{
    remote->is_running = false;
    if (status == STATUS_INTERRUPTED && remote->give_up_us)
        return error_interrupted(error);
    if (status == STATUS_INTERRUPTED) /* but not by our caller, who must be told why */
        error->status = STATUS_IO;
    return error->status;
}

static enum status await_line(struct remote *remote, const char **line, size_t *length,
                              struct error *error)
{
    struct exchange *exchange = &remote->statement;
    for (;;) {
        if (monitor_cancelled(remote->monitor) || clock_monotonic_us() > remote->abandon_us)
            press_cancellation(remote);
        if (exchange_take_line(exchange, line, length))
            return STATUS_OK;
        if (exchange->has_ended) {
            if (exchange_status(exchange) == 404)
                remote_forget_session(remote);
            return exchange_failure(exchange, &remote->endpoint, error);
        }
        if (remote->give_up_us && clock_monotonic_us() > remote->give_up_us)
            return error_interrupted(error);
        exchange_wait(exchange, &remote->waker, REMOTE_TICK_MS);
    }
}

static void pass_on(const struct remote *remote, const json_t *event)
{
    const char *warning = json_string_value(json_object_get(event, "warning"));
    const char *kind = json_string_value(json_object_get(event, "kind"));
    const char *task = json_string_value(json_object_get(event, "progress"));
    if (warning && kind)
        monitor_warn(remote->monitor,
                     strcmp(kind, "skipped") == 0   ? WARNING_SKIPPED
                     : strcmp(kind, "damaged") == 0 ? WARNING_DAMAGED
                                                    : WARNING_NOTICE,
                     "%s", warning);
    if (task)
        monitor_progress(remote->monitor, task,
                         json_number_value(json_object_get(event, "fraction")));
}

/* Gives the next heading or row, or NULL once the statement is done. */
static enum status read_event(struct remote *remote, json_t **event, struct error *error)
{
    for (*event = NULL; remote->is_running;) {
        const char *line = NULL;
        size_t length = 0;
        enum status status = await_line(remote, &line, &length, error);
        if (status)
            return fail(remote, status, error);
        if (!length)
            continue;
        json_t *read = json_loadb(line, length, JSON_ALLOW_NUL, NULL);
        if (json_is_array(read) || json_object_get(read, "columns")) {
            *event = read;
            break;
        }
        if (!read || json_object_get(read, "error"))
            status = fail(remote, error_from_json(read, error), error);
        remote->is_running &= !json_object_get(read, "seconds");
        pass_on(remote, read);
        json_decref(read);
        if (status)
            return status;
    }
    return STATUS_OK;
}

static enum status refuse_nonsense(struct remote *remote, struct error *error)
{
    return fail(remote, error_from_json(NULL, error), error);
}

/* Takes `body`. */
static enum status send_statement(struct remote *remote, json_t *body, struct error *error)
{
    unsigned char random[sizeof remote->id / 2];
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(remote->id, sizeof remote->id, random, sizeof random);
    json_t *common = json_pack(
        "{sO ss sf ss sb}", "session", json_object_get(remote->session, "session"), "id",
        remote->id, "timeout_seconds", remote->time_limit_s, "values", "both", "progress", true);
    if (json_object_update_new(body, common)) {
        json_decref(body);
        return error_no_memory(error);
    }
    enum status status =
        exchange_start(&remote->statement, &remote->endpoint, "POST", "/v1/sql", body, error);
    remote->is_running = !status;
    remote->abandon_us = INT64_MAX;
    remote->give_up_us = remote->cancel_again_us = 0;
    if (!status)
        status = read_event(remote, &remote->heading, error);
    return !status && json_is_array(remote->heading) ? refuse_nonsense(remote, error) : status;
}

/* They go as text with their kinds, so that none is rounded. Named ones and others may be mixed,
 * so the others go by their numbers. */
static enum status add_parameters(json_t *body, const struct parameter *parameters, size_t count,
                                  struct error *error)
{
    json_t *values = json_object(), *kinds = json_object();
    bool is_made = !json_object_set_new(body, "parameters", values);
    is_made = !json_object_set_new(body, "kinds", kinds) && is_made;
    for (size_t i = 0, unnamed = 0; is_made && i < count; i++) {
        const struct parameter *one = &parameters[i];
        char number[24];
        snprintf(number, sizeof number, "%zu", one->name ? 0 : ++unnamed);
        const char *name = one->name ? one->name : number;
        if (json_object_get(values, name))
            return error_set(error, STATUS_INVALID, "the parameter $%s is given twice", name);
        if ((size_t)one->kind > KIND_GEOMETRY || (one->text && memchr(one->text, 0, one->length)) ||
            json_object_set_new(values, name,
                                one->text ? json_stringn(one->text, one->length) : json_null()))
            return error_set(error, STATUS_INVALID,
                             "the parameter $%s is of no kind, is not UTF-8, or holds a NUL", name);
        is_made = !json_object_set_new(kinds, name, json_string(remote_kind_names[one->kind]));
    }
    return is_made ? STATUS_OK : error_no_memory(error);
}

/* It is checked with its parameters in place, since any of them may be a path. */
static enum status check(const struct remote *remote, const char *sql, size_t length,
                         const struct parameter *parameters, size_t count, struct error *error)
{
    struct rewritten filled = {0};
    struct tokens tokens = {0};
    const char *folder = json_string_value(json_object_get(remote->session, "folder"));
    enum status status = parameters_fill(sql, length, parameters, count, &filled, error);
    if (!status)
        status = tokens_read(filled.sql ? filled.sql : sql, filled.sql ? filled.length : length,
                             &tokens, error);
    if (!status) {
        status = paths_check(&tokens, folder, remote->monitor, error);
        if (status && filled.sql)
            parameters_map_error(&filled, error);
    }
    tokens_free(&tokens);
    rewritten_free(&filled);
    return status;
}

enum status remote_start(struct remote *remote, const char *sql, size_t length,
                         const struct parameter *parameters, size_t count, struct error *error)
{
    enum status status = remote_ensure_session(remote, error);
    if (!status)
        status = check(remote, sql, length, parameters, count, error);
    if (status)
        return status;
    json_t *body = json_pack("{ss%}", "sql", length ? sql : "", length);
    if (count && add_parameters(body, parameters, count, error)) {
        json_decref(body);
        return error->status;
    }
    return send_statement(remote, body, error);
}

enum status remote_finish(struct remote *remote, struct error *error)
{
    if (!remote->session || !remote->is_script)
        return STATUS_OK;
    enum status status =
        send_statement(remote, json_pack("{ss sb}", "sql", "", "finish", true), error);
    remote_end(remote);
    return status;
}

static void leave_row(struct remote *remote)
{
    json_decref(remote->row);
    remote->row = NULL;
    json_array_clear(remote->made);
}

/* Rows that have come are not given after an interrupt, as those of a local query would not be. */
enum status remote_next(struct remote *remote, bool *has_row, struct error *error)
{
    enum status status = STATUS_OK;
    bool skipped = false;
    do {
        skipped |= remote->row && remote->give_up_us && !remote->rows_ready;
        leave_row(remote);
        status = read_event(remote, &remote->row, error);
    } while (remote->row && skipped);
    if (!status && skipped)
        status = error_interrupted(error);
    if (remote->row && json_array_size(remote->row) != remote_column_count(remote)) {
        leave_row(remote);
        status = refuse_nonsense(remote, error);
    }
    *has_row = remote->row != NULL;
    remote->rows_ready = !*has_row            ? 0
                         : remote->rows_ready ? remote->rows_ready - 1
                                              : exchange_count_lines(&remote->statement, '[');
    return status;
}

/* A cancellation aborts the session's transaction, so a query first gets a moment to end. */
void remote_end(struct remote *remote)
{
    struct error ignored;
    remote->abandon_us = remote_is_live(remote) ? 0 : clock_monotonic_us() + SECOND_US / 4;
    while (remote->is_running) {
        leave_row(remote);
        read_event(remote, &remote->row, &ignored);
    }
    leave_row(remote);
    /* The last chunk is right behind the last line, and with it the connection can be used again.
     */
    if (remote->statement.easy && !remote->statement.has_ended)
        exchange_wait(&remote->statement, &remote->waker, REMOTE_TICK_MS);
    exchange_drop(&remote->statement);
    json_decref(remote->heading);
    json_decref(remote->made);
    remote->heading = remote->made = NULL;
    remote->rows_ready = 0;
}
