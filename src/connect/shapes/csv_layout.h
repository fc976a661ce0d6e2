/* Where a CSV file's table starts, and what parts its fields. Left to itself, DuckDB takes the
 * commas and semicolons inside shapes for delimiters, and drops the first rows if the rest then
 * agree. */
#pragma once

#include "connect/shapes/text_files.h"

struct csv_layout {
    char delimiter; /* one that text does not have, if there is one column */
    size_t skip;    /* lines before the header: titles, comments and blank ones */
};

/* Of the file that `files` has just opened. */
enum status csv_layout_find(struct text_files *files, struct csv_layout *layout,
                            struct error *error);
