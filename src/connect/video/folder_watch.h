/* Looks at a folder or a glob now and then, and names each file once it is whole. */
#pragma once

#include "base/error.h"
#include "base/text_list.h"

#include <stdint.h>

enum {
    WATCH_MAX_FILES = 100000,
};

struct watched_file {
    char *path;
    int64_t size, modified_us;
    int64_t still_since_us; /* by the monotonic clock */
    bool named;
};

/* Zero it, and set the first two, to start. */
struct folder_watch {
    const char *pattern; /* borrowed */
    int64_t settle_us;
    struct watched_file *files; /* as last listed, in natural order */
    size_t count;
    int64_t next_look_us; /* by the monotonic clock */
};

/* Adds the files that have not changed for `settle_us` and that no one is known to be writing. One
 * that changes afterwards is added again. */
enum status folder_watch_look(struct folder_watch *watch, struct text_list *whole,
                              struct error *error);
void folder_watch_free(struct folder_watch *watch);
