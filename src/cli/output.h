/* Writes a query's rows in one of the formats. */
#pragma once

#include "base/text.h"
#include "sightline.h"

#include <stdio.h>

struct output;

/* `begin` runs when the first row or the end has come, so a query that fails at once prints
 * nothing. `end` does not run after a failure, which leaves a document visibly unfinished. */
struct output_format {
    const char *name;
    enum sightline_status (*begin)(struct output *output);
    enum sightline_status (*row)(struct output *output);
    void (*flush)(struct output *output); /* writes the rows that it holds back */
    void (*end)(struct output *output);
    void (*release)(struct output *output); /* after any `begin`; any but `row` may be NULL */
};

struct output_style {
    const struct output_format *format;
    bool no_header;
    bool spreadsheet; /* in CSV, no text may read as a formula */
};

struct output {
    FILE *stream;
    struct output_style style;
    struct sightline_result *result;
    size_t column_count;
    size_t rows_written;
    struct text line; /* for a format that builds each row before it writes it */
    void *state;      /* the format's own */
    struct sightline_error *error;
};

extern const struct output_format table_format, csv_format, json_format, jsonl_format,
    geojson_format, xml_format;

extern const char output_format_names[];

/* NULL if there is none of that name. */
const struct output_format *output_format_find(const char *name);

enum sightline_status output_no_memory(struct output *output);

/* Writes `line`, and empties it. */
enum sightline_status output_write_line(struct output *output);
void output_free_line(struct output *output);
