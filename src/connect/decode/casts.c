#include "connect/decode/casts.h"

#include "base/array.h"
#include "base/files.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

struct caster {
    struct db_worker *worker;
    struct db_statement *statement;
    struct cast_plan plan;
    struct text_list problems; /* for each column; empty where it has no cast */
};

enum status utc_worker_open(struct db *db, struct db_worker **worker, struct error *error)
{
    enum status status = db_worker_open(db, worker, error);
    /* It fails only in a DuckDB without time zones, where all is UTC. */
    if (!status)
        db_worker_run(*worker, "SET SESSION TimeZone = 'UTC'", NULL, NULL, error);
    return status;
}

enum status schema_type_names(struct db_worker *worker, const struct db_schema *schema,
                              struct text_list *names, struct error *error)
{
    struct db_rows rows = {0};
    db_worker_lend(worker, 0, (struct db_loan){.schema = schema});
    enum status status =
        db_worker_run(worker, "DESCRIBE FROM sightline_rows(0)", NULL, &rows, error);
    for (size_t i = 0; i < rows.batch_count; i++)
        for (size_t row = 0; !status && row < db_batch_size(rows.batches[i]); row++) {
            struct db_text name = db_vector_text(db_batch_column(rows.batches[i], 1), row);
            if (!text_list_take(names, strndup(name.bytes, name.length)))
                status = error_no_memory(error);
        }
    db_rows_free(&rows);
    return status;
}

bool type_is_geometry(const char *type)
{
    return strncmp(type, "GEOMETRY", strlen("GEOMETRY")) == 0 && type[strlen(type) - 1] != ']';
}

void describe_shape_problem(const struct error *error, char *problem, size_t size)
{
    snprintf(problem, size, "cannot be read: %.400s%s%.400s", error->message,
             *error->hint ? "; " : "", error->hint);
}

static bool is_nested(const char *type)
{
    return type[strlen(type) - 1] == ']' || !strncmp(type, "STRUCT(", 7) ||
           !strncmp(type, "MAP(", 4);
}

/* The limits are those of epoch_unit: the years from 1974 to 2100. */
static void add_epoch(struct text *sql, const char *value, enum time_unit unit)
{
    static const char *const scaled[] = {"::DECIMAL(30, 6) * 1000000", "::DECIMAL(30, 6) * 1000",
                                         "", "::BIGINT // 1000"};
    double per_second = 1;
    text_add(sql, "make_timestamp((CASE");
    for (size_t i = 0; i < COUNT_OF(scaled); i++) {
        if (!unit)
            text_add(sql, " WHEN %s >= %.0f AND %s < %.0f THEN %s%s", value, 126230400 * per_second,
                     value, 4133980800 * per_second, value, scaled[i]);
        else if (unit == UNIT_SECONDS + i)
            text_add(sql, " WHEN true THEN %s%s", value, scaled[i]);
        per_second *= 1000;
    }
    text_add(sql, " END)::BIGINT)");
}

/* Adds what is to be cast to the column's type. */
static void add_operand(struct text *sql, const struct cast_plan *plan, size_t column,
                        const char *value, const char *from, const char *to)
{
    enum time_kind has = plan->from->columns[column].time_kind;
    enum time_kind wants = plan->to->columns[column].time_kind;
    bool is_text = strcmp(from, "VARCHAR") == 0;
    bool is_time = column == plan->time_column;
    if (wants == TIME_TIMESTAMP && is_time && plan->settings->time_pattern &&
        has != TIME_TIMESTAMP) {
        text_add(sql, "try_strptime(%s::VARCHAR, ", value);
        text_add_string(sql, plan->settings->time_pattern);
        text_add(sql, ")");
    } else if (wants == TIME_TIMESTAMP && is_text) {
        text_add(sql, "%s::TIMESTAMPTZ::TIMESTAMP", value);
    } else if (wants == TIME_TIMESTAMP && (has == TIME_WHOLE || has == TIME_FRACTION)) {
        add_epoch(sql, value, is_time ? plan->settings->time_unit : UNIT_BY_SIZE);
    } else if (wants == TIME_WHOLE && (has == TIME_FRACTION || is_text)) {
        text_add(sql, "CASE WHEN %s%s %% 1 = 0 THEN %s END", value, is_text ? "::DOUBLE" : "",
                 value);
    } else if (type_is_geometry(to) && strcmp(from, "BLOB") == 0) {
        text_add(sql, "ST_GeomFromWKB(%s)", value);
    } else if (is_text && is_nested(to)) {
        text_add(sql, "CASE WHEN json_valid(%s) THEN %s::JSON::%s ELSE %s::%s END", value, value,
                 to, value, to);
    } else {
        text_add(sql, "%s", value);
    }
}

