/* The calls of include/sightline.h that keep a database running. */
#include "stream/health.h"
#include "db/backup.h"
#include "db/room.h"
#include "engine/engine.h"

enum sightline_status sightline_health(struct sightline *db, char **json,
                                       struct sightline_error *error)
{
    struct error failure;
    *json = NULL;
    if (engine_check_local(db, "a report of health", &failure))
        return engine_report(failure.status, &failure, error);
    return engine_report(health_report(db->runtime.health, json, &failure), &failure, error);
}

enum sightline_status sightline_set_disk_reserve(struct sightline *db, const char *size,
                                                 struct sightline_error *error)
{
    static const struct option_def option = {.name = "the disk's reserve", .type = OPTION_BYTES};
    struct error failure;
    int64_t bytes = 0;
    enum status status = engine_check_local(db, "setting the reserve", &failure);
    if (!status && db->session.role != ROLE_ADMIN)
        status = error_set(&failure, STATUS_DENIED, "only an admin may set the disk's reserve");
    if (!status)
        status = option_set(&option, size, &bytes, &failure);
    if (!status) {
        db_set_reserve(db->session.db, bytes);
        status = health_watch_disk(db->runtime.health, &failure);
    }
    return engine_report(status, &failure, error);
}

bool sightline_is_paused(struct sightline *db)
{
    struct error ignored;
    return !db->remote && db_check_room(db->session.db, &ignored) != STATUS_OK;
}

enum sightline_status sightline_restore(const char *backup, const char *path, bool overwrite,
                                        struct sightline_error *error)
{
    struct error failure;
    return engine_report(db_restore(backup, path, overwrite, &failure), &failure, error);
}
