#include "sql/scans.h"

#include "sql/concepts/label_watch.h"
#include "sql/scan_reader.h"
#include "sql/session.h"
#include "vision/video/inputs.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

/* One mention of a function in a plan. A prepared statement keeps it beyond its own statement. */
struct scan_call {
    TAILQ_ENTRY(scan_call) link;
    struct scans *scans;
    const struct scan_function *function;
    char *path;
    struct scan_settings settings;
    struct label_questions asked; /* by its options and its filter */
    struct lazy_columns lazy;
    struct db_field fields[DB_MAX_FIELDS + 1];
    struct zone_focus focus; /* of its option */
    bool of_this_statement;
    struct scan_cursor *cursor; /* NULL until the statement runs */
    uint32_t cursor_columns;    /* those that it can give */
    struct computed_columns computed;
    bool started;
    struct scan_reader reader;
};

struct scans {
    struct db *db;
    struct site *site;
    const struct monitor *monitor;
    struct label_watch watch;
    pthread_mutex_t lock; /* of all below */
    TAILQ_HEAD(, scan_call) calls;
    int threads;
    struct scan_needs needs;
    struct scan_set *set;
    struct text_list offered;
    bool bound_objects;
};

static void free_call(struct scan_call *call)
{
    options_free(scan_option_defs, &call->settings);
    lazy_columns_free(&call->lazy);
    label_questions_free(&call->asked);
    free(call->path);
    free(call);
}

/* So that DESCRIBE and CREATE VIEW refuse a wrong path too, without fetching a model. */
static enum status check_path(const struct scan_call *call, struct error *error)
{
    if (db_setting_is(call->scans->db, "enable_external_access", "false"))
        return error_set(error, STATUS_INVALID,
                         "cannot read '%s', since enable_external_access is off", call->path);
    struct video_inputs inputs;
    enum status status = video_inputs_find(call->path, call->settings.fps > 0, &inputs, error);
    if (!status)
        video_inputs_free(&inputs);
    return status;
}

static enum status read_arguments(struct scan_call *call, const struct db_argument *arguments,
                                  struct error *error)
{
    if (!arguments[0].given || arguments[0].is_list)
        return error_set(error, STATUS_INVALID, "%s takes one path, folder or glob, and not %s",
                         call->function->name, arguments[0].given ? "a list" : "NULL");
    call->path = strdup(arguments[0].texts.items[0]);
    if (!call->path)
        return error_no_memory(error);
    enum status status = options_set_all(scan_option_defs, arguments + 1, &call->settings, error);
    if (!status)
        status = scan_settings_resolve(&call->settings, call->scans->site, &call->asked, error);
    if (!status)
        status = scan_settings_focus(&call->settings, call->scans->site, &call->focus, error);
    return status ? status : check_path(call, error);
}

/* Those that are offered come first, so that they have the same places in all calls of a statement,
 * which share their needs. */
static enum status choose_columns(struct scan_call *call, struct error *error)
{
    struct scans *scans = call->scans;
    const struct row_shape *shape = call->function->shape;
    const char *embedder = call->settings.embedder;
    memcpy(call->fields, shape->fields, shape->count * sizeof *call->fields);
    if (!call->function->row_per_object)
        return STATUS_OK;
    pthread_mutex_lock(&scans->lock);
    scans->bound_objects = true;
    enum status status =
        lazy_columns_add(&call->lazy, scans->site, &scans->offered, embedder, error);
    pthread_mutex_unlock(&scans->lock);
    if (!status)
        status =
            lazy_columns_add(&call->lazy, scans->site, &call->settings.attributes, embedder, error);
    for (size_t i = 0; i < call->lazy.count; i++)
        call->fields[shape->count + i] = lazy_column_field(&call->lazy, i);
    return status;
}

static const struct db_field *columns_of(const void *call)
{
    return ((const struct scan_call *)call)->fields;
}

