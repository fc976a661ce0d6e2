#include "geo/wkb_rewrite.h"

#include "geo/wkb.h"

#include <string.h>

enum {
    LAST_CURVED = 17,
    ISO_STEP = 1000,
};

/* PostGIS's flags in the type. */
static const uint32_t with_z = 0x80000000, with_m = 0x40000000, with_srid = 0x20000000;

struct rewriting {
    const char *at, *end;
    struct wkb_rewrite how;
    struct text *wkb;
    struct error *error;
};

static uint32_t word_at(const char *bytes, bool is_swapped)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return is_swapped ? __builtin_bswap32(word) : word;
}

bool wkb_head_read(const char *bytes, size_t length, struct wkb_head *head)
{
    if (length < WKB_HEAD_SIZE + sizeof(uint32_t) || (unsigned char)bytes[0] > 1)
        return false;
    bool is_swapped = bytes[0] == 0;
    uint32_t code = word_at(bytes + 1, is_swapped), iso = code & ~(with_z | with_m | with_srid);
    *head =
        (struct wkb_head){.is_swapped = is_swapped,
                          .has_z = (code & with_z) || (iso / ISO_STEP & 1),
                          .has_m = (code & with_m) || (iso / ISO_STEP & 2),
                          .type = iso % ISO_STEP,
                          .srid = code & with_srid ? word_at(bytes + WKB_HEAD_SIZE, is_swapped) : 0,
                          .size = WKB_HEAD_SIZE + (code & with_srid ? sizeof(uint32_t) : 0)};
    return iso < 4 * ISO_STEP && head->type >= WKB_POINT && head->type <= LAST_CURVED;
}

enum status ring_refuse_open(struct xy first, struct xy last, struct error *error)
{
    error_format(error, STATUS_INVALID,
                 "a ring is not closed: it starts at (%.15g %.15g) and ends at (%.15g %.15g)",
                 first.x, first.y, last.x, last.y);
    return STATUS_INVALID;
}

static enum status refuse_damage(const struct rewriting *rewriting)
{
    return error_set(rewriting->error, STATUS_INVALID, "the WKB is damaged or cut short");
}

static size_t point_size(const struct wkb_head *head)
{
    return (size_t)(2 + head->has_z + head->has_m) * sizeof(double);
}

static struct xy read_point(const char *bytes, const struct wkb_head *head, double numbers[4])
{
    uint64_t bits[4] = {0};
    memcpy(bits, bytes, point_size(head));
    for (size_t i = 0; head->is_swapped && i < 4; i++)
        bits[i] = __builtin_bswap64(bits[i]);
    memcpy(numbers, bits, sizeof bits);
    return (struct xy){numbers[0], numbers[1]};
}

static enum status add_point(struct rewriting *rewriting, const struct wkb_head *head,
                             const char *bytes)
{
    double numbers[4];
    struct xy point = read_point(bytes, head, numbers);
    bool is_empty = head->type == WKB_POINT && isnan(point.x) && isnan(point.y);
    if (!is_empty && (!xy_is_finite(point) || (head->has_z && !isfinite(numbers[2]))))
        return error_set(rewriting->error, STATUS_INVALID, "a coordinate is not a finite number");
    if (!is_empty && rewriting->how.move &&
        rewriting->how.move(rewriting->how.context, &point, rewriting->error))
        return rewriting->error->status;
    memcpy(numbers, &point, sizeof point);
    text_add_bytes(rewriting->wkb, (const char *)numbers, point_size(head));
    return STATUS_OK;
}

/* Of things that each take at least `size` bytes. */
static bool take_count(struct rewriting *rewriting, const struct wkb_head *head, size_t size,
                       uint32_t *count)
{
    if ((size_t)(rewriting->end - rewriting->at) < sizeof *count)
        return false;
    *count = word_at(rewriting->at, head->is_swapped);
    rewriting->at += sizeof *count;
    return *count <= (size_t)(rewriting->end - rewriting->at) / size;
}

static enum status add_path(struct rewriting *rewriting, const struct wkb_head *head)
{
    uint32_t count = 0;
    size_t size = point_size(head);
    if (!take_count(rewriting, head, size, &count))
        return refuse_damage(rewriting);
    const char *points = rewriting->at;
    bool is_open = false;
    if (head->type == WKB_POLYGON && count > 0) {
        double numbers[4];
        struct xy first = read_point(points, head, numbers);
        struct xy last = read_point(points + (count - 1) * size, head, numbers);
        is_open =
            xy_is_finite(first) && xy_is_finite(last) && (first.x != last.x || first.y != last.y);
        if (is_open && !rewriting->how.closes_rings)
            return ring_refuse_open(first, last, rewriting->error);
    }
    wkb_add_count(rewriting->wkb, count + is_open);
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < count; i++, rewriting->at += size)
        status = add_point(rewriting, head, rewriting->at);
    return !status && is_open ? add_point(rewriting, head, points) : status;
}

static bool can_hold(const struct wkb_head *outer, const struct wkb_head *part)
{
    return (outer->type == WKB_COLLECTION || part->type == outer->type - WKB_TO_MULTI) &&
           part->has_z == outer->has_z && part->has_m == outer->has_m;
}

static enum status add_shape(struct rewriting *rewriting, const struct wkb_head *outer, int depth)
{
    struct wkb_head head;
    if (!wkb_head_read(rewriting->at, (size_t)(rewriting->end - rewriting->at), &head))
        return refuse_damage(rewriting);
    if (head.type > WKB_COLLECTION)
        return error_set(rewriting->error, STATUS_INVALID,
                         "a shape's sides must be straight, not curved");
    if (outer && !can_hold(outer, &head))
        return error_set(rewriting->error, STATUS_INVALID,
                         "the parts of a shape differ in their type, or in having Z or M");
    if (depth > WKB_MAX_DEPTH)
        return error_set(rewriting->error, STATUS_LIMIT, "the shape is nested more than %d deep",
                         WKB_MAX_DEPTH);
    rewriting->at += head.size;
    wkb_add_head(rewriting->wkb, (enum wkb_type)head.type, head.has_z * WKB_Z | head.has_m * WKB_M);
    if (head.type == WKB_LINE)
        return add_path(rewriting, &head);
    if (head.type == WKB_POINT) {
        if ((size_t)(rewriting->end - rewriting->at) < point_size(&head))
            return refuse_damage(rewriting);
        rewriting->at += point_size(&head);
        return add_point(rewriting, &head, rewriting->at - point_size(&head));
    }
    uint32_t count = 0;
    if (!take_count(rewriting, &head, sizeof count, &count))
        return refuse_damage(rewriting);
    wkb_add_count(rewriting->wkb, count);
    enum status status = STATUS_OK;
    for (; !status && count > 0; count--)
        status = head.type == WKB_POLYGON ? add_path(rewriting, &head)
                                          : add_shape(rewriting, &head, depth + 1);
    return status;
}

enum status wkb_rewrite(const char *bytes, size_t length, struct wkb_rewrite how, struct text *wkb,
                        struct error *error)
{
    struct rewriting rewriting = {bytes, bytes + length, how, wkb, error};
    enum status status = add_shape(&rewriting, NULL, 1);
    if (!status && rewriting.at != rewriting.end)
        return refuse_damage(&rewriting);
    return !status && wkb->failed ? error_no_memory(error) : status;
}
