#include "geo/wkb.h"

enum {
    COUNT_SIZE = sizeof(uint32_t),
    TYPES_PER_EXTRAS = 1000,
};

static uint32_t word_at(const char *place)
{
    uint32_t word;
    memcpy(&word, place, sizeof word);
    return word;
}

/* Without its length. */
static struct wkb head_at(const char *at)
{
    uint32_t code = word_at(at + 1);
    return (struct wkb){at, 0, code % TYPES_PER_EXTRAS, code / TYPES_PER_EXTRAS};
}

static bool may_hold(const struct wkb *parent, const struct wkb *part)
{
    return parent->extras == part->extras &&
           (parent->type == WKB_COLLECTION || parent->type == part->type + WKB_TO_MULTI);
}

/* Gives what follows one shape, or NULL if it is malformed or too deep. */
static const char *skip_shape(const char *at, const char *end, const struct wkb *parent, int depth)
{
    if (depth > WKB_MAX_DEPTH || end - at < WKB_HEAD_SIZE + COUNT_SIZE || *at != 1)
        return NULL;
    struct wkb shape = head_at(at);
    if (shape.type < WKB_POINT || shape.type > WKB_COLLECTION || shape.extras > WKB_ZM ||
        (parent && !may_hold(parent, &shape)))
        return NULL;
    int64_t vertex_size = (int64_t)wkb_vertex_size(shape.extras);
    at += WKB_HEAD_SIZE;
    if (shape.type == WKB_POINT)
        return end - at < vertex_size ? NULL : at + vertex_size;
    uint32_t parts = shape.type == WKB_LINE ? 1 : word_at(at);
    for (at += shape.type == WKB_LINE ? 0 : COUNT_SIZE; at && parts > 0; parts--) {
        if (wkb_has_parts(&shape))
            at = skip_shape(at, end, &shape, depth + 1);
        else if (end - at < COUNT_SIZE || end - at - COUNT_SIZE < word_at(at) * vertex_size)
            at = NULL;
        else
            at += COUNT_SIZE + word_at(at) * vertex_size;
    }
    return at;
}

enum status wkb_open(const char *bytes, size_t length, struct wkb *shape, struct error *error)
{
    const char *end = length ? skip_shape(bytes, bytes + length, NULL, 1) : NULL;
    if (!end)
        return error_set(error, STATUS_LIMIT, "the shape is damaged, or nested more than %d deep",
                         WKB_MAX_DEPTH);
    *shape = head_at(bytes);
    shape->length = (size_t)(end - bytes);
    return STATUS_OK;
}

enum status wkb_check_finite(const struct wkb *shape, struct error *error)
{
    for (struct wkb_walk walk = {0}; wkb_walk_on(shape, &walk);)
        for (size_t i = 0; i < walk.path.count; i++)
            if (!xy_is_finite(wkb_xy_at(&walk.path, i)))
                return error_set(error, STATUS_INVALID, "a coordinate is not a finite number");
    return STATUS_OK;
}

size_t wkb_count(const struct wkb *shape)
{
    if (shape->type != WKB_POINT)
        return word_at(shape->bytes + WKB_HEAD_SIZE);
    struct xy place;
    memcpy(&place, shape->bytes + WKB_HEAD_SIZE, sizeof place);
    return !isnan(place.x) || !isnan(place.y);
}

static bool take_part(const struct wkb *whole, const char *at, struct wkb *part)
{
    const char *end = whole->bytes + whole->length;
    if (at == end)
        return false;
    *part = head_at(at);
    part->length = (size_t)(skip_shape(at, end, NULL, 1) - at);
    return true;
}

bool wkb_next_part(const struct wkb *collection, struct wkb *part)
{
    return take_part(collection,
                     part->bytes ? part->bytes + part->length
                                 : collection->bytes + WKB_HEAD_SIZE + COUNT_SIZE,
                     part);
}

bool wkb_next_simple(const struct wkb *whole, struct wkb *simple)
{
    const char *at = simple->bytes ? simple->bytes + simple->length : whole->bytes;
    while (at < whole->bytes + whole->length && head_at(at).type > WKB_POLYGON)
        at += WKB_HEAD_SIZE + COUNT_SIZE;
    return take_part(whole, at, simple);
}

