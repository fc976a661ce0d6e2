#include "sql/geo/geography_copy.h"

#include "base/files.h"
#include "sql/from_clause.h"

#include <stdlib.h>
#include <string.h>

static const char stores_geography[] =
    "SELECT min('yes') FROM (SELECT sql FROM system.main.duckdb_tables() UNION ALL SELECT sql FROM "
    "system.main.duckdb_views() WHERE NOT internal) WHERE sql ILIKE '%geog%'";

static const char casts_of_query[] =
    "SELECT string_agg(name || '::' || replace(type, 'GEOGRAPHY', 'GEOMETRY') || ' AS ' || name, "
    "', ') FROM (SELECT '\"' || replace(column_name, '\"', '\"\"') || '\"' AS name, column_type AS "
    "type FROM (DESCRIBE %s)) WHERE regexp_full_match(type, 'GEOGRAPHY(\\[\\])*')";

/* NULL for no text, and for a failure, of which the statement itself will tell. */
static char *answer_of(struct db *db, const char *question)
{
    char *text = NULL;
    struct error ignored;
    if (question && !db_select_text(db, question, NULL, &text, &ignored) && *text)
        return text;
    free(text);
    return NULL;
}

/* Describing a query may read files, which most statements are spared. */
static bool may_have_geography(struct db *db, const char *sql)
{
    if (strcasestr(sql, "geog"))
        return true;
    char *found = answer_of(db, stores_geography);
    bool has = found != NULL;
    free(found);
    return has;
}

/* Of what is between COPY and TO: a query, a table, or a table and some of its columns. */
static char *query_of(const struct tokens *tokens, size_t to)
{
    size_t open = find_outside_brackets(tokens, 1, to, "(");
    size_t start = tokens->items[1].start;
    if (open == 1 || open == to)
        return path_format("SELECT * FROM %.*s", (int)(tokens->items[to - 1].end - start),
                           tokens->text + start);
    size_t columns = tokens->items[open].end;
    return path_format("SELECT %.*s FROM %.*s", (int)(tokens->items[to - 1].start - columns),
                       tokens->text + columns, (int)(tokens->items[open - 1].end - start),
                       tokens->text + start);
}

static char *cast_copy(struct db *db, const struct tokens *tokens, size_t to)
{
    const char *target = tokens->text + tokens->items[to].start;
    if ((!strcasestr(target, "json") && !strcasestr(target, "parquet")) ||
        !may_have_geography(db, tokens->text))
        return NULL;
    char *query = query_of(tokens, to);
    char *question = query ? path_format(casts_of_query, query) : NULL;
    char *casts = answer_of(db, question);
    char *sql = casts
                    ? path_format("COPY (SELECT * REPLACE (%s) FROM (%s)) %s", casts, query, target)
                    : NULL;
    free(casts);
    free(question);
    free(query);
    return sql;
}

char *with_geography_cast(struct db *db, const char *sql)
{
    struct tokens tokens = {0};
    struct error ignored;
    char *changed = NULL;
    if (!tokens_read(sql, strlen(sql), &tokens, &ignored)) {
        size_t to = find_outside_brackets(&tokens, 0, tokens.count, "to");
        if (to > 1 && to < find_outside_brackets(&tokens, 0, tokens.count, "from"))
            changed = cast_copy(db, &tokens, to);
    }
    tokens_free(&tokens);
    return changed;
}
