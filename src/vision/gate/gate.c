#include "vision/gate/gate.h"

#include "base/array.h"
#include "vision/gate/view_plan.h"

#include <stdlib.h>

/* The whole picture is seen this often, for what came without a visible change. */
#define SURVEY_EVERY_US (8 * SECOND_US)
/* While the camera moves, no prediction holds for long. */
#define MOVING_SURVEY_US (SECOND_US / 5)
#define EXPLORE_EVERY_US (4 * SECOND_US / 10)
/* Change that is only noticed near a region leaves less time to find its cause. */
#define FOCUSED_EXPLORE_US (2 * SECOND_US / 10)

/* A track is due when its place is this unsure, in object sizes; when its size should have
 * changed by this share; or after the longest wait. */
#define MAX_DOUBT 0.7F
#define MAX_GROWTH 0.12F
#define LONGEST_WAIT_SECONDS 0.8F
/* Among others, a wrong guess costs an identity. */
#define CROWD_HASTE 1.25F
/* At the edge, objects come and go. */
#define EDGE_HASTE 1.5F
#define NEWCOMER_WAIT_SECONDS 0.3F
#define NEWCOMER_LOOKS INT64_C(3)
#define LOST_WAIT_SECONDS 0.25F
#define HIDDEN_WAIT_SECONDS 1.2F
/* A track this nearly due joins a look that happens anyway. */
#define JOINING_URGENCY 0.6F

/* Around a predicted box: in object sizes, and in deviations of the prediction. */
#define VIEW_MARGIN 0.25F
#define VIEW_DEVIATIONS 1.3F
#define MAX_VIEW_MARGIN 1.5F
#define BLOB_MARGIN 0.3F
#define CUT_MARGIN 0.7F
/* Shadows and swinging limbs reach this far past a box, in object sizes. */
#define EXPLAINED_MARGIN 0.4F

/* Of a box, that must have changed for the object to count as moving. */
#define MIN_MOVING_SHARE 0.25F

static bool is_moving(const struct tracker *tracker, const struct track *track)
{
    return tracker_follows(tracker, track) && !tracker_sees_at_rest(tracker, track);
}

static bool is_focused(const struct gate *gate)
{
    return gate->focus.count > 0;
}

static bool is_wanted(const struct gate *gate, const struct track *track)
{
    const bool *wanted = gate->settings.wanted_labels;
    return !wanted || wanted[track_label(track)];
}

static bool is_crowded(const struct tracker *tracker, const struct track *track)
{
    struct box box = motion_box(&track->motion);
    float reach = box_size(box) / 2;
    struct box near = box_grown(box, reach, reach);
    for (const struct track *other = tracker->tracks; other < tracker->tracks + tracker->count;
         other++)
        if (other != track && is_moving(tracker, other) &&
            box_iou(near, motion_box(&other->motion)) > 0.01F)
            return true;
    return false;
}

static float usual_urgency(const struct gate *gate, const struct tracker *tracker,
                           const struct track *track)
{
    float waited = (float)to_seconds(tracker->now_us - track->last_look_us) + 0.001F;
    if (!tracker_follows(tracker, track) || track->aside)
        return 0;
    if (!is_wanted(gate, track))
        return is_moving(tracker, track) ? waited / (2 * LONGEST_WAIT_SECONDS) : 0;
    bool promising =
        is_moving(tracker, track) && track->misses == 0 && track->looks < 2 * NEWCOMER_LOOKS;
    if ((track->looks < NEWCOMER_LOOKS || promising) && !track_is_proven(track))
        return waited / NEWCOMER_WAIT_SECONDS;
    if (!is_moving(tracker, track))
        return 0;
    /* One miss is often the detector's whim; more mean that it is hidden, and will show by moving.
     */
    if (track->misses > 0)
        return waited / lesser(LOST_WAIT_SECONDS * (float)track->misses, HIDDEN_WAIT_SECONDS);
    float urgency =
        greater(waited / LONGEST_WAIT_SECONDS, motion_doubt(&track->motion) / MAX_DOUBT);
    urgency = greater(urgency, waited * fabsf(motion_growth(&track->motion)) / MAX_GROWTH);
    bool at_edge = box_share_inside(motion_box(&track->motion), tracker->picture) < 0.9F ||
                   track_last(track)->at_edge;
    return urgency *
           greater(is_crowded(tracker, track) ? CROWD_HASTE : 1, at_edge ? EDGE_HASTE : 1);
}

