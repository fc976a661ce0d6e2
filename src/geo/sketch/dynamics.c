#include "geo/sketch/dynamics.h"

#include "base/array.h"
#include "base/field.h"
#include "geo/sketch/regression.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* It learns from the last periods that fit in both, and from two at least. */
    LESSON_MAX_STEPS = 4096,
    LESSON_MAX_CELLS = 8 * 1000 * 1000,
    MAX_EXAMPLES = 160 * 1000,
    NOISE_SAMPLES = 128,    /* for each sensor */
    QUARTILE_SAMPLES = 256, /* the same */
    /* The gaps that it practises on: how far apart they start, and how long they may be. */
    PRACTICE_EVERY = 80,
    PRACTICE_LENGTH = SKETCH_LOOK_BACK + 8,
};

static const float most_noise_share = 0.8F;
static const float most_growth_of_unit = 8;

/* The last periods, end to end. */
struct lesson {
    size_t first; /* in the history */
    struct series series;
    float *jitters;
};

/* Chance that is the same each time, from 0 up to 1. */
static double chance(uint64_t first, uint64_t second)
{
    return (double)(hash_mix(hash_mix(hash_mix(first, 1), second), 2) >> 11) * 0x1p-53;
}

/* A sketch has lost its readings' noise, and a model that never saw noise would trust them too
 * much. So as much is put back. */
static void add_noise(float *values, size_t count, size_t sensor, double size)
{
    for (size_t i = 0; i < count; i++)
        values[i] += (float)(size * sqrt(12) * (chance(sensor, i) - 0.5));
}

static bool recollect(struct dynamics *dynamics, struct lesson *lesson, size_t sensor)
{
    struct series *series = &lesson->series;
    struct recollection past = {lesson->first, series_values(series, sensor),
                                series_usual(series, sensor), 0, 0};
    for (size_t i = 0; i < series->steps; i++)
        past.values[i] = past.usual[i] = NAN;
    for (enum day_kind kind = 0; kind < DAY_KINDS; kind++)
        if (!history_profile(dynamics->history, roster_name(dynamics->roster, sensor), kind,
                             dynamics_profile(dynamics, sensor, kind), &past))
            return false;
    double periods = (double)(dynamics->history.count - lesson->first);
    add_noise(past.values, series->steps, sensor, sqrt(past.residual / periods));
    lesson->jitters[sensor] = (float)sqrt(past.jitter / periods);
    return true;
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* A scale starts at the upper quartile, which on a road is the speed of free flow. */
static struct sensor_manner measure(const float *values, size_t count)
{
    float samples[QUARTILE_SAMPLES];
    struct sensor_manner manner = {.least = INFINITY, .most = -INFINITY};
    size_t sampled = 0;
    size_t known = 0;
    double mean = 0;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i]))
            continue;
        double before = values[i] - mean;
        mean += before / (double)++known;
        squares += before * (values[i] - mean);
        manner.least = values[i] < manner.least ? values[i] : manner.least;
        manner.most = values[i] > manner.most ? values[i] : manner.most;
        if (i * QUARTILE_SAMPLES >= sampled * count)
            samples[sampled++] = values[i];
    }
    qsort(samples, sampled, sizeof *samples, compare_floats);
    manner.origin = sampled ? samples[sampled * 3 / 4] : 0;
    manner.unit = known ? (float)sqrt(squares / (double)known) : 0;
    return manner;
}

static void put_on_scales(const struct dynamics *dynamics, struct series *series)
{
    for (size_t i = 0; i < series->sensors; i++) {
        const struct sensor_manner *manner = &dynamics->manners[i];
        for (size_t j = i * series->steps; j < (i + 1) * series->steps; j++) {
            series->values[j] = (series->values[j] - manner->origin) / manner->unit;
            series->usual[j] = (series->usual[j] - manner->origin) / manner->unit;
        }
    }
}

static bool moves(const struct sensor_manner *manner)
{
    return manner->unit > 1e-6F * fabsf(manner->origin);
}

/* No unit is under the middle one, or a quiet sensor's noise would count as much as a jam. But
 * one that is far smaller measures something else, and would drown in the others' terms. */
static bool find_scales(struct dynamics *dynamics, const struct series *series)
{
    float *units = malloc((series->sensors + 1) * sizeof *units);
    if (!units)
        return false;
    size_t moving = 0;
    for (size_t i = 0; i < series->sensors; i++) {
        dynamics->manners[i] = measure(series_values(series, i), series->steps);
        if (moves(&dynamics->manners[i]))
            units[moving++] = dynamics->manners[i].unit;
    }
    qsort(units, moving, sizeof *units, compare_floats);
    for (size_t i = 0; i < series->sensors; i++) {
        struct sensor_manner *manner = &dynamics->manners[i];
        float most = moves(manner) ? most_growth_of_unit * manner->unit : INFINITY;
        manner->unit = fminf(fmaxf(manner->unit, moving ? units[moving / 2] : 1), most);
        manner->least = (manner->least - manner->origin) / manner->unit;
        manner->most = (manner->most - manner->origin) / manner->unit;
    }
    free(units);
    return true;
}

