#include "server/sql_job.h"

#include "base/shape_files.h"
#include "server/sql_rows.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

enum {
    MAX_ANSWER_BYTES = 64 * 1024 * 1024, /* unless it is streamed */
    PIECE_BYTES = 64 * 1024,
    MAX_READY_BYTES = 4 * PIECE_BYTES,
    MAX_WARNINGS = 1000,
    WAIT_NS = 200 * 1000 * 1000,
};

void sql_job_wait(struct sql_job *job)
{
    const long second_ns = 1000L * 1000 * 1000;
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + WAIT_NS) / second_ns;
    until.tv_nsec = (until.tv_nsec + WAIT_NS) % second_ns;
    pthread_cond_timedwait(&job->changed, &job->lock, &until);
}

static bool is_stopped(const struct sql_job *job)
{
    return atomic_load(&job->query.stop) != QUERY_GOES_ON;
}

/* With the lock. Takes `json`. */
static void send_line(struct sql_job *job, json_t *json)
{
    text_add_dumped(&job->ready, json);
    text_add(&job->ready, "\n");
    pthread_cond_broadcast(&job->changed);
}

/* Whether the answer is only rows, with no place for a warning or a failure. */
static bool is_bare(enum answer_form form)
{
    return form == ANSWER_CSV || form == ANSWER_GEOJSON;
}

static void on_warning(void *context, enum sightline_warning kind, const char *message)
{
    static const char *const kinds[] = {"notice", "damaged", "skipped"};
    struct sql_job *job = context;
    pthread_mutex_lock(&job->lock);
    size_t count = json_array_size(job->warnings);
    if (is_bare(job->call.form))
        server_log("warning: %s", message);
    else if (job->call.form == ANSWER_LINES && job->ready.length < MAX_ANSWER_BYTES)
        send_line(job, json_pack("{so ss}", "warning", json_mended(message, strlen(message)),
                                 "kind", kinds[kind <= SIGHTLINE_WARNING_SKIPPED ? kind : 0]));
    else if (count < MAX_WARNINGS)
        json_array_append_new(job->warnings, json_mended(message, strlen(message)));
    else if (count == MAX_WARNINGS)
        json_array_append_new(job->warnings, json_string("further warnings are left out"));
    pthread_mutex_unlock(&job->lock);
}

static void on_progress(void *context, const char *task, double fraction)
{
    const double pause_s = 0.1;
    struct sql_job *job = context;
    pthread_mutex_lock(&job->lock);
    if (!job->ready.length && server_clock_s() - job->progress_sent_s > pause_s) {
        job->progress_sent_s = server_clock_s();
        send_line(job, json_pack("{so sf}", "progress", json_mended(task, strlen(task)), "fraction",
                                 fraction >= 0 ? fraction : -1.0));
    }
    pthread_mutex_unlock(&job->lock);
}

/* With the lock. */
static void hand_over(struct sql_job *job)
{
    text_add_bytes(&job->ready, job->made.bytes, job->made.length);
    job->ready.failed |= job->made.failed;
    job->made.length = 0;
    pthread_cond_broadcast(&job->changed);
}

/* A slow client holds the query back, so memory stays flat. */
static void flush(struct sql_job *job)
{
    if (job->call.form == ANSWER_JSON)
        return;
    pthread_mutex_lock(&job->lock);
    hand_over(job);
    while (job->ready.length > MAX_READY_BYTES && !is_stopped(job))
        sql_job_wait(job);
    pthread_mutex_unlock(&job->lock);
}

static enum sightline_status check_room(struct sql_job *job, struct sightline_error *error)
{
    if (is_stopped(job))
        return server_fail(error, SIGHTLINE_ERROR_INTERRUPTED, "interrupted");
    if (job->made.failed)
        return server_fail(error, SIGHTLINE_ERROR_NO_MEMORY, "out of memory");
    if (job->call.form != ANSWER_JSON || job->made.length == job->held_bytes)
        return SIGHTLINE_OK;
    size_t more = job->made.length - job->held_bytes;
    job->held_bytes += more;
    if (job->made.length > MAX_ANSWER_BYTES)
        server_fail(error, SIGHTLINE_ERROR_LIMIT, "the answer is over %d MiB",
                    MAX_ANSWER_BYTES >> 20);
    else if (!request_hold(job->request, more))
        server_fail(error, SIGHTLINE_ERROR_LIMIT, "too many large answers are being sent at once");
    else
        return SIGHTLINE_OK;
    server_hint(error, "give max_rows, or have it streamed with Accept: " JSON_LINES);
    return SIGHTLINE_ERROR_LIMIT;
}

