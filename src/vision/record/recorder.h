/* What the files behind archive.h share. */
#pragma once

#include "vision/record/archive.h"
#include "vision/record/shelf.h"

#include <pthread.h>

struct recorder {
    struct archive *archive;
    struct recorder *next;
    char *camera;
    int64_t buffer_us, max_ring_bytes;
    struct monitor monitor;
    AVBufferRef *run; /* the reading thread's own */

    pthread_mutex_t lock; /* of these three; taken last, and never held for the disk */
    struct packet_ring ring;
    int64_t next_number; /* to be written; INT64_MAX if nothing is */
    struct recorder_status status;

    struct shelf shelf; /* for whoever has made it `writing`, or has taken it off the list */
};

struct archive {
    pthread_mutex_t lock; /* of all below; never held for the disk */
    pthread_cond_t changed;
    struct recorder *first;
    struct recorder *writing;
    pthread_t thread;
    bool running, stopping;
};

/* With the archive's lock. NULL if there is none. */
struct recorder *archive_recorder(const struct archive *archive, const char *camera);
