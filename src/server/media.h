/* What the routes of snapshots and clips share: a few turns to make them in, and the latest clips,
 * since a player asks for one clip many times and must get the same bytes. */
#pragma once

#include "server/http.h"

enum medium {
    MEDIUM_SNAPSHOT,
    MEDIUM_CLIP,
};

struct media;

/* NULL when out of memory. */
struct media *media_create(void);
void media_destroy(struct media *media);

/* Waits for a turn. If none comes soon, replies and gives false. */
bool media_enter(struct request *request, enum medium medium);
void media_leave(struct request *request, enum medium medium);

/* Both give a descriptor for the caller to close, or -1. */
int media_find_clip(struct request *request, const char *key);
int media_keep_clip(struct request *request, const char *key, const void *bytes, size_t length);
