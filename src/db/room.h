/* Whether a database may take more rows: its disk has room, and no write to it has failed.
 *
 * A write that fails costs dearly, since the file must then be opened again. So rows are refused
 * while there is still room for a checkpoint and for deleting. All of this is safe from any thread.
 */
#pragma once

#include "db/worker.h"

enum {
    ROOM_FAILURE_SIZE = 512,
};

struct db_room_status {
    int64_t free_bytes;     /* on its file system; -1 if that is unknown, as in memory */
    int64_t database_bytes; /* the file and its log */
    int64_t reserve_bytes;
    int64_t lacking_bytes; /* to be freed before rows are taken again; 0 unless it is full */
    int64_t pauses;        /* how often it has become full */
    bool full;
    char failure[ROOM_FAILURE_SIZE]; /* why the file must be opened again; else empty */
};

/* With 0, which is the default, rows are taken until a write fails. */
void db_set_reserve(struct db *db, int64_t bytes);

void db_room_status(struct db *db, struct db_room_status *status);

/* Before rows are added. STATUS_IO, with a message that starts "ingest is paused", if they must
 * not be. */
enum status db_check_room(struct db *db, struct error *error);

/* Whether a reader should hold its rows until this is false. Without a reserve nobody is there to
 * make room or to open the file again, so it should fail instead. */
bool db_awaits_room(struct db *db);

/* Before a write that adds no rows, which needs only that none has failed. */
enum status db_check_sound(struct db *db, struct error *error);

/* From here on nothing may be written until the file is opened again. */
void db_note_failure(struct db *db, const char *cause);

/* Whether a checkpoint is safe. One that runs out of room ends all queries too. */
bool db_fits_checkpoint(struct db *db);

/* Call it now and then. While room is short, it frees the blocks of deleted rows, and counts them
 * as room. `worker` is idle. */
void db_reclaim_room(struct db *db, struct db_worker *worker);

/* The file as it was opened, from any working folder; NULL in memory. */
const char *db_path(const struct db *db);
