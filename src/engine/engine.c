#include "engine/engine.h"

#include "base/redact.h"
#include "base/text.h"
#include "connect/shapes/functions.h"
#include "db/ration.h"
#include "remote/remote.h"
#include "sql/tokenizer.h"

#include <assert.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static_assert(SIGHTLINE_MAX_STATEMENT == SQL_MAX_BYTES, "one limit");
static_assert((int)SIGHTLINE_ERROR_INTERRUPTED == (int)STATUS_INTERRUPTED, "statuses are cast");
static_assert((int)SIGHTLINE_WARNING_SKIPPED == (int)WARNING_SKIPPED, "warnings are cast");
static_assert((int)SIGHTLINE_ORIGIN_TERMINAL == (int)ORIGIN_TERMINAL, "origins are cast");

enum {
    MAX_EARLY_WARNINGS = 1000,
};

const char *sightline_version(void)
{
    return SIGHTLINE_VERSION;
}

enum sightline_status engine_report(enum status status, const struct error *error,
                                    struct sightline_error *out)
{
    if (status && out) {
        out->status = (enum sightline_status)status;
        out->position = error->position;
        snprintf(out->message, sizeof out->message, "%s", error->message);
        snprintf(out->hint, sizeof out->hint, "%s", error->hint);
        redact_urls(out->message);
        redact_urls(out->hint);
    }
    return (enum sightline_status)status;
}

enum status engine_begin(struct sightline *db, struct error *error)
{
    if (db->result)
        return error_set(error, STATUS_INVALID, "the last result has not been freed");
    atomic_store(&db->cancelled, false);
    return STATUS_OK;
}

static void pass_warning(void *context, enum warning_kind kind, const char *message)
{
    struct sightline *db = context;
    char redacted[ERROR_MESSAGE_SIZE];
    snprintf(redacted, sizeof redacted, "%s", message);
    redact_urls(redacted);
    pthread_mutex_lock(&db->callback_lock);
    if (db->on_warning)
        db->on_warning(db->warning_context, (enum sightline_warning)kind, redacted);
    else if (!db->has_had_callback && db->early_warnings.count < MAX_EARLY_WARNINGS)
        text_list_add(&db->early_warnings, redacted);
    pthread_mutex_unlock(&db->callback_lock);
}

static void pass_progress(void *context, const char *task, double fraction)
{
    struct sightline *db = context;
    pthread_mutex_lock(&db->callback_lock);
    if (db->on_progress)
        db->on_progress(db->progress_context, task, fraction);
    pthread_mutex_unlock(&db->callback_lock);
}

/* DuckDB's default heeds a container's quota, but not taskset. */
static enum status fit_threads_to_affinity(struct db *db, struct error *error)
{
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) < db_threads(db))
        return db_set_threads(db, CPU_COUNT(&allowed), error);
#else
    (void)db;
    (void)error;
#endif
    return STATUS_OK;
}

struct sightline *engine_new_handle(void)
{
    struct sightline *db = calloc(1, sizeof *db);
    if (!db)
        return NULL;
    pthread_mutex_init(&db->callback_lock, NULL);
    pthread_mutex_init(&db->governed.in_use, NULL);
    db->session.monitor = (struct monitor){&db->cancelled, pass_warning, pass_progress, db};
    return db;
}

enum sightline_status sightline_open(const char *path, struct sightline **db,
                                     struct sightline_error *error)
{
    struct error failure;
    *db = NULL;
    struct sightline *opened = engine_new_handle();
    if (!opened)
        return engine_report(error_no_memory(&failure), &failure, error);
    opened->first = opened;
    enum status status = path && !*path
                             ? error_set(&failure, STATUS_INVALID, "the database's path is empty")
                             : session_open(&opened->session, path, &failure);
    if (!status)
        status = shape_tables_register(opened->session.db, &failure);
    if (!status)
        status = governor_create(opened->session.db, &opened->governor, &failure);
    if (!status)
        status = fit_threads_to_affinity(opened->session.db, &failure);
    if (!status)
        status = runtime_open(&opened->runtime, &opened->session,
                              !path || strcmp(path, ":memory:") == 0, &failure);
    if (status)
        sightline_close(opened);
    else
        *db = opened;
    return engine_report(status, &failure, error);
}

enum sightline_status sightline_connect(struct sightline *db, enum sightline_role role,
                                        struct sightline **session, struct sightline_error *error)
{
    struct error failure;
    *session = NULL;
    if (engine_check_local(db, "another handle", &failure))
        return engine_report(failure.status, &failure, error);
    if (role < SIGHTLINE_ROLE_READER || (int)role > (int)db->session.role) {
        enum status status = error_set(&failure, STATUS_INVALID,
                                       "a new handle needs a role, and none above that of the old");
        return engine_report(status, &failure, error);
    }
    struct sightline *joined = engine_new_handle();
    if (!joined)
        return engine_report(error_no_memory(&failure), &failure, error);
    joined->first = db->first;
    joined->governor = db->governor;
    joined->has_had_callback = true; /* streams' warnings go to the first handle */
    enum status status = session_join(&joined->session, &db->session, (enum role)role, &failure);
    if (!status)
        status = runtime_join(&joined->runtime, &joined->session, &db->runtime, &failure);
    if (status)
        sightline_close(joined);
    else
        *session = joined;
    return engine_report(status, &failure, error);
}

