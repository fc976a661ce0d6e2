#include "sql/plan_probe.h"

#include "db/geometry_faults.h"
#include "sql/stand_ins.h"

#include <stdlib.h>
#include <string.h>

static enum status serialise_plan(struct db *db, const char *sql, char **plan, struct error *error)
{
    /* That optimiser turns a long IN list into a join, where we would not see it. The setting is
     * the whole database's, and DuckDB reads it without a lock. */
    struct error ignored;
    bool is_alone = !db_was_joined(db);
    bool lacks_statistics =
        is_alone && db_setting_is(db, "disabled_optimizers", DB_STATISTICS_OPTIMIZER);
    bool keep_lists =
        is_alone && (lacks_statistics || db_setting_is(db, "disabled_optimizers", "")) &&
        !db_run_aside(db,
                      lacks_statistics
                          ? "SET disabled_optimizers = 'in_clause," DB_STATISTICS_OPTIMIZER "'"
                          : "SET disabled_optimizers = 'in_clause'",
                      &ignored);
    enum status status = db_select_text(
        db, "SELECT system.main.json_serialize_plan($1::VARCHAR, optimize := true)::VARCHAR", sql,
        plan, error);
    if (keep_lists)
        db_run_aside(db,
                     lacks_statistics ? "SET disabled_optimizers = '" DB_STATISTICS_OPTIMIZER "'"
                                      : "RESET disabled_optimizers",
                     &ignored);
    return status;
}

enum status plan_probe(struct db *db, const char *sql, struct scan_needs *needs,
                       struct error *error)
{
    /* These have no plan that can be serialised, but the query that they run has. */
    static const char *const prefixes[] = {"explain", "analyze", "analyse", "summarize", NULL};
    *needs = (struct scan_needs){0};
    struct tokens tokens;
    struct error ignored;
    if (tokens_read(sql, strlen(sql), &tokens, &ignored))
        return STATUS_OK;
    size_t first = 0;
    while (token_is_any(&tokens, first, prefixes))
        first++;
    char *query = NULL;
    char *plan = NULL;
    enum status status = STATUS_OK;
    if (!with_stand_ins(db, &tokens, first, &query, &ignored))
        status = serialise_plan(db, query, &plan, error);
    if (plan)
        scan_needs_read(plan, db_setting_is(db, "TimeZone", "UTC"), needs);
    /* A file that a stand-in hides from the plan may hold track ids. */
    if (plan && strlen(query) != tokens.items[tokens.count].end - tokens.items[first].start)
        scan_needs_forget_zones(needs);
    free(plan);
    free(query);
    tokens_free(&tokens);
    return status;
}
