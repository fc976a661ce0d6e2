/* The user's statement fills a staging table, so that it has all of DuckDB's forms, casts, defaults
 * and checks; the engine then takes that table as one arrival. */
#include "base/clock.h"
#include "base/text.h"
#include "stream/run/inlets.h"
#include "stream/run/staging.h"
#include "stream/run/writes.h"

#include <stdlib.h>

static enum status refuse_clauses(const struct request *request, const struct write_target *target)
{
    static const char *const clauses[] = {"returning", "conflict", NULL};
    const struct tokens *tokens = request->tokens;
    for (size_t i = find_top_level(tokens, target->name.end, clauses); i < tokens->count;
         i = find_top_level(tokens, i + 1, clauses)) {
        bool returns = token_is(tokens, i, "returning") && !token_is(tokens, i - 1, ".") &&
                       !token_is(tokens, i - 1, "as");
        bool on_conflict = token_is(tokens, i - 1, "on") &&
                           (token_is(tokens, i + 1, "(") || token_is(tokens, i + 1, "do"));
        if (returns || on_conflict) {
            error_format(request->error, STATUS_SQL, "an INSERT into a source cannot have %s",
                         returns ? "RETURNING" : "ON CONFLICT");
            return request_blame(request, i - !returns);
        }
    }
    return STATUS_OK;
}

/* Runs the statement with the staging table in place of the source. */
static enum status fill_staging(const struct request *request, const struct write_target *target)
{
    const struct tokens *tokens = request->tokens;
    struct error *error = request->error;
    size_t start = tokens->items[target->name.first].start;
    size_t end = tokens->items[target->name.end - 1].end;
    struct text sql = {0};
    text_add_bytes(&sql, tokens->text, start);
    text_add(&sql, " " STAGING_TABLE " ");
    size_t new_end = sql.length;
    text_add_bytes(&sql, tokens->text + end, tokens->items[tokens->count].end - end);
    struct statement *statement = NULL;
    enum status status = sql.failed ? error_no_memory(error)
                                    : statement_start(request->runtime->session, sql.bytes,
                                                      sql.length, &statement, error);
    statement_free(statement);
    text_free(&sql);
    if (status && error->position >= (ptrdiff_t)new_end)
        error->position += (ptrdiff_t)end - (ptrdiff_t)new_end;
    else if (status && error->position > (ptrdiff_t)start)
        error->position = (ptrdiff_t)start;
    return status;
}

static enum status hand_over(struct runtime *runtime, struct relation *source, struct error *error)
{
    struct db_statement *query = NULL;
    enum status status = db_statement_prepare(runtime->user, "FROM " STAGING_TABLE, &query, error);
    if (status)
        return status;
    runtime_lock(runtime);
    status = streams_insert(runtime->streams, source, query, error);
    runtime_unlock(runtime);
    db_statement_free(query);
    return status;
}

enum status run_insert(const struct request *request, const struct write_target *target,
                       struct relation *source)
{
    struct runtime *runtime = request->runtime;
    struct error *error = request->error;
    enum status status = refuse_clauses(request, target);
    if (!status)
        status = runtime_prepare(runtime, "an INSERT or COPY into a source", error);
    if (status)
        return status;
    struct inlet *inlet = inlet_of(runtime, source);
    inlet_hold(inlet);
    atomic_store(&inlet->link.heard_us, HEARD_JUST_NOW);
    status = db_worker_runf(runtime->user, NULL, error, STAGING_CREATE " (%s)",
                            source->definition.columns);
    size_t turns = session_yield_turn(runtime->session);
    if (!status)
        status = fill_staging(request, target);
    session_resume_turn(runtime->session, turns);
    if (!status && inlet->dropped)
        status = inlet_refuse_dropped(error);
    if (!status)
        status = hand_over(runtime, source, error);
    atomic_store(&inlet->link.heard_us, clock_monotonic_us());
    return staging_end(runtime, inlet_let_go(inlet) ? source->definition.name : target->name.name,
                       status, error);
}
