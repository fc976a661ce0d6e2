/* Writes one camera's rows of s_gaps. A gap runs from one frame to the next, or from and to another
 * gap. It gets a row when it ends; while it lasts, it gets rows without an end. */
#pragma once

#include "connect/video/ledger.h"

/* Positions store these numbers. */
enum gap_reason {
    GAP_NONE,
    GAP_DOWN,
    GAP_UNAUTHORIZED,
    GAP_STALLED,
    GAP_DAMAGED,
    GAP_CLOCK,
    GAP_SHED,
    GAP_DISK,
    GAP_STOPPED,
    GAP_REASON_COUNT,
};

enum {
    GAP_DETAIL_SIZE = 256,
};

struct gap_cause {
    enum gap_reason reason;
    int64_t since_us; /* where it takes over from another cause; 0 if it never does */
    char detail[GAP_DETAIL_SIZE];
};

extern const struct companion_def gaps_companion;

/* Zero it, and set the first two, to start. */
struct gap_log {
    const char *camera;    /* borrowed */
    int64_t covered_us;    /* frames and ended gaps account for the time up to here */
    struct gap_cause open; /* of the gap from there on, if there is one */
    int64_t told_us;       /* the age at which that last got a row; 0 if it has had none */
    int64_t count;         /* of those begun since it was opened */
};

/* A gap keeps its first cause, unless that would mislead: then a new one starts. */
void gap_log_begin(struct gap_log *log, struct ledger *ledger, const struct gap_cause *cause);

/* For each frame, and wherever else the time is accounted for. */
void gap_log_cover(struct gap_log *log, struct ledger *ledger, int64_t time_us);

/* Gives an open gap a row once it is a second old, and at each whole minute of its age. No frame
 * before `now_us` is still to come. */
void gap_log_remind(struct gap_log *log, struct ledger *ledger, int64_t now_us);
