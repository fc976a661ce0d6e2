/* Rewrites joins on a spatial condition to go through an index. DuckDB's C API has no hook in the
 * optimiser, so this is done to the text:
 *
 *   FROM positions p JOIN zones z ON ST_Contains(z.shape, p.place)
 *
 *   FROM (SELECT *, unnest(<the numbers of the zones that contain p.place>) AS k FROM positions p)
 * p JOIN <zones, with a number n for each row> z ON n = k
 *
 * Where that would change the rows or the columns, the table is replaced by a correlated subquery
 * of its matching rows, which is slower. A join that suits neither is left as it is. */
#pragma once

#include "db/worker.h"
#include "sql/rewrite.h"

struct spatial_table {
    const char *title;     /* as the user knows it */
    const char *rows_sql;  /* a query for its rows, which needs nothing of the statement */
    const char *shape_sql; /* tells one index of those rows from another */
    const char *number;    /* the name of the column that is to count the rows from 1 */
};

struct spatial_place {
    int64_t name; /* of the index, in sql/spatial/store.h */
    /* If the host keeps the rows and builds the index, a table that gives them with their numbers.
     * If this is NULL, the statement does both. */
    const char *numbered_rows;
};

struct spatial_host {
    struct db_worker *worker; /* on which the statement binds */
    const char *prefix;       /* a WITH clause that will come before the statement, or "" */
    bool prefers_small;       /* to index: both sides may be */
    bool may_have_macros;     /* which could hide our functions */
    void *context;
    /* False if that table cannot be indexed. */
    bool (*offer)(void *context, const struct spatial_table *table, struct spatial_place *place);
    /* The last offer is taken up. `index_sql` builds the index from the host's rows. May be NULL.
     */
    void (*accept)(void *context, const char *index_sql);
};

/* A quick look at the tokens; if it is false, there is nothing to rewrite. */
bool may_have_spatial_join(const struct tokens *tokens);

/* False for a statement that runs no query now, such as CREATE VIEW. */
bool may_run_query(const struct tokens *tokens);

/* For a statement that is known to bind. False if it is unchanged, as after any failure. */
bool index_spatial_joins(const struct spatial_host *host, struct rewritten *statement);
