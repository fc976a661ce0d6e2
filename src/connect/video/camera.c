#include "connect/video/camera.h"

static bool load_logs(struct camera *camera, struct ledger *ledger, json_t *saved)
{
    return frame_log_load(&camera->log.frames, ledger, json_object_get(saved, "span")) &&
           track_log_load(&camera->log.tracks, ledger, json_object_get(saved, "tracks"));
}

static struct picture_size load_picture(json_t *saved)
{
    struct picture_size size = {0};
    json_unpack(saved, "{s[ii]}", "picture", &size.width, &size.height);
    return size;
}

enum status camera_open(struct camera *camera, const struct playlist_settings *settings,
                        struct ledger *ledger, json_t *saved, const struct monitor *monitor,
                        struct error *error)
{
    camera->log.frames.camera = camera->log.tracks.camera =
        camera->log.list->names.items[camera->log.number];
    camera->step = PLAY_BUSY;
    camera->log.picture = load_picture(saved);
    if (saved && !load_logs(camera, ledger, saved))
        return ledger_bad_position(error);
    return playlist_open(&camera->playlist, camera->log.list->urls.items[camera->log.number],
                         settings, json_object_get(saved, "playlist"), monitor, error);
}

void camera_close(struct camera *camera)
{
    playlist_close(&camera->playlist);
    camera_log_free(&camera->log);
    regions_free(&camera->regions);
}

enum status camera_peek(struct camera *camera, struct ledger *ledger, struct error *error)
{
    enum play_step step = PLAY_BREAK;
    while (step == PLAY_BREAK) {
        if (playlist_peek(&camera->playlist, ledger, &step, error))
            return error->status;
        if (step == PLAY_BREAK)
            camera_log_break(&camera->log, ledger);
    }
    if (step == PLAY_QUIET && camera->step != PLAY_QUIET)
        camera->quiet_since_us = clock_monotonic_us();
    camera->step = step;
    return STATUS_OK;
}

void camera_take(struct camera *camera, struct ledger *ledger)
{
    camera_log_add(&camera->log, ledger, &camera->playlist.head);
    playlist_take(&camera->playlist);
}

void camera_report(const struct camera *camera)
{
    const struct camera_log *log = &camera->log;
    const char *trouble = camera->playlist.trouble;
    struct camera_report report = {.state = trouble ? CAMERA_DOWN : CAMERA_RUNNING,
                                   .width = log->picture.width,
                                   .height = log->picture.height,
                                   .frames = camera->playlist.last_number,
                                   .last_us = camera->playlist.last_us};
    if (camera->step == PLAY_END)
        report.state = CAMERA_ENDED;
    snprintf(report.trouble, sizeof report.trouble, "%s", trouble ? trouble : "");
    roster_update(camera->entry, &report);
}

bool camera_recall(json_t *saved, struct camera_report *report)
{
    struct picture_size size = load_picture(saved);
    *report = (struct camera_report){.width = size.width, .height = size.height};
    return json_unpack(saved, "{s{sI sI}}", "playlist", "frame", &report->frames, "ts",
                       &report->last_us) == 0;
}

json_t *camera_save(const struct camera *camera)
{
    return json_pack("{so so so s[ii]}", "playlist", playlist_save(&camera->playlist), "span",
                     frame_log_save(&camera->log.frames), "tracks",
                     track_log_save(&camera->log.tracks), "picture", camera->log.picture.width,
                     camera->log.picture.height);
}

enum status camera_retire(const char *name, json_t *saved, struct ledger *ledger,
                          struct error *error)
{
    struct camera camera = {.log = {.frames.camera = name, .tracks.camera = name}};
    enum status status = load_logs(&camera, ledger, saved) ? STATUS_OK : ledger_bad_position(error);
    if (!status) {
        camera_log_break(&camera.log, ledger);
        /* Should it come back, it goes on with new tracks. */
        json_t *recording = json_object_get(json_object_get(saved, "playlist"), "recording");
        if (json_object_set_new(saved, "span", frame_log_save(&camera.log.frames)) ||
            json_object_set_new(saved, "tracks", json_array()) ||
            json_object_set_new(recording, "finished", json_true()))
            status = error_no_memory(error);
    }
    camera_log_free(&camera.log);
    return status;
}
