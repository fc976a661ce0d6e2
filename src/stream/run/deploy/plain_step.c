/* The steps that are DuckDB's statements. To learn whether one would change anything, it is run
 * under another name in a transaction that is rolled back, and DuckDB's own descriptions of the two
 * are compared. So an object that was made or changed by hand is judged rightly too. */
#include "base/array.h"
#include "sql/write_target.h"
#include "stream/run/deploy/step.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define TRIAL_NAME "sightline_trial"
#define WITHOUT_NAME "regexp_replace(sql, '^CREATE \\w+ (\"[^\"]*\"|[^ (\"])+', '')"

static const struct plain_kind {
    const char *word, *noun;
    const char *catalog, *name_column;
    const char *description; /* NULL if two of this kind are not compared */
} plain_kinds[] = {
    {"table", "table", "duckdb_tables", "table_name", WITHOUT_NAME},
    {"view", "view", "duckdb_views", "view_name", WITHOUT_NAME},
    {"macro", "macro", "duckdb_functions", "function_name", "macro_definition"},
    {"function", "macro", "duckdb_functions", "function_name", "macro_definition"},
    {"type", "type", "duckdb_types", "type_name", NULL},
    {"sequence", "sequence", "duckdb_sequences", "sequence_name", NULL},
    {"index", "index", "duckdb_indexes", "index_name", NULL},
    {"unique index", "index", "duckdb_indexes", "index_name", NULL},
    {"schema", "schema", "duckdb_schemas", "schema_name", NULL},
};

struct plain {
    struct session *session;
    struct error *error;
    const struct tokens *tokens;
    const struct plain_kind *kind;
    struct qualified_name name;
    bool drops, replaces, is_conditional;
};

/* Of an object; both are empty if there is none. */
struct portrait {
    char *shape, *rows;
};

static bool is_a(const struct plain *plain, const char *noun)
{
    return strcmp(plain->kind->noun, noun) == 0;
}

static bool has_query(const struct plain *plain)
{
    static const char *const as[] = {"as", NULL};
    return find_top_level(plain->tokens, plain->name.end, as) < plain->tokens->count;
}

/* Leaves the kind NULL for any other statement. Free the name whatever the outcome. */
static enum status read_head(const struct deployment *deployment, const struct step *step,
                             struct plain *plain)
{
    struct parser parser = {&step->statement.tokens, 0, "", deployment->error};
    *plain = (struct plain){.session = deployment->runtime->session,
                            .error = deployment->error,
                            .tokens = parser.tokens,
                            .drops = parser_take(&parser, "drop")};
    if (!plain->drops && !parser_take(&parser, "create"))
        return STATUS_OK;
    plain->replaces = parser_take(&parser, "or replace");
    for (size_t i = 0; !plain->kind && i < COUNT_OF(plain_kinds); i++)
        if (parser_take(&parser, plain_kinds[i].word))
            plain->kind = &plain_kinds[i];
    if (!plain->kind)
        return STATUS_OK;
    plain->is_conditional = parser_take(&parser, plain->drops ? "if exists" : "if not exists");
    enum status status = qualified_name_read(parser.tokens, parser.at, &plain->name, plain->error);
    return status || plain->name.name ? status : parser_expected(&parser, "a name");
}

static void add_path(struct text *sql, const struct plain *plain, const char *name)
{
    if (plain->name.schema) {
        text_add_name(sql, plain->name.schema);
        text_add(sql, ".");
    }
    text_add_name(sql, name);
}

/* Takes the SQL. */
static enum status select_text(const struct plain *plain, struct text *sql, char **text)
{
    enum status status =
        sql->failed ? error_no_memory(plain->error)
                    : db_select_text(plain->session->db, sql->bytes, NULL, text, plain->error);
    text_free(sql);
    return status;
}

