#include "stream/run/alignment.h"

#include "base/clock.h"
#include "stream/run/lineage.h"

#include <stdlib.h>

enum {
    BACKLOG_ROWS = ARRIVAL_ROWS / 8, /* an arrival this large says that more is waiting */
};

bool alignment_is_backlog(size_t rows)
{
    return rows >= BACKLOG_ROWS;
}

void alignment_note(struct relation *source, size_t rows)
{
    source->backlog_until_us = rows >= BACKLOG_ROWS ? clock_monotonic_us() + SECOND_US : 0;
}

static enum time_kind kind_of(const struct relation *source)
{
    return source->schema.columns[source->time_column].time_kind;
}

/* NULL when out of memory. */
static bool *find_related(const struct streams *streams, const struct relation *source)
{
    bool *marks = lineage_start(streams, source);
    if (marks) {
        lineage_mark_readers(streams, marks);
        lineage_mark_inputs(streams, marks);
    }
    return marks;
}

bool alignment_must_wait(const struct streams *streams, const struct relation *source, size_t rows)
{
    int64_t now_us = clock_monotonic_us();
    bool *related = NULL;
    bool waits = false;
    for (size_t i = 0; rows >= BACKLOG_ROWS && !waits && i < streams->relation_count; i++) {
        const struct relation *other = streams->relations[i];
        if (other->backlog_until_us < now_us || other->watermark >= source->watermark ||
            kind_of(other) != kind_of(source))
            continue;
        related = related ? related : find_related(streams, source);
        waits = related && related[i];
    }
    free(related);
    return waits;
}
