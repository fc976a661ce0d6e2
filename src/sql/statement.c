#include "sql/statement.h"

#include "db/geometry_faults.h"
#include "db/threads.h"
#include "sql/arrival_order.h"
#include "sql/error_place.h"
#include "sql/geo/geography_copy.h"
#include "sql/lazy_binding.h"
#include "sql/library/library.h"
#include "sql/pictures/pictures.h"
#include "sql/plan_probe.h"
#include "sql/rewrite.h"
#include "sql/site/statements.h"
#include "sql/sketch/shelf.h"
#include "sql/spatial/one_shot.h"
#include "sql/traits.h"
#include "sql/zones/zones.h"

#include <stdlib.h>
#include <string.h>

struct statement {
    struct session *session;
    char *text;
    struct tokens tokens;
    struct rewritten rewritten;
    struct db_query *query;
    struct statement_indexes indexes;
    bool has_rows;
    bool may_write;
    bool finished;
    bool owns_transaction;
    bool never_streams;
};

/* While one of DuckDB's workers waits for a frame, the thread that fetches rows spins, and would
 * take a core from the detector. So DuckDB gets this thread alone, and the scans get the cores. */
static void leave_cores_to_scans(struct statement *statement)
{
    db_run_alone(statement->session->db);
}

static enum status push_down_filters(struct statement *statement, struct error *error)
{
    struct db *db = statement->session->db;
    if (db_query_step_count(statement->query) != 1 || token_is(&statement->tokens, 0, "prepare") ||
        token_is(&statement->tokens, 0, "execute"))
        return STATUS_OK;
    bool inside = false;
    enum status status = db_in_transaction(db, &inside, error);
    if (!status && !inside) {
        statement->owns_transaction = true;
        status = db_run(db, "BEGIN", error);
    }
    struct scan_needs needs;
    if (!status)
        status = plan_probe(db, statement->rewritten.sql, &needs, error);
    if (!status)
        scans_set_needs(statement->session->scans, needs);
    if (!status && token_is(&statement->tokens, 0, "explain"))
        scans_explain(statement->session->scans);
    return status;
}

/* Takes `sql`. */
static enum status replace_query(struct statement *statement, char *sql, struct error *error)
{
    rewritten_replace(&statement->rewritten, sql);
    db_query_free(statement->query);
    statement->query = NULL;
    return db_query_parse(statement->session->db, sql, &statement->query, error);
}

/* For a query that has been prepared, so that it is known to be right and to read no video. */
static enum status take_shortcut(struct statement *statement, struct error *error)
{
    const struct session *session = statement->session;
    char *sql = session->shortcut.find && db_query_step_count(statement->query) == 1
                    ? session->shortcut.find(session->shortcut.context, statement->rewritten.sql)
                    : NULL;
    if (!sql)
        return STATUS_OK;
    statement->owns_transaction = true;
    enum status status = replace_query(statement, sql, error);
    return status ? status : db_query_prepare(statement->query, 0, error);
}

/* For a step that has been prepared, so that the user's own text has had its errors. */
static enum status index_joins(struct statement *statement, struct error *error)
{
    if (db_query_step_count(statement->query) != 1 ||
        !statement_indexes_use(&statement->indexes, statement->session, &statement->rewritten))
        return STATUS_OK;
    db_query_free(statement->query);
    statement->query = NULL;
    enum status status =
        db_query_parse(statement->session->db, statement->rewritten.sql, &statement->query, error);
    return status ? status : db_query_prepare(statement->query, 0, error);
}

static struct lazy_statement start_binding(struct statement *statement)
{
    static const char *const importing[] = {"import", "pragma", NULL};
    const struct tokens *tokens = &statement->tokens;
    return (struct lazy_statement){
        .session = statement->session,
        .rewritten = &statement->rewritten,
        .query = &statement->query,
        .is_stored = defines_view_or_macro(tokens),
        .steps_are_apart = token_is_any(tokens, 0, importing) ||
                           (token_is(tokens, 0, "copy") && token_is(tokens, 1, "from"))};
}

