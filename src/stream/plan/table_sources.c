#include "stream/plan/table_sources.h"

#include "stream/plan/select.h"

#include <strings.h>
#include <sys/stat.h>

enum {
    MAX_VIEWS = 100,
};

struct source_search {
    struct planner *p;
    struct table_sources *sources;
    size_t views;
};

static bool has_known_sources(struct source_search *search, json_t *query);

/* A pattern is not a file, and what it matches could change. */
static bool add_file(struct source_search *search, const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
           text_list_add(&search->sources->files, path);
}

static bool add_table(struct source_search *search, const json_t *table)
{
    struct planner *p = search->p;
    const char *name = text_of(table, "table_name");
    /* In any schema, which at worst watches too much. Our own tables change with no statement. */
    json_t *found = select_texts(
        p, fmt(p,
               "SELECT schema_name, definition FROM (SELECT schema_name, table_name AS name, '' AS "
               "definition FROM duckdb_tables() UNION ALL SELECT schema_name, view_name, sql FROM "
               "duckdb_views() WHERE NOT internal) WHERE lower(name) = lower(%s)",
               literal(p, name)));
    if (json_array_size(found) == 0)
        return add_file(search, name);
    for (size_t i = 0; i < json_array_size(found); i++) {
        const char *view = text_at(json_array_get(found, i), 1);
        if (strncmp(text_at(json_array_get(found, i), 0), "sightline", strlen("sightline")) == 0 ||
            (*view &&
             (++search->views > MAX_VIEWS || !has_known_sources(search, parse_view(p, view)))))
            return false;
    }
    return text_list_add(&search->sources->tables, name);
}

static bool add_function(struct source_search *search, const json_t *call)
{
    static const char *const generators[] = {"range", "generate_series", "unnest", NULL};
    const char *name = text_of(call, "function_name");
    const char *path = text_of(member(child(call, 0), "value"), "value");
    bool reads =
        strncasecmp(name, "read_", strlen("read_")) == 0 || strcasecmp(name, "st_read") == 0;
    return is_among(name, generators) || (reads && add_file(search, path));
}

static enum visit find_unknown(const json_t *object, void *context)
{
    /* A sketch changes with its stream. */
    static const char *const of_sketches[] = {"expected", "anomaly_score", "closest_day",
                                              "rest_of_day", NULL};
    bool known =
        !member(object, "sample") && !is_among(text_of(object, "function_name"), of_sketches);
    if (has_text(object, "type", "BASE_TABLE"))
        known = known && add_table(context, object);
    else if (has_text(object, "type", "TABLE_FUNCTION"))
        known = known && add_function(context, member(object, "function"));
    return known ? VISIT_ON : VISIT_FOUND;
}

static bool has_known_sources(struct source_search *search, json_t *query)
{
    query = inline_definitions(search->p, query);
    return !tree_find(query, find_unknown, search) && is_repeatable(search->p, query);
}

void table_sources_find(const struct plan_request *request, struct table_sources *sources)
{
    struct error ignored;
    struct plan plan = {0};
    struct planner p = {
        .request = request, .plan = &plan, .scratch = arena_create(), .error = &ignored};
    *sources = (struct table_sources){0};
    if (!p.scratch)
        return;
    plan.arena = p.scratch;
    sources->are_all = has_known_sources(&(struct source_search){&p, sources, 0},
                                         parse_query(&p, request->query)) &&
                       !p.status;
    text_list_free(&plan.names);
    arena_free(p.scratch);
}

void table_sources_free(struct table_sources *sources)
{
    text_list_free(&sources->tables);
    text_list_free(&sources->files);
}
