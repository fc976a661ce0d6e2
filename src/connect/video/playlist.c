#include "connect/video/playlist.h"

#include "vision/scan/cache.h"

#include <stdlib.h>
#include <time.h>

/* Names and metadata give whole seconds, so recordings that abut may seem to overlap by this. */
#define ROUNDING_US (2 * SECOND_US)
#define FIRST_STEP_US (SECOND_US / 25)
#define YEAR_US (366 * 86400 * SECOND_US)

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static bool has_played(const struct playlist *playlist)
{
    return playlist->last_us != TICK_START;
}

/* One such recording would make all that come after it late. */
static bool is_far_ahead(const struct playlist *playlist, int64_t start_us)
{
    return playlist->recordings.rules.follow && start_us - YEAR_US > time(NULL) * SECOND_US &&
           (!has_played(playlist) || start_us - YEAR_US > playlist->next_us);
}

static int64_t place_in_time(const struct playlist *playlist, const struct recording *recording,
                             int64_t watermark_us)
{
    int64_t next_us = playlist->next_us;
    if (recording->clue == CLUE_NONE)
        return later(next_us, watermark_us);
    if (is_far_ahead(playlist, recording->start_us)) {
        monitor_warn(&playlist->scanner.monitor, WARNING_NOTICE,
                     "'%s' is dated more than a year ahead, so that date is not used",
                     playlist->progress.file);
        return later(has_played(playlist) ? next_us : time(NULL) * SECOND_US, watermark_us);
    }
    bool guessed = recording->clue == CLUE_MODIFIED;
    int64_t start_us = guessed ? later(recording->start_us, watermark_us) : recording->start_us;
    return has_played(playlist) && (guessed || start_us > next_us - ROUNDING_US)
               ? later(start_us, next_us)
               : start_us;
}

static enum status start_afresh(struct playlist *playlist, int64_t watermark_us,
                                struct error *error)
{
    struct play_progress *progress = &playlist->progress;
    free(progress->file);
    *progress = (struct play_progress){.mark = playlist->playing.mark,
                                       .file = valid_text_of(playlist->playing.inputs.items->path),
                                       .frame_offset = playlist->last_number,
                                       .id_offset = playlist->last_id,
                                       .given_us = -1};
    if (!progress->file)
        return error_no_memory(error);
    progress->start_us = place_in_time(playlist, &playlist->playing, watermark_us);
    if (!has_played(playlist))
        playlist->origin_us = progress->start_us;
    return STATUS_OK;
}

static enum status finish_recording(struct playlist *playlist, enum play_step *step,
                                    struct error *error)
{
    video_inputs_free(&playlist->playing.inputs);
    playlist->playing.cursor = NULL;
    playlist->progress.finished = true;
    *step = PLAY_BREAK;
    return recordings_mark_read(&playlist->recordings, &playlist->progress.mark)
               ? STATUS_OK
               : error_no_memory(error);
}

static enum status reject_recording(struct playlist *playlist, struct ledger *ledger,
                                    const char *reason, enum play_step *step, struct error *error)
{
    const char *file = playlist->progress.file;
    monitor_warn(&playlist->scanner.monitor, WARNING_SKIPPED, "skipped: %s", reason);
    ledger_reject(ledger, reason, file, file);
    return finish_recording(playlist, step, error);
}

static enum status look_if_due(struct playlist *playlist, struct error *error)
{
    struct recordings *recordings = &playlist->recordings;
    if (!recordings->rules.follow || clock_monotonic_us() < recordings->watch.next_look_us)
        return STATUS_OK;
    enum status status = recordings_look(recordings, &playlist->scanner.monitor, error);
    bool may_pass = status == STATUS_IO || status == STATUS_LIMIT;
    free(playlist->trouble);
    playlist->trouble = may_pass ? valid_text_of(error->message) : NULL;
    return may_pass ? STATUS_OK : status;
}

/* Leaves `*step` as it is if a recording has begun. */
static enum status begin_recording(struct playlist *playlist, struct ledger *ledger,
                                   enum play_step *step, struct error *error)
{
    struct recordings *recordings = &playlist->recordings;
    struct play_progress *progress = &playlist->progress;
    if (look_if_due(playlist, error))
        return error->status;
    bool begun = progress->file && progress->given_us >= 0;
    ptrdiff_t same = begun ? recordings_find(recordings, &progress->mark) : -1;
    bool has_next = recordings->count > 0;
    if (begun && !progress->finished && same < 0 && (has_next || !recordings->rules.follow)) {
        error_format(error, STATUS_IO,
                     "'%s' was deleted or replaced when %.2f s of it had been read", progress->file,
                     to_seconds(progress->given_us));
        return reject_recording(playlist, ledger, error->message, step, error);
    }
    if (!has_next) {
        scanner_rest(&playlist->scanner, recordings);
        *step = recordings->rules.follow ? PLAY_QUIET : PLAY_END;
        return STATUS_OK;
    }
    playlist->playing = recordings_take(recordings, same < 0 ? 0 : (size_t)same);
    playlist->catching_up = same >= 0;
    playlist->opening = true;
    playlist->told_late = false;
    playlist->replay_checksum = 0;
    if (same < 0 && start_afresh(playlist, ledger->watermark_us, error))
        return error->status;
    return scanner_start(&playlist->scanner, &playlist->playing, recordings, error);
}

