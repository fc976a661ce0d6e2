#include "stream/health.h"

#include "base/background.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/process_usage.h"
#include "stream/health/findings.h"
#include "stream/run/runtime.h"
#include "vision/detect/model_store.h"

#include <stdlib.h>

static const int64_t patience_us = SECOND_US / 2;
static const int64_t disk_period_us = SECOND_US;

struct health {
    struct db *db;
    int64_t opened_us;
    int64_t stuck_after_us;
    struct db_worker *worker; /* the thread's; NULL if it could not be opened */

    pthread_mutex_t lock; /* for the rest; never held while waiting for the engine */
    pthread_cond_t changed;
    pthread_t thread;
    bool has_thread, stopping, watches_disk;
    struct runtime *runtime;
    bool surveying;
    uint64_t asked,
        answered;     /* questions are numbered; a survey answers all from before it began */
    int64_t asked_us; /* since when one has waited */
    json_t *findings;
};

static int64_t find_stuck_after_us(void)
{
    const char *text = getenv("SIGHTLINE_STUCK_SECONDS");
    double seconds = 0;
    bool given = text && db_parse_number(text, &seconds) && seconds > 0 && seconds < 1e9;
    return (int64_t)((given ? seconds : 60) * (double)SECOND_US);
}

struct health *health_create(struct db *db)
{
    struct health *health = calloc(1, sizeof *health);
    if (!health)
        return NULL;
    health->db = db;
    health->opened_us = clock_monotonic_us();
    health->stuck_after_us = find_stuck_after_us();
    pthread_mutex_init(&health->lock, NULL);
    condition_init(&health->changed);
    return health;
}

void health_destroy(struct health *health)
{
    if (!health)
        return;
    background_stop(health->has_thread ? &health->thread : NULL, &health->lock, &health->changed,
                    &health->stopping);
    json_decref(health->findings);
    pthread_cond_destroy(&health->changed);
    pthread_mutex_destroy(&health->lock);
    free(health);
}

void health_attach(struct health *health, struct runtime *runtime)
{
    pthread_mutex_lock(&health->lock);
    health->runtime = runtime;
    while (!runtime && health->surveying)
        pthread_cond_wait(&health->changed, &health->lock);
    pthread_mutex_unlock(&health->lock);
}

/* With the lock, which it lets go of meanwhile. */
static void survey(struct health *health)
{
    uint64_t asked = health->asked;
    struct runtime *runtime = health->runtime;
    health->surveying = true;
    pthread_mutex_unlock(&health->lock);
    json_t *findings = survey_streams(runtime, health->worker);
    pthread_mutex_lock(&health->lock);
    if (findings) {
        json_decref(health->findings);
        health->findings = findings;
    }
    health->surveying = false;
    health->answered = asked;
    health->asked_us = clock_monotonic_us();
    pthread_cond_broadcast(&health->changed);
}

static void *run_health(void *context)
{
    struct health *health = context;
    struct error ignored;
    db_worker_open(health->db, &health->worker, &ignored);
    int64_t disk_due_us = 0;
    pthread_mutex_lock(&health->lock);
    while (!health->stopping) {
        if (health->watches_disk && health->worker && clock_monotonic_us() >= disk_due_us) {
            pthread_mutex_unlock(&health->lock);
            db_reclaim_room(health->db, health->worker);
            disk_due_us = clock_monotonic_us() + disk_period_us;
            pthread_mutex_lock(&health->lock);
        } else if (health->answered < health->asked) {
            survey(health);
        } else {
            condition_wait_until(&health->changed, &health->lock,
                                 health->watches_disk && health->worker ? disk_due_us : INT64_MAX);
        }
    }
    pthread_mutex_unlock(&health->lock);
    db_worker_close(health->worker);
    return NULL;
}

/* With the lock. */
static enum status wake_thread(struct health *health, struct error *error)
{
    enum status status = health->has_thread
                             ? STATUS_OK
                             : background_start(&health->thread, run_health, health, error);
    health->has_thread = !status;
    pthread_cond_broadcast(&health->changed);
    return status;
}

enum status health_watch_disk(struct health *health, struct error *error)
{
    pthread_mutex_lock(&health->lock);
    health->watches_disk = true;
    enum status status = wake_thread(health, error);
    pthread_mutex_unlock(&health->lock);
    return status;
}

