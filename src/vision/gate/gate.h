/* Chooses when the detector looks, and where: from what has changed, and how unsure tracks are. */
#pragma once

#include "vision/detect/detector.h"
#include "vision/gate/change_map.h"
#include "vision/gate/focus.h"
#include "vision/track/tracker.h"

/* The gate needs no more pictures than one in this long. */
#define GATE_GLANCE_US (SECOND_US / 10)

struct gate_settings {
    struct model_input input;
    bool every_picture;        /* look at all of each one, and add only magnified views */
    const bool *wanted_labels; /* others get few looks; NULL for all */
    float haste;               /* looks come sooner than usual by this share */
};

/* Zero it and set `settings` to start. */
struct gate {
    struct gate_settings settings;
    struct focus focus; /* its owner places it before each picture */
    struct change_map changes;
    int64_t surveyed_us; /* the last look at the whole picture */
    int64_t explored_us; /* the last look at change that no track explained */
    bool withholds;      /* its owner has no time for a look at this picture */
    bool passed_over;    /* and one was due, which it still is */
    struct view *wanted, *views;
    size_t wanted_capacity, view_capacity, view_count;
};

/* Sets `gate->views` for this picture; there may be none. The tracker must be at its time.
 * With `last`, nothing is put off. */
enum status gate_choose(struct gate *gate, struct tracker *tracker, const struct picture *picture,
                        bool last, struct error *error);

/* Whether nothing has moved lately, neither a track nor the pixels. */
bool gate_is_still(const struct gate *gate, const struct tracker *tracker);

/* Whether a later picture of a still scene shows a change. The pictures between may yet be given to
 * gate_choose. */
enum status gate_notices(struct gate *gate, const struct tracker *tracker,
                         const struct picture *picture, bool *changed, struct error *error);

/* Views are magnified to find what moves. Scenery that happens to be in one is not admitted: it
 * would be found or not by chance, and at that scale much of it is mistaken for objects. */
bool gate_admits(const struct gate *gate, const struct tracker *tracker, const struct view *view,
                 struct box found);

/* Adds wider views of the objects that the chosen views cut and should have shown whole. */
void gate_follow_up(struct gate *gate, const struct tracker *tracker,
                    const struct detector *detector);

/* Call after the tracker has taken the look at those views. */
void gate_learn(struct gate *gate, struct tracker *tracker);

void gate_free(struct gate *gate);
