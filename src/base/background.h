/* Threads that work behind the caller's back, and their waits. */
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* The thread takes no signals, so a closed pipe or a file-size limit comes to it as an error. */
enum status background_start(pthread_t *thread, void *(*run)(void *), void *argument,
                             struct error *error);

/* Sets `*stopping` under the lock, wakes those who wait for a change, and joins `thread` unless
 * that is NULL. */
void background_stop(const pthread_t *thread, pthread_mutex_t *lock, pthread_cond_t *changed,
                     bool *stopping);

/* Lowers the calling thread's priority by so much, for good, and that of the threads it starts.
 * Only on Linux. */
void background_yield(int niceness);

/* For a condition that is given to condition_wait_until. */
void condition_init(pthread_cond_t *condition);

/* The deadline is by clock_monotonic_us, or INT64_MAX for none. It may return early. */
void condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline_us);
