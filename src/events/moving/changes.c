/* Who has come into a range or left it. A pair can change only if one of the two has moved, so it
 * is enough to look around each mover, before and after. */
#include "base/array.h"
#include "events/moving/watch.h"
#include "geo/globe.h"

#include <stdlib.h>

double watch_distance(const struct watch_plan *plan, const struct spot *a, const struct spot *b)
{
    return plan->object_fields.is_planar ? xy_length(xy_minus(a->at, b->at))
                                         : globe_sphere_distance(a->at, b->at);
}

void watch_refuse_pairs(struct watch *watch)
{
    watch->status = error_set(watch->error, STATUS_LIMIT,
                              "%zu objects make more than %d pairs with places at one time",
                              watch->objects.heard.count, WATCH_MAX_PAIRS);
    error_hint(watch->error, "make within or k smaller");
}

void watch_note_change(struct watch *watch, uint32_t place, uint32_t object,
                       enum moving_event event)
{
    if (watch->change_count == WATCH_MAX_PAIRS)
        watch_refuse_pairs(watch);
    else if (!ARRAY_RESERVE(watch->changes, watch->change_capacity, watch->change_count + 1))
        watch->status = error_no_memory(watch->error);
    if (watch->status)
        return;
    const struct spot *from = &watch->places->members[place].latest;
    const struct spot *to = &watch->objects.members[object].latest;
    watch->changes[watch->change_count++] = (struct change){
        watch->plan, crowd_row(watch->places, place), crowd_row(&watch->objects, object), event,
        from->is_there && to->is_there ? watch_distance(watch->plan, from, to) : NAN};
}

static int compare_changes(const void *first, const void *second)
{
    const struct change *a = first;
    const struct change *b = second;
    if (a->place_row != b->place_row)
        return field_compare_keys(a->plan->place_fields.key, a->place_row, b->place_row);
    if (a->event != b->event)
        return a->event < b->event ? -1 : 1;
    return field_compare_keys(a->plan->object_fields.key, a->object_row, b->object_row);
}

/* The order in which they were found depends on the tree's past, which a restart changes. */
void watch_emit_changes(struct watch *watch)
{
    if (watch->change_count > 1)
        qsort(watch->changes, watch->change_count, sizeof *watch->changes, compare_changes);
    for (size_t i = 0; i < watch->change_count; i++) {
        const struct change *change = &watch->changes[i];
        int64_t *slots = records_add(watch->turn->found, watch->now, NEARBY_SLOT_COUNT);
        if (!slots)
            break;
        slots[NEARBY_TIME] = watch->now;
        slots[NEARBY_PLACE] = change->place_row;
        slots[NEARBY_OBJECT] = change->object_row;
        slots[NEARBY_DETAIL] = change->event;
        if (!isnan(change->distance))
            slots[NEARBY_DISTANCE] = tick_from_fraction(change->distance);
    }
    watch->change_count = 0;
}

static bool is_in_range(const struct watch_plan *plan, const struct spot *place,
                        const struct spot *object)
{
    if (!place->is_there || !object->is_there)
        return false;
    double excess = xyz_length(xyz_minus(place->where, object->where)) - plan->radius;
    return fabs(excess) > point_tree_slack(plan->radius)
               ? excess < 0
               : watch_distance(plan, place, object) <= plan->within;
}

static void check_pair(struct watch *watch, uint32_t place, uint32_t object,
                       enum moving_event event)
{
    const struct member *a = &watch->places->members[place];
    const struct member *b = &watch->objects.members[object];
    bool enters = event == MOVING_ENTER;
    if (is_in_range(watch->plan, &a->settled, &b->settled) != enters &&
        is_in_range(watch->plan, &a->latest, &b->latest) == enters)
        watch_note_change(watch, place, object, event);
}

/* The trees must hold the settled spots to find who leaves, and the latest to find who enters. */
static bool search_around(struct watch *watch, const struct member *mover, struct crowd *others,
                          enum moving_event event)
{
    const struct spot *spot = event == MOVING_ENTER ? &mover->latest : &mover->settled;
    if (!mover->has_moved || !spot->is_there || !watch_goes_on(watch))
        return false;
    point_tree_within(&others->tree, spot->where, watch->plan->radius, &watch->hits);
    return true;
}

static void look_around_objects(struct watch *watch, enum moving_event event)
{
    bool are_places = watch->places == &watch->objects;
    for (size_t i = 0; i < watch->objects.pending_count; i++) {
        uint32_t object = watch->objects.pending[i];
        if (!search_around(watch, &watch->objects.members[object], watch->places, event))
            continue;
        for (size_t j = 0; j < watch->hits.count; j++) {
            uint32_t place = watch->hits.items[j].id;
            if (watch_self(watch, place) != object)
                check_pair(watch, place, object, event);
            if (are_places && !watch->objects.members[place].has_moved)
                check_pair(watch, object, place, event);
        }
    }
}

/* For the objects that have stood still. */
static void look_around_places(struct watch *watch, enum moving_event event)
{
    for (size_t i = 0; i < watch->own_places.pending_count; i++) {
        uint32_t place = watch->own_places.pending[i];
        if (!search_around(watch, &watch->own_places.members[place], &watch->objects, event))
            continue;
        for (size_t j = 0; j < watch->hits.count; j++)
            if (!watch->objects.members[watch->hits.items[j].id].has_moved)
                check_pair(watch, place, watch->hits.items[j].id, event);
    }
}

void watch_find_range_changes(struct watch *watch)
{
    look_around_objects(watch, MOVING_LEAVE);
    look_around_places(watch, MOVING_LEAVE);
    watch_step(watch, crowd_move);
    look_around_objects(watch, MOVING_ENTER);
    look_around_places(watch, MOVING_ENTER);
}
