/* Files of shapes: their names, and the text around the features of a GeoJSON one. */
#pragma once

#include <stddef.h>

#define GEOJSON_HEADER "{\"type\":\"FeatureCollection\",\"features\":["
#define GEOJSON_FOOTER "]}\n"
#define GEOJSON_MEDIA_TYPE "application/geo+json"

enum shape_file {
    SHAPE_FILE_NONE,
    SHAPE_FILE_GEOJSON,
    SHAPE_FILE_GEOJSON_LINES,
    SHAPE_FILE_WKT,
};

/* By its extension, before any .gz. `stem` may be NULL, or gets the length of the name without its
 * folders and those. */
enum shape_file shape_file_of(const char *path, size_t *stem);
