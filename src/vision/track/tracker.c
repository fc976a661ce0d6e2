#include "vision/track/tracker.h"

#include "base/array.h"
#include "vision/track/associate.h"
#include "vision/track/forecast.h"
#include "vision/track/relink.h"

#include <stdlib.h>
#include <string.h>

/* Unchanged pixels mean rest after the first, and parking after the second. */
#define REST_US (SECOND_US * 3 / 10)
#define PARK_US (2 * SECOND_US)
/* A parked object may be hidden, or go without a look, this long and still be itself. */
#define MAX_HIDDEN_US (600 * SECOND_US)
/* Pixels alone vouch for an object this long, and for this many looks that do not find it. */
#define MAX_UNCONFIRMED_US (120 * SECOND_US)
enum {
    MAX_UNCONFIRMED_LOOKS = 8,
};
/* A track that has yet to prove itself is given up sooner. */
#define MAX_UNPROVEN_GAP_US SECOND_US

#define SAME_PLACE_IOU 0.6F
#define PART_SHARE 0.8F
#define SURE_CONFIDENCE 0.7F
/* How much colours count for when the box is covered by this share, or cut by the edge. */
#define HIDDEN_SHARE 0.67F
#define MIN_CLARITY 0.2F
#define EDGE_CLARITY 0.3F
#define COLOUR_MEMORY_SECONDS 3.0F
#define EDGE_SHARE 0.05F /* of an object's size: this near the picture's edge, it may be cut */

bool tracker_follows(const struct tracker *tracker, const struct track *track)
{
    return !track->ended &&
           (track->misses == 0 || tracker->now_us - track_known_us(track) <= TRACK_MAX_GAP_US);
}

bool tracker_sees_at_rest(const struct tracker *tracker, const struct track *track)
{
    return track->still_until_us == tracker->now_us;
}

static void note_rest(const struct tracker *tracker, struct track *track)
{
    if (!track->unchanged || (!track->parked && track_seen_still_us(track) < REST_US))
        return;
    track->still_until_us = tracker->now_us;
    motion_rest(&track->motion, track_last(track)->detection.box);
    if (!track->parked && tracker->now_us - track->still_since_us >= PARK_US)
        track->parked = track_is_proven(track);
}

static void check_stillness(const struct tracker *tracker, struct track *track,
                            const struct picture *picture)
{
    if (!track->parked && !track->unchanged)
        return;
    struct patch patch;
    patch_measure(picture, track->patch_box, &patch);
    track->unchanged = patch_matches(&track->patch, &patch);
    note_rest(tracker, track);
}

void tracker_advance(struct tracker *tracker, int64_t time_us, const struct picture *picture)
{
    int64_t previous_us = tracker->now_us;
    tracker->now_us = time_us;
    if (picture)
        tracker->scene = tracker->picture =
            (struct box){0, 0, (float)picture->display_width, (float)picture->display_height};
    for (size_t i = 0; i < tracker->count; i++) {
        struct track *track = &tracker->tracks[i];
        track->ended |= time_us - track_known_us(track) > MAX_HIDDEN_US;
        if (tracker_follows(tracker, track))
            motion_predict(&track->motion, (float)to_seconds(time_us - previous_us));
        if (picture && !track->ended)
            check_stillness(tracker, track, picture);
    }
}

/* By another detection, or by a second track: two objects are often found as one box. */
static float share_hidden(const struct tracker *tracker, const struct look *look, size_t index)
{
    struct box box = look->detections[index].box;
    int32_t label = look->detections[index].label;
    float most = 0;
    float second = 0;
    for (const struct track *track = tracker->tracks; track < tracker->tracks + tracker->count;
         track++) {
        if (!tracker_follows(tracker, track) || track->count < 2 ||
            track_last(track)->detection.label != label || motion_doubt(&track->motion) > 1)
            continue;
        float share = box_share_inside(box, motion_box(&track->motion));
        second = greater(second, lesser(most, share));
        most = greater(most, share);
    }
    for (size_t i = 0; i < look->count; i++) {
        const struct detection *other = &look->detections[i];
        /* One in the same place is itself, or a copy that will start no track. */
        if (other->label == label && other->confidence >= CONFIDENCE_STRONG &&
            box_iou(box, other->box) <= SAME_PLACE_IOU)
            second = greater(second, box_share_inside(box, other->box));
    }
    return second;
}

