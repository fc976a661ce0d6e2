#include "stream/retention/limits.h"

#include "db/row_size.h"
#include "stream/retention.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    ID_BYTES = 8,
    /* A search reads this many rows at first, and then twice as many each time. */
    FIRST_SEARCH_ROWS = 8192,
    MOST_SEARCH_ROWS = 1 << 20,
};

static enum status parse_age(const char *text, enum time_kind time_kind, struct limits *limits,
                             struct error *error)
{
    static const struct option_def interval = {.name = "retention", .type = OPTION_INTERVAL};
    double number = 0;
    bool is_number = db_parse_number(text, &number);
    limits->has_age = true;
    if (is_number && number == 0)
        return STATUS_OK;
    if (time_kind == TIME_NONE) {
        error_format(error, STATUS_INVALID,
                     "retention needs a time column with a watermark, and this view has none");
        error_hint(error, "select the time column or a window's bounds, or use max_size");
        return STATUS_INVALID;
    }
    if (time_kind == TIME_TIMESTAMP)
        return is_number ? error_set(error, STATUS_INVALID,
                                     "retention cannot be %s: the time is a timestamp, so it takes "
                                     "a length of time such as '7 days'",
                                     text)
                         : option_set(&interval, text, &limits->age, error);
    if (!is_number || number < 0 || number >= 0x1p62)
        return error_set(error, STATUS_INVALID,
                         "retention cannot be '%s': the time is a number, so it takes a number "
                         "that is not negative",
                         text);
    limits->age = (int64_t)floor(number);
    limits->fraction_age = number;
    return STATUS_OK;
}

enum status limits_parse(const struct option_list *options, enum time_kind time_kind,
                         struct limits *limits, struct error *error)
{
    static const struct option_def bytes = {.name = "max_size", .type = OPTION_BYTES};
    const char *age = option_list_get(options, "retention");
    const char *size = option_list_get(options, "max_size");
    *limits = (struct limits){0};
    enum status status = age ? parse_age(age, time_kind, limits, error) : STATUS_OK;
    if (!status && size)
        status = option_set(&bytes, size, &limits->max_bytes, error);
    if (!status && size && limits->max_bytes == 0)
        return error_set(error, STATUS_INVALID,
                         "max_size cannot be 0; retention = 0 stores no rows");
    return status;
}

enum status retention_check(const struct option_list *options, enum time_kind time_kind,
                            bool in_place, struct error *error)
{
    if (in_place && options_limit_rows(options)) {
        error_format(error, STATUS_INVALID,
                     "a view that is kept in place has no old rows, so it takes neither retention "
                     "nor max_size");
        error_hint(error, "group by a window, or limit it with max_state");
        return STATUS_INVALID;
    }
    struct limits limits;
    return limits_parse(options, time_kind, &limits, error);
}

enum status limited_init(struct limited *limited, const struct relation *relation,
                         const struct option_list *options, struct error *error)
{
    const struct db_column *time =
        relation->time_column < 0 ? NULL : &relation->schema.columns[relation->time_column];
    limited->id = relation->definition.id;
    limited->time_kind = time ? time->time_kind : TIME_NONE;
    memcpy(limited->table, relation->table, sizeof limited->table);
    enum status status = limits_parse(options, limited->time_kind, &limited->limits, error);
    struct text sql = {0};
    if (!status && limited->limits.has_age && time) {
        text_add(&sql, "system.main.sightline_tick(");
        text_add_name(&sql, time->name);
        text_add(&sql, ")");
        limited->tick = text_take(&sql);
        status = limited->tick ? STATUS_OK : error_no_memory(error);
    }
    if (!status && limited->limits.max_bytes) {
        text_add_row_size(&sql, &relation->schema);
        text_add(&sql, " + %d", ID_BYTES);
        limited->size = text_take(&sql);
        status = limited->size ? STATUS_OK : error_no_memory(error);
    }
    return status;
}

void limited_free(struct limited *limited)
{
    free(limited->tick);
    free(limited->size);
}

static enum time_kind time_kind_of(const struct relation *relation)
{
    return relation->schema.columns[relation->time_column].time_kind;
}

