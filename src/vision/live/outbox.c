#include "vision/live/outbox.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_BYTES = 8 << 20,
};

#define MAX_SPAN_US (120 * SECOND_US)

static void *place(char **free_space, const void *bytes, size_t size)
{
    void *placed = *free_space;
    if (size > 0)
        memcpy(placed, bytes, size);
    *free_space += size;
    return placed;
}

bool outbox_add(struct outbox *outbox, const struct watch_item *item, size_t value_count)
{
    const struct scan_frame *given = &item->frame;
    size_t object_bytes = given->object_count * sizeof *given->objects;
    size_t hidden_bytes = given->hidden_count * sizeof *given->hidden_ids;
    size_t value_bytes = value_count * sizeof *given->values;
    size_t bytes = sizeof(struct parcel) + object_bytes + hidden_bytes + value_bytes;
    for (size_t i = 0; i < value_count; i++)
        bytes += given->values[i].length * sizeof(float);
    struct parcel *parcel = malloc(bytes);
    if (!parcel)
        return false;
    *parcel = (struct parcel){.bytes = bytes, .item = *item};
    struct scan_frame *frame = &parcel->item.frame;
    char *free_space = (char *)(parcel + 1);
    frame->objects = place(&free_space, given->objects, object_bytes);
    frame->hidden_ids = place(&free_space, given->hidden_ids, hidden_bytes);
    struct attribute_value *values = place(&free_space, given->values, value_bytes);
    frame->values = values;
    for (size_t i = 0; i < value_count; i++)
        if (values[i].vector)
            values[i].vector =
                place(&free_space, values[i].vector, values[i].length * sizeof(float));
    outbox_move(outbox, &(struct outbox){parcel, parcel, bytes});
    return true;
}

void outbox_move(struct outbox *outbox, struct outbox *from)
{
    if (!from->first)
        return;
    *(outbox->first ? &outbox->last->next : &outbox->first) = from->first;
    outbox->last = from->last;
    outbox->bytes += from->bytes;
    *from = (struct outbox){0};
}

static int64_t time_of(const struct watch_item *item)
{
    return item->step == WATCH_FRAME ? item->frame.ts_us : item->from_us;
}

bool outbox_is_full(const struct outbox *outbox)
{
    return outbox->first &&
           (outbox->bytes > MAX_BYTES ||
            time_of(&outbox->last->item) - time_of(&outbox->first->item) > MAX_SPAN_US);
}

int64_t outbox_floor(const struct outbox *outbox)
{
    for (const struct parcel *parcel = outbox->first; parcel; parcel = parcel->next)
        if (parcel->item.step == WATCH_FRAME)
            return parcel->item.frame.ts_us;
    return INT64_MAX;
}

void outbox_drop_first(struct outbox *outbox)
{
    struct parcel *first = outbox->first;
    if (!first)
        return;
    outbox->first = first->next;
    outbox->bytes -= first->bytes;
    free(first);
}

void outbox_free(struct outbox *outbox)
{
    while (outbox->first)
        outbox_drop_first(outbox);
}
