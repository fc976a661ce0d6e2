#include "connect/feature_collection.h"

#include "base/array.h"
#include "base/shape_files.h"

#include <stdlib.h>

static const char header[] = GEOJSON_HEADER "\n";

const struct parcel *feature_collection_take(struct feature_collection *collection,
                                             const struct parcel *features)
{
    if (!ARRAY_RESERVE(collection->starts, collection->capacity, features->count + 1))
        return NULL;
    text_free(&collection->lines);
    collection->starts[0] = 0;
    for (size_t i = 0; i < features->count; i++) {
        struct db_text feature = parcel_row(features, i);
        text_add_bytes(&collection->lines, ",", 1);
        text_add_bytes(&collection->lines, feature.bytes, feature.length + 1);
        collection->starts[i + 1] = collection->lines.length;
    }
    collection->parcel = (struct parcel){.count = features->count,
                                         .first_id = features->first_id,
                                         .bytes = collection->lines.bytes,
                                         .starts = collection->starts,
                                         .header = {header, sizeof header - 1},
                                         .footer = {GEOJSON_FOOTER, sizeof GEOJSON_FOOTER - 1}};
    return collection->lines.failed ? NULL : &collection->parcel;
}

void feature_collection_place(struct feature_collection *collection, size_t row, off_t offset)
{
    /* An empty collection that COPY wrote has a blank line after its header. */
    bool is_first = offset <= (off_t)sizeof header;
    if (row < collection->parcel.count)
        collection->lines.bytes[collection->starts[row]] = is_first ? ' ' : ',';
}

void feature_collection_free(struct feature_collection *collection)
{
    text_free(&collection->lines);
    free(collection->starts);
}
