#include "stream/engine/kept_tables.h"

#include "base/clock.h"
#include "geo/index/shape_index.h"
#include "sql/spatial/store.h"
#include "stream/engine/engine.h"
#include "stream/plan/hash.h"
#include "stream/plan/table_sources.h"

#include <stdlib.h>
#include <sys/stat.h>

/* A file's times move in ticks of the kernel's, so one this new may change again unseen. */
static const int64_t settling_us = 20000;

struct kept_table {
    struct kept_table *next;
    int64_t name;
    struct db_schema schema;
    struct db_rows rows;
    bool is_whole; /* the rows and the index are of one reading */
    struct table_sources sources;
    struct table_watch watch;
    uint64_t files_stamp;
    size_t readings;
};

static struct kept_table *find_table(const struct streams *streams, int64_t name)
{
    struct kept_table *table = streams->engine->kept_tables;
    while (table && table->name != name)
        table = table->next;
    return table;
}

/* The views and macros that a view reads cannot be replaced, so its sources stay the same. */
static struct kept_table *add_table(struct streams *streams, const struct plan_shape_table *spec)
{
    struct engine *engine = streams->engine;
    struct kept_table *table = calloc(1, sizeof *table);
    if (!table || !shape_store_hold(engine->shapes, spec->name)) {
        free(table);
        return NULL;
    }
    table->name = spec->name;
    table->next = engine->kept_tables;
    engine->kept_tables = table;
    table_sources_find(&(struct plan_request){.streams = streams,
                                              .worker = engine->compute,
                                              .functions = &engine->functions,
                                              .query = spec->reading_sql},
                       &table->sources);
    table->watch.tables = &table->sources.tables;
    shape_store_watch(engine->shapes, &table->watch);
    return table;
}

/* 0 if it cannot be trusted. */
static uint64_t stamp_files(const struct text_list *paths)
{
    uint64_t stamp = 1;
    for (size_t i = 0; i < paths->count; i++) {
        struct stat file;
        if (stat(paths->items[i], &file) != 0)
            return 0;
        int64_t changed_us = file.st_ctim.tv_sec * SECOND_US + file.st_ctim.tv_nsec / 1000;
        if (llabs(clock_wall_us() - changed_us) < settling_us)
            return 0;
        stamp = hash_number(hash_number(stamp, file.st_ino), (uint64_t)file.st_size);
        stamp = hash_number(stamp, (uint64_t)changed_us);
    }
    return stamp;
}

static enum status check_types(const struct kept_table *table, const struct plan_shape_table *spec,
                               struct error *error)
{
    bool same = db_schema_same_types(&table->schema, spec->schema);
    return same ? STATUS_OK
                : error_set(error, STATUS_SQL,
                            "the types of a table or macro that it reads have changed");
}

static void lend(struct db_worker *worker, const struct kept_table *table,
                 const struct plan_shape_table *spec)
{
    db_worker_lend(worker, spec->loan, (struct db_loan){spec->schema, &table->rows, 1});
}

static enum status read_table(struct streams *streams, struct kept_table *table,
                              const struct plan_shape_table *spec, struct error *error)
{
    struct db_worker *worker = streams->engine->compute;
    table->is_whole = false;
    table->readings++;
    db_rows_free(&table->rows);
    db_schema_free(&table->schema);
    if (db_worker_run(worker, spec->rows_sql, &table->schema, &table->rows, error) ||
        check_types(table, spec, error))
        return error->status;
    lend(worker, table, spec);
    enum status status = db_worker_run(worker, spec->index_sql, NULL, NULL, error);
    table->is_whole = !status;
    return status;
}

static enum status freshen(struct streams *streams, struct kept_table *table,
                           const struct plan_shape_table *spec, struct error *error)
{
    /* Before the reading, so that a change during it brings another. */
    bool changed = atomic_exchange(&table->watch.changed, false);
    uint64_t stamp = stamp_files(&table->sources.files);
    bool is_fresh = table->is_whole && !changed && table->sources.are_all && stamp &&
                    stamp == table->files_stamp;
    table->files_stamp = stamp;
    return is_fresh ? check_types(table, spec, error) : read_table(streams, table, spec, error);
}

enum status kept_tables_lend(struct streams *streams, const struct plan *plan, unsigned which,
                             struct error *error)
{
    for (size_t i = 0; i < plan->shape_table_count; i++) {
        const struct plan_shape_table *spec = &plan->shape_tables[i];
        if (!(which >> i & 1))
            continue;
        struct kept_table *table = find_table(streams, spec->name);
        table = table ? table : add_table(streams, spec);
        if (!table)
            return error_no_memory(error);
        if (freshen(streams, table, spec, error))
            return error->status;
        lend(streams->engine->compute, table, spec);
        lend(streams->engine->writer, table, spec);
    }
    return STATUS_OK;
}

static bool is_in_a_plan(const struct streams *streams, int64_t name)
{
    for (size_t i = 0; i < streams->relation_count; i++) {
        const struct view_state *view = streams->relations[i]->view;
        for (size_t j = 0; view && view->plan && j < view->plan->shape_table_count; j++)
            if (view->plan->shape_tables[j].name == name)
                return true;
    }
    return false;
}

void kept_tables_sweep(struct streams *streams)
{
    for (struct kept_table **link = &streams->engine->kept_tables; *link;) {
        struct kept_table *table = *link;
        if (is_in_a_plan(streams, table->name)) {
            link = &table->next;
            continue;
        }
        *link = table->next;
        shape_store_unwatch(streams->engine->shapes, &table->watch);
        table_sources_free(&table->sources);
        shape_store_drop(streams->engine->shapes, table->name);
        db_rows_free(&table->rows);
        db_schema_free(&table->schema);
        free(table);
    }
}

void streams_note_write(struct streams *streams, const char *table)
{
    struct engine *engine = streams->engine;
    if (!text_list_contains(&engine->written, table) && !text_list_add(&engine->written, table))
        engine->wrote_any = true;
}

void kept_tables_end_transaction(struct streams *streams)
{
    struct engine *engine = streams->engine;
    for (size_t i = 0; i < engine->written.count; i++)
        shape_store_tell(engine->shapes, engine->written.items[i]);
    if (engine->wrote_any)
        shape_store_tell(engine->shapes, NULL);
    text_list_free(&engine->written);
    engine->wrote_any = false;
    kept_tables_sweep(streams);
}

void kept_tables_describe(const struct streams *streams, const struct plan_shape_table *spec,
                          struct text *text)
{
    const struct kept_table *table = find_table(streams, spec->name);
    struct shape_index *index =
        table && table->is_whole ? shape_store_borrow(streams->engine->shapes, spec->name) : NULL;
    text_add(text, "spatial index on %s", spec->title);
    if (!index)
        return;
    struct shape_index_counts counts = shape_index_counts(index);
    text_add(text, ": %zu %s, %zu kept from the index before; read %zu %s%s", counts.shapes,
             counts.shapes == 1 ? "shape" : "shapes", counts.reused, table->readings,
             table->readings == 1 ? "time" : "times",
             table->sources.are_all ? "" : ", and again at each step");
    shape_index_release(index);
}
