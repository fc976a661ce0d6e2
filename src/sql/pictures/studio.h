/* Where a statement's pictures are made. Each session's statements have one, and views and rules
 * the first session's other, so that none waits for another. */
#pragma once

#include "db/outside_function.h"
#include "sql/pictures/scan_choice.h"
#include "sql/pictures/scan_window.h"
#include "sql/pictures/zone_outlines.h"
#include "vision/render/darkroom.h"

#include <pthread.h>

struct studio {
    struct pictures *pictures;
    bool live;
    pthread_mutex_t lock; /* of all below */
    bool used, warned;    /* since it was last cleared */
    struct darkroom room;
    struct footage footage;
    struct scan_window window;
    struct probed_files probed;
    struct zone_outlines zones;
    struct scan_set *own_scans; /* of recordings that were named */
    size_t own_scan_count;
    struct text_list heat_paths; /* that the statement has written */
};

struct pictures {
    struct session *session;
    struct footage_sources sources;
    struct scan_history history; /* for the user's studio alone */
    struct studio user, live;
};

/* Locks the caller's studio. Leave it unless this fails. */
enum status studio_enter(const struct db_outside_call *call, struct studio **entered,
                         struct error *error);
void studio_leave(struct studio *studio);

/* Fills `studio->footage`. An unknown camera is an error that leaves `*known` false. */
enum status studio_find_footage(struct studio *studio, const struct footage_wish *wish, bool *known,
                                struct error *error);

/* The one recording that the wish names: the file, or the camera's among several. The caller frees
 * `inputs`, also on failure. */
enum status wish_find_recording(const struct footage_wish *wish, struct video_inputs *inputs,
                                const struct video_input **recording, struct error *error);

/* Frees all that it keeps. */
void studio_clear(struct studio *studio);

enum status shot_functions_register(struct pictures *pictures, struct error *error);
enum status heatmap_function_register(struct pictures *pictures, struct error *error);
