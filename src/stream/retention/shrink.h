/* Gives a database file's free blocks back to the system. */
#pragma once

#include "db/worker.h"

/* With the engine's lock. Moves at most `most_rows` rows to that end. It fails, with no harm done,
 * while another transaction is writing. */
enum status shrink_file(struct db_worker *worker, int64_t most_rows, struct error *error);
