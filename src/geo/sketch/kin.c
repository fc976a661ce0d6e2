#include "geo/sketch/kin.h"

#include "base/field.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Comparing all pairs in full would take too long. Each series is folded to this many numbers,
     * which keeps products roughly, and only the best pairs by those are compared. */
    FOLDED = 256,
    CANDIDATES = 32,
    ROWS_AT_ONCE = 256,
    LEAD_STEPS = 3,
};

/* Kin are much alike, so their weights need damping. */
static const double damping = 0.1;

struct candidate {
    uint32_t sensor;
    float score;
};

/* Series with 0 where they are not known. */
struct search {
    size_t sensors, steps;
    float *departures, *levels, *changes;
    float *departure_lengths, *change_lengths;
    float *folded, *scores;
};

static float known_or_zero(float value)
{
    return isnan(value) ? 0 : value;
}

static float dot(const float *a, const float *b, size_t count)
{
    return cblas_sdot((int)count, a, 1, b, 1);
}

static float mean_of(const float *values, size_t count)
{
    double sum = 0;
    size_t known = 0;
    for (size_t i = 0; i < count; i++) {
        sum += known_or_zero(values[i]);
        known += !isnan(values[i]);
    }
    return known ? (float)(sum / (double)known) : 0;
}

static void prepare(struct search *search, const struct series *series, size_t sensor, float mean)
{
    size_t steps = search->steps;
    const float *values = series_values(series, sensor);
    const float *usual = series_usual(series, sensor);
    float *departures = search->departures + sensor * steps;
    float *changes = search->changes + sensor * steps;
    float *folded = search->folded + sensor * FOLDED;
    for (size_t i = 0; i < steps; i++) {
        departures[i] = known_or_zero(values[i] - usual[i]);
        search->levels[sensor * steps + i] = known_or_zero(values[i] - mean);
        changes[i] = i >= LEAD_STEPS ? known_or_zero(values[i] - values[i - LEAD_STEPS]) : 0;
        /* Neighbouring steps are alike, so they go to one place with one sign. */
        size_t run = i / ((steps + 4 * FOLDED - 1) / (4 * (size_t)FOLDED));
        folded[run % FOLDED] += hash_mix(run, 1) >> 63 ? departures[i] : -departures[i];
    }
    search->departure_lengths[sensor] = sqrtf(dot(departures, departures, steps));
    search->change_lengths[sensor] = sqrtf(dot(changes, changes, steps));
    float length = sqrtf(dot(folded, folded, FOLDED));
    cblas_sscal(FOLDED, length > 0 ? 1 / length : 0, folded, 1);
}

/* Keeps the best first. One whose score is not above 0 is no kin. */
static void offer(struct candidate *best, size_t *count, size_t most, struct candidate candidate)
{
    if (!(candidate.score > 0) || (*count == most && candidate.score <= best[most - 1].score))
        return;
    size_t at = *count < most ? (*count)++ : most - 1;
    for (; at > 0 && best[at - 1].score < candidate.score; at--)
        best[at] = best[at - 1];
    best[at] = candidate;
}

static struct kin_group group_of(const struct candidate *best, size_t count)
{
    struct kin_group group = {.count = count};
    float sum = 0;
    for (size_t i = 0; i < count; i++) {
        group.sensors[i] = best[i].sensor;
        group.shares[i] = powf(best[i].score / best[0].score, 4);
        sum += group.shares[i];
    }
    for (size_t i = 0; i < count; i++)
        group.shares[i] /= sum;
    return group;
}

static void choose(const struct search *search, size_t sensor, const float *scores, struct kin *kin)
{
    size_t steps = search->steps;
    struct candidate candidates[CANDIDATES];
    struct candidate alike[KIN_COUNT];
    struct candidate leaders[LEADER_COUNT];
    size_t counts[3] = {0};
    for (uint32_t other = 0; other < search->sensors; other++)
        if (other != sensor)
            offer(candidates, &counts[0], CANDIDATES, (struct candidate){other, scores[other]});
    for (size_t i = 0; i < counts[0]; i++) {
        uint32_t other = candidates[i].sensor;
        float together =
            dot(search->departures + sensor * steps, search->departures + other * steps, steps);
        float before = steps > LEAD_STEPS ? dot(search->changes + sensor * steps + LEAD_STEPS,
                                                search->changes + other * steps, steps - LEAD_STEPS)
                                          : 0;
        offer(alike, &counts[1], KIN_COUNT,
              (struct candidate){other, together / search->departure_lengths[other]});
        offer(leaders, &counts[2], LEADER_COUNT,
              (struct candidate){other, before / search->change_lengths[other]});
    }
    kin->alike = group_of(alike, counts[1]);
    kin->leaders = group_of(leaders, counts[2]);
}

