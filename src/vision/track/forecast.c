#include "vision/track/forecast.h"

/* How far past its last sighting an object is believed in: while no look has missed it, and after.
 */
#define UNLOOKED_REACH_US (2 * SECOND_US)
#define MISSED_REACH_US (6 * SECOND_US / 10)
#define CENTRE_SECONDS 0.4F
#define SIDE_SECONDS 1.0F
#define HIDDEN_SHARE 0.25F
#define MIN_SHARE_IN_PICTURE 0.5F

static bool may_be_hidden(const struct tracker *tracker, const struct track *track)
{
    struct box box = motion_box(&track->motion);
    for (const struct track *other = tracker->tracks; other < tracker->tracks + tracker->count;
         other++)
        if (other != track && !other->ended && other->misses == 0 &&
            box_share_inside(box, motion_box(&other->motion)) > HIDDEN_SHARE)
            return true;
    return false;
}

bool forecast_object(const struct tracker *tracker, const struct track *track, int64_t time_us,
                     struct tracked_object *object)
{
    int64_t known_us = track_known_us(track);
    /* One miss is often the detector's whim. After more, in plain view, it has gone. */
    if (track->misses > 1 && !tracker_sees_at_rest(tracker, track) &&
        !may_be_hidden(tracker, track))
        return track_object_at(track, time_us, tracker->picture, object);
    if (!track_object_at(track, known_us, (struct box){0}, object))
        return false;
    object->observed = false;
    if (!tracker_sees_at_rest(tracker, track)) {
        if (time_us - known_us > (track->misses > 0 ? MISSED_REACH_US : UNLOOKED_REACH_US))
            return false;
        if (known_us == track_last(track)->time_us && !track->parked) {
            struct trend trend = track_trend(track, track->count - 1, CENTRE_SECONDS, SIDE_SECONDS);
            float seconds = (float)to_seconds(time_us - known_us);
            object->box.x += trend.speed_x * seconds;
            object->box.y += trend.speed_y * seconds;
        }
    }
    if (box_share_inside(object->box, tracker->picture) < MIN_SHARE_IN_PICTURE)
        return false;
    object->box = box_intersection(object->box, tracker->picture);
    return true;
}
