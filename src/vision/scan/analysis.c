#include "vision/scan/analysis.h"

#include "base/array.h"
#include "vision/gate/gate.h"

#include <stdlib.h>
#include <string.h>

/* With less look-ahead than the longest wait between looks, some rows are forecasts, which go stale
 * fast. More looks make up for part of that. */
#define AMPLE_LOOK_AHEAD_US 800000
#define MAX_HASTE 1.5F

struct analysis {
    struct detector detector;
    struct gate gate;
    struct tracker tracker;
    const struct regions *regions;
    /* Tracks live in the first picture's size, so that they survive a change of size. */
    int width, height;
    struct video_frame unseen; /* the latest picture, if it got no look */
    struct analysed_frame *held;
    size_t held_first, held_count, held_capacity;
    struct tracked_object *objects, *previews;
    size_t object_capacity, preview_capacity;
};

struct analysis *analysis_create(const struct analysis_settings *settings)
{
    struct analysis *analysis = calloc(1, sizeof *analysis);
    if (!analysis)
        return NULL;
    analysis->detector.model = settings->model;
    float unforeseen = 1 - (float)settings->look_ahead_us / (float)AMPLE_LOOK_AHEAD_US;
    analysis->gate.settings =
        (struct gate_settings){settings->model->input, settings->exact, settings->wanted_labels,
                               settings->live ? MAX_HASTE * greater(0, unforeseen) : 0};
    analysis->regions = settings->regions;
    analysis->tracker.live = settings->live;
    analysis->tracker.look_ahead_us = settings->look_ahead_us;
    analysis->tracker.last_id = settings->last_id;
    return analysis;
}

void analysis_destroy(struct analysis *analysis)
{
    if (!analysis)
        return;
    detector_free(&analysis->detector);
    gate_free(&analysis->gate);
    tracker_free(&analysis->tracker);
    picture_release(&analysis->unseen.picture);
    free(analysis->held);
    free(analysis->objects);
    free(analysis->previews);
    free(analysis);
}

static enum status detect_in_views(struct analysis *analysis, struct detector *detector,
                                   const struct picture *picture, size_t first, struct error *error)
{
    const struct gate *gate = &analysis->gate;
    struct detection_list *found = &detector->found;
    for (size_t v = first; v < gate->view_count; v++) {
        size_t kept = found->count;
        if (detector_look(detector, picture, &gate->views[v], error))
            return error->status;
        for (size_t i = kept; i < found->count; i++)
            if (gate_admits(gate, &analysis->tracker, &gate->views[v], found->items[i].box))
                found->items[kept++] = found->items[i];
        found->count = kept;
    }
    return STATUS_OK;
}

static enum status look_if_due(struct analysis *analysis, struct detector *detector,
                               const struct picture *picture, bool last, struct error *error)
{
    struct gate *gate = &analysis->gate;
    gate->withholds = !detector;
    if (gate_choose(gate, &analysis->tracker, picture, last, error))
        return error->status;
    if (gate->changes.camera == CAMERA_CUT)
        tracker_change_scene(&analysis->tracker);
    size_t chosen = gate->view_count;
    if (chosen == 0 || !detector)
        return STATUS_OK;
    detector->found.count = detector->cut_count = 0;
    if (detect_in_views(analysis, detector, picture, 0, error))
        return error->status;
    gate_follow_up(gate, &analysis->tracker, detector);
    if (detect_in_views(analysis, detector, picture, chosen, error))
        return error->status;
    detections_merge(&detector->found);
    struct look look = {detector->found.items,
                        detector->found.count,
                        gate->views,
                        gate->view_count,
                        picture,
                        gate->changes.camera == CAMERA_MOVING};
    if (tracker_look(&analysis->tracker, &look, error))
        return error->status;
    gate_learn(gate, &analysis->tracker);
    return STATUS_OK;
}

static bool hold(struct analysis *analysis, const struct video_frame *frame)
{
    if (analysis->held_first > analysis->held_count / 2) {
        analysis->held_count -= analysis->held_first;
        memmove(analysis->held, analysis->held + analysis->held_first,
                analysis->held_count * sizeof *analysis->held);
        analysis->held_first = 0;
    }
    if (!ARRAY_RESERVE(analysis->held, analysis->held_capacity, analysis->held_count + 1))
        return false;
    analysis->held[analysis->held_count++] = (struct analysed_frame){.number = frame->number,
                                                                     .time_us = frame->time_us,
                                                                     .width = frame->width,
                                                                     .height = frame->height};
    return true;
}

/* Other proportions, as when a phone is turned, would show the detector a stretched picture. */
bool analysis_fits(const struct analysis *analysis, const struct picture *picture)
{
    float across = (float)picture->display_width / (float)analysis->width;
    float down = (float)picture->display_height / (float)analysis->height;
    return analysis->width == 0 || fabsf(across / down - 1) <= 0.05F;
}

static void adopt_size(struct analysis *analysis, struct picture *picture)
{
    if (analysis->width == 0 || !analysis_fits(analysis, picture)) {
        analysis->width = picture->display_width;
        analysis->height = picture->display_height;
    }
    picture->display_width = analysis->width;
    picture->display_height = analysis->height;
}

