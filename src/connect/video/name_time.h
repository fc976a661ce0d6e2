/* The date and time that recorders put in the names of their files. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Finds the first year, month, day, hour, minute and second, as in "gate_20260105_080000.mp4" or
 * "2026-01-05T08-00-00.mkv", and reads them as UTC. They may begin in the folders' names. */
bool name_time_find(const char *path, int64_t *time_us);
