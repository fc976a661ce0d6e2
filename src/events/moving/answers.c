/* The neighbours of each place. An answer is kept until its place moves, or an object moves within
 * its reach: the range, or the distance of the last of its k. */
#include "base/array.h"
#include "events/moving/watch.h"

#include <stdlib.h>

enum {
    FEW_NEIGHBOURS = 24,
    PLACES_AT_ONCE = 16,
    PLACES_AHEAD = 8,
    PLACES_A_MOVE = 3, /* finding what a move affects costs as much as this many answers */
};

static int compare_neighbours(const void *first, const void *second)
{
    const struct neighbour_found *a = first;
    const struct neighbour_found *b = second;
    if (a->distance != b->distance)
        return a->distance < b->distance ? -1 : 1;
    return field_compare_keys(a->key, a->row, b->row);
}

static void sort_neighbours(struct neighbour_found *items, size_t count)
{
    if (count > FEW_NEIGHBOURS) {
        qsort(items, count, sizeof *items, compare_neighbours);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        struct neighbour_found moved = items[i];
        size_t at = i;
        for (; at > 0 && compare_neighbours(&items[at - 1], &moved) > 0; at--)
            items[at] = items[at - 1];
        items[at] = moved;
    }
}

static const struct spot *spot_of(const struct crowd *crowd, uint32_t id, bool is_settled)
{
    return is_settled ? &crowd->members[id].settled : &crowd->members[id].latest;
}

/* Puts a place's answer in `watch->found`, and gives its length. `is_settled` says which spots the
 * tree has. */
static size_t find_answer(struct watch *watch, uint32_t place, bool is_settled, double *reach)
{
    const struct watch_plan *plan = watch->plan;
    const struct spot *from = spot_of(watch->places, place, is_settled);
    struct point_hits *hits = &watch->hits;
    *reach = 0;
    if (!from->is_there)
        return 0;
    *reach = point_tree_nearest(&watch->objects.tree, from->where, plan->radius, plan->k,
                                watch_self(watch, place), hits);
    hits->failed |= !ARRAY_RESERVE(watch->found, watch->found_capacity, hits->count);
    size_t count = 0;
    for (size_t i = 0; !hits->failed && i < hits->count; i++) {
        uint32_t id = hits->items[i].id;
        double distance = watch_distance(plan, from, spot_of(&watch->objects, id, is_settled));
        watch->found[count] = (struct neighbour_found){distance, id, crowd_row(&watch->objects, id),
                                                       plan->object_fields.key};
        count += distance <= plan->within;
    }
    sort_neighbours(watch->found, count);
    return plan->k && plan->k < count ? plan->k : count;
}

static void note_differences(struct watch *watch, uint32_t place, const struct answer *old,
                             size_t count)
{
    for (size_t i = 0; i < old->count; i++)
        watch->was_near[old->items[i].id] = true;
    for (size_t i = 0; i < count; i++) {
        if (!watch->was_near[watch->found[i].id])
            watch_note_change(watch, place, watch->found[i].id, MOVING_ENTER);
        watch->was_near[watch->found[i].id] = false;
    }
    for (size_t i = 0; i < old->count; i++) {
        if (watch->was_near[old->items[i].id])
            watch_note_change(watch, place, old->items[i].id, MOVING_LEAVE);
        watch->was_near[old->items[i].id] = false;
    }
}

static void keep_answer(struct watch *watch, struct answer *answer, size_t count)
{
    watch->pair_count += count - answer->count;
    if (count != answer->count) {
        free(answer->items);
        answer->items = count ? malloc(count * sizeof *answer->items) : NULL;
        answer->count = answer->items ? (uint32_t)count : 0;
    }
    if (answer->items)
        memcpy(answer->items, watch->found, count * sizeof *answer->items);
    else if (count)
        watch->status = error_no_memory(watch->error);
    if (watch->pair_count > WATCH_MAX_PAIRS)
        watch_refuse_pairs(watch);
}

/* Where the objects are the places, this serves for its neighbours too. */
static void expect_place(const struct watch *watch, uint32_t place)
{
    __builtin_prefetch(&watch->places->members[place].latest.where);
    __builtin_prefetch(&watch->places->members[place].latest.is_there);
    __builtin_prefetch(&watch->places->heard.keys[place]);
    __builtin_prefetch(watch->answers[place].items);
}

static void renew_stale(struct watch *watch, bool is_settled)
{
    for (size_t i = 0; i < watch->stale.count && watch_goes_on(watch); i++) {
        uint32_t place = watch->stale.items[i].id;
        struct answer *answer = &watch->answers[place];
        if (i + PLACES_AHEAD < watch->stale.count)
            expect_place(watch, watch->stale.items[i + PLACES_AHEAD].id);
        double reach = 0;
        size_t count = find_answer(watch, place, is_settled, &reach);
        point_tree_set_reach(&watch->places->tree, place, reach);
        if (watch->plan->gives_changes && !is_settled)
            note_differences(watch, place, answer, count);
        keep_answer(watch, answer, count);
        answer->is_stale = false;
    }
    watch->stale.count = 0;
}

