/* What the sinks that write files share. */
#pragma once

#include "base/error.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>

/* A path, or a file:// URL. */
bool sink_path_is_local(const char *url);

/* Makes it absolute, so that it means the same wherever the database is opened. */
enum status sink_path_settle(const char *url, char **path, struct error *error);

/* Names the path and the cause in errno. */
static inline enum status sink_path_fail(const char *path, struct error *error)
{
    return error_set(error, STATUS_IO, "cannot write '%s': %s", path, strerror(errno));
}

/* Makes the file's name durable, where the file system can. */
void sink_path_sync_folder(const char *path);