/* Close it whatever the outcome. It also sets the profiles, the same each time. */
static bool lesson_open(struct dynamics *dynamics, struct lesson *lesson, bool is_first)
{
    size_t sensors = dynamics->roster->count;
    size_t steps = LESSON_MAX_CELLS / (sensors + 1);
    size_t periods = (steps < LESSON_MAX_STEPS ? steps : LESSON_MAX_STEPS) / dynamics->slots;
    periods = periods < 2 ? 2 : periods;
    periods = periods < dynamics->history.count ? periods : dynamics->history.count;
    steps = periods * dynamics->slots;
    float *numbers = malloc((2 * sensors * steps + sensors + 1) * sizeof *numbers);
    *lesson = (struct lesson){.first = dynamics->history.count - periods, .series.values = numbers};
    if (!numbers)
        return false;
    lesson->series = (struct series){numbers, numbers + sensors * steps, sensors, steps};
    lesson->jitters = numbers + 2 * sensors * steps;
    for (size_t i = 0; i < sensors; i++)
        if (!recollect(dynamics, lesson, i))
            return false;
    if (is_first && !find_scales(dynamics, &lesson->series))
        return false;
    put_on_scales(dynamics, &lesson->series);
    return true;
}

static void lesson_close(struct lesson *lesson)
{
    free(lesson->series.values);
}

/* Examples in one stretch of time are much alike, so the halves take turns by long stretches. */
static bool half_of(const struct series *series, size_t step)
{
    return step * 6 / series->steps % 2;
}

static void cut_gaps(float *values, size_t count, size_t sensor)
{
    for (size_t step = 0; step < count; step++) {
        if (chance(sensor + SKETCH_MAX_SENSORS, step) * PRACTICE_EVERY >= 1)
            continue;
        size_t length = 1 + (size_t)(chance(step, sensor) * PRACTICE_LENGTH);
        for (size_t i = step; i < count && i < step + length; i++)
            values[i] = NAN;
    }
}

static bool learn_to_fill(struct dynamics *dynamics, const struct series *series)
{
    size_t cells = series->sensors * series->steps;
    struct series cut = *series;
    cut.values = malloc((cells + 1) * sizeof *cut.values);
    struct regression *regression = regression_create(FILL_CLUES);
    bool fits = cut.values && regression;
    for (size_t i = 0; fits && i < series->sensors; i++) {
        memcpy(series_values(&cut, i), series_values(series, i), series->steps * sizeof(float));
        cut_gaps(series_values(&cut, i), series->steps, i);
    }
    /* A few of the values that are there, too: smoothing asks what they were likely to be. */
    double share = (double)MAX_EXAMPLES / (double)(cells + 1);
    for (size_t cell = 0; fits && cell < cells; cell++) {
        size_t step = cell % series->steps;
        float target = series->values[cell] - series->usual[cell];
        float clues[FILL_CLUES];
        if (step < SKETCH_LOOK_BACK || isnan(target) ||
            chance(cell, 0) >= share * (isnan(cut.values[cell]) ? 3 : 0.1))
            continue;
        clues_to_fill(dynamics->kin, &cut, cell / series->steps, step, clues);
        regression_add(regression, half_of(series, step), clues, target);
    }
    dynamics->can_fill = fits && regression_solve(regression, dynamics->fill_weights);
    regression_destroy(regression);
    free(cut.values);
    return fits;
}

/* As in a Kalman filter: the variance of the noise over that of the surprises. */
static float find_noise_share(const struct dynamics *dynamics, const struct lesson *lesson,
                              size_t sensor)
{
    const struct series *series = &lesson->series;
    double squares = 0;
    size_t count = 0;
    for (size_t step = SKETCH_LOOK_BACK; step < series->steps;
         step += series->steps / NOISE_SAMPLES | 1) {
        float surprise =
            series_values(series, sensor)[step] - dynamics_estimate(dynamics, series, sensor, step);
        squares += isnan(surprise) ? 0 : surprise * surprise;
        count += !isnan(surprise);
    }
    double noise = lesson->jitters[sensor] / dynamics->manners[sensor].unit;
    return squares > 0 ? fminf((float)(noise * noise * (double)count / squares), most_noise_share)
                       : 0;
}

