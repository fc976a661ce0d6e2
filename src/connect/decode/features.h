/* Feeds of GeoJSON. Each feature becomes a line of JSON with its properties, its id and its shape.
 */
#pragma once

#include "connect/decode/internal.h"

/* Whether a feed that would be read as lines of JSON starts with a Feature or a collection. */
bool features_are_next(const struct feed *feed);

/* Decodes the part at the feed's start, or leaves the feed as it is if that is unfinished. */
enum status features_decode(struct feed *feed, struct error *error);

/* For a feed whose input has ended. */
void features_end(struct feed *feed);
