/* Hears of changes to files as they happen, where the system can tell of them. It may miss any, so
 * its user also looks now and then. */
#pragma once

#include "base/waker.h"

struct notices {
    int descriptor; /* -1 if the system tells of nothing */
};

void notices_open(struct notices *notices);
void notices_close(struct notices *notices);

/* For names that come and go in it, and for writes to its files if `writes`. It may be repeated. */
void notices_add_folder(struct notices *notices, const char *path, bool writes);

/* For writes to it, under any later name too. Gives a number for notices_remove, or -1. */
int notices_add_file(struct notices *notices, const char *path);
void notices_remove(struct notices *notices, int number);

struct change {
    const char *name; /* in a folder; NULL for a watched file, or if changes were lost */
    bool is_write;
    bool is_folder;
};

/* Waits for changes, and tells of each. */
void notices_wait(struct notices *notices, struct waker *waker, int64_t timeout_us,
                  void (*on_change)(void *context, struct change change), void *context);
