#include "server/upkeep.h"

#include "server/internal.h"
#include "server/supervisor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

static const double longest_pause_s = 300;

struct upkeep {
    struct sightline *db;
    struct upkeep_options options;
    /* A statement may wait long for the engine, and the watchdog must be fed meanwhile. */
    pthread_t watcher, mender;
    bool has_watcher, has_mender;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t changed;
    bool stopping;
    json_t *sources;           /* as last seen, until the mender takes them */
    struct sightline *session; /* the mender's, while it runs a statement */
};

static bool has_text(const json_t *object, const char *key, const char *text)
{
    const char *found = json_string_value(json_object_get(object, key));
    return found && strcmp(found, text) == 0;
}

static json_t *read_health(struct sightline *db)
{
    char *text = NULL;
    json_t *health = sightline_health(db, &text, NULL) ? NULL : json_loads(text, 0, NULL);
    free(text);
    return health;
}

/* Cameras, sources, views, sinks and rules give warnings of their own. */
static void log_troubles(const json_t *health)
{
    const json_t *troubles = json_object_get(health, "troubles");
    for (size_t i = 0; i < json_array_size(troubles); i++) {
        const json_t *trouble = json_array_get(troubles, i);
        if (json_is_null(json_object_get(trouble, "name")))
            server_log("warning: %s", json_string_value(json_object_get(trouble, "message")));
    }
}

static void tell_change(const json_t *before, const json_t *health)
{
    const char *state = json_string_value(json_object_get(health, "state"));
    if (has_text(before, "state", state))
        return;
    char news[64];
    snprintf(news, sizeof news, "STATUS=%s", state);
    supervisor_tell(news);
    if (has_text(before, "state", "paused"))
        server_log("ingest has resumed");
    else
        log_troubles(health);
}

static bool needs_reopening(const json_t *health)
{
    const json_t *disk = json_object_get(health, "disk");
    return json_is_true(json_object_get(disk, "failed")) &&
           !json_is_true(json_object_get(disk, "full"));
}

/* Gives the mender its work, and waits. False once it is stopping. */
static bool end_round(struct upkeep *upkeep, const json_t *health, double pause_s)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    long nanoseconds = until.tv_nsec + (long)(pause_s * 1e9);
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    pthread_mutex_lock(&upkeep->lock);
    if (has_text(health, "engine", "ready") && !has_text(health, "state", "paused")) {
        json_decref(upkeep->sources);
        upkeep->sources = json_deep_copy(json_object_get(health, "sources"));
        pthread_cond_broadcast(&upkeep->changed);
    }
    while (!upkeep->stopping && !pthread_cond_timedwait(&upkeep->changed, &upkeep->lock, &until))
        continue;
    bool goes_on = !upkeep->stopping;
    pthread_mutex_unlock(&upkeep->lock);
    return goes_on;
}

/* Each request's thread may use another of the C library's arenas, and each arena would keep the
 * most that it ever held. */
