/* Points against polygons, which is most joins. A search for a point mostly waits for memory, one
 * fetch after another, so each is started for a whole group of points before any is needed. */
#include "base/array.h"
#include "geo/index/entries.h"
#include "geo/wkb_point.h"

/* Far enough for memory to answer meanwhile, and not so far that the fetches wait for each other.
 */
enum {
    POINTS_AHEAD = 8,
};

static void prefetch_masks(const struct shape_index *index, const uint32_t *items,
                           const struct xy *points, const uint32_t *starts, size_t point)
{
    for (size_t at = starts[point]; at < starts[point + 1]; at++) {
        const struct entry *entry = &index->entries[items[at]];
        const struct cell_mask *mask = atomic_load_explicit(&entry->mask, memory_order_relaxed);
        if (mask)
            __builtin_prefetch(&mask->rows[mask_cell_at(entry->frame, points[point]).row]);
    }
}

static enum status test_slowly(const struct shape_index *index, struct geo_context *context,
                               struct entry *entry, struct xy point, bool *holds,
                               struct error *error)
{
    struct kept_shape *shape = &entry->shape->kept;
    struct kept_shape own = {.kind = KEPT_POINT,
                             .box = {point.x, point.y, point.x, point.y},
                             .lock = PTHREAD_MUTEX_INITIALIZER};
    enum status status = kept_shape_test(context, shape, index->question.predicate,
                                         index->question.side, &own, holds, error);
    if (!atomic_load_explicit(&entry->mask, memory_order_relaxed))
        atomic_store_explicit(&entry->mask,
                              atomic_load_explicit(&shape->mask, memory_order_acquire),
                              memory_order_release);
    return status;
}

static enum status test_candidates(const struct shape_index *index, struct shape_search *search,
                                   struct xy point, size_t first, size_t end, struct error *error)
{
    unsigned wanted = index->question.predicate->places[!index->question.side];
    for (size_t at = first; at < end; at++) {
        struct entry *entry = &index->entries[search->found.items[at]];
        const struct cell_mask *mask = atomic_load_explicit(&entry->mask, memory_order_acquire);
        struct mask_cell cell = mask_cell_at(entry->frame, point);
        unsigned place = mask ? cell_mask_read(mask, cell) : 0;
        if (place == MASK_NEAR_EDGE)
            place = cell_mask_locate(&search->context, mask, cell, point);
        bool holds = place & wanted;
        if (!place && test_slowly(index, &search->context, entry, point, &holds, error))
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
    uint32_t starts[SEARCH_GROUP + 1]; /* of their candidates */
    starts[0] = 0;
    size_t point_count = 0;
    for (size_t i = 0; i < count; i++)
        if (shapes[i].wkb &&
            !wkb_point_read(shapes[i].wkb, shapes[i].length, &points[point_count++]))
            return false;
    struct found_items *found = &search->found;
    if (!box_index_search_points(&search->context, index->boxes, points, point_count, found,
                                 starts + 1) ||
        !ARRAY_RESERVE(search->numbers, search->capacity, search->count + found->count + 1)) {
        *status = error_no_memory(error);
        return true;
    }
    for (size_t at = 0; at < found->count; at++)
        __builtin_prefetch(&index->entries[found->items[at]].mask);
    for (size_t point = 0; point < POINTS_AHEAD && point < point_count; point++)
        prefetch_masks(index, found->items, points, starts, point);
    for (size_t i = 0, point = 0; !*status && i < count; i++) {
        if (shapes[i].wkb) {
            if (point + POINTS_AHEAD < point_count)
                prefetch_masks(index, found->items, points, starts, point + POINTS_AHEAD);
            *status = test_candidates(index, search, points[point], starts[point],
                                      starts[point + 1], error);
            point++;
        }
        shapes[i].end = search->count;
    }
    return true;
}