static bool learn(struct dynamics *dynamics)
{
    for (size_t i = 0; i < dynamics->history.count; i++) {
        dynamics->roster = roster_unite(dynamics->roster, dynamics->history.blocks[i]->roster);
        if (!dynamics->roster)
            return false;
    }
    if (!dynamics->roster)
        dynamics->roster = roster_read((struct sensor_name){"", 0}, 0);
    if (!dynamics->roster)
        return false;
    size_t sensors = dynamics->roster->count;
    dynamics->profiles = calloc(sensors * DAY_KINDS * 2 * dynamics->slots + 1, sizeof(float));
    dynamics->manners = calloc(sensors + 1, sizeof *dynamics->manners);
    dynamics->kin = calloc(sensors + 1, sizeof *dynamics->kin);
    struct lesson lesson = {0};
    bool fits = dynamics->profiles && dynamics->manners && dynamics->kin &&
                lesson_open(dynamics, &lesson, true) && kin_find(&lesson.series, dynamics->kin) &&
                learn_to_fill(dynamics, &lesson.series);
    for (size_t i = 0; fits && dynamics->can_fill && i < sensors; i++)
        dynamics->manners[i].noise_share = find_noise_share(dynamics, &lesson, i);
    lesson_close(&lesson);
    return fits;
}

struct dynamics *dynamics_learn(struct history history)
{
    struct dynamics *dynamics = calloc(1, sizeof *dynamics);
    if (!dynamics)
        return NULL;
    dynamics->history = history;
    dynamics->slots = rhythm_slots(history.rhythm);
    if (learn(dynamics))
        return dynamics;
    dynamics_destroy(dynamics);
    return NULL;
}

void dynamics_destroy(struct dynamics *dynamics)
{
    if (!dynamics)
        return;
    roster_release(dynamics->roster);
    free(dynamics->profiles);
    free(dynamics->manners);
    free(dynamics->kin);
    free(dynamics->horizons);
    free(dynamics);
}

bool dynamics_is_of(const struct dynamics *dynamics, struct history history)
{
    return dynamics && dynamics->history.blocks == history.blocks &&
           dynamics->history.count == history.count;
}

/* Whether the steps from `first` to `last` follow one another in time, as in the lesson. */
static bool is_unbroken(const struct dynamics *dynamics, const struct lesson *lesson, size_t first,
                        size_t last)
{
    struct block *const *blocks = dynamics->history.blocks + lesson->first;
    for (size_t i = first / dynamics->slots; i < last / dynamics->slots; i++)
        if (blocks[i]->head.end_us != blocks[i + 1]->head.start_us)
            return false;
    return true;
}

static bool learn_horizon(const struct dynamics *dynamics, const struct lesson *lesson,
                          struct horizon_weights *horizon)
{
    const struct series *series = &lesson->series;
    size_t cells = series->sensors * series->steps;
    struct regression *regression = regression_create(FORECAST_CLUES);
    if (!regression)
        return false;
    for (size_t cell = 0; cell < cells; cell++) {
        size_t step = cell % series->steps;
        size_t then = step + horizon->steps;
        float clues[FORECAST_CLUES];
        if (step < FORECAST_LOOK_BACK || then >= series->steps ||
            chance(cell, 1) * (double)cells >= MAX_EXAMPLES ||
            !is_unbroken(dynamics, lesson, step - FORECAST_LOOK_BACK, then))
            continue;
        clues_to_forecast(dynamics->kin, series, cell / series->steps, step, series->usual + then,
                          series->steps, clues);
        regression_add(regression, half_of(series, step), clues,
                       series->values[cell + horizon->steps] -
                           series->usual[cell + horizon->steps]);
    }
    horizon->is_known = regression_solve(regression, horizon->weights);
    regression_destroy(regression);
    return true;
}

static const struct horizon_weights *find_horizon(const struct dynamics *dynamics, size_t steps)
{
    for (size_t i = 0; i < dynamics->horizon_count; i++)
        if (dynamics->horizons[i].steps == steps)
            return &dynamics->horizons[i];
    return NULL;
}

bool dynamics_learn_horizons(struct dynamics *dynamics, const size_t *steps, size_t count)
{
    struct lesson lesson = {0};
    bool fits = true;
    for (size_t i = 0; fits && i < count; i++) {
        struct horizon_weights horizon = {.steps = steps[i]};
        if (find_horizon(dynamics, steps[i]))
            continue;
        fits = (lesson.series.values || lesson_open(dynamics, &lesson, false)) &&
               learn_horizon(dynamics, &lesson, &horizon) &&
               ARRAY_RESERVE(dynamics->horizons, dynamics->horizon_capacity,
                             dynamics->horizon_count + 1);
        if (fits)
            dynamics->horizons[dynamics->horizon_count++] = horizon;
    }
    lesson_close(&lesson);
    return fits;
}

const float *dynamics_horizon(const struct dynamics *dynamics, size_t steps)
{
    const struct horizon_weights *horizon = find_horizon(dynamics, steps);
    return horizon && horizon->is_known ? horizon->weights : NULL;
}

float dynamics_estimate(const struct dynamics *dynamics, const struct series *series, size_t sensor,
                        size_t step)
{
    float clues[FILL_CLUES];
    float usual = series_usual(series, sensor)[step];
    if (!dynamics->can_fill || isnan(usual))
        return usual;
    clues_to_fill(dynamics->kin, series, sensor, step, clues);
    return usual + regression_apply(dynamics->fill_weights, clues, FILL_CLUES);
}
