/* Syntax of ours that stands for a longer piece of DuckDB's SQL. DuckDB's C API cannot pass a
 * relation to a function, so such functions are written this way. */
#pragma once

#include "db/options.h"

struct draft;
struct range;

struct expansion {
    const char *name;
    const char *usage; /* the hint for an error in the SQL that it stands for */
    bool takes_relation;
    bool takes_second_relation; /* as its first option */
    bool takes_name;            /* there, in quotes, where others take a column */
    const struct option_def *options;
    /* How many of the first options must be given, and how many may be without their names. */
    size_t required, positional;
    /* Views store the result, so the functions that it calls are part of the database format.
     *   @0          the first argument
     *   @1 and on   the options in order, NULL where left out
     *   @$n         the last part of the dotted name @n
     *   @?n ... @.  kept only if @n is given
     *   @*n ... @.  repeated with each item of an OPTION_TEXT_LIST as @n, its number as @#, and a
     *               comma as @, for all but the first. Such an option is x or [x, y, ...]. */
    const char *sql;
    /* In place of `sql`: writes the query, from the same arguments. One that is left out has an
     * `end` of 0. If there are no `options`, the first is all that is between the parentheses. */
    const char *(*write)(struct draft *draft, const struct range *arguments);
};

/* Functions in FROM. */
extern const struct expansion track_expansion;
extern const struct expansion read_mot_expansion;
extern const struct expansion tumble_expansion;
extern const struct expansion hop_expansion;
extern const struct expansion session_expansion;
extern const struct expansion tumble_rows_expansion;
extern const struct expansion hop_rows_expansion;
extern const struct expansion window_between_expansion;
extern const struct expansion match_events_expansion;
extern const struct expansion learn_fluent_expansion;
extern const struct expansion identities_expansion;
extern const struct expansion crossings_expansion;
extern const struct expansion visits_expansion;
extern const struct expansion blanks_expansion;
extern const struct expansion intervals_expansion;
extern const struct expansion sustained_expansion;
extern const struct expansion fluent_expansion;
extern const struct expansion interval_union_expansion;
extern const struct expansion interval_intersect_expansion;
extern const struct expansion interval_except_expansion;
extern const struct expansion probable_fluent_expansion;
extern const struct expansion refine_expansion;
extern const struct expansion forecast_expansion;
extern const struct expansion motion_expansion;
extern const struct expansion pairs_expansion;
