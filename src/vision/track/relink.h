/* Second thoughts. A look is matched knowing only the past; a little later, both sides of that
 * moment are known, and tracks that were broken or swapped there are put right. */
#pragma once

#include "vision/track/tracker.h"

/* Cuts are this far apart, and this far behind the latest look. */
#define RELINK_STEP_US (SECOND_US / 5)
#define RELINK_LAG_US (2 * SECOND_US)
/* An object lost inside the picture may come back as itself for this long. */
#define RELINK_MAX_GAP_US (10 * SECOND_US)

/* Less than RELINK_LAG_US where rows do not wait that long. */
int64_t relink_lag_us(const struct tracker *tracker);

/* Lets tracks exchange all that came before `cut_us`, where that explains them better. No row from
 * then on may have been given, unless the tracker is live. False when out of memory. */
bool relink_at(struct tracker *tracker, int64_t cut_us);
