/* What the rows of a query over tables depend on, so that they can be kept until that changes. */
#pragma once

#include "stream/plan/plan.h"

/* All zeros is an empty one. */
struct table_sources {
    struct text_list tables, files;
    bool are_all; /* nothing else can change the rows */
};

/* Of the request, it needs only `streams`, `worker`, `functions` and `query`. */
void table_sources_find(const struct plan_request *request, struct table_sources *sources);
void table_sources_free(struct table_sources *sources);