/* 1 or more when the track is due for a look. */
static float urgency(const struct gate *gate, const struct tracker *tracker,
                     const struct track *track)
{
    return usual_urgency(gate, tracker, track) * (1 + gate->settings.haste);
}

static struct view view_of_track(const struct view *whole, const struct track *track)
{
    struct box box = motion_box(&track->motion);
    float margin = VIEW_MARGIN + VIEW_DEVIATIONS * motion_doubt(&track->motion);
    struct view view = view_of_object(whole, box, lesser(margin, MAX_VIEW_MARGIN) * box_size(box));
    /* What is not where it was heading may have stopped where it was. */
    if (track->misses > 0)
        view.region = box_union(view.region,
                                view_of_object(whole, track_last(track)->detection.box, 0).region);
    return view;
}

/* From where it was last seen to where it is expected. */
static struct box swept_by(const struct track *track, const struct sighting *from)
{
    struct box box = motion_box(&track->motion);
    float margin = EXPLAINED_MARGIN * box_size(box);
    return box_grown(box_union(box, from->detection.box), margin, margin);
}

static size_t find_unexplained(struct gate *gate, const struct tracker *tracker,
                               struct box blobs[CHANGE_MAX_BLOBS])
{
    for (size_t i = 0; i < tracker->count; i++) {
        const struct track *track = &tracker->tracks[i];
        if (is_moving(tracker, track))
            change_map_explain(&gate->changes, swept_by(track, track_last(track)));
    }
    size_t count = change_map_blobs(&gate->changes, blobs);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (focus_wants(&gate->focus, tracker, blobs[i]))
            blobs[kept++] = blobs[i];
    return kept;
}

/* Gives how many views it wants, or 0 if none of them is due. */
static size_t want_views(struct gate *gate, const struct tracker *tracker, const struct view *whole,
                         bool survey, bool last)
{
    size_t count = 0;
    bool all = survey || gate->settings.every_picture;
    bool due = all || last;
    bool sees_resting = survey || (all && is_focused(gate));
    if (survey || (all && !is_focused(gate)))
        gate->wanted[count++] = *whole;
    for (size_t i = 0; i < tracker->count; i++) {
        const struct track *track = &tracker->tracks[i];
        float need = urgency(gate, tracker, track);
        due |= need >= 1;
        if (need >= JOINING_URGENCY || ((all || last) && need > 0) ||
            (sees_resting && tracker_follows(tracker, track) && !track->aside))
            gate->wanted[count++] = view_of_track(whole, track);
    }
    int64_t waited_us = tracker->now_us - gate->explored_us;
    waited_us += (int64_t)((float)waited_us * gate->settings.haste);
    struct box blobs[CHANGE_MAX_BLOBS];
    bool explores = waited_us >= (is_focused(gate) ? FOCUSED_EXPLORE_US : EXPLORE_EVERY_US);
    size_t blob_count = explores ? find_unexplained(gate, tracker, blobs) : 0;
    for (size_t i = 0; i < blob_count; i++)
        gate->wanted[count++] = view_of_object(whole, blobs[i], BLOB_MARGIN * box_size(blobs[i]));
    if (blob_count > 0 || (gate->settings.every_picture && explores))
        gate->explored_us = tracker->now_us;
    return due || blob_count > 0 ? count : 0;
}

enum status gate_choose(struct gate *gate, struct tracker *tracker, const struct picture *picture,
                        bool last, struct error *error)
{
    size_t most = tracker->count + CHANGE_MAX_BLOBS + DETECTOR_MAX_CUTS + 1;
    if (!ARRAY_RESERVE(gate->wanted, gate->wanted_capacity, most) ||
        !ARRAY_RESERVE(gate->views, gate->view_capacity, most))
        return error_no_memory(error);
    bool resized = picture->width != gate->changes.format.width ||
                   picture->height != gate->changes.format.height;
    if (change_map_update(&gate->changes, picture, tracker->now_us, error))
        return error->status;
    focus_review(&gate->focus, tracker);
    enum camera_state camera = gate->changes.camera;
    bool survey = resized || camera == CAMERA_CUT ||
                  tracker->now_us - gate->surveyed_us >=
                      (camera == CAMERA_MOVING ? MOVING_SURVEY_US : SURVEY_EVERY_US);
    if (survey)
        gate->surveyed_us = tracker->now_us - (gate->withholds ? SURVEY_EVERY_US : 0);
    int64_t explored_us = gate->explored_us;
    struct view whole = view_of_whole(&gate->settings.input, tracker->picture);
    size_t count = want_views(gate, tracker, &whole, survey, last);
    gate->passed_over = gate->withholds && count > 0;
    if (gate->withholds) {
        gate->explored_us = explored_us;
        count = 0;
    }
    gate->view_count = views_plan(&gate->settings.input, &whole, gate->wanted, count, gate->views);
    return STATUS_OK;
}