/* A source's max_leap past `tick`. */
static int64_t leap_from(const struct relation *source, int64_t tick)
{
    enum time_kind kind = time_kind_of(source);
    const char *text = option_list_get(&source->definition.options, "max_leap");
    if (!text && kind == TIME_TIMESTAMP)
        text = DEFAULT_MAX_LEAP;
    struct limits leap = {0};
    struct error ignored;
    if (!text || parse_age(text, kind, &leap, &ignored))
        return TICK_END;
    if (kind == TIME_FRACTION)
        return tick_from_fraction(tick_to_fraction(tick) + leap.fraction_age);
    return __builtin_add_overflow(tick, leap.age, &tick) ? TICK_END : tick;
}

/* The latest of those of the sources under `relation`. */
static int64_t inherited_horizon(const struct streams *streams, const struct relation *relation,
                                 enum time_kind kind, int64_t watermark)
{
    if (relation->definition.kind == OBJECT_SOURCE) {
        int64_t known = relation->greatest > watermark ? relation->greatest : watermark;
        return time_kind_of(relation) == kind ? leap_from(relation, known) : TICK_END;
    }
    int64_t latest = TICK_START;
    for (size_t i = 0; streams->relations[i] != relation; i++) {
        const struct relation *input = streams->relations[i];
        int64_t tick = streams_depends(streams, relation->definition.id, input->definition.id)
                           ? inherited_horizon(streams, input, kind, watermark)
                           : TICK_START;
        latest = tick > latest ? tick : latest;
    }
    return latest;
}

/* A view's time may rightly be past its sources' greatest, as a window's end is. */
int64_t limits_horizon(struct streams *streams, struct relation *relation)
{
    if (relation->definition.kind == OBJECT_SOURCE && !relation->definition.parent)
        return relation->greatest == TICK_START ? TICK_END : relation->greatest;
    int64_t watermark = streams_watermark(streams, relation);
    int64_t horizon = inherited_horizon(streams, relation, time_kind_of(relation),
                                        watermark == TICK_END ? TICK_START : watermark);
    return horizon == TICK_START ? TICK_END : horizon;
}

#define ID_RANGE ID_COLUMN " >= %" PRId64 " AND " ID_COLUMN " < %" PRId64

/* Leaves `value` as it is if the query gives NULL. Frees the rows. */
static enum status take_value(enum status status, struct db_rows *rows, int64_t *value)
{
    if (!status && rows->count && !db_vector_is_null(db_batch_column(rows->batches[0], 0), 0))
        *value = db_vector_int64(db_batch_column(rows->batches[0], 0), 0);
    db_rows_free(rows);
    return status;
}

static enum status sum_sizes(const struct limited *limited, struct db_worker *worker, int64_t first,
                             int64_t end, int64_t *bytes, struct error *error)
{
    struct db_rows rows = {0};
    *bytes = 0;
    return first >= end
               ? STATUS_OK
               : take_value(db_worker_runf(worker, &rows, error,
                                           "SELECT sum(%s)::BIGINT FROM %s WHERE " ID_RANGE,
                                           limited->size, limited->table, first, end),
                            &rows, bytes);
}

static int64_t oldest_kept_tick(const struct limited *limited, int64_t now)
{
    if (limited->time_kind == TIME_FRACTION)
        return tick_from_fraction(tick_to_fraction(now) - limited->limits.fraction_age);
    int64_t tick = 0;
    return __builtin_sub_overflow(now, limited->limits.age, &tick) ? TICK_START : tick;
}

static int64_t search_end(const struct limited *limited, int64_t first, int64_t *rows)
{
    int64_t end = limited->end_id - first > *rows ? first + *rows : limited->end_id;
    *rows = *rows < MOST_SEARCH_ROWS ? 2 * *rows : *rows;
    return end;
}

