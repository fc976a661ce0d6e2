/* The plane cut into cells: geohashes, squares and hexagons. */
#include "geo/operations/operation.h"

#include "base/array.h"

#include <ctype.h>

enum {
    GEOHASH_MAX_LENGTH = 20, /* past this, a cell is narrower than a double's last digit */
    GEOHASH_BITS = 5,
};

static const char geohash_digits[] = "0123456789bcdefghjkmnpqrstuvwxyz";
static const struct wkb_bounds world = {{-180, -90}, {180, 90}};

static struct xy middle_of(struct wkb_bounds cell)
{
    return (struct xy){(cell.low.x + cell.high.x) / 2, (cell.low.y + cell.high.y) / 2};
}

/* A geohash's bits halve the longitudes and the latitudes in turn. */
static void halve(struct wkb_bounds *cell, size_t bit, bool takes_upper)
{
    struct xy middle = middle_of(*cell);
    struct xy *moved = takes_upper ? &cell->low : &cell->high;
    if (bit % 2 == 0)
        moved->x = middle.x;
    else
        moved->y = middle.y;
}

static bool holds(struct wkb_bounds outer, struct wkb_bounds inner)
{
    return outer.low.x <= inner.low.x && outer.low.y <= inner.low.y &&
           inner.high.x <= outer.high.x && inner.high.y <= outer.high.y;
}

static enum status to_geohash(struct operation_call *call)
{
    struct wkb_bounds bounds = wkb_bounds_of(&call->shapes[0].wkb);
    double asked = operation_number_or(call, 0, 0);
    enum status status = operation_need_range(call, asked, 0, GEOHASH_MAX_LENGTH, "the length");
    if (status || bounds.low.x > bounds.high.x)
        return status ? status : operation_give_null(call);
    struct xy centre = middle_of(bounds);
    if (!holds(world, bounds)) {
        error_format(call->error, STATUS_INVALID,
                     "the shape at (%.10g %.10g) is not within longitudes -180 to 180 and "
                     "latitudes -90 to 90",
                     centre.x, centre.y);
        error_hint(call->error, "are longitude and latitude swapped? The longitude comes first");
        return STATUS_INVALID;
    }
    char hash[GEOHASH_MAX_LENGTH];
    size_t length = 0;
    for (struct wkb_bounds cell = world; length < (asked > 0 ? (size_t)asked : sizeof hash);) {
        unsigned digit = 0;
        for (size_t bit = length * GEOHASH_BITS; bit < (length + 1) * GEOHASH_BITS; bit++) {
            struct xy middle = middle_of(cell);
            bool is_upper = bit % 2 == 0 ? centre.x >= middle.x : centre.y >= middle.y;
            halve(&cell, bit, is_upper);
            digit = digit << 1 | is_upper;
        }
        if (asked == 0 && !holds(cell, bounds))
            break;
        hash[length++] = geohash_digits[digit];
    }
    text_add_bytes(&call->out, hash, length);
    return STATUS_OK;
}

static enum status from_geohash(struct operation_call *call)
{
    struct operation_text hash = call->texts[0];
    double asked = operation_number_or(call, 0, -1);
    size_t length = asked >= 0 && asked < (double)hash.length ? (size_t)asked : hash.length;
    struct wkb_bounds cell = world;
    for (size_t i = 0; i < length; i++) {
        const char *found = memchr(geohash_digits, tolower((unsigned char)hash.bytes[i]),
                                   sizeof geohash_digits - 1);
        if (!found)
            return operation_fail(call,
                                  "character %zu of the geohash is neither a digit nor a letter "
                                  "other than a, i, l and o",
                                  i + 1);
        for (size_t k = 0; k < GEOHASH_BITS; k++)
            halve(&cell, i * GEOHASH_BITS + k,
                  (found - geohash_digits) >> (GEOHASH_BITS - 1 - k) & 1);
    }
    struct xy centre = middle_of(cell);
    if (call->variant == WKB_POINT)
        wkb_add_point(&call->out, 0, (struct wkb_vertex){.x = centre.x, .y = centre.y});
    else
        wkb_add_rectangle(&call->out, cell);
    return STATUS_OK;
}

