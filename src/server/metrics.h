/* The health report in Prometheus's text format. */
#pragma once

#include "base/text.h"

#include <jansson.h>

void metrics_write(const json_t *health, struct text *out);
