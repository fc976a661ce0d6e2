#include "vision/detect/model.h"

#include "vision/detect/encoding.h"
#include "vision/detect/model_files.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_SIDE = 640,
    /* Odd multiples of the step, so that a network with a coarser grid fails the trial. */
    TRIAL_WIDTH = 5 * MODEL_SIZE_STEP,
    TRIAL_HEIGHT = 3 * MODEL_SIZE_STEP,
};

static const struct pixel_encoding raw_bgr = {.bgr = true, .scale = {1, 1, 1}};

enum status model_blame(const char *path, struct error *error)
{
    if (error->status != STATUS_INVALID && error->status != STATUS_LIMIT)
        return error->status;
    error_prefix(error, "cannot use the model '%s'", path);
    return error->status;
}

static enum status settle_names(struct model *model, struct error *error)
{
    size_t classes = (size_t)model->layout.classes;
    if (model->names.count == 0)
        return class_names_default(classes ? classes : COCO_CLASSES, &model->names, error);
    if (classes == 0 || classes == model->names.count)
        return STATUS_OK;
    error_format(error, STATUS_INVALID,
                 "its outputs have the shape for %zu classes, but %zu are named", classes,
                 model->names.count);
    error_hint(error, "Give label_file a file with one name a line.");
    return STATUS_INVALID;
}

static enum status identify_at(struct model *model, int width, int height, struct error *error)
{
    struct image_tensor blank = {.width = width, .height = height};
    blank.data = malloc(sizeof(float) * 3 * (size_t)width * (size_t)height);
    if (!blank.data)
        return error_no_memory(error);
    struct pixel_encoding encoding = encoding_unit();
    resample_fill_grey(&encoding, &blank);
    struct network_outputs outputs;
    enum status status = network_run(model->network, &blank, &outputs, error);
    if (!status) {
        status = layout_identify(&outputs, &blank, model->names.count, &model->layout, error);
        network_outputs_release(model->network, &outputs);
    }
    free(blank.data);
    return status;
}

static void take_size(struct model *model, const json_t *width, const json_t *height)
{
    json_int_t w = json_integer_value(width);
    json_int_t h = json_integer_value(height);
    if (w >= MODEL_SIZE_STEP && w <= TENSOR_MAX_SIDE && h >= MODEL_SIZE_STEP &&
        h <= TENSOR_MAX_SIDE)
        model->input = (struct model_input){.width = (int)w, .height = (int)h};
}

static void choose_size(struct model *model, const json_t *preprocessor)
{
    struct network_shape shape = network_shape(model->network);
    model->input = (struct model_input){.width = shape.width, .height = shape.height};
    if (shape.width > 0)
        return;
    model->input.width = model->input.height = DEFAULT_SIDE;
    const json_t *size = json_object_get(preprocessor, "size");
    take_size(model, json_object_get(size, "width"), json_object_get(size, "height"));
    char *stored = network_metadata(model->network, "imgsz");
    json_t *pair = stored ? json_loads(stored, 0, NULL) : NULL;
    take_size(model, json_array_get(pair, 1), json_array_get(pair, 0));
    json_decref(pair);
    free(stored);
}

static struct pixel_encoding detr_encoding(const struct layout *layout, const json_t *preprocessor)
{
    /* DETR and the heirs that kept COCO's numbers normalise; RT-DETR and D-FINE do not. */
    bool normalises = layout->kind == LAYOUT_DETR || layout->classes == COCO_NUMBERS;
    return encoding_configured(preprocessor, normalises ? encoding_imagenet() : encoding_unit());
}

static void choose_feed(struct model *model, bool resizes, const json_t *preprocessor)
{
    model->encoding = encoding_unit();
    model->input.fit = resizes ? FIT_ANY_SIZE : FIT_PADDED;
    switch (model->layout.kind) {
    case LAYOUT_YOLOX_GRID:
    case LAYOUT_YOLOX:
        model->encoding = raw_bgr;
        break;
    case LAYOUT_YOLOV5:
    case LAYOUT_YOLOV8:
        break;
    case LAYOUT_END_TO_END: /* a small image has fewer cells than it must pick */
        model->input.fit = FIT_PADDED;
        break;
    case LAYOUT_DETR:
    case LAYOUT_DETR_FOCAL:
        model->encoding = detr_encoding(&model->layout, preprocessor);
        model->input.fit =
            resizes && model->layout.kind == LAYOUT_DETR ? FIT_ANY_SHAPE : FIT_STRETCHED;
        break;
    case LAYOUT_QUERIES:
    case LAYOUT_DETR_FINAL:
        model->input.fit = FIT_STRETCHED;
        break;
    }
}

static enum status describe(struct model *model, const char *label_file,
                            const struct model_files *files, struct error *error)
{
    json_t *preprocessor = NULL;
    if (model_files_read_preprocessor(files, &preprocessor, error))
        return error->status;
    choose_size(model, preprocessor);
    enum status status =
        model_files_read_names(files, model->network, label_file, &model->names, error);
    bool resizes = !status && network_shape(model->network).may_resize &&
                   !identify_at(model, TRIAL_WIDTH, TRIAL_HEIGHT, error);
    if (!status && !resizes)
        status = identify_at(model, model->input.width, model->input.height, error);
    if (!status) {
        choose_feed(model, resizes, preprocessor);
        status = settle_names(model, error);
    }
    json_decref(preprocessor);
    return status;
}

enum status model_load(const char *path, const char *label_file,
                       const struct network_options *options, struct model **loaded,
                       struct error *error)
{
    struct model *model = calloc(1, sizeof *model);
    if (!model)
        return error_no_memory(error);
    struct model_files files = {0};
    model->path = strdup(path);
    enum status status =
        model->path ? model_files_find(path, &files, error) : error_no_memory(error);
    if (!status)
        status = network_open(path, options, &model->network, error);
    if (!status)
        status = describe(model, label_file, &files, error);
    model_files_free(&files);
    if (status) {
        model_free(model);
        return model_blame(path, error);
    }
    *loaded = model;
    return STATUS_OK;
}

void model_free(struct model *model)
{
    if (!model)
        return;
    network_close(model->network);
    text_list_free(&model->names);
    free(model->path);
    free(model);
}
