#include "base/waker.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum status waker_open(struct waker *waker, struct error *error)
{
    int ends[2] = {-1, -1};
    int failed = pipe(ends);
    waker->read_end = ends[0];
    waker->write_end = ends[1];
    atomic_init(&waker->stopped, false);
    if (failed)
        return error_set(error, STATUS_IO, "cannot make a pipe: %s", strerror(errno));
    for (int i = 0; i < 2; i++) {
        fcntl(ends[i], F_SETFD, FD_CLOEXEC);
        fcntl(ends[i], F_SETFL, O_NONBLOCK);
    }
    return STATUS_OK;
}

void waker_close(struct waker *waker)
{
    if (waker->read_end >= 0) {
        close(waker->read_end);
        close(waker->write_end);
    }
    waker->read_end = waker->write_end = -1;
}

void waker_wake(struct waker *waker)
{
    int cause = errno;
    /* A full pipe wakes just as well. */
    while (write(waker->write_end, "", 1) < 0 && errno == EINTR)
        ;
    errno = cause;
}

void waker_stop(struct waker *waker)
{
    atomic_store(&waker->stopped, true);
    waker_wake(waker);
}

bool waker_stopped(const struct waker *waker)
{
    return atomic_load(&waker->stopped);
}

int waker_wait(struct waker *waker, int socket, int events, int64_t timeout_us)
{
    if (waker_stopped(waker))
        return 0;
    int64_t timeout_ms = timeout_us > 0 ? (timeout_us - 1) / 1000 + 1 : 0;
    struct pollfd polled[] = {{.fd = socket, .events = (short)events},
                              {.fd = waker->read_end, .events = POLLIN}};
    if (poll(polled, 2, timeout_ms < INT_MAX ? (int)timeout_ms : INT_MAX) <= 0)
        return 0;
    char bytes[256];
    while (polled[1].revents && read(waker->read_end, bytes, sizeof bytes) == sizeof bytes)
        ;
    return polled[0].revents;
}
