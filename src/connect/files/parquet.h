/* Reads a Parquet file through DuckDB, an arrival at a time. */
#pragma once

#include "connect/decode/harvest.h"
#include "connect/decode/settings.h"

/* What all of a source's Parquet files share. */
struct parquet_context {
    const struct source_spec *spec;
    const struct decode_settings *settings;
    struct db_worker *worker, *scanner; /* opened at first need; the owner closes them */
    bool is_slow;                       /* arrivals may be far apart */
    bool warned_of_missing;
};

struct parquet_file;

/* Columns are matched to `schema` by name. One that the file lacks is an error if `strict`, and
 * otherwise NULL. All that it is given must outlive the file, and a context reads one file at a
 * time. */
enum status parquet_open(struct parquet_context *context, const char *path, const char *name,
                         const struct db_schema *schema, bool strict, struct parquet_file **file,
                         struct error *error);
void parquet_close(struct parquet_file *file); /* it may be NULL */

int64_t parquet_row_count(const struct parquet_file *file);

/* Reads on from `row`, which counts from 0, and moves it. A place's offset is its row. */
enum status parquet_read(struct parquet_file *file, int64_t *row, struct harvest *harvest,
                         struct error *error);

/* The columns of all the files together, as in CREATE TABLE, for the caller to free. */
enum status parquet_infer(struct parquet_context *context, const struct text_list *paths,
                          char **columns, struct error *error);
