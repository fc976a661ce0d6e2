#pragma once

#include "sql/site/site.h"

#include <stdatomic.h>

/* Since a session's statement began: whether some row's camera had the zones that were asked for,
 * and whether one lacked them. The first of those is named. */
struct zone_use {
    atomic_bool was_met, was_missed;
    atomic_bool is_named; /* by whoever set `was_missed` */
    char missed_camera[SITE_MAX_NAME_BYTES + 1];
};
