/* Runs a decoder, and writes down all that it gives: a line for each row, as in "f:2 1|a", then
 * one for each reject, as in "f:3 ! reason ! row", and "watermark 5" for punctuation. */
#pragma once

#include "base/text.h"
#include "connect/decode/decoder.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

struct bench {
    struct db *db;
    struct db_worker *worker;
};

static inline int open_bench(void **state)
{
    struct bench *bench = *state = calloc(1, sizeof *bench);
    struct error error;
    /* With one thread, DuckDB's start-up is all that TSan must overlook. */
    return !bench || db_open(NULL, &bench->db, &error) || db_set_threads(bench->db, 1, &error) ||
           db_worker_open(bench->db, &bench->worker, &error);
}

static inline int close_bench(void **state)
{
    struct bench *bench = *state;
    db_worker_close(bench->worker);
    db_close(bench->db);
    free(bench);
    return 0;
}

struct trial {
    int64_t promised;
    bool has_promised, owes_promise;
    struct bench *bench;
    struct option_list options;
    struct db_schema schema;
    struct source_spec spec;
    struct intake intake;
    struct decoder *decoder;
    struct text rows, rejects; /* apart, since their order among each other depends on the cuts */
    struct error error;
};

static inline void trial_set_columns(struct trial *trial, const char *columns)
{
    struct db_worker *worker = trial->bench->worker;
    assert_int_equal(0, db_worker_runf(worker, NULL, &trial->error,
                                       "CREATE OR REPLACE TEMP TABLE t (%s)", columns));
    assert_int_equal(0, db_worker_describe(worker, "FROM t", &trial->schema, &trial->error));
    trial->intake = (struct intake){.schema = &trial->schema,
                                    .time_column = (size_t)db_schema_find(&trial->schema, "ts")};
}

/* `columns` is NULL to infer them. `option` is as in "header=false", or NULL. */
static inline enum status trial_open(struct trial *trial, struct bench *bench, const char *columns,
                                     const char *option)
{
    *trial = (struct trial){.bench = bench};
    if (option) {
        text_list_take(&trial->options.names, strndup(option, strcspn(option, "=")));
        text_list_add(&trial->options.values, strchr(option, '=') + 1);
    }
    if (columns)
        trial_set_columns(trial, columns);
    trial->spec = (struct source_spec){.db = bench->db,
                                       .name = "s",
                                       .url = "f",
                                       .options = &trial->options,
                                       .time_column = "ts",
                                       .schema = columns ? &trial->schema : NULL};
    enum status status = decoder_open(&trial->spec, &trial->decoder, &trial->error);
    return status || !columns ? status
                              : decoder_start(trial->decoder, &trial->intake, &trial->error);
}

/* Only the highest since the last row is shown, since a cut decides which are merged. */
static inline void trial_promise(struct trial *trial, int64_t tick)
{
    if (trial->has_promised && tick <= trial->promised)
        return;
    trial->has_promised = trial->owes_promise = true;
    trial->promised = tick;
}

static inline void trial_show_promise(struct trial *trial)
{
    if (trial->owes_promise)
        text_add(&trial->rows, "watermark %" PRId64 "\n", trial->promised);
    trial->owes_promise = false;
}

static inline void trial_note(struct trial *trial, const struct arrival *arrival)
{
    struct db_worker *worker = trial->bench->worker;
    struct db_rows texts = {0};
    db_worker_lend(worker, 0, (struct db_loan){.schema = &trial->schema, .rows = &arrival->rows});
    if (arrival->rows.count > 0)
        assert_int_equal(0, db_worker_run(worker,
                                          "SELECT array_to_string([*COLUMNS(*)], '|') FROM (SELECT "
                                          "coalesce(COLUMNS(*)::VARCHAR, 'NULL') FROM "
                                          "sightline_rows(0))",
                                          NULL, &texts, &trial->error));
    size_t number = 0, kept = 0;
    for (size_t i = 0; i < texts.batch_count; i++)
        for (size_t row = 0; row < db_batch_size(texts.batches[i]); row++) {
            while (kept < arrival->promise_count && arrival->promises[kept].row <= number)
                trial_promise(trial, arrival->promises[kept++].tick);
            trial_show_promise(trial);
            char place[64];
            arrival->find_place(arrival->context, number++, place, sizeof place);
            struct db_text text = db_vector_text(db_batch_column(texts.batches[i], 0), row);
            text_add(&trial->rows, "%s %.*s\n", place, (int)text.length, text.bytes);
        }
    db_rows_free(&texts);
    for (size_t i = 0; i < arrival->reject_count; i++)
        text_add(&trial->rejects, "%s ! %s ! %s\n", arrival->rejects[i].place,
                 arrival->rejects[i].reason, arrival->rejects[i].row);
    if (arrival->advances)
        trial_promise(trial, arrival->advance_to);
}

static inline void trial_drain(struct trial *trial)
{
    for (struct decoded decoded = {.found = true}; decoded.found;) {
        if (decoder_next(trial->decoder, &decoded, &trial->error))
            fail_msg("%s", trial->error.message);
        trial_note(trial, &decoded.arrival);
    }
}

/* Feeds the input in two pieces. */
static inline void trial_feed(struct trial *trial, const char *input, size_t length, size_t cut)
{
    struct feed *feed = NULL;
    assert_int_equal(0, feed_open(trial->decoder, "f", &feed, &trial->error));
    assert_int_equal(0, feed_add(feed, input, cut, &trial->error));
    trial_drain(trial);
    assert_int_equal(0, feed_add(feed, input + cut, length - cut, &trial->error));
    feed_close(feed, true);
    trial_drain(trial);
    assert_int_equal(0, decoder_backlog(trial->decoder));
}

/* All since the last call, for the caller to free. */
static inline char *trial_take(struct trial *trial)
{
    trial_show_promise(trial);
    trial->has_promised = false;
    text_add(&trial->rows, "%s", trial->rejects.bytes ? trial->rejects.bytes : "");
    text_free(&trial->rejects);
    return text_take(&trial->rows);
}

static inline void trial_expect(struct trial *trial, const char *expected)
{
    char *found = trial_take(trial);
    assert_string_equal(found, expected);
    free(found);
}

static inline void trial_close(struct trial *trial)
{
    decoder_close(trial->decoder);
    db_schema_free(&trial->schema);
    text_list_free(&trial->options.names);
    text_list_free(&trial->options.values);
    text_free(&trial->rows);
    text_free(&trial->rejects);
}
