#include "stream/index/shapes.h"

#include "connect/video/tables.h"

#include <strings.h>

enum {
    MAX_TOP = 100000,
    OBJECT_COLUMNS = USES_CAMERA | USES_TRACK_ID | USES_LABEL,
    LABEL_COLUMNS = USES_FRAME_KEY | USES_LABEL,
    SET_RESULTS = USES_SET_AGGREGATE | USES_ALIAS,
};

struct search {
    struct planner *p;
    struct shapes *shapes;
    json_t *cte_names;
};

/* A SELECT on a video source, or on an inner join of one with itself. */
struct select {
    json_t *node;
    struct scope scope;
    struct shape shape;
    json_t *joined_table;
    json_t *conditions;      /* of WHERE and ON */
    unsigned filter_uses;    /* of the conditions */
    unsigned unbounded_uses; /* of those that are no bounds on ts */
    unsigned result_uses;    /* of all else */
    json_t *camera;          /* the one that WHERE allows, or NULL */
};

struct relation *indexed_by(const struct streams *streams, const struct relation *index)
{
    const struct definition *own = &index->definition;
    struct relation *source =
        own->kind == OBJECT_SOURCE && own->parent ? streams_find_id(streams, own->parent) : NULL;
    return source && strcmp(own->name + strlen(source->definition.name), INDEX_SUFFIX) == 0 ? source
                                                                                            : NULL;
}

static bool indexed_source_find(struct planner *p, const char *name, struct indexed_source *source)
{
    const struct streams *streams = p->request->streams;
    source->rows = streams_find(streams, name);
    source->index = streams_find(streams, fmt(p, "%s" INDEX_SUFFIX, name));
    return source->rows && source->index && indexed_by(streams, source->index) == source->rows;
}

static bool is_cte(const struct search *search, const char *name)
{
    for (size_t i = 0; i < json_array_size(search->cte_names); i++)
        if (strcasecmp(text_at(search->cte_names, i), name) == 0)
            return true;
    return false;
}

/* The name that it goes by, if the table is a whole video source; or NULL. */
static const char *read_table(const struct search *search, const json_t *table,
                              struct indexed_source *source)
{
    const char *name = text_of(table, "table_name");
    if (!has_text(table, "type", "BASE_TABLE") || *text_of(table, "schema_name") ||
        member(table, "sample") || member(table, "at_clause") ||
        json_array_size(member(table, "column_name_alias")) > 0 || is_cte(search, name) ||
        !indexed_source_find(search->p, name, source))
        return NULL;
    return *text_of(table, "alias") ? text_of(table, "alias") : name;
}

static bool read_from(const struct search *search, json_t *from, struct select *select)
{
    bool is_join = has_text(from, "type", "JOIN");
    select->shape.table = is_join ? member(from, "left") : from;
    select->scope.tables[0] = read_table(search, select->shape.table, &select->shape.source);
    if (!is_join || !select->scope.tables[0])
        return select->scope.tables[0] != NULL;
    struct indexed_source other = {0};
    select->joined_table = member(from, "right");
    select->scope.tables[1] = read_table(search, select->joined_table, &other);
    add_conjuncts(search->p, select->conditions, member(from, "condition"));
    return select->scope.tables[1] && other.rows == select->shape.source.rows &&
           has_text(from, "join_type", "INNER") && !member(from, "sample") &&
           (has_text(from, "ref_type", "REGULAR") || has_text(from, "ref_type", "CROSS"));
}

static void read_conditions(struct planner *p, struct select *select)
{
    const struct scope *scope = &select->scope;
    struct shape *shape = &select->shape;
    for (size_t i = 0; i < json_array_size(select->conditions); i++) {
        json_t *condition = json_array_get(select->conditions, i);
        select->filter_uses |= uses_of(scope, condition);
        if (!add_time_bounds(p, scope, condition, shape->lower, shape->upper))
            select->unbounded_uses |= uses_of(scope, condition);
        tree_add(p, shape->labels, equals_string(scope, condition, USES_LABEL));
        if (equals_string(scope, condition, USES_CAMERA))
            select->camera = equals_string(scope, condition, USES_CAMERA);
    }
}

/* Which is by the select list, although its tree has a star. */
static bool orders_by_all(const json_t *modifier)
{
    json_t *orders = member(modifier, "orders");
    json_t *star = member(json_array_get(orders, 0), "expression");
    return json_array_size(orders) == 1 && has_text(star, "class", "STAR") &&
           !member(star, "expr") && json_array_size(member(star, "exclude_list")) == 0 &&
           json_array_size(member(star, "qualified_exclude_list")) == 0 &&
           json_array_size(member(star, "replace_list")) == 0;
}

