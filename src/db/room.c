#include "db/room.h"

#include "base/files.h"
#include "db/internal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    MEGABYTE = 1000000,
};

struct db_room {
    char *path, *log_path; /* NULL in memory */
    /* For backups; -1 in memory. To close any descriptor of the file gives up DuckDB's lock on it,
     * so this one stays open as long as the database. */
    int file;

    pthread_mutex_t lock; /* for the rest */
    int64_t reserve_bytes;
    int64_t reusable_bytes; /* free blocks inside the file */
    int64_t pauses;
    bool full;
    char failure[ROOM_FAILURE_SIZE];
};

enum status room_open(const char *path, struct db_room **room, struct error *error)
{
    struct db_room *opened = *room = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    pthread_mutex_init(&opened->lock, NULL);
    opened->file = -1;
    if (!path)
        return STATUS_OK;
    enum status status = path_make_absolute(path, &opened->path, error);
    opened->log_path = status ? NULL : path_format("%s.wal", opened->path);
    if (status || !opened->log_path)
        return status ? status : error_no_memory(error);
    opened->file = open(opened->path, O_RDONLY | O_CLOEXEC);
    return STATUS_OK;
}

void room_close(struct db_room *room)
{
    if (!room)
        return;
    pthread_mutex_destroy(&room->lock);
    if (room->file >= 0)
        close(room->file);
    free(room->path);
    free(room->log_path);
    free(room);
}

int room_file(const struct db_room *room)
{
    return room->file;
}

void db_set_reserve(struct db *db, int64_t bytes)
{
    pthread_mutex_lock(&db->shared->room->lock);
    db->shared->room->reserve_bytes = bytes;
    pthread_mutex_unlock(&db->shared->room->lock);
}

static int64_t file_size(const char *path)
{
    struct stat info;
    return path && stat(path, &info) == 0 ? info.st_size : 0;
}

static int64_t free_bytes(const char *path)
{
    struct statvfs disk;
    /* Some file systems have no size, and give zeros. */
    if (!path || statvfs(path, &disk) != 0 || disk.f_blocks == 0)
        return -1;
    return (int64_t)(disk.f_bavail * disk.f_frsize);
}

/* With the lock. The log cannot use the file's free blocks, so they make up only half a reserve.
 * Ingest resumes a quarter above where it pauses, or it would do so for a row at a time. */
static void judge(struct db_room *room, struct db_room_status *status)
{
    int64_t reserve = room->reserve_bytes;
    int64_t reusable = room->reusable_bytes < reserve / 2 ? room->reusable_bytes : reserve / 2;
    int64_t wanted = room->full || *room->failure ? reserve + reserve / 4 : reserve;
    int64_t lacking = wanted - status->free_bytes - reusable;
    bool full = reserve > 0 && status->free_bytes >= 0 && lacking > 0;
    room->pauses += full && !room->full;
    room->full = status->full = full;
    status->lacking_bytes = full ? lacking + reserve + reserve / 4 - wanted : 0;
    status->reserve_bytes = reserve;
    status->pauses = room->pauses;
    memcpy(status->failure, room->failure, sizeof status->failure);
}

static void look(struct db_room *room, bool needs_sizes, struct db_room_status *status)
{
    pthread_mutex_lock(&room->lock);
    bool measures = needs_sizes || room->reserve_bytes > 0;
    pthread_mutex_unlock(&room->lock);
    status->free_bytes = measures ? free_bytes(room->path) : -1;
    status->database_bytes = needs_sizes ? file_size(room->path) + file_size(room->log_path) : 0;
    pthread_mutex_lock(&room->lock);
    judge(room, status);
    pthread_mutex_unlock(&room->lock);
}

void db_room_status(struct db *db, struct db_room_status *status)
{
    look(db->shared->room, true, status);
}

static enum status tell_failure(const struct db_room_status *room, const char *what,
                                struct error *error)
{
    error_format(error, STATUS_IO, "%s, since a write to the database has failed: %s", what,
                 room->failure);
    error_hint(error, "all that was committed is safe; %s",
               room->reserve_bytes ? "the server opens the database again once its disk has room"
                                   : "open the database again");
    return STATUS_IO;
}

