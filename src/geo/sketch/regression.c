#include "geo/sketch/regression.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIDE = REGRESSION_MAX_FEATURES + 1, /* the target is a last column */
    BATCH = 512,
    LEAST_EXAMPLES = 8, /* in each half */
};

/* For each example, on features of a size near 1. */
static const double ridges[] = {1e-4, 1e-3, 1e-2, 1e-1, 1, 10};

struct half {
    size_t count, waiting;
    double batch[BATCH * SIDE];
    double products[SIDE * SIDE]; /* the upper triangle */
};

struct regression {
    size_t side;
    struct half halves[2];
    double system[SIDE * SIDE];
};

struct regression *regression_create(size_t feature_count)
{
    struct regression *regression = calloc(1, sizeof *regression);
    if (regression)
        regression->side = feature_count + 1;
    return regression;
}

void regression_destroy(struct regression *regression)
{
    free(regression);
}

static void flush(struct half *half, int side)
{
    if (half->waiting)
        cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, side, (int)half->waiting, 1, half->batch,
                    side, 1, half->products, side);
    half->count += half->waiting;
    half->waiting = 0;
}

void regression_add(struct regression *regression, bool half, const float *features, float target)
{
    struct half *own = &regression->halves[half];
    double *example = own->batch + own->waiting * regression->side;
    double sum = target;
    for (size_t i = 0; i + 1 < regression->side; i++) {
        example[i] = features[i];
        sum += example[i];
    }
    example[regression->side - 1] = target;
    own->waiting += isfinite(sum) != 0;
    if (own->waiting == BATCH)
        flush(own, (int)regression->side);
}

/* From the halves `first` to `last`. The weights end with -1, for the target. */
static bool fit(struct regression *regression, size_t first, size_t last, double ridge,
                double *weights)
{
    size_t side = regression->side;
    double *system = regression->system;
    memset(system, 0, side * side * sizeof *system);
    for (size_t half = first; half <= last; half++) {
        cblas_daxpy((int)(side * side), 1, regression->halves[half].products, 1, system, 1);
        for (size_t i = 0; i < side; i++)
            system[i * side + i] += ridge * (double)regression->halves[half].count;
    }
    for (size_t i = 0; i < side; i++)
        weights[i] = i + 1 < side ? system[i * side + side - 1] : -1;
    return LAPACKE_dposv(LAPACK_COL_MAJOR, 'L', (int)side - 1, 1, system, (int)side, weights,
                         (int)side) == 0;
}

static double cross_error(struct regression *regression, double ridge)
{
    int side = (int)regression->side;
    double weights[SIDE];
    double product[SIDE];
    double squares = 0;
    for (size_t half = 0; half < 2; half++) {
        if (!fit(regression, half, half, ridge, weights))
            return INFINITY;
        cblas_dsymv(CblasRowMajor, CblasUpper, side, 1, regression->halves[1 - half].products, side,
                    weights, 1, 0, product, 1);
        squares += cblas_ddot(side, weights, 1, product, 1);
    }
    return squares;
}

bool regression_solve(struct regression *regression, float *weights)
{
    for (size_t half = 0; half < 2; half++) {
        flush(&regression->halves[half], (int)regression->side);
        if (regression->halves[half].count < LEAST_EXAMPLES)
            return false;
    }
    double best = ridges[0];
    double least = INFINITY;
    for (size_t i = 0; i < sizeof ridges / sizeof *ridges; i++) {
        double squares = cross_error(regression, ridges[i]);
        best = squares < least ? ridges[i] : best;
        least = fmin(squares, least);
    }
    double found[SIDE];
    if (!fit(regression, 0, 1, best, found))
        return false;
    for (size_t i = 0; i + 1 < regression->side; i++)
        weights[i] = (float)found[i];
    return true;
}

float regression_apply(const float *weights, const float *features, size_t count)
{
    return cblas_sdot((int)count, weights, 1, features, 1);
}
