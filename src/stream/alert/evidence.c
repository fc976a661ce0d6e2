/* An alert's snapshot and clip. They are made on the sink's thread, so no row waits for them. */
#include "base/files.h"
#include "sql/pictures/picture_options.h"
#include "stream/alert/alert.h"
#include "stream/run/source_footage.h"
#include "stream/streams.h"
#include "vision/render/shot.h"

#include <sodium.h>
#include <stdlib.h>

#define POLL_US (SECOND_US / 10)
/* Rows of a live camera come in bursts of up to an HLS segment. */
#define LIVE_PATIENCE_US (10 * SECOND_US)
#define FILE_PATIENCE_US (SECOND_US / 2)

enum {
    SNAPSHOT_WIDTH = 1280,
    MAX_SNAPSHOT_BYTES = 8 << 20,
};

static enum status take(struct evidence *evidence, struct shot shot, struct scan_bounds ts_us,
                        struct print_target target, struct error *error)
{
    bool is_still = shot.kind != SHOT_CLIP;
    bool by_track = subjects_given(&shot.marks.subjects);
    const struct footage_wish wish = {.camera = shot.camera,
                                      .ts_us = ts_us,
                                      .one_frame = is_still,
                                      .objects = true,
                                      .by_track = by_track,
                                      .slack_us = is_still && by_track ? SHOT_SLACK_US : 0};
    struct footage footage = {0};
    bool known = false;
    enum status status = source_footage_find(evidence->streams, &wish, &footage, &known, error);
    if (!status && !known)
        status = error_set(error, STATUS_INVALID, "no source has a camera '%s'", shot.camera);
    if (!status)
        status = shot_take(&evidence->room, &shot, &footage, target, error);
    footage_free(&footage);
    return status;
}

/* A picture with nobody singled out is better than none, as when the row came after its object had
 * gone. */
static enum status take_best(struct evidence *evidence, const struct alert *alert,
                             enum shot_kind kind, struct scan_bounds ts_us,
                             struct print_target target, struct error *error)
{
    if (darkroom_prepare(&evidence->room, &evidence->monitor, error))
        return error->status;
    struct shot shot = {
        .kind = kind,
        .camera = alert->camera,
        .ts_us = ts_us.min,
        .marks = {.subjects = {.track_ids = {alert->track_ids[0], alert->track_ids[1]}},
                  .zones = zone_outlines_of(&evidence->zones, evidence->streams->site,
                                            alert->camera, &evidence->monitor)},
        .blur = evidence->blur,
        .max_width = kind == SHOT_CLIP ? 0 : SNAPSHOT_WIDTH};
    enum status status = take(evidence, shot, ts_us, target, error);
    if (status != STATUS_INVALID || !subjects_given(&shot.marks.subjects))
        return status;
    shot.marks.subjects = (struct subjects){.track_ids = {-1, -1}};
    return take(evidence, shot, ts_us, target, error);
}

static char *read_as_base64(const char *path)
{
    char *bytes = NULL;
    size_t size = 0;
    struct error ignored;
    if (file_read(path, MAX_SNAPSHOT_BYTES, &bytes, &size, &ignored))
        return NULL;
    size_t room = sodium_base64_encoded_len(size, sodium_base64_VARIANT_ORIGINAL);
    char *text = malloc(room);
    if (text)
        sodium_bin2base64(text, room, (const unsigned char *)bytes, size,
                          sodium_base64_VARIANT_ORIGINAL);
    free(bytes);
    return text;
}

char *evidence_snapshot(struct evidence *evidence, const struct alert *alert)
{
    if (!alert->camera || alert->ts_us == NO_TIME)
        return NULL;
    const struct picture_options nameless = {.format = -1};
    struct scan_bounds moment = {alert->end_us, alert->end_us};
    struct picture_file file;
    struct error ignored;
    bool failed = picture_file_open(&file, &nameless, &(struct picture_name){0}, "jpg", &ignored) ||
                  take_best(evidence, alert, SHOT_SNAPSHOT, moment, file.target, &ignored);
    char *image = failed ? NULL : read_as_base64(file.path);
    picture_file_close(&file);
    return image;
}

static enum status await_rows(struct evidence *evidence, const char *camera,
                              struct scan_bounds ts_us, struct error *error)
{
    int64_t seen_us = INT64_MIN;
    int64_t moved_us = clock_monotonic_us();
    while (!monitor_cancelled(&evidence->monitor)) {
        struct camera_reach reach;
        if (source_footage_reach(evidence->streams, camera, ts_us.min, &reach, error))
            return error->status;
        if (reach.latest_us > seen_us)
            moved_us = clock_monotonic_us();
        seen_us = reach.latest_us;
        int64_t patience_us = reach.is_live ? LIVE_PATIENCE_US : FILE_PATIENCE_US;
        if (seen_us >= ts_us.max || clock_monotonic_us() - moved_us > patience_us ||
            (reach.is_live && clock_wall_us() - ts_us.max > 3 * LIVE_PATIENCE_US))
            return STATUS_OK;
        clock_sleep_us(POLL_US);
    }
    return error_interrupted(error);
}

enum status evidence_clip(struct evidence *evidence, const struct alert *alert,
                          struct scan_bounds ts_us, const char *path, struct error *error)
{
    struct print_target target = {.path = path};
    if (output_format_find(path, &target.format, error) ||
        await_rows(evidence, alert->camera, ts_us, error))
        return error->status;
    return take_best(evidence, alert, SHOT_CLIP, ts_us, target, error);
}

void evidence_rest(struct evidence *evidence)
{
    darkroom_clear(&evidence->room);
    zone_outlines_free(&evidence->zones);
}