bool wkb_next_path(const struct wkb *simple, struct wkb_path *path)
{
    const char *at = simple->bytes + WKB_HEAD_SIZE;
    if (simple->type == WKB_POINT) {
        if (path->bytes)
            return false;
        *path = (struct wkb_path){at, wkb_count(simple), simple->extras};
        return true;
    }
    if (path->bytes)
        at = path->bytes + path->count * wkb_vertex_size(path->extras);
    else if (simple->type == WKB_POLYGON)
        at += COUNT_SIZE;
    if (at == simple->bytes + simple->length)
        return false;
    *path = (struct wkb_path){at + COUNT_SIZE, word_at(at), simple->extras};
    return true;
}

bool wkb_walk_on(const struct wkb *whole, struct wkb_walk *walk)
{
    while (!walk->simple.bytes || !wkb_next_path(&walk->simple, &walk->path)) {
        if (!wkb_next_simple(whole, &walk->simple))
            return false;
        walk->path = (struct wkb_path){0};
    }
    return true;
}

struct wkb_path wkb_path_at(const struct wkb *simple, size_t index)
{
    for (struct wkb_path path = {0}; wkb_next_path(simple, &path); index--)
        if (index == 0)
            return path;
    return (struct wkb_path){simple->bytes, 0, simple->extras};
}

struct wkb_vertex wkb_vertex_at(const struct wkb_path *path, size_t index)
{
    double numbers[4] = {0};
    size_t size = wkb_vertex_size(path->extras);
    memcpy(numbers, path->bytes + index * size, size);
    return path->extras == WKB_M
               ? (struct wkb_vertex){numbers[0], numbers[1], 0, numbers[2]}
               : (struct wkb_vertex){numbers[0], numbers[1], numbers[2], numbers[3]};
}

struct wkb_vertex wkb_vertex_between(struct wkb_vertex from, struct wkb_vertex to, double part,
                                     double whole)
{
    return (struct wkb_vertex){
        from.x + (to.x - from.x) * part / whole, from.y + (to.y - from.y) * part / whole,
        from.z + (to.z - from.z) * part / whole, from.m + (to.m - from.m) * part / whole};
}

bool wkb_path_is_closed(const struct wkb_path *path)
{
    if (path->count == 0)
        return false;
    struct xy first = wkb_xy_at(path, 0);
    struct xy last = wkb_xy_at(path, path->count - 1);
    return first.x == last.x && first.y == last.y;
}

double wkb_path_length(const struct wkb_path *path)
{
    double length = 0;
    for (size_t i = 1; i < path->count; i++)
        length += xy_length(xy_minus(wkb_xy_at(path, i), wkb_xy_at(path, i - 1)));
    return length;
}

size_t wkb_vertex_count(const struct wkb *shape)
{
    size_t count = 0;
    for (struct wkb_walk walk = {0}; wkb_walk_on(shape, &walk);)
        count += walk.path.count;
    return count;
}