static enum status on_bind(const struct db_table_function *function,
                           const struct db_argument *arguments, void **bound, struct error *error)
{
    struct scans *scans = ((struct session *)db_caller())->scans;
    struct scan_call *call = calloc(1, sizeof *call);
    if (!call)
        return error_no_memory(error);
    call->scans = scans;
    call->function = scan_function_find(function->name);
    call->of_this_statement = true;
    enum status status = read_arguments(call, arguments, error);
    if (!status)
        status = choose_columns(call, error);
    if (status) {
        free_call(call);
        return status;
    }
    pthread_mutex_lock(&scans->lock);
    TAILQ_INSERT_TAIL(&scans->calls, call, link);
    pthread_mutex_unlock(&scans->lock);
    *bound = call;
    return STATUS_OK;
}

static void on_unbind(void *bound)
{
    struct scan_call *call = bound;
    pthread_mutex_lock(&call->scans->lock);
    TAILQ_REMOVE(&call->scans->calls, call, link);
    pthread_mutex_unlock(&call->scans->lock);
    free_call(call);
}

static bool uses(const struct row_shape *shape, uint32_t columns, enum video_column column)
{
    for (size_t i = 0; i < shape->count; i++)
        if (shape->columns[i] == column)
            return (columns >> i & 1) != 0;
    return false;
}

static const struct scan_need *need_of(const struct scan_call *call)
{
    return scan_needs_find(&call->scans->needs, call->function, call->path);
}

static struct computed_columns choose_computed(const struct scan_call *call)
{
    struct computed_columns computed = {0};
    for (size_t i = 0; i < call->lazy.count; i++) {
        size_t place = call->function->shape->count + i;
        if (call->cursor_columns >> place & 1) {
            computed.attributes[computed.count] = call->lazy.attributes[i];
            computed.places[computed.count++] = place;
        }
    }
    return computed;
}

static void on_labels(void *context, const struct text_list *labels)
{
    struct scan_call *call = context;
    label_watch_hear(&call->scans->watch, &call->asked, labels);
}

static void watch_labels(struct scan_call *call, struct scan_filter *filter)
{
    if (!filter->uses_objects)
        return;
    for (size_t i = 0; !call->cursor && i < filter->label_count; i++)
        label_questions_add(&call->asked, QUESTION_EQUALS, filter->labels[i]);
    filter->on_labels = on_labels;
    filter->context = call;
    if (!call->cursor || call->started)
        label_watch_await(&call->scans->watch);
}

/* `exact` promises to look at everything, unless it is told otherwise. */
static bool is_steered_by_query(const struct scan_call *call)
{
    return !call->settings.whole_picture && call->settings.accuracy != ACCURACY_EXACT &&
           call->settings.zones.count == 0;
}

static enum status add_cursor(struct scan_call *call, uint32_t columns, struct error *error)
{
    const struct scan_need *need = need_of(call);
    struct row_filter kept = need ? need->filter : row_filter_all();
    const struct row_shape *shape = call->function->shape;
    call->cursor_columns = columns | (need ? need->columns : 0);
    struct zone_focus asked = {.site = call->scans->site};
    if (is_steered_by_query(call))
        asked.choice = kept.zones;
    struct scan_filter filter = {
        .time_us = kept.ranges[COLUMN_SECONDS],
        .ts_us = kept.ranges[COLUMN_TS],
        .frame = kept.ranges[COLUMN_FRAME],
        .by_label = kept.by_label,
        .labels = (const char *const *)kept.labels.items,
        .label_count = kept.labels.count,
        .regions = zone_focus_finder(&asked),
        .uses_frame_numbers = uses(shape, call->cursor_columns, COLUMN_FRAME),
        .uses_objects =
            call->function->row_per_object || uses(shape, call->cursor_columns, COLUMN_OBJECTS),
    };
    watch_labels(call, &filter);
    struct scan_options options = scan_settings_options(&call->settings, call->path);
    call->computed = choose_computed(call);
    options.attributes = call->computed.attributes;
    options.attribute_count = call->computed.count;
    options.regions = zone_focus_finder(&call->focus);
    call->started = false;
    return scan_set_add(call->scans->set, &options, &filter, &call->cursor, error);
}

