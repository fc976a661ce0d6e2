/* The readings of one step, packed into one value: its start, their count, their values, and then
 * their sensors' names in order. Views keep frames, so this is part of the database format. */
#pragma once

#include "geo/sketch/roster.h"

/* Anything as large is a sensor's code for "no reading", and its square would overflow. */
#define SKETCH_MAX_VALUE 1e15

struct reading {
    struct sensor_name sensor;
    double value;
};

/* It borrows the packed bytes. */
struct frame_of_readings {
    int64_t start_us;
    size_t count;
    const char *values;
    struct sensor_name names;
};

/* Sorts the readings. No sensor may have two. */
void frame_pack(int64_t start_us, struct reading *readings, size_t count, struct text *packed);

/* False if that is no frame. Its names are checked only as they are read. */
bool frame_unpack(const char *bytes, size_t length, struct frame_of_readings *frame);

/* NaN if it is not a reading. */
double frame_value(const struct frame_of_readings *frame, size_t index);

/* Gives `visit` each reading, with its sensor's row in the roster or -1. */
void frame_visit(const struct frame_of_readings *frame, const struct roster *roster,
                 void (*visit)(void *context, ptrdiff_t row, struct reading reading),
                 void *context);
