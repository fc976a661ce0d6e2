#include "db/worker.h"

#include <malloc.h>

#include <cmocka.h>

static void copies_into_its_own_batches_and_not_into_a_result_s(void **state)
{
    (void)state;
    struct db *db;
    struct db_worker *worker;
    struct db_rows rows = {0};
    struct error error;
    assert_int_equal(db_open(NULL, &db, &error), STATUS_OK);
    assert_int_equal(db_worker_open(db, &worker, &error), STATUS_OK);
    assert_int_equal(db_worker_run(worker, "FROM range(3)", NULL, &rows, &error), STATUS_OK);

    assert_true(db_rows_copy(&rows, rows.batches[0], NULL, 3));
    assert_true(db_rows_copy(&rows, rows.batches[0], NULL, 2));
    assert_int_equal(rows.count, 8);
    assert_int_equal(rows.batch_count, 2);
    assert_int_equal(db_batch_size(rows.batches[0]), 3);
    const int64_t copied[] = {0, 1, 2, 0, 1};
    assert_memory_equal(db_vector_data(db_batch_column(rows.batches[1], 0)), copied, sizeof copied);

    db_rows_free(&rows);
    db_worker_close(worker);
    db_close(db);
}

static void a_statement_does_not_grow_with_its_runs(void **state)
{
    (void)state;
    if (mallinfo2().uordblks == 0)
        skip(); /* a sanitizer has the heap */
    struct db *db;
    struct db_worker *worker;
    struct db_statement *statement;
    struct error error;
    assert_int_equal(db_open(NULL, &db, &error), STATUS_OK);
    assert_int_equal(db_worker_open(db, &worker, &error), STATUS_OK);
    assert_int_equal(db_worker_run(worker, "SET threads = 1", NULL, NULL, &error), STATUS_OK);
    assert_int_equal(db_statement_prepare(worker, "SELECT 1", &statement, &error), STATUS_OK);
    size_t before = mallinfo2().uordblks;
    for (int i = 0; i < 8000; i++)
        assert_int_equal(db_statement_run(statement, NULL, &error), STATUS_OK);
    assert_uint_in_range(mallinfo2().uordblks, 0, before + 1000000);
    db_statement_free(statement);
    db_worker_close(worker);
    db_close(db);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_into_its_own_batches_and_not_into_a_result_s),
        cmocka_unit_test(a_statement_does_not_grow_with_its_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
