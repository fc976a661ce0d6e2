#include "stream/run/camera_listing.h"

#include "connect/camera/live_parts.h"
#include "connect/camera/roster.h"
#include "db/room.h"
#include "stream/run/request.h"
#include "stream/run/waiting.h"

#include <stdlib.h>

static const struct db_field tag[] = {{"tag", DB_TEXT, NULL}, {0}};

static const struct db_field columns[] = {
    {"camera", DB_TEXT, NULL},        {"source", DB_TEXT, NULL},
    {"state", DB_TEXT, NULL},         {"trouble", DB_TEXT, NULL},
    {"live", DB_BOOLEAN, NULL},       {"url", DB_TEXT, NULL},
    {"title", DB_TEXT, NULL},         {"tags", DB_LIST, tag},
    {"longitude", DB_DOUBLE, NULL},   {"latitude", DB_DOUBLE, NULL},
    {"metadata", DB_TEXT, NULL},      {"width", DB_BIGINT, NULL},
    {"height", DB_BIGINT, NULL},      {"fps", DB_DOUBLE, NULL},
    {"priority", DB_BIGINT, NULL},    {"latency_seconds", DB_DOUBLE, NULL},
    {"lag_seconds", DB_DOUBLE, NULL}, {"frames", DB_BIGINT, NULL},
    {"looks", DB_BIGINT, NULL},       {"shed_looks", DB_BIGINT, NULL},
    {"shed_frames", DB_BIGINT, NULL}, {"shedding", DB_TEXT, NULL},
    {"gaps", DB_BIGINT, NULL},        {"last_ts", DB_TIMESTAMP, NULL},
    {"recording", DB_BOOLEAN, NULL},  {0},
};

struct listing {
    const struct runtime *runtime;
    json_t *cameras;
    size_t given;
};

json_t *camera_listing(const struct runtime *runtime)
{
    const struct streams *streams = runtime->streams;
    return streams ? roster_list(streams->live->roster, db_awaits_room(streams->db)) : json_array();
}

static enum status bind(const struct db_table_function *function,
                        const struct db_argument *arguments, void **call, struct error *error)
{
    (void)arguments;
    struct listing *listing = calloc(1, sizeof *listing);
    if (!listing)
        return error_no_memory(error);
    listing->runtime = function->context;
    *call = listing;
    return STATUS_OK;
}

static void unbind(void *call)
{
    struct listing *listing = call;
    json_decref(listing->cameras);
    free(listing);
}

static enum status start(void *call, uint32_t used, struct error *error)
{
    (void)used;
    struct listing *listing = call;
    json_decref(listing->cameras);
    listing->cameras = camera_listing(listing->runtime);
    listing->given = 0;
    return listing->cameras ? STATUS_OK : error_no_memory(error);
}

static bool write_list(const json_t *texts, struct db_vector *list, size_t row)
{
    struct db_span span = {db_vector_item_count(list), json_array_size(texts)};
    if (!db_vector_set_item_count(list, span.first + span.count))
        return false;
    db_vector_set_span(list, row, span);
    for (size_t i = 0; i < span.count; i++)
        db_vector_set_text(db_vector_items(list), span.first + i,
                           json_string_value(json_array_get(texts, i)));
    return true;
}

static bool write_cell(const json_t *value, enum db_type type, struct db_vector *vector, size_t row)
{
    int64_t time_us = 0;
    if (json_is_array(value))
        return write_list(value, vector, row);
    if (json_is_object(value)) {
        char *text = json_dumps(value, JSON_COMPACT);
        bool written = text != NULL;
        db_vector_set_text(vector, row, text);
        free(text);
        return written;
    }
    if (json_is_boolean(value))
        db_vector_set_bool(vector, row, json_is_true(value));
    else if (type == DB_DOUBLE && json_is_number(value))
        db_vector_set_double(vector, row, json_number_value(value));
    else if (json_is_integer(value))
        db_vector_set_int64(vector, row, json_integer_value(value));
    else if (type == DB_TEXT)
        db_vector_set_text(vector, row, json_string_value(value));
    else if (json_is_string(value) && db_parse_timestamp(json_string_value(value), &time_us))
        db_vector_set_int64(vector, row, time_us);
    else
        db_vector_set_null(vector, row);
    return true;
}

static enum status read_rows(void *call, struct db_vector *const *vectors, size_t capacity,
                             size_t *count, struct error *error)
{
    struct listing *listing = call;
    for (*count = 0; *count < capacity && listing->given < json_array_size(listing->cameras);
         ++*count) {
        const json_t *camera = json_array_get(listing->cameras, listing->given++);
        for (size_t i = 0; columns[i].name; i++)
            if (vectors[i] && !write_cell(json_object_get(camera, columns[i].name), columns[i].type,
                                          vectors[i], *count))
                return error_no_memory(error);
    }
    return STATUS_OK;
}

enum status camera_listing_register(struct runtime *runtime, struct error *error)
{
    return db_add_table_function(runtime->session->db,
                                 &(struct db_table_function){.name = "cameras",
                                                             .columns = columns,
                                                             .has_no_argument = true,
                                                             .context = runtime,
                                                             .bind = bind,
                                                             .unbind = unbind,
                                                             .start = start,
                                                             .read = read_rows},
                                 error);
}

enum status run_show_cameras(const struct request *request, char **sql)
{
    if (wait_until_all_open(request->runtime, request->error))
        return request->error->status;
    *sql = strdup("FROM system.main.cameras()");
    return *sql ? STATUS_OK : error_no_memory(request->error);
}
