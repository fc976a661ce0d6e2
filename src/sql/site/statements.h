/* CREATE, DROP and SHOW for each kind of sql/site/site.h. */
#pragma once

#include "sql/site/site.h"

/* Sets `*ran` if the statement is one of those. For SHOW, `*sql` is then the query for its rows,
 * which the caller frees. */
enum status site_run(struct session *session, const struct tokens *tokens, bool *ran, char **sql,
                     struct error *error);

/* What a CREATE or DROP of a site's entry would find. */
struct site_outlook {
    const char *noun;
    char *title; /* as "door on gate", for the caller to free; NULL for any other statement */
    bool drops, is_conditional;
    bool gives_rows; /* then it is not compared */
    bool exists, is_same;
};

/* It changes nothing. With the turn. */
enum status site_foresee(struct session *session, const struct tokens *tokens,
                         struct site_outlook *outlook, struct error *error);