static enum status see(struct analysis *analysis, struct detector *detector, int64_t time_us,
                       struct picture *picture, struct error *error)
{
    struct box shown = {0, 0, (float)picture->display_width, (float)picture->display_height};
    adopt_size(analysis, picture);
    tracker_advance(&analysis->tracker, time_us, picture);
    if (analysis->regions &&
        !focus_place(&analysis->gate.focus, analysis->regions, shown, analysis->tracker.picture))
        return error_no_memory(error);
    return look_if_due(analysis, detector, picture, false, error);
}

enum status analysis_push(struct analysis *analysis, struct video_frame *frame, struct error *error)
{
    if (frame->picture.owner) {
        picture_release(&analysis->unseen.picture);
        analysis->unseen = *frame;
    }
    bool has_picture = frame->picture.owner != NULL;
    frame->picture = (struct picture){0};
    if (!hold(analysis, frame))
        return error_no_memory(error);
    if (!has_picture)
        return STATUS_OK;
    struct picture *picture = &analysis->unseen.picture;
    enum status status = see(analysis, &analysis->detector, frame->time_us, picture, error);
    if (analysis->gate.view_count > 0)
        picture_release(picture);
    return status;
}

bool analysis_looked(const struct analysis *analysis)
{
    return analysis->gate.view_count > 0;
}

enum status analysis_finish(struct analysis *analysis, struct error *error)
{
    const struct picture *picture = &analysis->unseen.picture;
    enum status status = picture->owner
                             ? look_if_due(analysis, &analysis->detector, picture, true, error)
                             : STATUS_OK;
    return status ? status : tracker_finish(&analysis->tracker, error);
}

enum status analysis_pull(struct analysis *analysis, struct analysed_frame *frame, bool *found,
                          struct error *error)
{
    struct tracker *tracker = &analysis->tracker;
    *found = analysis->held_first < analysis->held_count &&
             (tracker->finished ||
              analysis->held[analysis->held_first].time_us <= tracker->now_us - TRACK_HOLD_US);
    if (!*found)
        return STATUS_OK;
    *frame = analysis->held[analysis->held_first++];
    return analysis_describe(analysis, frame, error);
}

static struct box in_frame(const struct analysis *analysis, const struct analysed_frame *frame,
                           struct box box)
{
    return box_scaled(box, (float)frame->width / (float)analysis->width,
                      (float)frame->height / (float)analysis->height);
}

enum status analysis_describe(struct analysis *analysis, struct analysed_frame *frame,
                              struct error *error)
{
    struct tracker *tracker = &analysis->tracker;
    const struct tracked_object *rows = NULL;
    size_t count = 0;
    if (tracker_rows(tracker, frame->time_us, &rows, &count, error))
        return error->status;
    if (!ARRAY_RESERVE(analysis->objects, analysis->object_capacity, count))
        return error_no_memory(error);
    const bool *wanted = analysis->gate.settings.wanted_labels;
    for (size_t i = 0; i < count; i++) {
        struct tracked_object *object = &analysis->objects[frame->object_count];
        *object = rows[i];
        object->box = in_frame(analysis, frame, object->box);
        frame->object_count += !wanted || wanted[object->label];
    }
    frame->objects = analysis->objects;
    frame->hidden_ids = tracker->hidden_ids;
    frame->hidden_count = tracker->hidden_count;
    return STATUS_OK;
}

enum status analysis_preview(struct analysis *analysis, struct analysed_frame *frame,
                             struct error *error)
{
    const struct tracker *tracker = &analysis->tracker;
    if (!ARRAY_RESERVE(analysis->previews, analysis->preview_capacity, tracker->count))
        return error_no_memory(error);
    frame->objects = analysis->previews;
    frame->object_count = 0;
    for (size_t i = 0; i < tracker->count; i++) {
        struct tracked_object *object = &analysis->previews[frame->object_count];
        if (!tracker->tracks[i].id ||
            !tracker_object_at(tracker, &tracker->tracks[i], frame->time_us, object))
            continue;
        object->box = in_frame(analysis, frame, object->box);
        frame->object_count++;
    }
    return STATUS_OK;
}

enum status analysis_see(struct analysis *analysis, int64_t time_us, const struct picture *picture,
                         struct detector *detector, enum glance *glance, struct error *error)
{
    struct picture resized = *picture;
    if (detector)
        detector->model = analysis->detector.model;
    enum status status = see(analysis, detector, time_us, &resized, error);
    *glance = analysis->gate.passed_over ? GLANCE_PASSED_OVER : GLANCE_QUIET;
    if (analysis_looked(analysis))
        *glance = GLANCE_LOOKED;
    return status;
}

bool analysis_is_still(const struct analysis *analysis)
{
    return gate_is_still(&analysis->gate, &analysis->tracker);
}

enum status analysis_notices(struct analysis *analysis, const struct picture *picture,
                             bool *changed, struct error *error)
{
    struct picture resized = *picture;
    resized.display_width = analysis->width;
    resized.display_height = analysis->height;
    return gate_notices(&analysis->gate, &analysis->tracker, &resized, changed, error);
}

int64_t analysis_last_id(const struct analysis *analysis)
{
    return analysis->tracker.last_id;
}
