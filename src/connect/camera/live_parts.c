#include "connect/camera/live_parts.h"

#include "connect/camera/roster.h"
#include "vision/live/watch.h"
#include "vision/record/archive.h"

#include <stdlib.h>

struct live_parts *live_parts_create(void)
{
    struct live_parts *parts = calloc(1, sizeof *parts);
    if (!parts)
        return NULL;
    parts->pool = watch_pool_create();
    parts->roster = roster_create();
    parts->archive = archive_create();
    if (!parts->pool || !parts->roster || !parts->archive) {
        live_parts_destroy(parts);
        return NULL;
    }
    return parts;
}

void live_parts_destroy(struct live_parts *parts)
{
    if (!parts)
        return;
    archive_destroy(parts->archive);
    roster_destroy(parts->roster);
    watch_pool_destroy(parts->pool);
    free(parts);
}