static void describe_sightings(const struct tracker *tracker, const struct look *look,
                               struct sighting *sightings)
{
    for (size_t i = 0; i < look->count; i++) {
        struct sighting *sighting = &sightings[i];
        *sighting = (struct sighting){.time_us = tracker->now_us,
                                      .detection = look->detections[i],
                                      .covered = share_hidden(tracker, look, i),
                                      .observed = true,
                                      .camera_moving = look->camera_moving};
        if (!look->picture)
            continue;
        struct box box = sighting->detection.box;
        float rim = EDGE_SHARE * box_size(box);
        sighting->at_edge = box_share_inside(box_grown(box, rim, rim), tracker->picture) < 0.999F;
        colours_measure(look->picture, box, &sighting->colours);
        sighting->colours.weight = greater(MIN_CLARITY, 1 - sighting->covered / HIDDEN_SHARE) *
                                   (sighting->at_edge ? EDGE_CLARITY : 1);
    }
}

static void note_place(const struct tracker *tracker, struct track *track,
                       const struct picture *picture)
{
    track->misses = 0;
    track->last_look_us = tracker->now_us;
    track->looks++;
    const struct sighting *last = track_last(track);
    bool strong = last->detection.confidence >= CONFIDENCE_STRONG;
    if (strong)
        track->strong_us = tracker->now_us;
    /* The patch is kept while it matches, or a slow object would never seem to move; and while a
     * parked one is barely seen, since something is then in front of it. */
    if (picture && !last->rested && (strong || !track->parked)) {
        track->patch_box = last->detection.box;
        patch_measure(picture, track->patch_box, &track->patch);
        track->still_since_us = tracker->now_us;
        track->unchanged = true;
    }
    note_rest(tracker, track);
}

static bool continue_track(const struct tracker *tracker, struct track *track,
                           struct sighting *sighting, const struct picture *picture)
{
    struct sighting last = *track_last(track);
    sighting->misses_before = track->misses;
    bool in_place = box_iou(track->patch_box, sighting->detection.box) > SAME_PLACE_IOU;
    sighting->rested = in_place && track->unchanged;
    /* A weak box beside a parked object is more likely a bad box than a departure. */
    if (!in_place && (sighting->detection.confidence >= CONFIDENCE_STRONG || !track->unchanged))
        track->parked = false;
    if (!sighting->rested && track->still_until_us - last.time_us >= REST_US) {
        struct sighting set_off = {
            .time_us = track->still_until_us, .detection = last.detection, .rested = true};
        if (!track_append(track, &set_off))
            return false;
    }
    float unseen = (float)to_seconds(tracker->now_us - track_last(track)->time_us);
    if (!track_append(track, sighting))
        return false;
    motion_update(&track->motion, sighting_measurement(sighting), unseen);
    track->colours.weight *= expf(-lesser(unseen, 1) / COLOUR_MEMORY_SECONDS);
    colours_add(&track->colours, &sighting->colours, sighting->colours.weight);
    note_place(tracker, track, picture);
    return true;
}

static enum status start_track(struct tracker *tracker, const struct sighting *sighting,
                               const struct picture *picture, struct error *error)
{
    if (tracker->count == TRACKER_MAX_TRACKS)
        return error_set(error, STATUS_LIMIT, "more than %d objects to follow at once",
                         TRACKER_MAX_TRACKS);
    if (!ARRAY_RESERVE(tracker->tracks, tracker->capacity, tracker->count + 1))
        return error_no_memory(error);
    struct track *track = &tracker->tracks[tracker->count];
    *track = (struct track){.colours = sighting->colours,
                            .still_until_us = INT64_MIN / 2,
                            .lead_us =
                                tracker->has_looked ? tracker->now_us - tracker->last_look_us : 0};
    if (!track_append(track, sighting))
        return error_no_memory(error);
    motion_start(&track->motion, sighting_measurement(sighting));
    note_place(tracker, track, picture);
    tracker->count++;
    return STATUS_OK;
}

