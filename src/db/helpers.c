#include "db/helpers.h"

#include "base/array.h"
#include "base/background.h"
#include "base/clock.h"
#include "db/internal.h"

#include <stdlib.h>

/* DuckDB tells only its own threads of a new task. */
static const int64_t shortest_pause_us = 200;
static const int64_t longest_pause_us = 5000;

struct helpers {
    struct db_shared *shared;
    duckdb_task_state tasks;
    pthread_mutex_t lock; /* of the rest */
    pthread_cond_t changed;
    pthread_t *threads;
    size_t started, capacity;
    size_t count; /* that may work; those past it sleep */
    size_t numbered;
    size_t wanted; /* by so many statements */
    bool stopping;
};

/* False once it is to stop. */
static bool await_work(struct helpers *helpers, size_t number)
{
    pthread_mutex_lock(&helpers->lock);
    while (!helpers->stopping && (!helpers->wanted || number >= helpers->count))
        pthread_cond_wait(&helpers->changed, &helpers->lock);
    bool goes_on = !helpers->stopping;
    pthread_mutex_unlock(&helpers->lock);
    return goes_on;
}

static void *help(void *context)
{
    struct helpers *helpers = context;
    background_yield(HUMBLE_NICENESS);
    ration_help(helpers->shared);
    pthread_mutex_lock(&helpers->lock);
    size_t number = helpers->numbered++;
    pthread_mutex_unlock(&helpers->lock);
    for (int64_t pause_us = shortest_pause_us; await_work(helpers, number);) {
        if (duckdb_execute_n_tasks_state(helpers->tasks, 1) > 0) {
            pause_us = shortest_pause_us;
            continue;
        }
        clock_sleep_us(pause_us);
        pause_us = pause_us * 2 < longest_pause_us ? pause_us * 2 : longest_pause_us;
    }
    return NULL;
}

struct helpers *helpers_create(struct db_shared *shared)
{
    struct helpers *helpers = calloc(1, sizeof *helpers);
    if (!helpers)
        return NULL;
    helpers->shared = shared;
    helpers->tasks = duckdb_create_task_state(shared->database);
    pthread_mutex_init(&helpers->lock, NULL);
    pthread_cond_init(&helpers->changed, NULL);
    return helpers;
}

void helpers_destroy(struct helpers *helpers)
{
    if (!helpers)
        return;
    pthread_mutex_lock(&helpers->lock);
    helpers->stopping = true;
    pthread_cond_broadcast(&helpers->changed);
    pthread_mutex_unlock(&helpers->lock);
    for (size_t i = 0; i < helpers->started; i++)
        pthread_join(helpers->threads[i], NULL);
    duckdb_destroy_task_state(helpers->tasks);
    pthread_cond_destroy(&helpers->changed);
    pthread_mutex_destroy(&helpers->lock);
    free(helpers->threads);
    free(helpers);
}

void helpers_set_count(struct helpers *helpers, size_t count)
{
    pthread_mutex_lock(&helpers->lock);
    helpers->count = count;
    pthread_mutex_unlock(&helpers->lock);
}

/* A statement runs without them too, only more slowly. */
void helpers_want(struct helpers *helpers)
{
    struct error ignored;
    pthread_mutex_lock(&helpers->lock);
    helpers->wanted++;
    while (helpers->started < helpers->count &&
           ARRAY_RESERVE(helpers->threads, helpers->capacity, helpers->started + 1) &&
           !background_start(&helpers->threads[helpers->started], help, helpers, &ignored))
        helpers->started++;
    pthread_cond_broadcast(&helpers->changed);
    pthread_mutex_unlock(&helpers->lock);
}

void helpers_release(struct helpers *helpers)
{
    pthread_mutex_lock(&helpers->lock);
    helpers->wanted--;
    pthread_mutex_unlock(&helpers->lock);
}
