#include "vision/live/viewfinder.h"

#include "base/background.h"
#include "base/clock.h"
#include "base/text.h"
#include "vision/render/footage.h"
#include "vision/render/jpeg.h"

#include <jansson.h>
#include <libavutil/base64.h>
#include <stdlib.h>
#include <string.h>

/* Pictures are kept this long after the last request. */
#define INTEREST_US (10 * SECOND_US)
/* The first request waits for the look-ahead, and this long for a key frame. */
#define PATIENCE_US (3 * SECOND_US)
#define MIN_SPACING_US (SECOND_US / 16)
#define TRAIL_US (2 * SECOND_US)
#define TRAIL_STEP_US (SECOND_US / 5)

enum {
    MAX_WAITING = 16,
    PRINTS = 3, /* of one picture, at different widths */
    DIGITS = 6,
};

struct print {
    int64_t number; /* of its frame */
    int width;
    char *json;
};

struct viewfinder {
    atomic_int holders;
    int64_t look_ahead_us;
    atomic_int_fast64_t wanted_until_us; /* 0 once nothing is kept */

    struct video_frame waiting[MAX_WAITING]; /* the worker's */
    size_t waiting_count;

    pthread_mutex_t lock; /* for these; never held for long */
    pthread_cond_t changed;
    struct video_frame shown;
    json_t *description;
    int64_t darkenings;

    pthread_mutex_t print_lock; /* those who ask at once wait for one print */
    struct print prints[PRINTS];
    size_t printed;
};

struct viewfinder *viewfinder_create(int64_t look_ahead_us)
{
    struct viewfinder *finder = calloc(1, sizeof *finder);
    if (!finder)
        return NULL;
    finder->holders = 1;
    finder->look_ahead_us = look_ahead_us;
    pthread_mutex_init(&finder->lock, NULL);
    pthread_mutex_init(&finder->print_lock, NULL);
    condition_init(&finder->changed);
    return finder;
}

void viewfinder_hold(struct viewfinder *finder)
{
    finder->holders++;
}

static void drop_waiting(struct viewfinder *finder, size_t count)
{
    for (size_t i = 0; i < count; i++)
        picture_release(&finder->waiting[i].picture);
    finder->waiting_count -= count;
    memmove(finder->waiting, finder->waiting + count,
            finder->waiting_count * sizeof *finder->waiting);
}

/* Takes the frame's picture and the description. With neither, nothing is shown. */
static void replace_shown(struct viewfinder *finder, struct video_frame frame, json_t *description)
{
    pthread_mutex_lock(&finder->lock);
    picture_release(&finder->shown.picture);
    json_decref(finder->description);
    finder->shown = frame;
    finder->description = description;
    pthread_cond_broadcast(&finder->changed);
    pthread_mutex_unlock(&finder->lock);
}

static void forget_pictures(struct viewfinder *finder)
{
    drop_waiting(finder, finder->waiting_count);
    replace_shown(finder, (struct video_frame){0}, NULL);
}

void viewfinder_release(struct viewfinder *finder)
{
    if (!finder || --finder->holders > 0)
        return;
    forget_pictures(finder);
    for (size_t i = 0; i < PRINTS; i++)
        free(finder->prints[i].json);
    pthread_cond_destroy(&finder->changed);
    pthread_mutex_destroy(&finder->print_lock);
    pthread_mutex_destroy(&finder->lock);
    free(finder);
}

void viewfinder_darken(struct viewfinder *finder)
{
    pthread_mutex_lock(&finder->lock);
    finder->darkenings++;
    pthread_mutex_unlock(&finder->lock);
    forget_pictures(finder);
}

void viewfinder_offer(struct viewfinder *finder, int64_t time_us, const struct picture *picture)
{
    int_fast64_t until_us = finder->wanted_until_us;
    if (until_us == 0)
        return;
    if (clock_monotonic_us() > until_us &&
        atomic_compare_exchange_strong(&finder->wanted_until_us, &until_us, 0)) {
        forget_pictures(finder);
        return;
    }
    size_t count = finder->waiting_count;
    int64_t spacing_us = FFMAX(MIN_SPACING_US, finder->look_ahead_us / (MAX_WAITING - 1));
    if (count > 0 && time_us - finder->waiting[count - 1].time_us < spacing_us)
        return;
    drop_waiting(finder, count == MAX_WAITING);
    struct video_frame *frame = &finder->waiting[finder->waiting_count];
    *frame = (struct video_frame){.time_us = time_us};
    finder->waiting_count += picture_share(picture, &frame->picture);
}

static double tenths(float pixels)
{
    return round((double)pixels * 10) / 10;
}

/* Adds where each object stood, to its trail. */
static void extend_trails(json_t *objects, const struct scan_frame *frame,
                          const struct tracked_object *then, size_t count)
{
    for (size_t i = 0; i < frame->object_count; i++) {
        for (size_t k = 0; k < count; k++) {
            struct box box = then[k].box;
            if (then[k].track_id == frame->objects[i].track_id)
                json_array_append_new(
                    json_object_get(json_array_get(objects, i), "trail"),
                    json_pack("[ff]", tenths(box.x + box.w / 2), tenths(box.y + box.h)));
        }
    }
}

