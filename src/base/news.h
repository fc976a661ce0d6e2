/* Wakes all who wait for something to happen, however many they are. */
#pragma once

#include "base/waker.h"

#include <pthread.h>

struct listener {
    struct waker waker;
    struct listener *next;
};

struct news {
    pthread_mutex_t lock;
    struct listener *listeners;
};

void news_init(struct news *news);
void news_destroy(struct news *news);

/* All three are safe from any thread. A listener hears only of what is told after it has joined. */
void news_join(struct news *news, struct listener *listener);
void news_leave(struct news *news, struct listener *listener);
void news_tell(struct news *news);
