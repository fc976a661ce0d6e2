#include "connect/video/ledger.h"

#include "connect/decode/encoding.h"

#include <math.h>
#include <stdlib.h>

enum {
    POSITION_VERSION = 1,
    TEXTS_PER_REJECT = 3,
};

enum status ledger_bad_position(struct error *error)
{
    return error_set(error, STATUS_INVALID,
                     "the stored position of this source is damaged, or from a newer Sightline");
}

enum status ledger_open(struct ledger *ledger, const char *position, json_t **saved,
                        struct error *error)
{
    *ledger = (struct ledger){.facts = {.greatest_us = TICK_START, .greatest_index_us = TICK_START},
                              .watermark_us = TICK_START,
                              .labels = json_object()};
    *saved = position ? json_loads(position, 0, NULL) : json_object();
    if (!ledger->labels || (!position && !*saved))
        return error_no_memory(error);
    int version = 0;
    if (position && (json_unpack(*saved, "{si sI}", "version", &version, "watermark",
                                 &ledger->watermark_us) != 0 ||
                     version != POSITION_VERSION || !index_facts_load(*saved, &ledger->facts)))
        return ledger_bad_position(error);
    return STATUS_OK;
}

static void empty(struct ledger *ledger)
{
    db_rows_free(&ledger->arrival.rows);
    for (size_t i = 0; i < MAX_COMPANIONS; i++)
        db_rows_free(&ledger->arrival.companion_rows[i]);
    text_list_free(&ledger->reject_texts);
}

void ledger_close(struct ledger *ledger)
{
    empty(ledger);
    json_decref(ledger->labels);
}

static bool add_row(struct ledger *ledger, struct db_rows *rows, const struct db_schema *schema,
                    struct ledger_row *row)
{
    row->index = rows->count % DB_BATCH_ROWS;
    row->batch =
        row->index ? rows->batches[rows->batch_count - 1] : db_rows_add_batch(rows, schema);
    if (row->batch)
        db_rows_resize_last(rows, row->index + 1);
    ledger->failed |= !row->batch;
    return row->batch != NULL;
}

bool ledger_add_detection(struct ledger *ledger, struct ledger_row *row)
{
    return add_row(ledger, &ledger->arrival.rows, ledger->intake->schema, row);
}

bool ledger_add_summary(struct ledger *ledger, enum companion companion, struct ledger_row *row)
{
    return add_row(ledger, &ledger->arrival.companion_rows[companion],
                   ledger->intake->companion_schemas[companion], row);
}

void row_set_int64(struct ledger_row row, size_t column, int64_t value)
{
    db_vector_set_int64(db_batch_column(row.batch, column), row.index, value);
}

void row_set_double(struct ledger_row row, size_t column, double value)
{
    if (isnan(value))
        db_vector_set_null(db_batch_column(row.batch, column), row.index);
    else
        db_vector_set_double(db_batch_column(row.batch, column), row.index, value);
}

void row_set_text(struct ledger_row row, size_t column, const char *text)
{
    db_vector_set_text(db_batch_column(row.batch, column), row.index, text);
}

struct db_vector *row_add_list(struct ledger_row row, size_t column, size_t count, size_t *first)
{
    struct db_vector *list = db_batch_column(row.batch, column);
    *first = db_vector_item_count(list);
    if (!db_vector_set_item_count(list, *first + count))
        return NULL;
    db_vector_set_span(list, row.index, (struct db_span){*first, count});
    return db_vector_items(list);
}

const char *ledger_label(struct ledger *ledger, const char *bytes, size_t length)
{
    if (!bytes)
        return NULL;
    json_t *label = json_object_getn(ledger->labels, bytes, length);
    if (label)
        return json_string_value(label);
    label = json_stringn(bytes, length);
    if (json_object_setn_new(ledger->labels, bytes, length, label) == 0)
        return json_string_value(label);
    ledger->failed = true;
    return NULL;
}

char *valid_text_of(const char *bytes)
{
    struct text text = {0};
    text_add(&text, "%s", "");
    text_add_escaped(&text, (struct db_text){bytes, strlen(bytes)});
    return text_take(&text);
}

void ledger_reject(struct ledger *ledger, const char *reason, const char *row, const char *place)
{
    const char *texts[TEXTS_PER_REJECT] = {reason, row, place};
    for (size_t i = 0; i < TEXTS_PER_REJECT; i++)
        ledger->failed |= !text_list_take(&ledger->reject_texts, valid_text_of(texts[i]));
}

size_t ledger_size(const struct ledger *ledger)
{
    size_t size = ledger->arrival.rows.count + ledger->reject_texts.count / TEXTS_PER_REJECT;
    for (size_t i = 0; i < MAX_COMPANIONS; i++)
        size += ledger->arrival.companion_rows[i].count;
    return size;
}

/* Takes `position`. */
static char *write_position(const struct ledger *ledger, json_t *position)
{
    json_t *own = json_pack("{si sI so}", "version", POSITION_VERSION, "watermark",
                            ledger->watermark_us, "index", index_facts_save(&ledger->facts));
    char *text = json_object_update_new(position, own) ? NULL : json_dumps(position, JSON_COMPACT);
    json_decref(position);
    return text;
}

enum status ledger_deliver(struct ledger *ledger, int64_t watermark_us, json_t *position,
                           struct error *error)
{
    struct arrival arrival = ledger->arrival;
    arrival.reject_count = ledger->reject_texts.count / TEXTS_PER_REJECT;
    struct reject *rejects = calloc(arrival.reject_count + 1, sizeof *rejects);
    for (size_t i = 0; rejects && i < arrival.reject_count; i++) {
        char *const *texts = ledger->reject_texts.items + i * TEXTS_PER_REJECT;
        rejects[i] = (struct reject){texts[0], texts[1], texts[2]};
    }
    ledger->facts.rows += (int64_t)arrival.rows.count;
    ledger->facts.index_rows += (int64_t)arrival.companion_rows[COMPANION_INDEX].count;
    ledger->facts.rejects += (int64_t)arrival.reject_count;
    if (watermark_us > ledger->watermark_us)
        ledger->watermark_us = watermark_us;
    char *text = write_position(ledger, position);
    arrival.rejects = rejects;
    arrival.position = text;
    /* Only the reader knows what the other cameras and recordings may still bring. */
    arrival.any_order = arrival.holds_watermark = true;
    arrival.advances = ledger->watermark_us > TICK_START;
    arrival.advance_to = ledger->watermark_us;
    enum status status = ledger->failed || !rejects || !text
                             ? error_no_memory(error)
                             : ledger->intake->deliver(ledger->intake->context, &arrival, error);
    free(text);
    free(rejects);
    empty(ledger);
    return status;
}
