/* The window functions, as the SQL that they stand for.
 *
 * All have one shape, by which a continuous view's planner knows them. The relation is the CTE
 * sightline_input, which the planner replaces with rows in memory. The CTE sightline_window is
 * never read, and only carries the arguments. */
#include "sql/expansion.h"

/* clang-format off */

#define HEAD(kind, slide, size, offset, zone, opens, closes, keys)                                 \
    "WITH sightline_input AS NOT MATERIALIZED (FROM @0), sightline_window AS (SELECT '" kind       \
    "' AS kind, (@1) AS \"time\", (" slide ") AS slide, (" size ") AS size, (" offset              \
    ") AS \"offset\", (" zone ") AS time_zone, (" opens ") AS opens, (" closes ") AS closes" keys  \
    " FROM sightline_input) "

#define KEYS(n) "@*" #n ", (@" #n ") AS \"key\"@."
#define PARTITION(n) "@?" #n "PARTITION BY @" #n "@."
#define KEYS_AND(n) "@*" #n "(@" #n "), @."

/* Puts the struct sightline_bounds of `rows` in place of any earlier bounds, and drops the working
 * columns. The struct stays until last, since COLUMNS must match something. */
#define WITH_BOUNDS(working, rows)                                                                 \
    "SELECT * EXCLUDE (" working "sightline_bounds), sightline_bounds.window_start,"               \
    " sightline_bounds.window_end FROM (SELECT COLUMNS(lambda c: lower(c) NOT IN"                  \
    " ('window_start', 'window_end')) FROM (" rows "))"

/* The rows that have a time. Their number orders those whose times are equal. */
#define NUMBERED                                                                                   \
    "(SELECT *, (@1) AS sightline_time, row_number() OVER () AS sightline_row"                     \
    " FROM sightline_input WHERE (@1) IS NOT NULL)"
#define IN_ORDER " ORDER BY sightline_time, sightline_row"
#define WHOLE_PARTITION " ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"

#define LENGTHS "; a timestamp takes lengths such as INTERVAL 5 MINUTES, and a number takes numbers"

static const struct option_def tumble_options[] = {
    {.name = "time"}, {.name = "size"}, {.name = "offset"}, {.name = "time_zone"}, {0},
};

const struct expansion tumble_expansion = {
    .name = "tumble",
    .usage = "write tumble(relation, time column, size [, offset] [, time_zone := name])" LENGTHS,
    .takes_relation = true,
    .options = tumble_options,
    .required = 2,
    .positional = 3,
    .sql = HEAD("tumble", "@2", "@2", "@3", "@4", "NULL", "NULL", "")
        WITH_BOUNDS("", "SELECT *, sightline_first_window((@1), (@2), (@2), (@3), (@4))"
                        " AS sightline_bounds FROM sightline_input WHERE (@1) IS NOT NULL"),
};

static const struct option_def hop_options[] = {
    {.name = "time"},   {.name = "slide"},     {.name = "size"},
    {.name = "offset"}, {.name = "time_zone"}, {0},
};

const struct expansion hop_expansion = {
    .name = "hop",
    .usage =
        "write hop(relation, time column, slide, size [, offset] [, time_zone := name])" LENGTHS,
    .takes_relation = true,
    .options = hop_options,
    .required = 3,
    .positional = 4,
    .sql = HEAD("hop", "@2", "@3", "@4", "@5", "NULL", "NULL", "")
        WITH_BOUNDS("", "SELECT *, unnest(sightline_windows((@1), (@2), (@3), (@4), (@5)))"
                        " AS sightline_bounds FROM sightline_input"),
};

static const struct option_def session_options[] = {
    {.name = "time"},
    {.name = "gap"},
    {.name = "partition_by", .type = OPTION_TEXT_LIST},
    {0},
};

#define CELL "@*3sightline_key@#, @.sightline_cell"
#define CELL_ORDER \
    " WINDOW sightline_order AS" \
    " (@?3PARTITION BY @.@*3@,sightline_key@#@. ORDER BY sightline_cell)"

/* Time is cut into cells one gap long. All of a key's rows in one cell are in one session, so only
 * cells are sorted, not rows. A session's first cell knows its start, and its last cell its end. */
#define SESSION_CELLS \
    "SELECT " CELL ", {window_start: last_value(sightline_start IGNORE NULLS)" \
    " OVER (sightline_order ROWS UNBOUNDED PRECEDING)," \
    " window_end: first_value(sightline_end IGNORE NULLS)" \
    " OVER (sightline_order ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)}" \
    " AS sightline_bounds" \
    " FROM (SELECT *, CASE WHEN lag(sightline_until) OVER sightline_order > sightline_from" \
    " THEN NULL ELSE sightline_from END AS sightline_start," \
    " CASE WHEN lead(sightline_from) OVER sightline_order < sightline_until" \
    " THEN NULL ELSE sightline_until END AS sightline_end" \
    " FROM (SELECT " CELL "," \
    " sightline_session_window(min(sightline_time), (@2)).window_start AS sightline_from," \
    " sightline_session_window(max(sightline_time), (@2)).window_end AS sightline_until" \
    " FROM sightline_rows GROUP BY " CELL ")" CELL_ORDER ")" CELL_ORDER

