#include "sql/geo/plain_geometry.h"

#include "base/files.h"
#include "sql/from_clause.h"

#include <stdlib.h>
#include <string.h>

/* Gives the casts, the byte 1, and the names of the columns that are not in degrees. */
static const char casts_of_query[] =
    "SELECT string_agg(name || '::GEOMETRY AS ' || name, ', ') || chr(1) || "
    "coalesce(string_agg(name, "
    "', ') FILTER (NOT regexp_matches(type, '(CRS84\"?|:4326)[}'')]+$')), '') FROM (SELECT '\"' || "
    "replace(column_name, '\"', '\"\"') || '\"' AS name, column_type AS type FROM (DESCRIBE FROM "
    "(%.*s)) WHERE column_type LIKE 'GEOMETRY(%%)')";

static char *cast_query(struct session *session, const struct tokens *tokens, size_t first)
{
    int start = (int)tokens->items[first].start;
    int length = (int)tokens->items[tokens->count - 1].end - start;
    char *question = path_format(casts_of_query, length, tokens->text + start);
    char *casts = NULL, *sql = NULL;
    struct error ignored; /* the statement itself will say what is wrong */
    if (question)
        db_select_text_aside(session->db, question, &casts, &ignored);
    char *projected = casts ? strrchr(casts, '\1') : NULL;
    if (projected) {
        *projected++ = '\0';
        sql = path_format("%.*s SELECT * REPLACE (%s) FROM (%.*s)", start, tokens->text, casts,
                          length, tokens->text + start);
    }
    if (projected && *projected)
        monitor_warn(&session->monitor, WARNING_NOTICE,
                     "%s is not in the longitude and latitude of WGS 84, and is stored as it is, "
                     "without its coordinate system; ST_Read converts a file's shapes",
                     projected);
    free(casts);
    free(question);
    return sql;
}

char *with_plain_geometry(struct session *session, const char *sql)
{
    struct tokens tokens = {0};
    struct error ignored;
    if (session->role != ROLE_ADMIN || db_is_in_memory(session->db) ||
        !strcasestr(sql, "parquet") || tokens_read(sql, strlen(sql), &tokens, &ignored))
        return NULL;
    size_t as = find_outside_brackets(&tokens, 0, tokens.count, "as");
    bool makes_table = token_is(&tokens, 0, "create") &&
                       token_is(&tokens, token_is(&tokens, 1, "or") ? 3 : 1, "table");
    char *changed =
        makes_table && as + 1 < tokens.count ? cast_query(session, &tokens, as + 1) : NULL;
    tokens_free(&tokens);
    return changed;
}
