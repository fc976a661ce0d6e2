/* What the sinks that write files share. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* A path, or a file:// URL. */
bool sink_path_is_local(const char *url);

/* Makes it absolute, so that it means the same wherever the database is opened. */
enum status sink_path_settle(const char *url, char **path, struct error *error);

/* Names the path and the cause in errno. */
enum status sink_path_fail(const char *path, struct error *error);

/* Makes the file's name durable, where the file system can. */
void sink_path_sync_folder(const char *path);