/* DuckDB tells a macro's parameters with their defaults only in the error of a wrong call. */
static enum status add_parameters(const struct plain *plain, const char *name, char **shape)
{
    static const char *const clauses[] = {"SELECT", "FROM"};
    struct text whole = {0};
    text_add(&whole, "%s", *shape);
    for (size_t i = 0; i < COUNT_OF(clauses); i++) {
        struct text call = {0};
        char *none = NULL;
        text_add(&call, "%s ", clauses[i]);
        add_path(&call, plain, name);
        text_add(&call, "(sightline_no_such_parameter := 1)");
        const char *line = select_text(plain, &call, &none) == STATUS_SQL
                               ? strstr(plain->error->message, "Candidate macros:")
                               : NULL;
        for (line = line ? strchr(line, '(') : NULL; line;
             line = strchr(line + strcspn(line, "\n"), '('))
            text_add_bytes(&whole, line, strcspn(line, "\n"));
        free(none);
    }
    free(*shape);
    *shape = text_take(&whole);
    return *shape ? STATUS_OK : error_no_memory(plain->error);
}

/* Their number, and a sum that does not depend on their order. */
static enum status sum_rows(const struct plain *plain, const char *name, char **rows)
{
    struct text sql = {0};
    text_add(&sql, "SELECT concat(count(*), ' ', sum(hash(sightline_row::VARCHAR))) FROM ");
    add_path(&sql, plain, name);
    text_add(&sql, " sightline_row");
    return select_text(plain, &sql, rows);
}

static enum status portray(const struct plain *plain, const char *name, bool with_rows,
                           struct portrait *portrait)
{
    const struct plain_kind *kind = plain->kind;
    struct text sql = {0};
    text_add(&sql,
             "SELECT string_agg(concat('=', %s), '' ORDER BY %s) FROM system.main.%s() WHERE "
             "database_name = system.main.current_database() AND lower(%s) = lower(",
             kind->description ? kind->description : "''",
             kind->description ? kind->description : kind->name_column, kind->catalog,
             kind->name_column);
    text_add_string(&sql, name);
    text_add(&sql, ") AND lower(schema_name) = lower(");
    text_add_string(&sql, plain->name.schema ? plain->name.schema
                                             : (is_a(plain, "schema") ? name : "main"));
    text_add(&sql, ")");
    enum status status = select_text(plain, &sql, &portrait->shape);
    if (status || !*portrait->shape)
        return status;
    if (is_a(plain, "macro"))
        return add_parameters(plain, name, &portrait->shape);
    return with_rows ? sum_rows(plain, name, &portrait->rows) : STATUS_OK;
}

static void portrait_free(struct portrait *portrait)
{
    free(portrait->shape);
    free(portrait->rows);
}

/* Runs the statement from `from` on, after `head`, which stands for all before that. */
static enum status run_rest(const struct plain *plain, struct text *head, size_t from)
{
    const struct tokens *tokens = plain->tokens;
    struct error *error = plain->error;
    ptrdiff_t head_length = (ptrdiff_t)head->length;
    struct statement *statement = NULL;
    text_add_bytes(head, tokens->text + from, tokens->items[tokens->count - 1].end - from);
    enum status status = head->failed ? error_no_memory(error)
                                      : statement_start(plain->session, head->bytes, head->length,
                                                        &statement, error);
    statement_free(statement);
    text_free(head);
    if (status)
        error->position =
            error->position < head_length ? -1 : error->position - head_length + (ptrdiff_t)from;
    return status;
}

/* Begins a transaction, which the caller ends whatever the outcome. */
static enum status create_trial(const struct plain *plain)
{
    enum status status = db_run(plain->session->db, "BEGIN", plain->error);
    if (status)
        return status;
    struct text head = {0};
    text_add(&head, "CREATE %s ", plain->kind->word);
    add_path(&head, plain, TRIAL_NAME);
    text_add(&head, " ");
    return run_rest(plain, &head, plain->tokens->items[plain->name.end - 1].end);
}

static enum status portray_trial(const struct plain *plain, bool with_rows,
                                 struct portrait *portrait)
{
    enum status status = create_trial(plain);
    if (!status)
        status = portray(plain, TRIAL_NAME, with_rows, portrait);
    db_roll_back(plain->session->db);
    return status;
}

