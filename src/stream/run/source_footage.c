/* This takes no lock. A view or a rule runs while its caller holds the engine's. A session's
 * statement goes by a copy of the list of relations, and reads what is committed. */
#include "stream/run/source_footage.h"

#include "base/files.h"
#include "base/text.h"
#include "connect/camera/live_parts.h"
#include "connect/camera/roster.h"
#include "connect/video/tables.h"
#include "sql/scan_function.h"
#include "stream/run/runtime.h"
#include "vision/record/archive.h"
#include "vision/render/shot.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* How far a live camera's next frame is looked for, since some send only one a second. */
#define NEXT_FRAME_US SECOND_US

enum {
    LOAN_OBJECTS,
    LOAN_FRAMES,
};

struct search {
    const struct footage_wish *wish;
    struct scan_bounds ts_us; /* the wish's, with its slack */
    bool one_frame;
    const struct relation *source, *frames;
    struct archive *archive; /* if the camera is a live one of that source */
    struct db_worker *worker;
    struct footage *footage;
    struct error *error;
};

static const struct relation *frames_of(const struct streams *streams,
                                        const struct relation *source)
{
    for (size_t i = 0; i < streams->relation_count; i++) {
        const struct relation *other = streams->relations[i];
        if (other->definition.kind == OBJECT_SOURCE &&
            other->definition.parent == source->definition.id &&
            db_schema_find(&other->schema, "file_seconds") >= 0)
            return other;
    }
    return NULL;
}

/* Runs `select FROM (the camera's stored and arriving rows within the times) rest`. */
static enum status select_rows(const struct search *search, int loan, const char *select,
                               struct scan_bounds ts_us, const char *rest, struct db_rows *rows)
{
    const struct relation *relation = loan == LOAN_FRAMES ? search->frames : search->source;
    struct text sql = {0};
    text_add(&sql,
             "SELECT %s FROM (SELECT * EXCLUDE (" ID_COLUMN
             ") FROM %s UNION ALL FROM sightline_rows(%d)) "
             "WHERE ts BETWEEN make_timestamp(%" PRId64 ") AND make_timestamp(%" PRId64
             ") AND camera = ",
             select, relation->table, loan, ts_us.min, ts_us.max);
    text_add_string(&sql, search->wish->camera);
    text_add(&sql, " %s", rest);
    enum status status =
        db_worker_run(search->worker, sql.failed ? NULL : sql.bytes, NULL, rows, search->error);
    text_free(&sql);
    return status;
}

static enum status add_stretch(const struct search *search, struct db_text name, int64_t origin_us,
                               struct scan_bounds ts_us)
{
    char *file = strndup(name.bytes, name.length);
    if (!file)
        return error_no_memory(search->error);
    struct video_inputs inputs = {0};
    /* A sequence of images goes by its folder or its glob. */
    bool is_sequence = search->footage->fps > 0;
    enum status status = path_is_file(file) || is_sequence
                             ? video_inputs_find(file, is_sequence, &inputs, search->error)
                             : STATUS_IO;
    if (status && status != STATUS_NO_MEMORY)
        status = error_set(search->error, STATUS_IO,
                           "the recording of camera '%s' at %s, '%s', has gone",
                           search->wish->camera, footage_time_text(ts_us.min).text, file);
    if (!status)
        status = footage_add_stretch(
            search->footage, inputs.items, origin_us,
            (struct scan_bounds){ts_us.min - origin_us, ts_us.max - origin_us}, search->error);
    video_inputs_free(&inputs);
    free(file);
    return status;
}

