#include "geo/sketch/clues.h"

#include "base/array.h"

#include <assert.h>
#include <math.h>

static void multiply(const float *plain, size_t plain_count, const float *gates, size_t gate_count,
                     float *clues)
{
    for (size_t i = 0; i < gate_count; i++)
        for (size_t j = 0; j < plain_count; j++)
            *clues++ = gates[i] * plain[j];
}

/* The last step before `step` that has a value, back to `first`; else `step`. */
static size_t last_known(const float *values, const float *usual, size_t first, size_t step)
{
    for (size_t at = step; at-- > first;)
        if (!isnan(values[at] - usual[at]))
            return at;
    return step;
}

void clues_to_fill(const struct kin *kin, const struct series *series, size_t sensor, size_t step,
                   float clues[FILL_CLUES])
{
    const float *values = series_values(series, sensor);
    const float *usual = series_usual(series, sensor);
    size_t first = step - SKETCH_LOOK_BACK;
    size_t last = last_known(values, usual, first, step);
    float now = usual[step];
    float plain[9] = {kin_departure(kin, sensor, series, step),
                      kin_level(kin, sensor, series, step) - now, now, 1};
    if (last < step) {
        size_t second = last_known(values, usual, first, last);
        size_t third = last_known(values, usual, first, second);
        plain[4] = values[last] - now;
        plain[5] = (values[second] + values[third]) / 2 - now;
        plain[6] = usual[last] - now;
        plain[7] = kin_departure(kin, sensor, series, last);
        plain[8] = kin_level(kin, sensor, series, last) - now;
    }
    float age = last < step ? logf((float)(step - last)) / logf(SKETCH_LOOK_BACK) : 1;
    const float gates[] = {1, age, age * age, last == step ? 1 : 0};
    static_assert(COUNT_OF(plain) * COUNT_OF(gates) == FILL_CLUES, "one for each pair");
    multiply(plain, COUNT_OF(plain), gates, COUNT_OF(gates), clues);
}

/* Over the steps from `first` up to `end` before `now`. */
static inline float mean_before(const float *now, int first, int end)
{
    float sum = 0;
    for (int back = first; back < end; back++)
        sum += now[-back];
    return sum / (float)(end - first);
}

struct group_state {
    float level, departure, recent_change, earlier_change, usual_change;
};

static struct group_state state_of(const struct kin_group *group, const struct series *series,
                                   size_t step, const float *ahead, size_t stride)
{
    struct group_state state = {0};
    for (size_t i = 0; i < group->count; i++) {
        const float *now = series_values(series, group->sensors[i]) + step;
        float usual = series_usual(series, group->sensors[i])[step];
        float usual_change = ahead[group->sensors[i] * stride] - usual;
        float recent_change = *now - mean_before(now, 1, 3);
        float earlier_change = *now - mean_before(now, 3, 7);
        if (isnan(usual_change + recent_change + earlier_change))
            continue;
        state.level += group->shares[i] * *now;
        state.departure += group->shares[i] * (*now - usual);
        state.recent_change += group->shares[i] * recent_change;
        state.earlier_change += group->shares[i] * earlier_change;
        state.usual_change += group->shares[i] * usual_change;
    }
    return state;
}

/* Into -1 to 1, much as tanh does at several times the cost. */
static float squash(float value)
{
    return value / sqrtf(1 + value * value);
}

static float restlessness(const float *now)
{
    const int steps = 6;
    float squares = 0;
    for (int back = 0; back < steps; back++)
        squares += (now[-back] - now[-back - 1]) * (now[-back] - now[-back - 1]);
    return sqrtf(squares / (float)steps);
}

void clues_to_forecast(const struct kin *kin, const struct series *series, size_t sensor,
                       size_t step, const float *ahead, size_t stride, float clues[FORECAST_CLUES])
{
    const float *now = series_values(series, sensor) + step;
    const float *usual = series_usual(series, sensor) + step;
    float then = ahead[sensor * stride];
    struct group_state alike = state_of(&kin[sensor].alike, series, step, ahead, stride);
    struct group_state leaders = state_of(&kin[sensor].leaders, series, step, ahead, stride);
    const int end = FORECAST_LOOK_BACK + 1;
    const float plain[] = {1,
                           *now,
                           *now - then,
                           then - *usual,
                           now[-1] - *now,
                           mean_before(now, 2, 4) - *now,
                           mean_before(now, 4, 8) - *now,
                           mean_before(now, 8, end) - *now,
                           mean_before(now, 1, end) - mean_before(usual, 1, end),
                           alike.level,
                           alike.departure,
                           alike.recent_change,
                           alike.earlier_change,
                           alike.usual_change,
                           leaders.level,
                           leaders.recent_change,
                           leaders.earlier_change};
    const float gates[] = {1,
                           squash(*now / 2),
                           squash(then / 2),
                           squash(alike.level / 2),
                           squash(2 * fabsf(then - *usual)),
                           squash(2 * restlessness(now))};
    static_assert(COUNT_OF(plain) * COUNT_OF(gates) == FORECAST_CLUES, "one for each pair");
    multiply(plain, COUNT_OF(plain), gates, COUNT_OF(gates), clues);
}
