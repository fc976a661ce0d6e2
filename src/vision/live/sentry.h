/* All the work for one camera, done by one worker at a time: decode, look, track, and hold back. It
 * has no lock and no clock of its own. */
#pragma once

#include "vision/live/inbox.h"
#include "vision/live/live_attributes.h"
#include "vision/live/model_shelf.h"
#include "vision/live/outbox.h"
#include "vision/live/shedding.h"
#include "vision/live/stretch.h"
#include "vision/live/viewfinder.h"

struct time_source {
    int64_t (*now_us)(void *context);
    void *context;
};

/* What a worker knows when it turns to a camera. */
struct turn {
    struct time_source clock;
    struct detector *detector; /* the worker's own */
    enum shed_level level;
    bool no_room;       /* nobody takes the frames */
    bool caught_up;     /* no packet waits behind those of this turn */
    int64_t newest_dts; /* of all that have come */
};

struct held_time {
    int64_t time_us, arrived_us;
    int width, height;
    const char *lost;  /* why it will have no rows, or NULL */
    int64_t followers; /* more frames up to `until_us` that were lost with it */
    int64_t until_us;
};

/* The state of a run of packets. */
struct run {
    struct live_decoder *decoder; /* NULL between runs */
    struct analysis *analysis;
    int64_t first_us;
    int64_t latest_dts;
    int64_t known_us;                      /* all frames up to it have been seen, or passed by */
    int64_t seen_us, looked_us, passed_us; /* the last picture, look, and look that was shed */
    int64_t stretch_us, stretch_length_us;
    int64_t awake_us;
    bool needs_key; /* packets have been left out, so the decoder cannot go on */
    bool dropping;  /* and their frames get no rows */
    bool dozing;
    bool late; /* the packet in hand is */
};

/* Zero it, and set the first group, to start. */
struct sentry {
    const char *camera;
    struct outfit outfit;
    struct viewfinder *viewfinder;
    bool exact;
    int64_t look_ahead_us, latency_us;
    int64_t last_number, last_id;
    uint64_t random;

    struct turn turn;
    struct run run;
    struct stretch stretch;
    struct live_attributes attributes;
    struct held_time *held; /* in order of time */
    size_t held_count, held_capacity;
    int64_t given_us;      /* the last frame that has left */
    struct watch_item gap; /* that is still growing, if its step says so */
    bool has_tracks;       /* frames have been given since the last break */
    int64_t look_cost_us;  /* lately */
    int64_t looking_us;    /* in all */
    struct outbox made;
    struct watch_status status; /* but for `frames` */
};

/* How long a packet may wait before the camera's frames are late. */
static inline int64_t sentry_slack_us(const struct sentry *sentry)
{
    return FFMAX(sentry->latency_us - sentry->look_ahead_us, SECOND_US / 10);
}

/* Works through the arrivals, of which there may be none, and frees them. What is finished is then
 * in `made`. */
enum status sentry_work(struct sentry *sentry, const struct turn *turn, struct arrival *arrivals,
                        struct error *error);

/* Leaves the outfit and the viewfinder to its owner. */
void sentry_free(struct sentry *sentry);