static enum sightline_status allow_live(struct sql_job *job, struct sightline_error *error)
{
    if (job->call.form == ANSWER_JSON) {
        server_fail(error, SIGHTLINE_ERROR_INVALID, "the rows of EMIT CHANGES must be streamed");
        server_hint(error, "send Accept: " JSON_LINES);
        return SIGHTLINE_ERROR_INVALID;
    }
    if (job->has_more) /* which would run without a turn */
        return server_fail(error, SIGHTLINE_ERROR_INVALID,
                           "EMIT CHANGES must be a request's last statement");
    if (query_turn_live(&job->query, job->call.asked_for_limit))
        return SIGHTLINE_OK;
    server_fail(error, SIGHTLINE_ERROR_LIMIT, "too many queries with EMIT CHANGES are running");
    server_hint(error, "subscribe to a view instead, with GET /v1/streams/NAME/events");
    return SIGHTLINE_ERROR_LIMIT;
}

static void begin_result(struct sql_job *job, const struct sightline_result *result)
{
    enum answer_form form = job->call.form;
    if (!is_bare(form))
        text_add(&job->made, "%s{\"columns\":", form == ANSWER_JSON && job->results ? "," : "");
    sql_add_columns(&job->made, &job->call, result);
    if (form == ANSWER_JSON)
        text_add(&job->made, ",\"rows\":[");
    if (form == ANSWER_LINES)
        text_add(&job->made, ",\"live\":%s}\n", sightline_is_live(result) ? "true" : "false");
    job->results++;
}

static void end_result(struct sql_job *job, int64_t rows, bool is_truncated)
{
    const char *truncated = is_truncated ? "true" : "false";
    if (job->call.form == ANSWER_JSON)
        text_add(&job->made, "],\"truncated\":%s}", truncated);
    if (job->call.form == ANSWER_LINES)
        text_add(&job->made, "{\"rows\":%" PRId64 ",\"truncated\":%s}\n", rows, truncated);
    if (job->call.form == ANSWER_GEOJSON)
        text_add(&job->made, "\n" GEOJSON_FOOTER);
}

static enum sightline_status write_result(struct sql_job *job, struct sightline_result *result,
                                          struct sightline_error *error)
{
    enum answer_form form = job->call.form;
    bool is_live = sightline_is_live(result), has_row = true;
    enum sightline_status status = is_live ? allow_live(job, error) : SIGHTLINE_OK;
    if (!status && form == ANSWER_GEOJSON)
        status = sql_check_features(result, job->results, error);
    if (status)
        return status;
    begin_result(job, result);
    int64_t rows = 0;
    while (!status && !(is_live && rows == job->call.max_rows)) {
        /* Bare rows can tell of a failure only by the status, so that waits for the first row. */
        bool may_send = rows || is_live || !is_bare(form);
        if (may_send && (!sightline_rows_ready(result) || job->made.length > PIECE_BYTES))
            flush(job);
        status = sightline_next(result, &has_row, error);
        if (!has_row || rows == job->call.max_rows)
            break;
        text_add_bytes(&job->made, ",", (form == ANSWER_JSON || form == ANSWER_GEOJSON) && rows);
        status = sql_add_row(&job->made, &job->call, result, error);
        text_add_bytes(&job->made, "\n", form == ANSWER_LINES && !status);
        status = status ? status : check_room(job, error);
        rows++;
    }
    if (!status)
        end_result(job, rows, has_row);
    return status;
}

static enum sightline_status run_statement(struct sql_job *job, const char *sql, size_t length,
                                           struct sightline_error *error)
{
    struct sightline_result *result = NULL;
    job->statements++;
    if (request_role(job->request) > ACCESS_READER)
        query_set_topics(&job->query, topics_of(sql, length));
    enum sightline_status status = check_room(job, error);
    size_t count = 0;
    const struct sightline_parameter *parameters =
        sql_call_parameters(&job->call, sql, length, &count);
    if (!status)
        status = sightline_query_with(job->handle, sql, length, parameters, count, &result, error);
    if (!status && sightline_column_count(result))
        status = write_result(job, result, error);
    sightline_result_free(result);
    return status;
}

