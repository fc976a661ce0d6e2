/* Hears of changes to files as they happen, where the system can tell of them. It may miss any, so
 * its user also looks now and then. */
#pragma once

#include "base/waker.h"

struct watch {
    int descriptor; /* -1 if the system tells of nothing */
};

void watch_open(struct watch *watch);
void watch_close(struct watch *watch);

/* For names that come and go in it, and for writes to its files if `writes`. It may be repeated. */
void watch_add_folder(struct watch *watch, const char *path, bool writes);

/* For writes to it, under any later name too. Gives a number for watch_remove, or -1. */
int watch_add_file(struct watch *watch, const char *path);
void watch_remove(struct watch *watch, int number);

struct change {
    const char *name; /* in a folder; NULL for a watched file, or if changes were lost */
    bool is_write;
    bool is_folder;
};

/* Waits for changes, and tells of each. */
void watch_wait(struct watch *watch, struct waker *waker, int64_t timeout_us,
                void (*on_change)(void *context, struct change change), void *context);
