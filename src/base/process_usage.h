/* What this process takes of the machine. */
#pragma once

#include <stdint.h>

/* Each count is -1 where the system does not tell it. */
struct process_usage {
    double cpu_seconds;
    int64_t memory_bytes; /* resident */
    int64_t threads, descriptors, max_descriptors;
};

struct process_usage process_usage_now(void);
