/* The functions in the SQL of an indexed join, which users cannot usefully call:
 *
 *   sightline_shape(x)       a GEOMETRY, from whatever the predicates take
 *   sightline_globe_shape(x) the same, from what the functions on the globe take
 *   sightline_index_shapes(rows, name, kind, predicate, side, surface, title)
 *                            builds the index of a list of {number, wkb, reach, label}, for a
 * struct shape_question, and gives its name sightline_search_index(shape, reach, built, name, form)
 *                            the list of numbers that shape_index_search finds. `built` is
 *                            not read: it is where DuckDB is made to build the index first */
#pragma once

#define SEARCH_FUNCTION "sightline_search_index"

/* The bits of a search's `form`. */
enum {
    SEARCH_FIRST_ONLY = 1,
    SEARCH_NEVER_EMPTY = 2, /* it gives 0, which is no row's number, in place of none */
};