bool gate_is_still(const struct gate *gate, const struct tracker *tracker)
{
    /* What has been missed more than once will show by moving, if it is there. */
    for (const struct track *track = tracker->tracks; track < tracker->tracks + tracker->count;
         track++)
        if (is_moving(tracker, track) && !track->aside && track->misses <= 1)
            return false;
    return !gate->passed_over && gate->changes.camera == CAMERA_STEADY &&
           tracker->now_us - gate->explored_us > EXPLORE_EVERY_US;
}

enum status gate_notices(struct gate *gate, const struct tracker *tracker,
                         const struct picture *picture, bool *changed, struct error *error)
{
    *changed = picture->width != gate->changes.format.width ||
               picture->height != gate->changes.format.height;
    if (*changed)
        return STATUS_OK;
    if (change_map_update(&gate->changes, picture, tracker->now_us, error))
        return error->status;
    struct box blobs[CHANGE_MAX_BLOBS];
    *changed = find_unexplained(gate, tracker, blobs) > 0;
    return STATUS_OK;
}

bool gate_admits(const struct gate *gate, const struct tracker *tracker, const struct view *view,
                 struct box found)
{
    if (view->scale <= view_of_whole(&gate->settings.input, tracker->picture).scale ||
        change_map_share(&gate->changes, found) >= MIN_MOVING_SHARE)
        return true;
    for (const struct track *track = tracker->tracks; track < tracker->tracks + tracker->count;
         track++) {
        /* It may have stopped anywhere on its way. */
        struct box last = track_last(track)->detection.box;
        for (int step = 0; step <= 2 && tracker_follows(tracker, track); step++)
            if (box_iou(found, box_between(last, motion_box(&track->motion), (float)step / 2)) >
                0.3F)
                return true;
    }
    return false;
}

static bool needs_wider_view(const struct gate *gate, const struct tracker *tracker,
                             const struct detection_list *found, struct box cut)
{
    for (size_t i = 0; i < found->count; i++)
        if (found->items[i].confidence >= CONFIDENCE_STRONG &&
            box_share_inside(cut, found->items[i].box) > 0.6F)
            return false;
    bool known = false;
    for (const struct track *track = tracker->tracks; track < tracker->tracks + tracker->count;
         track++) {
        if (!tracker_follows(tracker, track) || box_iou(cut, motion_box(&track->motion)) < 0.15F)
            continue;
        if (urgency(gate, tracker, track) >= JOINING_URGENCY)
            return true;
        known = true;
    }
    return !known && change_map_share(&gate->changes, cut) >= MIN_MOVING_SHARE &&
           focus_wants(&gate->focus, tracker, cut);
}

void gate_follow_up(struct gate *gate, const struct tracker *tracker,
                    const struct detector *detector)
{
    struct view whole = view_of_whole(&gate->settings.input, tracker->picture);
    struct view wanted[DETECTOR_MAX_CUTS];
    size_t count = 0;
    for (size_t i = 0; i < detector->cut_count; i++) {
        struct box cut = detector->cuts[i];
        if (needs_wider_view(gate, tracker, &detector->found, cut))
            wanted[count++] = view_of_object(&whole, cut, CUT_MARGIN * box_size(cut));
    }
    gate->view_count +=
        views_plan(&gate->settings.input, &whole, wanted, count, gate->views + gate->view_count);
}

void gate_learn(struct gate *gate, struct tracker *tracker)
{
    focus_review(&gate->focus, tracker);
    for (size_t i = 0; i < tracker->count; i++) {
        const struct track *track = &tracker->tracks[i];
        if (tracker_follows(tracker, track))
            change_map_explain(&gate->changes,
                               swept_by(track, track_last(track) - (track->count > 1)));
    }
    /* From one frame to the next, a small and slow object changes too little to be noticed. */
    if (gate->settings.every_picture && gate->explored_us < tracker->now_us)
        return;
    for (size_t i = 0; i < gate->view_count; i++)
        change_map_settle(&gate->changes, gate->views[i].region);
}

void gate_free(struct gate *gate)
{
    change_map_free(&gate->changes);
    free(gate->focus.places);
    free(gate->wanted);
    free(gate->views);
}
