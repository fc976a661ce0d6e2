/* The names of sensors, each once and in the order of their bytes. Packed, a name is its length and
 * then its bytes; that is part of the database format. */
#pragma once

#include "base/text.h"

#include <stdatomic.h>
#include <stdint.h>

struct sensor_name {
    const char *bytes;
    size_t length;
};

int sensor_name_compare(struct sensor_name a, struct sensor_name b);
void sensor_name_pack(struct text *packed, struct sensor_name name);

/* Takes the first name off `packed`. False if there is no whole one. */
bool sensor_name_unpack(struct sensor_name *packed, struct sensor_name *name);

/* It never changes, and is shared by count. */
struct roster {
    atomic_size_t owners;
    struct sensor_name packed;
    size_t count;
    uint32_t starts[];
};

/* A copy of `count` packed names. NULL if they are not that, or when out of memory. */
struct roster *roster_read(struct sensor_name packed, size_t count);

/* NULL when out of memory. `a` may be NULL, and is given up either way. */
struct roster *roster_unite(struct roster *a, struct roster *b);
struct roster *roster_share(struct roster *roster);
void roster_release(struct roster *roster);

struct sensor_name roster_name(const struct roster *roster, size_t row);
bool roster_is(const struct roster *roster, struct sensor_name packed);
size_t roster_bytes(const struct roster *roster);

/* The row, or -1. */
ptrdiff_t roster_find(const struct roster *roster, struct sensor_name name);

/* The same for names that are asked for in order. `*from` starts at 0. */
ptrdiff_t roster_find_next(const struct roster *roster, struct sensor_name name, size_t *from);
