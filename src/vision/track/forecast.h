/* Where an object should be after it was last seen, for rows that cannot wait for the next look. */
#pragma once

#include "vision/track/tracker.h"

/* `time_us` is after track_known_us, and on either side of the tracker's present. False if the
 * object has more likely gone. */
bool forecast_object(const struct tracker *tracker, const struct track *track, int64_t time_us,
                     struct tracked_object *object);
