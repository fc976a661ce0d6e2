/* The DEFAULT, NOT NULL and CHECK of a source's columns, for rows that come by no INSERT. */
#pragma once

#include "db/worker.h"

/* `columns` is as in CREATE TABLE. Puts the defaults in place of NULLs, and refuses all the rows if
 * one breaks a constraint, as an INSERT does. Leaves `ruled` empty if the rows may stay as they
 * are.
 */
enum status column_rules_apply(struct db *db, const char *columns, struct db_loan rows,
                               struct db_rows *ruled, struct error *error);
