#include "connect/video/sources.h"

#include "connect/camera/camera_settings.h"
#include "connect/camera/live_parts.h"
#include "connect/video/kept_regions.h"
#include "connect/video/merge.h"
#include "connect/video/scan_setup.h"

#include <stdlib.h>
#include <strings.h>

#define DEFAULT_SETTLE_US (2 * SECOND_US)

struct video_settings {
    int format;
    bool follow;
    double speed;
    int64_t settle_us;
};

static const char *const formats[] = {"video", NULL};

static const struct option_def video_option_defs[] = {
    {.name = "format",
     .type = OPTION_CHOICE,
     .offset = offsetof(struct video_settings, format),
     .choices = formats},
    {.name = "follow", .type = OPTION_BOOLEAN, .offset = offsetof(struct video_settings, follow)},
    {.name = "settle",
     .type = OPTION_INTERVAL,
     .offset = offsetof(struct video_settings, settle_us)},
    {.name = "speed",
     .type = OPTION_NUMBER,
     .offset = offsetof(struct video_settings, speed),
     .min = 0.01,
     .max = 1000000},
    {0},
};

struct reader {
    struct scan_setup setup;
    struct video_settings settings;
    struct waker waker;
    json_t *states; /* of the cameras, within the position */
    struct camera *cameras;
    size_t camera_count;
};

static bool claims(const struct source_spec *spec)
{
    const char *format = option_list_get(spec->options, "format");
    if (!spec->url || format)
        return !spec->url || strcasecmp(format, formats[0]) == 0;
    if (strstr(spec->url, "://"))
        return false;
    if (option_list_get(spec->options, "track_attributes"))
        return true;
    for (const struct option_def *option = scan_option_defs; option->name; option++)
        if (option_list_get(spec->options, option->name))
            return true;
    /* The folder may have been emptied since. */
    json_t *position = spec->position ? json_loads(spec->position, 0, NULL) : NULL;
    bool was_video = json_object_get(position, "cameras") != NULL;
    json_decref(position);
    return was_video || video_path_recognised(spec->url);
}

static enum status find_regions(struct scan_setup *setup, struct camera *camera,
                                struct error *error)
{
    const char *name = setup->list.names.items[camera->log.number];
    struct zone_focus focus = {setup->spec->site, {.names = setup->scan.zones}};
    /* After the first time, the zones may well have been dropped. */
    if (!setup->spec->position &&
        scan_settings_focus(&setup->scan, setup->spec->site, &focus, error))
        return error->status;
    if (setup->scan.zones.count == 0)
        return STATUS_OK;
    return kept_regions_load(setup->position, name, zone_focus_finder(&focus), &camera->regions,
                             error);
}

static enum status enrol(const struct scan_setup *setup, struct camera *camera, struct error *error)
{
    const struct source_spec *spec = setup->spec;
    size_t number = camera->log.number;
    json_t *card = NULL;
    if (camera_card_make(spec, &setup->list, number, NULL, &card, error) ||
        roster_join(spec->live->roster, spec->name, setup->list.names.items[number], false, card,
                    &camera->entry, error))
        return error->status;
    camera_report(camera);
    return STATUS_OK;
}

static enum status open_cameras(struct reader *reader, struct error *error)
{
    struct scan_setup *setup = &reader->setup;
    const struct camera_list *list = &setup->list;
    const struct monitor *monitor = &setup->spec->monitor;
    int share = setup->threads / (int)list->names.count;
    struct playlist_settings settings = {
        .scan = scan_setup_options(setup),
        .threads = share > 0 ? share : 1,
        .follow = reader->settings.follow,
        .settle_us = reader->settings.settle_us,
        .monitor = {&reader->waker.stopped, monitor->on_warning,
                    list->names.count == 1 ? monitor->on_progress : NULL, monitor->context}};
    reader->cameras = calloc(list->names.count, sizeof *reader->cameras);
    if (!reader->cameras)
        return error_no_memory(error);
    for (size_t i = 0; i < list->names.count; i++) {
        struct camera *camera = &reader->cameras[reader->camera_count++];
        camera->log = (struct camera_log){.list = list, .number = i, .site = setup->spec->site};
        json_t *saved = json_object_get(reader->states, list->names.items[i]);
        settings.scan.regions = kept_regions_finder(&camera->regions);
        if (find_regions(setup, camera, error) ||
            camera_open(camera, &settings, &setup->ledger, saved, monitor, error) ||
            enrol(setup, camera, error))
            return error->status;
    }
    return STATUS_OK;
}

