/* The sinks of rules that raise alerts: NOTIFY 'console' and SAVE CLIP. */
#pragma once

#include "connect/sink.h"

#include <pthread.h>

/* What all of a database's alerts share. */
struct alert_desk {
    struct streams *streams;
    pthread_mutex_t lock; /* so that alerts commit in the order of their ids */
};

/* NULL if the URL is another kind of sink's. */
const struct sink_def *alert_sink_for(const char *url);
