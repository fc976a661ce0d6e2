#include "geo/sketch/present.h"

#include "base/array.h"
#include "geo/sketch/regression.h"

#include <math.h>
#include <stdlib.h>

enum {
    NOW = PRESENT_STEPS - 1,
};

struct frame_reader {
    struct present *present;
    size_t step;
};

static float to_scale(const struct sensor_manner *manner, double value)
{
    return (float)((value - manner->origin) / manner->unit);
}

static void take_reading(void *context, ptrdiff_t row, struct reading reading)
{
    const struct frame_reader *reader = context;
    struct present *present = reader->present;
    if (row >= 0) {
        series_values(&present->series, (size_t)row)[reader->step] =
            to_scale(&present->dynamics->manners[row], reading.value);
        present->is_heard[row] = true;
        if (reader->step == NOW)
            present->raw[row] = reading.value;
    } else if (reader->step == NOW) {
        present->failed |= !ARRAY_RESERVE(present->strangers, present->stranger_capacity,
                                          present->stranger_count + 1);
        if (!present->failed)
            present->strangers[present->stranger_count++] = reading;
    }
}

static float usual_on_scale(const struct dynamics *dynamics, size_t sensor, struct moment moment)
{
    return to_scale(&dynamics->manners[sensor],
                    dynamics_profile(dynamics, sensor, moment.kind).usual[moment.slot]);
}

bool present_open(struct present *present, const struct dynamics *dynamics,
                  const struct moment moments[PRESENT_STEPS],
                  const struct frame_of_readings *const frames[PRESENT_STEPS])
{
    size_t sensors = dynamics->roster->count;
    size_t cells = sensors * PRESENT_STEPS;
    *present =
        (struct present){.dynamics = dynamics,
                         .now = moments[NOW],
                         .series = {malloc((cells + 1) * sizeof(float)),
                                    malloc((cells + 1) * sizeof(float)), sensors, PRESENT_STEPS},
                         .raw = malloc((sensors + 1) * sizeof(double)),
                         .is_heard = calloc(sensors + 1, sizeof(bool)),
                         .ahead = malloc((sensors + 1) * sizeof(float))};
    if (!present->series.values || !present->series.usual || !present->raw || !present->is_heard ||
        !present->ahead)
        return false;
    for (size_t sensor = 0; sensor < sensors; sensor++) {
        present->raw[sensor] = NAN;
        for (size_t step = 0; step < PRESENT_STEPS; step++) {
            series_values(&present->series, sensor)[step] = NAN;
            series_usual(&present->series, sensor)[step] =
                usual_on_scale(dynamics, sensor, moments[step]);
        }
    }
    for (size_t step = 0; step < PRESENT_STEPS; step++)
        if (frames[step])
            frame_visit(frames[step], dynamics->roster, take_reading,
                        &(struct frame_reader){present, step});
    return !present->failed;
}

void present_close(struct present *present)
{
    free(present->series.values);
    free(present->series.usual);
    free(present->raw);
    free(present->strangers);
    free(present->is_heard);
    free(present->ahead);
}

/* A linear model knows no bounds, and would give a speed under 0. So an estimate stays within what
 * the sensor has read, lately or in its history, and what is usual. */
static float bounded(const struct present *present, size_t sensor, float estimate, float usual)
{
    const float *values = series_values(&present->series, sensor);
    float least = fminf(present->dynamics->manners[sensor].least, usual);
    float most = fmaxf(present->dynamics->manners[sensor].most, usual);
    for (size_t step = 0; (estimate < least || estimate > most) && step < PRESENT_STEPS; step++) {
        least = fminf(least, values[step]);
        most = fmaxf(most, values[step]);
    }
    return estimate < least ? least : estimate > most ? most : estimate;
}

static float likely_now(const struct present *present, size_t sensor)
{
    return bounded(present, sensor,
                   dynamics_estimate(present->dynamics, &present->series, sensor, NOW),
                   series_usual(&present->series, sensor)[NOW]);
}

static double from_scale(const struct sensor_manner *manner, float value)
{
    return (double)value * manner->unit + manner->origin;
}

double anomaly_score(struct profile profile, size_t slot, double value)
{
    return (value - profile.usual[slot]) / profile.spread[slot];
}

struct refined present_refine(const struct present *present, size_t sensor)
{
    const struct sensor_manner *manner = &present->dynamics->manners[sensor];
    struct profile profile = dynamics_profile(present->dynamics, sensor, present->now.kind);
    double raw = present->raw[sensor];
    double likely = from_scale(manner, likely_now(present, sensor));
    double smoothed = isnan(likely) ? raw : raw - manner->noise_share * (raw - likely);
    return (struct refined){raw, profile.usual[present->now.slot], isnan(raw) ? likely : raw,
                            isnan(raw) ? likely : smoothed,
                            anomaly_score(profile, present->now.slot, raw)};
}

/* In a gap, the departure from the usual runs straight between those on its two sides. */
static void bridge(float *values, float *usual)
{
    for (size_t step = NOW; step-- > 0;)
        usual[step] = isnan(usual[step]) ? usual[step + 1] : usual[step];
    for (size_t step = NOW, after = NOW; step-- > 0; after = step) {
        size_t before = step;
        while (before > 0 && isnan(values[before]))
            before--;
        float late = values[after] - usual[after];
        float early = isnan(values[before]) ? late : values[before] - usual[before];
        if (isnan(values[step]))
            values[step] = usual[step] + late + (early - late) / (float)(after - before);
    }
}

void present_complete(struct present *present)
{
    struct series *series = &present->series;
    for (size_t i = 0; i < series->sensors; i++)
        present->ahead[i] =
            isnan(present->raw[i]) ? likely_now(present, i) : series_values(series, i)[NOW];
    for (size_t i = 0; i < series->sensors; i++) {
        series_values(series, i)[NOW] = present->ahead[i];
        bridge(series_values(series, i), series_usual(series, i));
    }
}

void present_forecast(struct present *present, size_t steps, struct moment then, double *values)
{
    const struct dynamics *dynamics = present->dynamics;
    const float *weights = dynamics_horizon(dynamics, steps);
    for (size_t i = 0; i < present->series.sensors; i++)
        present->ahead[i] = usual_on_scale(dynamics, i, then);
    for (size_t i = 0; i < present->series.sensors; i++) {
        float clues[FORECAST_CLUES];
        values[i] = NAN;
        if (!weights || !present->is_heard[i])
            continue;
        clues_to_forecast(dynamics->kin, &present->series, i, NOW, present->ahead, 1, clues);
        float forecast = present->ahead[i] + regression_apply(weights, clues, FORECAST_CLUES);
        values[i] =
            from_scale(&dynamics->manners[i], bounded(present, i, forecast, present->ahead[i]));
    }
}
