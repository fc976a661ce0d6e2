/* A subscriber's choice of rows: each column that it names must have one of the values that it
 * gives for it. A value is cast to the column's type and encoded as rows are, so that matching only
 * compares bytes. All zeros is a filter that passes all. */
#pragma once

#include "stream/subscribe/page.h"

enum {
    MAX_FILTER_VALUES = 64,
};

struct filter {
    struct wanted_value {
        size_t column;
        char *field;
    } *values;
    size_t count;
};

/* Free it even if this fails. `stream` is a name for errors. */
enum status filter_make(struct filter *filter, struct press *press, const char *stream,
                        const struct option_list *wanted, struct error *error);
void filter_free(struct filter *filter);
bool filter_passes(const struct filter *filter, const struct page *page, size_t row);