static bool was_in_view(const struct tracker *tracker, const struct look *look, struct box box)
{
    if (!look->views)
        return true;
    box = box_intersection(box, tracker->picture);
    for (size_t i = 0; i < look->view_count; i++)
        if (box_area(box) == 0 || box_share_inside(box, look->views[i].region) > 0.99F)
            return true;
    return false;
}

static bool has_gone(const struct tracker *tracker, const struct track *track)
{
    const struct sighting *last = track_last(track);
    int64_t unknown_us = tracker->now_us - track_known_us(track);
    int64_t unseen_us = tracker->now_us - last->time_us;
    if (!track_is_proven(track))
        return unseen_us > MAX_UNPROVEN_GAP_US;
    if (unknown_us == 0)
        return unseen_us > MAX_UNCONFIRMED_US && track->misses >= MAX_UNCONFIRMED_LOOKS;
    if (track->parked)
        return false;
    bool outside = box_share_inside(motion_box(&track->motion), tracker->scene) < 0.3F;
    return unknown_us > TRACK_MAX_GAP_US || outside;
}

static void note_miss(const struct tracker *tracker, struct track *track)
{
    if (track->misses == 0)
        track->first_miss_us = tracker->now_us;
    track->misses += track->misses < INT32_MAX;
    track->last_look_us = tracker->now_us;
    track->looks++;
    track->ended = has_gone(tracker, track);
}

/* A second box on an object that is known, or a part of it. */
static bool repeats_a_track(const struct tracker *tracker, const struct detection *seen)
{
    for (const struct track *track = tracker->tracks; track < tracker->tracks + tracker->count;
         track++) {
        const struct detection *last = &track_last(track)->detection;
        if (track->ended || track_known_us(track) < tracker->now_us)
            continue;
        if (box_iou(seen->box, last->box) > SAME_PLACE_IOU ||
            (seen->label == last->label && seen->confidence < SURE_CONFIDENCE &&
             box_share_inside(seen->box, last->box) > PART_SHARE))
            return true;
    }
    return false;
}

static enum status apply_matches(struct tracker *tracker, const struct look *look,
                                 struct sighting *sightings, const size_t *track_of_sighting,
                                 struct error *error)
{
    for (size_t i = 0; i < look->count; i++)
        if (track_of_sighting[i] != UNASSIGNED &&
            !continue_track(tracker, &tracker->tracks[track_of_sighting[i]], &sightings[i],
                            look->picture))
            return error_no_memory(error);
    for (size_t i = 0; i < tracker->count; i++) {
        struct track *track = &tracker->tracks[i];
        if (!track->ended && track->last_look_us < tracker->now_us &&
            was_in_view(tracker, look, motion_box(&track->motion)))
            note_miss(tracker, track);
    }
    for (size_t i = 0; i < look->count; i++)
        if (track_of_sighting[i] == UNASSIGNED &&
            sightings[i].detection.confidence >= CONFIDENCE_STRONG &&
            !repeats_a_track(tracker, &sightings[i].detection) &&
            start_track(tracker, &sightings[i], look->picture, error))
            return error->status;
    return STATUS_OK;
}

void tracker_let_go(const struct tracker *tracker, struct track *track)
{
    note_miss(tracker, track);
    track->ended = true;
}

void tracker_change_scene(struct tracker *tracker)
{
    for (struct track *track = tracker->tracks; track < tracker->tracks + tracker->count; track++) {
        /* What is parked may only be hidden, as by a lorry that fills the picture. */
        if (!track->ended && !track->parked)
            tracker_let_go(tracker, track);
    }
    tracker->scene_since_us = tracker->last_look_us = tracker->now_us;
}

static enum status relink_until(struct tracker *tracker, int64_t time_us, struct error *error)
{
    int64_t earliest_us = tracker->now_us - TRACK_HOLD_US;
    if (tracker->next_cut_us < earliest_us)
        tracker->next_cut_us = earliest_us;
    for (; tracker->next_cut_us <= time_us; tracker->next_cut_us += RELINK_STEP_US)
        if (!relink_at(tracker, tracker->next_cut_us))
            return error_no_memory(error);
    return STATUS_OK;
}

