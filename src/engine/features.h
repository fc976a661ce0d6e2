/* A result's rows as GeoJSON's Features. */
#pragma once

#include "geo/feature_writer.h"
#include "sightline.h"

/* All zeros until the first is asked for. */
struct result_features {
    struct feature_writer writer;
    bool is_open;
    struct text json;
};

struct result_features *result_features(struct sightline_result *result);
void result_features_free(struct result_features *features);
