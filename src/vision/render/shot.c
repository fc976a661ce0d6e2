#include "vision/render/shot.h"

#include <inttypes.h>
#include <stdlib.h>

struct shooting {
    struct darkroom *room;
    const struct shot *shot;
    const struct footage *footage;
    struct print_target target;
    struct error *error;
};

static enum status no_frame(const struct shooting *job)
{
    const struct stretch *stretch = job->footage->stretches;
    const char *quote = stretch->held_file < 0 ? "'" : "";
    return error_set(job->error, STATUS_INVALID, "camera '%s' has no frame %s %s: %s%s%s %s",
                     job->shot->camera, job->shot->kind == SHOT_CLIP ? "in the clip from" : "at",
                     footage_time_text(job->shot->ts_us).text, quote,
                     *quote ? stretch->inputs.items->path : "its footage", quote,
                     job->room->seeker.ended ? "ends before that" : "has no picture there");
}

static enum status no_subject(const struct shooting *job)
{
    const int64_t *ids = job->shot->marks.subjects.track_ids;
    error_format(job->error, STATUS_INVALID, "camera '%s' has no track %" PRId64 " %s %s",
                 job->shot->camera, ids[0] >= 0 ? ids[0] : ids[1],
                 job->shot->kind == SHOT_CLIP ? "in the clip from" : "at",
                 footage_time_text(job->shot->ts_us).text);
    error_hint(job->error,
               "Track ids belong to one scan. For a row from elsewhere, give box := box.");
    return STATUS_INVALID;
}

/* Around those that are in the frame. False if none is. */
static bool bound_subjects(const struct shooting *job, int64_t ts_us, struct box *bounds)
{
    bool any = false;
    for (size_t i = 0; i < MAX_SUBJECTS; i++) {
        struct footage_object object;
        if (!subjects_find(&job->shot->marks.subjects, i, job->footage, ts_us, &object))
            continue;
        *bounds = any ? box_union(*bounds, object.box) : object.box;
        any = true;
    }
    return any;
}

struct shot_size {
    int width, height;
};

static struct shot_size size_for(const struct shot *shot, const struct video_frame *frame)
{
    if (shot->max_width <= 0 || frame->width <= shot->max_width)
        return (struct shot_size){frame->width, frame->height};
    int height = (int)av_rescale(frame->height, shot->max_width, frame->width);
    return (struct shot_size){shot->max_width, FFMAX(1, height)};
}

static enum status develop(const struct shooting *job, const struct video_frame *frame,
                           int64_t ts_us)
{
    struct darkroom *room = job->room;
    if (canvas_show(&room->canvas, &frame->picture, job->error))
        return job->error->status;
    return job->shot->blur ? person_blur_apply(&room->blur, job->footage, &frame->picture, ts_us,
                                               &room->canvas, job->error)
                           : STATUS_OK;
}

static enum status annotate(const struct shooting *job, const struct canvas *canvas,
                            const struct video_frame *frame, int64_t ts_us)
{
    const struct marks *marks = &job->shot->marks;
    struct pen pen = pen_for(canvas, job->room->font);
    if (marks_draw_zones(&pen, marks->zones, false, frame->width, frame->height, job->error))
        return job->error->status;
    return marks_draw_objects(&pen, marks, job->footage, ts_us, job->error);
}

/* In whole pixels, and at least one. */
static struct box crop_area(struct box bounds, double margin, const struct video_frame *frame)
{
    struct box box = box_grown(bounds, (float)margin * bounds.w, (float)margin * bounds.h);
    float left = clamped(roundf(box.x), 0, (float)frame->width - 1);
    float top = clamped(roundf(box.y), 0, (float)frame->height - 1);
    return (struct box){left, top,
                        clamped(roundf(box.x + box.w), left + 1, (float)frame->width) - left,
                        clamped(roundf(box.y + box.h), top + 1, (float)frame->height) - top};
}

static enum status print_crop(const struct shooting *job, const struct video_frame *frame,
                              int64_t ts_us, struct box area)
{
    struct canvas part;
    enum status status = canvas_open(&part, (int)area.w, (int)area.h, job->error);
    if (!status) {
        part.scale = 1;
        part.left = -area.x;
        part.top = -area.y;
        cairo_set_source_surface(part.cairo, job->room->canvas.surface, part.left, part.top);
        cairo_paint(part.cairo);
        status = annotate(job, &part, frame, ts_us);
    }
    if (!status)
        status = darkroom_print(job->footage, &part, job->target, job->error);
    canvas_close(&part);
    return status;
}

/* The time nearest to the shot's at which one of its tracks is seen. False if there is none. */
static bool find_sighting(const struct shooting *job, int64_t *ts_us)
{
    const struct footage *footage = job->footage;
    const struct subjects *subjects = &job->shot->marks.subjects;
    int64_t least_us = SHOT_SLACK_US + 1;
    for (size_t i = 0; !subjects->has_box && i < footage->object_count; i++) {
        const struct footage_object *object = &footage->objects[i];
        int64_t away_us = llabs(object->ts_us - job->shot->ts_us);
        if (away_us < least_us && (object->track_id == subjects->track_ids[0] ||
                                   object->track_id == subjects->track_ids[1])) {
            least_us = away_us;
            *ts_us = object->ts_us;
        }
    }
    return least_us <= SHOT_SLACK_US;
}