static enum status start_step(struct statement *statement, struct error *error)
{
    struct session *session = statement->session;
    statement->may_write |= !db_query_is_select(statement->query);
    enum status status = index_joins(statement, error);
    if (status)
        return status;
    if (scans_in_plan(session->scans, token_is(&statement->tokens, 0, "execute"))) {
        leave_cores_to_scans(statement);
        scans_note_labels(session->scans, &statement->tokens);
        status = push_down_filters(statement, error);
    } else {
        status = take_shortcut(statement, error);
    }
    if (!status && statement->never_streams)
        db_query_never_stream(statement->query);
    return status ? status : db_query_start(statement->query, session->monitor.cancelled, error);
}

static enum status end_transaction(struct statement *statement, enum status status,
                                   struct error *error)
{
    struct db *db = statement->session->db;
    if (!statement->owns_transaction)
        return status;
    if (!status)
        status = db_run(db, "COMMIT", error);
    if (status)
        db_roll_back(db);
    return status;
}

/* Beside other sessions it may meet their changes to our schema, and is then left for later. */
static enum status record_format(struct session *session, struct error *error)
{
    if (!db_needs_format(session->db) || !session_try_turn(session))
        return STATUS_OK;
    enum status status = db_record_format(session->db, error);
    session_end_turn(session);
    return status == STATUS_SQL && db_was_joined(session->db) ? STATUS_OK : status;
}

static bool may_bring_table(const struct statement *statement)
{
    static const char *const making[] = {"create", "alter", "import", "copy", "attach", NULL};
    return token_is_any(&statement->tokens, 0, making);
}

/* Releases all but the result's columns. Gives `status`, or a failure of its own. */
static enum status finish(struct statement *statement, enum status status, struct error *error)
{
    struct session *session = statement->session;
    statement->finished = true;
    if (statement->query)
        db_query_stop(statement->query);
    enum statement_outcome outcome =
        statement->has_rows ? STATEMENT_GAVE_ROWS : STATEMENT_STORED_ROWS;
    pictures_end_statement(session->pictures, scans_end_statement(session->scans),
                           status ? STATEMENT_FAILED : outcome);
    status = end_transaction(statement, status, error);
    statement_indexes_free(&statement->indexes, session);
    if (statement->may_write)
        tell_of_changes(session, &statement->tokens);
    db_end_statement(session->db);
    if (!status && may_bring_table(statement))
        status = db_heed_geometry(session->db, error);
    if (!status && statement->has_rows)
        zones_end_query(session);
    if (!status)
        return record_format(session, error);
    if (monitor_cancelled(&session->monitor))
        return error_interrupted(error);
    if (statement->rewritten.sql)
        place_error(&statement->tokens, &statement->rewritten, error);
    return status;
}

static bool is_query(const struct statement *statement)
{
    /* DuckDB answers some of these with an empty table of one column, Success. */
    static const char *const commands[] = {"checkpoint", "force", "pragma", "call", NULL};
    size_t columns = db_query_column_count(statement->query);
    if (columns == 1 && token_is_any(&statement->tokens, 0, commands))
        return strcmp(db_query_column_name(statement->query, 0), "Success") != 0;
    return columns > 0;
}

/* Only an admin's strings can be paths. */
static bool may_read_a_pipe(const struct statement *statement)
{
    return statement->session->role == ROLE_ADMIN && reads_a_pipe(&statement->tokens);
}

static enum status run_steps(struct statement *statement, struct error *error)
{
    /* Planning read_csv reads the start of its input, which a pipe would not give again. */
    if (may_read_a_pipe(statement)) {
        leave_cores_to_scans(statement);
        statement->may_write = true;
        enum status status = db_query_run_whole(statement->query, statement->rewritten.sql, error);
        if (status)
            lazy_hint_option(statement->session, "a statement that reads a pipe", error);
        return status;
    }
    bool has_join = may_have_outer_range_join(&statement->tokens);
    if (has_join && defines_view_or_macro(&statement->tokens))
        statement->session->shared->hides_range_join = true;
    statement->never_streams = has_join || statement->session->shared->hides_range_join;
    struct lazy_statement binding = start_binding(statement);
    bool failed = false;
    for (size_t step = 0; !failed && step < db_query_step_count(statement->query); step++)
        failed = lazy_prepare_step(&binding, &step, error) || start_step(statement, error);
    lazy_statement_free(&binding);
    return failed ? error->status : STATUS_OK;
}

