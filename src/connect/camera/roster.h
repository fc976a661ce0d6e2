/* The cameras of one database, and how they are. Every function is safe from any thread, and none
 * needs the engine's lock. A camera stays listed after its reader has closed, until its source is
 * dropped or opened again. */
#pragma once

#include "base/error.h"
#include "base/tick.h"

#include <jansson.h>
#include <stdbool.h>

struct feed;
struct roster;
struct roster_entry;
struct watch;

enum camera_state {
    CAMERA_CONNECTING,
    CAMERA_RUNNING,
    CAMERA_DOWN,
    CAMERA_UNAUTHORIZED,
    CAMERA_STALLED,
    CAMERA_PAUSED,
    CAMERA_FAILED,
    CAMERA_ENDED,
};

enum {
    CAMERA_TROUBLE_SIZE = 256,
};

/* NULL when out of memory. */
struct roster *roster_create(void);
void roster_destroy(struct roster *roster);

/* ---- For those who look ---- */

/* An array with an object for each camera, in order of source and name, as GET /v1/cameras gives
 * them. `roster` may be NULL. NULL when out of memory. While ingest `is_paused`, sources wait and
 * report nothing, so each feed is asked instead. */
json_t *roster_list(struct roster *roster, bool is_paused);

/* All of it is borrowed for the visit. */
struct visited_camera {
    const char *name, *source;
    enum camera_state state;
    bool is_live;
    struct watch *watch; /* NULL unless it is live and its source is open */
};

/* Calls `visit`, during which the camera cannot be closed; a DROP waits for it, and nobody else.
 * A live camera comes before another of its name. False if there is none. `roster` may be NULL. */
bool roster_visit(struct roster *roster, const char *name,
                  void (*visit)(void *context, const struct visited_camera *camera), void *context);

/* ---- For sources. `roster` and `entry` may be NULL, and then nothing happens. ---- */

struct camera_report {
    enum camera_state state;
    char trouble[CAMERA_TROUBLE_SIZE];
    int width, height;   /* 0 if unknown */
    double fps;          /* 0 if unknown */
    int64_t frames;      /* of a camera without a watch */
    int64_t late_frames; /* that its watch gave too late to be stored */
    int64_t gaps;
    int64_t last_us; /* TICK_START before its first frame */
    bool is_recording;
};

/* Takes `card`, which has what never changes: any of url, title, tags, longitude, latitude,
 * metadata, priority and latency_seconds. Refuses a live camera whose name another source's has.
 * Removes the cameras of that source that have left. */
enum status roster_join(struct roster *roster, const char *source, const char *name, bool is_live,
                        json_t *card, struct roster_entry **entry, struct error *error);

/* For a camera that is known only from its source's position. It counts as having left. */
bool roster_recall(struct roster *roster, const char *source, const char *name, bool is_live,
                   const struct camera_report *report);

/* Borrows `feed`, with its watch and its recorder, until roster_leave. */
void roster_set_feed(struct roster_entry *entry, struct feed *feed);
void roster_update(struct roster_entry *entry, const struct camera_report *report);

/* Waits for its visitors. Unless it `stays`, it is removed; else its state is CAMERA_ENDED. */
void roster_leave(struct roster_entry *entry, bool stays);

/* These two are for the cameras of a source that have left. */
void roster_fail(struct roster *roster, const char *source, const char *trouble);
void roster_forget(struct roster *roster, const char *source);
