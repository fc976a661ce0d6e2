/* Rows as GeoJSON's Features, for results, COPY and sinks alike. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "base/text_list.h"

enum feature_kind {
    FEATURE_OTHER,
    FEATURE_NUMBER,
    FEATURE_SHAPE,
};

/* All zeros to start with: add the columns, and then open it. */
struct feature_writer {
    struct text_list names, keys;
    enum feature_kind *kinds;
    size_t capacity;
    bool failed;
    ptrdiff_t shape, longitude, latitude, id; /* or -1 */
};

void feature_writer_add_column(struct feature_writer *writer, const char *name,
                               enum feature_kind kind);

/* Refuses columns that make no geometry. */
enum status feature_writer_open(struct feature_writer *writer, struct error *error);
void feature_writer_close(struct feature_writer *writer);

struct feature_row {
    /* Adds a column's value as strict JSON, which for a shape is its GeoJSON. */
    enum status (*add_value)(const void *context, size_t column, struct text *json,
                             struct error *error);
    const void *context;
    /* Unless this is NULL, a longitude or latitude out of range gives a null geometry, and its
     * error goes here. */
    struct error *flaw;
};

/* Adds one Feature, with no line end. After a failure, `json` is as it was. */
enum status feature_writer_write(const struct feature_writer *writer, struct feature_row row,
                                 struct text *json, struct error *error);

/* How clearly a column's name means that axis, where 1 is the clearest; 0 if it does not. */
int rank_as_longitude(const char *name);
int rank_as_latitude(const char *name);