/* Leaves the query NULL if the text is blank. */
static enum status parse(struct statement *statement, bool is_stored, struct error *error)
{
    if (statement->tokens.count == 0)
        return STATUS_OK;
    struct catalog_view catalog = statement->session->catalog;
    catalog.is_stored = is_stored;
    catalog.db = statement->session->shared->may_have_macros ? statement->session->db : NULL;
    enum status status = rewrite_with(&statement->tokens, catalog, &statement->rewritten, error);
    if (!status)
        status = db_query_parse(statement->session->db, statement->rewritten.sql, &statement->query,
                                error);
    return status;
}

/* Only a changed statement that binds takes the place of the user's, whose errors have positions.
 */
static enum status keep_arrival_order(struct statement *statement, struct error *error)
{
    struct db *db = statement->session->db;
    bool wanted = may_have_ties(&statement->tokens) && !may_read_a_pipe(statement);
    char *sql = wanted ? in_arrival_order(db, statement->rewritten.sql) : NULL;
    if (!sql || !lazy_binds(statement->session, sql)) {
        free(sql);
        return STATUS_OK;
    }
    return replace_query(statement, sql, error);
}

static enum status copy_geography_as_shapes(struct statement *statement, struct error *error)
{
    bool wanted = token_is(&statement->tokens, 0, "copy") && !may_read_a_pipe(statement);
    char *sql =
        wanted ? with_geography_cast(statement->session->db, statement->rewritten.sql) : NULL;
    return sql ? replace_query(statement, sql, error) : STATUS_OK;
}

static void note_macros(struct statement *statement)
{
    static const char *const bringing[] = {"import", "attach", "copy", NULL};
    const struct tokens *tokens = &statement->tokens;
    if (defines_view_or_macro(tokens) || token_is_any(tokens, 0, bringing))
        statement->session->shared->may_have_macros = true;
}

/* Statements of the site and the library, which leave a query only if they have rows. */
static enum status run_ours(struct statement *statement, bool *ran, struct error *error)
{
    char *sql = NULL;
    enum status status = library_show(&statement->tokens, &sql, error);
    *ran = sql != NULL;
    if (!status && !sql)
        status = site_run(statement->session, &statement->tokens, ran, &sql, error);
    return sql ? replace_query(statement, sql, error) : status;
}

static enum status run(struct statement *statement, size_t length, struct error *error)
{
    bool is_ours = false;
    enum status status = tokens_read(statement->text, length, &statement->tokens, error);
    if (!status) {
        bool imports = token_is(&statement->tokens, 0, "import");
        zones_begin_statement(statement->session, imports);
        shelf_set_importing(statement->session->shared->shelf, imports);
    }
    if (!status)
        status = run_ours(statement, &is_ours, error);
    if (!status && !is_ours)
        status = parse(statement, defines_view_or_macro(&statement->tokens), error);
    note_macros(statement);
    statement->may_write = is_ours && !statement->query;
    if (status || !statement->query)
        return status;
    if (sets_threads(&statement->tokens))
        db_prepare_to_set_threads(statement->session->db);
    status = copy_geography_as_shapes(statement, error);
    if (!status)
        status = keep_arrival_order(statement, error);
    if (!status)
        status = run_steps(statement, error);
    statement->has_rows = !status && is_query(statement);
    return status;
}

/* NULL when out of memory. */
static struct statement *begin(struct session *session, const char *text, size_t length)
{
    struct statement *started = calloc(1, sizeof *started);
    char *copy = malloc(length + 1);
    if (!started || !copy) {
        free(started);
        free(copy);
        return NULL;
    }
    started->session = session;
    started->text = memcpy(copy, text, length);
    db_begin_statement(session->db);
    scans_begin_statement(session->scans, db_full_threads(session->db));
    return started;
}

