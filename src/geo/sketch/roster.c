#include "geo/sketch/roster.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONG_NAME = 255, /* in place of a length, which then follows in four bytes */
};

int sensor_name_compare(struct sensor_name a, struct sensor_name b)
{
    size_t shared = a.length < b.length ? a.length : b.length;
    int order = shared ? memcmp(a.bytes, b.bytes, shared) : 0;
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

void sensor_name_pack(struct text *packed, struct sensor_name name)
{
    uint8_t first = name.length < LONG_NAME ? (uint8_t)name.length : LONG_NAME;
    uint32_t length = (uint32_t)name.length;
    text_add_bytes(packed, (const char *)&first, 1);
    if (first == LONG_NAME)
        text_add_bytes(packed, (const char *)&length, sizeof length);
    text_add_bytes(packed, name.bytes, name.length);
}

bool sensor_name_unpack(struct sensor_name *packed, struct sensor_name *name)
{
    if (packed->length == 0)
        return false;
    uint32_t length = (uint8_t)packed->bytes[0];
    size_t head = length == LONG_NAME ? 1 + sizeof length : 1;
    if (head > 1 && packed->length >= head)
        memcpy(&length, packed->bytes + 1, sizeof length);
    if (packed->length < head + length)
        return false;
    *name = (struct sensor_name){packed->bytes + head, length};
    packed->bytes += head + length;
    packed->length -= head + length;
    return true;
}

struct roster *roster_read(struct sensor_name packed, size_t count)
{
    if (count > packed.length || packed.length > UINT32_MAX)
        return NULL;
    struct roster *roster = malloc(sizeof *roster + count * sizeof(uint32_t) + packed.length);
    if (!roster)
        return NULL;
    char *bytes = (char *)&roster->starts[count];
    if (packed.length)
        memcpy(bytes, packed.bytes, packed.length);
    atomic_init(&roster->owners, 1);
    roster->packed = (struct sensor_name){bytes, packed.length};
    roster->count = 0;
    struct sensor_name rest = roster->packed;
    struct sensor_name last = {0};
    for (struct sensor_name name; roster->count < count; last = name) {
        roster->starts[roster->count] = (uint32_t)(rest.bytes - bytes);
        if (!sensor_name_unpack(&rest, &name) ||
            (roster->count > 0 && sensor_name_compare(last, name) >= 0))
            break;
        roster->count++;
    }
    if (roster->count == count && rest.length == 0)
        return roster;
    free(roster);
    return NULL;
}

struct roster *roster_unite(struct roster *a, struct roster *b)
{
    if (!a)
        return roster_share(b);
    if (roster_is(a, b->packed))
        return a;
    struct text packed = {0};
    size_t count = 0;
    for (size_t i = 0, j = 0; i < a->count || j < b->count; count++) {
        int order = i == a->count   ? 1
                    : j == b->count ? -1
                                    : sensor_name_compare(roster_name(a, i), roster_name(b, j));
        sensor_name_pack(&packed, order <= 0 ? roster_name(a, i) : roster_name(b, j));
        i += order <= 0;
        j += order >= 0;
    }
    if (count == a->count) {
        text_free(&packed);
        return a;
    }
    struct roster *united =
        packed.failed ? NULL
                      : roster_read((struct sensor_name){packed.bytes, packed.length}, count);
    text_free(&packed);
    roster_release(a);
    return united;
}

struct roster *roster_share(struct roster *roster)
{
    atomic_fetch_add(&roster->owners, 1);
    return roster;
}

void roster_release(struct roster *roster)
{
    if (roster && atomic_fetch_sub(&roster->owners, 1) == 1)
        free(roster);
}

struct sensor_name roster_name(const struct roster *roster, size_t row)
{
    struct sensor_name rest = {roster->packed.bytes + roster->starts[row],
                               roster->packed.length - roster->starts[row]};
    struct sensor_name name = {0};
    sensor_name_unpack(&rest, &name);
    return name;
}

bool roster_is(const struct roster *roster, struct sensor_name packed)
{
    return roster->packed.length == packed.length &&
           (roster->packed.bytes == packed.bytes ||
            sensor_name_compare(roster->packed, packed) == 0);
}

size_t roster_bytes(const struct roster *roster)
{
    return sizeof *roster + roster->count * sizeof *roster->starts + roster->packed.length;
}

ptrdiff_t roster_find(const struct roster *roster, struct sensor_name name)
{
    for (size_t low = 0, high = roster->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = sensor_name_compare(roster_name(roster, middle), name);
        if (order == 0)
            return (ptrdiff_t)middle;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return -1;
}

ptrdiff_t roster_find_next(const struct roster *roster, struct sensor_name name, size_t *from)
{
    for (; *from < roster->count; ++*from) {
        int order = sensor_name_compare(roster_name(roster, *from), name);
        if (order >= 0)
            return order == 0 ? (ptrdiff_t)(*from)++ : -1;
    }
    return -1;
}