enum status tracker_look(struct tracker *tracker, const struct look *look, struct error *error)
{
    struct sighting *sightings = calloc(look->count + 1, sizeof *sightings);
    size_t *track_of_sighting = calloc(look->count + 1, sizeof *track_of_sighting);
    for (size_t i = 0; i < look->count && !look->picture; i++) {
        struct box box = look->detections[i].box;
        tracker->scene = box_area(tracker->scene) > 0 ? box_union(tracker->scene, box) : box;
    }
    if (sightings)
        describe_sightings(tracker, look, sightings);
    enum status status = sightings && track_of_sighting &&
                                 associate(tracker, sightings, look->count, track_of_sighting)
                             ? apply_matches(tracker, look, sightings, track_of_sighting, error)
                             : error_no_memory(error);
    free(sightings);
    free(track_of_sighting);
    tracker->has_looked = true;
    tracker->last_look_us = tracker->now_us;
    return status ? status : relink_until(tracker, tracker->now_us - relink_lag_us(tracker), error);
}

enum status tracker_finish(struct tracker *tracker, struct error *error)
{
    tracker->finished = true;
    return relink_until(tracker, tracker->now_us, error);
}

static void forget_before(struct tracker *tracker, int64_t time_us)
{
    size_t kept = 0;
    for (size_t i = 0; i < tracker->count; i++) {
        struct track *track = &tracker->tracks[i];
        if (track->ended && track_known_us(track) < time_us - RELINK_MAX_GAP_US) {
            free(track->sightings);
            continue;
        }
        track_forget_before(track, time_us);
        if (kept++ != i)
            tracker->tracks[kept - 1] = *track;
    }
    tracker->count = kept;
}

static int by_id(const void *a, const void *b)
{
    int64_t left = ((const struct tracked_object *)a)->track_id;
    int64_t right = ((const struct tracked_object *)b)->track_id;
    return (left > right) - (left < right);
}

/* A track that is about to get an id may be one that was lost, and no later second thought could
 * take its rows back. */
static bool recognise_newcomers(struct tracker *tracker, int64_t time_us)
{
    for (size_t i = 0; i < tracker->count; i++) {
        const struct track *track = &tracker->tracks[i];
        int64_t first_us = track->sightings->time_us;
        if (!track->id && !track->ended && track->closeness != CLOSENESS_FAR &&
            first_us <= time_us && track_is_credible(track) && !relink_at(tracker, first_us))
            return false;
    }
    return true;
}

bool tracker_object_at(const struct tracker *tracker, const struct track *track, int64_t time_us,
                       struct tracked_object *object)
{
    return tracker->live && !track->ended && time_us > track_known_us(track)
               ? forecast_object(tracker, track, time_us, object)
               : track_object_at(track, time_us, tracker->picture, object);
}

enum status tracker_rows(struct tracker *tracker, int64_t time_us,
                         const struct tracked_object **rows, size_t *count, struct error *error)
{
    if (tracker->live && !recognise_newcomers(tracker, time_us))
        return error_no_memory(error);
    forget_before(tracker, time_us);
    tracker->given_us = time_us;
    if (!ARRAY_RESERVE(tracker->rows, tracker->row_capacity, tracker->count) ||
        !ARRAY_RESERVE(tracker->hidden_ids, tracker->hidden_capacity, tracker->count))
        return error_no_memory(error);
    *count = tracker->hidden_count = 0;
    for (size_t i = 0; i < tracker->count; i++) {
        struct track *track = &tracker->tracks[i];
        struct tracked_object *row = &tracker->rows[*count];
        if ((!track->id && track->closeness == CLOSENESS_FAR) ||
            (!track_is_proven(track) && !track_is_glimpse(track, tracker->finished)))
            continue;
        if (!tracker_object_at(tracker, track, time_us, row)) {
            if (track->id)
                tracker->hidden_ids[tracker->hidden_count++] = track->id;
            continue;
        }
        if (!track->id) {
            row->track_id = track->id = ++tracker->last_id;
            row->label = track->label = track_voted_label(track);
        }
        ++*count;
    }
    qsort(tracker->rows, *count, sizeof *tracker->rows, by_id);
    *rows = tracker->rows;
    return STATUS_OK;
}

void tracker_free(struct tracker *tracker)
{
    for (size_t i = 0; i < tracker->count; i++)
        free(tracker->tracks[i].sightings);
    free(tracker->tracks);
    free(tracker->rows);
    free(tracker->hidden_ids);
    *tracker = (struct tracker){0};
}
