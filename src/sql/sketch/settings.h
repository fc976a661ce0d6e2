/* What CREATE SKETCH says. */
#pragma once

#include "events/zone.h"
#include "geo/sketch/compress.h"
#include "sql/command.h"

enum sketch_column {
    SKETCH_SENSOR,
    SKETCH_TIME,
    SKETCH_VALUE,
    SKETCH_COLUMNS,
};

struct sketch_settings {
    char *input; /* a name, or a query as it was written */
    char *columns[SKETCH_COLUMNS];
    char *time_zone; /* or NULL */
    struct rhythm rhythm;
    struct sizing sizing;
    int64_t history_us;
};

extern const struct option_def sketch_options[];

/* From the whole statement. Free them whatever the outcome. */
enum status sketch_settings_read(const char *statement, struct sketch_settings *settings,
                                 struct error *error);
void sketch_settings_free(struct sketch_settings *settings);

enum status sketch_check_rhythm(const struct rhythm *rhythm, struct error *error);

/* The query that gives a frame (geo/sketch/frame.h) for each step, as `ts` and `frame`, in two
 * parts: the relation goes between them. Stored views have this text. */
void sketch_add_frames_query(const struct sketch_settings *settings, struct text *before,
                             struct text *after);

/* Adds ", time_zone := ..." if there is one. */
void sketch_add_zone(const struct sketch_settings *settings, struct text *sql);

/* Whether a time is one that a sketch can place. An infinite one is not. */
static inline bool sketch_can_place(int64_t time_us)
{
    return time_us > -(INT64_C(1) << 60) && time_us < INT64_C(1) << 60;
}

/* `name` may be NULL, for UTC. Close it whatever the outcome. */
enum status sketch_open_zone(const char *name, struct zone *zone, struct error *error);

static inline struct moment sketch_moment(const struct rhythm *rhythm, struct zone *zone,
                                          int64_t time_us)
{
    return rhythm_moment(rhythm, time_us + zone_era_at(zone, time_us).offset);
}