/* A stretch that starts with the still's frame. It borrows the footage's inputs. */
static struct stretch choose_frame(const struct shooting *job)
{
    const struct footage *footage = job->footage;
    struct stretch chosen = footage->stretches[0];
    int64_t ts_us = 0;
    if (!find_sighting(job, &ts_us))
        return chosen;
    for (size_t i = 1; i < footage->stretch_count; i++)
        if (footage->stretches[i].origin_us + footage->stretches[i].from_us <= ts_us)
            chosen = footage->stretches[i];
    chosen.from_us = FFMAX(0, ts_us - chosen.origin_us - footage->rounding_us);
    return chosen;
}

/* The time may fall between the last frame of one stretch and the first of the next. */
static enum status find_still(const struct shooting *job, struct stretch *chosen,
                              const struct video_frame **frame)
{
    const struct footage *footage = job->footage;
    struct frame_seeker *seeker = &job->room->seeker;
    *chosen = choose_frame(job);
    enum status status = frame_seeker_find(seeker, footage, chosen, frame, job->error);
    for (size_t i = 0; !status && !*frame && i < footage->stretch_count; i++) {
        if (footage->stretches[i].origin_us <= chosen->origin_us)
            continue;
        *chosen = footage->stretches[i];
        status = frame_seeker_find(seeker, footage, chosen, frame, job->error);
    }
    return status;
}

static enum status take_still(const struct shooting *job)
{
    struct stretch chosen;
    const struct stretch *stretch = &chosen;
    struct darkroom *room = job->room;
    const struct video_frame *frame = NULL;
    if (find_still(job, &chosen, &frame))
        return job->error->status;
    if (!frame || !frame->picture.owner)
        return no_frame(job);
    int64_t ts_us = footage_frame_time(job->footage, stretch, frame->time_us);
    struct box bounds = {0};
    if (!bound_subjects(job, ts_us, &bounds) && subjects_given(&job->shot->marks.subjects))
        return no_subject(job);
    struct shot_size size = size_for(job->shot, frame);
    if (darkroom_resize(room, size.width, size.height, job->error) || develop(job, frame, ts_us))
        return job->error->status;
    if (job->shot->kind == SHOT_CROP)
        return print_crop(job, frame, ts_us, crop_area(bounds, job->shot->margin, frame));
    if (annotate(job, &room->canvas, frame, ts_us))
        return job->error->status;
    return darkroom_print(job->footage, &room->canvas, job->target, job->error);
}

struct reel {
    struct staged_file file;
    struct writer *writer; /* opened with the first picture, which sets the size */
    int64_t last_us;
    bool saw_subject;
};

static enum status start_reel(const struct shooting *job, struct reel *reel,
                              const struct video_frame *frame, int64_t ts_us)
{
    double fps = video_reader_info(job->room->seeker.reader)->fps;
    struct shot_size size = size_for(job->shot, frame);
    struct writer_options options = {.format = job->target.format,
                                     .width = size.width,
                                     .height = size.height,
                                     .fps = fps > 0 ? fps : 1,
                                     .started_at_us = ts_us,
                                     .threads = 1};
    output_format_fit(options.format, &options.width, &options.height);
    if (darkroom_resize(job->room, options.width, options.height, job->error))
        return job->error->status;
    return writer_open(&reel->file, &options, &reel->writer, job->error);
}

static enum status add_frame(const struct shooting *job, struct reel *reel,
                             const struct video_frame *frame, int64_t ts_us)
{
    /* A player holds the frame before a damaged one. Recordings may overlap. */
    if (!frame->picture.owner || (reel->writer && ts_us <= reel->last_us))
        return STATUS_OK;
    struct box bounds = {0};
    reel->saw_subject |= bound_subjects(job, ts_us, &bounds);
    reel->last_us = ts_us;
    if ((!reel->writer && start_reel(job, reel, frame, ts_us)) || develop(job, frame, ts_us) ||
        annotate(job, &job->room->canvas, frame, ts_us))
        return job->error->status;
    return writer_add(reel->writer, job->room->canvas.surface, ts_us, job->error);
}

static enum status add_stretch(const struct shooting *job, struct reel *reel,
                               const struct stretch *stretch)
{
    struct frame_seeker *seeker = &job->room->seeker;
    const struct video_frame *frame = NULL;
    enum status status = frame_seeker_find(seeker, job->footage, stretch, &frame, job->error);
    while (!status && frame && frame->time_us <= stretch->to_us) {
        status =
            add_frame(job, reel, frame, footage_frame_time(job->footage, stretch, frame->time_us));
        if (!status)
            status = frame_seeker_next(seeker, &frame, job->error);
    }
    return status;
}

static enum status take_clip(const struct shooting *job)
{
    const struct footage *footage = job->footage;
    struct reel reel = {0};
    enum status status = darkroom_stage(footage, job->target.path, &reel.file, job->error);
    for (size_t i = 0; !status && i < footage->stretch_count; i++)
        status = add_stretch(job, &reel, &footage->stretches[i]);
    if (!status && !reel.writer)
        status = no_frame(job);
    if (!status && !reel.saw_subject && subjects_given(&job->shot->marks.subjects))
        status = no_subject(job);
    if (!status)
        status = writer_finish(reel.writer, job->error);
    if (!status)
        status = staged_file_publish(&reel.file, job->error);
    writer_close(reel.writer);
    staged_file_discard(&reel.file);
    return status;
}

enum status shot_take(struct darkroom *room, const struct shot *shot, const struct footage *footage,
                      struct print_target target, struct error *error)
{
    const struct shooting job = {room, shot, footage, target, error};
    if (shot->blur && person_blur_start(&room->blur, footage, &room->monitor, error))
        return error->status;
    return shot->kind == SHOT_CLIP ? take_clip(&job) : take_still(&job);
}
