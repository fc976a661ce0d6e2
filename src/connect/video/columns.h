/* A video source chooses its own columns, and writes its rows by their types. */
#pragma once

#include "connect/source.h"

struct column_list {
    struct text_list names, types; /* side by side, in SQL */
};

/* Free the list after a failure too. */
enum status columns_describe(struct db_worker *worker, const char *query, struct column_list *list,
                             struct error *error);
void columns_free(struct column_list *list);

/* Refuses a schema, which may be NULL, that is not `columns`, and a time column other than ts. */
enum status columns_check(const struct source_spec *spec, const struct db_schema *schema,
                          const char *columns, struct db_worker *worker, struct error *error);