/* Each row is a recording: its file, its origin, and its first frame from the wish's start on. */
static enum status read_stretches(const struct search *search, const struct db_rows *rows)
{
    const struct footage_wish *wish = search->wish;
    bool follows_a_frame = false;
    for (size_t i = 0; i < rows->batch_count; i++) {
        const struct db_batch *batch = rows->batches[i];
        for (size_t row = 0; row < db_batch_size(batch); row++) {
            if (db_vector_is_null(db_batch_column(batch, 2), row)) {
                follows_a_frame = true;
                continue;
            }
            if (db_vector_is_null(db_batch_column(batch, 0), row) ||
                db_vector_is_null(db_batch_column(batch, 1), row)) {
                error_format(search->error, STATUS_INVALID,
                             "the source %s has detections of camera '%s', but no recording",
                             search->source->definition.name, wish->camera);
                error_hint(search->error,
                           "Name its file with recording := 'path', and give box := box.");
                return STATUS_INVALID;
            }
            int64_t origin_us = db_vector_int64(db_batch_column(batch, 1), row);
            int64_t first_us = db_vector_int64(db_batch_column(batch, 2), row);
            bool wanted = search->one_frame
                              ? search->footage->stretch_count == 0 &&
                                    (follows_a_frame || origin_us <= search->ts_us.min)
                              : first_us <= search->ts_us.max;
            struct scan_bounds ts_us = {first_us, search->one_frame ? first_us : search->ts_us.max};
            if (wanted && add_stretch(search, db_vector_text(db_batch_column(batch, 0), row),
                                      origin_us, ts_us))
                return search->error->status;
        }
    }
    return STATUS_OK;
}

static enum status find_stretches(const struct search *search)
{
    struct scan_bounds ts_us = search->ts_us;
    char *select = path_format("file, epoch_us(ts) - round(file_seconds * 1e6)::BIGINT, "
                               "min(epoch_us(ts)) FILTER (epoch_us(ts) >= %" PRId64 ")",
                               ts_us.min);
    if (!select)
        return error_no_memory(search->error);
    struct db_rows rows = {0};
    enum status status =
        select_rows(search, LOAN_FRAMES, select,
                    (struct scan_bounds){ts_us.min - MAX_STEP_US, ts_us.max + MAX_STEP_US},
                    "GROUP BY 1, 2 ORDER BY 3 NULLS FIRST", &rows);
    if (!status)
        status = read_stretches(search, &rows);
    db_rows_free(&rows);
    free(select);
    return status;
}

static bool add_objects(struct footage *footage, const struct db_batch *batch)
{
    for (size_t row = 0; row < db_batch_size(batch); row++) {
        struct db_text label = db_vector_text(db_batch_column(batch, 2), row);
        float box[4];
        for (size_t i = 0; i < 4; i++)
            box[i] = (float)db_vector_double(db_batch_column(batch, 3 + i), row);
        struct footage_object object = {db_vector_int64(db_batch_column(batch, 0), row),
                                        db_vector_int64(db_batch_column(batch, 1), row),
                                        {box[0], box[1], box[2], box[3]},
                                        label.bytes};
        if (!footage_add_object(footage, object, label.length))
            return false;
    }
    return true;
}

static enum status find_objects(const struct search *search)
{
    struct footage *footage = search->footage;
    const struct stretch *first = footage->stretches;
    const struct stretch *last = first + footage->stretch_count - 1;
    struct scan_bounds ts_us = {first->origin_us + first->from_us - MARKS_TRAIL_US,
                                last->origin_us + last->to_us};
    struct db_rows rows = {0};
    enum status status =
        select_rows(search, LOAN_OBJECTS, "ts, track_id, label, box.x, box.y, box.w, box.h", ts_us,
                    "ORDER BY ts, track_id", &rows);
    for (size_t i = 0; !status && i < rows.batch_count; i++)
        if (!add_objects(footage, rows.batches[i]))
            status = error_no_memory(search->error);
    db_rows_free(&rows);
    return status;
}

