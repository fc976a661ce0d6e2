/* Points as DuckDB's GEOMETRY holds them, without GEOS: ISO's WKB, with the lowest byte first. */
#pragma once

#include "geo/plane.h"

#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "WKB's numbers are copied as they lie");

enum {
    WKB_HEAD_SIZE = 5, /* the byte order and the type */
    WKB_POINT_SIZE = WKB_HEAD_SIZE + 2 * sizeof(double),
};

/* True for a point whose x and y are finite, with or without Z and M. False for all else: an empty
 * point, another type or damage, which are for shape_from_wkb to tell apart. */
static inline bool wkb_point_read(const char *bytes, size_t length, struct xy *point)
{
    if (!bytes || length < WKB_POINT_SIZE || bytes[0] != 1)
        return false;
    uint32_t type;
    memcpy(&type, bytes + 1, sizeof type);
    size_t more = length - WKB_POINT_SIZE;
    if (type == 1 ? more != 0
                  : !((type == 1001 || type == 2001) && more == sizeof(double)) &&
                        !(type == 3001 && more == 2 * sizeof(double)))
        return false;
    memcpy(point, bytes + WKB_HEAD_SIZE, sizeof *point);
    return xy_is_finite(*point);
}

static inline void wkb_point_write(struct xy point, char bytes[WKB_POINT_SIZE])
{
    static const char head[WKB_HEAD_SIZE] = {1, 1, 0, 0, 0};
    memcpy(bytes, head, sizeof head);
    memcpy(bytes + WKB_HEAD_SIZE, &point, sizeof point);
}
