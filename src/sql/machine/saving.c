/* Snapshots of a runner: a version, the watermark, the number of rows that were kept, and for each
 * shard its waiting events and its machine. Rows are numbered by their place among those kept. */
#include "base/array.h"
#include "sql/machine/running.h"

#include <stdlib.h>

enum {
    SNAPSHOT_VERSION = 1,
    SNAPSHOT_BYTES_A_ROW = 32, /* that cost about as much as a row does */
    GROWTH = 3,
};

struct keeping {
    const struct shard *shard;
    uint32_t *places; /* by row: its place plus 1, or 0 */
    int64_t *rows;
    size_t count;
};

static uint32_t keep_row(void *context, uint32_t row)
{
    struct keeping *keeping = context;
    if (!keeping->places[row]) {
        keeping->rows[keeping->count++] = row;
        keeping->places[row] = (uint32_t)keeping->count;
    }
    return keeping->places[row] - 1;
}

/* Where there is no key, any row will do. */
static uint32_t row_of_key(void *context, uint32_t key)
{
    const struct keeping *keeping = context;
    return key < keeping->shard->keys.count ? keeping->shard->keys.rows[key] : 0;
}

static void save_shard(const struct runner *runner, const struct shard *shard,
                       struct saving *saving)
{
    save_number(saving, (int64_t)shard->count);
    for (size_t i = 0; i < shard->count; i++) {
        save_number(saving, shard->waiting[i].tick);
        save_row(saving, shard->waiting[i].row);
    }
    save_number(saving, shard->state != NULL);
    if (shard->state)
        runner->spec.machine->save(shard->state, saving);
    save_number(saving, SNAPSHOT_VERSION); /* shows that the machine has read just its own part */
}

enum status runner_save(struct runner *runner, struct db_rows *kept, struct text *snapshot,
                        struct error *error)
{
    struct keeping keeping = {.places = calloc((size_t)runner->next_row + 1, sizeof(uint32_t)),
                              .rows = malloc((runner->seen_rows + 1) * sizeof(int64_t))};
    struct saving shards = {.keep_row = keep_row, .row_of_key = row_of_key, .context = &keeping};
    bool fits = keeping.places && keeping.rows;
    for (size_t i = 0; fits && i < SHARD_COUNT; i++) {
        keeping.shard = &runner->shards[i];
        save_shard(runner, keeping.shard, &shards);
    }
    struct saving whole = {0};
    save_number(&whole, SNAPSHOT_VERSION);
    save_number(&whole, runner->watermark);
    save_number(&whole, (int64_t)keeping.count);
    text_add_bytes(&whole.bytes, shards.bytes.bytes, shards.bytes.length);
    *snapshot = whole.bytes;
    fits = fits && !shards.bytes.failed && !whole.bytes.failed &&
           db_pages_copy(&runner->pages, &runner->schema, keeping.rows, keeping.count, kept);
    text_free(&shards.bytes);
    free(keeping.places);
    free(keeping.rows);
    return fits ? STATUS_OK : error_no_memory(error);
}

struct finding {
    struct runner *runner;
    struct shard *shard;
    size_t *firsts; /* by page, the place of its first row */
    bool lacks_memory;
};

/* Batches that were read from a table need not be full. */
static uint32_t row_at(const struct finding *finding, size_t place)
{
    size_t page = place / FIELD_PAGE_ROWS;
    while (page + 1 < finding->runner->pages.page_count && finding->firsts[page + 1] <= place)
        page++;
    return (uint32_t)(page * FIELD_PAGE_ROWS + place - finding->firsts[page]);
}

static bool find_row(void *context, int64_t saved, uint32_t *row)
{
    const struct finding *finding = context;
    if ((size_t)saved >= finding->runner->seen_rows)
        return false;
    *row = row_at(finding, (size_t)saved);
    return true;
}

static uint32_t hash_of_row(const struct runner *runner, uint32_t row)
{
    return runner->spec.key < 0 ? 0 : key_hash(&runner->pages.fields[runner->spec.key], row);
}

static bool key_of_row(void *context, uint32_t row, uint32_t *key)
{
    struct finding *finding = context;
    const struct runner *runner = finding->runner;
    *key = 0;
    finding->lacks_memory |=
        runner->spec.key >= 0 &&
        !key_map_number(&finding->shard->keys, &runner->pages.fields[runner->spec.key], row,
                        hash_of_row(runner, row), key);
    return !finding->lacks_memory;
}

static bool load_shard(struct finding *finding, struct loading *loading)
{
    const struct runner *runner = finding->runner;
    struct shard *shard = finding->shard;
    size_t count = load_count(loading);
    finding->lacks_memory |= count && !ARRAY_RESERVE(shard->waiting, shard->capacity, count);
    for (; !finding->lacks_memory && !loading->failed && shard->count < count; shard->count++) {
        struct event *event = &shard->waiting[shard->count];
        event->tick = load_number(loading);
        event->row = load_row(loading);
        event->key = loading->failed ? 0 : hash_of_row(runner, event->row);
    }
    if (!finding->lacks_memory && load_number(loading)) {
        shard->state = runner->spec.machine->open(runner->plan);
        finding->lacks_memory |= !shard->state;
    }
    return !finding->lacks_memory &&
           (!shard->state || runner->spec.machine->load(shard->state, loading)) &&
           load_number(loading) == SNAPSHOT_VERSION;
}

enum status runner_load(struct runner *runner, const struct db_rows *rows, struct bytes snapshot,
                        struct error *error)
{
    runner_forget(runner);
    struct finding finding = {runner, NULL, calloc(rows->batch_count + 1, sizeof(size_t)), false};
    if (!finding.firsts || !db_pages_follow(&runner->pages, rows, 0)) {
        free(finding.firsts);
        return error_no_memory(error);
    }
    for (size_t i = 0; i < rows->batch_count; i++)
        finding.firsts[i + 1] = finding.firsts[i] + db_batch_size(rows->batches[i]);
    struct loading loading = {
        snapshot.data, snapshot.data + snapshot.length, false, find_row, key_of_row, &finding};
    bool fits = load_number(&loading) == SNAPSHOT_VERSION;
    runner->watermark = load_number(&loading);
    runner->snapshot_rows = runner->seen_rows = load_index(&loading, rows->count + 1);
    runner->snapshot_bytes = snapshot.length;
    runner->next_row = runner->seen_rows ? row_at(&finding, runner->seen_rows - 1) + 1 : 0;
    for (size_t i = 0; fits && i < SHARD_COUNT; i++) {
        finding.shard = &runner->shards[i];
        fits = load_shard(&finding, &loading);
    }
    free(finding.firsts);
    if (finding.lacks_memory)
        return error_no_memory(error);
    if (!fits || loading.failed) {
        error_format(error, STATUS_INVALID, "the stored state of %s cannot be read",
                     runner->spec.title);
        error_hint(error, "REFRESH MATERIALIZED VIEW computes it anew from the stored rows");
        return STATUS_INVALID;
    }
    runner_take_stock(runner);
    return STATUS_OK;
}

bool runner_has_outgrown(const struct runner *runner, size_t slack)
{
    size_t weight = runner->snapshot_rows + runner->snapshot_bytes / SNAPSHOT_BYTES_A_ROW;
    return runner->seen_rows - runner->snapshot_rows >=
           (GROWTH - 1) * weight + (runner_spec(runner)->machine->has_large_rows ? 1 : slack);
}
