/* WKB of any dialect to ISO's with the lowest byte first, a point at a time. GEOS would read it by
 * recursion, however deep it is. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "geo/plane.h"

#include <stdint.h>

struct wkb_rewrite {
    bool closes_rings; /* or else refuses open ones */
    /* May change each point, which is finite. May be NULL. */
    enum status (*move)(void *context, struct xy *point, struct error *error);
    void *context;
};

enum status wkb_rewrite(const char *bytes, size_t length, struct wkb_rewrite how, struct text *wkb,
                        struct error *error);

struct wkb_head {
    bool is_swapped, has_z, has_m;
    uint32_t type;
    uint32_t srid; /* or 0 */
    size_t size;
};

/* False if the bytes do not start as WKB does. Its type may be a curved one, above 7. */
bool wkb_head_read(const char *bytes, size_t length, struct wkb_head *head);

/* The error for a ring with those ends. */
enum status ring_refuse_open(struct xy first, struct xy last, struct error *error);
