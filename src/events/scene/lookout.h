/* What the machines of crossings and visits share: a state for each track, which ends when the
 * track has had no row for the length of `gap`. */
#pragma once

#include "events/machine.h"
#include "events/scene/readings.h"

/* How long an object may stand within the margin before it is taken to be where it stands. This
 * bounds how far it can hold back a watermark. */
#define LINGER_SECONDS 30.0

/* The slots of a record. */
enum lookout_slot {
    LOOKOUT_ROW,        /* of a crossing, or the last of a visit */
    LOOKOUT_NAME_ROW,   /* whose readings hold the zone's name */
    LOOKOUT_NAME_FIRST, /* the name's first and last bytes there, counted from 1 */
    LOOKOUT_NAME_LAST,
    LOOKOUT_DETAIL, /* of a crossing, 1 for in and -1 for out; of a visit, its first row */
    LOOKOUT_SLOT_COUNT,
};

struct sighting {
    int64_t tick;
    uint32_t row;
};

struct zone_name {
    uint32_t row, offset, length;
};

/* The first member of a track's state, which starts as zeros. */
struct watched {
    uint32_t key;
    struct sighting last; /* set after each `take` */
};

struct lookout_plan {
    const struct lookout_rules *rules;
    const struct field *readings;
    enum time_kind time_kind;
    double flicker, gap; /* seconds */
    bool eager;          /* a step over from clear of the line counts at once */
};

struct lookout_turn {
    const struct lookout_plan *plan;
    struct records *found;
};

struct lookout_rules {
    size_t track_size;
    /* Gives all that is sure if the track has no row before `now`, which is TICK_END at its end.
     * Calls with earlier times must change nothing in the end. Both are false when out of memory.
     */
    bool (*wait)(struct watched *track, const struct lookout_turn *turn, int64_t now);
    bool (*take)(struct watched *track, const struct lookout_turn *turn, struct sighting sighting);
    void (*horizons)(const struct watched *track, int64_t horizons[HORIZON_COUNT]);
    void (*release)(struct watched *track); /* what it points to */
    void (*save)(const struct watched *track, struct saving *saving);
    bool (*load)(struct watched *track, const struct lookout_plan *plan, struct loading *loading);
};

/* A time that is a number is in seconds. Infinite if `to` is TICK_END. */
double lookout_seconds(const struct lookout_plan *plan, int64_t from, int64_t to);

/* From a number or an INTERVAL as text, which may be NULL. `name` is for the error. */
enum status lookout_read_seconds(const char *name, const char *text, double *seconds,
                                 struct error *error);

/* Of a row that has been taken. */
struct readings lookout_readings(const struct lookout_plan *plan, uint32_t row);
struct zone_name lookout_name(const struct lookout_plan *plan, uint32_t row,
                              const struct reading *reading);

void lookout_emit(const struct lookout_turn *turn, struct sighting at, struct zone_name name,
                  int64_t detail);

static inline void lookout_hold_back(int64_t *horizon, int64_t tick)
{
    *horizon = tick < *horizon ? tick : *horizon;
}

void sighting_save(struct sighting sighting, struct saving *saving);
struct sighting sighting_load(const struct lookout_plan *plan, struct loading *loading);
void zone_name_save(struct zone_name name, struct saving *saving);
struct zone_name zone_name_load(const struct lookout_plan *plan, struct loading *loading);

/* The parts of a machine_def. The spec numbers the field `readings`, and the settings `flicker`,
 * `gap` and, if it likes, `eager`. */
enum status lookout_plan(const struct lookout_rules *rules, const struct machine_setup *setup,
                         void **plan, struct error *error);
void *lookout_open(const void *plan);
void lookout_close(void *context);
enum status lookout_work(void *context, const struct turn *turn, struct error *error);
void lookout_horizons(const void *context, int64_t horizons[HORIZON_COUNT]);
size_t lookout_count(const void *context);
void lookout_save(const void *context, struct saving *saving);
bool lookout_load(void *context, struct loading *loading);

extern const struct machine_def crossings_machine;
extern const struct machine_def visits_machine;
