/* Spatial joins in a view's SQL. The engine keeps the rows and the index of each table, so that a
 * step reads neither the table nor its shapes. */
#include "sql/moving/kept_subqueries.h"
#include "sql/spatial/joins.h"
#include "stream/plan/inline.h"

#include <stdlib.h>

/* Below them are the states that a view's last query reads; see holding(). */
enum {
    FIRST_LOAN = DB_MAX_LOANS - 1 - PLAN_MAX_SHAPE_TABLES,
};

struct offering {
    struct planner *p;
    struct plan_shape_table table;
    size_t place; /* in the plan's list */
};

static bool offer_loan(void *context, const struct spatial_table *table,
                       struct spatial_place *place)
{
    struct offering *offering = context;
    struct planner *p = offering->p;
    const struct plan *plan = p->plan;
    if (strstr(table->rows_sql, "sightline_rows(") || plan->holding_count > FIRST_LOAN)
        return false;
    const struct db_schema *schema = try_describe(p, table->rows_sql);
    if (!schema || reads_relation(p, parse_query(p, table->shape_sql)))
        return false;
    int64_t name = (int64_t)(hash_text(hash_text(0, table->rows_sql), table->shape_sql) >> 1 | 1);
    offering->place = 0;
    while (offering->place < plan->shape_table_count &&
           plan->shape_tables[offering->place].name != name)
        offering->place++;
    if (offering->place == PLAN_MAX_SHAPE_TABLES)
        return false;
    size_t loan = FIRST_LOAN + offering->place;
    offering->table = (struct plan_shape_table){.name = name,
                                                .loan = loan,
                                                .schema = schema,
                                                .title = lasting(p, table->title),
                                                .rows_sql = lasting(p, table->rows_sql),
                                                .reading_sql = lasting(p, table->shape_sql)};
    db_worker_lend(p->request->worker, loan, (struct db_loan){.schema = schema});
    *place = (struct spatial_place){
        name, fmt(p, "sightline_rows(%zu, size := 1, number := '%s')", loan, table->number)};
    return !p->status;
}

static void accept_loan(void *context, const char *index_sql)
{
    struct offering *offering = context;
    struct plan *plan = offering->p->plan;
    offering->table.index_sql = lasting(offering->p, index_sql);
    plan->shape_tables[offering->place] = offering->table;
    plan->shape_table_count += offering->place == plan->shape_table_count;
}

const char *index_shape_tables(struct planner *p, const char *prefix, const char *select,
                               unsigned *tables)
{
    struct offering offering = {.p = p};
    const struct spatial_host host = {.worker = p->request->worker,
                                      .prefix = prefix,
                                      .may_have_macros = true,
                                      .context = &offering,
                                      .offer = offer_loan,
                                      .accept = accept_loan};
    struct rewritten sql = {0};
    rewritten_add(&sql, select, strlen(select), 0, NULL);
    if (!p->status && !sql.out_of_memory && index_spatial_joins(&host, &sql))
        select = fmt(p, "%s", sql.sql);
    if (!p->status && !sql.out_of_memory && keep_table_subqueries(&host, &sql))
        select = fmt(p, "%s", sql.sql);
    rewritten_free(&sql);
    *tables = 0;
    for (size_t i = 0; i < p->plan->shape_table_count; i++)
        if (strstr(select, fmt(p, "sightline_rows(%zu,", p->plan->shape_tables[i].loan)))
            *tables |= 1U << i;
    return select;
}

const char *for_few_rows(struct planner *p, const char *sql)
{
    /* No string of the user's can hold this, which has a lone quote. */
    static const char guess[] = ", number := 'sightline_row_";
    const char *changed = "";
    for (const char *at = strstr(sql, guess); at; at = strstr(sql, guess)) {
        changed = fmt(p, "%s%.*s000000000%s", changed, (int)(at - sql), sql, guess);
        sql = at + strlen(guess);
    }
    return fmt(p, "%s%s", changed, sql);
}

static enum visit find_table(const json_t *object, void *context)
{
    (void)context;
    const char *function = text_of(member(object, "function"), "function_name");
    bool is_table = has_text(object, "type", "BASE_TABLE")
                        ? !has_text(object, "table_name", MAP_INPUT)
                        : *function && strcmp(function, "sightline_rows") != 0 &&
                              strcmp(function, "unnest") != 0;
    return is_table ? VISIT_FOUND : VISIT_ON;
}

bool reads_only_loans(struct planner *p, const char *select)
{
    return !tree_find(parse_query(p, select), find_table, NULL);
}
