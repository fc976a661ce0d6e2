/* The call of include/sightline.h that shows a live camera. */
#include "connect/camera/live_parts.h"
#include "connect/camera/roster.h"
#include "engine/engine.h"
#include "vision/live/watch.h"

static void note_kind(void *is_live, const struct visited_camera *camera)
{
    *(bool *)is_live = camera->is_live;
}

static enum status get_frame(const struct streams *streams, const char *camera, int max_width,
                             char **json, struct error *error)
{
    bool is_live = false;
    if (!streams || !roster_visit(streams->live->roster, camera, note_kind, &is_live))
        return error_set(error, STATUS_INVALID, "there is no camera '%s'", camera);
    if (!is_live) {
        error_format(error, STATUS_IO, "camera '%s' reads files, so it has no live picture",
                     camera);
        error_hint(error, "Ask for a snapshot instead.");
        return STATUS_IO;
    }
    /* It may wait, so it is no part of the visit, which would hold up a DROP. */
    if (watch_pool_frame(streams->live->pool, camera, max_width > 0 ? max_width : INT_MAX, json,
                         error))
        return error->status;
    if (*json)
        return STATUS_OK;
    error_format(error, STATUS_IO, "camera '%s' has no picture now", camera);
    error_hint(error, "SHOW CAMERAS gives its state.");
    return STATUS_IO;
}

enum sightline_status sightline_get_frame(struct sightline *db, const char *camera, int max_width,
                                          char **json, struct sightline_error *error)
{
    struct error failure;
    *json = NULL;
    if (engine_check_local(db, "a live picture", &failure))
        return engine_report(failure.status, &failure, error);
    return engine_report(get_frame(db->runtime.streams, camera, max_width, json, &failure),
                         &failure, error);
}