static json_t *describe_objects(struct analysis *analysis, const struct scan_frame *frame)
{
    json_t *objects = json_array();
    for (size_t i = 0; i < frame->object_count; i++) {
        const struct tracked_object *object = &frame->objects[i];
        struct box box = object->box;
        json_t *described =
            json_pack("{sI ss sf s{sf sf sf sf} s[]}", "track_id", (json_int_t)object->track_id,
                      "label", frame->label_names[object->label], "confidence",
                      round((double)object->confidence * 1000) / 1000, "box", "x", tenths(box.x),
                      "y", tenths(box.y), "w", tenths(box.w), "h", tenths(box.h), "trail");
        if (json_array_append_new(objects, described)) {
            json_decref(objects);
            return NULL;
        }
    }
    for (int64_t ago_us = TRAIL_US; ago_us > 0 && frame->object_count > 0;
         ago_us -= TRAIL_STEP_US) {
        struct analysed_frame then = {
            .time_us = frame->ts_us - ago_us, .width = frame->width, .height = frame->height};
        struct error ignored; /* a trail may lack a point */
        if (!analysis_preview(analysis, &then, &ignored))
            extend_trails(objects, frame, then.objects, then.object_count);
    }
    extend_trails(objects, frame, frame->objects, frame->object_count);
    return objects;
}

void viewfinder_show(struct viewfinder *finder, struct analysis *analysis,
                     const struct scan_frame *frame)
{
    while (finder->waiting_count > 0 && finder->waiting->time_us < frame->ts_us)
        drop_waiting(finder, 1);
    if (finder->waiting_count == 0 || finder->waiting->time_us > frame->ts_us)
        return;
    struct time_text ts = footage_time_text(frame->ts_us);
    json_t *description =
        json_pack("{ss ss sI si si so}", "camera", frame->camera, "ts", ts.text, "frame",
                  (json_int_t)frame->number, "width", frame->width, "height", frame->height,
                  "objects", describe_objects(analysis, frame));
    if (description) {
        finder->waiting->number = frame->number;
        replace_shown(finder, *finder->waiting, description);
        finder->waiting->picture = (struct picture){0};
    }
    drop_waiting(finder, 1);
}

/* Takes the description. */
static enum status make_print(const struct picture *picture, json_t *description,
                              struct print *print, struct error *error)
{
    AVPacket *jpeg = NULL;
    if (jpeg_encode(picture, print->width, &jpeg, error)) {
        json_decref(description);
        return error->status;
    }
    size_t size = AV_BASE64_SIZE((size_t)jpeg->size);
    char *image = malloc(size);
    char *head = json_dumps(description, JSON_COMPACT | JSON_EMBED | JSON_REAL_PRECISION(DIGITS));
    /* Base64 needs no escapes, and is most of the text. */
    struct text json = {.failed = !image || !head};
    if (!json.failed)
        text_add(&json, "{%s,\"image\":\"%s\"}", head,
                 av_base64_encode(image, (int)size, jpeg->data, jpeg->size));
    print->json = text_take(&json);
    free(head);
    free(image);
    json_decref(description);
    av_packet_free(&jpeg);
    return print->json ? STATUS_OK : error_no_memory(error);
}

static struct print *find_print(struct viewfinder *finder, int64_t number, int width)
{
    for (struct print *print = finder->prints; print < finder->prints + PRINTS; print++)
        if (print->json && print->number == number && print->width == width)
            return print;
    return NULL;
}

/* With the print lock. */
static enum status print_shown(struct viewfinder *finder, int max_width, struct print **print,
                               struct error *error)
{
    pthread_mutex_lock(&finder->lock);
    struct video_frame frame = finder->shown;
    struct print wanted = {frame.number, FFMIN(max_width, frame.picture.display_width), NULL};
    *print = find_print(finder, wanted.number, wanted.width);
    bool is_new = !*print && finder->description;
    json_t *description = is_new ? json_deep_copy(finder->description) : NULL;
    bool shared = description && picture_share(&finder->shown.picture, &frame.picture);
    pthread_mutex_unlock(&finder->lock);
    if (!shared) {
        json_decref(description);
        return is_new ? error_no_memory(error) : STATUS_OK;
    }
    *print = &finder->prints[finder->printed++ % PRINTS];
    free((*print)->json);
    **print = wanted;
    enum status status = make_print(&frame.picture, description, *print, error);
    picture_release(&frame.picture);
    return status;
}

static void await_picture(struct viewfinder *finder)
{
    int64_t now_us = clock_monotonic_us();
    int64_t deadline_us = now_us + finder->look_ahead_us + PATIENCE_US;
    finder->wanted_until_us = now_us + finder->look_ahead_us + INTEREST_US;
    pthread_mutex_lock(&finder->lock);
    int64_t darkenings = finder->darkenings;
    while (!finder->description && finder->darkenings == darkenings &&
           clock_monotonic_us() < deadline_us)
        condition_wait_until(&finder->changed, &finder->lock, deadline_us);
    pthread_mutex_unlock(&finder->lock);
}

enum status viewfinder_read(struct viewfinder *finder, int max_width, char **json,
                            struct error *error)
{
    await_picture(finder);
    struct print *print = NULL;
    pthread_mutex_lock(&finder->print_lock);
    enum status status = print_shown(finder, max_width, &print, error);
    *json = !status && print ? strdup(print->json) : NULL;
    pthread_mutex_unlock(&finder->print_lock);
    return !status && print && !*json ? error_no_memory(error) : status;
}
