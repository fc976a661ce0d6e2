/* The SQL that gives a value of any type in one of the forms. */
#pragma once

#include "base/text.h"
#include "db/query.h"
#include "db/worker.h"

/* `column` is a name as SQL has it. */
void text_add_form(struct text *sql, const char *column, enum db_kind kind, enum db_form form);

/* Fills one kind for each column. It uses the worker's loan 0. */
enum status db_worker_find_kinds(struct db_worker *worker, const struct db_schema *schema,
                                 enum db_kind *kinds, struct error *error);
