#include "connect/video/tables.h"

const char detection_columns[] =
    "camera VARCHAR, frame BIGINT, ts TIMESTAMP, seconds DOUBLE, track_id BIGINT, label VARCHAR, "
    "confidence DOUBLE, box STRUCT(x DOUBLE, y DOUBLE, w DOUBLE, h DOUBLE), observed BOOLEAN";

const struct companion_def video_companions[MAX_COMPANIONS + 1] = {
    [COMPANION_TRACKS] = {"_tracks",
                          "camera VARCHAR, track_id BIGINT, label VARCHAR, start_ts TIMESTAMP, "
                          "end_ts TIMESTAMP, first_frame BIGINT, last_frame BIGINT, frames BIGINT, "
                          "confidence DOUBLE, ts TIMESTAMP"},
    [COMPANION_FRAMES] = {"_frames",
                          "camera VARCHAR, frame BIGINT, ts TIMESTAMP, seconds DOUBLE, "
                          "objects BIGINT, width BIGINT, height BIGINT, labels VARCHAR[], "
                          "file VARCHAR, file_seconds DOUBLE"},
    [COMPANION_INDEX] =
        {INDEX_SUFFIX, "camera VARCHAR, start_ts TIMESTAMP, end_ts TIMESTAMP, first_frame BIGINT, "
                       "offsets VARCHAR, objects BIGINT, labels VARCHAR, "
                       "leaving STRUCT(track_id BIGINT, label VARCHAR)[], ts TIMESTAMP"},
    {0},
};

json_t *index_facts_save(const struct index_facts *facts)
{
    return json_pack("{sI sI sI sI sI sI sI sI sb sb}", "rows", facts->rows, "index_rows",
                     facts->index_rows, "rejects", facts->rejects, "cameras", facts->cameras,
                     "open_from", facts->open_from_us, "greatest", facts->greatest_us,
                     "greatest_index", facts->greatest_index_us, "disorder", facts->disorder_us,
                     "frames_repeat", facts->frames_repeat, "times_repeat", facts->times_repeat);
}

bool index_facts_load(json_t *position, struct index_facts *facts)
{
    int frames_repeat = 0;
    int times_repeat = 0;
    bool found =
        json_unpack(position, "{s{sI sI sI sI sI sI sI sI sb sb}}", "index", "rows", &facts->rows,
                    "index_rows", &facts->index_rows, "rejects", &facts->rejects, "cameras",
                    &facts->cameras, "open_from", &facts->open_from_us, "greatest",
                    &facts->greatest_us, "greatest_index", &facts->greatest_index_us, "disorder",
                    &facts->disorder_us, "frames_repeat", &frames_repeat, "times_repeat",
                    &times_repeat) == 0;
    facts->frames_repeat = frames_repeat;
    facts->times_repeat = times_repeat;
    return found;
}
