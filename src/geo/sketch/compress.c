#include "geo/sketch/compress.h"

#include "base/array.h"
#include "geo/sketch/noise.h"
#include "geo/sketch/pca.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    USUAL_MAX_RANK = 64,
    LONG_GAPS_A_PERIOD = 24, /* a shorter gap is guessed well enough to pass for readings */
};

/* Shares of the noise, and of the readings' spread, that the usual sizing may leave as error. */
static const double share_of_noise = 0.8;
static const double share_of_spread = 1e-3;
/* With a given rank, narrow numbers may add this much to the error. */
static const double cost_of_narrowness = 1.05;
/* Nor may the usual sizing leave any one sensor this much more error than the most components do,
 * unless that is within its noise. */
static const double cost_to_a_sensor = 1.5;

struct compression {
    struct block_head head;
    struct roster *roster;
    struct matrix values; /* less the means, once those are known */
    uint8_t *counts;      /* of readings in each cell */
    double *jitters, *residuals;
    double *sizes;      /* a row's errors count as that many times smaller */
    double *allowances; /* the greatest residual of each row, or NULL */
    float *means;
    struct block_gap *gaps;
    size_t gap_capacity;
    double spread, noise;
    struct components exact;
    double *tops; /* for each component, its largest value and then its largest share of a row */
    /* As they will be stored, but for their width. */
    float *strengths;
    struct block_codes *codes;
    struct components rounded;
    double *work;
};

struct cell_writer {
    struct compression *compression;
    size_t slot;
};

static void add_reading(void *context, ptrdiff_t row, struct reading reading)
{
    const struct cell_writer *writer = context;
    struct compression *c = writer->compression;
    size_t cell = (size_t)row * c->values.columns + writer->slot;
    if (row >= 0 && c->counts[cell] < UINT8_MAX)
        c->values.cells[cell] += (reading.value - c->values.cells[cell]) / ++c->counts[cell];
}

static enum status find_sensors(struct compression *c, const struct period_of_readings *period,
                                struct error *error)
{
    for (size_t i = 0; i < period->frame_count; i++) {
        const struct frame_of_readings *frame = &period->frames[i];
        if (c->roster && roster_is(c->roster, frame->names))
            continue;
        struct roster *own = roster_read(frame->names, frame->count);
        if (!own)
            return error_set(error, STATUS_INVALID, "the readings of a step are damaged");
        c->roster = roster_unite(c->roster, own);
        roster_release(own);
        if (!c->roster)
            return error_no_memory(error);
        if (c->roster->count > SKETCH_MAX_SENSORS ||
            c->roster->count * period->slots > SKETCH_MAX_CELLS)
            return error_set(error, STATUS_LIMIT,
                             "a sketch takes at most %d sensors in a period, and %d sensors times "
                             "steps",
                             SKETCH_MAX_SENSORS, SKETCH_MAX_CELLS);
    }
    return c->roster && c->roster->count
               ? STATUS_OK
               : error_set(error, STATUS_INVALID, "a period of a sketch needs a reading");
}

static bool gather(struct compression *c, const struct period_of_readings *period)
{
    size_t rows = c->roster->count;
    c->values = (struct matrix){calloc(rows * period->slots, sizeof(double)), rows, period->slots};
    c->counts = calloc(rows * period->slots, sizeof *c->counts);
    c->jitters = calloc(rows, sizeof *c->jitters);
    c->residuals = calloc(rows, sizeof *c->residuals);
    c->means = calloc(rows, sizeof *c->means);
    c->codes = calloc(rows, sizeof *c->codes);
    c->sizes = calloc(rows, sizeof *c->sizes);
    if (!c->values.cells || !c->counts || !c->jitters || !c->residuals || !c->means || !c->codes ||
        !c->sizes)
        return false;
    c->head.sensors = (uint32_t)rows;
    for (size_t i = 0; i < period->frame_count; i++)
        frame_visit(&period->frames[i], c->roster, add_reading,
                    &(struct cell_writer){c, period->frame_slots[i]});
    return true;
}

