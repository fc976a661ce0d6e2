/* Finds the boxes that meet a box. A search changes nothing, so any thread may make one. */
#pragma once

#include "geo/figure.h"
#include "geo/shape.h"

#include <stdint.h>

struct indexed_box {
    struct bounds bounds; /* finite */
    uint32_t item;        /* several boxes may have the same one */
};

/* All zeros is an empty list. */
struct found_items {
    uint32_t *items;
    size_t count, capacity;
    bool out_of_memory;
};

struct box_index;

/* Takes `boxes`, which came from malloc and are in the order of their items, even on failure. */
enum status box_index_open(struct geo_context *context, struct indexed_box *boxes, size_t count,
                           struct box_index **index, struct error *error);
void box_index_close(struct geo_context *context, struct box_index *index);

/* Adds to `found` the items that meet any of `near`, once each and in order. False when out of
 * memory. */
bool box_index_search(struct geo_context *context, const struct box_index *index,
                      const struct bounds *near, size_t count, struct found_items *found);

enum {
    BOX_INDEX_MAX_POINTS = 128,
};

/* Sets `found` to the same for each point in turn, and `ends` to where those of each end. Only for
 * an index in which no item has two boxes. */
bool box_index_search_points(struct geo_context *context, const struct box_index *index,
                             const struct xy *points, size_t count, struct found_items *found,
                             uint32_t *ends);

/* About how far apart the boxes are, and more than 0. */
double box_index_spacing(const struct box_index *index);
