/* Points against polygons, which is most joins. A search for a point mostly waits for memory, one
 * fetch after another, so each is started for a whole group of points before any is needed. */
#include "base/array.h"
#include "geo/index/entries.h"
#include "geo/wkb_point.h"

struct group {
    const struct shape_index *index;
    struct shape_search *search;
    const struct xy *points;
    const uint32_t *starts; /* of their candidates */
    size_t count;
};

/* Where a summary cannot tell, starts to fetch the mask. */
static void read_summaries(const struct group *group)
{
    const struct entry *entries = group->index->entries;
    const uint32_t *items = group->search->found.items;
    uint8_t *places = group->search->places;
    for (size_t at = 0; at < group->starts[group->count]; at++) {
        __builtin_prefetch(&entries[items[at]]);
        __builtin_prefetch(&entries[items[at]].summary);
    }
    for (size_t point = 0, at = 0; point < group->count; point++)
        for (size_t end = group->starts[point + 1]; at < end; at++) {
            const struct entry *entry = &entries[items[at]];
            const struct cell_mask *mask = atomic_load_explicit(&entry->mask, memory_order_relaxed);
            struct mask_cell cell = mask_cell_at(entry->frame, group->points[point]);
            unsigned place = mask_summary_read(&entry->summary, cell);
            places[at] = (uint8_t)place;
            /* With no branch, which would often be guessed wrong. */
            uintptr_t row = (uintptr_t)mask + cell.row * sizeof(struct mask_row);
            __builtin_prefetch(
                (void *)(place ? (uintptr_t)entry : row)); // NOLINT(performance-no-int-to-ptr)
        }
}

static enum status test_slowly(const struct group *group, struct entry *entry, struct xy point,
                               bool *holds, struct error *error)
{
    struct shape_question question = group->index->question;
    struct geo_context *context = &group->search->context;
    const struct cell_mask *mask = atomic_load_explicit(&entry->mask, memory_order_acquire);
    struct mask_cell cell = mask_cell_at(entry->frame, point);
    unsigned place = mask ? cell_mask_locate(context, mask, cell, point) : 0;
    *holds = place & question.predicate->places[!question.side];
    if (place)
        return STATUS_OK;
    bool may_learn = !mask || !cell_mask_read(mask, cell);
    struct kept_shape *shape = &entry->shape->kept;
    struct kept_shape own = {.kind = KEPT_POINT,
                             .box = {point.x, point.y, point.x, point.y},
                             .lock = PTHREAD_MUTEX_INITIALIZER};
    enum status status =
        kept_shape_test(context, shape, question.predicate, question.side, &own, holds, error);
    mask = atomic_load_explicit(&shape->mask, memory_order_acquire);
    if (mask && may_learn) {
        atomic_store_explicit(&entry->mask, mask, memory_order_release);
        cell_mask_summarise(mask, &entry->summary);
    }
    return status;
}

static enum status test_candidates(const struct group *group, size_t point, struct error *error)
{
    struct shape_search *search = group->search;
    unsigned wanted = group->index->question.predicate->places[!group->index->question.side];
    for (size_t at = group->starts[point]; at < group->starts[point + 1]; at++) {
        struct entry *entry = &group->index->entries[search->found.items[at]];
        bool holds = search->places[at] & wanted;
        if (!search->places[at] && test_slowly(group, entry, group->points[point], &holds, error))
            return error->status;
        search->numbers[search->count] = entry->number;
        search->count += holds;
    }
    return STATUS_OK;
}

bool search_for_points(const struct shape_index *index, struct shape_search *search,
                       struct sought_shape *shapes, size_t count, enum status *status,
                       struct error *error)
{
    struct xy points[SEARCH_GROUP];
    uint32_t starts[SEARCH_GROUP + 1];
    starts[0] = 0;
    struct group group = {index, search, points, starts, 0};
    for (size_t i = 0; i < count; i++)
        if (shapes[i].wkb &&
            !wkb_point_read(shapes[i].wkb, shapes[i].length, &points[group.count++]))
            return false;
    struct found_items *found = &search->found;
    if (!box_index_search_points(&search->context, index->boxes, points, group.count, found,
                                 starts + 1) ||
        !ARRAY_RESERVE(search->numbers, search->capacity, search->count + found->count + 1) ||
        !ARRAY_RESERVE(search->places, search->place_capacity, found->count + 1)) {
        *status = error_no_memory(error);
        return true;
    }
    read_summaries(&group);
    for (size_t i = 0, point = 0; !*status && i < count; i++) {
        if (shapes[i].wkb)
            *status = test_candidates(&group, point++, error);
        shapes[i].end = search->count;
    }
    return true;
}
