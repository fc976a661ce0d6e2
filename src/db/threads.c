#include "db/threads.h"

#include "db/helpers.h"
#include "db/internal.h"

#include <stdio.h>
#include <stdlib.h>

int db_threads(struct db *db)
{
    char *text = db_setting_text(db->user_context, "threads");
    long threads = text ? strtol(text, NULL, 10) : 1;
    duckdb_free(text);
    return threads > 1 ? (int)threads : 1;
}

static enum status set_number(struct db *db, const char *setting, int number, struct error *error)
{
    char sql[64];
    snprintf(sql, sizeof sql, "SET %s = %d", setting, number);
    return db_run_aside(db, sql, error);
}

enum status db_set_threads(struct db *db, int threads, struct error *error)
{
    db_begin_statement(db);
    db_prepare_to_set_threads(db);
    enum status status = set_number(db, "threads", threads, error);
    db_end_statement(db);
    return status;
}

/* To lose threads, DuckDB waits for their tasks to end, and until then no query on any connection
 * can end either. So that is done only while no statement can have a long task. With the lock. */
static void dismiss_pool_if_idle(struct db *db)
{
    struct db_shared *shared = db->shared;
    if (!shared->was_joined || shared->has_helpers || shared->statements > 0)
        return;
    int threads = db_threads(db);
    struct error locked;
    if (!shared->helpers)
        shared->helpers = helpers_create(shared);
    if (!shared->helpers || set_number(db, "external_threads", threads, &locked))
        return;
    helpers_set_count(shared->helpers, (size_t)threads - 1);
    shared->has_helpers = true;
}

void db_begin_statement(struct db *db)
{
    pthread_mutex_lock(&db->shared->threads_lock);
    dismiss_pool_if_idle(db);
    db->shared->statements++;
    pthread_mutex_unlock(&db->shared->threads_lock);
    db->has_statement = true;
}

void db_end_statement(struct db *db)
{
    struct db_shared *shared = db->shared;
    struct error ignored;
    pthread_mutex_lock(&shared->threads_lock);
    if (shared->suspender == db) {
        set_number(db, "threads", shared->threads_to_restore, &ignored);
        shared->suspender = NULL;
    }
    shared->statements--;
    dismiss_pool_if_idle(db);
    pthread_mutex_unlock(&shared->threads_lock);
    db->runs_alone = false;
    db->has_statement = false;
}

bool db_has_statement(const struct db *db)
{
    return db->has_statement;
}

void db_run_alone(struct db *db)
{
    struct db_shared *shared = db->shared;
    struct error locked;
    db->runs_alone = true;
    pthread_mutex_lock(&shared->threads_lock);
    int threads = shared->statements == 1 && !shared->has_helpers ? db_threads(db) : 1;
    if (threads > 1 && !set_number(db, "threads", 1, &locked)) {
        shared->threads_to_restore = threads;
        shared->suspender = db;
    }
    pthread_mutex_unlock(&shared->threads_lock);
}

int db_full_threads(struct db *db)
{
    struct db_shared *shared = db->shared;
    pthread_mutex_lock(&shared->threads_lock);
    int threads = shared->suspender ? shared->threads_to_restore : db_threads(db);
    pthread_mutex_unlock(&shared->threads_lock);
    return threads;
}

/* DuckDB refuses fewer threads than there are external ones. */
void db_prepare_to_set_threads(struct db *db)
{
    struct db_shared *shared = db->shared;
    struct error locked;
    pthread_mutex_lock(&shared->threads_lock);
    if (shared->suspender)
        set_number(db, "threads", shared->threads_to_restore, &locked);
    shared->suspender = NULL;
    if (shared->has_helpers && !set_number(db, "external_threads", 1, &locked)) {
        helpers_set_count(shared->helpers, 0);
        shared->has_helpers = false;
    }
    pthread_mutex_unlock(&shared->threads_lock);
}
