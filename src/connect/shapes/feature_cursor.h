/* The features of a table's GeoJSON files, one at a time. It holds the text between them to JSON's
 * rules, and names the place of a fault. */
#pragma once

#include "connect/decode/geojson_split.h"
#include "connect/shapes/text_files.h"

/* All zeros before the first feature. */
struct feature_cursor {
    struct text_files files;
    struct geojson_split split;
    enum geojson_part last;  /* but for space */
    int64_t number, line;    /* of the present feature, in its file */
    char crs[CRS_NAME_SIZE]; /* that its collection named before it; or empty */
    struct text scratch;
};

struct feature_plan {
    bool skips_shapes; /* a Feature's geometry comes as null, and is not parsed */
    /* Whether a feature may be passed over, unparsed. May be NULL. */
    bool (*is_skipped)(const void *context, struct db_text feature);
    const void *context;
    /* For each file, the system that a collection named after its features; or empty. */
    char (*late_crs)[CRS_NAME_SIZE];
};

/* The caller frees `*feature`, which may also be a bare geometry. It is NULL after the last. */
enum status feature_cursor_next(struct feature_cursor *cursor, const struct shape_table *table,
                                struct feature_plan plan, json_t **feature, struct error *error);

/* Puts the present feature's place before the error's message. */
enum status feature_cursor_blame(const struct feature_cursor *cursor, struct error *error);

/* Leaves it as it was before the first feature. */
void feature_cursor_close(struct feature_cursor *cursor);
