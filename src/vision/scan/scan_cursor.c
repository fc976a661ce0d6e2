#include "vision/scan/scan_cursor.h"

#include "base/array.h"
#include "base/background.h"
#include "base/clock.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REPORT_EVERY_US (SECOND_US / 10)

enum {
    /* Another process may evict an entry between its writing and its reading, but not for ever. */
    MAX_FRUITLESS_RUNS = 3,
};

/* What a step of the cursor came to. */
enum outcome {
    OUTCOME_CONTINUE,
    OUTCOME_FRAME,
    OUTCOME_WAIT,
    OUTCOME_PART_DONE,
};

static void warn(struct scan_set *set, enum warning_kind kind, const char *format, const char *text)
{
    pthread_mutex_lock(&set->report_lock);
    monitor_warn(&set->monitor, kind, format, text);
    pthread_mutex_unlock(&set->report_lock);
}

static void start_part(struct scan_cursor *cursor, size_t part)
{
    spool_reader_close(&cursor->reader);
    cursor->part = part;
    cursor->given_us = -1;
    cursor->entry_tried = false;
    cursor->awaited_run = -1;
    cursor->fruitless_runs = 0;
}

void scan_cursor_rewind(struct scan_cursor *cursor)
{
    cursor->bad_parts = 0;
    start_part(cursor, 0);
}

bool scan_cursor_met_bad_input(const struct scan_cursor *cursor)
{
    return cursor->met_bad_input;
}

static void finish_part(struct scan_cursor *cursor)
{
    struct scan_part *part = &cursor->parts[cursor->part];
    pthread_mutex_lock(&cursor->set->pool.lock);
    if (part->wanted && --part->job->readers == 0)
        part->job->done = 1;
    part->wanted = false;
    pthread_mutex_unlock(&cursor->set->pool.lock);
    start_part(cursor, cursor->part + 1);
}

static enum status open_reader(struct scan_cursor *cursor, int descriptor, int64_t readable,
                               struct error *error)
{
    cursor->readable = readable;
    cursor->warnings_read = 0;
    return spool_open(&cursor->reader, descriptor, error);
}

static enum status try_entry(struct scan_cursor *cursor, const struct scan_job *job,
                             struct error *error)
{
    struct cache_key key = job_key(job);
    int descriptor = cache_open_entry(&cursor->set->pool.cache, &key);
    struct spool_extent extent;
    int64_t size = 0;
    cursor->entry_tried = true;
    if (descriptor >= 0 && spool_is_sealed(descriptor, true, &extent, &size))
        return open_reader(cursor, descriptor, size, error);
    if (descriptor >= 0)
        close(descriptor);
    return STATUS_OK;
}

static enum status request_scan(struct scan_cursor *cursor, struct scan_part *part,
                                struct error *error)
{
    struct scan_pool *pool = &cursor->set->pool;
    if (cursor->awaited_run == part->job->runs)
        return STATUS_OK;
    if (cursor->fruitless_runs++ == MAX_FRUITLESS_RUNS)
        return error_set(error, STATUS_IO, "the results for '%s' keep vanishing from '%s'",
                         part->input->path, pool->cache.folder);
    cursor->awaited_run = part->job->runs;
    part->job->readers += !part->wanted;
    part->wanted = true;
    pool_request(pool, part->job, true);
    for (size_t i = cursor->part + 1; !cursor->requested_ahead && i < cursor->inputs.count; i++)
        if (cursor->parts[i].job)
            pool_request(pool, cursor->parts[i].job, false);
    cursor->requested_ahead = true;
    return pool_staff(pool, error);
}

