/* A backup is the database's own file, byte for byte, as a checkpoint has left it.
 *
 * DuckDB writes to no block of its last checkpoint until it has made the next, and it makes none
 * while a transaction that has changed the catalog is open. So with such a transaction held, the
 * file can be copied while commits go on, into the log. Unlike a copy by SQL, that keeps every
 * order, type, constraint and setting, and takes next to no processor time. */
#pragma once

#include "base/monitor.h"
#include "db/worker.h"

/* Refuses what would fail later, before any work is done. */
enum status db_backup_check_target(struct db *db, const char *path, bool replaces,
                                   struct error *error);

/* Puts all that is committed into the file, and keeps it so until the idle `worker` is closed. It
 * fails with STATUS_SQL while another transaction stands in the way. */
enum status db_backup_hold(struct db *db, struct db_worker *worker, struct error *error);

/* While it is held. */
enum status db_backup_copy(struct db *db, const char *path, bool replaces,
                           const struct monitor *monitor, int64_t *bytes, struct error *error);

/* Reads all of a backup, and then copies it to `path`, unless that is NULL. Neither may be open in
 * this process. */
enum status db_restore(const char *backup, const char *path, bool replaces, struct error *error);
