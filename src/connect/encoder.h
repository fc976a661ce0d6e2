/* Rows as lines of CSV, JSON, GeoJSON or XML. DuckDB turns each value to text, and this joins them.
 */
#pragma once

#include "base/text.h"
#include "connect/sink.h"

struct encoding {
    enum sink_format format; /* any but SINK_PARQUET */
    bool header;             /* of CSV */
    bool spreadsheet;        /* in CSV, no text may read as a formula */
};

struct encoder;

/* `schema` outlives the encoder. */
enum status encoder_open(struct db_worker *worker, const struct db_schema *schema,
                         struct encoding encoding, struct encoder **encoder, struct error *error);

/* `encoder` may be NULL. */
void encoder_close(struct encoder *encoder);

/* Adds the expressions that a SELECT must start with, for encoder_add_row to read its rows. */
void encoder_add_columns(const struct encoder *encoder, struct text *sql);

/* Borrowed from the encoder. */
struct db_text encoder_header(const struct encoder *encoder);
struct db_text encoder_footer(const struct encoder *encoder);

/* Adds one row and its line feed. Running out of memory shows in `lines`. A Feature whose longitude
 * or latitude is out of range gets a null geometry and sets `flaw`, or one bad fix would hold back
 * all later rows. */
enum status encoder_add_row(const struct encoder *encoder, const struct db_batch *batch, size_t row,
                            struct text *lines, struct error *flaw, struct error *error);

/* The same for JSON. `starts` may be NULL; else it gets, for each column, the place in `lines` of
 * the brace or comma before its name. */
enum status encoder_add_json(const struct encoder *encoder, const struct db_batch *batch,
                             size_t row, struct text *lines, uint32_t *starts, struct error *error);