enum status statement_start(struct session *session, const char *text, size_t length,
                            struct statement **statement, struct error *error)
{
    if (length > SQL_MAX_BYTES)
        length = SQL_MAX_BYTES + 1; /* enough to be refused */
    struct statement *started = begin(session, text, length);
    if (!started)
        return error_no_memory(error);
    enum status status = run(started, length, error);
    if (!started->has_rows)
        status = finish(started, status, error);
    if (status)
        statement_free(started);
    else
        *statement = started;
    return status;
}

static enum status bind_query(struct statement *statement, size_t length, struct error *error)
{
    enum status status = tokens_read(statement->text, length, &statement->tokens, error);
    if (!status)
        status = parse(statement, true, error);
    if (status)
        return status;
    bool is_one = statement->query && db_query_step_count(statement->query) == 1;
    if (is_one)
        status = lazy_prepare_for_engine(start_binding(statement), error);
    if (status || (is_one && db_query_is_select(statement->query)))
        return status;
    error_format(error, STATUS_SQL, "expected a query whose columns are known before it runs");
    error->position = 0;
    return STATUS_SQL;
}

enum status statement_bind(struct session *session, const char *text, size_t length, char **sql,
                           struct error *error)
{
    struct statement *statement = begin(session, text, length);
    if (!statement)
        return error_no_memory(error);
    enum status status = finish(statement, bind_query(statement, length, error), error);
    if (!status) {
        *sql = statement->rewritten.sql;
        statement->rewritten.sql = NULL;
    }
    statement_free(statement);
    return status;
}

struct db_query *statement_query(const struct statement *statement)
{
    return statement->has_rows ? statement->query : NULL;
}

static enum status run_again_alone(struct statement *statement, struct error *error)
{
    struct session *session = statement->session;
    struct db_query *again = NULL;
    leave_cores_to_scans(statement);
    enum status status = db_query_parse(session->db, statement->rewritten.sql, &again, error);
    if (!status)
        status = db_query_prepare(again, 0, error);
    if (!status)
        status = db_query_start(again, session->monitor.cancelled, error);
    for (size_t rows = 1; !status && rows > 0;)
        status = monitor_cancelled(&session->monitor) ? error_interrupted(error)
                                                      : db_query_fetch(again, &rows, error);
    db_query_free(again);
    return status;
}

/* When one of DuckDB's workers fails between two fetches, DuckDB 1.5 reports an interrupt and drops
 * the cause. On one thread it does not, so the query runs again to meet its error. */
static enum status recover_cause(struct statement *statement, struct error *error)
{
    db_query_stop(statement->query);
    bool inside = true;
    bool repeatable = db_query_step_count(statement->query) == 1 &&
                      !db_in_transaction(statement->session->db, &inside, error) && !inside;
    enum status status = repeatable ? run_again_alone(statement, error) : STATUS_OK;
    if (status && status != STATUS_INTERRUPTED)
        return status;
    error_format(error, STATUS_SQL, "the query failed, and DuckDB lost the cause");
    error_hint(error, "Run it again after SET threads = 1.");
    return STATUS_SQL;
}

enum status statement_fetch(struct statement *statement, size_t *rows, struct error *error)
{
    *rows = 0;
    if (statement->finished)
        return STATUS_OK;
    enum status status = monitor_cancelled(&statement->session->monitor)
                             ? error_interrupted(error)
                             : db_query_fetch(statement->query, rows, error);
    if (status == STATUS_INTERRUPTED && !monitor_cancelled(&statement->session->monitor))
        status = recover_cause(statement, error);
    if (status)
        *rows = 0;
    return *rows ? STATUS_OK : finish(statement, status, error);
}

void statement_abandon(struct statement *statement)
{
    if (!statement->finished)
        db_query_abandon(statement->query);
}

void statement_free(struct statement *statement)
{
    if (!statement)
        return;
    struct error ignored;
    if (!statement->finished)
        finish(statement, STATUS_OK, &ignored);
    db_query_free(statement->query);
    rewritten_free(&statement->rewritten);
    tokens_free(&statement->tokens);
    free(statement->text);
    free(statement);
}
