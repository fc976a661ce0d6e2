#include "geo/sketch/noise.h"

#include <math.h>
#include <stdbool.h>

enum {
    LEAST_BENDS = 16, /* fewer cannot tell noise from shape */
    TRIMMINGS = 3,
    SPIKE_IN_BENDS = 4,
};

/* White noise bends by twice its root mean square on average, so this is one and a half of that. */
static const double share_of_bend = 0.75;
static const double share_of_departure = 0.02;

static bool ends_triple(const uint8_t *counts, size_t slot)
{
    return counts[slot] && counts[slot - 1] && counts[slot - 2];
}

/* Noise makes one change and the next go opposite ways, by its variance on average. */
double noise_jitter(const double *values, const uint8_t *counts, size_t slots)
{
    double sum = 0;
    size_t triples = 0;
    for (size_t i = 2; i < slots; i++)
        if (ends_triple(counts, i)) {
            sum -= (values[i] - values[i - 1]) * (values[i - 1] - values[i - 2]);
            triples++;
        }
    return sum > 0 ? sqrt(sum / (double)triples) : 0;
}

static double mean_bend(const double *values, const uint8_t *counts, size_t slots, double most)
{
    double sum = 0;
    size_t bends = 0;
    for (size_t i = 2; i < slots; i++) {
        double bend = fabs(values[i] - 2 * values[i - 1] + values[i - 2]);
        if (ends_triple(counts, i) && bend <= most) {
            sum += bend;
            bends++;
        }
    }
    return bends >= LEAST_BENDS ? sum / (double)bends : 0;
}

double noise_harmless_error(const double *values, const uint8_t *counts, size_t slots)
{
    double bend = INFINITY;
    double departures = 0;
    for (int round = 0; round <= TRIMMINGS; round++)
        bend = mean_bend(values, counts, slots, SPIKE_IN_BENDS * bend);
    for (size_t i = 0; i < slots; i++)
        departures += fabs(values[i]);
    return fmax(share_of_bend * bend, share_of_departure * departures / (double)slots);
}