static int64_t add_to_checksum(int64_t checksum, const struct scan_frame *frame)
{
    struct key_builder builder;
    key_start(&builder);
    key_add(&builder, &checksum, sizeof checksum);
    for (size_t i = 0; i < frame->object_count; i++) {
        const struct tracked_object *object = &frame->objects[i];
        key_add(&builder, &object->track_id, sizeof object->track_id);
        key_add(&builder, &object->box, sizeof object->box);
        key_add_text(&builder, frame->label_names[object->label]);
    }
    struct cache_key key = key_finish(&builder);
    memcpy(&checksum, key.bytes, sizeof checksum);
    return checksum;
}

/* At the first frame that has not been given. False if the tracks given cannot be carried on: they
 * were closed when the file seemed to end, or this scan has numbered them otherwise. */
static bool rejoin(struct playlist *playlist, const struct scan_frame *frame)
{
    struct play_progress *progress = &playlist->progress;
    bool same_tracks = !progress->finished && playlist->replay_checksum == progress->checksum;
    if (!same_tracks && !progress->finished)
        monitor_warn(&playlist->scanner.monitor, WARNING_NOTICE,
                     "'%s' gives other tracks than before the restart, as after a change of model; "
                     "the objects in view at %.2f s get new ids",
                     progress->file, to_seconds(frame->time_us));
    if (!same_tracks) {
        progress->id_offset = playlist->last_id;
        progress->frame_offset = playlist->last_number + 1 - frame->number;
    }
    progress->checksum = playlist->replay_checksum;
    progress->mark = playlist->playing.mark;
    progress->finished = playlist->catching_up = false;
    return same_tracks;
}

static enum status set_head(struct playlist *playlist, const struct scan_frame *frame,
                            struct error *error)
{
    const struct play_progress *progress = &playlist->progress;
    struct played_frame *head = &playlist->head;
    *head = (struct played_frame){*frame, progress->id_offset, progress->file, frame->time_us,
                                  playlist->opening};
    head->scan.number += progress->frame_offset;
    if (__builtin_add_overflow(progress->start_us, frame->time_us, &head->scan.ts_us) ||
        __builtin_sub_overflow(head->scan.ts_us, playlist->origin_us, &head->scan.time_us) ||
        head->scan.ts_us > TICK_END / 2)
        return error_set(error, STATUS_LIMIT, "'%s' ends after the last time stamp that there is",
                         progress->file);
    playlist->has_head = true;
    return STATUS_OK;
}

static void note_given(struct playlist *playlist)
{
    const struct played_frame *head = &playlist->head;
    struct play_progress *progress = &playlist->progress;
    progress->given_us = head->file_us;
    progress->checksum = add_to_checksum(progress->checksum, &head->scan);
    playlist->has_head = false;
}

void playlist_take(struct playlist *playlist)
{
    const struct played_frame *head = &playlist->head;
    const struct scan_frame *frame = &head->scan;
    /* The last step of a recording stands for the length of its last frame. */
    bool first = playlist->progress.given_us < 0;
    int64_t step_us = first ? FIRST_STEP_US : head->file_us - playlist->progress.given_us;
    step_us = step_us < ROUNDING_US ? step_us : ROUNDING_US;
    if (frame->ts_us >= playlist->last_us) {
        playlist->last_us = frame->ts_us;
        playlist->next_us = frame->ts_us + step_us;
    }
    playlist->last_number = frame->number;
    for (size_t i = 0; i < frame->object_count; i++)
        playlist->last_id = later(playlist->last_id, frame->objects[i].track_id + head->id_offset);
    playlist->opening = false;
    note_given(playlist);
}

static void drop_late_head(struct playlist *playlist, struct ledger *ledger)
{
    if (!playlist->told_late) {
        char row[64];
        snprintf(row, sizeof row, "the frames of its first %.2f s",
                 to_seconds(ledger->watermark_us - playlist->progress.start_us));
        ledger_reject(ledger, "late", row, playlist->progress.file);
        monitor_warn(&playlist->scanner.monitor, WARNING_NOTICE,
                     "'%s' starts behind the watermark, so %s are late", playlist->progress.file,
                     row);
    }
    playlist->told_late = true;
    note_given(playlist);
}