/* The first row that is young enough. */
static enum status find_young(const struct limited *limited, struct db_worker *worker, int64_t *id,
                              struct error *error)
{
    struct db_rows rows = {0};
    int64_t now = limited->now;
    enum status status = STATUS_OK;
    if (now == TICK_END)
        status = take_value(db_worker_runf(worker, &rows, error,
                                           "SELECT max(%s)" BY_SCAN " FROM %s WHERE %s <= %" PRId64,
                                           limited->tick, limited->table, limited->tick,
                                           limited->horizon),
                            &rows, &now);
    *id = limited->keep_id;
    if (status || now == TICK_START || now == TICK_END)
        return status;
    int64_t found = 0;
    for (int64_t step = FIRST_SEARCH_ROWS; !status && !found && *id < limited->end_id;) {
        int64_t end = search_end(limited, *id, &step);
        status =
            take_value(db_worker_runf(worker, &rows, error,
                                      "SELECT min(" ID_COLUMN ")" BY_SCAN " FROM %s WHERE " ID_RANGE
                                      " AND %s BETWEEN %" PRId64 " AND %" PRId64,
                                      limited->table, *id, end, limited->tick,
                                      oldest_kept_tick(limited, now), limited->horizon),
                       &rows, &found);
        *id = found ? found : end;
    }
    return status;
}

/* Moves `id` back over the leaps just before it: they go only with an old row that came later. */
static enum status spare_leaps(const struct limited *limited, struct db_worker *worker, int64_t *id,
                               struct error *error)
{
    struct db_rows rows = {0};
    int64_t end = *id;
    if (end == limited->keep_id || limited->horizon == TICK_END)
        return STATUS_OK;
    *id = limited->keep_id;
    return take_value(
        db_worker_runf(worker, &rows, error,
                       "SELECT max(" ID_COLUMN ")" BY_SCAN " + 1 FROM %s WHERE " ID_RANGE
                       " AND (%s > %" PRId64 ") IS NOT TRUE",
                       limited->table, limited->keep_id, end, limited->tick, limited->horizon),
        &rows, id);
}

static enum status pass_old_rows(struct limited *limited, struct db_worker *worker,
                                 struct error *error)
{
    int64_t id = 0;
    int64_t bytes = 0;
    enum status status = find_young(limited, worker, &id, error);
    if (!status)
        status = spare_leaps(limited, worker, &id, error);
    if (!status && limited->size && id < limited->sized_id)
        status = sum_sizes(limited, worker, limited->keep_id, id, &bytes, error);
    if (status)
        return status;
    limited->keep_id = id;
    limited->bytes = id < limited->sized_id ? limited->bytes - bytes : 0;
    limited->sized_id = id < limited->sized_id ? limited->sized_id : id;
    return STATUS_OK;
}

static void pass_rows_until_fit(struct limited *limited, const struct db_rows *sizes)
{
    for (size_t i = 0; i < sizes->batch_count; i++) {
        const int64_t *bytes = db_vector_data(db_batch_column(sizes->batches[i], 0));
        size_t count = db_batch_size(sizes->batches[i]);
        for (size_t row = 0; row < count && limited->bytes > limited->limits.max_bytes; row++) {
            limited->bytes -= bytes[row];
            limited->keep_id++;
        }
    }
}

static enum status pass_excess_rows(struct limited *limited, struct db_worker *worker,
                                    struct error *error)
{
    int64_t added = 0;
    enum status status =
        sum_sizes(limited, worker, limited->sized_id, limited->end_id, &added, error);
    if (status)
        return status;
    limited->bytes += added;
    limited->sized_id = limited->end_id;
    for (int64_t step = FIRST_SEARCH_ROWS; !status && limited->bytes > limited->limits.max_bytes;) {
        struct db_rows sizes = {0};
        int64_t end = search_end(limited, limited->keep_id, &step);
        status = db_worker_runf(worker, &sizes, error,
                                "SELECT %s FROM %s WHERE " ID_RANGE " ORDER BY " ID_COLUMN,
                                limited->size, limited->table, limited->keep_id, end);
        /* Otherwise REFRESH has replaced the rows meanwhile, and the next call starts over. */
        bool whole = sizes.count > 0 && (int64_t)sizes.count == end - limited->keep_id;
        if (!status && whole)
            pass_rows_until_fit(limited, &sizes);
        db_rows_free(&sizes);
        if (!whole)
            break;
    }
    return status;
}

enum status limited_update(struct limited *limited, struct db_worker *worker, struct error *error)
{
    if (limited->first_id > limited->keep_id) {
        limited->keep_id = limited->sized_id = limited->first_id;
        limited->bytes = 0;
    }
    enum status status = limited->tick ? pass_old_rows(limited, worker, error) : STATUS_OK;
    return status || !limited->size ? status : pass_excess_rows(limited, worker, error);
}
