#include "stream/sink/feed.h"

#include "base/array.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* A read takes about READ_BYTES of text, going by the size of the rows before. */
    READ_BYTES = 4 << 20,
    FIRST_READ_ROWS = 512,
    MOST_READ_ROWS = 65536,
};

struct feed {
    struct db_worker *worker;
    const struct relation *relation;
    const struct sink_needs *needs;
    struct encoder *encoder; /* NULL for Parquet */
    char *select;            /* up to its WHERE; the last two columns are the key and the id */
    size_t key_column, id_column;
    size_t read_rows;

    int64_t first_id; /* of the rows that were last read */
    size_t count;
    struct db_rows rows;
    struct text lines;
    size_t *starts, *parcel_starts;
    size_t starts_capacity, parcel_starts_capacity;
    struct db_text *keys; /* borrowed from `rows` */
    size_t keys_capacity;
    struct feed_flaws flaws;
};

static char *make_select(struct feed *feed, const struct db_schema *schema)
{
    struct text sql = {0};
    text_add(&sql, "SELECT ");
    if (feed->encoder)
        encoder_add_columns(feed->encoder, &sql);
    else
        text_add(&sql, "*");
    feed->id_column = schema->count - 1;
    if (feed->needs->key_column >= 0) {
        text_add(&sql, ", ");
        text_add_name(&sql, schema->columns[feed->needs->key_column].name);
        text_add(&sql, "::VARCHAR");
        feed->key_column = ++feed->id_column;
    }
    if (feed->encoder) {
        text_add(&sql, ", " ID_COLUMN);
        feed->id_column++;
    }
    text_add(&sql, " FROM %s AS stored", feed->relation->table);
    return text_take(&sql);
}

enum status sink_feed_open(struct db_worker *worker, const struct relation *relation,
                           const struct db_schema *schema, const struct sink_needs *needs,
                           struct encoding encoding, struct feed **feed, struct error *error)
{
    struct feed *opened = malloc(sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    *opened = (struct feed){
        .worker = worker, .relation = relation, .needs = needs, .read_rows = FIRST_READ_ROWS};
    enum status status = encoding.format == SINK_PARQUET
                             ? STATUS_OK
                             : encoder_open(worker, schema, encoding, &opened->encoder, error);
    if (!status) {
        opened->select = make_select(opened, schema);
        status = opened->select ? STATUS_OK : error_no_memory(error);
    }
    if (status)
        sink_feed_close(opened);
    else
        *feed = opened;
    return status;
}

void feed_rest(struct feed *feed)
{
    db_rows_free(&feed->rows);
    text_free(&feed->lines);
    feed->count = 0;
}

void sink_feed_close(struct feed *feed)
{
    if (!feed)
        return;
    feed_rest(feed);
    encoder_close(feed->encoder);
    free(feed->select);
    free(feed->starts);
    free(feed->parcel_starts);
    free(feed->keys);
    free(feed);
}

struct parcel feed_empty_parcel(const struct feed *feed)
{
    if (!feed->encoder)
        return (struct parcel){0};
    return (struct parcel){.header = encoder_header(feed->encoder),
                           .footer = encoder_footer(feed->encoder)};
}

bool feed_has(const struct feed *feed, int64_t id)
{
    /* Rows that are not text cannot be cut. */
    size_t starts = feed->encoder || feed->count == 0 ? feed->count : 1;
    return id >= feed->first_id && id - feed->first_id < (int64_t)starts;
}

static bool has_each_id(const struct feed *feed, size_t count)
{
    int64_t id = feed->first_id;
    for (size_t i = 0; i < feed->rows.batch_count; i++) {
        const struct db_batch *batch = feed->rows.batches[i];
        const int64_t *ids = db_vector_data(db_batch_column(batch, feed->id_column));
        for (size_t row = 0, size = db_batch_size(batch); row < size; row++)
            if (ids[row] != id++)
                return false;
    }
    return feed->rows.count == count;
}

/* The ids are written into the statement. A prepared one would keep the plan that the table's
 * statistics gave at first, and find no new rows; with parameters it is planned anew all the same.
 */
static enum status select_rows(struct feed *feed, size_t count, const char *order,
                               struct error *error)
{
    db_rows_free(&feed->rows);
    return db_worker_runf(feed->worker, &feed->rows, error,
                          "%s WHERE " ID_COLUMN " >= %" PRId64 " AND " ID_COLUMN " < %" PRId64 "%s",
                          feed->select, feed->first_id, feed->first_id + (int64_t)count, order);
}

static struct db_text key_at(const struct feed *feed, const struct db_batch *batch, size_t row)
{
    struct db_vector *keys = db_batch_column(batch, feed->key_column);
    return db_vector_is_null(keys, row) ? (struct db_text){0} : db_vector_text(keys, row);
}

const struct feed_flaws *feed_flaws(const struct feed *feed)
{
    return &feed->flaws;
}

static enum status encode_row(struct feed *feed, const struct db_batch *batch, size_t row,
                              struct error *error)
{
    struct error flaw;
    flaw.status = STATUS_OK;
    enum status status = encoder_add_row(feed->encoder, batch, row, &feed->lines, &flaw, error);
    int64_t id = feed->first_id + (int64_t)feed->count;
    /* A row that is read again after a failure counts once. */
    if (flaw.status && (feed->flaws.count == 0 || id > feed->flaws.last_id))
        feed->flaws = (struct feed_flaws){feed->flaws.count + 1, id, flaw};
    return status;
}

/* Stops before a row that cannot be encoded, which is a failure only if it is the first. */
static enum status encode(struct feed *feed, struct error *error)
{
    size_t most = feed->rows.count;
    bool keyed = feed->needs->key_column >= 0;
    if (!ARRAY_RESERVE(feed->starts, feed->starts_capacity, most + 1) ||
        !ARRAY_RESERVE(feed->parcel_starts, feed->parcel_starts_capacity, most + 1) ||
        (keyed && !ARRAY_RESERVE(feed->keys, feed->keys_capacity, most)))
        return error_no_memory(error);
    feed->starts[0] = 0;
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < feed->rows.batch_count; i++) {
        const struct db_batch *batch = feed->rows.batches[i];
        for (size_t row = 0, size = db_batch_size(batch); !status && row < size; row++) {
            status = encode_row(feed, batch, row, error);
            if (!status && feed->lines.failed)
                status = error_no_memory(error);
            if (!status && keyed)
                feed->keys[feed->count] = key_at(feed, batch, row);
            if (!status)
                feed->starts[++feed->count] = feed->lines.length;
        }
    }
    if (feed->count == 0)
        return error_set(error, status, "row %" PRId64 " cannot be written: %s", feed->first_id,
                         error->message);
    size_t fitting = READ_BYTES / (feed->starts[feed->count] / feed->count) + 1;
    feed->read_rows = fitting < MOST_READ_ROWS ? fitting : MOST_READ_ROWS;
    return STATUS_OK;
}

