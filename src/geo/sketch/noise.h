/* How noisy one sensor was in one period. A slot whose count is 0 had no reading. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The root mean square of the noise, with spikes counted as such. */
double noise_jitter(const double *values, const uint8_t *counts, size_t slots);

/* An error that need lose nothing but noise. Spikes do not count, since one period cannot tell
 * whether they come again in each. The values must have a mean of 0. */
double noise_harmless_error(const double *values, const uint8_t *counts, size_t slots);
