/* The planner's small tools: failures, strings and questions to DuckDB. */
#include "stream/plan/planner.h"

#include "base/text.h"
#include "stream/plan/tree.h"

#include <stdlib.h>

void fail_no_memory(struct planner *p)
{
    if (!p->status)
        p->status = error_no_memory(p->error);
}

static const char *adopt_text(struct planner *p, struct text *text)
{
    const char *adopted = arena_adopt(p->scratch, text_take(text), free);
    if (!adopted)
        fail_no_memory(p);
    return adopted ? adopted : "";
}

__attribute__((format(printf, 3, 0))) static void fail_with(struct planner *p, const char *fix,
                                                            const char *reason, va_list arguments)
{
    if (p->status)
        return;
    struct text text = {0};
    text_add_va(&text, reason, arguments);
    p->status = error_set(p->error, STATUS_SQL, "%s", adopt_text(p, &text));
    error_hint(p->error, "%s", fix);
}

void fail_to_plan(struct planner *p, const char *fix, const char *reason, ...)
{
    va_list arguments;
    va_start(arguments, reason);
    fail_with(p, fix, reason, arguments);
    va_end(arguments);
}

void refuse(struct planner *p, const char *fix, const char *reason, ...)
{
    p->refused |= !p->status;
    va_list arguments;
    va_start(arguments, reason);
    fail_with(p,
              fmt(p,
                  "%s; or allow the cost with CREATE MATERIALIZED VIEW name WITH (unbounded = "
                  "true) AS ...",
                  fix),
              reason, arguments);
    va_end(arguments);
}

void *scratch(struct planner *p, size_t count, size_t size)
{
    void *memory = arena_alloc(p->scratch, count, size);
    if (!memory)
        fail_no_memory(p);
    return memory;
}

const char *fmt(struct planner *p, const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_va(&text, format, arguments);
    va_end(arguments);
    return adopt_text(p, &text);
}

const char *quoted(struct planner *p, const char *name)
{
    struct text text = {0};
    text_add_name(&text, name);
    return adopt_text(p, &text);
}

const char *literal(struct planner *p, const char *text)
{
    struct text sql = {0};
    text_add_string(&sql, text);
    return adopt_text(p, &sql);
}

const char *joined(struct planner *p, const char *list, const char *separator, const char *item)
{
    if (!*list || !*item)
        return *list ? list : item;
    return fmt(p, "%s%s%s", list, separator, item);
}

const char *listed(struct planner *p, const char *list, const char *item)
{
    return joined(p, list, ", ", item);
}

const char *name_list(struct planner *p, const json_t *names)
{
    const char *list = "";
    for (size_t i = 0; i < json_array_size(names); i++)
        list = listed(p, list, quoted(p, text_at(names, i)));
    return list;
}

const char *lasting(struct planner *p, const char *text)
{
    const char *copy = text ? arena_adopt(p->plan->arena, strdup(text), free) : NULL;
    if (text && !copy)
        fail_no_memory(p);
    return text && !copy ? "" : copy;
}

static void release_schema(void *schema)
{
    db_schema_free(schema);
    free(schema);
}

static const struct db_schema *describe_into(struct planner *p, const char *sql,
                                             enum status *status, struct error *error)
{
    struct db_schema *schema =
        p->status ? NULL : arena_adopt(p->plan->arena, calloc(1, sizeof *schema), release_schema);
    if (!schema) {
        fail_no_memory(p);
        return NULL;
    }
    *status = db_worker_describe(p->request->worker, sql, schema, error);
    return *status ? NULL : schema;
}

const struct db_schema *describe(struct planner *p, const char *sql)
{
    static const struct db_schema none = {0};
    const struct db_schema *schema = describe_into(p, sql, &p->status, p->error);
    return schema ? schema : &none;
}

const struct db_schema *try_describe(struct planner *p, const char *sql)
{
    struct error ignored;
    enum status status = STATUS_OK;
    return describe_into(p, sql, &status, &ignored);
}

static json_t *row_of_texts(const struct db_batch *batch, size_t columns, size_t row)
{
    json_t *texts = json_array();
    for (size_t i = 0; i < columns; i++) {
        struct db_vector *vector = db_batch_column(batch, i);
        struct db_text text =
            db_vector_is_null(vector, row) ? (struct db_text){"", 0} : db_vector_text(vector, row);
        json_array_append_new(texts, json_stringn_nocheck(text.bytes, text.length));
    }
    return texts;
}

json_t *select_texts(struct planner *p, const char *sql)
{
    struct db_schema schema = {0};
    struct db_rows rows = {0};
    json_t *table = tree_list(p);
    if (!p->status)
        p->status = db_worker_run(p->request->worker, sql, &schema, &rows, p->error);
    for (size_t i = 0; !p->status && i < rows.batch_count; i++)
        for (size_t row = 0; row < db_batch_size(rows.batches[i]); row++)
            if (json_array_append_new(table, row_of_texts(rows.batches[i], schema.count, row)))
                fail_no_memory(p);
    db_rows_free(&rows);
    db_schema_free(&schema);
    return table;
}

const char *select_text(struct planner *p, const char *sql)
{
    return text_at(json_array_get(select_texts(p, sql), 0), 0);
}

json_t *type_names(struct planner *p, const char *sql)
{
    json_t *rows = select_texts(p, fmt(p, "DESCRIBE %s", sql));
    json_t *names = tree_list(p);
    for (size_t i = 0; i < json_array_size(rows); i++)
        tree_add(p, names, json_array_get(json_array_get(rows, i), 1));
    return names;
}

json_t *schema_types(struct planner *p, const struct db_schema *schema)
{
    const size_t spare_loan = DB_MAX_LOANS - 1;
    db_worker_lend(p->request->worker, spare_loan, (struct db_loan){.schema = schema});
    return type_names(p, fmt(p, "FROM sightline_rows(%zu)", spare_loan));
}

const char *casts_to(struct planner *p, const struct db_schema *target)
{
    json_t *types = schema_types(p, target);
    const char *casts = "";
    for (size_t i = 0; i < target->count; i++)
        casts = listed(p, casts,
                       fmt(p, "CAST(#%zu AS %s) AS %s", i + 1, text_at(types, i),
                           quoted(p, target->columns[i].name)));
    return casts;
}

const char *conformed(struct planner *p, const char *sql, const struct db_schema *target)
{
    if (db_schema_same_types(describe(p, sql), target))
        return sql;
    return fmt(p, "SELECT %s FROM (%s)", casts_to(p, target), sql);
}