enum status db_check_room(struct db *db, struct error *error)
{
    struct db_room_status room;
    look(db->shared->room, false, &room);
    if (*room.failure)
        return tell_failure(&room, "ingest is paused", error);
    if (!room.full)
        return STATUS_OK;
    error_format(error, STATUS_IO,
                 "ingest is paused, since the database's disk is nearly full: %" PRId64
                 " MB are free, and %" PRId64 " MB are kept in reserve",
                 room.free_bytes / MEGABYTE, room.reserve_bytes / MEGABYTE);
    error_hint(error,
               "free %" PRId64 " MB on that disk, or DROP, DELETE or shorten a retention; ingest "
               "then resumes by itself",
               (room.lacking_bytes + MEGABYTE - 1) / MEGABYTE);
    return STATUS_IO;
}

enum status db_check_sound(struct db *db, struct error *error)
{
    struct db_room_status room = {0};
    pthread_mutex_lock(&db->shared->room->lock);
    room.reserve_bytes = db->shared->room->reserve_bytes;
    memcpy(room.failure, db->shared->room->failure, sizeof room.failure);
    pthread_mutex_unlock(&db->shared->room->lock);
    return *room.failure ? tell_failure(&room, "nothing can be changed", error) : STATUS_OK;
}

bool db_awaits_room(struct db *db)
{
    struct db_room_status room;
    look(db->shared->room, false, &room);
    return room.reserve_bytes > 0 && (room.full || *room.failure);
}

void db_note_failure(struct db *db, const char *cause)
{
    struct db_room *room = db->shared->room;
    pthread_mutex_lock(&room->lock);
    if (!*room->failure)
        snprintf(room->failure, sizeof room->failure, "%s", cause);
    pthread_mutex_unlock(&room->lock);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* A commit also fails by a conflict, or in an attached database; neither names our log. */
void room_heed_error(struct db *db, const char *type, const char *text)
{
    const struct db_room *room = db->shared->room;
    if (!room || !room->path)
        return;
    const char *kind = *type ? type : text;
    const char *commit = strstr(text, "Failed to commit: Could not ");
    if (starts_with(kind, "FATAL") || (starts_with(kind, "TransactionContext") && commit &&
                                       strstr(commit, path_name(room->log_path))))
        db_note_failure(db, text);
}

static int64_t count_reusable_bytes(struct db_worker *worker)
{
    struct db_rows rows = {0};
    struct error ignored;
    enum status status = db_worker_run(
        worker,
        "SELECT coalesce(max(free_blocks * block_size), 0)::BIGINT FROM "
        "system.main.pragma_database_size() WHERE database_name = system.main.current_database()",
        NULL, &rows, &ignored);
    int64_t bytes = status ? 0 : db_vector_int64(db_batch_column(rows.batches[0], 0), 0);
    db_rows_free(&rows);
    return bytes;
}

int64_t room_log_bytes(const struct db_room *room)
{
    return file_size(room->log_path);
}

bool db_fits_checkpoint(struct db *db)
{
    struct db_room_status status;
    look(db->shared->room, false, &status);
    return !*status.failure &&
           (!status.full || (status.free_bytes >= status.reserve_bytes / 2 &&
                             status.free_bytes >= room_log_bytes(db->shared->room)));
}

void db_reclaim_room(struct db *db, struct db_worker *worker)
{
    struct db_room *room = db->shared->room;
    struct db_room_status status;
    look(room, false, &status);
    bool is_short = status.free_bytes >= 0 && status.free_bytes < 2 * status.reserve_bytes;
    struct error ignored;
    if (status.full && room_log_bytes(room) > 0 && db_fits_checkpoint(db))
        db_worker_run(worker, "CHECKPOINT", NULL, NULL, &ignored);
    int64_t reusable = is_short && !*status.failure ? count_reusable_bytes(worker) : 0;
    pthread_mutex_lock(&room->lock);
    room->reusable_bytes = reusable;
    pthread_mutex_unlock(&room->lock);
}

const char *db_path(const struct db *db)
{
    return db->shared->room->path;
}
