#include "connect/files/notices.h"

#include <poll.h>
#include <stddef.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/inotify.h>

void notices_open(struct notices *notices)
{
    notices->descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
}

void notices_add_folder(struct notices *notices, const char *path, bool writes)
{
    inotify_add_watch(notices->descriptor, path,
                      IN_ONLYDIR | IN_CREATE | IN_MOVE | IN_DELETE | (writes ? IN_MODIFY : 0));
}

int notices_add_file(struct notices *notices, const char *path)
{
    return inotify_add_watch(notices->descriptor, path, IN_MODIFY);
}

void notices_remove(struct notices *notices, int number)
{
    if (number >= 0)
        inotify_rm_watch(notices->descriptor, number);
}

void notices_wait(struct notices *notices, struct waker *waker, int64_t timeout_us,
                  void (*on_change)(void *context, struct change change), void *context)
{
    _Alignas(struct inotify_event) char events[1 << 14];
    if (!waker_wait(waker, notices->descriptor, POLLIN, timeout_us))
        return;
    ssize_t length = read(notices->descriptor, events, sizeof events);
    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const void *)(events + at);
        at += (ssize_t)(sizeof *event + event->len);
        if (!(event->mask & IN_IGNORED))
            on_change(context, (struct change){event->len > 0 ? event->name : NULL,
                                               event->mask & IN_MODIFY, event->mask & IN_ISDIR});
    }
}
#else
void notices_open(struct notices *notices)
{
    notices->descriptor = -1;
}

void notices_add_folder(struct notices *notices, const char *path, bool writes)
{
    (void)watch, (void)path, (void)writes;
}

int notices_add_file(struct notices *notices, const char *path)
{
    (void)watch, (void)path;
    return -1;
}

void notices_remove(struct notices *notices, int number)
{
    (void)watch, (void)number;
}

void notices_wait(struct notices *notices, struct waker *waker, int64_t timeout_us,
                  void (*on_change)(void *context, struct change change), void *context)
{
    (void)on_change, (void)context;
    waker_wait(waker, notices->descriptor, POLLIN, timeout_us);
}
#endif

void notices_close(struct notices *notices)
{
    if (notices->descriptor >= 0)
        close(notices->descriptor);
}