/* With the lock, after a wait for the survey that answers `question`. */
static void judge_engine(const struct health *health, uint64_t question,
                         struct circumstances *circumstances)
{
    if (health->answered >= question)
        return;
    int64_t now_us = clock_monotonic_us();
    int64_t headway_us =
        health->runtime ? atomic_load(&health->runtime->streams->headway_us) : now_us;
    bool is_stuck = now_us - health->asked_us > health->stuck_after_us &&
                    now_us - headway_us > health->stuck_after_us;
    circumstances->engine = is_stuck ? ENGINE_STUCK : ENGINE_BUSY;
    circumstances->waited_seconds = to_seconds(now_us - health->asked_us);
}

/* Leaves `*findings` NULL when out of memory. */
static enum status ask(struct health *health, json_t **findings,
                       struct circumstances *circumstances, struct error *error)
{
    pthread_mutex_lock(&health->lock);
    int64_t now_us = clock_monotonic_us();
    if (health->answered == health->asked)
        health->asked_us = now_us;
    uint64_t question = ++health->asked;
    enum status status = wake_thread(health, error);
    /* Once it is known to be busy, waiting again would only hold up each who asks. */
    int64_t deadline_us = now_us - health->asked_us > patience_us ? now_us : now_us + patience_us;
    while (!status && health->answered < question && clock_monotonic_us() < deadline_us)
        condition_wait_until(&health->changed, &health->lock, deadline_us);
    judge_engine(health, question, circumstances);
    *findings = health->findings ? json_deep_copy(health->findings) : survey_streams(NULL, NULL);
    if (*findings && health->runtime)
        survey_live_parts(health->runtime, *findings);
    pthread_mutex_unlock(&health->lock);
    return status;
}

static json_t *describe_process(void)
{
    struct process_usage usage = process_usage_now();
    return json_pack("{sf so so so so}", "cpu_seconds", usage.cpu_seconds, "memory_bytes",
                     known_count(usage.memory_bytes), "threads", known_count(usage.threads),
                     "descriptors", known_count(usage.descriptors), "max_descriptors",
                     known_count(usage.max_descriptors));
}

static json_t *describe_disk(const struct db_room_status *room)
{
    return json_pack("{so sI sI sb sb sI}", "free_bytes", known_count(room->free_bytes),
                     "database_bytes", (json_int_t)room->database_bytes, "reserve_bytes",
                     (json_int_t)room->reserve_bytes, "full", room->full, "failed",
                     *room->failure != '\0', "pauses", (json_int_t)room->pauses);
}

/* The file that a source gets if it names no model; null if it has yet to be fetched. */
static json_t *default_detector(void)
{
    struct error absent;
    char *path = NULL;
    json_t *name =
        model_store_find(NULL, NULL, &path, &absent) ? NULL : json_string(path_name(path));
    free(path);
    return name ? name : json_null();
}

enum status health_report(struct health *health, char **json, struct error *error)
{
    static const char *const engine_states[] = {
        [ENGINE_READY] = "ready", [ENGINE_BUSY] = "busy", [ENGINE_STUCK] = "stuck"};
    struct circumstances circumstances = {.engine = ENGINE_READY};
    json_t *findings = NULL;
    enum status status = ask(health, &findings, &circumstances, error);
    db_room_status(health->db, &circumstances.room);
    json_t *report =
        json_pack("{sn ss sf ss sn so so}", "state", "version", SIGHTLINE_VERSION, "uptime_seconds",
                  to_seconds(clock_monotonic_us() - health->opened_us), "engine",
                  engine_states[circumstances.engine], "troubles", "disk",
                  describe_disk(&circumstances.room), "process", describe_process());
    bool whole = json_object_update(report, findings) == 0;
    json_object_set_new(json_object_get(report, "detector"), "model", default_detector());
    const char *state = whole ? add_troubles(report, &circumstances) : NULL;
    whole = whole && json_object_set_new(report, "state", json_string(state)) == 0;
    *json = whole && !status ? json_dumps(report, JSON_COMPACT | JSON_REAL_PRECISION(15)) : NULL;
    json_decref(report);
    json_decref(findings);
    return status || *json ? status : error_no_memory(error);
}