/* Its handle is about to be closed, which would undo the work without a word. */
static enum sightline_status refuse_open_transaction(struct sql_job *job,
                                                     struct sightline_error *error)
{
    const char *sql = job->call.sql;
    if (job->session || (!strcasestr(sql, "begin") && !strcasestr(sql, "start")) ||
        sightline_query(job->handle, "ROLLBACK", strlen("ROLLBACK"), NULL, NULL))
        return SIGHTLINE_OK;
    server_fail(error, SIGHTLINE_ERROR_INVALID,
                "the transaction was left open, and has been rolled back");
    server_hint(error, "end it with COMMIT, or keep it open in a session from POST /v1/sessions");
    return SIGHTLINE_ERROR_INVALID;
}

static enum sightline_status run_statements(struct sql_job *job, struct sightline_error *error)
{
    const char *sql = job->call.sql;
    size_t total = strlen(sql);
    for (size_t at = 0, length = 0; at < total; at += length) {
        length = sql_next_statement(sql + at, total - at);
        if (!length)
            break;
        job->has_more = !sightline_is_blank(sql + at + length, total - at - length);
        if (run_statement(job, sql + at, length, error)) {
            error->position += error->position < 0 ? 0 : (ptrdiff_t)at;
            return error->status;
        }
        flush(job);
    }
    enum sightline_status status = refuse_open_transaction(job, error);
    return status || !job->call.finishes ? status : sightline_finish(job->handle, error);
}

static void explain_interrupt(const struct sql_job *job, struct sightline_error *error)
{
    enum query_stop why = atomic_load(&job->query.stop);
    if (why == QUERY_TIMED_OUT) {
        server_fail(error, SIGHTLINE_ERROR_LIMIT, "stopped at the time limit of %g seconds",
                    job->call.time_limit_s);
        server_hint(error, "timeout_seconds sets it, up to the server's --max-time-limit");
    } else if (why == QUERY_CANCELLED) {
        server_fail(error, SIGHTLINE_ERROR_INTERRUPTED, "cancelled");
    } else if (atomic_load(&job->request->server->is_stopping)) {
        server_fail(error, SIGHTLINE_ERROR_INTERRUPTED, "interrupted, as the server is stopping");
    } else {
        server_fail(error, SIGHTLINE_ERROR_INTERRUPTED,
                    "interrupted, as its connection, session or token has ended");
    }
}

static void note_failure(struct sql_job *job, struct sightline_error *error)
{
    if (error->status == SIGHTLINE_ERROR_INTERRUPTED)
        explain_interrupt(job, error);
    job->failure = failure_as_json(job->request, error, &job->failure_status);
    if (job->statements)
        json_object_set_new(json_object_get(job->failure, "error"), "statement",
                            json_integer(job->statements));
}

void sql_job_let_go(struct sql_job *job)
{
    query_leave(&job->query);
    if (job->session)
        session_give_back(job->session);
    else
        sightline_close(job->handle);
    job->session = NULL;
    job->handle = NULL;
}

void sql_job_run(struct sql_job *job)
{
    struct sightline_error error;
    job->query.warn = on_warning;
    job->query.context = job;
    sightline_on_warning(job->handle, on_warning, job);
    sightline_on_progress(job->handle, job->call.wants_progress ? on_progress : NULL, job);
    query_run(&job->query, job->handle, job->call.time_limit_s);
    if (job->call.form == ANSWER_JSON)
        text_add(&job->made, "{\"results\":[");
    if (run_statements(job, &error))
        note_failure(job, &error);
    sightline_on_warning(job->handle, NULL, NULL);
    sightline_on_progress(job->handle, NULL, NULL);
    sql_job_let_go(job);

    double seconds = server_clock_s() - job->request->started_s;
    pthread_mutex_lock(&job->lock);
    if (job->call.form == ANSWER_JSON) {
        text_add(&job->made, "],\"warnings\":");
        text_add_dumped(&job->made, json_incref(job->warnings));
        text_add(&job->made, ",\"seconds\":%.6f}", seconds);
    } else if (job->call.form == ANSWER_LINES) {
        if (!job->failure_status)
            text_add(&job->made, "{\"seconds\":%.6f}\n", seconds);
        hand_over(job);
    }
    job->is_done = true;
    pthread_cond_broadcast(&job->changed);
    pthread_mutex_unlock(&job->lock);
}
