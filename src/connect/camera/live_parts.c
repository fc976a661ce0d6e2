#include "connect/camera/live_parts.h"

#include "connect/camera/roster.h"
#include "vision/live/watch.h"

#include <stdlib.h>

struct live_parts *live_parts_create(void)
{
    struct live_parts *parts = calloc(1, sizeof *parts);
    if (!parts)
        return NULL;
    parts->pool = watch_pool_create();
    parts->roster = roster_create();
    if (!parts->pool || !parts->roster) {
        live_parts_destroy(parts);
        return NULL;
    }
    return parts;
}

void live_parts_destroy(struct live_parts *parts)
{
    if (!parts)
        return;
    roster_destroy(parts->roster);
    watch_pool_destroy(parts->pool);
    free(parts);
}
