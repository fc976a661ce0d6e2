/* Syntax of ours that stands for a longer piece of DuckDB's SQL. DuckDB's C API cannot pass a
 * relation to a function, so such functions are written this way. */
#pragma once

#include "db/options.h"

struct expansion {
    const char *name;
    const char *usage; /* the hint for an error in the SQL that it stands for */
    bool takes_relation;
    const struct option_def *options;
    /* @0 is the first argument; @1 and on are the options in order, NULL where left out. Views
     * store the result, so the functions that it calls are part of the database format. */
    const char *sql;
};

/* Functions in FROM. */
extern const struct expansion track_expansion;
extern const struct expansion read_mot_expansion;

/* The query behind COPY ... (FORMAT mot). */
extern const struct expansion write_mot_expansion;
