/* Drives a statement, on the threads that db/threads.h describes. */
#include "base/background.h"
#include "base/clock.h"
#include "db/helpers.h"
#include "db/internal.h"

static const int64_t shortest_pause_us = 20;
static const int64_t longest_pause_us = 2000;
static const int64_t helped_after_us = 5000;
static const int64_t humbled_after_us = SECOND_US / 10;

struct work {
    struct db *db;
    void (*run)(struct work *work);
    duckdb_pending_result pending;
    const atomic_bool *cancelled;
    duckdb_result result;
    duckdb_data_chunk chunk;
};

static void *run_yielding(void *context)
{
    struct work *work = context;
    background_yield(HUMBLE_NICENESS);
    ration_swap(work->db);
    work->run(work);
    return NULL;
}

/* A thread cannot get its priority back, so the caller's will not do. */
static void run_humbly(struct work *work)
{
    pthread_t thread;
    struct error ignored;
    if (background_start(&thread, run_yielding, work, &ignored))
        work->run(work);
    else
        pthread_join(thread, NULL);
}

/* False if the time runs out first. */
static bool work_until(const struct work *work, int64_t deadline_us)
{
    for (int64_t pause_us = shortest_pause_us;
         deadline_us == INT64_MAX || clock_monotonic_us() < deadline_us;) {
        if (work->cancelled && atomic_load(work->cancelled))
            db_interrupt(work->db);
        duckdb_pending_state state = duckdb_pending_execute_task(work->pending);
        if (state == DUCKDB_PENDING_RESULT_READY || state == DUCKDB_PENDING_ERROR)
            return true;
        if (state == DUCKDB_PENDING_NO_TASKS_AVAILABLE) {
            clock_sleep_us(pause_us);
            pause_us = pause_us * 2 < longest_pause_us ? pause_us * 2 : longest_pause_us;
        } else {
            pause_us = shortest_pause_us;
        }
    }
    return false;
}

static void work_to_end(struct work *work)
{
    work_until(work, INT64_MAX);
}

void work_until_ready(struct db *db, duckdb_pending_result pending, const atomic_bool *cancelled)
{
    struct work work = {.db = db, .run = work_to_end, .pending = pending, .cancelled = cancelled};
    if (!db->shared->was_joined) {
        work_to_end(&work);
        return;
    }
    /* At once, since the threads of its scans take their priority from this one. */
    if (cancelled && db->runs_alone) {
        run_humbly(&work);
        return;
    }
    int64_t started_us = clock_monotonic_us();
    if (work_until(&work, started_us + helped_after_us))
        return;
    bool is_helped = db->shared->has_helpers;
    if (is_helped)
        helpers_want(db->shared->helpers);
    if (!work_until(&work, cancelled ? started_us + humbled_after_us : INT64_MAX))
        run_humbly(&work);
    if (is_helped)
        helpers_release(db->shared->helpers);
}

static void fetch_chunk(struct work *work)
{
    work->chunk = duckdb_fetch_chunk(work->result);
}

duckdb_data_chunk work_for_chunk(struct db *db, duckdb_result result)
{
    struct work work = {.db = db, .run = fetch_chunk, .result = result};
    if (db->shared->was_joined)
        run_humbly(&work);
    else
        fetch_chunk(&work);
    return work.chunk;
}
