#include "stream/run/alignment.h"

#include "base/clock.h"
#include "stream/run/lineage.h"

#include <stdlib.h>

enum {
    BACKLOG_ROWS = ARRIVAL_ROWS / 8, /* an arrival this large says that more is waiting */
    MOST_ROW_GROUPS = 4,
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

static bool may_be_kept_waiting(const struct relation *other, const struct relation *source)
{
    const struct option_list *options = &other->definition.options;
    return (other->source && other != source && other->watermark != TICK_END) ||
           option_list_get(options, "latency") || option_list_get(options, "priority") ||
           option_list_get(options, "max_step_time");
}

size_t alignment_most_rows(const struct streams *streams, const struct relation *source,
                           size_t rows, int64_t took_us)
{
    size_t groups_a_second = rows * SECOND_US / (size_t)(took_us + 1) / ARRIVAL_ROWS;
    size_t groups = groups_a_second < MOST_ROW_GROUPS ? groups_a_second + 1 : MOST_ROW_GROUPS;
    for (size_t i = 0; groups > 1 && i < streams->relation_count; i++)
        if (may_be_kept_waiting(streams->relations[i], source))
            groups = 1;
    return groups * ARRIVAL_ROWS;
}
