/* The parts of the names of pictures and recordings. */
#pragma once

#include "base/text.h"

#include <stdint.h>

/* Different cameras keep different names, and none has a slash or starts with a dot. */
void file_name_add_camera(struct text *text, const char *camera);

/* As in 20260105_080000.400000, so that names sort by time. */
void file_name_add_time(struct text *text, int64_t ts_us);
