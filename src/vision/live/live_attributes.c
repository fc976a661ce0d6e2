#include "vision/live/live_attributes.h"

#include "base/array.h"
#include "vision/attribute/view_quality.h"

#include <stdlib.h>
#include <string.h>

struct findings {
    struct attribute_value values[MAX_ATTRIBUTES];
    float sums[]; /* of each meter's evidence, one after another; then room for one view's */
};

static void drop_look(struct live_attributes *attributes, size_t index)
{
    picture_release(&attributes->looks[index].picture);
    memmove(attributes->looks + index, attributes->looks + index + 1,
            (--attributes->look_count - index) * sizeof *attributes->looks);
}

void live_attributes_offer(struct live_attributes *attributes, int64_t time_us,
                           const struct picture *picture, int64_t hold_us)
{
    if (attributes->meters.count == 0)
        return;
    struct video_frame *looks = attributes->looks;
    while (attributes->look_count > 1 && looks[0].time_us < time_us - hold_us - SECOND_US)
        drop_look(attributes, 0);
    /* They should span the hold, in which a short track may come and go. */
    size_t count = attributes->look_count;
    if (count > 1 && looks[count - 1].time_us - looks[count - 2].time_us < hold_us / LIVE_VIEWS)
        drop_look(attributes, count - 1);
    if (attributes->look_count == LIVE_VIEWS)
        drop_look(attributes, 0);
    struct video_frame *look = &looks[attributes->look_count];
    *look = (struct video_frame){
        .time_us = time_us, .width = picture->display_width, .height = picture->display_height};
    attributes->look_count += picture_share(picture, &look->picture);
}

static size_t evidence_length(const struct live_attributes *attributes)
{
    size_t length = 0;
    for (size_t i = 0; i < attributes->meters.count; i++)
        length += attributes->meters.items[i]->length;
    return length;
}

static enum status measure(const struct live_attributes *attributes, const struct picture *picture,
                           const struct analysed_frame *frame, size_t index,
                           struct findings *findings, struct error *error)
{
    const struct tracked_object *object = &frame->objects[index];
    float score =
        view_quality_of(frame->objects, frame->object_count, index, frame->width, frame->height)
            .score;
    float *sum = findings->sums;
    float *evidence = sum + evidence_length(attributes);
    for (size_t m = 0; m < attributes->meters.count; m++) {
        const struct meter *meter = attributes->meters.items[m];
        if (meter_measure(meter, picture, object->box, attributes->labels->items[object->label],
                          evidence, error))
            return error->status;
        for (size_t i = 0; i < meter->length; i++)
            *sum++ += score * score * evidence[i];
    }
    return STATUS_OK;
}

/* From the looks that saw it, or else from those in which its place is only inferred. */
static enum status study(const struct live_attributes *attributes, struct analysis *analysis,
                         int64_t id, struct findings *findings, struct error *error)
{
    int views = 0;
    for (int observed = 1; observed >= 0 && views == 0; observed--) {
        for (size_t k = 0; k < attributes->look_count; k++) {
            const struct video_frame *look = &attributes->looks[k];
            struct analysed_frame frame = {
                .time_us = look->time_us, .width = look->width, .height = look->height};
            if (analysis_preview(analysis, &frame, error))
                return error->status;
            for (size_t i = 0; i < frame.object_count; i++) {
                if (frame.objects[i].track_id != id || frame.objects[i].observed != observed)
                    continue;
                if (measure(attributes, &look->picture, &frame, i, findings, error))
                    return error->status;
                views++;
            }
        }
    }
    float *sum = findings->sums;
    for (size_t m = 0; m < attributes->meters.count; sum += attributes->meters.items[m++]->length)
        findings->values[m] = meter_conclude(attributes->meters.items[m], sum);
    return STATUS_OK;
}

enum status live_attributes_give(struct live_attributes *attributes, struct analysis *analysis,
                                 const struct analysed_frame *frame, struct error *error)
{
    size_t count = attributes->meters.count;
    if (count == 0)
        return STATUS_OK;
    track_table_mark(&attributes->tracks, frame);
    track_table_sweep(&attributes->tracks);
    if (!ARRAY_RESERVE(attributes->values, attributes->value_capacity, frame->object_count * count))
        return error_no_memory(error);
    for (size_t i = 0; i < frame->object_count; i++) {
        int64_t id = frame->objects[i].track_id;
        struct findings *findings = track_table_find(&attributes->tracks, id);
        if (!findings) {
            findings =
                calloc(1, sizeof *findings + 2 * evidence_length(attributes) * sizeof(float));
            if (!track_table_add(&attributes->tracks, id, findings))
                return error_no_memory(error);
            if (study(attributes, analysis, id, findings, error))
                return error->status;
        }
        memcpy(attributes->values + i * count, findings->values, count * sizeof *findings->values);
    }
    return STATUS_OK;
}

void live_attributes_clear(struct live_attributes *attributes)
{
    while (attributes->look_count > 0)
        drop_look(attributes, 0);
    track_table_free(&attributes->tracks);
    free(attributes->values);
    attributes->values = NULL;
    attributes->value_capacity = 0;
}