static enum status prepare(struct reader *reader, const struct source_spec *spec,
                           struct error *error)
{
    struct scan_setup *setup = &reader->setup;
    if (waker_open(&reader->waker, error) ||
        options_take(video_option_defs, spec->options, &reader->settings, error) ||
        scan_setup_open(setup, spec, error))
        return error->status;
    if (!spec->position && json_object_set_new(setup->position, "cameras", json_object()))
        return error_no_memory(error);
    reader->states = json_object_get(setup->position, "cameras");
    if (json_object_get(setup->position, LIVE_POSITION_KEY))
        return error_set(error, STATUS_INVALID,
                         "%s is a source of live cameras, and cannot read recordings", spec->name);
    if (!reader->states)
        return ledger_bad_position(error);
    if (setup->ledger.watermark_us == TICK_END)
        return STATUS_OK;
    bool failed = scan_setup_list_cameras(setup, error) || open_cameras(reader, error) ||
                  scan_setup_check_models(setup, error);
    return failed ? error->status : STATUS_OK;
}

static void close_reader(void *context)
{
    struct reader *reader = context;
    for (size_t i = 0; i < reader->camera_count; i++) {
        roster_leave(reader->cameras[i].entry, scan_setup_has_source(&reader->setup));
        camera_close(&reader->cameras[i]);
    }
    free(reader->cameras);
    scan_setup_close(&reader->setup);
    waker_close(&reader->waker);
    free(reader);
}

static enum status open_reader(const struct source_spec *spec, void **opened, struct error *error)
{
    struct reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return error_no_memory(error);
    reader->settings.settle_us = DEFAULT_SETTLE_US;
    enum status status = prepare(reader, spec, error);
    if (status)
        close_reader(reader);
    else
        *opened = reader;
    return status;
}

static enum source_ending ending(const void *context)
{
    const struct reader *reader = context;
    if (reader->settings.follow)
        return SOURCE_ENDLESS;
    return reader->settings.speed > 0 ? SOURCE_PACED : SOURCE_FINITE;
}

static const struct companion_def *companions(const void *context)
{
    const struct reader *reader = context;
    return reader->setup.attributes.companions;
}

static enum status infer(void *context, char **columns, struct error *error)
{
    const struct reader *reader = context;
    return scan_setup_columns(&reader->setup, columns, error);
}

static enum status retire_absent(struct reader *reader, struct error *error)
{
    const char *name = NULL;
    json_t *saved = NULL;
    json_object_foreach(reader->states, name, saved)
    {
        if (!text_list_contains(&reader->setup.list.names, name) &&
            camera_retire(name, saved, &reader->setup.ledger, error))
            return error->status;
    }
    return STATUS_OK;
}

static enum status run(void *context, const struct intake *intake, struct error *error)
{
    struct reader *reader = context;
    struct scan_setup *setup = &reader->setup;
    if (setup->ledger.watermark_us == TICK_END)
        return STATUS_OK;
    /* A first position, so that it is known for video whatever becomes of its folder. */
    if (scan_setup_start(setup, intake, error) || retire_absent(reader, error) ||
        (!setup->spec->position &&
         ledger_deliver(&setup->ledger, TICK_START, json_incref(setup->position), error)))
        return error->status;
    return merge_run(&(struct merge){reader->cameras, reader->camera_count, &setup->ledger,
                                     setup->position, &reader->waker, reader->settings.speed,
                                     setup->watermark.lateness_us, setup->watermark.idle_us},
                     error);
}

static void stop(void *context)
{
    struct reader *reader = context;
    waker_stop(&reader->waker);
}

static const struct option_def *const option_tables[] = {scan_option_defs, scan_setup_option_defs,
                                                         video_option_defs, card_option_defs, NULL};

const struct source_def video_source = {
    .name = "video",
    .claims = claims,
    .options = option_tables,
    .open = open_reader,
    .ending = ending,
    .companions = companions,
    .infer = infer,
    .run = run,
    .stop = stop,
    .close = close_reader,
};
