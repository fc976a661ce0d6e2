/* Which of a stream's rows its `retention` and `max_size` still cover. */
#pragma once

#include "stream/streams.h"

struct limits {
    bool has_age;
    int64_t age;         /* in ticks, unless the time is a fraction */
    double fraction_age; /* if it is */
    int64_t max_bytes;   /* 0 for no limit */
};

enum status limits_parse(const struct option_list *options, enum time_kind time_kind,
                         struct limits *limits, struct error *error);

/* A stream with limits. It owns copies of all that it needs, and so is used without the lock. */
struct limited {
    int64_t id;
    struct limits limits;
    char table[sizeof((struct relation){0}.table)];
    enum time_kind time_kind;
    char *tick, *size; /* SQL for those of a row; NULL where there is no such limit */

    /* As of when the lock was last held. */
    int64_t first_id, end_id;
    int64_t now;     /* the tick that ages count back from, or TICK_END for the greatest stored */
    int64_t horizon; /* a row past this tick is a leap, and so has no age */

    int64_t keep_id;  /* the limits cover the rows from this one on */
    int64_t sized_id; /* `bytes` is the size of the rows from keep_id up to this */
    int64_t bytes;
};

/* With the lock. `limited` starts as all zeros, and must be freed even after a failure. */
enum status limited_init(struct limited *limited, const struct relation *relation,
                         const struct option_list *options, struct error *error);
void limited_free(struct limited *limited);

/* With the lock. The latest time in a stream that is no leap; TICK_END if none can be told. */
int64_t limits_horizon(struct streams *streams, struct relation *relation);

/* Moves `keep_id` on. Its cost follows the rows that have come and gone since the last call. */
enum status limited_update(struct limited *limited, struct db_worker *worker, struct error *error);
