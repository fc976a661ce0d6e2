/* A pipe that a thread polls beside its sockets, so that another thread can wake or stop it. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct waker {
    int read_end, write_end; /* neither blocks; any byte wakes */
    atomic_bool stopped;
};

/* After a failure, closing does no harm. */
enum status waker_open(struct waker *waker, struct error *error);
void waker_close(struct waker *waker);

/* Ends the present wait, or else the next. Safe from any thread, and in a signal handler. */
void waker_wake(struct waker *waker);

/* From any thread. Ends the present wait, and all later ones. */
void waker_stop(struct waker *waker);
bool waker_stopped(const struct waker *waker);

/* Waits for the poll `events` on `socket`, which may be -1, and gives those that came. Gives 0 if
 * it was woken or the time ran out. */
int waker_wait(struct waker *waker, int socket, int events, int64_t timeout_us);