static void give_back_memory(double *due_s)
{
    const double period_s = 15;
    if (server_clock_s() < *due_s)
        return;
    *due_s = server_clock_s() + period_s;
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

static void *watch(void *context)
{
    struct upkeep *upkeep = context;
    double watchdog_s = supervisor_watchdog_s();
    double reopen_s = server_clock_s() + upkeep->options.reopen_after_s;
    double trim_s = 0;
    json_t *last = NULL;
    do {
        give_back_memory(&trim_s);
        json_t *health = read_health(upkeep->db);
        if (!health)
            continue;
        tell_change(last, health);
        /* A restart would not empty a full disk. */
        if (watchdog_s > 0 && !has_text(health, "engine", "stuck"))
            supervisor_tell("WATCHDOG=1");
        if (needs_reopening(health) && server_clock_s() >= reopen_s) {
            reopen_s = INFINITY;
            upkeep->options.on_need_to_reopen(upkeep->options.context);
        }
        json_decref(last);
        last = health;
    } while (end_round(upkeep, last, watchdog_s > 0 ? fmin(1, watchdog_s / 4) : 1));
    json_decref(last);
    return NULL;
}

static bool hand_session(struct upkeep *upkeep, struct sightline *session)
{
    pthread_mutex_lock(&upkeep->lock);
    upkeep->session = session;
    bool goes_on = !upkeep->stopping;
    pthread_mutex_unlock(&upkeep->lock);
    return goes_on;
}

/* The statement would wait for a file to be read to its end. Cut short, it leaves that going. */
static void resume_source(struct upkeep *upkeep, const char *name)
{
    struct text sql = {0};
    struct sightline *session = NULL;
    struct sightline_error error;
    text_add(&sql, "ALTER SOURCE ");
    text_add_name(&sql, name);
    text_add(&sql, " RESUME");
    if (!sql.failed && !sightline_connect(upkeep->db, SIGHTLINE_ROLE_ADMIN, &session, &error) &&
        hand_session(upkeep, session)) {
        sightline_set_time_limit(session, 2);
        if (!sightline_query(session, sql.bytes, sql.length, NULL, &error))
            server_log("the source %s runs again", name);
    }
    hand_session(upkeep, NULL);
    sightline_close(session);
    text_free(&sql);
}

/* `tries` has, by name, when each source is next due and the pause before that. One that fails
 * again soon after it has run keeps its pause. Gives the new `tries`. */
static json_t *mend_sources(struct upkeep *upkeep, const json_t *sources, json_t *tries)
{
    json_t *kept = json_object();
    for (size_t i = 0; i < json_array_size(sources); i++) {
        const json_t *source = json_array_get(sources, i);
        const char *name = json_string_value(json_object_get(source, "name"));
        bool has_failed = has_text(source, "state", "failed") &&
                          !json_is_true(json_object_get(source, "companion"));
        double due_s = 0;
        double pause_s = 0;
        json_unpack(json_object_get(tries, name), "[ff]", &due_s, &pause_s);
        if (has_failed && server_clock_s() >= due_s) {
            resume_source(upkeep, name);
            pause_s = fmin(fmax(2 * pause_s, 0.5), longest_pause_s);
            due_s = server_clock_s() + pause_s;
        }
        if (pause_s > 0 && server_clock_s() < due_s + longest_pause_s)
            json_object_set_new(kept, name, json_pack("[ff]", due_s, pause_s));
    }
    json_decref(tries);
    return kept;
}

static void *mend(void *context)
{
    struct upkeep *upkeep = context;
    json_t *tries = NULL;
    pthread_mutex_lock(&upkeep->lock);
    while (!upkeep->stopping) {
        json_t *sources = upkeep->sources;
        upkeep->sources = NULL;
        if (!sources) {
            pthread_cond_wait(&upkeep->changed, &upkeep->lock);
            continue;
        }
        pthread_mutex_unlock(&upkeep->lock);
        tries = mend_sources(upkeep, sources, tries);
        json_decref(sources);
        pthread_mutex_lock(&upkeep->lock);
    }
    pthread_mutex_unlock(&upkeep->lock);
    json_decref(tries);
    return NULL;
}

struct upkeep *upkeep_start(struct sightline *db, struct upkeep_options options)
{
    struct upkeep *upkeep = calloc(1, sizeof *upkeep);
    if (!upkeep)
        return NULL;
    *upkeep = (struct upkeep){.db = db, .options = options};
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&upkeep->changed, &steady);
    pthread_condattr_destroy(&steady);
    pthread_mutex_init(&upkeep->lock, NULL);
    upkeep->has_watcher = pthread_create(&upkeep->watcher, NULL, watch, upkeep) == 0;
    upkeep->has_mender = pthread_create(&upkeep->mender, NULL, mend, upkeep) == 0;
    if (upkeep->has_watcher && upkeep->has_mender)
        return upkeep;
    upkeep_stop(upkeep);
    return NULL;
}

void upkeep_interrupt(struct upkeep *upkeep)
{
    if (!upkeep)
        return;
    pthread_mutex_lock(&upkeep->lock);
    upkeep->stopping = true;
    if (upkeep->session)
        sightline_interrupt(upkeep->session);
    pthread_cond_broadcast(&upkeep->changed);
    pthread_mutex_unlock(&upkeep->lock);
}

void upkeep_stop(struct upkeep *upkeep)
{
    if (!upkeep)
        return;
    upkeep_interrupt(upkeep);
    if (upkeep->has_watcher)
        pthread_join(upkeep->watcher, NULL);
    if (upkeep->has_mender)
        pthread_join(upkeep->mender, NULL);
    json_decref(upkeep->sources);
    pthread_cond_destroy(&upkeep->changed);
    pthread_mutex_destroy(&upkeep->lock);
    free(upkeep);
}
