#include "db/backup.h"

#include "base/array.h"
#include "base/file_copy.h"
#include "base/files.h"
#include "db/internal.h"
#include "db/room.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const log_suffixes[] = {".wal", ".wal.checkpoint", ".wal.recovery"};

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static enum status check_target(const char *path, const struct stat *original, bool replaces,
                                struct error *error)
{
    struct stat info;
    for (size_t i = 0; i < COUNT_OF(log_suffixes); i++) {
        size_t length = strlen(log_suffixes[i]);
        if (strlen(path) >= length && strcmp(path + strlen(path) - length, log_suffixes[i]) == 0)
            return error_set(error, STATUS_INVALID, "'%s' is named as a database's log is", path);
    }
    if (stat(path, &info) != 0)
        return STATUS_OK;
    if (is_same_file(&info, original))
        return error_set(error, STATUS_INVALID, "'%s' cannot be copied onto itself", path);
    if (!S_ISREG(info.st_mode))
        return error_set(error, STATUS_INVALID, "'%s' is not a file", path);
    if (replaces)
        return STATUS_OK;
    error_format(error, STATUS_INVALID, "'%s' exists already", path);
    error_hint(error, "the option overwrite replaces it");
    return STATUS_INVALID;
}

/* Takes the lock that DuckDB does, so that nobody opens a database as it is being replaced. Leaves
 * `*file` -1 if there is none. */
static enum status lock_old(const char *path, int *file, struct error *error)
{
    *file = open(path, O_RDWR | O_CLOEXEC);
    if (*file < 0)
        return errno == ENOENT
                   ? STATUS_OK
                   : error_set(error, STATUS_IO, "cannot replace '%s': %s", path, strerror(errno));
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (fcntl(*file, F_SETLK, &lock) == 0 || (errno != EACCES && errno != EAGAIN))
        return STATUS_OK;
    fcntl(*file, F_GETLK, &lock);
    error_format(error, STATUS_IO, "cannot replace '%s', which the process %d has open", path,
                 (int)lock.l_pid);
    error_hint(error, "stop the server first");
    return STATUS_IO;
}

/* The log of what was there before would be replayed onto the copy. */
static enum status remove_logs(const char *path, struct error *error)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < COUNT_OF(log_suffixes); i++) {
        char *log = path_format("%s%s", path, log_suffixes[i]);
        if (!log)
            return error_no_memory(error);
        if (unlink(log) != 0 && errno != ENOENT)
            status = error_set(error, STATUS_IO, "cannot remove the old log '%s': %s", log,
                               strerror(errno));
        free(log);
    }
    return status;
}

struct copying {
    int from;
    const char *path;
    bool replaces;
    int64_t spare_bytes; /* that must stay free */
    const struct monitor *monitor;
};

/* So that root can restore the database of a service. Anyone else fails, and needs no change. */
static void keep_owner(int old, int file)
{
    struct stat info;
    if (old >= 0 && fstat(old, &info) == 0 && fchown(file, info.st_uid, info.st_gid) != 0)
        errno = 0;
}

static enum status copy_database(const struct copying *copying, int64_t *bytes, struct error *error)
{
    struct stat info;
    if (fstat(copying->from, &info) != 0)
        return error_set(error, STATUS_IO, "cannot read the database: %s", strerror(errno));
    *bytes = info.st_size;
    int old = -1;
    struct file_copy copy = {.file = -1};
    enum status status = check_target(copying->path, &info, copying->replaces, error);
    if (!status)
        status = lock_old(copying->path, &old, error);
    if (!status)
        status = file_copy_open(&copy, copying->path, *bytes + copying->spare_bytes, error);
    if (!status)
        status = file_copy_fill(&copy, copying->from, *bytes, copying->monitor, error);
    if (!status) {
        keep_owner(old, copy.file);
        status = remove_logs(copying->path, error);
    }
    if (!status)
        status = file_copy_place(&copy, copying->replaces, error);
    file_copy_close(&copy);
    if (old >= 0)
        close(old);
    return status;
}

enum status db_backup_check_target(struct db *db, const char *path, bool replaces,
                                   struct error *error)
{
    struct stat info;
    if (room_file(db->shared->room) >= 0 && fstat(room_file(db->shared->room), &info) == 0)
        return check_target(path, &info, replaces, error);
    error_format(error, STATUS_INVALID, "a database in memory has no file to back up");
    error_hint(error, "EXPORT DATABASE 'folder' saves it");
    return STATUS_INVALID;
}

