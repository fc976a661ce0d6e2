/* Gives a run of packets times by this machine's clock. The stream's stamps space them, and their
 * arrivals hold them to the clock: a packet that comes sooner than any lately has met no delay on
 * its way, so it shows how the two clocks stand. */
#pragma once

#include "vision/link/link.h"

enum {
    MAX_REORDER = 16,
};

enum clock_event {
    CLOCK_STEADY,
    CLOCK_PAUSED,  /* the stream has no frames for a stretch before this one */
    CLOCK_JUMPED,  /* the stamps have, by `jump_us`; this packet is placed by its arrival */
    CLOCK_SLIPPED, /* packets keep coming `jump_us` after their times, so time steps forward */
    CLOCK_BACK,    /* its stamp is before that of a packet that was taken to be shown earlier */
    CLOCK_LEADING, /* it is shown before the run's first, and so cannot be decoded; it has no time
                    */
};

struct packet_time {
    int64_t pts_us, dts_us; /* the second rises, and no later `pts_us` is before it */
    enum clock_event event;
    int64_t jump_us;
};

struct clock_anchor {
    int64_t stamp_us, time_us;
};

struct stream_clock {
    enum link_timing timing;
    int reorder;
    int64_t start_us;
    bool started, has_stamp;
    struct clock_anchor newest, previous; /* the two latest in order of display */
    int64_t newest_arrival_us;
    int64_t step_us; /* the usual one between those; 0 until it is known */
    /* Of arrival less stamp, in this period and the last: the least; for bursts, the greatest. */
    int64_t offsets_us[2], period_start_us;
    int64_t behind_since_us, least_behind_us;
    int64_t held_us[MAX_REORDER + 1]; /* the latest times, rising, that have not yet been a dts */
    int64_t last_dts_us;
};

/* The first packet gets `start_us`. No frame is shown more than `reorder` places before its place
 * in the stream. */
void stream_clock_start(struct stream_clock *clock, enum link_timing timing, int reorder,
                        int64_t start_us);

/* `stamp_us` may be AV_NOPTS_VALUE. `arrival_us` is since 1970. */
struct packet_time stream_clock_place(struct stream_clock *clock, int64_t stamp_us,
                                      int64_t arrival_us);

/* Packets are timed by their arrival from now on. Only for a run without reordering. */
void stream_clock_distrust(struct stream_clock *clock);
