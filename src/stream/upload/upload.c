/* The body is decoded on the caller's thread, without the lock, and is one arrival in any order. */
#include "base/clock.h"
#include "connect/decode/decoder.h"
#include "db/room.h"
#include "stream/upload/column_rules.h"
#include "stream/upload/json_array.h"
#include "stream/uploads.h"

#include <sodium.h>
#include <stdlib.h>
#include <strings.h>

/* A copy of what decoding needs, since the source may be dropped meanwhile. */
struct target {
    int64_t id;
    char *columns;
    struct db_schema schema;
    size_t time_column;
    struct urgency urgency;
};

static enum status copy_target(const struct streams *streams, const char *name,
                               struct target *target, struct error *error)
{
    const struct relation *source = streams ? streams_find(streams, name) : NULL;
    if (!source || source->definition.temporary)
        return error_set(error, STATUS_SQL, "there is no source %.200s", name);
    if (!definition_takes_inserts(&source->definition)) {
        error_format(error, STATUS_INVALID, "%s takes no rows, since it %s",
                     source->definition.name,
                     source->view ? "is a materialized view" : "has an input of its own");
        error_hint(error, "only a source that was created without FROM does");
        return STATUS_INVALID;
    }
    *target = (struct target){.id = source->definition.id,
                              .columns = strdup(source->definition.columns),
                              .time_column = (size_t)source->time_column,
                              .urgency = streams_urgency(source)};
    return target->columns && db_schema_copy(&target->schema, &source->schema)
               ? STATUS_OK
               : error_no_memory(error);
}

static enum status find_target(struct streams *streams, const char *name, struct target *target,
                               struct error *error)
{
    if (streams)
        streams_lock_briefly(streams);
    enum status status = copy_target(streams, name, target, error);
    if (streams)
        streams_unlock(streams);
    return status;
}

static enum status check_request(const struct upload *upload, struct error *error)
{
    const struct option_def *const tables[] = {decode_options, NULL};
    if (upload->body.length > UPLOAD_BYTES)
        return error_set(error, STATUS_LIMIT, "one request can bring at most %d MiB of rows",
                         UPLOAD_BYTES >> 20);
    if (upload->key && (!*upload->key || strlen(upload->key) > UPLOAD_KEY_BYTES))
        return error_set(error, STATUS_INVALID, "a key must have from 1 to %d bytes",
                         UPLOAD_KEY_BYTES);
    return options_check_known(tables, &upload->options, "a request with rows", error);
}

/* A header need not count. */
static enum status check_line_count(struct db_text body, struct error *error)
{
    size_t ends = 0;
    for (size_t i = 0; i + 1 < body.length; i++)
        ends += body.bytes[i] == '\n' || (body.bytes[i] == '\r' && body.bytes[i + 1] != '\n');
    if (ends <= UPLOAD_LINES)
        return STATUS_OK;
    return error_set(error, STATUS_LIMIT, "one request can bring at most %d rows", UPLOAD_LINES);
}

static struct delivery_key hash_key(const struct upload *upload)
{
    struct delivery_key key = {0};
    unsigned char content[crypto_generichash_BYTES_MIN];
    crypto_generichash((unsigned char *)key.name, sizeof key.name,
                       (const unsigned char *)upload->key, strlen(upload->key), NULL, 0);
    crypto_generichash(content, sizeof content, (const unsigned char *)upload->body.bytes,
                       upload->body.length, NULL, 0);
    memcpy(&key.content, content, sizeof key.content);
    return key;
}

static enum status hand_over(struct streams *streams, const struct upload *upload,
                             const struct target *target, struct arrival arrival,
                             struct row_receipt *receipt, struct error *error)
{
    struct db_rows ruled = {0};
    enum status status =
        column_rules_apply(streams->db, target->columns,
                           (struct db_loan){&target->schema, &arrival.rows, 0}, &ruled, error);
    if (!status && upload->key && sodium_init() < 0)
        status = error_no_memory(error);
    if (!status) {
        struct delivery_key key = upload->key ? hash_key(upload) : (struct delivery_key){0};
        arrival.any_order = true;
        arrival.rows = ruled.count > 0 ? ruled : arrival.rows;
        struct delivery delivery = {.source_id = target->id,
                                    .arrival = &arrival,
                                    .key = upload->key ? &key : NULL,
                                    .urgency = target->urgency,
                                    .began_us = clock_monotonic_us(),
                                    .wants_reasons = true};
        status = streams_deliver(streams, &delivery, error);
        *receipt = delivery.receipt;
    }
    db_rows_free(&ruled);
    return status;
}

static enum status decode(struct streams *streams, const struct upload *upload,
                          const struct target *target, struct db_text body,
                          struct row_receipt *receipt, struct error *error)
{
    const struct source_spec spec = {.db = streams->db,
                                     .name = upload->source,
                                     .options = &upload->options,
                                     .time_column =
                                         target->schema.columns[target->time_column].name,
                                     .schema = &target->schema};
    const struct intake intake = {.schema = &target->schema, .time_column = target->time_column};
    struct decoder *decoder = NULL;
    struct decoded decoded = {0};
    bool failed = check_line_count(body, error) || decoder_open(&spec, &decoder, error) ||
                  decoder_add_message(decoder, "request", body.bytes, body.length, error) ||
                  decoder_infer(decoder, NULL, error) || decoder_start(decoder, &intake, error) ||
                  decoder_next(decoder, &decoded, error);
    if (failed && error->status == STATUS_SQL)
        error->status = STATUS_INVALID;
    enum status status = failed
                             ? error->status
                             : hand_over(streams, upload, target, decoded.arrival, receipt, error);
    decoder_close(decoder);
    return status;
}

static bool has_target(struct streams *streams, int64_t id)
{
    const struct streams *objects = streams_borrow_list(streams);
    bool is_there = streams_find_id(objects, id) != NULL;
    streams_return_list(objects);
    return is_there;
}

enum status upload_rows(struct streams *streams, const struct upload *upload,
                        struct row_receipt *receipt, struct error *error)
{
    const char *format = option_list_get(&upload->options, "format");
    bool may_be_document =
        !format || strcasecmp(format, "auto") == 0 || strcasecmp(format, "json") == 0;
    struct target target = {0};
    struct text lines = {0};
    *receipt = (struct row_receipt){0};
    enum status status = check_request(upload, error);
    if (!status)
        status = find_target(streams, upload->source, &target, error);
    if (!status)
        status = db_check_room(streams->db, error);
    if (!status && may_be_document)
        status = json_to_lines(upload->body, &lines, error);
    if (!status)
        status = decode(streams, upload, &target,
                        lines.bytes ? (struct db_text){lines.bytes, lines.length} : upload->body,
                        receipt, error);
    if (status == STATUS_SQL && target.id && has_target(streams, target.id))
        status = error->status = STATUS_IO; /* STATUS_SQL means that there is no such source */
    if (status)
        text_list_free(&receipt->reasons);
    text_free(&lines);
    free(target.columns);
    db_schema_free(&target.schema);
    return status;
}
