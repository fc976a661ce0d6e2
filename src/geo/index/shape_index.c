/* Builds an index, with the shapes that an earlier one has read and prepared already. */
#include "base/array.h"
#include "base/field.h"
#include "geo/index/entries.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

/* What a shape may come to take, with all that GEOS prepares and its mask. */
enum {
    BYTES_PER_ROW = 500,
    BYTES_PER_GEOMETRY = 3000,
    BYTES_PER_WKB_BYTE = 12,
    LONGEST_POINT = 37,
};

/* An open hash table of shapes, by their bytes. */
struct known_shapes {
    struct shared_shape **slots;
    size_t mask;
};

static bool has_bytes(const struct shared_shape *shape, const char *wkb, size_t length)
{
    return shape && wkb ? shape->length == length && memcmp(shape->wkb, wkb, length) == 0
                        : !shape && !wkb;
}

static struct shared_shape **find_slot(struct known_shapes known, uint64_t hash, const char *wkb,
                                       size_t length)
{
    size_t at = hash & known.mask;
    while (known.slots[at] &&
           (known.slots[at]->hash != hash || !has_bytes(known.slots[at], wkb, length)))
        at = (at + 1) & known.mask;
    return &known.slots[at];
}

static struct known_shapes list_shapes(const struct shape_index *index)
{
    size_t count = index ? index->count : 0;
    size_t size = 1;
    while (size <= 2 * count)
        size *= 2;
    struct known_shapes known = {(struct shared_shape **)calloc(size, sizeof *known.slots),
                                 size - 1};
    for (size_t i = 0; known.slots && i < count; i++) {
        struct shared_shape *shape = index->entries[i].shape;
        if (shape)
            *find_slot(known, shape->hash, shape->wkb, shape->length) = shape;
    }
    return known;
}

static enum status add_entry(struct shape_index *index, struct known_shapes known,
                             const struct shape_row *row, struct error *error)
{
    struct entry *entry = &index->entries[index->count++];
    *entry = (struct entry){.number = row->number, .reach = row->reach};
    if (!row->wkb)
        return STATUS_OK;
    index->counts.shapes++;
    uint64_t hash = bytes_hash((struct bytes){row->wkb, row->length});
    entry->shape = *find_slot(known, hash, row->wkb, row->length);
    if (entry->shape) {
        atomic_fetch_add(&entry->shape->owners, 1);
        index->counts.reused++;
        return STATUS_OK;
    }
    struct shared_shape *shape = malloc(sizeof *shape + row->length);
    if (!shape)
        return error_no_memory(error);
    entry->shape = shape;
    atomic_init(&shape->owners, 1);
    shape->hash = hash;
    shape->length = row->length;
    memcpy(shape->wkb, row->wkb, row->length);
    return entry_shape_open(&index->context, index->question, row->wkb, row->length, &shape->kept,
                            error);
}

struct box_list {
    struct indexed_box *boxes;
    size_t count, capacity;
};

static enum status add_boxes(struct shape_index *index, size_t item, struct box_list *list,
                             struct error *error)
{
    struct entry *entry = &index->entries[item];
    struct reach_boxes found = {0};
    if (entry->shape && reach_boxes_find(&index->context, index->question, &entry->shape->kept,
                                         entry->reach, &found, error))
        return error->status;
    if (!ARRAY_RESERVE(list->boxes, list->capacity, list->count + MAX_REACH_BOXES))
        return error_no_memory(error);
    index->placed += found.count > 0;
    if (found.count > 0)
        entry->frame = entry->shape->kept.frame;
    for (size_t i = 0; i < found.count; i++)
        list->boxes[list->count++] = (struct indexed_box){found.boxes[i], (uint32_t)item};
    return STATUS_OK;
}

static enum status build(struct shape_index *index, const struct shape_row *rows, size_t count,
                         const struct shape_index *earlier, size_t *culprit, struct error *error)
{
    struct known_shapes known = list_shapes(earlier);
    struct box_list list = {0};
    index->entries = aligned_alloc(alignof(struct entry), (count + 1) * sizeof *index->entries);
    enum status status = known.slots && index->entries ? geo_context_open(&index->context, error)
                                                       : error_no_memory(error);
    for (size_t i = 0; !status && i < count; i++) {
        status = add_entry(index, known, &rows[i], error);
        if (!status)
            status = add_boxes(index, i, &list, error);
        if (status && status != STATUS_NO_MEMORY)
            *culprit = i;
    }
    free((void *)known.slots);
    if (!status)
        return box_index_open(&index->context, list.boxes, list.count, &index->boxes, error);
    free(list.boxes);
    return status;
}

static bool has_rows(const struct shape_index *index, const struct shape_row *rows, size_t count)
{
    bool same = index->count == count;
    for (size_t i = 0; same && i < count; i++)
        same = index->entries[i].number == rows[i].number &&
               index->entries[i].reach == rows[i].reach &&
               has_bytes(index->entries[i].shape, rows[i].wkb, rows[i].length);
    return same;
}

static size_t estimate_bytes(const struct shape_row *rows, size_t count)
{
    size_t bytes = count * BYTES_PER_ROW;
    for (size_t i = 0; i < count; i++)
        if (rows[i].length > LONGEST_POINT)
            bytes += BYTES_PER_GEOMETRY + rows[i].length * BYTES_PER_WKB_BYTE;
    return bytes;
}

static bool is_same_question(struct shape_question a, struct shape_question b)
{
    return a.kind == b.kind && a.predicate == b.predicate && a.side == b.side &&
           a.surface == b.surface;
}

enum status shape_index_open(struct shape_question question, const struct shape_row *rows,
                             size_t count, struct shape_index *earlier, struct shape_index **index,
                             size_t *culprit, struct error *error)
{
    if (earlier && !is_same_question(earlier->question, question))
        earlier = NULL; /* its shapes had other checks */
    if (earlier && has_rows(earlier, rows, count)) {
        *index = shape_index_share(earlier);
        return STATUS_OK;
    }
    size_t bytes = estimate_bytes(rows, count);
    if (bytes > SHAPE_INDEX_MAX_BYTES) {
        error_format(error, STATUS_LIMIT,
                     "an index of these %zu shapes could take more than %" PRId64 " GiB", count,
                     SHAPE_INDEX_MAX_BYTES >> 30);
        error_hint(error, "join fewer of them at a time, or simplify them with ST_Simplify");
        return STATUS_LIMIT;
    }
    struct shape_index *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    atomic_init(&opened->owners, 1);
    opened->question = question;
    opened->counts.bytes = bytes;
    enum status status = build(opened, rows, count, earlier, culprit, error);
    if (status)
        shape_index_release(opened);
    else
        *index = opened;
    return status;
}

struct shape_index *shape_index_share(struct shape_index *index)
{
    if (index)
        atomic_fetch_add(&index->owners, 1);
    return index;
}

void shape_index_release(struct shape_index *index)
{
    if (!index || atomic_fetch_sub(&index->owners, 1) > 1)
        return;
    for (size_t i = 0; i < index->count; i++) {
        struct shared_shape *shape = index->entries[i].shape;
        if (!shape || atomic_fetch_sub(&shape->owners, 1) > 1)
            continue;
        kept_shape_close(&index->context, &shape->kept);
        free(shape);
    }
    box_index_close(&index->context, index->boxes);
    geo_context_close(&index->context);
    free(index->entries);
    free(index);
}

struct shape_index_counts shape_index_counts(const struct shape_index *index)
{
    return index->counts;
}