static bool note_gaps(struct compression *c, size_t row)
{
    size_t slots = c->values.columns;
    const uint8_t *counts = c->counts + row * slots;
    for (size_t first = 0, end = 0; first < slots; first = end + 1) {
        for (end = first; end < slots && !counts[end];)
            end++;
        if ((end - first) * LONG_GAPS_A_PERIOD < slots)
            continue;
        if (!ARRAY_RESERVE(c->gaps, c->gap_capacity, c->head.gap_count + 1))
            return false;
        c->gaps[c->head.gap_count++] =
            (struct block_gap){(uint32_t)row, (uint16_t)first, (uint16_t)(end - first)};
    }
    return true;
}

static bool survey(struct compression *c)
{
    size_t slots = c->values.columns;
    for (size_t row = 0; row < c->values.rows; row++) {
        double *values = c->values.cells + row * slots;
        const uint8_t *counts = c->counts + row * slots;
        size_t readings = 0;
        for (size_t slot = 0; slot < slots; slot++)
            readings += counts[slot] > 0;
        for (size_t slot = 0; readings > 0 && slot < slots; slot++)
            values[slot] = counts[slot] ? values[slot] : NAN;
        c->jitters[row] = noise_jitter(values, counts, slots);
        c->sizes[row] = 1;
        c->head.readings += (uint32_t)readings;
        if (!note_gaps(c, row))
            return false;
    }
    return true;
}

static void take_means(struct compression *c)
{
    size_t slots = c->values.columns;
    for (size_t row = 0; row < c->values.rows; row++) {
        double *values = c->values.cells + row * slots;
        double sum = 0;
        double squares = 0;
        for (size_t slot = 0; slot < slots; slot++)
            sum += values[slot];
        c->means[row] = (float)(sum / (double)slots);
        for (size_t slot = 0; slot < slots; slot++) {
            values[slot] -= c->means[row];
            squares += values[slot] * values[slot];
        }
        /* No loading, residual or jitter of the row is larger. */
        c->head.unit = fmaxf(c->head.unit, (float)(2 * sqrt(squares)));
        c->residuals[row] = sqrt(squares);
    }
}

/* Of all rows together, by their sizes. It needs their lengths, which `residuals` has at first. */
static void pool_rows(struct compression *c)
{
    size_t slots = c->values.columns;
    for (size_t row = 0; row < c->values.rows; row++) {
        size_t readings = 0;
        for (size_t i = row * slots; i < (row + 1) * slots; i++)
            readings += c->counts[i] > 0;
        c->noise += pow(c->jitters[row] / c->sizes[row], 2) * (double)readings;
        c->spread += pow(c->residuals[row] / c->sizes[row], 2);
    }
    c->noise = sqrt(c->noise / fmax(c->head.readings, 1));
    c->spread = sqrt(c->spread / (double)(c->values.rows * slots));
}

static uint8_t encode(const struct block_head *head, double value, double (*rounding)(double))
{
    if (!(value > 0 && head->unit > 0))
        return BLOCK_CODE_OF_ZERO;
    double code = rounding(-log2(value / head->unit) * BLOCK_CODES_AN_OCTAVE);
    return (uint8_t)fmin(fmax(code, 0), BLOCK_CODE_OF_ZERO - 1);
}

/* Scales that let each component, and each sensor, use the whole range of a whole number. It needs
 * the rows' lengths, which `residuals` has at first. */
static bool find_scales(struct compression *c)
{
    size_t rank = c->exact.rank;
    size_t slots = c->values.columns;
    c->tops = calloc(2 * rank + 1, sizeof *c->tops);
    c->strengths = calloc(rank + 1, sizeof *c->strengths);
    c->rounded = (struct components){rank, calloc(c->values.rows * rank + 1, sizeof(double)),
                                     calloc(rank * slots + 1, sizeof(double))};
    c->work = calloc(c->values.rows * (slots + rank), sizeof *c->work);
    if (!c->tops || !c->strengths || !c->rounded.loadings || !c->rounded.shapes || !c->work)
        return false;
    double *shares = c->tops + rank;
    for (size_t i = 0; i < rank * slots; i++)
        c->tops[i / slots] = fmax(c->tops[i / slots], fabs(c->exact.shapes[i]));
    for (size_t row = 0; row < c->values.rows; row++)
        for (size_t k = 0; c->residuals[row] > 0 && k < rank; k++)
            shares[k] =
                fmax(shares[k], fabs(c->exact.loadings[row * rank + k]) / c->residuals[row]);
    for (size_t row = 0; row < c->values.rows; row++) {
        double gain = 0;
        for (size_t k = 0; k < rank; k++)
            gain = fmax(gain, fabs(c->exact.loadings[row * rank + k]) / shares[k]);
        c->codes[row].gain = encode(&c->head, gain, floor);
    }
    return true;
}