static enum status plan_replacement(struct runtime *runtime, const struct plain *plain,
                                    struct step *step)
{
    runtime_lock(runtime);
    const struct relation *user = streams_find_user_of(runtime->streams, plain->name.name);
    runtime_unlock(runtime);
    step->action = ACTION_REPLACED;
    step->means = MEANS_OR_REPLACE;
    if (!user)
        return STATUS_OK;
    step_refuse(step, plain->error, "cannot change the %s %s, which the %s %s reads", step->kind,
                step->name, view_noun(&user->definition), user->definition.name);
    error_hint(plain->error, "give the new one another name, and use that in the view");
    return STATUS_SQL;
}

/* Only CREATE OR REPLACE TABLE ... AS says that a table's rows are the file's and nobody else's. */
static enum status plan_table(struct runtime *runtime, const struct plain *plain, struct step *step,
                              const struct portrait *old, const struct portrait *new)
{
    bool same_shape = strcmp(old->shape, new->shape) == 0;
    if (same_shape && (!new->rows || strcmp(old->rows, new->rows) == 0))
        return STATUS_OK;
    char *rows = NULL;
    if (sum_rows(plain, plain->name.name, &rows))
        return plain->error->status;
    runtime_lock(runtime);
    bool is_owned =
        plain->replaces && new->rows && !rules_insert_into(runtime->rules, plain->name.name);
    runtime_unlock(runtime);
    bool loses_rows = rows[0] != '0' && !is_owned;
    free(rows);
    if (loses_rows) {
        step_refuse(step, plain->error, "the table %s has other %s, and would lose its rows",
                    step->name,
                    same_shape ? "rows than its query gives" : "columns or constraints");
        error_hint(plain->error,
                   new->rows ? "CREATE OR REPLACE TABLE makes its rows follow the file, unless a "
                               "rule fills it; CREATE TABLE IF NOT EXISTS leaves them alone"
                             : "make it match with ALTER TABLE first");
        return STATUS_SQL;
    }
    text_add(&step->detail, same_shape ? "rows" : "columns");
    step->action = ACTION_ALTERED;
    step->means = MEANS_REFILL;
    return same_shape ? STATUS_OK : plan_replacement(runtime, plain, step);
}

static enum status plan_object(struct runtime *runtime, const struct plain *plain,
                               struct step *step)
{
    bool compares = !plain->drops && plain->kind->description;
    bool with_rows = compares && !plain->is_conditional && is_a(plain, "table") && has_query(plain);
    struct portrait old = {0};
    struct portrait new = {0};
    enum status status = portray(plain, plain->name.name, with_rows, &old);
    bool exists = !status && *old.shape;
    if (plain->drops)
        step->action = exists ? ACTION_DROPPED : ACTION_UNCHANGED;
    else if (!exists)
        step->action = ACTION_CREATED;
    else
        step->action = compares && !plain->is_conditional ? ACTION_REPLACED : ACTION_KEPT;
    /* A table's query may be long, so it is not tried only to see whether it works. */
    if (!status && compares && step->action != ACTION_KEPT &&
        (exists || !is_a(plain, "table") || !has_query(plain)))
        status = portray_trial(plain, with_rows, &new);
    if (!status && step->action == ACTION_REPLACED) {
        step->action = ACTION_UNCHANGED;
        if (is_a(plain, "table"))
            status = plan_table(runtime, plain, step, &old, &new);
        else if (strcmp(old.shape, new.shape) != 0)
            status = plan_replacement(runtime, plain, step);
    }
    portrait_free(&old);
    portrait_free(&new);
    return status;
}

static bool may_run_twice(const struct tokens *tokens)
{
    static const char *const conflict[] = {"conflict", NULL};
    return token_is(tokens, 1, "or") ||
           token_is(tokens, find_top_level(tokens, 0, conflict) - 1, "on");
}

static enum status try_insertion(const struct plain *plain, struct step *step)
{
    char *before = NULL;
    char *after = NULL;
    enum status status = db_run(plain->session->db, "BEGIN", plain->error);
    if (!status)
        status = sum_rows(plain, plain->name.name, &before);
    if (!status)
        status = run_rest(plain, &(struct text){0}, 0);
    if (!status)
        status = sum_rows(plain, plain->name.name, &after);
    db_roll_back(plain->session->db);
    step->action = !status && strcmp(before, after) == 0 ? ACTION_UNCHANGED : ACTION_ALTERED;
    free(before);
    free(after);
    return status;
}