/* Fails if the source has the camera, and so should have had the time. */
static enum status explain_absence(const struct search *search, bool *known)
{
    const struct footage_wish *wish = search->wish;
    const int64_t far_us = INT64_MAX / 2;
    struct db_rows rows = {0};
    enum status status = select_rows(search, LOAN_FRAMES, "min(ts), max(ts)",
                                     (struct scan_bounds){-far_us, far_us}, "", &rows);
    struct time_text at = footage_time_text(wish->ts_us.min);
    const char *source = search->source->definition.name;
    const char *where = wish->one_frame ? "at" : "in the clip from";
    if (!status && !db_vector_is_null(db_batch_column(rows.batches[0], 0), 0)) {
        *known = true;
        status = error_set(
            search->error, STATUS_INVALID,
            "camera '%s' has no frame %s %s: those in the source %s are from %s to %s",
            wish->camera, where, at.text, source,
            footage_time_text(db_vector_int64(db_batch_column(rows.batches[0], 0), 0)).text,
            footage_time_text(db_vector_int64(db_batch_column(rows.batches[0], 1), 0)).text);
    } else if (!status && strcmp(source, wish->camera) == 0) {
        *known = true;
        status = error_set(search->error, STATUS_INVALID,
                           "camera '%s' has no frame %s %s: the source %s has no stored frames",
                           wish->camera, where, at.text, source);
    }
    db_rows_free(&rows);
    return status;
}

static enum status find_in_archive(const struct search *search)
{
    const struct footage_wish *wish = search->wish;
    const struct footage *footage = search->footage;
    const char *folder = option_list_get(&search->source->definition.options, "record");
    struct scan_bounds ts_us = search->ts_us;
    ts_us.max += search->one_frame ? NEXT_FRAME_US : 0;
    if (archive_find(search->archive, wish->camera, folder, ts_us, search->footage, search->error))
        return search->error->status;
    /* The frame that was asked for may have gone, and a later one must not pass for it. */
    if (footage->stretch_count > 0 &&
        !(wish->one_frame && footage->stretches->origin_us > wish->ts_us.min + SHOT_SLACK_US))
        return STATUS_OK;
    error_format(search->error, STATUS_INVALID, "camera '%s' has no footage %s %s", wish->camera,
                 wish->one_frame ? "at" : "in the clip from",
                 footage_time_text(wish->ts_us.min).text);
    error_hint(search->error, "%s",
               folder
                   ? "It was not being recorded then, or that recording has expired."
                   : "Only its last seconds are kept; the option record of its source keeps more.");
    return STATUS_INVALID;
}

static enum status search_source(const struct search *search)
{
    struct scan_settings settings = {0};
    enum status status = options_take(scan_option_defs, &search->source->definition.options,
                                      &settings, search->error);
    const struct scan_options options = scan_settings_options(&settings, NULL);
    if (!status)
        status = footage_start(search->footage, &options, search->error);
    options_free(scan_option_defs, &settings);
    if (!status)
        status = search->archive ? find_in_archive(search) : find_stretches(search);
    return !status && search->footage->stretch_count > 0 && search->wish->objects
               ? find_objects(search)
               : status;
}

/* False if the relation is no video source. A view runs before the rows that it reads are
 * committed. */
static bool turn_to(struct search *search, const struct streams *streams, size_t index, bool live)
{
    search->source = streams->relations[index];
    search->frames = frames_of(streams, search->source);
    if (!search->frames)
        return false;
    const struct arrival *arrival = live ? search->source->arriving : NULL;
    db_worker_lend(search->worker, LOAN_OBJECTS,
                   (struct db_loan){&search->source->schema, arrival ? &arrival->rows : NULL, 0});
    db_worker_lend(search->worker, LOAN_FRAMES,
                   (struct db_loan){&search->frames->schema,
                                    arrival ? &arrival->companion_rows[COMPANION_FRAMES] : NULL,
                                    0});
    return true;
}

struct owner_search {
    const struct streams *streams;
    ptrdiff_t index; /* of the camera's source among the relations; or -1 */
    bool is_live;
};

static void note_owner(void *context, const struct visited_camera *camera)
{
    struct owner_search *owner = context;
    const struct relation *source = streams_find(owner->streams, camera->source);
    owner->is_live = camera->is_live;
    for (size_t i = 0; i < owner->streams->relation_count; i++)
        if (owner->streams->relations[i] == source)
            owner->index = (ptrdiff_t)i;
}

