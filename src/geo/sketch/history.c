#include "geo/sketch/history.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_BLUR = 32,
    SPREAD_BLUR = 16,
    WILD_IN_RANGES = 20,
    PERIODS_TO_A_WILD_ONE = 10,
    SLOTS_TO_BLUR_SPREAD = 96, /* or more; with fewer, neighbouring slots are too unlike */
};

/* A slot's own spread rests on few periods, so the sensor's counts as this many more. */
static const float weight_of_overall_spread = 2;
static const float least_spread_of_range = 0.01F;
static const float rounding = 1e-6F;

/* A sensor in one block. */
struct visit {
    size_t block, row;
    float least, most;
};

/* A sensor's blocks of one kind, in two halves so that their difference shows the noise. */
struct tally {
    size_t slots, count;
    struct visit *visits;
    float *values, *weights; /* by block and slot */
    double residual;         /* squared and summed */
    double sums[2][SKETCH_MAX_SLOTS], totals[2][SKETCH_MAX_SLOTS];
};

/* Each pass mixes a slot with the two beside it, unless they are NaN. */
static void blur(float *values, size_t count, int passes)
{
    float known[SKETCH_MAX_SLOTS + 2 * SKETCH_LANES];
    float links[SKETCH_MAX_SLOTS + SKETCH_LANES];
    float flows[SKETCH_MAX_SLOTS + 2 * SKETCH_LANES]; /* into each slot from the one before */
    size_t padded = (count + SKETCH_LANES - 1) / SKETCH_LANES * SKETCH_LANES;
    for (size_t i = 0; passes > 0 && i <= padded; i++) {
        known[i] = i < count && !isnan(values[i]) ? values[i] : 0;
        links[i] = i + 1 < count && !isnan(values[i] + values[i + 1]) ? 0.25F : 0;
    }
    flows[0] = 0;
    for (int pass = 0; pass < passes; pass++) {
        for (size_t first = 0; first < padded; first += SKETCH_LANES)
            for (size_t i = 0; i < SKETCH_LANES; i++)
                flows[first + i + 1] = links[first + i] * (known[first + i] - known[first + i + 1]);
        for (size_t first = 0; first < padded; first += SKETCH_LANES)
            for (size_t i = 0; i < SKETCH_LANES; i++)
                known[first + i] += flows[first + i] - flows[first + i + 1];
    }
    for (size_t i = 0; passes > 0 && i < count; i++)
        values[i] = isnan(values[i]) ? NAN : known[i];
}

static void recall(struct tally *tally, struct history history, struct sensor_name sensor,
                   enum day_kind kind)
{
    ptrdiff_t row = -1;
    const struct roster *roster = NULL;
    for (size_t b = 0; b < history.count; b++) {
        const struct block *block = history.blocks[b];
        if (history_start(history, b).kind != kind)
            continue;
        row = block->roster == roster ? row : roster_find(block->roster, sensor);
        roster = block->roster;
        if (row < 0)
            continue;
        float *values = tally->values + tally->count * tally->slots;
        struct visit visit = {b, (size_t)row, INFINITY, -INFINITY};
        block_values(block, visit.row, values);
        block_weights(block, visit.row, tally->weights + tally->count * tally->slots);
        for (size_t slot = 0; slot < tally->slots; slot++) {
            visit.least = values[slot] < visit.least ? values[slot] : visit.least;
            visit.most = values[slot] > visit.most ? values[slot] : visit.most;
        }
        tally->visits[tally->count++] = visit;
    }
}

/* The least and the most that more than a few of the periods reach. */
static struct visit common_range(const struct tally *tally)
{
    struct visit range = {.least = INFINITY, .most = -INFINITY};
    size_t few = 1 + tally->count / PERIODS_TO_A_WILD_ONE;
    for (size_t i = 0; i < tally->count; i++) {
        struct visit own = tally->visits[i];
        size_t as_low = 0;
        size_t as_high = 0;
        if (own.least >= range.least && own.most <= range.most)
            continue;
        for (size_t j = 0; j < tally->count; j++) {
            as_low += tally->visits[j].least <= own.least;
            as_high += tally->visits[j].most >= own.most;
        }
        range.least = as_low > few ? fminf(range.least, own.least) : range.least;
        range.most = as_high > few ? fmaxf(range.most, own.most) : range.most;
    }
    return range;
}

/* One glitch, such as -9999, would shift the mean and hide every anomaly for as long as the history
 * lasts. Its whole period goes, since that has lost its other readings' digits to it. */
