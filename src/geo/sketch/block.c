#include "geo/sketch/block.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static_assert(sizeof(struct block_head) == 56 && sizeof(struct block_gap) == 8 &&
                  sizeof(struct block_codes) == 3,
              "they are stored as they are");

static const float weight_of_guess = 1e-3F;
static const float largest_part = 1e20F;

struct block_layout block_layout(const struct block_head *head)
{
    struct block_layout layout = {.means = head->rank * sizeof(float)};
    layout.gaps = layout.means + head->sensors * sizeof(float);
    layout.loadings = layout.gaps + head->gap_count * sizeof(struct block_gap);
    layout.shapes = layout.loadings + (size_t)head->sensors * head->rank * head->width;
    layout.codes = layout.shapes + (size_t)head->slots * head->rank * head->width;
    layout.names = layout.codes + head->sensors * sizeof(struct block_codes);
    return layout;
}

double block_decode(const struct block_head *head, uint8_t code)
{
    return code == BLOCK_CODE_OF_ZERO ? 0
                                      : head->unit * exp2(-(double)code / BLOCK_CODES_AN_OCTAVE);
}

static const void *part(const struct block *block, size_t offset)
{
    return (const char *)block->parts + offset;
}

static bool head_is_sound(const struct block_head *head)
{
    const int64_t far_us = INT64_C(1) << 61;
    return (head->width == 1 || head->width == 2 || head->width == 4) && head->slots > 0 &&
           head->slots <= SKETCH_MAX_SLOTS && head->rank <= head->slots &&
           head->sensors <= SKETCH_MAX_SENSORS && head->start_us > -far_us &&
           head->start_us < head->end_us && head->end_us < far_us && head->wall_us > -far_us &&
           head->wall_us < far_us && head->unit >= 0 && head->unit < largest_part &&
           head->squared_error >= 0 && isfinite(head->squared_error);
}

static bool parts_are_sound(const struct block *block)
{
    const struct block_head *head = &block->head;
    const struct block_gap *gaps = part(block, block_layout(head).gaps);
    bool sound = true;
    for (size_t i = 0; i < (size_t)head->rank + head->sensors; i++)
        sound &= fabsf(block->parts[i]) < (i < head->rank ? 2 : largest_part);
    for (size_t i = 0; i < head->gap_count; i++)
        sound &= gaps[i].row < head->sensors && (i == 0 || gaps[i - 1].row <= gaps[i].row) &&
                 (size_t)gaps[i].first + gaps[i].count <= head->slots;
    return sound;
}

static enum status damaged(struct error *error)
{
    return error_set(error, STATUS_INVALID, "a period of the sketch is damaged");
}

enum status block_unpack(const char *bytes, size_t length, struct roster *likely,
                         struct block **block, struct error *error)
{
    struct block_head head;
    if (length < sizeof head)
        return damaged(error);
    memcpy(&head, bytes, sizeof head);
    size_t size = block_layout(&head).names;
    if (head.version != BLOCK_VERSION || !head_is_sound(&head) || size > length - sizeof head)
        return damaged(error);
    struct block *made = malloc(sizeof *made + size);
    if (!made)
        return error_no_memory(error);
    struct sensor_name names = {bytes + sizeof head + size, length - sizeof head - size};
    atomic_init(&made->owners, 1);
    made->head = head;
    memcpy(made->parts, bytes + sizeof head, size);
    made->roster = likely && likely->count == head.sensors && roster_is(likely, names)
                       ? roster_share(likely)
                       : roster_read(names, head.sensors);
    if (!made->roster || !parts_are_sound(made)) {
        block_release(made);
        return damaged(error);
    }
    *block = made;
    return STATUS_OK;
}

struct block *block_share(struct block *block)
{
    atomic_fetch_add(&block->owners, 1);
    return block;
}

void block_release(struct block *block)
{
    if (!block || atomic_fetch_sub(&block->owners, 1) > 1)
        return;
    roster_release(block->roster);
    free(block);
}

size_t block_bytes(const struct block *block)
{
    return sizeof *block + block_layout(&block->head).names;
}

static int32_t whole_at(const void *wholes, size_t width, size_t index)
{
    if (width == 1)
        return ((const int8_t *)wholes)[index];
    return width == 2 ? ((const int16_t *)wholes)[index] : ((const int32_t *)wholes)[index];
}

static struct block_codes codes_of(const struct block *block, size_t row)
{
    return ((const struct block_codes *)part(block, block_layout(&block->head).codes))[row];
}

static double mean_of(const struct block *block, size_t row)
{
    return block->parts[block->head.rank + row];
}

/* Adds how much the row has of each shape. */
static void add_amounts(const struct block *block, size_t row, double *amounts)
{
    const struct block_head *head = &block->head;
    const void *loadings = part(block, block_layout(head).loadings);
    double gain = block_decode(head, codes_of(block, row).gain);
    for (size_t k = 0; k < head->rank; k++)
        amounts[k] +=
            gain * block->parts[k] * whole_at(loadings, head->width, row * head->rank + k);
}