/* It stays all zeros if the kin say nothing. */
static void regress(const float *rows, size_t steps, size_t sensor, const struct kin_group *group,
                    struct kin_regression *regression)
{
    size_t count = group->count;
    double covariance[KIN_COUNT][KIN_COUNT];
    double inverse[KIN_COUNT][KIN_COUNT] = {0};
    double with_own[KIN_COUNT];
    for (size_t i = 0; i < count; i++) {
        const float *row = rows + group->sensors[i] * steps;
        for (size_t j = i; j < count; j++)
            covariance[i][j] = dot(row, rows + group->sensors[j] * steps, steps) / (double)steps;
        covariance[i][i] = covariance[i][i] * (1 + damping) + 1e-6;
        inverse[i][i] = 1;
        with_own[i] = dot(row, rows + sensor * steps, steps) / (double)steps;
    }
    if (count == 0 || LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'L', (int)count, (int)count,
                                         covariance[0], KIN_COUNT, inverse[0], KIN_COUNT) != 0)
        return;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count; j++) {
            regression->precision[i][j] = (float)inverse[i][j];
            regression->weights[i] += (float)(inverse[i][j] * with_own[j]);
        }
}

static void search_all(struct search *search, const struct series *series, struct kin *kin)
{
    size_t sensors = search->sensors;
    for (size_t i = 0; i < sensors; i++) {
        kin[i] = (struct kin){.mean = mean_of(series_values(series, i), series->steps)};
        prepare(search, series, i, kin[i].mean);
    }
    for (size_t i = 0; i < sensors; i++) {
        size_t rows = sensors - i < ROWS_AT_ONCE ? sensors - i : ROWS_AT_ONCE;
        if (i % ROWS_AT_ONCE == 0)
            cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)rows, (int)sensors, FOLDED, 1,
                        search->folded + i * FOLDED, FOLDED, search->folded, FOLDED, 0,
                        search->scores, (int)sensors);
        choose(search, i, search->scores + i % ROWS_AT_ONCE * sensors, &kin[i]);
        regress(search->departures, search->steps, i, &kin[i].alike, &kin[i].departures);
        regress(search->levels, search->steps, i, &kin[i].alike, &kin[i].levels);
    }
}

bool kin_find(const struct series *series, struct kin *kin)
{
    size_t sensors = series->sensors;
    size_t cells = sensors * series->steps;
    float *numbers = calloc(3 * cells + sensors * (2 + FOLDED + ROWS_AT_ONCE) + 1, sizeof *numbers);
    if (!numbers)
        return false;
    struct search search = {.sensors = sensors,
                            .steps = series->steps,
                            .departures = numbers,
                            .levels = numbers + cells,
                            .changes = numbers + 2 * cells,
                            .departure_lengths = numbers + 3 * cells};
    search.change_lengths = search.departure_lengths + sensors;
    search.folded = search.change_lengths + sensors;
    search.scores = search.folded + sensors * FOLDED;
    search_all(&search, series, kin);
    free(numbers);
    return true;
}

/* Leaving out a variable is one step of elimination on the inverse, so no system is solved anew. */
static float estimate(const struct kin_regression *whole, const float *values, size_t count)
{
    struct kin_regression reduced;
    const struct kin_regression *own = whole;
    for (size_t out = 0; out < count; out++) {
        if (!isnan(values[out]) || !(own->precision[out][out] > 0))
            continue;
        if (own == whole)
            reduced = *whole;
        own = &reduced;
        float row[KIN_COUNT];
        float weight = reduced.weights[out];
        memcpy(row, reduced.precision[out], sizeof row);
        for (size_t i = 0; i < count; i++) {
            float share = row[i] / row[out];
            reduced.weights[i] -= share * weight;
            for (size_t j = 0; j < KIN_COUNT; j++)
                reduced.precision[i][j] -= share * row[j];
        }
    }
    float sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += own->weights[i] * known_or_zero(values[i]);
    return sum;
}

float kin_departure(const struct kin *all, size_t sensor, const struct series *series, size_t step)
{
    const struct kin_group *group = &all[sensor].alike;
    float values[KIN_COUNT];
    for (size_t i = 0; i < group->count; i++)
        values[i] = series_values(series, group->sensors[i])[step] -
                    series_usual(series, group->sensors[i])[step];
    return estimate(&all[sensor].departures, values, group->count);
}

float kin_level(const struct kin *all, size_t sensor, const struct series *series, size_t step)
{
    const struct kin_group *group = &all[sensor].alike;
    float values[KIN_COUNT];
    for (size_t i = 0; i < group->count; i++)
        values[i] = series_values(series, group->sensors[i])[step] - all[group->sensors[i]].mean;
    return all[sensor].mean + estimate(&all[sensor].levels, values, group->count);
}
