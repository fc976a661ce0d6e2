#include "connect/camera/live_parts.h"

#include <stdlib.h>

struct live_parts *live_parts_create(void)
{
    struct live_parts *parts = calloc(1, sizeof *parts);
    return parts;
}

void live_parts_destroy(struct live_parts *parts)
{
    free(parts);
}
