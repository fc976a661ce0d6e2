/* What the live cameras of one database share, whichever source they belong to. */
#pragma once

struct live_parts {
    struct watch_pool *pool; /* vision/live/watch.h */
    struct roster *roster;   /* connect/camera/roster.h */
    struct archive *archive; /* vision/record/archive.h */
};

/* NULL when out of memory. */
struct live_parts *live_parts_create(void);

/* After the last source has closed. `parts` may be NULL. */
void live_parts_destroy(struct live_parts *parts);
