#include "stream/upload/column_rules.h"

#include "base/text.h"
#include "connect/decode/casts.h"
#include "sql/tokenizer.h"

#define RULED_TABLE "uploaded_rows"

static enum status find_rules(const char *columns, bool *found, struct error *error)
{
    static const char *const words[] = {"null", "check", "default", NULL};
    struct tokens tokens = {0};
    enum status status = tokens_read(columns, strlen(columns), &tokens, error);
    for (size_t i = 0; !status && i < tokens.count; i++)
        *found |= token_is_any(&tokens, i, words);
    tokens_free(&tokens);
    return status;
}

static enum status insert_with_defaults(struct db_worker *worker, struct db_loan rows,
                                        struct error *error)
{
    struct db_rows list = {0};
    enum status status = db_worker_run(
        worker,
        "SELECT string_agg(coalesce('coalesce(#' || n || ', (' || \"default\" || ')::' || "
        "column_type || ')', '#' || n), ', ' ORDER BY n) "
        "FROM (SELECT *, row_number() OVER () AS n FROM (DESCRIBE temp." RULED_TABLE "))",
        NULL, &list, error);
    if (!status) {
        struct db_text values = db_vector_text(db_batch_column(list.batches[0], 0), 0);
        db_worker_lend(worker, 0, rows);
        status =
            db_worker_runf(worker, NULL, error,
                           "INSERT INTO temp." RULED_TABLE " SELECT %.*s FROM sightline_rows(0)",
                           (int)values.length, values.bytes);
    }
    db_rows_free(&list);
    return status;
}

enum status column_rules_apply(struct db *db, const char *columns, struct db_loan rows,
                               struct db_rows *ruled, struct error *error)
{
    bool has_rules = false;
    enum status status = find_rules(columns, &has_rules, error);
    if (status || !has_rules || rows.rows->count == 0)
        return status;
    struct db_worker *worker = NULL;
    status = utc_worker_open(db, &worker, error);
    if (!status)
        status = db_worker_runf(worker, NULL, error, "CREATE TEMP TABLE " RULED_TABLE " (%s\n)",
                                columns);
    if (!status)
        status = insert_with_defaults(worker, rows, error);
    if (!status)
        status = db_worker_run(worker, "FROM temp." RULED_TABLE, NULL, ruled, error);
    db_worker_close(worker);
    return status == STATUS_SQL
               ? error_set(error, STATUS_INVALID, "no row was stored: %s", error->message)
               : status;
}
