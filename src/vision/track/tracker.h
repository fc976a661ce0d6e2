/* Turns looks at any intervals into a row for each object in each frame.
 *
 * For each frame in order: tracker_advance, then tracker_look if the detector ran. A frame's rows
 * are final, and may be taken with tracker_rows, once it is TRACK_HOLD_US old or after
 * tracker_finish. If it is `live`, they may be taken at any time, and are its best guess. */
#pragma once

#include "base/error.h"
#include "vision/track/track.h"
#include "vision/view.h"

enum {
    TRACKER_MAX_TRACKS = 8192,
};

/* Zero it to start. */
struct tracker {
    struct track *tracks;
    size_t count, capacity;
    int64_t now_us;
    int64_t last_look_us;
    int64_t next_cut_us; /* where tracks are next reconsidered */
    int64_t scene_since_us;
    int64_t last_id;
    bool live;
    int64_t look_ahead_us, given_us; /* if it is: how soon rows are taken, and the last so far */
    bool has_looked, finished;
    struct box picture; /* no area if there are no pictures */
    struct box scene;   /* the picture, or else the box around all detections so far */
    struct tracked_object *rows;
    size_t row_capacity;
    /* After tracker_rows: the ids that had no row then, but may have one later. */
    int64_t *hidden_ids;
    size_t hidden_count, hidden_capacity;
};

struct look {
    const struct detection *detections;
    size_t count;
    const struct view *views; /* NULL if it covered everything */
    size_t view_count;
    const struct picture *picture; /* NULL if there is none */
    bool camera_moving;
};

/* With a picture, also notes which objects are still in their places. */
void tracker_advance(struct tracker *tracker, int64_t time_us, const struct picture *picture);

/* The present picture is of another scene than the last: no moving object carries over. */
void tracker_change_scene(struct tracker *tracker);

/* Ends a track that may well go on, unwatched. */
void tracker_let_go(const struct tracker *tracker, struct track *track);

enum status tracker_look(struct tracker *tracker, const struct look *look, struct error *error);
enum status tracker_finish(struct tracker *tracker, struct error *error);

/* Times must rise from call to call. The rows are by id, and valid until the next call. */
enum status tracker_rows(struct tracker *tracker, int64_t time_us,
                         const struct tracked_object **rows, size_t *count, struct error *error);

/* Where a track was or is expected at a time, if anywhere. It changes nothing. */
bool tracker_object_at(const struct tracker *tracker, const struct track *track, int64_t time_us,
                       struct tracked_object *object);

/* Whether it may take a sighting now: it has not ended, nor is it parked and long hidden. */
bool tracker_follows(const struct tracker *tracker, const struct track *track);

/* Whether its pixels show that it stands where it was last seen. */
bool tracker_sees_at_rest(const struct tracker *tracker, const struct track *track);

void tracker_free(struct tracker *tracker);
