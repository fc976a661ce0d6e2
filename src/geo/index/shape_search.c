/* Asks an index its question about one shape. */
#include "base/array.h"
#include "geo/index/entries.h"

#include <stdlib.h>

struct measured {
    double distance; /* or at first, a bound below it */
    uint32_t item;
};

struct asking {
    const struct shape_index *index;
    struct shape_search *search;
    struct kept_shape shape;
    struct error *error;
};

static enum status make_room(const struct asking *asking, size_t more)
{
    struct shape_search *search = asking->search;
    return search->count + more <= search->capacity ||
                   ARRAY_RESERVE(search->numbers, search->capacity, search->count + more)
               ? STATUS_OK
               : error_no_memory(asking->error);
}

/* Leaves room for a number for each. */
static enum status find_candidates(struct asking *asking, double reach)
{
    struct shape_search *search = asking->search;
    struct reach_boxes near;
    search->found.count = 0;
    if (reach_boxes_find(&search->context, asking->index->question, &asking->shape, reach, &near,
                         asking->error))
        return asking->error->status;
    return box_index_search(&search->context, asking->index->boxes, near.boxes, near.count,
                            &search->found)
               ? make_room(asking, search->found.count)
               : error_no_memory(asking->error);
}

static enum status add_if_true(struct asking *asking, const struct entry *entry)
{
    struct shape_search *search = asking->search;
    bool holds = false;
    enum status status =
        kept_shape_test(&search->context, &entry->shape->kept, asking->index->question.predicate,
                        asking->index->question.side, &asking->shape, &holds, asking->error);
    search->numbers[search->count] = entry->number;
    search->count += holds;
    return status;
}

static enum status measure(struct asking *asking, const struct entry *entry, double *distance)
{
    return surface_distance(&asking->search->context, asking->index->question.surface,
                            &entry->shape->kept, &asking->shape, distance, asking->error);
}

/* On the globe: whether shapes that are no distance apart are sure to pass the predicate. */
static bool meeting_suffices(const struct asking *asking, const struct entry *entry)
{
    struct shape_question question = asking->index->question;
    const unsigned covered = PLACE_INSIDE | PLACE_ON_BORDER;
    return question.predicate->test == GEOSIntersects_r ||
           (asking->shape.kind == KEPT_POINT &&
            question.predicate->places[!question.side] == covered) ||
           (entry->shape->kept.kind == KEPT_POINT &&
            question.predicate->places[question.side] == covered);
}

static enum status add_if_near(struct asking *asking, const struct entry *entry, double reach)
{
    struct shape_search *search = asking->search;
    struct shape_question question = asking->index->question;
    double distance = 0;
    if (!reach_is_sound(reach) || !reach_is_sound(entry->reach)) {
        search->numbers[search->count++] = -entry->number;
        return STATUS_OK;
    }
    if (measure(asking, entry, &distance))
        return asking->error->status;
    reach += entry->reach;
    double slack = surface_slack(question.surface, entry->shape->kept.box, reach) +
                   surface_slack(question.surface, asking->shape.box, 0);
    bool is_sure = question.kind == QUESTION_NEAR
                       ? distance < reach - slack
                       : distance == 0 && meeting_suffices(asking, entry);
    if (!(distance > reach + slack))
        search->numbers[search->count++] = is_sure ? entry->number : -entry->number;
    return STATUS_OK;
}

/* There must be room for a number for each. */
static enum status add_answers(struct asking *asking, const uint32_t *items, size_t count,
                               double reach)
{
    struct shape_search *search = asking->search;
    struct shape_question question = asking->index->question;
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < count; i++) {
        const struct entry *entry = &asking->index->entries[items[i]];
        if (question.kind == QUESTION_PREDICATE && question.surface == SURFACE_PLANE)
            status = add_if_true(asking, entry);
        else if (question.kind == QUESTION_BOXES_MEET)
            search->numbers[search->count++] = entry->number;
        else
            status = add_if_near(asking, entry, reach);
    }
    return status;
}

/* Empty shapes have no boxes, and yet they equal each other. */
static enum status add_empty_equals(struct asking *asking)
{
    const struct shape_index *index = asking->index;
    enum status status = make_room(asking, index->count);
    for (size_t i = 0; !status && i < index->count; i++)
        if (index->entries[i].shape && index->entries[i].shape->kept.kind == KEPT_EMPTY)
            status = add_if_true(asking, &index->entries[i]);
    return status;
}

/* Where the nearest run out, a sort goes on to rows that have no distance. */
static enum status add_all(const struct asking *asking)
{
    struct shape_search *search = asking->search;
    enum status status = make_room(asking, asking->index->count);
    for (size_t i = 0; !status && i < asking->index->count; i++)
        search->numbers[search->count++] = asking->index->entries[i].number;
    return status;
}

static int compare_distances(const void *a, const void *b)
{
    double x = ((const struct measured *)a)->distance;
    double y = ((const struct measured *)b)->distance;
    return (x > y) - (x < y);
}

