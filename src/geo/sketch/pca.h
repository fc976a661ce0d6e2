/* Principal components of a matrix with a row for each sensor and a column for each slot. */
#pragma once

#include "base/error.h"

struct matrix {
    double *cells; /* row by row */
    size_t rows, columns;
};

/* The matrix is near the product of `loadings` and `shapes`, whose rows have length 1. */
struct components {
    size_t rank;      /* the strongest comes first */
    double *loadings; /* rows by rank */
    double *shapes;   /* rank by columns */
};

/* It finds fewer than `rank` if the matrix has no more. Free them whatever the outcome. */
enum status pca_find(struct matrix matrix, size_t rank, struct components *found,
                     struct error *error);
/* The same, but rows far larger or smaller than the middle one count as much as that does. `sizes`
 * gets what each was divided by to that end. The loadings are of the rows as they are. */
enum status pca_find_for_all(struct matrix matrix, size_t rank, double *sizes,
                             struct components *found, struct error *error);
void components_free(struct components *components);

/* Puts a guess in each cell that is NaN: what the other rows make likely, bent to meet the row's
 * own values on both sides. Each row must have a value. */
enum status pca_fill_gaps(struct matrix matrix, struct error *error);
