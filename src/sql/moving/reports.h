/* What geofence, nearby and nearby_changes share: a relation of reports, with a time, a position
 * and the keys of an object. */
#pragma once

#include "db/vector.h"
#include "geo/plane.h"
#include "sql/machine/call.h"
#include "sql/moving/calls.h"

/* The first arguments of each. */
enum {
    REPORTS_RELATION,
    REPORTS_TIME,
    REPORTS_POSITION,
};

/* The one column of a relation of fences or places that has its shape. */
#define SHAPE_COLUMN "coalesce(*COLUMNS('(?i)^(shape|position|geom|geometry|geog)$'))"

/* An argument as an expression over the reports, whose relation no longer has its name. */
const char *reports_expression(struct draft *draft, const struct range *arguments,
                               struct range expression);

/* A BOOLEAN that is never NULL, from an option that may have been left out. */
const char *reports_flag(struct draft *draft, struct range option);

/* SQL for a point as STRUCT(x, y), or NULL. It fails on another shape, and unless `planar` on a
 * point that is not on the globe. */
const char *reports_position(struct draft *draft, const char *point, const char *planar);

/* The same checks, for a function that takes a GEOMETRY. An empty point is as NULL is. */
enum status position_read(struct db_text wkb, bool is_planar, struct xy *point, bool *is_null,
                          struct error *error);

/* Gives the machine an option as a setting, unless it was left out. */
void reports_set_option(struct draft *draft, struct machine_call *call, const char *name,
                        struct range option);

/* 'leave', 'enter' or 'dwell', from a column that has an enum moving_event. */
const char *reports_event_name(struct draft *draft, const char *column);
