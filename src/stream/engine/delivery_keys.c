/* The keys of a source's latest deliveries. Each commits with its rows, so a sender that got no
 * answer can send them again. */
#include "stream/engine/engine.h"

enum {
    KEPT_KEYS = 100000,
    KEYS_DELETED_AT_ONCE = 1000,
};

static int64_t whole_at(const struct db_rows *rows, size_t column)
{
    struct db_vector *vector = db_batch_column(rows->batches[0], column);
    return db_vector_is_null(vector, 0) ? 0 : db_vector_int64(vector, 0);
}

enum status keys_look_up(struct engine *engine, struct relation *source,
                         const struct delivery_key *key, struct key_entry *entry,
                         struct error *error)
{
    int64_t id = source->definition.id;
    enum status status = STATUS_OK;
    if (!source->source->has_keys)
        status = db_worker_runf(engine->writer, NULL, error,
                                "CREATE TABLE IF NOT EXISTS " KEYS_TABLE
                                " (serial BIGINT, high BIGINT, low BIGINT, content BIGINT, "
                                "accepted BIGINT, rejected BIGINT, shed BIGINT)",
                                id);
    struct db_rows rows = {0};
    if (!status)
        status = db_worker_runf(engine->writer, &rows, error,
                                "SELECT (SELECT max(serial) FROM " KEYS_TABLE
                                "), count(*), max(content)" BY_SCAN ", "
                                "max(accepted), max(rejected), max(shed) FROM " KEYS_TABLE
                                " WHERE high = %" PRId64 " AND low = %" PRId64,
                                id, id, key->name[0], key->name[1]);
    if (!status)
        *entry = (struct key_entry){whole_at(&rows, 0), whole_at(&rows, 1) > 0, whole_at(&rows, 2),
                                    whole_at(&rows, 3), whole_at(&rows, 4),     whole_at(&rows, 5)};
    db_rows_free(&rows);
    return status;
}

enum status keys_add(struct engine *engine, const struct relation *source,
                     const struct delivery *delivery, const struct key_entry *entry,
                     struct error *error)
{
    const struct delivery_key *key = delivery->key;
    const struct row_receipt *receipt = &delivery->receipt;
    int64_t id = source->definition.id;
    int64_t serial = entry->serial + 1;
    enum status status =
        db_worker_runf(engine->writer, NULL, error,
                       "INSERT INTO " KEYS_TABLE " VALUES (%" PRId64 ", %" PRId64 ", %" PRId64
                       ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ")",
                       id, serial, key->name[0], key->name[1], key->content, receipt->accepted,
                       receipt->rejected, receipt->shed);
    if (status || serial <= KEPT_KEYS || serial % KEYS_DELETED_AT_ONCE != 0)
        return status;
    return db_worker_runf(engine->writer, NULL, error,
                          "DELETE FROM " KEYS_TABLE " WHERE serial <= %" PRId64, id,
                          serial - KEPT_KEYS);
}
