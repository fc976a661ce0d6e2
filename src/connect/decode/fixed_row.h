/* A row of a format whose columns are fixed, as those of AIS and GPX are. */
#pragma once

#include "db/function.h"
#include "geo/wkb_point.h"

/* Each format has this first. Its own follow, up to DB_MAX_COLUMNS in all. */
enum {
    FIXED_TS,
};

union fixed_value {
    int64_t whole; /* also a BOOLEAN, or a TIMESTAMP */
    double fraction;
    struct db_text text; /* also a BLOB; borrowed */
    struct xy point;
};

struct fixed_row {
    uint32_t present; /* bit n is set if column n is not NULL */
    union fixed_value values[DB_MAX_COLUMNS];
};

static inline bool fixed_row_has(const struct fixed_row *row, int column)
{
    return row->present >> column & 1;
}

/* Makes the column not NULL, and gives its value to be set. */
static inline union fixed_value *fixed_row_put(struct fixed_row *row, int column)
{
    row->present |= UINT32_C(1) << column;
    return &row->values[column];
}

/* Empty text is left NULL. */
static inline void fixed_row_put_text(struct fixed_row *row, int column, struct db_text text)
{
    if (text.length > 0)
        fixed_row_put(row, column)->text = text;
}
