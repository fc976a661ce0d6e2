/* One period of a sketch: each sensor's mean, and a few principal components in whole numbers. A
 * block depends on its own readings alone and never changes, so the error that was measured when it
 * was made stays true. Packed, it is part of the database format:
 *
 *   head, strengths, means, gaps, loadings, shapes, three codes for each sensor, names */
#pragma once

#include "base/error.h"
#include "geo/sketch/rhythm.h"
#include "geo/sketch/roster.h"

enum {
    BLOCK_VERSION = 1,
    BLOCK_CODES_AN_OCTAVE = 8,
    BLOCK_CODE_OF_ZERO = 255,
};

struct block_head {
    uint8_t version;
    uint8_t width; /* of a loading or a shape's value: 1, 2 or 4 bytes */
    uint16_t rank;
    uint32_t sensors, slots, gap_count;
    int64_t start_us, end_us; /* in UTC */
    int64_t wall_us;          /* the start on the wall clock */
    uint32_t readings;
    float unit;           /* what a code of 0 stands for */
    double squared_error; /* summed over the readings */
};

/* Slots in a run without a reading, if they are too many to guess well. In the order of rows. */
struct block_gap {
    uint32_t row;
    uint16_t first, count;
};

/* Each is `unit`, halved for each BLOCK_CODES_AN_OCTAVE. */
struct block_codes {
    uint8_t gain;     /* of its loadings, so that quiet sensors keep their digits */
    uint8_t residual; /* the root mean square of what the components miss */
    uint8_t jitter;   /* that of its readings' noise */
};

/* Where the parts start, after the head. */
struct block_layout {
    size_t means, gaps, loadings, shapes, codes, names;
};

struct block_layout block_layout(const struct block_head *head);
double block_decode(const struct block_head *head, uint8_t code);

/* Shared by count. */
struct block {
    atomic_size_t owners;
    struct roster *roster;
    struct block_head head;
    float parts[];
};

/* The bytes are not trusted. `likely` is a roster that it may share, or NULL. */
enum status block_unpack(const char *bytes, size_t length, struct roster *likely,
                         struct block **block, struct error *error);
struct block *block_share(struct block *block);
void block_release(struct block *block);

/* In memory, without the roster. */
size_t block_bytes(const struct block *block);

/* These fill one number for each slot. A weight is 1 for a reading, next to nothing for a guess in
 * a long gap, and 0 in a gap of a quarter of the period or more. */
void block_values(const struct block *block, size_t row, float *values);
void block_weights(const struct block *block, size_t row, float *weights);

/* NaN where its weight is 0. */
double block_value(const struct block *block, size_t row, size_t slot);

/* The mean of those rows in each slot, or NaN. A row of -1 is left out. */
void block_mean_values(const struct block *block, const ptrdiff_t *rows, size_t count,
                       double *means);

double block_residual(const struct block *block, size_t row);
double block_jitter(const struct block *block, size_t row);
