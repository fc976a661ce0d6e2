/* sightline_closeness(embedding, target, k), by which nearest orders its rows. It is their cosine,
 * as a BIGINT since DuckDB compares those faster;
 * but where the signs of a packed row show that it has no chance against the k best that this
 * thread has met, it is the cosine that they suggest. So a search needs no index beside its table,
 * which could fall behind it. */
#include "base/array.h"
#include "base/tick.h"
#include "db/batch_function.h"
#include "events/identity/likeness.h"
#include "sql/identity/embeddings.h"
#include "sql/identity/functions.h"
#include "sql/identity/packed.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_KEPT = 1000, /* a larger k compares all rows in full */
    PLANES = 8 * SIGNS_BYTES,
    PREFETCH_ROWS = 16,
    CACHE_LINE = 64,
};

/* A row is passed over if its signs are this many standard deviations worse than they would be for
 * the k-th best. That wrongs one in 160 of the rows that are just as good, and fewer better ones.
 */
#define MARGIN 2.5

/* One thread's, for one run of a query. */
struct search {
    uint64_t target; /* a hash of it */
    size_t k, count;
    int cutoff;           /* of the distance between signs */
    float best[MAX_KEPT]; /* falling */
    bool has_guesses;
    int64_t guesses[PLANES + 1];
};

struct scan {
    struct search *search;
    struct embeddings rows, targets;
    struct db_vector *result;
    /* The target of the present run of rows. */
    struct bytes blob;
    struct packed target;
    int16_t *unit;
    size_t unit_capacity;
    double unit_length;
    uint32_t *chosen; /* rows */
};

static void note_cosine(struct search *search, float cosine)
{
    if (search->k == 0 || (search->count == search->k && cosine <= search->best[search->k - 1]))
        return;
    search->count += search->count < search->k;
    size_t i = search->count - 1;
    for (; i > 0 && search->best[i - 1] < cosine; i--)
        search->best[i] = search->best[i - 1];
    search->best[i] = cosine;
    if (search->count < search->k)
        return;
    /* A plane parts two vectors with this chance. The 1 is for rounding to bytes. */
    double share = acos((double)search->best[search->k - 1]) / M_PI;
    search->cutoff = (int)ceil(PLANES * share + MARGIN * sqrt(PLANES * share * (1 - share) + 1));
}

static enum status aim(struct scan *scan, size_t row, int64_t k, struct error *error)
{
    struct search *search = scan->search;
    const float *values = NULL;
    scan->blob = (struct bytes){scan->targets.blobs[row].bytes, scan->targets.blobs[row].length};
    if (!packed_read(scan->blob, &scan->target))
        return embeddings_refuse_form(error);
    size_t length = scan->target.length;
    if (embeddings_values(&scan->targets, row, &values, error))
        return error->status;
    if (!vector_is_finite(values, length))
        return likeness_not_finite(error);
    if (!ARRAY_RESERVE(scan->unit, scan->unit_capacity, length + 1))
        return error_no_memory(error);
    unit_from_vector(values, length, scan->unit);
    scan->unit_length = sqrt(unit_dot(scan->unit, scan->unit, length));

    uint64_t hash = bytes_hash(scan->blob);
    size_t kept = k > 0 && k <= MAX_KEPT ? (size_t)k : 0;
    if (!search->has_guesses || hash != search->target || kept != search->k) {
        search->target = hash;
        search->k = kept;
        search->count = 0;
        search->cutoff = PLANES;
    }
    for (int i = 0; !search->has_guesses && i <= PLANES; i++)
        search->guesses[i] = tick_from_fraction(cos(M_PI * i / PLANES));
    search->has_guesses = true;
    return STATUS_OK;
}

static enum status compare_in_full(struct scan *scan, size_t row, struct error *error)
{
    struct db_text blob = scan->rows.blobs[row];
    struct packed packed;
    if (!packed_read((struct bytes){blob.bytes, blob.length}, &packed) ||
        packed.width != PACKED_BYTES)
        return embeddings_refuse_form(error);
    if (likeness_check(packed.model, packed.length, scan->target.model, scan->target.length, error))
        return error->status;
    int32_t squares = 0;
    int32_t dot = packed_dot(&packed, scan->unit, &squares);
    if (squares == 0 || scan->unit_length == 0) {
        db_vector_set_null(scan->result, row);
        return STATUS_OK;
    }
    double cosine = fmax(-1, fmin(1, dot / (sqrt(squares) * scan->unit_length)));
    db_vector_set_int64(scan->result, row, tick_from_fraction(cosine));
    note_cosine(scan->search, (float)cosine);
    return STATUS_OK;
}

/* Whether the row's model and length are known to suit the target's. */
static bool is_comparable(const struct scan *scan, struct db_text blob)
{
    struct packed packed;
    return blob.length >= PACKED_NUMBERS_AT &&
           (bytes_half(blob.bytes) == bytes_half(scan->blob.data) ||
            (packed_read((struct bytes){blob.bytes, blob.length}, &packed) &&
             packed.length == scan->target.length &&
             likeness_same_model(packed.model, scan->target.model)));
}