struct wkb_bounds wkb_bounds_of(const struct wkb *shape)
{
    struct wkb_bounds bounds = {{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
    for (struct wkb_walk walk = {0}; wkb_walk_on(shape, &walk);)
        for (size_t i = 0; i < walk.path.count; i++) {
            struct xy at = wkb_xy_at(&walk.path, i);
            bounds.low.x = at.x < bounds.low.x ? at.x : bounds.low.x;
            bounds.low.y = at.y < bounds.low.y ? at.y : bounds.low.y;
            bounds.high.x = at.x > bounds.high.x ? at.x : bounds.high.x;
            bounds.high.y = at.y > bounds.high.y ? at.y : bounds.high.y;
        }
    return bounds;
}

const char *wkb_type_name(enum wkb_type type)
{
    static const char *const names[] = {
        "POINT",           "LINESTRING",   "POLYGON",           "MULTIPOINT",
        "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION"};
    return names[type - WKB_POINT];
}

void wkb_add_head(struct text *out, enum wkb_type type, unsigned extras)
{
    char head[WKB_HEAD_SIZE] = {1};
    uint32_t code = type + extras * TYPES_PER_EXTRAS;
    memcpy(head + 1, &code, sizeof code);
    text_add_bytes(out, head, sizeof head);
}

size_t wkb_add_count(struct text *out, size_t count)
{
    size_t offset = out->length;
    text_add_bytes(out, (const char *)&(uint32_t){(uint32_t)count}, COUNT_SIZE);
    return offset;
}

void wkb_set_count(struct text *out, size_t offset, size_t count)
{
    if (!out->failed)
        memcpy(out->bytes + offset, &(uint32_t){(uint32_t)count}, COUNT_SIZE);
}

void wkb_add_vertex(struct text *out, unsigned extras, struct wkb_vertex vertex)
{
    const double numbers[] = {vertex.x, vertex.y, extras & WKB_Z ? vertex.z : vertex.m, vertex.m};
    text_add_bytes(out, (const char *)numbers, wkb_vertex_size(extras));
}

void wkb_add_path(struct text *out, const struct wkb_path *path)
{
    wkb_add_count(out, path->count);
    text_add_bytes(out, path->bytes, path->count * wkb_vertex_size(path->extras));
}

void wkb_add_empty(struct text *out, enum wkb_type type, unsigned extras)
{
    wkb_add_head(out, type, extras);
    if (type == WKB_POINT)
        wkb_add_vertex(out, extras, (struct wkb_vertex){NAN, NAN, NAN, NAN});
    else
        wkb_add_count(out, 0);
}

void wkb_add_point(struct text *out, unsigned extras, struct wkb_vertex vertex)
{
    wkb_add_head(out, WKB_POINT, extras);
    wkb_add_vertex(out, extras, vertex);
}

void wkb_add_segment(struct text *out, struct xy from, struct xy to)
{
    wkb_add_head(out, WKB_LINE, 0);
    wkb_add_path(out, &(struct wkb_path){(const char *)(struct xy[]){from, to}, 2, 0});
}

void wkb_add_polygon(struct text *out, const struct xy *corners, size_t count)
{
    wkb_add_head(out, WKB_POLYGON, 0);
    wkb_add_count(out, 1);
    wkb_add_path(out, &(struct wkb_path){(const char *)corners, count, 0});
}

void wkb_add_rectangle(struct text *out, struct wkb_bounds bounds)
{
    struct xy low = bounds.low;
    struct xy high = bounds.high;
    wkb_add_polygon(out, (struct xy[]){low, {low.x, high.y}, high, {high.x, low.y}, low}, 5);
}

void wkb_add_envelope(struct text *out, struct wkb_bounds bounds)
{
    struct xy size = xy_minus(bounds.high, bounds.low);
    if (size.x == 0 && size.y == 0)
        wkb_add_point(out, 0, (struct wkb_vertex){.x = bounds.low.x, .y = bounds.low.y});
    else if (size.x == 0 || size.y == 0)
        wkb_add_segment(out, bounds.low, bounds.high);
    else
        wkb_add_rectangle(out, bounds);
}

/* False, with nothing added, if it has collapsed. */
static bool add_edited_path(struct text *out, const struct wkb_path *path,
                            const struct wkb_edit *edit, size_t fewest)
{
    size_t offset = wkb_add_count(out, 0);
    size_t start = out->length;
    if (path->count > 0)
        edit->add_vertices(edit, path, out);
    size_t count = (out->length - start) / wkb_vertex_size(edit->extras);
    wkb_set_count(out, offset, count);
    if (!edit->drops_collapsed || count >= fewest)
        return true;
    out->length = offset;
    return false;
}

/* False if what it added is empty. */
static bool add_edited(struct text *out, const struct wkb *shape, const struct wkb_edit *edit)
{
    if (wkb_count(shape) == 0) {
        wkb_add_empty(out, shape->type, edit->extras);
        return false;
    }
    wkb_add_head(out, shape->type, edit->extras);
    struct wkb_path path = {0};
    if (shape->type == WKB_POINT && wkb_next_path(shape, &path)) {
        edit->add_vertices(edit, &path, out);
        return true;
    }
    if (shape->type == WKB_LINE && wkb_next_path(shape, &path)) {
        bool is_kept = add_edited_path(out, &path, edit, 2);
        if (!is_kept)
            wkb_add_count(out, 0);
        return is_kept;
    }
    size_t offset = wkb_add_count(out, 0);
    size_t count = 0;
    while (shape->type == WKB_POLYGON && wkb_next_path(shape, &path)) {
        count += add_edited_path(out, &path, edit, 4);
        if (count == 0)
            break; /* the holes go with the shell */
    }
    for (struct wkb part = {0}; wkb_has_parts(shape) && wkb_next_part(shape, &part);) {
        size_t start = out->length;
        if (add_edited(out, &part, edit) || !edit->drops_collapsed)
            count++;
        else
            out->length = start;
    }
    wkb_set_count(out, offset, count);
    return count > 0;
}

void wkb_add_edited(struct text *out, const struct wkb *shape, const struct wkb_edit *edit)
{
    add_edited(out, shape, edit);
}