/* The farthest that a shape can seem, and yet be no farther than one that seems at `distance`. */
static double tied_with(const struct asking *asking, double distance)
{
    return distance + surface_slack(asking->index->question.surface, asking->shape.box, distance);
}

/* Measures the candidates, but for those whose boxes are beyond the nearest `wanted`. Gives how
 * many it has measured, and leaves them in order. */
static enum status measure_nearest(struct asking *asking, size_t wanted, size_t *count)
{
    struct shape_search *search = asking->search;
    if (!ARRAY_RESERVE(search->measured, search->measured_capacity, search->found.count))
        return error_no_memory(asking->error);
    struct measured *all = search->measured;
    for (size_t i = 0; i < search->found.count; i++) {
        uint32_t item = search->found.items[i];
        all[i] = (struct measured){surface_gap(asking->index->question.surface,
                                               asking->index->entries[item].shape->kept.box,
                                               asking->shape.box),
                                   item};
    }
    qsort(all, search->found.count, sizeof *all, compare_distances);
    for (*count = 0; *count < search->found.count; ++*count) {
        struct measured next = all[*count];
        if (*count >= wanted && next.distance > tied_with(asking, all[wanted - 1].distance))
            break;
        if (measure(asking, &asking->index->entries[next.item], &next.distance))
            return asking->error->status;
        size_t place = *count;
        for (; place > 0 && all[place - 1].distance > next.distance; place--)
            all[place] = all[place - 1];
        all[place] = next;
    }
    return STATUS_OK;
}

/* Looks ever farther until it has seen enough shapes, and then as far as the last of those. */
static enum status add_nearest(struct asking *asking, size_t wanted)
{
    const struct shape_index *index = asking->index;
    struct shape_search *search = asking->search;
    if (asking->shape.kind == KEPT_EMPTY || wanted > index->placed)
        return add_all(asking);
    double reach = box_index_spacing(index->boxes) * surface_unit(index->question.surface) / 4;
    while (isfinite(reach)) {
        size_t count = 0;
        if (find_candidates(asking, reach) ||
            (search->found.count >= wanted && measure_nearest(asking, wanted, &count)))
            return asking->error->status;
        if (count == 0) {
            reach *= 2;
            continue;
        }
        double limit = tied_with(asking, search->measured[wanted - 1].distance);
        if (!(limit <= reach)) {
            reach = limit;
            continue;
        }
        for (size_t i = 0; i < count && search->measured[i].distance <= limit; i++)
            search->numbers[search->count++] = index->entries[search->measured[i].item].number;
        return STATUS_OK;
    }
    return add_all(asking);
}

static enum status answer(struct asking *asking, double reach)
{
    const struct shape_index *index = asking->index;
    const struct found_items *found = &asking->search->found;
    if (index->question.kind == QUESTION_NEAREST)
        return add_nearest(asking, (size_t)fmax(1, fmin(reach, (double)index->count)));
    if (asking->shape.kind == KEPT_EMPTY)
        return index->question.kind == QUESTION_PREDICATE &&
                       index->question.predicate->test == GEOSEquals_r
                   ? add_empty_equals(asking)
                   : STATUS_OK;
    enum status status = find_candidates(asking, reach);
    return status ? status : add_answers(asking, found->items, found->count, reach);
}

static enum status search_for(struct asking *asking, const struct sought_shape *sought)
{
    const struct shape_index *index = asking->index;
    struct geo_context *context = &asking->search->context;
    if (!sought->wkb || index->counts.shapes == 0)
        return index->question.kind == QUESTION_NEAREST ? add_all(asking) : STATUS_OK;
    enum status status = entry_shape_open(context, index->question, sought->wkb, sought->length,
                                          &asking->shape, asking->error);
    if (!status)
        status = answer(asking, sought->reach);
    kept_shape_close(context, &asking->shape);
    return status;
}

enum status shape_index_search_group(const struct shape_index *index, struct shape_search *search,
                                     struct sought_shape *shapes, size_t count, struct error *error)
{
    struct asking asking = {.index = index, .search = search, .error = error};
    enum status status = STATUS_OK;
    if (index->question.kind == QUESTION_PREDICATE && index->question.surface == SURFACE_PLANE &&
        search_for_points(index, search, shapes, count, &status, error))
        return status;
    for (size_t i = 0; !status && i < count; i++) {
        status = search_for(&asking, &shapes[i]);
        shapes[i].end = search->count;
    }
    return status;
}

enum status shape_index_search(const struct shape_index *index, struct shape_search *search,
                               const char *wkb, size_t length, double reach, struct error *error)
{
    return shape_index_search_group(index, search, &(struct sought_shape){wkb, length, reach, 0}, 1,
                                    error);
}

void shape_search_close(struct shape_search *search)
{
    geo_context_close(&search->context);
    free(search->numbers);
    free(search->found.items);
    free(search->places);
    free(search->measured);
}
