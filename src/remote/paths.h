/* A server reads a relative path from its own working folder, and has its own standard streams. So
 * that a statement does not quietly mean other files than it would here, one that is sure to name
 * such a path is refused with the fix, and one that may gets a warning. Nothing is rewritten, since
 * a string that was mistaken for a path would then be changed. */
#pragma once

#include "base/monitor.h"
#include "sql/tokenizer.h"

/* `server_folder` is NULL if it is not known. */
enum status paths_check(const struct tokens *tokens, const char *server_folder,
                        const struct monitor *monitor, struct error *error);
