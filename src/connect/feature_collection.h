/* A parcel of Features as part of a file that is one FeatureCollection. Each line starts with a
 * comma, or with a space if it is the file's first, so that the file only ever grows at its end. */
#pragma once

#include "base/text.h"
#include "connect/sink.h"

#include <sys/types.h>

/* All zeros is an empty one. */
struct feature_collection {
    struct parcel parcel;
    struct text lines;
    size_t *starts;
    size_t capacity;
};

/* The same rows with their commas, header and footer, valid until the next call. NULL when out of
 * memory. */
const struct parcel *feature_collection_take(struct feature_collection *collection,
                                             const struct parcel *features);

/* Says where in the file a row is to go. It does nothing if there is no such row. */
void feature_collection_place(struct feature_collection *collection, size_t row, off_t offset);

void feature_collection_free(struct feature_collection *collection);
