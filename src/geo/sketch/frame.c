#include "geo/sketch/frame.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct head {
    int64_t start_us;
    uint64_t count;
};

static int compare_readings(const void *a, const void *b)
{
    return sensor_name_compare(((const struct reading *)a)->sensor,
                               ((const struct reading *)b)->sensor);
}

void frame_pack(int64_t start_us, struct reading *readings, size_t count, struct text *packed)
{
    const struct head head = {start_us, count};
    if (count > 1)
        qsort(readings, count, sizeof *readings, compare_readings);
    text_add_bytes(packed, (const char *)&head, sizeof head);
    for (size_t i = 0; i < count; i++)
        text_add_bytes(packed, (const char *)&readings[i].value, sizeof(double));
    for (size_t i = 0; i < count; i++)
        sensor_name_pack(packed, readings[i].sensor);
}

bool frame_unpack(const char *bytes, size_t length, struct frame_of_readings *frame)
{
    struct head head;
    if (length < sizeof head)
        return false;
    memcpy(&head, bytes, sizeof head);
    if (head.count > (length - sizeof head) / (sizeof(double) + 1))
        return false;
    size_t names = sizeof head + head.count * sizeof(double);
    *frame = (struct frame_of_readings){
        head.start_us, head.count, bytes + sizeof head, {bytes + names, length - names}};
    return true;
}

double frame_value(const struct frame_of_readings *frame, size_t index)
{
    double value;
    memcpy(&value, frame->values + index * sizeof value, sizeof value);
    return fabs(value) < SKETCH_MAX_VALUE ? value : NAN;
}

void frame_visit(const struct frame_of_readings *frame, const struct roster *roster,
                 void (*visit)(void *context, ptrdiff_t row, struct reading reading), void *context)
{
    bool has_all = frame->count == roster->count && roster_is(roster, frame->names);
    struct sensor_name rest = frame->names;
    struct reading reading;
    size_t from = 0;
    for (size_t i = 0; i < frame->count && sensor_name_unpack(&rest, &reading.sensor); i++) {
        ptrdiff_t row = has_all ? (ptrdiff_t)i : roster_find_next(roster, reading.sensor, &from);
        reading.value = frame_value(frame, i);
        if (!isnan(reading.value))
            visit(context, row, reading);
    }
}
