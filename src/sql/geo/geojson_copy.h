/* COPY ... TO, as a FeatureCollection, a Feature a line, or a sequence of RFC 8142. */
#pragma once

#include "sql/copy_format.h"

extern const struct copy_format copy_as_geojson, copy_as_geojsonl, copy_as_geojsonseq;
