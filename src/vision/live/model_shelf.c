#include "vision/live/model_shelf.h"

#include "vision/detect/model_store.h"

#include <stdlib.h>
#include <string.h>

struct shelved_model {
    struct shelved_model *next;
    struct cache_key key;
    struct model *model;
    size_t users;
};

void model_shelf_init(struct model_shelf *shelf)
{
    *shelf = (struct model_shelf){0};
    pthread_mutex_init(&shelf->lock, NULL);
}

void model_shelf_destroy(struct model_shelf *shelf)
{
    pthread_mutex_destroy(&shelf->lock);
}

static enum status find_model(struct model_shelf *shelf, const char *path,
                              const struct scan_options *options, const struct model **model,
                              struct error *error)
{
    struct key_builder builder;
    key_start(&builder);
    if (key_add_model(&builder, path, options->label_file, error))
        return error->status;
    key_add(&builder, &options->device, sizeof options->device);
    struct cache_key key = key_finish(&builder);
    struct shelved_model *found = shelf->first;
    while (found && !keys_equal(&found->key, &key))
        found = found->next;
    if (!found) {
        found = malloc(sizeof *found);
        if (!found)
            return error_no_memory(error);
        *found = (struct shelved_model){.next = shelf->first, .key = key};
        struct network_options network = {1, options->device == DEVICE_CUDA};
        if (model_load(path, options->label_file, &network, &found->model, error)) {
            free(found);
            return error->status;
        }
        shelf->first = found;
    }
    found->users++;
    *model = found->model;
    return STATUS_OK;
}

static enum status choose_labels(const struct scan_options *options, struct outfit *outfit,
                                 struct error *error)
{
    struct text_list labels = {0};
    enum status status = STATUS_OK;
    for (size_t i = 0; i < options->label_count && !status; i++)
        status = class_names_add(&labels, options->labels[i], strlen(options->labels[i]), error);
    if (!status && labels.count > 0) {
        outfit->wanted_labels = class_names_select(&outfit->model->names, &labels);
        status = outfit->wanted_labels ? STATUS_OK : error_no_memory(error);
    }
    text_list_free(&labels);
    return status;
}

static enum status lend_models(struct model_shelf *shelf, const char *path,
                               const struct scan_options *options,
                               const struct attribute_set *attributes, struct outfit *outfit,
                               struct error *error)
{
    pthread_mutex_lock(&shelf->lock);
    enum status status = find_model(shelf, path, options, &outfit->model, error);
    for (size_t i = 0; i < attributes->count && !status; i++)
        status =
            meter_shelf_find(&shelf->meters, &attributes->items[i], options->device == DEVICE_CUDA,
                             &outfit->meters.items[outfit->meters.count++], error);
    pthread_mutex_unlock(&shelf->lock);
    return status;
}

enum status model_shelf_lend(struct model_shelf *shelf, const struct scan_options *options,
                             const char *camera, const struct monitor *monitor,
                             struct outfit *outfit, struct error *error)
{
    if (sodium_init() < 0)
        return error_set(error, STATUS_IO, "libsodium cannot start");
    char *path = NULL;
    struct attribute_set attributes = {0};
    const struct region_finder *regions = &options->regions;
    bool failed =
        model_store_find(options->model, monitor, &path, error) ||
        attribute_set_resolve(options->attributes, options->attribute_count, monitor, &attributes,
                              error) ||
        lend_models(shelf, path, options, &attributes, outfit, error) ||
        choose_labels(options, outfit, error) ||
        (regions->find && regions->find(regions->context, camera, &outfit->regions, error));
    attribute_set_free(&attributes);
    free(path);
    return failed ? error->status : STATUS_OK;
}

void model_shelf_return(struct model_shelf *shelf, struct outfit *outfit)
{
    pthread_mutex_lock(&shelf->lock);
    struct shelved_model **link = &shelf->first;
    while (*link && (*link)->model != outfit->model)
        link = &(*link)->next;
    struct shelved_model *found = *link;
    if (found && --found->users == 0) {
        *link = found->next;
        model_free(found->model);
        free(found);
    }
    if (!shelf->first)
        meter_shelf_free(&shelf->meters);
    pthread_mutex_unlock(&shelf->lock);
    free(outfit->wanted_labels);
    regions_free(&outfit->regions);
    *outfit = (struct outfit){0};
}