static char *describe_problem(const struct cast_plan *plan, size_t column, const char *type)
{
    if (plan->to->columns[column].time_kind != TIME_TIMESTAMP || column != plan->time_column)
        return path_format("cannot be read as %s", type);
    if (plan->settings->time_format)
        return path_format("does not match the time_format '%s'", plan->settings->time_format);
    return strdup("is not clearly a time; time_format says how to read it");
}

static enum status prepare(struct caster *caster, const struct text_list *from,
                           const struct text_list *to, struct error *error)
{
    struct text sql = {0};
    bool needed = false;
    for (size_t i = 0; i < to->count && i < from->count; i++) {
        char *value = path_format("#%zu", i + 1);
        bool differs = value && strcmp(from->items[i], to->items[i]) != 0;
        text_add(&sql, "%s %s", i ? "," : "SELECT", differs ? "TRY(CAST(" : value ? value : "");
        if (differs) {
            add_operand(&sql, &caster->plan, i, value, from->items[i], to->items[i]);
            text_add(&sql, " AS %s))", to->items[i]);
        }
        char *problem = differs ? describe_problem(&caster->plan, i, to->items[i]) : strdup("");
        sql.failed |= !text_list_take(&caster->problems, problem) || !value;
        needed |= differs;
        free(value);
    }
    text_add(&sql, " FROM sightline_rows(0)");
    db_worker_lend(caster->worker, 0, (struct db_loan){.schema = caster->plan.from});
    enum status status = STATUS_OK;
    if (needed || sql.failed)
        status = db_statement_prepare(caster->worker, sql.failed ? NULL : sql.bytes,
                                      &caster->statement, error);
    text_free(&sql);
    return status;
}

enum status caster_open(struct db_worker *worker, struct cast_plan plan, struct caster **caster,
                        struct error *error)
{
    struct caster *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    *opened = (struct caster){.worker = worker, .plan = plan};
    struct text_list from = {0}, to = {0};
    enum status status = schema_type_names(worker, plan.from, &from, error);
    if (!status)
        status = schema_type_names(worker, plan.to, &to, error);
    if (!status)
        status = prepare(opened, &from, &to, error);
    text_list_free(&from);
    text_list_free(&to);
    *caster = opened->statement ? opened : NULL;
    if (!*caster)
        caster_close(opened);
    return status;
}

void caster_close(struct caster *caster)
{
    if (!caster)
        return;
    db_statement_free(caster->statement);
    text_list_free(&caster->problems);
    free(caster);
}

/* Notes for each row, from 1, the first column whose value a cast has turned to NULL. */
static bool find_misfits(const struct caster *caster, const struct db_batch *before,
                         const struct db_batch *after, uint32_t misfits[DB_BATCH_ROWS])
{
    bool found = false;
    for (size_t column = 0; column < caster->problems.count; column++) {
        struct db_vector *cast = db_batch_column(after, column);
        if (!*caster->problems.items[column] || !db_vector_may_have_nulls(cast))
            continue;
        struct db_vector *given = db_batch_column(before, column);
        for (size_t row = 0, size = db_batch_size(after); row < size; row++)
            if (!misfits[row] && db_vector_is_null(cast, row) && !db_vector_is_null(given, row)) {
                misfits[row] = (uint32_t)column + 1;
                found = true;
            }
    }
    return found;
}

static bool keep_fitting(const struct caster *caster, const struct db_batch *before,
                         struct db_batch *after, struct db_rows *rows, misfit_handler *on_misfit,
                         void *context)
{
    uint32_t misfits[DB_BATCH_ROWS] = {0}, picked[DB_BATCH_ROWS];
    if (!find_misfits(caster, before, after, misfits))
        return db_rows_share_batch(rows, after);
    size_t count = 0;
    for (size_t row = 0, size = db_batch_size(after); row < size; row++) {
        if (misfits[row])
            on_misfit(context, row, misfits[row] - 1, caster->problems.items[misfits[row] - 1]);
        else
            picked[count++] = (uint32_t)row;
    }
    return db_rows_copy(rows, after, picked, count);
}

enum status caster_run(struct caster *caster, struct db_batch *batch, struct db_rows *rows,
                       misfit_handler *on_misfit, void *context, struct error *error)
{
    struct db_rows lent = {.batches = &batch, .batch_count = 1, .count = db_batch_size(batch)};
    struct db_rows cast = {0};
    db_worker_lend(caster->worker, 0, (struct db_loan){.schema = caster->plan.from, .rows = &lent});
    enum status status = db_statement_run(caster->statement, &cast, error);
    if (!status && cast.batch_count > 1)
        status = error_set(error, STATUS_SQL, "DuckDB gave a batch back in pieces");
    if (!status && cast.count > 0 &&
        !keep_fitting(caster, batch, cast.batches[0], rows, on_misfit, context))
        status = error_no_memory(error);
    db_rows_free(&cast);
    return status;
}