static void drop_wild_periods(struct tally *tally)
{
    struct visit range = common_range(tally);
    float width = range.most - range.least;
    size_t size = tally->slots * sizeof(float);
    size_t kept = 0;
    if (tally->count < 3 || !(width > rounding * fabsf(range.most)))
        return;
    for (size_t i = 0; i < tally->count; i++) {
        if (range.least - tally->visits[i].least > WILD_IN_RANGES * width ||
            tally->visits[i].most - range.most > WILD_IN_RANGES * width)
            continue;
        if (kept < i) {
            memcpy(tally->values + kept * tally->slots, tally->values + i * tally->slots, size);
            memcpy(tally->weights + kept * tally->slots, tally->weights + i * tally->slots, size);
        }
        tally->visits[kept++] = tally->visits[i];
    }
    tally->count = kept;
}

static void add_up(struct tally *tally, struct history history, struct recollection *past)
{
    for (size_t i = 0; i < tally->count; i++) {
        struct visit visit = tally->visits[i];
        const struct block *block = history.blocks[visit.block];
        const float *values = tally->values + i * tally->slots;
        const float *weights = tally->weights + i * tally->slots;
        for (size_t slot = 0; slot < tally->slots; slot++) {
            tally->sums[i % 2][slot] += (double)weights[slot] * values[slot];
            tally->totals[i % 2][slot] += weights[slot];
        }
        double residual = pow(block_residual(block, visit.row), 2);
        tally->residual += residual;
        if (past && visit.block >= past->first) {
            past->residual += residual;
            past->jitter += pow(block_jitter(block, visit.row), 2);
        }
    }
}

static double total_at(const struct tally *tally, size_t slot)
{
    return tally->totals[0][slot] + tally->totals[1][slot];
}

static double sum_at(const struct tally *tally, size_t slot)
{
    return tally->sums[0][slot] + tally->sums[1][slot];
}

/* Blurring takes noise out of the mean, and detail too. This finds the number of passes with the
 * least of Stein's estimate of the error, which is 0 for readings that repeat exactly. */
static int choose_blur(const struct tally *tally, const float *mean)
{
    float noise[SKETCH_MAX_SLOTS];
    float blurred_noise[SKETCH_MAX_SLOTS];
    float blurred[SKETCH_MAX_SLOTS];
    for (size_t slot = 0; slot < tally->slots; slot++) {
        double one = tally->totals[0][slot];
        double other = tally->totals[1][slot];
        double apart = tally->sums[0][slot] / one - tally->sums[1][slot] / other;
        noise[slot] = one * other > 0 ? (float)(apart * sqrt(one * other) / (one + other)) : 0;
        blurred_noise[slot] = noise[slot];
        blurred[slot] = mean[slot];
    }
    int best = 0;
    double least = INFINITY;
    for (int passes = 0, done = 0; passes <= MAX_BLUR; passes = passes ? 2 * passes : 1) {
        blur(blurred, tally->slots, passes - done);
        blur(blurred_noise, tally->slots, passes - done);
        done = passes;
        double risk = 0;
        for (size_t slot = 0; slot < tally->slots; slot++) {
            double lost = isnan(mean[slot]) ? 0 : blurred[slot] - mean[slot];
            risk += lost * lost + 2.0 * noise[slot] * blurred_noise[slot];
        }
        if (risk >= least)
            break;
        least = risk;
        best = passes;
    }
    return best;
}

/* So that readings which have always repeated exactly can still be scored. */
static double least_spread(const float *usual, size_t slots)
{
    float least = INFINITY;
    float most = -INFINITY;
    for (size_t slot = 0; slot < slots; slot++) {
        least = usual[slot] < least ? usual[slot] : least;
        most = usual[slot] > most ? usual[slot] : most;
    }
    return most > least ? least_spread_of_range * (most - least) : 0;
}

static void find_spread(const struct tally *tally, struct profile profile)
{
    double squares = 0;
    double freedom = 0;
    for (size_t slot = 0; slot < tally->slots; slot++) {
        double own = 0;
        for (size_t i = slot; i < tally->count * tally->slots; i += tally->slots) {
            double apart = tally->values[i] - profile.usual[slot];
            own += tally->weights[i] * apart * apart;
        }
        double others = round(total_at(tally, slot)) - 1;
        profile.spread[slot] = others > 0 ? (float)(own / others) : NAN;
        squares += others > 0 ? own : 0;
        freedom += others > 0 ? others : 0;
    }
    blur(profile.spread, tally->slots, tally->slots >= SLOTS_TO_BLUR_SPREAD ? SPREAD_BLUR : 0);
    double floor = least_spread(profile.usual, tally->slots);
    for (size_t slot = 0; slot < tally->slots; slot++) {
        double others = total_at(tally, slot) - 1;
        double own = others > 0.5 && !isnan(profile.spread[slot]) ? others : 0;
        double variance = ((own > 0 ? own * profile.spread[slot] : 0) +
                           weight_of_overall_spread * squares / freedom) /
                          (own + weight_of_overall_spread);
        double spread = sqrt(variance + tally->residual / (double)tally->count);
        spread = spread < floor ? floor : spread;
        profile.spread[slot] = spread > rounding * fabsf(profile.usual[slot]) ? (float)spread : NAN;
    }
}

