/* The machines of objects that move on the map. Their specs and slots are part of the database
 * format. */
#pragma once

#include "events/machine.h"

enum moving_event {
    MOVING_LEAVE,
    MOVING_ENTER,
    MOVING_DWELL,
};

/* The field `fences` is bytes with an item for each fence that a report is in or near, in any
 * order: one of these marks, the length of the name in bytes, a colon and the name. It is NULL for
 * a report with no position. */
#define FENCE_HOLDS "+"
#define FENCE_IS_NEAR "~"

enum geofence_slot {
    GEOFENCE_ROW,
    GEOFENCE_EVENT,
    GEOFENCE_ENTRY,      /* the first row inside */
    GEOFENCE_NAME_FIRST, /* the name is these bytes of that row's `fences`, counted from 1 */
    GEOFENCE_NAME_LAST,
    GEOFENCE_SLOT_COUNT,
};

/* Its key is the object. */
extern const struct machine_def geofence_machine;

/* What the spec's `places` says that neighbours are wanted for. */
enum place_kind {
    PLACES_OBJECTS, /* each object itself */
    PLACES_ONE,     /* the settings `place_x` and `place_y` */
    PLACES_TABLE,   /* rows of one time are all the places from then on */
    PLACES_MOVING,
    PLACE_KIND_COUNT,
};

enum nearby_slot {
    NEARBY_TIME,
    NEARBY_PLACE,
    NEARBY_OBJECT,
    NEARBY_DISTANCE,
    NEARBY_DETAIL, /* the rank, or for changes the event */
    NEARBY_SLOT_COUNT,
};

/* It has no key, since any object may come near any other. */
extern const struct machine_def nearby_machine;
