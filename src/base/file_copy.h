/* A copy of a large file that only its owner can read, and that appears whole or not at all. */
#pragma once

#include "base/error.h"
#include "base/monitor.h"

#include <stdint.h>

struct file_copy {
    const char *path; /* where it is to appear; borrowed */
    char *folder;
    char *draft; /* its name meanwhile; NULL while it has none */
    int file;
};

/* Refuses at once if the folder's disk has not `needed_bytes` free. Close it whatever the outcome.
 */
enum status file_copy_open(struct file_copy *copy, const char *path, int64_t needed_bytes,
                           struct error *error);

/* Copies the first `size` bytes of `from`, and makes them durable. */
enum status file_copy_fill(struct file_copy *copy, int from, int64_t size,
                           const struct monitor *monitor, struct error *error);

/* Gives it its name. Without `replaces`, that must be free. */
enum status file_copy_place(struct file_copy *copy, bool replaces, struct error *error);

/* One that has not been placed leaves nothing behind. */
void file_copy_close(struct file_copy *copy);