const struct expansion session_expansion = {
    .name = "session",
    .usage = "write session(relation, time column, gap [, partition_by := columns])" LENGTHS,
    .takes_relation = true,
    .options = session_options,
    .required = 2,
    .positional = 2,
    .sql = HEAD("session", "NULL", "@2", "NULL", "NULL", "NULL", "NULL", KEYS(3))
        ", sightline_rows AS MATERIALIZED (SELECT *, @*3(@3) AS sightline_key@#, @."
        "(@1) AS sightline_time, sightline_session_cell((@1), (@2)) AS sightline_cell"
        " FROM sightline_input WHERE (@1) IS NOT NULL) "
        WITH_BOUNDS(CELL ", sightline_time, ",
            "SELECT sightline_rows.*, sightline_bounds FROM sightline_rows"
            " JOIN (" SESSION_CELLS ") sightline_cells"
            " ON sightline_rows.sightline_cell = sightline_cells.sightline_cell"
            "@*3 AND sightline_rows.sightline_key@#"
            " IS NOT DISTINCT FROM sightline_cells.sightline_key@#@."),
};

/* Rows are windowed by their position, and the windows that lack rows are dropped. */
#define ROWS(kind, slide, size, keys) \
    HEAD(kind, slide, size, "NULL", "NULL", "NULL", "NULL", KEYS(keys)) \
    WITH_BOUNDS("sightline_time, sightline_row, sightline_position, sightline_span, ", \
        "SELECT *, {window_start: first_value(sightline_time) OVER sightline_rows," \
        " window_end: last_value(sightline_time) OVER sightline_rows} AS sightline_bounds" \
        " FROM (SELECT *, unnest(sightline_row_windows(sightline_position," \
        " (" slide "), (" size "))) AS sightline_span" \
        " FROM (SELECT *, row_number() OVER (" PARTITION(keys) IN_ORDER ") - 1" \
        " AS sightline_position FROM " NUMBERED "))" \
        " WINDOW sightline_rows AS (PARTITION BY " KEYS_AND(keys) "sightline_span.window_start" \
        " ORDER BY sightline_position" WHOLE_PARTITION ")" \
        " QUALIFY count(*) OVER sightline_rows" \
        " = sightline_span.window_end - sightline_span.window_start")

static const struct option_def tumble_rows_options[] = {
    {.name = "time"},
    {.name = "size"},
    {.name = "partition_by", .type = OPTION_TEXT_LIST},
    {0},
};

const struct expansion tumble_rows_expansion = {
    .name = "tumble_rows",
    .usage = "write tumble_rows(relation, time column, size [, partition_by := columns]);"
             " the size is a whole number of rows",
    .takes_relation = true,
    .options = tumble_rows_options,
    .required = 2,
    .positional = 2,
    .sql = ROWS("tumble_rows", "@2", "@2", 3),
};

static const struct option_def hop_rows_options[] = {
    {.name = "time"},
    {.name = "slide"},
    {.name = "size"},
    {.name = "partition_by", .type = OPTION_TEXT_LIST},
    {0},
};

const struct expansion hop_rows_expansion = {
    .name = "hop_rows",
    .usage = "write hop_rows(relation, time column, slide, size [, partition_by := columns]);"
             " the slide and size are whole numbers of rows",
    .takes_relation = true,
    .options = hop_rows_options,
    .required = 3,
    .positional = 3,
    .sql = ROWS("hop_rows", "@2", "@3", 4),
};

static const struct option_def window_between_options[] = {
    {.name = "time"},
    {.name = "opens"},
    {.name = "closes"},
    {.name = "partition_by", .type = OPTION_TEXT_LIST},
    {0},
};

/* Each closing row is the last of one stretch and the first of the next. A stretch's window starts
 * at the first of its rows, other than that last, that opens one. */
const struct expansion window_between_expansion = {
    .name = "window_between",
    .usage = "write window_between(relation, time column, condition that opens, condition that"
             " closes [, partition_by := columns])",
    .takes_relation = true,
    .options = window_between_options,
    .required = 3,
    .positional = 3,
    .sql = HEAD("window_between", "NULL", "NULL", "NULL", "NULL", "@2", "@3", KEYS(4))
        WITH_BOUNDS("sightline_time, sightline_row, sightline_closings, sightline_last, ",
            "SELECT *, {window_start: min(CASE WHEN (@2) AND NOT sightline_last"
            " THEN sightline_time END) OVER (sightline_stretch ROWS UNBOUNDED PRECEDING),"
            " window_end: last_value(CASE WHEN sightline_last THEN sightline_time END)"
            " OVER (sightline_stretch" WHOLE_PARTITION ")} AS sightline_bounds"
            " FROM (SELECT *, unnest(CASE WHEN (@3) THEN [true, false] ELSE [false] END)"
            " AS sightline_last FROM (SELECT *, count(CASE WHEN (@3) THEN 1 END)"
            " OVER (" PARTITION(4) IN_ORDER " ROWS UNBOUNDED PRECEDING) AS sightline_closings"
            " FROM " NUMBERED "))"
            " WINDOW sightline_stretch AS (PARTITION BY " KEYS_AND(4)
            "sightline_closings - sightline_last::INTEGER" IN_ORDER ")"
            " QUALIFY (sightline_bounds).window_start IS NOT NULL"
            " AND (sightline_bounds).window_end IS NOT NULL"),
};
