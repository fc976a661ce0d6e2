/* Counts of the requests that a server has answered. Safe from any thread. */
#pragma once

#include "server/routes.h"

struct tally;

/* The caller frees it with free. NULL when out of memory. */
struct tally *tally_create(void);

/* `route` is NULL if none fitted. `seconds` is until the reply began. */
void tally_add(struct tally *tally, const struct route *route, int status, double seconds);

/* In Prometheus's text format. */
void tally_write(struct tally *tally, struct text *out);
