/* The file source against a stand-in for the engine, which keeps the times of the rows that it is
 * given and the last position. */
#include "base/array.h"
#include "base/files.h"
#include "decoded_text.h"
#include "library_races.h"

#include <dirent.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

struct store {
    struct trial trial;
    char *folder, *url, *position, *given_position;
    const struct source_def *def;
    void *reader;
    pthread_t thread;
    enum status status;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t deliveries_left; /* before one fails, as in a crash */
    int64_t row_count, reject_count;
    bool in_order; /* the times so far were 1, 2, 3, ... */
    bool ended, returned;
    char last_place[64];
};

static enum status deliver(void *context, const struct arrival *arrival, struct error *error)
{
    struct store *store = context;
    if (store->deliveries_left-- == 0)
        return error_set(error, STATUS_IO, "crash");
    pthread_mutex_lock(&store->lock);
    for (size_t i = 0; i < arrival->rows.batch_count; i++) {
        const struct db_batch *batch = arrival->rows.batches[i];
        const int64_t *times = db_vector_data(db_batch_column(batch, 0));
        for (size_t row = 0, size = db_batch_size(batch); row < size; row++)
            store->in_order &= times[row] == ++store->row_count;
    }
    if (arrival->rows.count > 0)
        arrival->find_place(arrival->context, arrival->rows.count - 1, store->last_place,
                            sizeof store->last_place);
    store->reject_count += (int64_t)arrival->reject_count;
    store->ended = arrival->advances && arrival->advance_to == TICK_END;
    if (arrival->position) {
        free(store->position);
        store->position = strdup(arrival->position);
    }
    pthread_cond_signal(&store->changed);
    pthread_mutex_unlock(&store->lock);
    return STATUS_OK;
}

static void report(void *context, const char *trouble)
{
    (void)context, (void)trouble;
}

static void *run(void *context)
{
    struct store *store = context;
    store->status = store->def->run(store->reader, &store->trial.intake, &store->trial.error);
    pthread_mutex_lock(&store->lock);
    store->returned = true;
    pthread_cond_signal(&store->changed);
    pthread_mutex_unlock(&store->lock);
    return NULL;
}

static void start(struct store *store, size_t deliveries)
{
    struct source_spec *spec = &store->trial.spec;
    store->given_position = store->position ? strdup(store->position) : NULL;
    store->deliveries_left = deliveries;
    store->returned = false;
    spec->url = store->url;
    spec->position = store->given_position;
    assert_int_equal(0, source_def_find(spec, &store->def, &store->trial.error));
    if (store->def->open(spec, &store->reader, &store->trial.error))
        fail_msg("%s", store->trial.error.message);
    assert_int_equal(0, pthread_create(&store->thread, NULL, run, store));
}

static void join(struct store *store)
{
    pthread_join(store->thread, NULL);
    store->def->close(store->reader);
    free(store->given_position);
}

static void halt(struct store *store)
{
    (store->def->stop)(store->reader);
    join(store);
    assert_int_equal(0, store->status);
}

static void await_rows(struct store *store, int64_t count)
{
    struct timespec deadline = {.tv_sec = time(NULL) + 120};
    int late = 0;
    pthread_mutex_lock(&store->lock);
    while (store->row_count < count && !store->returned && !late)
        late = pthread_cond_timedwait(&store->changed, &store->lock, &deadline);
    int64_t found = store->in_order ? store->row_count : -1;
    pthread_mutex_unlock(&store->lock);
    assert_int_equal(found, count);
}

static struct store *store_open(void **state, const char *name, const char *option)
{
    struct store *store = calloc(1, sizeof *store);
    assert_non_null(store);
    assert_int_equal(0, trial_open(&store->trial, *state, "ts BIGINT, name VARCHAR", option));
    store->trial.intake.deliver = deliver;
    store->trial.intake.report = report;
    store->trial.intake.context = store;
    store->folder = path_format("%s/sightline-test-XXXXXX", temporary_folder());
    assert_true(mkdtemp(store->folder) && chdir(store->folder) == 0);
    store->url = path_format("%s/%s", store->folder, name);
    store->in_order = true;
    pthread_mutex_init(&store->lock, NULL);
    pthread_cond_init(&store->changed, NULL);
    return store;
}

