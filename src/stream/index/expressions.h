/* What the expressions of one SELECT on a video source use and imply. */
#pragma once

#include "stream/plan/tree.h"

/* Bits. The first five are columns. */
enum {
    USES_CAMERA = 1,
    USES_FRAME = 2,
    USES_TS = 4,
    USES_TRACK_ID = 8,
    USES_LABEL = 16,
    USES_ALIAS = 32,         /* of the select list */
    USES_SET_AGGREGATE = 64, /* one that repeated rows do not change */
    USES_COUNT = 128,        /* count(*) */
    USES_OTHER = 256,        /* anything not known to depend on the above alone */
    USES_FRAME_KEY = USES_CAMERA | USES_FRAME | USES_TS,
};

struct scope {
    const struct db_schema *schema;
    const char *tables[2]; /* the names that the source goes by; the second may be NULL */
    json_t *select_list;
};

unsigned uses_of(const struct scope *scope, const json_t *tree);

/* The bit of the column that the expression consists of, or 0. */
unsigned column_of(const struct scope *scope, const json_t *expression);

/* Whether an alias in the select list could be taken for one of the source's columns. */
bool has_shadowing_alias(const struct scope *scope);

/* The item of the select list that an alias, or with `by_place` a number, stands for; or else the
 * expression itself. */
json_t *resolved(const struct scope *scope, json_t *expression, bool by_place);

/* The value of a constant that is a small whole number, or -1. */
int64_t count_in(const json_t *expression);

/* The JSON string, if the condition is `column = 'string'`; or NULL. */
json_t *equals_string(const struct scope *scope, const json_t *condition, unsigned column);

/* The JSON strings, if the condition is that the label is one of them; or NULL. */
json_t *label_choices(struct planner *p, const struct scope *scope, const json_t *condition);

/* The JSON string, if the condition is that some row of a group has that label; or NULL. */
json_t *label_present(const struct scope *scope, json_t *condition);

/* The least count(DISTINCT label) that the condition allows; 0 if it says nothing of that. */
int64_t least_labels(const struct scope *scope, json_t *condition);

/* Whether the condition is that ts lies in a range with constant ends. If so, adds the SQL of those
 * that it has, which are right to a second. */
bool add_time_bounds(struct planner *p, const struct scope *scope, json_t *condition, json_t *lower,
                     json_t *upper);
