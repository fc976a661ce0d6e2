/* Inserts what rules give for many rows, in the order that one row at a time would have. */
#include "stream/rule/rule.h"

#include <stdlib.h>

#define RANK_COLUMN "sightline_rank"
#define ROUND_COLUMN "sightline_round"

struct insertion {
    struct rules *rules;
    const struct firing *firings;
    size_t count;
    const struct rule_plan *plan; /* of the first */
    struct error *error;
};

static size_t count_covering(const struct insertion *insertion, size_t column)
{
    size_t count = 0;
    for (size_t i = 0; i < insertion->count; i++)
        count += insertion->firings[i].rule->plan->covered[column];
    return count;
}

static void add_head(const struct insertion *insertion, struct text *sql)
{
    const struct target *target = &insertion->plan->target;
    const char *separator = " (";
    text_add(sql, "%s", insertion->plan->head);
    for (size_t i = 0; i < target->count; i++)
        if (count_covering(insertion, i) > 0) {
            text_add(sql, "%s", separator);
            text_add_name(sql, target->columns[i].name);
            separator = ", ";
        }
    text_add(sql, ") ");
}

/* A column that only some of the rules give has its default in the rows of the others. */
static void add_value(const struct insertion *insertion, size_t column, struct text *sql)
{
    const struct target_column *spec = &insertion->plan->target.columns[column];
    if (!spec->fallback || count_covering(insertion, column) == insertion->count) {
        text_add(sql, "c%zu", column);
        return;
    }
    text_add(sql, "CASE WHEN " RANK_COLUMN " IN (-1");
    for (size_t i = 0; i < insertion->count; i++)
        if (insertion->firings[i].rule->plan->covered[column])
            text_add(sql, ", %zu", i);
    text_add(sql, ") THEN c%zu ELSE CAST(%s AS %s) END AS c%zu", column, spec->fallback, spec->type,
             column);
}

static void add_values(const struct insertion *insertion, struct text *sql)
{
    const char *separator = "SELECT ";
    for (size_t i = 0; i < insertion->plan->target.count; i++)
        if (count_covering(insertion, i) > 0) {
            text_add(sql, "%s", separator);
            add_value(insertion, i, sql);
            separator = ", ";
        }
}

/* The rows of one INSERT into a source may be in any order, and in that of their times none makes
 * another late. */
static void add_order(const struct insertion *insertion, struct text *sql)
{
    const struct target *target = &insertion->plan->target;
    const struct relation *source = target->source;
    ptrdiff_t time =
        source ? target_find_column(target, source->schema.columns[source->time_column].name) : -1;
    bool is_open = false;
    for (size_t i = 0; i < insertion->count; i++)
        is_open |= insertion->firings[i].rule->plan->is_open_ordered;
    text_add(sql, " ORDER BY " ID_COLUMN " ASC, " RANK_COLUMN " ASC");
    if (time >= 0 && count_covering(insertion, (size_t)time) > 0)
        text_add(sql, ", c%td ASC", time);
    text_add(sql, ", " PART_COLUMN " ASC");
    for (size_t i = 0; is_open && i < target->count; i++)
        if (count_covering(insertion, i) > 0)
            text_add(sql, ", c%zu ASC", i);
}

static void add_union(const struct insertion *insertion, struct text *sql)
{
    text_add(sql, " FROM (");
    for (size_t i = 0; i < insertion->count; i++) {
        const struct firing *firing = &insertion->firings[i];
        text_add(sql, "%sSELECT *, %zu AS " RANK_COLUMN " FROM (", i ? " UNION ALL BY NAME " : "",
                 i);
        rule_add_new_rows(insertion->rules, firing->rule->plan, i, firing->rows, sql);
        text_add(sql, "%s)", firing->rule->plan->rows);
    }
    text_add(sql, ")");
}

static void add_query(const struct insertion *insertion, struct text *sql)
{
    add_values(insertion, sql);
    text_add(sql, " FROM (");
    add_union(insertion, sql);
    if (insertion->count > 1 || !insertion->plan->is_in_order)
        add_order(insertion, sql);
    text_add(sql, ")");
}

/* Frees the text. */
static enum status run(const struct insertion *insertion, struct text *sql,
                       struct db_schema *schema, struct db_rows *rows)
{
    enum status status = db_worker_run(insertion->rules->writer, sql->failed ? NULL : sql->bytes,
                                       schema, rows, insertion->error);
    text_free(sql);
    return status;
}

static enum status insert_directly(const struct insertion *insertion)
{
    struct text sql = {0};
    add_head(insertion, &sql);
    add_query(insertion, &sql);
    text_add(&sql, " %s", insertion->plan->conflict ? insertion->plan->conflict : "");
    return run(insertion, &sql, NULL, NULL);
}

