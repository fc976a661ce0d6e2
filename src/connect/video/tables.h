/* The streams that a video source keeps beside its detections. Their columns are a stored format.
 */
#pragma once

#include "base/clock.h"
#include "connect/source.h"

#include <jansson.h>

enum companion {
    COMPANION_TRACKS,
    COMPANION_FRAMES,
    COMPANION_INDEX,
    COMPANION_GAPS, /* only of live cameras */
};

enum tracks_column {
    TRACKS_CAMERA,
    TRACKS_TRACK_ID,
    TRACKS_LABEL,
    TRACKS_START_TS,
    TRACKS_END_TS,
    TRACKS_FIRST_FRAME,
    TRACKS_LAST_FRAME,
    TRACKS_FRAMES,
    TRACKS_CONFIDENCE,
    TRACKS_TS,
    TRACKS_FIRST_ATTRIBUTE,
};

enum frames_column {
    FRAMES_CAMERA,
    FRAMES_FRAME,
    FRAMES_TS,
    FRAMES_SECONDS,
    FRAMES_OBJECTS,
    FRAMES_WIDTH,
    FRAMES_HEIGHT,
    FRAMES_LABELS,
    FRAMES_FILE,
    FRAMES_FILE_SECONDS,
};

/* The index has a row for each span: consecutive frames of one camera that hold the same objects,
 * and at least one. An object is a track id with a label; either may be NULL. */
enum index_column {
    INDEX_CAMERA,
    INDEX_START_TS,
    INDEX_END_TS,
    INDEX_FIRST_FRAME,
    INDEX_OFFSETS, /* of each frame from start_ts, in microseconds, as '[0,40000]' */
    INDEX_OBJECTS,
    INDEX_LABELS,  /* the distinct ones, as a JSON array that jansson wrote */
    INDEX_LEAVING, /* its objects that have no row within MAX_STEP_US after end_ts */
    INDEX_TS,      /* when it was closed: not before end_ts */
};

#define MAX_STEP_US (2 * SECOND_US)
#define INDEX_SUFFIX "_index"

extern const struct companion_def video_companions[MAX_COMPANIONS + 1];

/* The columns of detect(), as in CREATE TABLE. */
extern const char detection_columns[];

/* What is true of all that a source has delivered. It is committed with the rows, as part of the
 * position, and tells where a query may trust the index. */
struct index_facts {
    int64_t rows, index_rows,
        rejects; /* delivered; if the engine counts otherwise, trust nothing */
    int64_t cameras;
    int64_t open_from_us; /* every frame before this time is in the index; TICK_END for all */
    int64_t greatest_us, greatest_index_us; /* of the times so far, in the source and the index */
    int64_t disorder_us; /* the most that a row of either was behind an earlier one */
    bool frames_repeat;  /* a camera's frame numbers have failed to rise */
    bool times_repeat;
};

/* NULL when out of memory. */
json_t *index_facts_save(const struct index_facts *facts);

/* False if `position` is not that of a video source. */
bool index_facts_load(json_t *position, struct index_facts *facts);
