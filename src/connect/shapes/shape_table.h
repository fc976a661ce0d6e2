/* What the readers behind ST_Read share. Each studies its files as a statement is planned, and then
 * gives their rows a batch at a time. */
#pragma once

#include "base/monitor.h"
#include "base/text_list.h"
#include "db/worker.h"
#include "geo/shape_reader.h"

enum {
    SHAPE_TABLE_MAX_BYTES = 64 << 20, /* of one feature, shape or line */
    SHAPE_TABLE_BATCH_BYTES = 16 << 20,
};

struct shape_table {
    struct db *db;
    const struct monitor *monitor; /* only while it is studied */
    struct text_list paths;
    struct shape_rules rules;
    char *encoding; /* or NULL */
    bool has_filename;
    struct shape_reader *reader;
    struct db_schema schema; /* the last column is `filename`, if it has one */
    void *state;             /* the format's own */
};

struct shape_format {
    /* Makes `state`, and adds the columns to `select` as expressions with names. */
    enum status (*study)(struct shape_table *table, struct db_worker *worker, struct text *select,
                         struct error *error);
    void (*rewind)(struct shape_table *table);
    /* Fills a batch of the table's schema. No rows means the end. */
    enum status (*read)(struct shape_table *table, struct db_batch *batch, size_t *count,
                        struct error *error);
    void (*release)(void *state);
};

extern const struct shape_format geojson_table, wkt_table, csv_table, parquet_table;

/* For a format's `read`. A `wkb` that is empty is NULL. */
void shape_table_set_shape(struct db_vector *vector, size_t row, const struct text *wkb);
void shape_table_set_filename(const struct shape_table *table, struct db_batch *batch, size_t row,
                              const char *path);

/* Puts a place before the error's message, and keeps its hint. */
enum status error_place(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
