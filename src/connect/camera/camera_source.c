/* Live cameras as a kind of source. */
#include "connect/video/sources.h"

#include "base/array.h"
#include "base/files.h"
#include "base/shape_files.h"
#include "connect/camera/gather.h"
#include "connect/camera/recording_options.h"

#include <stdlib.h>
#include <strings.h>

static const char *const formats[] = {"video", NULL};

static const struct option_def format_option_defs[] = {
    {.name = "format", .type = OPTION_CHOICE, .choices = formats},
    {0},
};

struct reader {
    struct scan_setup setup;
    struct live_context context;
    struct waker stop;
    struct camera_memories memories;
    struct live_camera *cameras;
    size_t camera_count;
};

static bool names_data(const char *url)
{
    static const char *const extensions[] = {".csv",    ".tsv",     ".json", ".jsonl",
                                             ".ndjson", ".parquet", ".xml",  ".gz"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (strcasecmp(path_extension(url), extensions[i]) == 0)
            return true;
    return shape_file_of(url, NULL) != SHAPE_FILE_NONE;
}

/* A query that fails is left to the source of recordings, which says why. */
static bool query_gives_cameras(const struct source_spec *spec)
{
    struct db_worker *worker = NULL;
    struct db_schema schema = {0};
    struct db_rows rows = {0};
    struct error ignored;
    if (!db_worker_open(spec->db, &worker, &ignored) &&
        !db_worker_describe(worker, spec->query, &schema, &ignored))
        db_worker_runf(worker, &rows, &ignored,
                       "SELECT 1 FROM (FROM (%s\n) LIMIT %d) WHERE %s "
                       "regexp_matches(url::VARCHAR, '^((?i:rtsps?|https?)://|/dev/(video|v4l/))')",
                       spec->query, MAX_CAMERAS + 1,
                       db_schema_find(&schema, "loop") >= 0 ? "loop::BOOLEAN OR" : "");
    bool gives = rows.count > 0;
    db_rows_free(&rows);
    db_schema_free(&schema);
    db_worker_close(worker);
    return gives;
}

static bool claims(const struct source_spec *spec)
{
    const char *format = option_list_get(spec->options, "format");
    const char *loop = option_list_get(spec->options, "loop");
    if (format && strcasecmp(format, formats[0]) != 0)
        return false;
    if (loop && strcasecmp(loop, "false") != 0)
        return true;
    if (spec->url) {
        enum address_kind kind = address_kind_of(spec->url);
        return kind != ADDRESS_FILE && (kind != ADDRESS_HTTP || format || !names_data(spec->url));
    }
    if (!spec->position)
        return query_gives_cameras(spec);
    json_t *position = json_loads(spec->position, 0, NULL);
    bool was_live = json_object_get(position, LIVE_POSITION_KEY) != NULL;
    json_decref(position);
    return was_live;
}

static enum status load_memories(struct reader *reader, struct error *error)
{
    struct scan_setup *setup = &reader->setup;
    const char *packed = json_string_value(json_object_get(setup->position, LIVE_POSITION_KEY));
    if (setup->spec->position && !packed)
        return error_set(error, STATUS_INVALID,
                         "%s is a source of recordings, and cannot read live cameras",
                         setup->spec->name);
    return camera_memories_load(&reader->memories, packed, &setup->ledger, error);
}

static enum status open_cameras(struct reader *reader, struct error *error)
{
    const struct text_list *names = &reader->setup.list.names;
    reader->cameras = calloc(names->count, sizeof *reader->cameras);
    if (!reader->cameras)
        return error_no_memory(error);
    bool any_works = false;
    for (size_t i = 0; i < names->count; i++) {
        struct camera_memory *memory = camera_memories_find(&reader->memories, names->items[i]);
        if (!memory)
            return error_no_memory(error);
        if (live_camera_open(&reader->cameras[reader->camera_count++], &reader->context, i, memory,
                             error))
            return error->status;
        any_works |= reader->cameras[i].watch != NULL;
    }
    return any_works ? STATUS_OK : error->status;
}

static enum status prepare(struct reader *reader, const struct source_spec *spec,
                           struct error *error)
{
    struct scan_setup *setup = &reader->setup;
    setup->list.own_options = camera_option_defs;
    if (waker_open(&reader->stop, error) || waker_open(&reader->context.news, error) ||
        scan_setup_open(setup, spec, error) || load_memories(reader, error))
        return error->status;
    if (setup->scan.started_at.given)
        return error_set(error, STATUS_INVALID,
                         "a live camera takes no started_at: its times are this machine's");
    if (scan_setup_list_cameras(setup, error))
        return error->status;
    setup->attributes.companions[COMPANION_GAPS] = gaps_companion;
    int64_t earliest_us = setup->ledger.watermark_us;
    for (size_t i = 0; i < reader->memories.count; i++)
        earliest_us = FFMAX(earliest_us, reader->memories.items[i]->gaps.covered_us + 1);
    wall_clock_skip_to(&reader->context.clock, earliest_us);
    return open_cameras(reader, error);
}

static void close_reader(void *context)
{
    struct reader *reader = context;
    for (size_t i = 0; i < reader->camera_count; i++)
        feed_ask_to_stop(&reader->cameras[i].feed);
    for (size_t i = 0; i < reader->camera_count; i++)
        live_camera_close(&reader->cameras[i], &reader->context);
    free(reader->cameras);
    camera_memories_free(&reader->memories);
    scan_setup_close(&reader->setup);
    wall_clock_destroy(&reader->context.clock);
    waker_close(&reader->context.news);
    waker_close(&reader->stop);
    free(reader);
}

static enum status open_reader(const struct source_spec *spec, void **opened, struct error *error)
{
    struct reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return error_no_memory(error);
    reader->context = (struct live_context){.setup = &reader->setup, .news.read_end = -1};
    wall_clock_init(&reader->context.clock);
    enum status status = prepare(reader, spec, error);
    if (status)
        close_reader(reader);
    else
        *opened = reader;
    return status;
}

static enum source_ending ending(const void *context)
{
    (void)context;
    return SOURCE_ENDLESS;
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

static enum status run(void *context, const struct intake *intake, struct error *error)
{
    struct reader *reader = context;
    if (!intake->companion_schemas[COMPANION_GAPS])
        return error_set(error, STATUS_INVALID, "%s was not made as a source of live cameras",
                         reader->setup.spec->name);
    if (scan_setup_start(&reader->setup, intake, error))
        return error->status;
    return gather_run(&(struct gathering){&reader->context, reader->cameras, reader->camera_count,
                                          &reader->memories, &reader->stop},
                      error);
}

static void stop(void *context)
{
    struct reader *reader = context;
    waker_stop(&reader->stop);
    waker_stop(&reader->context.news);
}

static const struct option_def *const option_tables[] = {camera_option_defs,
                                                         card_option_defs,
                                                         scan_option_defs,
                                                         scan_setup_option_defs,
                                                         format_option_defs,
                                                         recording_option_defs,
                                                         NULL};

const struct source_def camera_source = {
    .name = "camera",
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
