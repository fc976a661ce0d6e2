/* FFmpeg cannot be interrupted while it looks a name up, which takes many seconds when the name
 * server is down. So the name is first tried here, where the wait can be left. */
#pragma once

#include "vision/link/link.h"

bool host_is_number(const char *host);

/* True at once for a number. The deadline is by the monotonic clock. */
bool host_lookup(const char *host, int64_t deadline_us, const atomic_bool *stopping,
                 struct fault *fault);
