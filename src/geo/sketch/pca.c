#include "geo/sketch/pca.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    GUESSING_RANK = 10,
    GUESSING_ROUNDS = 4,
    UNLIKE_SIZE = 8, /* times larger or smaller */
    MOST_OCTAVES = 100,
};

/* An eigenvalue this far under the first is rounding. */
static const double least_strength = 1e-15;

void components_free(struct components *components)
{
    free(components->loadings);
    free(components->shapes);
    *components = (struct components){0};
}

/* The strongest eigenvectors of the products of the matrix's shorter side, as rows, weakest first.
 * That is many times faster than an SVD of the whole. */
static enum status find_eigenvectors(struct matrix matrix, int rank, double *vectors,
                                     double *strengths, struct error *error)
{
    bool is_wide = matrix.rows < matrix.columns;
    int side = (int)(is_wide ? matrix.rows : matrix.columns);
    double *products = calloc((size_t)side * (size_t)side, sizeof *products);
    lapack_int *support = calloc(2 * (size_t)side, sizeof *support);
    lapack_int found = 0;
    lapack_int outcome = LAPACK_WORK_MEMORY_ERROR;
    if (products && support) {
        cblas_dsyrk(CblasRowMajor, CblasUpper, is_wide ? CblasNoTrans : CblasTrans, side,
                    (int)(is_wide ? matrix.columns : matrix.rows), 1, matrix.cells,
                    (int)matrix.columns, 0, products, side);
        outcome =
            LAPACKE_dsyevr(LAPACK_COL_MAJOR, 'V', 'I', 'L', side, products, side, 0, 0,
                           side - rank + 1, side, 0, &found, strengths, vectors, side, support);
    }
    free(products);
    free(support);
    if (outcome == LAPACK_WORK_MEMORY_ERROR)
        return error_no_memory(error);
    return outcome == 0 && found == rank
               ? STATUS_OK
               : error_set(error, STATUS_INVALID, "LAPACK found no principal components (%d)",
                           (int)outcome);
}

static void take_shapes(struct matrix matrix, const double *vectors, const double *strengths,
                        size_t rank, struct components *found)
{
    int columns = (int)matrix.columns;
    for (size_t k = rank; k-- > 0;) {
        if (!(strengths[k] > least_strength * strengths[rank - 1]))
            break;
        double *shape = found->shapes + found->rank++ * matrix.columns;
        if (matrix.rows >= matrix.columns)
            memcpy(shape, vectors + k * matrix.columns, matrix.columns * sizeof *shape);
        else
            cblas_dgemv(CblasRowMajor, CblasTrans, (int)matrix.rows, columns,
                        1 / sqrt(strengths[k]), matrix.cells, columns, vectors + k * matrix.rows, 1,
                        0, shape, 1);
    }
}

static void project(struct matrix matrix, struct components *components)
{
    int columns = (int)matrix.columns;
    int rank = (int)components->rank;
    if (rank > 0)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)matrix.rows, rank, columns, 1,
                    matrix.cells, columns, components->shapes, columns, 0, components->loadings,
                    rank);
}