static size_t rows_to_read(const struct feed *feed, size_t waiting)
{
    size_t parcel = feed->needs->max_rows;
    size_t count = feed->encoder ? feed->read_rows : parcel;
    if (count > parcel)
        count -= count % parcel;
    else if (feed->needs->gather_us > 0 && count == FIRST_READ_ROWS)
        count = parcel; /* it was waited for */
    return count < waiting ? count : waiting;
}

static enum status read_rows(struct feed *feed, int64_t first_id, int64_t end_id,
                             struct error *error)
{
    size_t count = rows_to_read(feed, (size_t)(end_id - first_id));
    feed_rest(feed);
    feed->first_id = first_id;
    /* Rows lie in the order of their ids, unless the user has told DuckDB not to keep order. */
    enum status status = select_rows(feed, count, "", error);
    if (!status && !has_each_id(feed, count)) {
        status = select_rows(feed, count, " ORDER BY stored." ID_COLUMN, error);
        if (!status && !has_each_id(feed, count))
            status = error_set(error, STATUS_INVALID,
                               "some of the rows from %" PRId64 " on are missing from %s", first_id,
                               feed->relation->table);
    }
    if (status || feed->encoder)
        return status ? status : encode(feed, error);
    feed->count = count;
    return STATUS_OK;
}

enum status feed_parcel(struct feed *feed, int64_t first_id, int64_t end_id, struct parcel *parcel,
                        struct error *error)
{
    enum status status =
        feed_has(feed, first_id) ? STATUS_OK : read_rows(feed, first_id, end_id, error);
    if (status)
        return status;
    *parcel = feed_empty_parcel(feed);
    parcel->first_id = first_id;
    if (!feed->encoder) {
        parcel->rows = &feed->rows;
        parcel->count = feed->count;
        return STATUS_OK;
    }
    size_t first = (size_t)(first_id - feed->first_id);
    const size_t *starts = feed->starts + first;
    feed->parcel_starts[0] = 0;
    do {
        parcel->count++;
        feed->parcel_starts[parcel->count] = starts[parcel->count] - starts[0];
    } while (first + parcel->count < feed->count && parcel->count < feed->needs->max_rows &&
             starts[parcel->count + 1] - starts[0] <= feed->needs->max_bytes);
    parcel->bytes = feed->lines.bytes + starts[0];
    parcel->starts = feed->parcel_starts;
    parcel->keys = feed->needs->key_column >= 0 ? feed->keys + first : NULL;
    return STATUS_OK;
}
