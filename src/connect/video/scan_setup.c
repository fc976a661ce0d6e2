#include "connect/video/scan_setup.h"

#include "connect/video/columns.h"
#include "vision/detect/model.h"
#include "vision/detect/model_store.h"
#include "vision/scan/attribute_set.h"
#include "vision/scan/label_cache.h"

#include <stdlib.h>
#include <unistd.h>

const struct option_def scan_setup_option_defs[] = {
    {.name = "track_attributes",
     .type = OPTION_TEXT_LIST,
     .offset = offsetof(struct scan_setup, track_attributes)},
    {0},
};

static const struct option_def watermark_option_defs[] = {
    {.name = "lateness",
     .type = OPTION_INTERVAL,
     .offset = offsetof(struct watermark_settings, lateness_us)},
    {.name = "idle",
     .type = OPTION_INTERVAL,
     .offset = offsetof(struct watermark_settings, idle_us)},
    {0},
};

static enum status load_position(struct scan_setup *setup, struct error *error)
{
    if (ledger_open(&setup->ledger, setup->spec->position, &setup->position, error))
        return error->status;
    if (!setup->spec->position) {
        char *folder = getcwd(NULL, 0);
        json_t *name = json_string(folder); /* NULL unless it is UTF-8 */
        free(folder);
        if (json_object_set_new(setup->position, "folder", name ? name : json_string(".")))
            return error_no_memory(error);
    }
    setup->list.folder = json_string_value(json_object_get(setup->position, "folder"));
    return setup->list.folder ? STATUS_OK : ledger_bad_position(error);
}

enum status scan_setup_open(struct scan_setup *setup, const struct source_spec *spec,
                            struct error *error)
{
    setup->spec = spec;
    bool failed = options_take(scan_setup_option_defs, spec->options, setup, error) ||
                  options_take(watermark_option_defs, spec->options, &setup->watermark, error) ||
                  options_take(scan_option_defs, spec->options, &setup->scan, error) ||
                  load_position(setup, error);
    return failed ? error->status : STATUS_OK;
}

void scan_setup_close(struct scan_setup *setup)
{
    json_decref(setup->position);
    ledger_close(&setup->ledger);
    camera_list_free(&setup->list);
    options_free(scan_option_defs, &setup->scan);
    options_free(scan_setup_option_defs, setup);
    kept_attributes_free(&setup->attributes);
}

static enum status check_model(const struct scan_setup *setup, struct error *error)
{
    char *path = NULL;
    struct model *model = NULL;
    struct network_options options = {1, setup->scan.device == DEVICE_CUDA};
    enum status status = model_store_find(setup->scan.model, &setup->spec->monitor, &path, error);
    if (!status)
        status = model_load(path, setup->scan.label_file, &options, &model, error);
    if (!status)
        label_cache_keep(path, setup->scan.label_file, &model->names);
    model_free(model);
    free(path);
    return status;
}

static enum status choose_attributes(struct scan_setup *setup, struct error *error)
{
    struct kept_attributes *kept = &setup->attributes;
    struct site *site = setup->spec->site;
    const char *embedder = setup->scan.embedder;
    setup->ledger.attributes = setup->list.attributes = kept;
    if (lazy_columns_add(&kept->columns, site, &setup->scan.attributes, embedder, error))
        return error->status;
    kept->in_rows = kept->columns.count;
    if (lazy_columns_add(&kept->columns, site, &setup->track_attributes, embedder, error))
        return error->status;
    return kept_attributes_describe(kept, error);
}

static enum status check_meters(const struct scan_setup *setup, struct error *error)
{
    const struct lazy_columns *columns = &setup->attributes.columns;
    struct attribute_set set = {0};
    enum status status = attribute_set_resolve(columns->attributes, columns->count,
                                               &setup->spec->monitor, &set, error);
    for (size_t i = 0; !status && i < set.count; i++) {
        struct meter meter;
        status =
            meter_open(&set.items[i].attribute, setup->scan.device == DEVICE_CUDA, &meter, error);
        meter_close(&meter);
    }
    attribute_set_free(&set);
    return status;
}

static enum status count_threads(struct db_worker *worker, int *threads, struct error *error)
{
    struct db_rows rows = {0};
    enum status status =
        db_worker_runf(worker, &rows, error, "SELECT current_setting('threads')::BIGINT");
    if (!status)
        *threads = (int)db_vector_int64(db_batch_column(rows.batches[0], 0), 0);
    db_rows_free(&rows);
    return status;
}

enum status scan_setup_list_cameras(struct scan_setup *setup, struct error *error)
{
    const struct source_spec *spec = setup->spec;
    struct db_worker *worker = NULL;
    bool failed = choose_attributes(setup, error) || db_worker_open(spec->db, &worker, error) ||
                  camera_list_read(spec, worker, &setup->list, error) ||
                  columns_check(spec, spec->schema, setup->list.columns, worker, error) ||
                  count_threads(worker, &setup->threads, error);
    db_worker_close(worker);
    return failed ? error->status : STATUS_OK;
}

struct scan_options scan_setup_options(const struct scan_setup *setup)
{
    struct scan_options options = scan_settings_options(&setup->scan, NULL);
    options.attributes = setup->attributes.columns.attributes;
    options.attribute_count = setup->attributes.columns.count;
    return options;
}

enum status scan_setup_check_models(const struct scan_setup *setup, struct error *error)
{
    return check_model(setup, error) || check_meters(setup, error) ? error->status : STATUS_OK;
}

enum status scan_setup_start(struct scan_setup *setup, const struct intake *intake,
                             struct error *error)
{
    struct db_worker *worker = NULL;
    setup->ledger.intake = intake;
    bool failed = db_worker_open(setup->spec->db, &worker, error) ||
                  columns_check(setup->spec, intake->schema, setup->list.columns, worker, error);
    db_worker_close(worker);
    return failed ? error->status : STATUS_OK;
}

enum status scan_setup_columns(const struct scan_setup *setup, char **columns, struct error *error)
{
    *columns = strdup(setup->list.columns ? setup->list.columns : detection_columns);
    return *columns ? STATUS_OK : error_no_memory(error);
}