static double combine(const struct block *block, const double *amounts, size_t slot)
{
    const struct block_head *head = &block->head;
    const void *shapes = part(block, block_layout(head).shapes);
    double sum = 0;
    for (size_t k = 0; k < head->rank; k++)
        sum += amounts[k] * whole_at(shapes, head->width, k * head->slots + slot);
    return sum;
}

static void add_narrow_shape(float *restrict values, const int8_t *restrict shape, float amount,
                             size_t count)
{
    size_t done = 0;
    for (; done + SKETCH_LANES <= count; done += SKETCH_LANES)
        for (size_t i = 0; i < SKETCH_LANES; i++)
            values[done + i] += amount * (float)shape[done + i];
    for (; done < count; done++)
        values[done] += amount * (float)shape[done];
}

void block_values(const struct block *block, size_t row, float *values)
{
    const struct block_head *head = &block->head;
    const int8_t *shapes = part(block, block_layout(head).shapes);
    double amounts[SKETCH_MAX_SLOTS];
    memset(amounts, 0, head->rank * sizeof *amounts);
    add_amounts(block, row, amounts);
    for (size_t slot = 0; slot < head->slots; slot++)
        values[slot] =
            (float)(mean_of(block, row) + (head->width == 1 ? 0 : combine(block, amounts, slot)));
    for (size_t k = 0; head->width == 1 && k < head->rank; k++)
        add_narrow_shape(values, shapes + k * head->slots, (float)amounts[k], head->slots);
}

/* Gives the first, and how many there are. */
static const struct block_gap *gaps_of(const struct block *block, size_t row, size_t *count)
{
    const struct block_gap *gaps = part(block, block_layout(&block->head).gaps);
    size_t low = 0;
    for (size_t high = block->head.gap_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (gaps[middle].row < row)
            low = middle + 1;
        else
            high = middle;
    }
    for (*count = 0; low + *count < block->head.gap_count && gaps[low + *count].row == row;)
        ++*count;
    return gaps + low;
}

static bool is_beyond_guessing(const struct block *block, struct block_gap gap)
{
    return 4 * (size_t)gap.count >= block->head.slots;
}

void block_weights(const struct block *block, size_t row, float *weights)
{
    size_t count = 0;
    const struct block_gap *gaps = gaps_of(block, row, &count);
    for (size_t slot = 0; slot < block->head.slots; slot++)
        weights[slot] = 1;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < gaps[i].count; j++)
            weights[gaps[i].first + j] = is_beyond_guessing(block, gaps[i]) ? 0 : weight_of_guess;
}

/* Whether one of those slots has no weight. */
static bool has_hole(const struct block *block, size_t row, size_t first, size_t end)
{
    size_t count = 0;
    const struct block_gap *gaps = gaps_of(block, row, &count);
    for (size_t i = 0; i < count; i++)
        if (is_beyond_guessing(block, gaps[i]) && gaps[i].first < end &&
            first < (size_t)gaps[i].first + gaps[i].count)
            return true;
    return false;
}

double block_value(const struct block *block, size_t row, size_t slot)
{
    double amounts[SKETCH_MAX_SLOTS];
    memset(amounts, 0, block->head.rank * sizeof *amounts);
    add_amounts(block, row, amounts);
    return has_hole(block, row, slot, slot + 1)
               ? NAN
               : mean_of(block, row) + combine(block, amounts, slot);
}

/* Rows without a hole are added up as amounts, and only their sum becomes values. */
void block_mean_values(const struct block *block, const ptrdiff_t *rows, size_t count,
                       double *means)
{
    size_t slots = block->head.slots;
    double amounts[SKETCH_MAX_SLOTS] = {0};
    uint32_t counts[SKETCH_MAX_SLOTS] = {0};
    float values[SKETCH_MAX_SLOTS];
    float weights[SKETCH_MAX_SLOTS];
    double sum_of_whole = 0;
    size_t whole = 0;
    memset(means, 0, slots * sizeof *means);
    for (size_t i = 0; i < count; i++) {
        size_t row = (size_t)rows[i];
        if (rows[i] < 0)
            continue;
        if (!has_hole(block, row, 0, slots)) {
            add_amounts(block, row, amounts);
            sum_of_whole += mean_of(block, row);
            whole++;
            continue;
        }
        block_values(block, row, values);
        block_weights(block, row, weights);
        for (size_t slot = 0; slot < slots; slot++) {
            means[slot] += weights[slot] > 0 ? values[slot] : 0;
            counts[slot] += weights[slot] > 0;
        }
    }
    for (size_t slot = 0; slot < slots; slot++) {
        double sum = means[slot] + sum_of_whole + combine(block, amounts, slot);
        means[slot] = whole + counts[slot] ? sum / (double)(whole + counts[slot]) : NAN;
    }
}

double block_residual(const struct block *block, size_t row)
{
    return block_decode(&block->head, codes_of(block, row).residual);
}

double block_jitter(const struct block *block, size_t row)
{
    return block_decode(&block->head, codes_of(block, row).jitter);
}