enum status pca_find(struct matrix matrix, size_t rank, struct components *found,
                     struct error *error)
{
    size_t side = matrix.rows < matrix.columns ? matrix.rows : matrix.columns;
    rank = rank < side ? rank : side;
    *found = (struct components){0, calloc(matrix.rows * rank + 1, sizeof(double)),
                                 calloc(rank * matrix.columns + 1, sizeof(double))};
    double *vectors = calloc(rank * side + 1, sizeof *vectors);
    double *strengths = calloc(side + 1, sizeof *strengths);
    enum status status = found->loadings && found->shapes && vectors && strengths
                             ? STATUS_OK
                             : error_no_memory(error);
    if (!status && rank > 0)
        status = find_eigenvectors(matrix, (int)rank, vectors, strengths, error);
    if (!status) {
        take_shapes(matrix, vectors, strengths, rank, found);
        project(matrix, found);
    }
    free(vectors);
    free(strengths);
    return status;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sizes are powers of two, so that dividing by them can be undone exactly. */
static bool find_sizes(struct matrix matrix, double *sizes)
{
    double *lengths = malloc((matrix.rows + 1) * sizeof *lengths);
    size_t moving = 0;
    if (!lengths)
        return false;
    for (size_t row = 0; row < matrix.rows; row++) {
        const double *cells = matrix.cells + row * matrix.columns;
        bool moves = false; /* what is left of a constant is its mean's rounding */
        for (size_t i = 1; !moves && i < matrix.columns; i++)
            moves = cells[i] != cells[0];
        sizes[row] = moves ? cblas_dnrm2((int)matrix.columns, cells, 1) : 0;
        if (sizes[row] > 0)
            lengths[moving++] = sizes[row];
    }
    qsort(lengths, moving, sizeof *lengths, compare_doubles);
    for (size_t row = 0; row < matrix.rows; row++) {
        double octaves = sizes[row] > 0 ? log2(sizes[row]) - log2(lengths[moving / 2]) : 0;
        sizes[row] = fabs(octaves) > log2(UNLIKE_SIZE)
                         ? exp2(round(fmin(fmax(octaves, -MOST_OCTAVES), MOST_OCTAVES)))
                         : 1;
    }
    free(lengths);
    return true;
}

enum status pca_find_for_all(struct matrix matrix, size_t rank, double *sizes,
                             struct components *found, struct error *error)
{
    int columns = (int)matrix.columns;
    *found = (struct components){0};
    if (!find_sizes(matrix, sizes))
        return error_no_memory(error);
    for (size_t row = 0; row < matrix.rows; row++)
        cblas_dscal(columns, 1 / sizes[row], matrix.cells + row * matrix.columns, 1);
    enum status status = pca_find(matrix, rank, found, error);
    for (size_t row = 0; !status && row < matrix.rows; row++) {
        cblas_dscal(columns, sizes[row], matrix.cells + row * matrix.columns, 1);
        cblas_dscal((int)found->rank, sizes[row], found->loadings + row * found->rank, 1);
    }
    return status;
}

/* Across each gap, the row's distance from `likely` runs straight from one side to the other. */
static void bridge(double *row, const bool *missing, const double *likely, size_t count)
{
    for (size_t first = 0, end = 0; first < count; first = end + 1) {
        for (end = first; end < count && missing[end];)
            end++;
        size_t left = first > 0 ? first - 1 : end;
        size_t right = end < count ? end : left;
        if (end == first || left >= count)
            continue;
        double before = row[left] - likely[left];
        double slope = (row[right] - likely[right] - before) / (double)(end - first + 1);
        for (size_t i = first; i < end; i++)
            row[i] = likely[i] + before + slope * (double)(i - first + 1);
    }
}

static void centre(struct matrix from, struct matrix to)
{
    for (size_t i = 0; i < from.rows * from.columns; i += from.columns) {
        double sum = 0;
        for (size_t j = i; j < i + from.columns; j++)
            sum += from.cells[j];
        for (size_t j = i; j < i + from.columns; j++)
            to.cells[j] = from.cells[j] - sum / (double)from.columns;
    }
}

static void bridge_all(struct matrix matrix, const bool *missing, struct matrix likely)
{
    for (size_t row = 0, i = 0; row < matrix.rows; row++, i += matrix.columns)
        bridge(matrix.cells + i, missing + i, likely.cells + i, matrix.columns);
}

static enum status guess(struct matrix matrix, const bool *missing, struct matrix likely,
                         struct error *error)
{
    /* More components than this would only repeat the first guess. */
    size_t rank = ((matrix.rows < matrix.columns ? matrix.rows : matrix.columns) + 2) / 4;
    struct components components;
    bridge_all(matrix, missing, likely);
    centre(matrix, likely);
    enum status status =
        pca_find(likely, rank < GUESSING_RANK ? rank : GUESSING_RANK, &components, error);
    for (int round = 0; !status && components.rank > 0 && round < GUESSING_ROUNDS; round++) {
        centre(matrix, likely);
        project(likely, &components);
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)matrix.rows,
                    (int)matrix.columns, (int)components.rank, 1, components.loadings,
                    (int)components.rank, components.shapes, (int)matrix.columns, 0, likely.cells,
                    (int)matrix.columns);
        bridge_all(matrix, missing, likely);
    }
    components_free(&components);
    return status;
}

enum status pca_fill_gaps(struct matrix matrix, struct error *error)
{
    size_t count = matrix.rows * matrix.columns;
    bool *missing = calloc(matrix.rows + 1, matrix.columns * sizeof *missing);
    if (!missing)
        return error_no_memory(error);
    bool has_gaps = false;
    for (size_t i = 0; i < count; i++) {
        missing[i] = isnan(matrix.cells[i]);
        has_gaps |= missing[i];
    }
    struct matrix likely = matrix;
    likely.cells = has_gaps ? calloc(matrix.rows, matrix.columns * sizeof *likely.cells) : NULL;
    enum status status = !has_gaps      ? STATUS_OK
                         : likely.cells ? guess(matrix, missing, likely, error)
                                        : error_no_memory(error);
    free(likely.cells);
    free(missing);
    return status;
}