static void recollect(const struct tally *tally, int passes, struct recollection *past)
{
    for (size_t i = 0; i < tally->count; i++) {
        if (tally->visits[i].block < past->first)
            continue;
        size_t start = (tally->visits[i].block - past->first) * tally->slots;
        for (size_t slot = 0; slot < tally->slots; slot++) {
            double value = tally->values[i * tally->slots + slot];
            double weight = tally->weights[i * tally->slots + slot];
            double others = total_at(tally, slot) - weight;
            past->values[start + slot] = weight == 1 ? (float)value : NAN;
            past->usual[start + slot] =
                others > 1e-4 ? (float)((sum_at(tally, slot) - weight * value) / others) : NAN;
        }
        blur(past->usual + start, tally->slots, passes);
    }
}

bool history_profile(struct history history, struct sensor_name sensor, enum day_kind kind,
                     struct profile profile, struct recollection *past)
{
    size_t slots = rhythm_slots(history.rhythm);
    struct tally *tally = malloc(sizeof *tally);
    struct visit *visits = malloc((history.count + 1) * sizeof *visits);
    float *numbers = malloc((2 * history.count * slots + 1) * sizeof *numbers);
    bool fits = tally && visits && numbers;
    if (fits) {
        tally->slots = slots;
        tally->count = 0;
        tally->residual = 0;
        tally->visits = visits;
        tally->values = numbers;
        tally->weights = numbers + history.count * slots;
        for (size_t half = 0; half < 2; half++) {
            memset(tally->sums[half], 0, slots * sizeof(double));
            memset(tally->totals[half], 0, slots * sizeof(double));
        }
        recall(tally, history, sensor, kind);
        drop_wild_periods(tally);
        add_up(tally, history, past);
        for (size_t slot = 0; slot < slots; slot++)
            profile.usual[slot] = (float)(sum_at(tally, slot) / total_at(tally, slot));
        int passes = choose_blur(tally, profile.usual);
        blur(profile.usual, slots, passes);
        find_spread(tally, profile);
        if (past)
            recollect(tally, passes, past);
    }
    free(tally);
    free(visits);
    free(numbers);
    return fits;
}

double *history_means(struct history history, const struct sensor_name *sensors, size_t count)
{
    size_t slots = rhythm_slots(history.rhythm);
    double *means = malloc((history.count * slots + 1) * sizeof *means);
    ptrdiff_t *rows = malloc((count + 1) * sizeof *rows);
    for (size_t b = 0; means && rows && b < history.count; b++) {
        const struct roster *roster = history.blocks[b]->roster;
        for (size_t i = 0; (b == 0 || roster != history.blocks[b - 1]->roster) && i < count; i++)
            rows[i] = roster_find(roster, sensors[i]);
        block_mean_values(history.blocks[b], rows, count, means + b * slots);
    }
    if (!rows) {
        free(means);
        return NULL;
    }
    free(rows);
    return means;
}

/* A stretch may reach back into the block before. NaN if under half of it is known. */
static double stretch_mean(struct history history, const double *means, size_t block, size_t last,
                           size_t length)
{
    size_t slots = rhythm_slots(history.rhythm);
    bool follows =
        block > 0 && history.blocks[block - 1]->head.end_us == history.blocks[block]->head.start_us;
    size_t reach = last + 1 + (follows ? slots : 0);
    double sum = 0;
    size_t known = 0;
    for (size_t back = 0; back < length && back < reach; back++) {
        double value = means[block * slots + last - back];
        sum += isnan(value) ? 0 : value;
        known += !isnan(value);
    }
    return 2 * known >= length ? sum / (double)known : NAN;
}

ptrdiff_t history_closest(struct history history, const double *means, struct moment last,
                          size_t length, double mean)
{
    ptrdiff_t closest[2] = {-1, -1}; /* of the other kind, and of the same */
    double least[2] = {INFINITY, INFINITY};
    for (size_t b = 0; b < history.count; b++) {
        struct moment start = history_start(history, b);
        double distance = fabs(stretch_mean(history, means, b, last.slot, length) - mean);
        /* A day whose readings stop soon afterwards has no rest to give. */
        bool has_rest = !isnan(means[(b + 1) * rhythm_slots(history.rhythm) - 1]);
        bool is_alike = start.kind == last.kind;
        if (start.period != last.period && has_rest && distance <= least[is_alike]) {
            least[is_alike] = distance;
            closest[is_alike] = (ptrdiff_t)b;
        }
    }
    return closest[1] >= 0 ? closest[1] : closest[0];
}