/* Gives each row its guess, and lists those that need more. */
static size_t choose_rows(struct scan *scan, struct db_span rows)
{
    const struct db_text *blobs = scan->rows.blobs;
    const struct search *search = scan->search;
    int64_t *results = db_vector_data(scan->result);
    size_t end = rows.first + rows.count;
    size_t count = 0;
    for (size_t row = rows.first; row < end; row++) {
        if (row + PREFETCH_ROWS < end && blobs[row + PREFETCH_ROWS].length >= PACKED_NUMBERS_AT) {
            __builtin_prefetch(blobs[row + PREFETCH_ROWS].bytes);
            __builtin_prefetch(blobs[row + PREFETCH_ROWS].bytes + CACHE_LINE);
        }
        if (!blobs[row].bytes) {
            db_vector_set_null(scan->result, row);
            continue;
        }
        int distance = 0;
        if (is_comparable(scan, blobs[row]))
            distance = signs_distance(blobs[row].bytes + PACKED_SIGNS_AT,
                                      scan->blob.data + PACKED_SIGNS_AT);
        results[row] = search->guesses[distance];
        scan->chosen[count] = (uint32_t)row;
        count += distance <= search->cutoff;
    }
    return count;
}

static enum status scan_packed(struct scan *scan, struct db_span rows, struct error *error)
{
    size_t count = choose_rows(scan, rows);
    for (size_t i = 0; i < count; i++) {
        struct db_text ahead = scan->rows.blobs[scan->chosen[i + 2 < count ? i + 2 : i]];
        for (size_t at = PACKED_NUMBERS_AT; at < ahead.length; at += CACHE_LINE)
            __builtin_prefetch(ahead.bytes + at);
        if (compare_in_full(scan, scan->chosen[i], error))
            return error->status;
    }
    return STATUS_OK;
}

static enum status scan_runs(struct scan *scan, struct db_vector *counts, struct db_span rows,
                             struct error *error)
{
    const struct db_text *targets = scan->targets.blobs;
    size_t end = rows.first + rows.count;
    for (struct db_span run = {rows.first, 0}; run.first < end; run.first += run.count) {
        run.count = 1;
        while (run.first + run.count < end &&
               targets[run.first + run.count].bytes == targets[run.first].bytes)
            run.count++;
        for (size_t i = 0; !targets[run.first].bytes && i < run.count; i++)
            db_vector_set_null(scan->result, run.first + i);
        int64_t k = db_vector_is_null(counts, run.first) ? 0 : db_vector_int64(counts, run.first);
        if (targets[run.first].bytes &&
            (aim(scan, run.first, k, error) || scan_packed(scan, run, error)))
            return error->status;
    }
    return STATUS_OK;
}

static enum status scan_plain(struct scan *scan, struct db_span rows, struct error *error)
{
    for (size_t row = rows.first; row < rows.first + rows.count; row++) {
        struct likeness likeness = {0};
        if (similarity_of_row(&scan->rows, &scan->targets, row, &likeness, error))
            return error->status;
        if (isnan(likeness.cosine))
            db_vector_set_null(scan->result, row);
        else
            db_vector_set_int64(scan->result, row, tick_from_fraction(likeness.cosine));
    }
    return STATUS_OK;
}

static enum status find_closeness(const struct db_batch_function *function,
                                  const struct db_scalar *settings,
                                  struct db_vector *const *arguments, struct db_span rows,
                                  struct db_vector *result, struct error *error)
{
    (void)settings;
    if (rows.count == 0)
        return STATUS_OK;
    size_t end = rows.first + rows.count;
    struct scan scan = {.search = function->state,
                        .result = result,
                        .chosen = malloc((rows.count + 1) * sizeof *scan.chosen)};
    enum status status = scan.chosen ? embeddings_open(arguments[0], end, &scan.rows, error)
                                     : error_no_memory(error);
    if (!status)
        status = embeddings_open(arguments[1], end, &scan.targets, error);
    if (!status)
        status = scan.rows.form == EMBEDDING_PACKED ? scan_runs(&scan, arguments[2], rows, error)
                                                    : scan_plain(&scan, rows, error);
    embeddings_close(&scan.rows);
    embeddings_close(&scan.targets);
    free(scan.unit);
    free(scan.chosen);
    return status;
}

enum status closeness_register(struct db *db, struct error *error)
{
    const struct db_batch_function function = {
        .parameters = {{.name = "embedding", .type = DB_ANY},
                       {.name = "target", .type = DB_BLOB},
                       {.name = "k", .type = DB_BIGINT}},
        .first_setting = 3,
        .result = {.type = DB_BIGINT},
        .call = find_closeness,
        .state_size = sizeof(struct search),
    };
    return db_add_batch_functions(db, "sightline_closeness", &function, 1, error);
}