static void round_to_width(struct compression *c, size_t width)
{
    size_t rank = c->exact.rank;
    size_t slots = c->values.columns;
    double most = ldexp(1, 8 * (int)width - 1) - 1;
    c->head.width = (uint8_t)width;
    for (size_t k = 0; k < rank; k++) {
        c->strengths[k] = (float)(c->tops[k] * c->tops[rank + k] / (most * most));
        for (size_t i = k * slots; i < (k + 1) * slots; i++)
            c->rounded.shapes[i] = nearbyint(c->exact.shapes[i] / c->tops[k] * most);
    }
    for (size_t row = 0; row < c->values.rows; row++) {
        double gain = block_decode(&c->head, c->codes[row].gain);
        for (size_t k = 0; k < rank; k++) {
            double unit = gain * c->strengths[k] * most / c->tops[k];
            double loading = unit > 0 ? c->exact.loadings[row * rank + k] / unit : 0;
            c->rounded.loadings[row * rank + k] = fmin(fmax(nearbyint(loading), -most), most);
        }
    }
}

/* The root mean square error at the readings, with that many of the rounded components. Infinite
 * if a row is over its allowance. */
static double measure(struct compression *c, size_t rank)
{
    size_t rows = c->values.rows;
    size_t slots = c->values.columns;
    double *amounts = c->work + rows * slots;
    for (size_t row = 0; row < rows; row++) {
        double gain = block_decode(&c->head, c->codes[row].gain);
        for (size_t k = 0; k < rank; k++)
            amounts[row * rank + k] =
                gain * c->strengths[k] * c->rounded.loadings[row * c->exact.rank + k];
    }
    memcpy(c->work, c->values.cells, rows * slots * sizeof *c->work);
    if (rank > 0)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)rows, (int)slots, (int)rank, -1,
                    amounts, (int)rank, c->rounded.shapes, (int)slots, 1, c->work, (int)slots);
    c->head.rank = (uint16_t)rank;
    c->head.squared_error = 0;
    double pooled = 0;
    for (size_t row = 0; row < rows; row++) {
        double squares = 0;
        size_t readings = 0;
        for (size_t i = row * slots; i < (row + 1) * slots; i++) {
            squares += c->counts[i] ? c->work[i] * c->work[i] : 0;
            readings += c->counts[i] > 0;
        }
        c->residuals[row] = readings ? sqrt(squares / (double)readings) : 0;
        c->head.squared_error += squares;
        pooled += squares / (c->sizes[row] * c->sizes[row]);
        if (c->allowances && c->residuals[row] > c->allowances[row])
            pooled = INFINITY;
    }
    return sqrt(pooled / fmax(c->head.readings, 1));
}

/* The width and the rank, of `least_rank` or more, that meet the bound in the fewest bytes. */
static void choose_size(struct compression *c, size_t least_rank, double bound)
{
    size_t best_width = sizeof(int32_t);
    size_t best_rank = c->exact.rank;
    for (size_t width = 1; width <= sizeof(int32_t); width *= 2) {
        size_t high = best_rank * best_width / width;
        high = high < c->exact.rank ? high : c->exact.rank;
        if (high < least_rank)
            break;
        round_to_width(c, width);
        if (measure(c, high) > bound)
            continue;
        for (size_t low = least_rank; low < high;) {
            size_t middle = low + (high - low) / 2;
            if (measure(c, middle) <= bound)
                high = middle;
            else
                low = middle + 1;
        }
        best_width = width;
        best_rank = high;
    }
    round_to_width(c, best_width);
    measure(c, best_rank);
}

/* It needs the residuals that the most components leave. */
static bool find_allowances(struct compression *c)
{
    size_t slots = c->values.columns;
    c->allowances = calloc(c->values.rows + 1, sizeof *c->allowances);
    for (size_t row = 0; c->allowances && row < c->values.rows; row++) {
        double harmless =
            noise_harmless_error(c->values.cells + row * slots, c->counts + row * slots, slots);
        /* Beside far larger rows its residual may have no code, and then must be next to none. */
        bool has_code = harmless > 8 * block_decode(&c->head, BLOCK_CODE_OF_ZERO - 1);
        c->allowances[row] =
            fmax(cost_to_a_sensor * c->residuals[row], has_code ? harmless : harmless / 8);
    }
    return c->allowances;
}

