/* Syntax of ours that stands for a longer piece of DuckDB's SQL. DuckDB's C API cannot pass a
 * relation to a function, so such functions are written this way. */
#pragma once

#include "db/options.h"

struct expansion {
    const char *name;
    const char *usage; /* the hint for an error in the SQL that it stands for */
    bool takes_relation;
    const struct option_def *options;
    /* How many of the first options must be given, and how many may be without their names. */
    size_t required, positional;
    /* @0 is the first argument; @1 and on are the options in order, NULL where left out. An
     * OPTION_TEXT_LIST is one expression or several in square brackets. From @?n to @. is kept only
     * if option n is given, and from @*n to @. is repeated with each of its items as @n. @$n is
     * the last part of a dotted name. Views
     * store the result, so the functions that it calls are part of the database format. */
    const char *sql;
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

/* The query behind COPY ... (FORMAT mot). */
extern const struct expansion write_mot_expansion;