static bool read_select(const struct search *search, json_t *node, struct select *select)
{
    static const char *const results[] = {"select_list", "group_expressions", "having", NULL};
    struct planner *p = search->p;
    *select = (struct select){.node = node,
                              .scope.select_list = member(node, "select_list"),
                              .shape = {.lower = tree_list(p),
                                        .upper = tree_list(p),
                                        .labels = tree_list(p),
                                        .where = member(node, "where_clause")},
                              .conditions = tree_list(p)};
    if (!has_text(node, "type", "SELECT_NODE") || member(node, "sample") ||
        member(node, "qualify") || !read_from(search, member(node, "from_table"), select))
        return false;
    select->scope.schema = &select->shape.source.rows->schema;
    for (size_t i = 0; results[i]; i++)
        select->result_uses |= uses_of(&select->scope, member(node, results[i]));
    json_t *modifiers = member(node, "modifiers");
    for (size_t i = 0; i < json_array_size(modifiers); i++)
        if (!orders_by_all(json_array_get(modifiers, i)))
            select->result_uses |= uses_of(&select->scope, json_array_get(modifiers, i));
    if (select->result_uses & USES_OTHER || has_shadowing_alias(&select->scope))
        return false;
    add_conjuncts(p, select->conditions, select->shape.where);
    read_conditions(p, select);
    return true;
}

static bool only(unsigned uses, unsigned allowed)
{
    return (uses & ~allowed) == 0;
}

static json_t *modifier(const struct select *select, const char *type)
{
    json_t *modifiers = member(select->node, "modifiers");
    for (size_t i = 0; i < json_array_size(modifiers); i++)
        if (has_text(json_array_get(modifiers, i), "type", type))
            return json_array_get(modifiers, i);
    return NULL;
}

static bool groups_by_all(const struct select *select)
{
    return has_text(select->node, "aggregate_handling", "FORCE_AGGREGATES");
}

static bool is_grouped(const struct select *select)
{
    return groups_by_all(select) || json_array_size(member(select->node, "group_sets")) > 0;
}

/* Whether repeating a row changes nothing, given that all its aggregates are of that kind. */
static bool ignores_repeats(const struct select *select)
{
    json_t *distinct = modifier(select, "DISTINCT_MODIFIER");
    return is_grouped(select) || select->result_uses & USES_SET_AGGREGATE ||
           (distinct && json_array_size(member(distinct, "distinct_on_targets")) == 0);
}

/* The columns that have one value in each group. */
static unsigned group_key(const struct select *select)
{
    if (json_array_size(member(select->node, "group_sets")) > 1)
        return 0;
    json_t *items =
        member(select->node, groups_by_all(select) ? "select_list" : "group_expressions");
    unsigned key = select->camera ? USES_CAMERA : 0;
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_t *item = json_array_get(items, i);
        key |= column_of(&select->scope,
                         groups_by_all(select) ? item : resolved(&select->scope, item, true));
    }
    return key;
}

static void add_shape(const struct search *search, struct shape shape, enum shape_kind kind)
{
    shape.kind = kind;
    if (search->shapes->count < MAX_SHAPES)
        search->shapes->items[search->shapes->count++] = shape;
}

static bool is_densest(struct select *select)
{
    json_t *limit = modifier(select, "LIMIT_MODIFIER");
    json_t *order = json_array_get(member(modifier(select, "ORDER_MODIFIER"), "orders"), 0);
    json_t *ranked = resolved(&select->scope, member(order, "expression"), true);
    int64_t count = count_in(member(limit, "limit"));
    int64_t offset = member(limit, "offset") ? count_in(member(limit, "offset")) : 0;
    select->shape.top = count + offset;
    return only(select->filter_uses, USES_FRAME_KEY) &&
           only(select->result_uses, USES_FRAME_KEY | SET_RESULTS | USES_COUNT) &&
           has_text(order, "type", "DESCENDING") && is_call(ranked, "count_star") &&
           !member(ranked, "filter") && count > 0 && offset >= 0 && count + offset <= MAX_TOP &&
           !member(select->node, "having") && !modifier(select, "DISTINCT_MODIFIER");
}

/* Adds the labels that HAVING wants in each group. */
static void add_group_labels(struct planner *p, struct select *select)
{
    json_t *wishes = tree_list(p);
    add_conjuncts(p, wishes, member(select->node, "having"));
    for (size_t i = 0; i < json_array_size(wishes); i++) {
        json_t *wish = json_array_get(wishes, i);
        tree_add(p, select->shape.labels, label_present(&select->scope, wish));
        int64_t least = least_labels(&select->scope, wish);
        for (size_t j = 0; least > 0 && j < json_array_size(select->conditions); j++) {
            json_t *choices =
                label_choices(p, &select->scope, json_array_get(select->conditions, j));
            size_t count = json_array_size(choices);
            for (size_t k = 0; count <= (size_t)least && k < count; k++)
                tree_add(p, select->shape.labels, json_array_get(choices, k));
        }
    }
}

static bool reads_label_sets(const struct select *select)
{
    return only(select->filter_uses, LABEL_COLUMNS) &&
           only(select->result_uses, LABEL_COLUMNS | SET_RESULTS);
}