enum status db_backup_hold(struct db *db, struct db_worker *worker, struct error *error)
{
    bool has_log = room_log_bytes(db->shared->room) > 0;
    if (db_setting_is_aside(db, "access_mode", "read_only"))
        return has_log ? error_set(error, STATUS_IO,
                                   "the database is read-only, and its last commits are still in "
                                   "its log; copy both files")
                       : STATUS_OK;
    enum status status = db_check_sound(db, error);
    if (!status && has_log && !db_fits_checkpoint(db))
        status = error_set(error, STATUS_IO,
                           "a backup starts with a checkpoint, for which the database's disk is "
                           "too full");
    if (!status)
        status = db_worker_run(worker, "CHECKPOINT", NULL, NULL, error);
    return status ? status
                  : db_worker_run(worker, "BEGIN; CREATE SCHEMA sightline_backup_is_under_way",
                                  NULL, NULL, error);
}

enum status db_backup_copy(struct db *db, const char *path, bool replaces,
                           const struct monitor *monitor, int64_t *bytes, struct error *error)
{
    struct copying copying = {room_file(db->shared->room), path, replaces, 0, monitor};
    struct db_room_status room;
    struct stat own;
    struct stat folder;
    db_room_status(db, &room);
    char *name = path_format("%.*s.", (int)(path_name(path) - path), path);
    if (name && stat(name, &folder) == 0 && fstat(copying.from, &own) == 0 &&
        folder.st_dev == own.st_dev)
        copying.spare_bytes = room.reserve_bytes;
    free(name);
    return copy_database(&copying, bytes, error);
}

/* DuckDB checks the sum of each block as it reads it. A table that needs one of our functions fails
 * for that reason, and is no sign of damage. */
static enum status read_tables(struct db *db, struct error *error)
{
    char *list = NULL;
    enum status status = db_select_text(
        db,
        "SELECT string_agg(format('SELECT bit_xor(hash(COLUMNS(*))) FROM \"{}\".\"{}\".\"{}\"', "
        "replace(database_name, '\"', '\"\"'), replace(schema_name, '\"', '\"\"'), "
        "replace(table_name, '\"', '\"\"')), chr(1)) FROM duckdb_tables()",
        NULL, &list, error);
    char *rest = NULL;
    for (char *sql = status ? NULL : strtok_r(list, "\1", &rest); sql && !status;
         sql = strtok_r(NULL, "\1", &rest)) {
        status = db_run(db, sql, error);
        if (status == STATUS_SQL && strstr(error->message, "does not exist"))
            status = STATUS_OK;
    }
    free(list);
    return status;
}

static enum status check_backup(const char *backup, struct error *error)
{
    char *log = path_format("%s%s", backup, log_suffixes[0]);
    bool has_log = log && path_is_file(log);
    free(log);
    if (has_log) {
        error_format(error, STATUS_INVALID,
                     "'%s' is no backup, but a database whose last commits are in a log beside it",
                     backup);
        error_hint(error, "sightline backup makes one file of the two");
        return STATUS_INVALID;
    }
    struct db *db = NULL;
    enum status status = db_open_to_read(backup, &db, error);
    if (!status && read_tables(db, error))
        status = error_set(error, STATUS_INVALID, "the backup '%s' is damaged: %s", backup,
                           error->message);
    db_close(db);
    return status;
}

enum status db_restore(const char *backup, const char *path, bool replaces, struct error *error)
{
    struct copying copying = {open(backup, O_RDONLY | O_CLOEXEC | O_NONBLOCK), path, replaces, 0,
                              &(struct monitor){0}};
    struct stat info;
    enum status status = STATUS_OK;
    int64_t bytes = 0;
    if (copying.from < 0 || fstat(copying.from, &info) != 0)
        status = error_set(error, STATUS_IO, "cannot read '%s': %s", backup, strerror(errno));
    if (!status && path)
        status = check_target(path, &info, replaces, error);
    if (!status)
        status = check_backup(backup, error);
    if (!status && path)
        status = copy_database(&copying, &bytes, error);
    if (copying.from >= 0)
        close(copying.from);
    return status;
}