enum tiling {
    SQUARES,
    HEXAGONS, /* with flat tops; odd columns lie half a row higher */
};

/* Corners are whole numbers of half steps, so that neighbours share them to the last digit. */
static void add_cell(struct operation_call *call, struct xy step, int64_t column, int64_t row)
{
    double i = (double)column;
    double j = (double)row;
    if (call->variant == SQUARES) {
        wkb_add_rectangle(&call->out, (struct wkb_bounds){{i * step.x, j * step.y},
                                                          {(i + 1) * step.x, (j + 1) * step.y}});
    } else {
        struct xy corners[] = {{-2, 0}, {-1, -1}, {1, -1}, {2, 0}, {1, 1}, {-1, 1}, {-2, 0}};
        for (size_t k = 0; k < COUNT_OF(corners); k++)
            corners[k] = (struct xy){(3 * i + corners[k].x) * (call->numbers[0] / 2),
                                     (2 * j + (column % 2 != 0) + corners[k].y) * (step.y / 2)};
        wkb_add_polygon(&call->out, corners, COUNT_OF(corners));
    }
    operation_end_piece(call, (const int64_t[]){column, row}, 2);
}

/* The square whose sides, as add_cell rounds them, hold that coordinate. */
static double square_at(double place, double size)
{
    double index = floor(place / size);
    return index - (index * size > place) + ((index + 1) * size <= place);
}

static enum status tile(struct operation_call *call)
{
    const double most_steps = 1e15;
    const double largest = 1e100;
    double size = call->numbers[0];
    struct wkb_bounds bounds = wkb_bounds_of(&call->shapes[0].wkb);
    if (size <= 0 || size > largest)
        return operation_fail(call, "the size must be more than 0 and at most %g, not %g", largest,
                              size);
    if (bounds.low.x > bounds.high.x)
        return STATUS_OK;
    bool is_square = call->variant == SQUARES;
    struct xy step = is_square ? (struct xy){size, size} : (struct xy){1.5 * size, sqrt(3) * size};
    struct xy low = {square_at(bounds.low.x, size), square_at(bounds.low.y, size)};
    struct xy high = {square_at(bounds.high.x, size), square_at(bounds.high.y, size)};
    if (!is_square) {
        low = (struct xy){ceil((bounds.low.x - size) / step.x), bounds.low.y / step.y};
        high = (struct xy){floor((bounds.high.x + size) / step.x), bounds.high.y / step.y};
    }
    if (!(fmax(xy_length(low), xy_length(high)) < most_steps) ||
        (high.x - low.x + 1) * (floor(high.y) - floor(low.y) + 1) > OPERATION_MAX_MADE)
        return error_set(call->error, STATUS_LIMIT,
                         "a size of %g is too small for these bounds: the most is %d cells", size,
                         OPERATION_MAX_MADE);
    for (int64_t column = (int64_t)low.x; column <= (int64_t)high.x; column++) {
        double shift = !is_square && column % 2 == 0 ? 0.5 : 0;
        int64_t top = (int64_t)floor(high.y + shift);
        for (int64_t row = (int64_t)floor(low.y + shift); row <= top; row++)
            add_cell(call, step, column, row);
    }
    return STATUS_OK;
}

const struct operation grid_operations[] = {
    {"ST_GeoHash", "f fi", GIVES_TEXT, 0, to_geohash},
    {"ST_GeomFromGeoHash", "t ti", GIVES_SHAPE, WKB_POLYGON, from_geohash},
    {"ST_PointFromGeoHash", "t ti", GIVES_SHAPE, WKB_POINT, from_geohash},
    {"ST_SquareGrid", "df", GIVES_CELLS, SQUARES, tile},
    {"ST_HexagonGrid", "df", GIVES_CELLS, HEXAGONS, tile},
    {0},
};
