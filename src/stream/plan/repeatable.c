/* Whether a query or an expression, given the same rows, gives the same answer at any time. */
#include "stream/plan/select.h"

#include <strings.h>

enum {
    MAX_MACROS = 200, /* looked into for one answer; with more, it is no */
};

struct search {
    struct planner *p;
    size_t macros;
};

/* Rows of a name and a macro's definition, which is "" for a function whose value varies. Ours, &&
 * and error() are marked so only to keep the optimiser from moving them. */
static json_t *doubtful_functions(struct planner *p)
{
    if (!p->doubtful_functions)
        p->doubtful_functions = select_texts(
            p, "SELECT DISTINCT function_name, macro_definition FROM duckdb_functions() WHERE "
               "(function_type = 'macro' OR stability <> 'CONSISTENT') AND function_name NOT IN "
               "('error', '&&', 'st_intersects_extent') AND NOT starts_with(function_name, "
               "'sightline_')");
    return p->doubtful_functions;
}

static enum visit may_vary(const json_t *object, void *context)
{
    static const char *const clocks[] = {"current_timestamp", "current_date",   "current_time",
                                         "localtime",         "localtimestamp", NULL};
    struct search *search = context;
    struct planner *p = search->p;
    if (is_among(text_at(member(object, "column_names"), 0), clocks))
        return VISIT_FOUND;
    const char *name = text_of(object, "function_name");
    json_t *functions = *name ? doubtful_functions(p) : NULL;
    for (size_t i = 0; i < json_array_size(functions); i++) {
        json_t *function = json_array_get(functions, i);
        if (strcasecmp(text_at(function, 0), name) != 0)
            continue;
        const char *definition = text_at(function, 1);
        if (!*definition || ++search->macros > MAX_MACROS ||
            tree_find(parse_expression(p, definition), may_vary, search))
            return VISIT_FOUND;
    }
    return VISIT_ON;
}

bool is_repeatable(struct planner *p, const json_t *tree)
{
    return !tree_find(tree, may_vary, &(struct search){p, 0});
}