void sightline_close(struct sightline *db)
{
    if (!db)
        return;
    sightline_result_free(db->result);
    runtime_close(&db->runtime);
    if (db == db->first)
        governor_destroy(db->governor);
    session_close(&db->session);
    if (db->remote)
        remote_close(db->remote);
    engine_free_handle(db);
}

void engine_free_handle(struct sightline *db)
{
    if (!db)
        return;
    text_list_free(&db->early_warnings);
    pthread_mutex_destroy(&db->callback_lock);
    pthread_mutex_destroy(&db->governed.in_use);
    free(db);
}

enum sightline_status sightline_set_threads(struct sightline *db, int threads,
                                            struct sightline_error *error)
{
    struct error failure;
    enum status status = engine_begin(db, &failure);
    if (!status)
        status = engine_check_local(db, "setting the threads", &failure);
    if (!status && db->session.role != ROLE_ADMIN)
        status = error_set(&failure, STATUS_DENIED, "only an admin can set the number of threads");
    if (!status && (threads < 1 || threads > SIGHTLINE_MAX_THREADS))
        status = error_set(&failure, STATUS_INVALID, "threads must be from 1 to %d, and is %d",
                           SIGHTLINE_MAX_THREADS, threads);
    if (!status)
        status = db_set_threads(db->session.db, threads, &failure);
    return engine_report(status, &failure, error);
}

void sightline_interrupt(struct sightline *db)
{
    atomic_store(&db->cancelled, true);
    if (db->remote) {
        remote_interrupt(db->remote);
        return;
    }
    db_interrupt(db->session.db);
    runtime_interrupt(&db->runtime);
}

void sightline_set_time_limit(struct sightline *db, double seconds)
{
    const double longest = 1e9;
    db->governed.time_limit_us =
        seconds > 0 && seconds < longest ? (int64_t)ceil(seconds * 1e6) : 0;
    if (db->remote)
        remote_set_time_limit(db->remote, seconds);
}

bool sightline_may_allocate(size_t bytes)
{
    return bytes < SIGHTLINE_LARGE_ALLOCATION || db_may_allocate(bytes);
}

void sightline_set_origin(struct sightline *db, enum sightline_origin origin)
{
    db->runtime.origin = (enum statement_origin)origin;
    if (db->remote)
        remote_set_script(db->remote, origin != SIGHTLINE_ORIGIN_TERMINAL);
}

enum sightline_status sightline_finish(struct sightline *db, struct sightline_error *error)
{
    struct error failure;
    enum status status = engine_begin(db, &failure);
    if (!status)
        status = db->remote ? remote_finish(db->remote, &failure)
                            : runtime_finish(&db->runtime, &failure);
    return engine_report(status, &failure, error);
}

void sightline_on_warning(struct sightline *db, sightline_warning_callback callback, void *context)
{
    pthread_mutex_lock(&db->callback_lock);
    db->on_warning = callback;
    db->warning_context = context;
    db->has_had_callback = true;
    for (size_t i = 0; callback && i < db->early_warnings.count; i++)
        callback(context, SIGHTLINE_WARNING_NOTICE, db->early_warnings.items[i]);
    text_list_free(&db->early_warnings);
    pthread_mutex_unlock(&db->callback_lock);
}

void sightline_on_progress(struct sightline *db, sightline_progress_callback callback,
                           void *context)
{
    pthread_mutex_lock(&db->callback_lock);
    db->on_progress = callback;
    db->progress_context = context;
    pthread_mutex_unlock(&db->callback_lock);
}

size_t sightline_statement_length(const char *text, size_t length)
{
    return sql_statement_length(text, length);
}

bool sightline_is_blank(const char *text, size_t length)
{
    return sql_is_blank(text, length);
}

void sightline_mark_parameters(const char *sql, size_t length,
                               const struct sightline_parameter *parameters, size_t count,
                               bool *used)
{
    struct error ignored; /* running it will say what is wrong */
    struct tokens tokens = {0};
    bool is_read = !tokens_read(sql, length, &tokens, &ignored);
    for (size_t at = 0; is_read && at < tokens.count; at++) {
        if (!token_is(&tokens, at, "$") || tokens.items[at + 1].start != tokens.items[at].end)
            continue;
        const struct token *word = &tokens.items[at + 1];
        for (size_t i = 0; i < count; i++) {
            const char *name = parameters[i].name;
            name = name && *name == '$' ? name + 1 : name;
            used[i] |= name && strlen(name) == word->end - word->start &&
                       strncasecmp(name, sql + word->start, strlen(name)) == 0;
        }
    }
    tokens_free(&tokens);
}

char *sightline_quote(const char *text)
{
    struct text quoted = {0};
    text_add_string(&quoted, text);
    return text_take(&quoted);
}

void sightline_redact(char *text)
{
    redact_urls(text);
}
