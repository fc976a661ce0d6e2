/* The columns of a Parquet file that go into a source's GEOMETRY columns. They are selected as
 * bytes, checked here, and then cast with the others. */
#pragma once

#include "connect/files/parquet.h"

/* All zeros is one with no such column. */
struct parquet_shapes {
    struct shape_reader *reader;
    json_t *described;
    struct text_list names, types, wanted_types; /* the first two of the file's columns */
    const char **sources; /* for each of the source's columns, the file's one of shapes, or NULL */
    struct db_rows checked;
    char problem[1024];
};

/* Close it whatever the outcome. */
enum status parquet_shapes_open(struct parquet_shapes *shapes, struct parquet_context *context,
                                const char *path, const struct db_schema *stored,
                                const struct db_schema *wanted, struct error *error);
void parquet_shapes_close(struct parquet_shapes *shapes);

/* If those two columns are of shapes, adds the expression that selects the first for the second. */
bool parquet_shapes_select(struct parquet_shapes *shapes, size_t stored, size_t wanted,
                           struct text *sql);

/* The same rows with shapes as checked WKB, and with bytes that no cast takes for any that is
 * refused. Valid until the next call; NULL when out of memory. */
struct db_batch *parquet_shapes_check(struct parquet_shapes *shapes, const struct db_schema *schema,
                                      struct db_batch *batch);

/* Why that value of the batch as it was selected is refused; NULL if it is no shape. */
const char *parquet_shapes_explain(struct parquet_shapes *shapes, const struct db_batch *batch,
                                   size_t column, size_t row);