static enum status insert_into_source(const struct insertion *insertion)
{
    struct rules *rules = insertion->rules;
    const struct target *target = &insertion->plan->target;
    struct text sql = {0};
    struct db_schema schema = {0};
    struct db_rows given = {0};
    struct db_rows whole = {0};
    add_query(insertion, &sql);
    enum status status = run(insertion, &sql, &schema, &given);
    if (!status && given.count > 0)
        status = target_make_stand_in(target, rules->writer, insertion->error);
    if (!status && given.count > 0) {
        db_worker_lend(rules->writer, 0, (struct db_loan){&schema, &given, 0});
        add_head(insertion, &sql);
        text_add(&sql, "FROM sightline_rows(0) RETURNING *");
        status = run(insertion, &sql, NULL, &whole);
        if (!status)
            status = target_drop_stand_in(target, rules->writer, insertion->error);
    }
    if (!status && whole.count > 0) {
        rules->listener.on_feed(rules->listener.context, target->source);
        status = streams_feed(
            rules->streams, target->source,
            insertion->count == 1 ? insertion->firings[0].rule->relation->definition.name : NULL,
            &whole, insertion->error);
    }
    db_rows_free(&whole);
    db_rows_free(&given);
    db_schema_free(&schema);
    return status;
}

/* A row's round says how many of its key have come so far. A NULL conflicts with nothing, though
 * DuckDB keeps only one such row of a statement. */
static void add_rounds(const struct insertion *insertion, struct text *sql)
{
    const struct target *target = &insertion->plan->target;
    const char *separator = ", row_number() OVER (PARTITION BY ";
    add_values(insertion, sql);
    for (size_t i = 0; i < target->count; i++)
        if (target->columns[i].is_key) {
            text_add(sql, "%sc%zu", separator, i);
            separator = ", ";
        }
    add_order(insertion, sql);
    text_add(sql, ") AS " ROUND_COLUMN);
    add_union(insertion, sql);
    if (insertion->plan->ignores_conflicts) {
        text_add(sql, " QUALIFY " ROUND_COLUMN " = 1");
        for (size_t i = 0; i < target->count; i++)
            if (target->columns[i].is_key)
                text_add(sql, " OR c%zu IS NULL", i);
    }
    text_add(sql, " ORDER BY " ROUND_COLUMN " ASC, " ID_COLUMN " ASC, " PART_COLUMN " ASC");
}

static enum status insert_round(const struct insertion *insertion, const struct db_schema *schema,
                                const struct db_rows *all, size_t first, size_t end)
{
    struct db_rows rows = {0};
    struct text sql = {.failed = !db_rows_slice(&rows, all, first, end)};
    db_worker_lend(insertion->rules->writer, 0, (struct db_loan){schema, &rows, 0});
    add_head(insertion, &sql);
    text_add(&sql, "SELECT * EXCLUDE (" ROUND_COLUMN ") FROM sightline_rows(0, size := %zu) %s",
             rows.count, insertion->plan->conflict);
    enum status status = run(insertion, &sql, NULL, NULL);
    db_rows_free(&rows);
    return !status && streams_is_cancelled(insertion->rules->streams)
               ? error_interrupted(insertion->error)
               : status;
}

/* One statement would take only one row of each key. */
static enum status insert_in_rounds(const struct insertion *insertion)
{
    struct text sql = {0};
    struct db_schema schema = {0};
    struct db_rows rows = {0};
    add_rounds(insertion, &sql);
    enum status status = run(insertion, &sql, &schema, &rows);
    size_t first = 0;
    size_t at = 0;
    int64_t round = 1;
    for (size_t i = 0; !status && i < rows.batch_count; i++) {
        const int64_t *rounds = db_vector_data(db_batch_column(rows.batches[i], schema.count - 1));
        for (size_t row = 0; !status && row < db_batch_size(rows.batches[i]); row++, at++)
            if (rounds[row] != round) {
                status = insert_round(insertion, &schema, &rows, first, at);
                first = at;
                round = rounds[row];
            }
    }
    if (!status && first < rows.count)
        status = insert_round(insertion, &schema, &rows, first, rows.count);
    db_rows_free(&rows);
    db_schema_free(&schema);
    return status;
}

enum status insertion_run(struct rules *rules, const struct firing *firings, size_t count,
                          struct error *error)
{
    const struct rule_plan *plan = firings[0].rule->plan;
    const struct insertion insertion = {rules, firings, count, plan, error};
    enum status status =
        plan->reads_variable ? rule_set_variable(rules, plan, firings[0].rows, error) : STATUS_OK;
    if (status)
        return status;
    if (plan->target.source)
        return insert_into_source(&insertion);
    streams_note_write(rules->streams, plan->target.name);
    bool is_one_row = plan->is_in_order && firings[0].rows->count == 1;
    return plan->in_rounds && !is_one_row ? insert_in_rounds(&insertion)
                                          : insert_directly(&insertion);
}