static void match_single(const struct search *search, struct select *select)
{
    struct shape *shape = &select->shape;
    shape->key = group_key(select);
    if (ignores_repeats(select) && only(select->unbounded_uses, OBJECT_COLUMNS) &&
        only(select->result_uses, OBJECT_COLUMNS | SET_RESULTS)) {
        add_shape(search, *shape, SHAPE_OBJECTS);
    } else if (is_densest(select)) {
        shape->keyed = true;
        add_shape(search, *shape, SHAPE_DENSEST);
    } else if (ignores_repeats(select) && reads_label_sets(select)) {
        size_t of_each_row = json_array_size(shape->labels);
        add_group_labels(search->p, select);
        shape->keyed = json_array_size(shape->labels) > of_each_row;
        if (json_array_size(shape->labels) > 0)
            add_shape(search, *shape, SHAPE_LABELS);
    }
}

/* The column, if the condition is that it is the same in both tables; or 0. */
static unsigned equated_column(const struct scope *scope, const json_t *condition)
{
    json_t *left = member(member(condition, "left"), "column_names");
    json_t *right = member(member(condition, "right"), "column_names");
    bool across = has_text(condition, "type", "COMPARE_EQUAL") && json_array_size(left) == 2 &&
                  json_array_size(right) == 2 &&
                  strcasecmp(text_at(left, 0), text_at(right, 0)) != 0;
    return across ? column_of(scope, member(condition, "left")) &
                        column_of(scope, member(condition, "right"))
                  : 0;
}

static void match_join(const struct search *search, struct select *select)
{
    struct shape *shape = &select->shape;
    json_t *using = member(member(select->node, "from_table"), "using_columns");
    for (size_t i = 0; i < json_array_size(using); i++) {
        unsigned column = column_of(&select->scope, column_reference(search->p, text_at(using, i)));
        select->filter_uses |= column ? column : USES_OTHER;
        shape->key |= column;
    }
    for (size_t i = 0; i < json_array_size(select->conditions); i++)
        shape->key |= equated_column(&select->scope, json_array_get(select->conditions, i));
    if (!ignores_repeats(select) || !reads_label_sets(select) ||
        json_array_size(shape->labels) == 0)
        return;
    shape->keyed = true;
    add_shape(search, *shape, SHAPE_LABELS);
    shape->table = select->joined_table;
    add_shape(search, *shape, SHAPE_LABELS);
}

static bool is_plain_filter(const struct select *select)
{
    json_t *distinct = modifier(select, "DISTINCT_MODIFIER");
    return !select->joined_table && !is_grouped(select) && !member(select->node, "having") &&
           only(select->filter_uses | select->result_uses, LABEL_COLUMNS) &&
           json_array_size(member(select->node, "modifiers")) == (distinct != NULL) &&
           json_array_size(member(distinct, "distinct_on_targets")) == 0;
}

static bool match_intersection(const struct search *search, const json_t *node)
{
    struct select left;
    struct select right;
    if (!has_text(node, "setop_type", "INTERSECT") || json_is_true(member(node, "setop_all")) ||
        !read_select(search, member(node, "left"), &left) ||
        !read_select(search, member(node, "right"), &right) || !is_plain_filter(&left) ||
        !is_plain_filter(&right) || left.shape.source.rows != right.shape.source.rows)
        return false;
    unsigned key = json_equal(left.camera, right.camera) ? USES_CAMERA : 0;
    for (size_t i = 0; i < json_array_size(left.scope.select_list); i++)
        key |= column_of(&left.scope, json_array_get(left.scope.select_list, i)) &
               column_of(&right.scope, json_array_get(right.scope.select_list, i));
    for (size_t i = 0; i < json_array_size(right.shape.labels); i++)
        tree_add(search->p, left.shape.labels, json_array_get(right.shape.labels, i));
    if (json_array_size(left.shape.labels) == 0)
        return false;
    right.shape.labels = left.shape.labels;
    left.shape.keyed = right.shape.keyed = true;
    left.shape.key = right.shape.key = key;
    add_shape(search, left.shape, SHAPE_LABELS);
    add_shape(search, right.shape, SHAPE_LABELS);
    return true;
}

static enum visit match(const json_t *object, void *context)
{
    const struct search *search = context;
    struct select select;
    if (match_intersection(search, object))
        return VISIT_PAST;
    if (!has_text(object, "type", "SELECT_NODE") || !read_select(search, (json_t *)object, &select))
        return VISIT_ON;
    if (select.joined_table)
        match_join(search, &select);
    else
        match_single(search, &select);
    return VISIT_ON;
}

static enum visit note_ctes(const json_t *object, void *context)
{
    const struct search *search = context;
    json_t *ctes = member(member(object, "cte_map"), "map");
    for (size_t i = 0; i < json_array_size(ctes); i++)
        tree_add(search->p, search->cte_names, member(json_array_get(ctes, i), "key"));
    return VISIT_ON;
}

void shapes_find(struct planner *p, json_t *query, struct shapes *shapes)
{
    struct search search = {p, shapes, tree_list(p)};
    shapes->count = 0;
    tree_find(query, note_ctes, &search);
    tree_find(query, match, &search);
}