static bool apply_sizing(struct compression *c, struct sizing sizing)
{
    if (sizing.max_error > 0) {
        choose_size(c, 0, sizing.max_error);
        return true;
    }
    round_to_width(c, sizeof(int32_t));
    double bound =
        fmax(cost_of_narrowness * measure(c, c->exact.rank), share_of_spread * c->spread);
    if (sizing.rank)
        choose_size(c, c->exact.rank, bound);
    else if (find_allowances(c))
        choose_size(c, 0, fmax(bound, share_of_noise * c->noise));
    return sizing.rank || c->allowances;
}

static void add_wholes(struct text *packed, const double *values, size_t count, size_t width)
{
    for (size_t i = 0; i < count; i++) {
        int32_t whole = (int32_t)values[i];
        text_add_bytes(packed, (const char *)&whole, width); /* the lowest bytes come first */
    }
}

/* One that is too small for a code is nearer to 0 than to the least that there is. */
static uint8_t encode_error(const struct block_head *head, double error)
{
    uint8_t code = encode(head, error, round);
    return block_decode(head, code) > 2 * error ? BLOCK_CODE_OF_ZERO : code;
}

static void pack(struct compression *c, struct text *packed)
{
    const struct block_head *head = &c->head;
    for (size_t row = 0; row < head->sensors; row++) {
        c->codes[row].residual = encode_error(head, c->residuals[row]);
        c->codes[row].jitter = encode_error(head, c->jitters[row]);
    }
    text_add_bytes(packed, (const char *)head, sizeof *head);
    text_add_bytes(packed, (const char *)c->strengths, head->rank * sizeof *c->strengths);
    text_add_bytes(packed, (const char *)c->means, head->sensors * sizeof *c->means);
    if (c->gaps)
        text_add_bytes(packed, (const char *)c->gaps, head->gap_count * sizeof *c->gaps);
    for (size_t row = 0; row < head->sensors; row++)
        add_wholes(packed, c->rounded.loadings + row * c->exact.rank, head->rank, head->width);
    add_wholes(packed, c->rounded.shapes, (size_t)head->rank * head->slots, head->width);
    text_add_bytes(packed, (const char *)c->codes, head->sensors * sizeof *c->codes);
    text_add_bytes(packed, c->roster->packed.bytes, c->roster->packed.length);
}

static enum status compress(struct compression *c, const struct period_of_readings *period,
                            struct sizing sizing, struct text *packed, struct error *error)
{
    if (find_sensors(c, period, error))
        return error->status;
    if (!gather(c, period) || !survey(c))
        return error_no_memory(error);
    if (pca_fill_gaps(c->values, error))
        return error->status;
    take_means(c);
    size_t rank = sizing.rank ? sizing.rank : sizing.max_error > 0 ? period->slots : USUAL_MAX_RANK;
    bool is_usual = !sizing.rank && !(sizing.max_error > 0);
    if (is_usual ? pca_find_for_all(c->values, rank, c->sizes, &c->exact, error)
                 : pca_find(c->values, rank, &c->exact, error))
        return error->status;
    pool_rows(c);
    if (!find_scales(c) || !apply_sizing(c, sizing))
        return error_no_memory(error);
    pack(c, packed);
    return packed->failed ? error_no_memory(error) : STATUS_OK;
}

enum status block_compress(const struct period_of_readings *period, struct sizing sizing,
                           struct block_head *head, struct text *packed, struct error *error)
{
    struct compression c = {.head = {.version = BLOCK_VERSION,
                                     .slots = (uint32_t)period->slots,
                                     .start_us = period->start_us,
                                     .end_us = period->end_us,
                                     .wall_us = period->wall_us}};
    enum status status = compress(&c, period, sizing, packed, error);
    *head = c.head;
    roster_release(c.roster);
    components_free(&c.exact);
    components_free(&c.rounded);
    void *arrays[] = {c.values.cells, c.counts,    c.jitters, c.residuals, c.means, c.gaps,
                      c.tops,         c.strengths, c.codes,   c.work,      c.sizes, c.allowances};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    return status;
}