/* Leaves `*step` as it is if it has moved on. */
static enum status read_frame(struct playlist *playlist, struct ledger *ledger,
                              enum play_step *step, struct error *error)
{
    struct scan_cursor *cursor = playlist->playing.cursor;
    struct scan_frame frame;
    enum scan_step scanned = SCAN_END;
    if (scan_cursor_next(cursor, false, &frame, &scanned, error))
        return scan_cursor_met_bad_input(cursor)
                   ? reject_recording(playlist, ledger, error->message, step, error)
                   : error->status;
    if (scanned == SCAN_PENDING) {
        *step = PLAY_BUSY;
        return STATUS_OK;
    }
    if (scanned == SCAN_END) {
        playlist->progress.mark = playlist->playing.mark;
        return finish_recording(playlist, step, error);
    }
    if (frame.time_us <= playlist->progress.given_us) {
        playlist->replay_checksum = add_to_checksum(playlist->replay_checksum, &frame);
        return STATUS_OK;
    }
    if (playlist->catching_up && !rejoin(playlist, &frame))
        *step = PLAY_BREAK;
    return set_head(playlist, &frame, error)
               ? reject_recording(playlist, ledger, error->message, step, error)
               : STATUS_OK;
}

enum status playlist_peek(struct playlist *playlist, struct ledger *ledger, enum play_step *step,
                          struct error *error)
{
    *step = PLAY_FRAME;
    while (*step == PLAY_FRAME) {
        enum status status = STATUS_OK;
        if (playlist->has_head && playlist->head.scan.ts_us >= ledger->watermark_us)
            break;
        if (playlist->has_head)
            drop_late_head(playlist, ledger);
        else if (playlist->playing.cursor)
            status = read_frame(playlist, ledger, step, error);
        else
            status = begin_recording(playlist, ledger, step, error);
        if (status)
            return status;
    }
    return STATUS_OK;
}

int64_t playlist_floor(const struct playlist *playlist)
{
    const struct play_progress *progress = &playlist->progress;
    int64_t floor_us = has_played(playlist) ? playlist->last_us : TICK_START;
    /* A recording's time counts only once it has given a frame, as it may turn out to be bad. */
    if (playlist->has_head)
        floor_us = playlist->head.scan.ts_us;
    else if (progress->file && (!progress->finished || playlist->playing.cursor) &&
             progress->start_us + later(progress->given_us, 0) < floor_us)
        floor_us = progress->start_us + later(progress->given_us, 0);
    int64_t queued_us = recordings_earliest(&playlist->recordings);
    return queued_us < floor_us ? queued_us : floor_us;
}

json_t *playlist_save(const struct playlist *playlist)
{
    const struct play_progress *progress = &playlist->progress;
    return json_pack(
        "{sI sI sI sI sI so s{ss? sI sI sI sI sI sI sI sI sb}}", "frame", playlist->last_number,
        "track_id", playlist->last_id, "origin", playlist->origin_us, "ts", playlist->last_us,
        "next_ts", playlist->next_us, "read", recordings_save(&playlist->recordings), "recording",
        "file", progress->file, "path", progress->mark.path, "content", progress->mark.content,
        "size", progress->mark.size, "start", progress->start_us, "frame_offset",
        progress->frame_offset, "id_offset", progress->id_offset, "given", progress->given_us,
        "checksum", progress->checksum, "finished", progress->finished);
}

static enum status load(struct playlist *playlist, json_t *saved, const char **read,
                        struct error *error)
{
    struct play_progress *progress = &playlist->progress;
    json_t *file = NULL;
    int finished = 0;
    if (json_unpack(saved, "{sI sI sI sI sI ss s{so sI sI sI sI sI sI sI sI sb}}", "frame",
                    &playlist->last_number, "track_id", &playlist->last_id, "origin",
                    &playlist->origin_us, "ts", &playlist->last_us, "next_ts", &playlist->next_us,
                    "read", read, "recording", "file", &file, "path", &progress->mark.path,
                    "content", &progress->mark.content, "size", &progress->mark.size, "start",
                    &progress->start_us, "frame_offset", &progress->frame_offset, "id_offset",
                    &progress->id_offset, "given", &progress->given_us, "checksum",
                    &progress->checksum, "finished", &finished) != 0)
        return ledger_bad_position(error);
    progress->finished = finished;
    progress->file = json_is_string(file) ? strdup(json_string_value(file)) : NULL;
    return json_is_string(file) && !progress->file ? error_no_memory(error) : STATUS_OK;
}

enum status playlist_open(struct playlist *playlist, const char *url,
                          const struct playlist_settings *settings, json_t *saved,
                          const struct monitor *monitor, struct error *error)
{
    const struct scan_options *scan = &settings->scan;
    *playlist = (struct playlist){
        .scanner = {.options = *scan, .threads = settings->threads, .monitor = settings->monitor},
        .last_us = TICK_START,
        .next_us = scan->has_started_at ? scan->started_at_us : 0};
    const char *read = NULL;
    if (saved && load(playlist, saved, &read, error))
        return error->status;
    struct recording_rules rules = {scan->fps, settings->follow, scan->has_started_at,
                                    settings->settle_us};
    return recordings_open(&playlist->recordings, url, &rules, read, monitor, error);
}

void playlist_close(struct playlist *playlist)
{
    scanner_rest(&playlist->scanner, &playlist->recordings);
    video_inputs_free(&playlist->playing.inputs);
    recordings_close(&playlist->recordings);
    free(playlist->progress.file);
    free(playlist->trouble);
}
