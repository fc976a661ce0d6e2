#include "db/threads.h"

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

static enum status set_threads(struct db *db, int threads, struct error *error)
{
    char sql[40];
    snprintf(sql, sizeof sql, "SET threads = %d", threads);
    return db_run_aside(db, sql, error);
}

enum status db_set_threads(struct db *db, int threads, struct error *error)
{
    db_forget_suspension(db);
    return set_threads(db, threads, error);
}

void db_begin_statement(struct db *db)
{
    pthread_mutex_lock(&db->shared->threads_lock);
    db->shared->statements++;
    pthread_mutex_unlock(&db->shared->threads_lock);
}

void db_end_statement(struct db *db)
{
    pthread_mutex_lock(&db->shared->threads_lock);
    db->shared->statements--;
    pthread_mutex_unlock(&db->shared->threads_lock);
}

/* To lose threads, DuckDB waits for their tasks to end, and until then no query on any connection
 * can end either. So it is done only while no other statement can have a long task. */
bool db_suspend_pool(struct db *db)
{
    struct db_shared *shared = db->shared;
    struct error locked;
    pthread_mutex_lock(&shared->threads_lock);
    int threads = shared->statements == 1 ? db_threads(db) : 1;
    if (threads > 1 && !set_threads(db, 1, &locked))
        shared->threads_to_restore = threads;
    bool suspended = shared->threads_to_restore != 0;
    shared->scanning += suspended;
    pthread_mutex_unlock(&shared->threads_lock);
    return suspended;
}

void db_restore_pool(struct db *db)
{
    struct db_shared *shared = db->shared;
    struct error ignored;
    pthread_mutex_lock(&shared->threads_lock);
    if (--shared->scanning == 0 && shared->threads_to_restore) {
        set_threads(db, shared->threads_to_restore, &ignored);
        shared->threads_to_restore = 0;
    }
    pthread_mutex_unlock(&shared->threads_lock);
}

int db_full_threads(struct db *db)
{
    struct db_shared *shared = db->shared;
    pthread_mutex_lock(&shared->threads_lock);
    int threads = shared->threads_to_restore ? shared->threads_to_restore : db_threads(db);
    pthread_mutex_unlock(&shared->threads_lock);
    return threads;
}

void db_forget_suspension(struct db *db)
{
    pthread_mutex_lock(&db->shared->threads_lock);
    db->shared->threads_to_restore = 0;
    pthread_mutex_unlock(&db->shared->threads_lock);
}
