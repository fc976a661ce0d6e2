#include "vision/render/footage.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/division.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void drop_stretches(struct footage *footage)
{
    for (size_t i = 0; i < footage->stretch_count; i++) {
        video_inputs_free(&footage->stretches[i].inputs);
        if (footage->stretches[i].held_file >= 0)
            close(footage->stretches[i].held_file);
    }
    footage->stretch_count = 0;
}

static bool replace_text(char **text, const char *with)
{
    free(*text);
    *text = with ? strdup(with) : NULL;
    return *text || !with;
}

enum status footage_start(struct footage *footage, const struct scan_options *options,
                          struct error *error)
{
    drop_stretches(footage);
    footage->fps = options->fps;
    footage->seeks_by_stamps = false;
    footage->rounding_us = 0;
    footage->device = options->device;
    return replace_text(&footage->model, options->model) &&
                   replace_text(&footage->label_file, options->label_file)
               ? STATUS_OK
               : error_no_memory(error);
}

enum status footage_add_stretch(struct footage *footage, const struct video_input *input,
                                int64_t origin_us, struct scan_bounds time_us, struct error *error)
{
    if (!ARRAY_RESERVE(footage->stretches, footage->stretch_capacity, footage->stretch_count + 1))
        return error_no_memory(error);
    struct stretch *stretch = &footage->stretches[footage->stretch_count];
    *stretch = (struct stretch){
        .origin_us = origin_us, .from_us = time_us.min, .to_us = time_us.max, .held_file = -1};
    enum status status = video_inputs_copy_one(input, &stretch->inputs, error);
    footage->stretch_count += !status;
    return status;
}

static const char *keep_label(struct text_list *labels, const char *label, size_t length)
{
    for (size_t i = 0; i < labels->count; i++)
        if (strncmp(labels->items[i], label, length) == 0 && strlen(labels->items[i]) == length)
            return labels->items[i];
    return text_list_take(labels, strndup(label, length)) ? labels->items[labels->count - 1] : NULL;
}

bool footage_add_object(struct footage *footage, struct footage_object object, size_t label_length)
{
    object.label = keep_label(&footage->labels, object.label, label_length);
    if (!object.label ||
        !ARRAY_RESERVE(footage->objects, footage->object_capacity, footage->object_count + 1))
        return false;
    footage->objects[footage->object_count++] = object;
    return true;
}

size_t footage_find(const struct footage *footage, int64_t ts_us)
{
    size_t low = 0;
    for (size_t high = footage->object_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (footage->objects[middle].ts_us < ts_us)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t footage_frame_time(const struct footage *footage, const struct stretch *stretch,
                           int64_t time_us)
{
    int64_t ts_us = stretch->origin_us + time_us;
    size_t near = footage_find(footage, ts_us - footage->rounding_us);
    return near < footage->object_count &&
                   footage->objects[near].ts_us <= ts_us + footage->rounding_us
               ? footage->objects[near].ts_us
               : ts_us;
}

void footage_forget_before(struct footage *footage, int64_t ts_us)
{
    size_t first = footage_find(footage, ts_us);
    footage->object_count -= first;
    if (first > 0)
        memmove(footage->objects, footage->objects + first,
                footage->object_count * sizeof *footage->objects);
}

void footage_free(struct footage *footage)
{
    drop_stretches(footage);
    free(footage->stretches);
    free(footage->objects);
    text_list_free(&footage->labels);
    free(footage->model);
    free(footage->label_file);
    *footage = (struct footage){0};
}

struct time_text footage_time_text(int64_t ts_us)
{
    struct time_text result = {"an impossible time"};
    time_t seconds = floor_divide(ts_us, SECOND_US);
    struct tm parts;
    if (!gmtime_r(&seconds, &parts))
        return result;
    size_t length = strftime(result.text, sizeof result.text, "%Y-%m-%d %H:%M:%S", &parts);
    length += (size_t)snprintf(result.text + length, sizeof result.text - length, ".%06d",
                               (int)floor_remainder(ts_us, SECOND_US));
    while (result.text[length - 1] == '0')
        length--;
    result.text[length - (result.text[length - 1] == '.')] = '\0';
    return result;
}
