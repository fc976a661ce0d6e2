/* Whether one shape on the globe leaves no part of another outside it. */
#pragma once

#include "geo/globe/outline.h"

/* Outlines are as nearest.h asks. A point may be outside by GLOBE_TOUCHING, and a line or polygon
 * by some centimetres, since curves that coincide are never quite equal once computed. */
enum status outline_covers(struct geo_context *context, struct outline *a, struct outline *b,
                           bool *covers, struct error *error);
