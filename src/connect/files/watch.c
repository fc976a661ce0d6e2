#include "connect/files/watch.h"

#include <poll.h>
#include <stddef.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/inotify.h>

void watch_open(struct watch *watch)
{
    watch->descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
}

void watch_add_folder(struct watch *watch, const char *path, bool writes)
{
    inotify_add_watch(watch->descriptor, path,
                      IN_ONLYDIR | IN_CREATE | IN_MOVE | IN_DELETE | (writes ? IN_MODIFY : 0));
}

int watch_add_file(struct watch *watch, const char *path)
{
    return inotify_add_watch(watch->descriptor, path, IN_MODIFY);
}

void watch_remove(struct watch *watch, int number)
{
    if (number >= 0)
        inotify_rm_watch(watch->descriptor, number);
}

void watch_wait(struct watch *watch, struct waker *waker, int64_t timeout_us,
                void (*on_change)(void *context, struct change change), void *context)
{
    _Alignas(struct inotify_event) char events[1 << 14];
    if (!waker_wait(waker, watch->descriptor, POLLIN, timeout_us))
        return;
    ssize_t length = read(watch->descriptor, events, sizeof events);
    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const void *)(events + at);
        at += (ssize_t)(sizeof *event + event->len);
        if (!(event->mask & IN_IGNORED))
            on_change(context, (struct change){event->len > 0 ? event->name : NULL,
                                               event->mask & IN_MODIFY, event->mask & IN_ISDIR});
    }
}
#else
void watch_open(struct watch *watch)
{
    watch->descriptor = -1;
}

void watch_add_folder(struct watch *watch, const char *path, bool writes)
{
    (void)watch, (void)path, (void)writes;
}

int watch_add_file(struct watch *watch, const char *path)
{
    (void)watch, (void)path;
    return -1;
}

void watch_remove(struct watch *watch, int number)
{
    (void)watch, (void)number;
}

void watch_wait(struct watch *watch, struct waker *waker, int64_t timeout_us,
                void (*on_change)(void *context, struct change change), void *context)
{
    (void)on_change, (void)context;
    waker_wait(waker, watch->descriptor, POLLIN, timeout_us);
}
#endif

void watch_close(struct watch *watch)
{
    if (watch->descriptor >= 0)
        close(watch->descriptor);
}
