/* A state's buffer against a plain array, and against a model of its table. */
#include "db/worker.h"
#include "seeded.h"
#include "stream/engine/buffer.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    MOST_ROWS = 200000,
    ROUNDS = 300,
};

struct row {
    int64_t serial, due;
};

struct list {
    struct row items[MOST_ROWS];
    size_t count;
};

static void read_rows(const struct db_rows *rows, size_t first, struct list *list)
{
    size_t seen = 0;
    for (size_t i = 0; i < rows->batch_count; i++)
        for (size_t row = 0; row < db_batch_size(rows->batches[i]); row++)
            if (seen++ >= first)
                list->items[list->count++] =
                    (struct row){db_vector_int64(db_batch_column(rows->batches[i], 0), row),
                                 db_vector_int64(db_batch_column(rows->batches[i], 1), row)};
}

static void move_due(struct list *from, int64_t clock, struct list *to)
{
    size_t kept = 0;
    for (size_t i = 0; i < from->count; i++) {
        if (from->items[i].due >= clock)
            from->items[kept++] = from->items[i];
        else if (to)
            to->items[to->count++] = from->items[i];
    }
    from->count = kept;
}

static void assert_same(const struct list *a, const struct list *b)
{
    assert_int_equal(a->count, b->count);
    assert_memory_equal(a->items, b->items, a->count * sizeof *a->items);
}

/* As a commit does. */
static void save(struct buffer *buffer, struct list *table)
{
    if (buffer->replaced)
        table->count = 0;
    else if (buffer->freed)
        move_due(table, buffer->freed_under, NULL);
    read_rows(&buffer->rows, buffer->saved, table);
    buffer_mark_saved(buffer);
}

struct lists {
    struct list model, table, released, expected;
};

static void check_releases(struct db_worker *worker, struct lists *lists)
{
    struct buffer buffer = {0};
    struct error error;
    uint64_t seed = 7;
    int64_t serial = 0;
    for (int64_t clock = 0; clock < ROUNDS; clock++) {
        struct db_rows rows = {0};
        int count = random_below(&seed, clock % 7 ? 40 : 5000);
        assert_int_equal(
            db_worker_runf(worker, &rows, &error,
                           "SELECT i, (%d + hash(i) %% %d)::BIGINT FROM range(%d, %d) r(i)",
                           (int)clock - 2, clock % 3 ? 20 : 1, (int)serial, (int)serial + count),
            STATUS_OK);
        serial += count;
        if (clock % 50 == 49)
            lists->model.count = 0;
        assert_true(clock % 50 == 49 ? buffer_replace(&buffer, &rows) : buffer_add(&buffer, &rows));
        read_rows(&rows, 0, &lists->model);
        db_rows_free(&rows);

        assert_true(buffer_release(&buffer, 1, clock, &rows));
        lists->released.count = lists->expected.count = 0;
        read_rows(&rows, 0, &lists->released);
        db_rows_free(&rows);
        move_due(&lists->model, clock, &lists->expected);
        assert_same(&lists->released, &lists->expected);
        if (random_below(&seed, 3) == 0) {
            save(&buffer, &lists->table);
            assert_same(&lists->table, &lists->model);
        }
    }
    buffer_free(&buffer);
}

static void releases_due_rows_in_order_and_saves_only_the_change(void **state)
{
    (void)state;
    struct db *db = NULL;
    struct db_worker *worker = NULL;
    struct error error;
    struct lists *lists = test_calloc(1, sizeof *lists);
    assert_int_equal(db_open(NULL, &db, &error), STATUS_OK);
    assert_int_equal(db_worker_open(db, &worker, &error), STATUS_OK);
    check_releases(worker, lists);
    db_worker_close(worker);
    db_close(db);
    test_free(lists);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(releases_due_rows_in_order_and_saves_only_the_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