/* DuckDB starts scans one by one, and the set must know of all before it reads the first. */
static enum status add_cursors(struct scan_call *first, uint32_t columns, struct error *error)
{
    struct scans *scans = first->scans;
    enum status status = STATUS_OK;
    if (!scans->set)
        status = scan_set_create(scans->threads, scans->monitor, &scans->set, error);
    if (!status && (!first->cursor || (columns & ~first->cursor_columns)))
        status = add_cursor(first, columns, error);
    for (struct scan_call *call = TAILQ_FIRST(&scans->calls); !status && call;
         call = TAILQ_NEXT(call, link))
        if (call->of_this_statement && !call->cursor && need_of(call))
            status = add_cursor(call, 0, error);
    return status;
}

static enum status on_start(void *bound, uint32_t columns, struct error *error)
{
    struct scan_call *call = bound;
    pthread_mutex_lock(&call->scans->lock);
    enum status status = add_cursors(call, columns, error);
    if (!status && call->started)
        scan_cursor_rewind(call->cursor);
    call->started = true;
    call->reader = scan_reader_start(call->function, need_of(call), call->cursor, &call->computed);
    call->reader.site = call->scans->site;
    pthread_mutex_unlock(&call->scans->lock);
    return status;
}

static enum status on_read(void *bound, struct db_vector *const *columns, size_t capacity,
                           size_t *count, struct error *error)
{
    struct scan_call *call = bound;
    return scan_reader_read(&call->reader, columns, capacity, count, error);
}

static enum status add_function(struct db *db, const struct scan_function *function,
                                struct error *error)
{
    struct db_table_function table = {
        .name = function->name,
        .bind = on_bind,
        .unbind = on_unbind,
        .columns_of = columns_of,
        .start = on_start,
        .read = on_read,
    };
    for (size_t i = 0; scan_option_defs[i].name; i++)
        table.options[i] = scan_option_defs[i].name;
    return db_add_table_function(db, &table, error);
}

enum status scans_register(struct db *db, struct error *error)
{
    enum status status = add_function(db, &detect_function, error);
    if (!status)
        status = add_function(db, &frames_function, error);
    if (!status)
        status = about_zone_register(db, error);
    return status ? status
                  : db_add_path_function(db, detect_function.name, video_path_recognised, error);
}

enum status scans_create(struct db *db, struct site *site, const struct monitor *monitor,
                         struct scans **scans, struct error *error)
{
    struct scans *created = calloc(1, sizeof *created);
    if (!created)
        return error_no_memory(error);
    created->db = db;
    created->site = site;
    created->monitor = monitor;
    created->watch = (struct label_watch){.site = site, .monitor = monitor};
    pthread_mutex_init(&created->watch.lock, NULL);
    pthread_mutex_init(&created->lock, NULL);
    TAILQ_INIT(&created->calls);
    *scans = created;
    return STATUS_OK;
}

void scans_destroy(struct scans *scans)
{
    if (!scans)
        return;
    pthread_mutex_destroy(&scans->watch.lock);
    pthread_mutex_destroy(&scans->lock);
    free(scans);
}

void scans_begin_statement(struct scans *scans, int threads)
{
    scans->threads = threads;
}

void scans_note_labels(struct scans *scans, const struct tokens *tokens)
{
    label_watch_begin(&scans->watch, tokens);
}

struct scan_set *scans_running(struct scans *scans)
{
    pthread_mutex_lock(&scans->lock);
    struct scan_set *set = scans->set;
    pthread_mutex_unlock(&scans->lock);
    return set;
}

