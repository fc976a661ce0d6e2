/* BACKUP TO. */
#include "db/backup.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "stream/run/request.h"

#include <inttypes.h>
#include <stdlib.h>

static const int64_t patience_us = 10 * SECOND_US;

/* With the engine's lock, since a commit of its own would only be one more to wait for. */
static enum status try_to_hold(struct runtime *runtime, struct db_worker **worker,
                               struct error *error)
{
    struct db *db = runtime->session->db;
    enum status status = db_worker_open(db, worker, error);
    if (status)
        return status;
    if (runtime->streams)
        runtime_lock(runtime);
    status = db_backup_hold(db, *worker, error);
    if (runtime->streams)
        runtime_unlock(runtime);
    if (status) {
        db_worker_close(*worker);
        *worker = NULL;
    }
    return status;
}

static enum status hold(struct runtime *runtime, struct db_worker **worker, struct error *error)
{
    int64_t deadline_us = clock_monotonic_us() + patience_us;
    enum status status = try_to_hold(runtime, worker, error);
    while (status == STATUS_SQL && clock_monotonic_us() < deadline_us) {
        status = runtime_sleep(runtime, clock_monotonic_us() + SECOND_US / 50, error);
        if (!status)
            status = try_to_hold(runtime, worker, error);
    }
    if (status == STATUS_SQL) {
        error_format(error, STATUS_LIMIT, "the backup cannot start: %s", error->message);
        error_hint(error, "another backup is under way, or a session has left a transaction open");
        return STATUS_LIMIT;
    }
    return status;
}

enum status run_backup(const struct request *request, char **sql)
{
    static const struct option_def options[] = {{.name = "overwrite", .type = OPTION_BOOLEAN}, {0}};
    const struct option_def *const tables[] = {options, NULL};
    const struct command *command = request->command;
    struct session *session = request->runtime->session;
    struct error *error = request->error;
    struct db_worker *worker = NULL;
    bool replaces = false;
    char *path = NULL;
    int64_t bytes = 0;
    enum status status = options_check_known(tables, &command->options, "a backup", error);
    if (!status)
        status = options_take(options, &command->options, &replaces, error);
    if (!status && (!*command->url || strstr(command->url, "://")))
        status = error_set(error, STATUS_INVALID, "a backup goes to a file, so it needs a path");
    if (!status)
        status = path_make_absolute(command->url, &path, error);
    if (!status)
        status = db_backup_check_target(session->db, path, replaces, error);
    if (!status)
        status = hold(request->runtime, &worker, error);
    if (!status)
        status = db_backup_copy(session->db, path, replaces, &session->monitor, &bytes, error);
    db_worker_close(worker);
    if (!status) {
        struct text text = {0};
        text_add(&text, "SELECT ");
        text_add_mended(&text, path);
        text_add(&text, " AS path, %" PRId64 "::BIGINT AS bytes", bytes);
        *sql = text_take(&text);
        status = *sql ? STATUS_OK : error_no_memory(error);
    }
    free(path);
    return status;
}