static void store_close(struct store *store)
{
    DIR *entries = opendir(".");
    for (struct dirent *entry; entries && (entry = readdir(entries));)
        unlink(entry->d_name);
    if (entries)
        closedir(entries);
    assert_int_equal(0, rmdir(store->folder));
    trial_close(&store->trial);
    free(store->folder);
    free(store->url);
    free(store->position);
    free(store);
}

/* `mode` is gzopen's: "wT" and "aT" write plain text. */
static void put(const char *path, const char *mode, const char *text)
{
    gzFile file = gzopen(path, mode);
    assert_int_equal(gzputs(file, text), strlen(text));
    assert_int_equal(gzclose(file), Z_OK);
}

/* With the columns the other way round, so that a forgotten header shows. One line in 1000 is bad.
 */
static void put_rows(const char *path, const char *mode, int first, int last)
{
    struct text text = {0};
    text_add(&text, "name;ts\r\n");
    for (int ts = first; ts <= last; ts++)
        text_add(&text, "%s\"a\nb\";%d\r\n", ts % 1000 ? "" : "bad\r\n", ts);
    put(path, mode, text.bytes);
    text_free(&text);
}

static void put_parquet(struct store *store, const char *path, int first, int last)
{
    assert_int_equal(0, db_worker_runf(store->trial.bench->worker, NULL, &store->trial.error,
                                       "COPY (SELECT 'a' AS NAME, t::DOUBLE AS ts FROM "
                                       "generate_series(%d, %d) r(t)) TO '%s/%s'",
                                       first, last, store->folder, path));
}

static void read_with_a_crash_after_each_delivery(struct store *store)
{
    int starts = 0;
    for (; !store->ended; starts++) {
        start(store, 1);
        join(store);
        assert_true(store->ended || strcmp(store->trial.error.message, "crash") == 0);
    }
    assert_true(store->in_order && starts > 2);
}

static void whole_files_resume_with_every_row_once(void **state)
{
    struct store *store = store_open(state, "", NULL);
    put_rows("1.csv", "wT", 1, 130000);
    put_parquet(store, "2 [x].parquet", 130001, 260000);
    put_rows("10.csv.gz", "w1", 260001, 390000);
    read_with_a_crash_after_each_delivery(store);
    assert_int_equal(store->row_count, 390000);
    assert_int_equal(store->reject_count, 260);
    assert_string_equal(store->last_place, "10.csv.gz:260130");
    store_close(store);
}

static void a_file_that_changed_is_not_resumed(void **state)
{
    struct store *store = store_open(state, "a.csv", NULL);
    put_rows("a.csv", "wT", 1, 130000);
    start(store, 1);
    join(store);
    put_rows("a.csv", "wT", 2, 130000);
    start(store, SIZE_MAX);
    join(store);
    assert_non_null(strstr(store->trial.error.message, "was changed"));
    store_close(store);
}

static void a_replay_resumes_between_any_two_rows(void **state)
{
    struct store *store = store_open(state, "a.csv", "speed=100");
    put_rows("a.csv", "wT", 1, 4);
    put("a.csv", "aT", "bad\nc;5\nbad");
    read_with_a_crash_after_each_delivery(store);
    assert_int_equal(store->row_count, 5);
    assert_int_equal(store->reject_count, 2);
    assert_string_equal(store->last_place, "a.csv:11");
    store_close(store);
}

static void compressed_utf16_resumes_too(void **state)
{
    struct store *store = store_open(state, "a.gz", "speed=100");
    gzFile file = gzopen("a.gz", "w");
    for (const char *latin1 = "name,ts\n\xe9,1\n\xe9\xe9,2\n\xe9,3\n"; *latin1; latin1++)
        assert_int_equal(gzwrite(file, (char[]){*latin1, '\0'}, 2), 2);
    assert_int_equal(gzclose(file), Z_OK);
    read_with_a_crash_after_each_delivery(store);
    assert_int_equal(store->row_count, 3);
    assert_int_equal(store->reject_count, 0);
    store_close(store);
}

