#include "stream/index/coverage.h"

#include <inttypes.h>
#include <stdlib.h>

/* An INSERT adds rows that the index lacks, and a late row is in the index alone. */
static bool load_facts(const struct indexed_source *source, struct index_facts *facts)
{
    const struct relation *rows = source->rows;
    json_t *position = rows->position ? json_loads(rows->position, 0, NULL) : NULL;
    bool loaded = index_facts_load(position, facts);
    json_decref(position);
    return loaded && !rows->keeps_nothing && !source->index->keeps_nothing &&
           rows->next_id - 1 == facts->rows && rows->rejected == facts->rejects &&
           source->index->next_id - 1 == facts->index_rows && source->index->rejected == 0;
}

/* Retention removes the rows that came first, and none of them was further ahead of the first row
 * left than the disorder. False if no row is left. */
static bool start_after_removed(struct planner *p, const struct relation *relation,
                                struct coverage *coverage)
{
    int64_t first_id = atomic_load(&relation->first_stored_id);
    if (first_id <= 1)
        return true;
    const char *first =
        select_text(p, fmt(p, "SELECT epoch_us(ts)::VARCHAR FROM %s WHERE " ID_COLUMN " = %" PRId64,
                           relation->table, first_id));
    int64_t from_us = 0;
    if (!*first ||
        __builtin_add_overflow(strtoll(first, NULL, 10) + 1, coverage->facts.disorder_us, &from_us))
        return false;
    if (from_us > coverage->from_us)
        coverage->from_us = from_us;
    return from_us <= coverage->facts.greatest_us;
}

bool coverage_find(struct planner *p, const char *database, const struct indexed_source *source,
                   struct coverage *coverage)
{
    coverage->from_us = TICK_START;
    if (!load_facts(source, &coverage->facts))
        return false;
    /* This starts the transaction's snapshot. It fails if the name means something else here, as
     * after USE, or beside a temporary table. */
    const char *name = quoted(p, source->rows->definition.name);
    const char *probe =
        fmt(p,
            "SELECT current_database(), current_setting('default_collation'), "
            "current_setting('TimeZone'), max(%s.main.%s.camera) FROM %s WHERE false",
            quoted(p, database), name, name);
    json_t *found = json_array_get(select_texts(p, probe), 0);
    coverage->in_utc = strcmp(text_at(found, 2), "UTC") == 0;
    return strcmp(text_at(found, 0), database) == 0 && !*text_at(found, 1) &&
           start_after_removed(p, source->rows, coverage) &&
           start_after_removed(p, source->index, coverage) && !p->status;
}

static bool tells_frames_apart(const struct index_facts *facts, unsigned key)
{
    bool by_frame = key & USES_FRAME;
    bool by_time = key & USES_TS;
    return (key & USES_CAMERA || facts->cameras <= 1) &&
           ((by_frame && by_time) || (by_frame && !facts->frames_repeat) ||
            (by_time && !facts->times_repeat));
}

bool coverage_allows(const struct coverage *coverage, const struct shape *shape)
{
    /* In a zone whose clocks change, the times before a TIMESTAMPTZ need not be one range. */
    bool bounded = json_array_size(shape->lower) + json_array_size(shape->upper) > 0;
    return (coverage->in_utc || !bounded) &&
           (!shape->keyed || tells_frames_apart(&coverage->facts, shape->key));
}