static enum status plan_insertion(struct plain *plain, struct step *step)
{
    struct write_target target;
    enum status status = write_target_find(plain->tokens, &target, plain->error);
    plain->name = target.name;
    if (!status && (!target.name.name || !may_run_twice(plain->tokens))) {
        status = step_refuse(step, plain->error, "this INSERT would add its rows at each deploy");
        error_hint(plain->error,
                   "write CREATE OR REPLACE TABLE name AS FROM (VALUES ...) t(columns); or give "
                   "the table a PRIMARY KEY, and write INSERT OR REPLACE");
    }
    if (!status)
        status = step_identify(step, "rows of", target.name.name, plain->error);
    return status ? status : try_insertion(plain, step);
}

static enum status plan_other(struct plain *plain, struct step *step)
{
    const struct tokens *tokens = plain->tokens;
    if (token_is(tokens, 0, "insert"))
        return plan_insertion(plain, step);
    char *setting =
        token_is(tokens, 0, "set") && token_is(tokens, 1, "global") ? token_name(tokens, 2) : NULL;
    step->action = ACTION_SET;
    enum status status =
        setting ? step_identify(step, "setting", setting, plain->error)
                : step_refuse(step, plain->error, "a deploy cannot run this kind of statement");
    if (!setting)
        error_hint(plain->error, "it takes CREATE, DROP ... IF EXISTS, INSERT OR REPLACE, INSERT "
                                 "OR IGNORE and SET GLOBAL");
    free(setting);
    return status;
}

static enum status identify(struct runtime *runtime, const struct plain *plain, struct step *step)
{
    const struct qualified_name *name = &plain->name;
    bool in_main = !name->schema || strcasecmp(name->schema, "main") == 0;
    struct text title = {0};
    text_add(&title, "%s%s%s", in_main ? "" : name->schema, in_main ? "" : ".", name->name);
    enum status status = step_identify(step, plain->kind->noun, title.bytes, plain->error);
    text_free(&title);
    if (!status && name->catalog)
        return step_refuse(step, plain->error, "in a deploy, a name cannot have a database in it");
    const struct relation *stream = in_main ? runtime_find(runtime, name->name).relation : NULL;
    if (!status && stream && (is_a(plain, "table") || is_a(plain, "view")))
        return step_refuse(step, plain->error, "%s is a %s, not a %s", name->name,
                           object_noun(&stream->definition), step->kind);
    return status;
}

enum status plan_plain_step(const struct deployment *deployment, struct step *step)
{
    struct plain plain;
    enum status status = read_head(deployment, step, &plain);
    if (!status && plain.kind)
        status = identify(deployment->runtime, &plain, step);
    if (!status)
        status =
            plain.kind ? plan_object(deployment->runtime, &plain, step) : plan_other(&plain, step);
    step->stirs = step_changes(step);
    qualified_name_free(&plain.name);
    return status;
}

/* The table itself stays, since views may be reading it. */
enum status refill_table(const struct deployment *deployment, const struct step *step)
{
    struct plain plain;
    struct text sql = {0};
    enum status status = read_head(deployment, step, &plain);
    if (!status && plain.kind)
        status = create_trial(&plain);
    const char *const parts[][2] = {{"DELETE FROM ", plain.name.name},
                                    {"; INSERT INTO ", plain.name.name},
                                    {" FROM ", TRIAL_NAME},
                                    {"; DROP TABLE ", TRIAL_NAME}};
    for (size_t i = 0; !status && i < COUNT_OF(parts); i++) {
        text_add(&sql, "%s", parts[i][0]);
        add_path(&sql, &plain, parts[i][1]);
    }
    text_add(&sql, "; COMMIT");
    if (!status)
        status = sql.failed ? error_no_memory(plain.error)
                            : db_run(plain.session->db, sql.bytes, plain.error);
    if (status)
        db_roll_back(plain.session->db);
    text_free(&sql);
    qualified_name_free(&plain.name);
    return status;
}
