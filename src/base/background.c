#include "base/background.h"

#include "base/clock.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* macOS cannot time a condition by the monotonic clock. */
#ifdef __APPLE__
#define CONDITION_CLOCK CLOCK_REALTIME
#else
#define CONDITION_CLOCK CLOCK_MONOTONIC
#endif

enum status background_start(pthread_t *thread, void *(*run)(void *), void *argument,
                             struct error *error)
{
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    /* A sanitizer or a crash reporter must still hear of faults. */
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    sigdelset(&blocked, SIGILL);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int cause = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause ? error_set(error, STATUS_IO, "cannot start a thread: %s", strerror(cause))
                 : STATUS_OK;
}

void background_stop(const pthread_t *thread, pthread_mutex_t *lock, pthread_cond_t *changed,
                     bool *stopping)
{
    pthread_mutex_lock(lock);
    *stopping = true;
    pthread_cond_broadcast(changed);
    pthread_mutex_unlock(lock);
    if (thread)
        pthread_join(*thread, NULL);
}

void background_yield(int niceness)
{
#ifdef __linux__
    id_t self = (id_t)gettid();
    setpriority(PRIO_PROCESS, self, getpriority(PRIO_PROCESS, self) + niceness);
#else
    (void)niceness;
#endif
}

void condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
#ifndef __APPLE__
    pthread_condattr_setclock(&attributes, CONDITION_CLOCK);
#endif
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

void condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline_us)
{
    if (deadline_us == INT64_MAX) {
        pthread_cond_wait(condition, lock);
        return;
    }
    struct timespec until;
    clock_gettime(CONDITION_CLOCK, &until);
    int64_t left_us = deadline_us - clock_monotonic_us();
    if (left_us <= 0)
        return;
    left_us += until.tv_nsec / 1000 + 1;
    until.tv_sec += left_us / SECOND_US;
    until.tv_nsec = left_us % SECOND_US * 1000;
    pthread_cond_timedwait(condition, lock, &until);
}
