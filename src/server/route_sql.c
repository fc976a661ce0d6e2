#include "base/shape_files.h"
#include "server/sql_job.h"

#include <stdlib.h>

static void free_job(void *context)
{
    struct sql_job *job = context;
    if (job->has_thread) {
        query_stop(&job->query, QUERY_ABANDONED);
        pthread_join(job->thread, NULL);
    }
    sql_job_let_go(job);
    sql_call_free(&job->call);
    text_free(&job->made);
    text_free(&job->ready);
    json_decref(job->failure);
    json_decref(job->warnings);
    pthread_cond_destroy(&job->changed);
    pthread_mutex_destroy(&job->lock);
    free(job);
}

static void *run(void *job)
{
    sql_job_run(job);
    return NULL;
}

/* With the lock. Once the request is over, the job soon ends, and says why. */
static void wait_for_news(struct sql_job *job)
{
    double end_s = server_clock_s() + HEARTBEAT_S;
    while (!job->is_done && !job->ready.failed) {
        if (!job->ready.length && job->call.form == ANSWER_LINES && server_clock_s() > end_s)
            text_add(&job->ready, "\n");
        if (job->ready.length && !request_is_over(job->request))
            break;
        sql_job_wait(job);
    }
}

static bool send_more(void *context, struct text *out)
{
    struct sql_job *job = context;
    pthread_mutex_lock(&job->lock);
    wait_for_news(job);
    bool is_done = job->is_done, had_rows = job->ready.length > 0;
    struct text emptied = *out;
    *out = job->ready;
    job->ready = emptied;
    pthread_cond_broadcast(&job->changed);
    pthread_mutex_unlock(&job->lock);
    if (!is_done || !job->failure_status)
        return !is_done;
    if (job->call.form == ANSWER_LINES) {
        text_add_dumped(out, json_incref(job->failure));
        text_add(out, "\n");
        return false;
    }
    /* CSV has no way to say so but to break off, which no client takes for the end. */
    out->failed |= !had_rows || request_is_over(job->request);
    return true;
}

/* False if it has replied otherwise, and the job is still the caller's. */
static bool start_streaming(struct sql_job *job)
{
    struct request *request = job->request;
    /* Asked first, since a refusal must mean that nothing has run. */
    if (!reply_may_stream(request))
        return false;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    job->has_thread = pthread_create(&job->thread, &attributes, run, job) == 0;
    pthread_attr_destroy(&attributes);
    if (!job->has_thread) {
        reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE, "busy", "cannot start a thread");
        return false;
    }
    pthread_mutex_lock(&job->lock);
    wait_for_news(job);
    bool failed_at_once = job->is_done && job->failure_status && !job->ready.length;
    pthread_mutex_unlock(&job->lock);
    static const char *const media_types[] = {[ANSWER_LINES] = JSON_LINES,
                                              [ANSWER_CSV] = "text/csv; charset=utf-8",
                                              [ANSWER_GEOJSON] = GEOJSON_MEDIA_TYPE};
    if (failed_at_once)
        reply_json(request, job->failure_status, json_incref(job->failure));
    else
        reply_with_stream(request, media_types[job->call.form],
                          (struct stream){send_more, free_job, job});
    return !failed_at_once;
}

static void answer_whole(struct sql_job *job)
{
    sql_job_run(job);
    size_t length = job->made.length;
    if (job->failure_status)
        reply_json(job->request, job->failure_status, json_incref(job->failure));
    else
        reply_taken(job->request, MHD_HTTP_OK, "application/json", text_take(&job->made), length);
}

static bool prepare(struct sql_job *job)
{
    if (!sql_call_read(job->request, &job->call))
        return false;
    job->query.id = job->call.id;
    if (job->call.session) {
        job->session = session_take(job->request, job->call.session);
        job->handle = job->session ? session_handle(job->session) : NULL;
        return job->session && query_enter(&job->query);
    }
    job->handle = query_enter(&job->query) ? request_connect(job->request) : NULL;
    return job->handle != NULL;
}

void route_sql(struct request *request)
{
    struct sql_job *job = calloc(1, sizeof *job);
    if (!job) {
        reply_no_memory(request);
        return;
    }
    job->request = job->query.request = request;
    job->warnings = json_array();
    pthread_mutex_init(&job->lock, NULL);
    pthread_cond_init(&job->changed, NULL);
    if (prepare(job)) {
        if (job->call.form == ANSWER_JSON)
            answer_whole(job);
        else if (start_streaming(job))
            return;
    }
    free_job(job);
}
