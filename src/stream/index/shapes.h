/* Finds the places in a query where a video source may be replaced by fewer of its rows, which its
 * index can give, without changing the answer. */
#pragma once

#include "stream/index/expressions.h"

enum {
    MAX_SHAPES = 16,
};

enum shape_kind {
    /* It depends only on which objects have a row in a period: one such row for each will do. */
    SHAPE_OBJECTS,
    /* It depends only on which labels each frame has, and only on frames that have `labels`. */
    SHAPE_LABELS,
    /* It depends only on the `top` frames with the most rows, of those that pass `where`. */
    SHAPE_DENSEST,
};

struct indexed_source {
    struct relation *rows, *index;
};

struct shape {
    enum shape_kind kind;
    json_t *table; /* in FROM */
    struct indexed_source source;
    json_t *lower, *upper; /* lists of SQL: bounds that the query puts on ts */
    json_t *labels;
    json_t *where;
    int64_t top;
    /* If `keyed`, it holds only where these columns tell the source's frames apart. */
    bool keyed;
    unsigned key;
};

struct shapes {
    struct shape items[MAX_SHAPES];
    size_t count;
};

/* The video source that a relation is the index of, or NULL. */
struct relation *indexed_by(const struct streams *streams, const struct relation *index);

void shapes_find(struct planner *p, json_t *query, struct shapes *shapes);
