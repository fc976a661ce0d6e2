#include "db/ration.h"

#include "db/internal.h"

static _Thread_local struct db *working_for;
static _Thread_local struct db_shared *helping, *worker_of;

void db_set_ration(struct db *db, int64_t bytes)
{
    atomic_store(&db->ration, bytes);
}

void db_set_workers_ration(struct db *db, int64_t bytes)
{
    atomic_store(&db->shared->workers_ration, bytes);
}

bool db_take_refusal(struct db *db)
{
    return atomic_exchange(&db->was_refused, false);
}

struct db *ration_swap(struct db *db)
{
    struct db *before = working_for;
    working_for = db;
    return before;
}

struct db_shared *ration_swap_worker(struct db_shared *shared)
{
    struct db_shared *before = worker_of;
    worker_of = shared;
    return before;
}

void ration_help(struct db_shared *shared)
{
    helping = worker_of = shared;
}

static bool fits(struct db *db, size_t bytes)
{
    int64_t ration = atomic_load(&db->ration);
    if (!ration || bytes <= (size_t)ration)
        return true;
    atomic_store(&db->was_refused, true);
    return false;
}

/* A helper cannot tell whose task it has. */
static bool fits_all(struct db_shared *shared, size_t bytes)
{
    bool all = true;
    pthread_mutex_lock(&shared->lock);
    for (struct db *db = shared->handles; db; db = db->next)
        all &= fits(db, bytes);
    pthread_mutex_unlock(&shared->lock);
    return all;
}

bool db_may_allocate(size_t bytes)
{
    int64_t workers = worker_of ? atomic_load(&worker_of->workers_ration) : 0;
    return (working_for ? fits(working_for, bytes) : !helping || fits_all(helping, bytes)) &&
           (!workers || bytes <= (size_t)workers);
}
