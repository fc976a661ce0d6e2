/* The functions that the SQL of sql/machine/call.h calls when it runs one-shot. */
#pragma once

#include "db/db.h"

enum status machine_functions_register(struct db *db, struct error *error);