static struct owner_search find_owner(const struct streams *streams, const struct live_parts *parts,
                                      const char *camera)
{
    struct owner_search owner = {streams, -1, false};
    roster_visit(parts->roster, camera, note_owner, &owner);
    return owner;
}

/* The source of that name comes first, and then the others, newest first. */
static enum status search_all(struct search *search, const struct streams *streams, bool live,
                              bool *known)
{
    enum status status = STATUS_OK;
    for (int named = 1; named >= 0; named--) {
        for (size_t i = streams->relation_count; !status && !*known && i-- > 0;) {
            if ((strcmp(streams->relations[i]->definition.name, search->wish->camera) == 0) !=
                    named ||
                !turn_to(search, streams, i, live))
                continue;
            status = search_source(search);
            *known = status || search->footage->stretch_count > 0;
        }
    }
    for (size_t i = 0; !status && !*known && i < streams->relation_count; i++)
        if (turn_to(search, streams, i, live))
            status = explain_absence(search, known);
    return status;
}

static enum status find_in(struct streams *streams, const struct footage_wish *wish, bool live,
                           struct footage *footage, bool *known, struct error *error)
{
    struct search search = {
        .wish = wish,
        .ts_us = {wish->ts_us.min - wish->slack_us, wish->ts_us.max + wish->slack_us},
        .one_frame = wish->one_frame && wish->slack_us == 0,
        .footage = footage,
        .error = error};
    const struct streams *list = streams_borrow_list(streams);
    const struct streams *seen = live ? streams : list;
    struct owner_search owner = find_owner(seen, streams->live, wish->camera);
    enum status status = db_worker_open(streams->db, &search.worker, error);
    if (!status && owner.is_live && owner.index >= 0 &&
        turn_to(&search, seen, (size_t)owner.index, live)) {
        search.archive = streams->live->archive;
        *known = true;
        status = search_source(&search);
    } else if (!status) {
        status = search_all(&search, seen, live, known);
    }
    streams_return_list(list);
    db_worker_close(search.worker);
    return status;
}

enum status source_footage_find(struct streams *streams, const struct footage_wish *wish,
                                struct footage *footage, bool *known, struct error *error)
{
    return find_in(streams, wish, false, footage, known, error);
}

enum status source_footage_reach(struct streams *streams, const char *camera, int64_t from_us,
                                 struct camera_reach *reach, struct error *error)
{
    struct search search = {.wish = &(struct footage_wish){.camera = camera}, .error = error};
    const struct streams *list = streams_borrow_list(streams);
    struct owner_search owner = find_owner(list, streams->live, camera);
    *reach = (struct camera_reach){owner.is_live, INT64_MIN};
    struct db_rows rows = {0};
    enum status status = db_worker_open(streams->db, &search.worker, error);
    if (!status && owner.index >= 0 && turn_to(&search, list, (size_t)owner.index, false))
        status = select_rows(&search, LOAN_FRAMES, "max(ts)",
                             (struct scan_bounds){from_us, WISH_MAX_US}, "", &rows);
    if (!status && rows.count > 0 && !db_vector_is_null(db_batch_column(rows.batches[0], 0), 0))
        reach->latest_us = db_vector_int64(db_batch_column(rows.batches[0], 0), 0);
    db_rows_free(&rows);
    streams_return_list(list);
    db_worker_close(search.worker);
    return status;
}

static enum status find(void *context, const struct footage_wish *wish, bool live,
                        struct footage *footage, bool *known, struct error *error)
{
    const struct runtime *runtime = context;
    return runtime_has_streams(runtime)
               ? find_in(runtime->streams, wish, live, footage, known, error)
               : STATUS_OK;
}

static bool is_live(void *context, const struct db_worker *caller, const atomic_bool **cancelled)
{
    const struct runtime *runtime = context;
    return runtime->streams && streams_runs_on(runtime->streams, caller, cancelled);
}

struct footage_sources source_footage_of(struct runtime *runtime)
{
    return (struct footage_sources){is_live, find, runtime};
}