/* With the lock held: finds more to read, or has it made. */
static enum status follow_job(struct scan_cursor *cursor, enum outcome *outcome,
                              struct error *error)
{
    struct scan_part *part = &cursor->parts[cursor->part];
    struct scan_job *job = part->job;
    if (cursor->awaited_run >= 0 && cursor->awaited_run < job->runs && job->state != JOB_FAILED) {
        /* The run has ended, so the rest is in its entry; or in the file that is already open. */
        cursor->awaited_run = -1;
        cursor->entry_tried = cursor->reader.file != NULL;
        cursor->readable = INT64_MAX;
        return STATUS_OK;
    }
    if (job->state == JOB_FAILED) {
        if (!job->failure)
            return error_no_memory(error);
        *error = *job->failure;
        return error->status;
    }
    if (cursor->reader.file) {
        *outcome = job->flushed > cursor->readable ? OUTCOME_CONTINUE : OUTCOME_WAIT;
        cursor->readable = job->flushed;
        return STATUS_OK;
    }
    if (job->state != JOB_RUNNING) {
        *outcome = OUTCOME_WAIT;
        return request_scan(cursor, part, error);
    }
    int descriptor = open(job->draft, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return error_set(error, STATUS_IO, "cannot read '%s': %s", job->draft, strerror(errno));
    cursor->awaited_run = job->runs;
    return open_reader(cursor, descriptor, job->flushed, error);
}

static double share_done(const struct scan_pool *pool)
{
    double done = 0;
    for (size_t i = 0; i < pool->job_count; i++) {
        if (pool->jobs[i]->done < 0 && pool->job_count == 1)
            return -1;
        done += fmax(pool->jobs[i]->done, 0);
    }
    return done / (double)pool->job_count;
}

static void report_progress(const struct scan_cursor *cursor)
{
    struct scan_set *set = cursor->set;
    pthread_mutex_lock(&set->report_lock);
    if (set->monitor.on_progress && clock_monotonic_us() - set->reported_us >= REPORT_EVERY_US) {
        set->reported_us = clock_monotonic_us();
        pthread_mutex_lock(&set->pool.lock);
        double done = share_done(&set->pool);
        pthread_mutex_unlock(&set->pool.lock);
        monitor_progress(&set->monitor, path_name(cursor->parts[cursor->part].input->path), done);
    }
    pthread_mutex_unlock(&set->report_lock);
}

/* Returns in time to notice a cancellation, which signals nothing. */
static void wait_for_change(struct scan_pool *pool)
{
    condition_wait_until(&pool->changed, &pool->lock, clock_monotonic_us() + REPORT_EVERY_US);
}

static enum status await_more(struct scan_cursor *cursor, bool wait, enum outcome *outcome,
                              struct error *error)
{
    struct scan_pool *pool = &cursor->set->pool;
    const struct scan_part *part = &cursor->parts[cursor->part];
    pthread_mutex_lock(&pool->lock);
    enum status status = follow_job(cursor, outcome, error);
    if (!status && *outcome == OUTCOME_WAIT && wait)
        wait_for_change(pool);
    cursor->met_bad_input = status && part->job->bad_input;
    bool skippable = cursor->met_bad_input && cursor->inputs.expanded;
    bool first_to_know = skippable && !part->job->skip_reported;
    part->job->skip_reported |= skippable;
    pthread_mutex_unlock(&pool->lock);
    report_progress(cursor);
    if (!skippable || ++cursor->bad_parts == cursor->inputs.count)
        return status;
    if (first_to_know)
        warn(cursor->set, WARNING_SKIPPED, "skipped: %s", error->message);
    *outcome = OUTCOME_PART_DONE;
    return STATUS_OK;
}

/* If the model can give none of the labels that the query keeps, there is nothing to scan for. */
static enum status begin_frames(struct scan_cursor *cursor, enum outcome *outcome,
                                struct error *error)
{
    if (cursor->on_labels) {
        pthread_mutex_lock(&cursor->set->report_lock);
        cursor->on_labels(cursor->context, &cursor->reader.names);
        pthread_mutex_unlock(&cursor->set->report_lock);
        cursor->on_labels = NULL;
    }
    if (!cursor->by_label)
        return STATUS_OK;
    const struct text_list *names = &cursor->reader.names;
    free(cursor->kept_labels);
    cursor->kept_labels = class_names_select(names, &cursor->filter_labels);
    if (!cursor->kept_labels)
        return error_no_memory(error);
    if (!memchr(cursor->kept_labels, true, names->count))
        *outcome = OUTCOME_PART_DONE;
    return STATUS_OK;
}

static void pass_on_warning(struct scan_cursor *cursor, struct scan_job *job)
{
    pthread_mutex_lock(&cursor->set->pool.lock);
    bool unheard = ++cursor->warnings_read > job->warnings_given;
    job->warnings_given += unheard;
    pthread_mutex_unlock(&cursor->set->pool.lock);
    if (unheard)
        warn(cursor->set, WARNING_DAMAGED, "%s", cursor->reader.warning);
}

static enum outcome judge_frame(struct scan_cursor *cursor, const struct scan_part *part)
{
    const struct analysed_frame *frame = &cursor->reader.frame;
    if (frame->time_us > part->time_us.max || frame->number > cursor->frames.max)
        return OUTCOME_PART_DONE;
    /* A longer scan repeats the shorter one's frames exactly, and those have been given. */
    if (frame->time_us <= cursor->given_us)
        return OUTCOME_CONTINUE;
    cursor->given_us = frame->time_us;
    cursor->fruitless_runs = 0;
    return frame->time_us >= part->time_us.min ? OUTCOME_FRAME : OUTCOME_CONTINUE;
}

static enum status step_part(struct scan_cursor *cursor, bool wait, enum outcome *outcome,
                             struct error *error)
{
    struct scan_part *part = &cursor->parts[cursor->part];
    *outcome = part->job ? OUTCOME_CONTINUE : OUTCOME_PART_DONE;
    if (!part->job)
        return STATUS_OK;
    if (!cursor->reader.file)
        return cursor->entry_tried ? await_more(cursor, wait, outcome, error)
                                   : try_entry(cursor, part->job, error);
    enum spool_kind kind;
    if (spool_read(&cursor->reader, cursor->readable, &kind, error))
        return error->status;
    switch (kind) {
    case SPOOL_NOTHING:
        return await_more(cursor, wait, outcome, error);
    case SPOOL_START:
        return begin_frames(cursor, outcome, error);
    case SPOOL_FRAME:
        *outcome = judge_frame(cursor, part);
        break;
    case SPOOL_WARNING:
        pass_on_warning(cursor, part->job);
        break;
    case SPOOL_VALUES:
        break;
    case SPOOL_SEAL:
        *outcome = cursor->reader.extent.complete ? OUTCOME_PART_DONE : OUTCOME_CONTINUE;
        spool_reader_close(&cursor->reader);
        break;
    }
    return STATUS_OK;
}

/* The job may have more attributes than the cursor, and has them in another order. */
static enum status give_values(struct scan_cursor *cursor, struct scan_frame *frame,
                               struct error *error)
{
    const struct attribute_set *own = &cursor->attributes;
    if (!ARRAY_RESERVE(cursor->values, cursor->value_capacity, frame->object_count * own->count))
        return error_no_memory(error);
    frame->values = cursor->values;
    for (size_t a = 0; a < own->count; a++) {
        size_t place =
            attribute_set_place(&cursor->parts[cursor->part].job->attributes, &own->items[a]);
        for (size_t i = 0; i < frame->object_count; i++) {
            const struct attribute_value *values =
                track_table_find(&cursor->reader.values, frame->objects[i].track_id);
            cursor->values[i * own->count + a] =
                values ? values[place] : (struct attribute_value){0};
        }
    }
    return STATUS_OK;
}

static enum status give_frame(struct scan_cursor *cursor, struct scan_frame *frame,
                              struct error *error)
{
    const struct spool_reader *reader = &cursor->reader;
    const struct analysed_frame *read = &reader->frame;
    const struct video_input *input = cursor->parts[cursor->part].input;
    *frame = (struct scan_frame){.camera = input->camera,
                                 .number = read->number,
                                 .time_us = read->time_us,
                                 .width = read->width,
                                 .height = read->height,
                                 .label_names = (const char *const *)reader->names.items,
                                 .hidden_ids = read->hidden_ids,
                                 .hidden_count = read->hidden_count};
    if (__builtin_add_overflow(cursor->has_started_at ? cursor->started_at_us
                                                      : reader->info.started_at_us,
                               read->time_us, &frame->ts_us))
        return error_set(error, STATUS_LIMIT, "'%s' ends after the last time stamp that there is",
                         input->path);
    if (cursor->regions_are_options &&
        !regions_meet_picture(&cursor->parts[cursor->part].regions, read->width, read->height))
        return error_set(
            error, STATUS_INVALID,
            "the zones to look near lie wholly outside the picture of '%s', which is %dx%d pixels",
            input->path, read->width, read->height);
    if (!ARRAY_RESERVE(cursor->objects, cursor->object_capacity, read->object_count))
        return error_no_memory(error);
    for (size_t i = 0; i < read->object_count; i++)
        if (!cursor->by_label || cursor->kept_labels[read->objects[i].label])
            cursor->objects[frame->object_count++] = read->objects[i];
    frame->objects = cursor->objects;
    return give_values(cursor, frame, error);
}

enum status scan_cursor_next(struct scan_cursor *cursor, bool wait, struct scan_frame *frame,
                             enum scan_step *step, struct error *error)
{
    struct scan_set *set = cursor->set;
    pthread_mutex_lock(&set->pool.lock);
    enum status status = cursor->bound ? STATUS_OK : scan_set_bind(set, error);
    pthread_mutex_unlock(&set->pool.lock);
    while (!status && cursor->part < cursor->inputs.count) {
        enum outcome outcome;
        if (monitor_cancelled(&set->monitor))
            return error_interrupted(error);
        if (step_part(cursor, wait, &outcome, error))
            return error->status;
        *step = outcome == OUTCOME_FRAME ? SCAN_FRAME : SCAN_PENDING;
        if (outcome == OUTCOME_FRAME)
            return give_frame(cursor, frame, error);
        if (outcome == OUTCOME_WAIT && !wait)
            return STATUS_OK;
        if (outcome == OUTCOME_PART_DONE)
            finish_part(cursor);
    }
    *step = SCAN_END;
    return status;
}