static void a_file_is_followed_through_rotations(void **state)
{
    struct store *store = store_open(state, "a.csv", "follow=true");
    start(store, SIZE_MAX);
    put("a.csv", "aT", "name,ts\na,1\nhalf");
    await_rows(store, 1);
    put("a.csv", "aT", " a line,2\n");
    await_rows(store, 2);

    assert_int_equal(0, rename("a.csv", "a.csv.1"));
    put("a.csv", "wT", "");
    put("a.csv.1", "aT", "after the rename,3\nno line end,4");
    await_rows(store, 3);
    put("a.csv", "aT", "ts,name\n5,a\n");
    await_rows(store, 5);

    assert_int_equal(0, rename("a.csv.1", "a.csv.2"));
    put("a.csv.1", "wT", "ts,name\n5,a\n6,only in the copy\n");
    put("a.csv", "wT", "ts,name\n7,longer than the file was\n");
    await_rows(store, 7);
    halt(store);
    assert_int_equal(store->reject_count, 0);
    store_close(store);
}

static void rotations_during_a_stop_lose_nothing(void **state)
{
    struct store *store = store_open(state, "a.csv", "follow=true");
    put_rows("a.csv", "wT", 1, 100);
    start(store, SIZE_MAX);
    await_rows(store, 100);
    halt(store);

    put("a.csv", "aT", "a;101\n");
    assert_int_equal(0, rename("a.csv", "a.csv.2"));
    put_rows("a.csv.1", "wT", 102, 130200);
    put_rows("a.csv.1.gz", "w", 102, 150); /* gzip has only begun */
    put_rows("a.csv", "wT", 130201, 130300);
    start(store, 1);
    join(store);
    start(store, SIZE_MAX);
    await_rows(store, 130300);
    halt(store);

    put_rows("a.csv-20260105.gz", "w", 130201, 130310);
    assert_int_equal(0, unlink("a.csv"));
    put_rows("a.csv", "wT", 130311, 130320);
    start(store, SIZE_MAX);
    await_rows(store, 130320);
    halt(store);
    store_close(store);
}

static void a_folder_gives_each_file_once(void **state)
{
    struct store *store = store_open(state, "", "follow=true");
    put("1.csv", "wT", "ts,name\n1,no line end");
    put("2.jsonl", "wT", "{\"ts\": 2}\n");
    put("notes.txt", "wT", "hello\n");
    start(store, SIZE_MAX);
    await_rows(store, 2);
    put_parquet(store, "3.parquet", 3, 10);
    await_rows(store, 10);
    put_rows("4.csv.tmp", "wT", 11, 20);
    assert_int_equal(0, rename("4.csv.tmp", "4.csv"));
    await_rows(store, 20);
    assert_int_equal(0, rename("2.jsonl", "renamed.jsonl"));
    put("renamed.jsonl", "aT", "{\"ts\": 21}\n");
    await_rows(store, 21);
    halt(store);

    put_rows("4.csv.gz", "w", 11, 20);
    assert_int_equal(0, unlink("4.csv"));
    put_rows("0.csv", "wT", 22, 30);
    put_rows("9.csv", "wT", 31, 40);
    start(store, SIZE_MAX);
    await_rows(store, 40);
    halt(store);
    assert_int_equal(store->reject_count, 0);
    store_close(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_files_resume_with_every_row_once),
        cmocka_unit_test(a_file_that_changed_is_not_resumed),
        cmocka_unit_test(a_replay_resumes_between_any_two_rows),
        cmocka_unit_test(compressed_utf16_resumes_too),
        cmocka_unit_test(a_file_is_followed_through_rotations),
        cmocka_unit_test(rotations_during_a_stop_lose_nothing),
        cmocka_unit_test(a_folder_gives_each_file_once),
    };
    return cmocka_run_group_tests(tests, open_bench, close_bench);
}