static void mark_stale(struct watch *watch, uint32_t place)
{
    struct point_hits *stale = &watch->stale;
    if (watch->answers[place].is_stale)
        return;
    stale->failed |= !ARRAY_RESERVE(stale->items, stale->capacity, stale->count + 1);
    if (!stale->failed)
        stale->items[stale->count++].id = place;
    watch->answers[place].is_stale = true;
}

static void mark_hits(struct watch *watch)
{
    for (size_t i = 0; i < watch->hits.count; i++)
        mark_stale(watch, watch->hits.items[i].id);
}

/* In the tree's order, so that each search finds in the cache what the last one read. */
static void mark_all(struct watch *watch)
{
    point_tree_all(&watch->places->tree, &watch->hits);
    mark_hits(watch);
}

static void mark_reaching(struct watch *watch, const struct spot *spot)
{
    if (!spot->is_there)
        return;
    point_tree_reaching(&watch->places->tree, spot->where, &watch->hits);
    mark_hits(watch);
}

static void mark_affected(struct watch *watch)
{
    const struct crowd *objects = &watch->objects;
    for (size_t i = 0; i < objects->pending_count && watch_goes_on(watch); i++) {
        const struct member *object = &objects->members[objects->pending[i]];
        if (!object->has_moved)
            continue;
        mark_reaching(watch, &object->settled);
        mark_reaching(watch, &object->latest);
    }
}

void watch_renew_answers(struct watch *watch)
{
    const struct crowd *places = watch->places;
    if (!ARRAY_RESERVE_ZEROED(watch->answers, watch->answer_capacity, places->capacity) ||
        !ARRAY_RESERVE_ZEROED(watch->was_near, watch->was_near_capacity, watch->objects.capacity)) {
        watch->status = error_no_memory(watch->error);
        return;
    }
    if (!watch->has_answers && watch->plan->gives_changes) {
        mark_all(watch);
        renew_stale(watch, true);
        watch->has_answers = true;
    }
    bool renews_all =
        !watch->has_answers || watch->objects.moved_count * PLACES_A_MOVE > places->tree.count;
    if (!renews_all)
        mark_affected(watch);
    watch_step(watch, crowd_move);
    if (renews_all)
        mark_all(watch);
    for (size_t i = 0; i < places->pending_count; i++)
        if (places->members[places->pending[i]].has_moved)
            mark_stale(watch, places->pending[i]);
    renew_stale(watch, false);
    watch->has_answers = true;
}

static void emit_answer(const struct watch *watch, uint32_t place,
                        const struct neighbour_found *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int64_t *slots = records_add(watch->turn->found, watch->now, NEARBY_SLOT_COUNT);
        if (!slots)
            return;
        slots[NEARBY_TIME] = watch->now;
        slots[NEARBY_PLACE] = crowd_row(watch->places, place);
        slots[NEARBY_OBJECT] = crowd_row(&watch->objects, items[i].id);
        slots[NEARBY_DISTANCE] = tick_from_fraction(items[i].distance);
        slots[NEARBY_DETAIL] = (int64_t)i + 1;
    }
}

void watch_emit_answers(struct watch *watch)
{
    const struct holding *heard = &watch->places->heard;
    for (uint32_t next = heard->oldest; next && watch_goes_on(watch);) {
        /* A few at a time, so that their misses of the cache overlap. */
        uint32_t places[PLACES_AT_ONCE];
        size_t count = 0;
        for (; next && count < PLACES_AT_ONCE; next = heard->keys[next - 1].later) {
            places[count++] = next - 1;
            __builtin_prefetch(watch->answers[next - 1].items);
        }
        for (size_t i = 0; i < count; i++) {
            const struct answer *answer = &watch->answers[places[i]];
            for (size_t j = 0; j < answer->count && j < FEW_NEIGHBOURS; j++)
                __builtin_prefetch(&watch->objects.heard.keys[answer->items[j].id]);
        }
        for (size_t i = 0; i < count; i++)
            emit_answer(watch, places[i], watch->answers[places[i]].items,
                        watch->answers[places[i]].count);
    }
}

void watch_answer_reports(struct watch *watch)
{
    const struct holding *heard = &watch->places->heard;
    watch_step(watch, crowd_move);
    uint32_t first = 0;
    for (uint32_t next = heard->newest; next && heard->keys[next - 1].since.tick == watch->now;
         next = heard->keys[next - 1].earlier)
        first = next;
    size_t pair_count = 0;
    for (uint32_t next = first; next && watch_goes_on(watch); next = heard->keys[next - 1].later) {
        double reach = 0;
        size_t count = find_answer(watch, next - 1, false, &reach);
        emit_answer(watch, next - 1, watch->found, count);
        pair_count += count;
        if (pair_count > WATCH_MAX_PAIRS)
            watch_refuse_pairs(watch);
    }
}
