/* A camera's finished frames, gaps and breaks, until they are taken. Its owner does the locking. */
#pragma once

#include "vision/live/watch.h"

struct parcel {
    struct parcel *next;
    size_t bytes;
    struct watch_item item; /* points behind this struct */
};

/* Zero it to start. */
struct outbox {
    struct parcel *first, *last;
    size_t bytes;
};

/* Copies the item, with its objects, ids and `value_count` values. False when out of memory. */
bool outbox_add(struct outbox *outbox, const struct watch_item *item, size_t value_count);

/* Appends all of `from`, and leaves that empty. */
void outbox_move(struct outbox *outbox, struct outbox *from);

/* Whether so much waits that no more frames should be made. */
bool outbox_is_full(const struct outbox *outbox);

/* The earliest time in it; INT64_MAX if there is none. */
int64_t outbox_floor(const struct outbox *outbox);

void outbox_drop_first(struct outbox *outbox);
void outbox_free(struct outbox *outbox);