struct scan_set *scans_end_statement(struct scans *scans)
{
    pthread_mutex_lock(&scans->lock);
    for (struct scan_call *call = TAILQ_FIRST(&scans->calls); call; call = TAILQ_NEXT(call, link)) {
        call->of_this_statement = false;
        call->cursor = NULL;
    }
    struct scan_set *set = scans->set;
    scans->set = NULL;
    scans->bound_objects = false;
    label_watch_end(&scans->watch);
    text_list_free(&scans->offered);
    scan_needs_free(&scans->needs);
    pthread_mutex_unlock(&scans->lock);
    return set;
}

bool scans_in_plan(struct scans *scans, bool or_prepared)
{
    bool found = false;
    pthread_mutex_lock(&scans->lock);
    for (struct scan_call *call = TAILQ_FIRST(&scans->calls); call; call = TAILQ_NEXT(call, link))
        found |= or_prepared || call->of_this_statement;
    pthread_mutex_unlock(&scans->lock);
    return found;
}

/* The probe planned the statement anew. If it saw fewer scans of a file than will run, as it can
 * when a path comes from random(), then its needs may not cover them all. */
static bool needs_cover_calls(const struct scans *scans)
{
    for (size_t i = 0; i < scans->needs.count; i++) {
        size_t count = 0;
        for (const struct scan_call *call = TAILQ_FIRST(&scans->calls); call;
             call = TAILQ_NEXT(call, link))
            count += call->of_this_statement && need_of(call) == &scans->needs.items[i];
        if (count > scans->needs.items[i].scan_count)
            return false;
    }
    return true;
}

void scans_explain(struct scans *scans)
{
    pthread_mutex_lock(&scans->lock);
    for (size_t i = 0; i < scans->needs.count; i++) {
        const struct scan_need *need = &scans->needs.items[i];
        bool steered = zone_choice_is_made(&need->filter.zones);
        for (const struct scan_call *call = TAILQ_FIRST(&scans->calls); call;
             call = TAILQ_NEXT(call, link))
            steered &=
                !call->of_this_statement || need_of(call) != need || is_steered_by_query(call);
        char zones[256];
        zone_choice_describe(&need->filter.zones, zones, sizeof zones);
        if (steered)
            monitor_warn(scans->monitor, WARNING_NOTICE,
                         "in '%s' the detector looks only near %s%s; detect's whole_picture := "
                         "true turns that off",
                         need->path, zones,
                         scans->needs.count > 1 ? ", unless another call reads the same file" : "");
    }
    pthread_mutex_unlock(&scans->lock);
}

void scans_set_needs(struct scans *scans, struct scan_needs needs)
{
    pthread_mutex_lock(&scans->lock);
    scan_needs_free(&scans->needs);
    scans->needs = needs;
    if (!needs_cover_calls(scans))
        scan_needs_free(&scans->needs);
    pthread_mutex_unlock(&scans->lock);
}

bool scans_offer(struct scans *scans, const char *name)
{
    struct text_list *offered = &scans->offered;
    pthread_mutex_lock(&scans->lock);
    bool added = !text_list_contains(offered, name) && text_list_add(offered, name);
    if (added)
        lazy_names_sort(offered);
    pthread_mutex_unlock(&scans->lock);
    return added;
}

void scans_withdraw(struct scans *scans, const char *name)
{
    struct text_list *offered = &scans->offered;
    size_t kept = 0;
    pthread_mutex_lock(&scans->lock);
    for (size_t i = 0; i < offered->count; i++) {
        if (name && strcmp(offered->items[i], name) != 0)
            offered->items[kept++] = offered->items[i];
        else
            free(offered->items[i]);
    }
    offered->count = kept;
    pthread_mutex_unlock(&scans->lock);
}

const struct text_list *scans_offered(const struct scans *scans)
{
    return &scans->offered;
}

bool scans_have_bound_objects(struct scans *scans)
{
    pthread_mutex_lock(&scans->lock);
    bool bound = scans->bound_objects;
    pthread_mutex_unlock(&scans->lock);
    return bound;
}
