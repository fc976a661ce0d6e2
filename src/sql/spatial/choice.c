/* Chooses which table of a join to index, and a form that gives the nested loop's rows. */
#include "sql/spatial/functions.h"
#include "sql/spatial/parts.h"

#include <string.h>

/* A table that is larger than both of these is indexed only if the other cannot be. */
static const double small_table_rows = 50000;
static const double small_table_share = 4; /* of the other's rows */

static uint64_t scope_of(const struct block *block, const struct from_part *join)
{
    return join ? join->left->visible | join->right->visible : block->root->visible;
}

static struct from_part *only_table(const struct block *block, uint64_t tables)
{
    for (size_t i = 0; i < block->table_count; i++)
        if (block->tables[i]->tables == tables)
            return block->tables[i];
    return NULL;
}

/* Whether each row of `part` reaches `top`, or the root if that is NULL, without regard to its
 * others and never as NULLs. Its rows may then be dropped or repeated before the joins between. */
static bool passes_plainly(const struct from_part *part, const struct from_part *top)
{
    for (; part->parent != top; part = part->parent) {
        enum join_type type = part->parent->type;
        bool is_kept = part == part->parent->left
                           ? type == JOIN_LEFT || type == JOIN_SEMI || type == JOIN_ANTI
                           : type == JOIN_RIGHT;
        if (type != JOIN_INNER && !is_kept)
            return false;
    }
    return true;
}

static bool is_inner(const struct choice *choice)
{
    return !choice->join || choice->join->type == JOIN_INNER;
}

static bool mentions(const struct tokens *tokens, struct range range, const char *start)
{
    for (size_t at = range.first; at < range.end; at++)
        if (tokens->items[at].kind == TOKEN_WORD &&
            strncmp(tokens->text + tokens->items[at].start, start, strlen(start)) == 0)
            return true;
    return false;
}

static bool is_filter(struct rewriting *rewriting, const struct choice *choice, uint64_t scope,
                      struct range conjunct)
{
    struct draft *draft = &rewriting->draft;
    struct reading reading = reading_of(rewriting, choice->block, scope, conjunct);
    return reading.tables == choice->table->tables && !reading.has_subquery &&
           (!reading.has_other_names ||
            describe_at(rewriting, choice->table->tokens.first,
                        draft_format(draft, "SELECT 1 FROM %s WHERE %s",
                                     draft_tokens(draft, choice->table->tokens),
                                     draft_tokens(draft, conjunct))));
}

/* The index leaves out what the query would, so that a filter can keep a bad shape from it. */
static void sort_conjuncts(struct rewriting *rewriting, struct choice *choice,
                           const struct conjuncts *own)
{
    const struct block *block = choice->block;
    for (size_t i = 0; i < own->count; i++) {
        if (own->items[i].first == choice->test.tokens.first)
            continue;
        struct conjuncts *list =
            is_filter(rewriting, choice, scope_of(block, choice->join), own->items[i])
                ? &choice->filters
                : &choice->rest;
        list->items[list->count++] = own->items[i];
    }
    struct conjuncts where = {0};
    if (!choice->join || !is_inner(choice) || !passes_plainly(choice->join, NULL) ||
        !conjuncts_add(rewriting->tokens, block->where, &where))
        return;
    for (size_t i = 0; i < where.count && choice->filters.count < MAX_CONJUNCTS; i++)
        if (is_filter(rewriting, choice, block->root->visible, where.items[i]))
            choice->filters.items[choice->filters.count++] = where.items[i];
}

static bool choose_repeating(struct choice *choice, struct from_part *other)
{
    const struct from_part *join = choice->join;
    choice->repeated = other;
    choice->form = 0;
    if (!other || !passes_plainly(other, join))
        return false;
    if (is_inner(choice))
        return true;
    bool is_left = join->left->tables & other->tables;
    if (is_left == ((join->left->tables & choice->table->tables) != 0))
        return false;
    if (is_left ? join->type == JOIN_RIGHT : join->type != JOIN_RIGHT && join->type != JOIN_FULL)
        return true;
    /* The join would count each copy of a row that matches nothing after all. */
    choice->form = (join->type == JOIN_SEMI || join->type == JOIN_ANTI ? SEARCH_FIRST_ONLY : 0) |
                   (join->type == JOIN_SEMI ? 0 : SEARCH_NEVER_EMPTY);
    return choice_is_exact(choice) && choice->rest.count == 0;
}

static bool choose_correlated(struct choice *choice, uint64_t others)
{
    const struct from_part *table = choice->table;
    const struct from_part *parent = table->parent;
    choice->repeated = NULL;
    choice->form = 0;
    bool sees_others =
        !others || (parent && table == parent->right && !(others & ~parent->left->tables));
    if (is_inner(choice))
        return sees_others && (!others || parent->type == JOIN_INNER);
    enum join_type type = choice->join->type;
    bool is_visible = choice->block->root->visible & choice->join->left->visible;
    return sees_others && table == choice->join->right && (is_visible || type == JOIN_LEFT) &&
           type != JOIN_RIGHT && type != JOIN_FULL;
}

/* Whether the pair has been through here for another test, as in `a && b AND ST_Covers(a, b)`. */
static bool is_done(struct rewriting *rewriting, const struct from_part *table,
                    struct from_part *other)
{
    const struct tokens *tokens = rewriting->tokens;
    return mentions(tokens, table->tokens, SEARCH_FUNCTION) ||
           mentions(tokens, table->tokens, "sightline_numbered_") ||
           (other && mentions(tokens, other->tokens, SEARCH_FUNCTION) &&
            !table_columns(rewriting, other));
}

/* A GEOGRAPHY that is missed here does not bind as a GEOMETRY later. */
static void choose_surface(struct rewriting *rewriting, struct choice *choice,
                           const struct from_part *other)
{
    if (choice->question.surface == SURFACE_PLANE && choice->question.kind != QUESTION_BOXES_MEET &&
        (is_geography(rewriting, choice->table, choice->shape) ||
         (other && is_geography(rewriting, other, choice->other_shape))))
        choice->question.surface =
            choice->test.function == NO_TOKEN ? SURFACE_SPHERE /* <-> */ : SURFACE_SPHEROID;
}

/* `side` is the argument whose table is indexed. */
static bool try_side(struct rewriting *rewriting, struct choice choice,
                     const struct conjuncts *conjuncts, size_t side, struct rewritten *result)
{
    struct block *block = choice.block;
    uint64_t scope = scope_of(block, choice.join);
    choice.shape = choice.test.shapes[side];
    choice.other_shape = choice.test.shapes[!side];
    choice.question = choice.test.question;
    choice.question.side = side;
    struct reading own = reading_of(rewriting, block, scope, choice.shape);
    struct reading other = reading_of(rewriting, block, scope, choice.other_shape);
    struct reading reach = reading_of(rewriting, block, scope, choice.test.reach);
    if (own.has_subquery || other.has_subquery || reach.has_subquery ||
        (!other.tables && !other.has_other_names))
        return false;
    choice.reach_is_others = reach.tables ? reach.tables != own.tables : reach.has_other_names;
    other.tables |= choice.reach_is_others ? reach.tables : 0;
    choice.table = only_table(block, own.tables);
    struct from_part *other_table = only_table(block, other.tables);
    if (!choice.table || (other.tables & own.tables) ||
        !passes_plainly(choice.table, choice.join) ||
        is_done(rewriting, choice.table, other_table) || !table_columns(rewriting, choice.table))
        return false;
    choose_surface(rewriting, &choice, other_table);
    sort_conjuncts(rewriting, &choice, conjuncts);
    if (choice.question.kind == QUESTION_NEAREST && choice.rest.count > 0)
        return false;
    return (choose_repeating(&choice, other_table) && choice_write(rewriting, &choice, result)) ||
           (choose_correlated(&choice, other.tables) && choice_write(rewriting, &choice, result));
}

static bool makes_point(const struct tokens *tokens, struct range shape)
{
    return token_names(tokens, shape.first, "st_point") ||
           token_names(tokens, shape.first, "st_makepoint");
}

/* The side that holds the other, or is not plainly points, or else is written last; unless it is
 * by far the larger. */
static size_t likelier_side(struct rewriting *rewriting, const struct choice *choice)
{
    const struct spatial_test *test = &choice->test;
    struct from_part *tables[2];
    for (size_t i = 0; i < 2; i++)
        tables[i] = only_table(choice->block,
                               reading_of(rewriting, choice->block,
                                          scope_of(choice->block, choice->join), test->shapes[i])
                                   .tables);
    if (!tables[0] || !tables[1])
        return tables[0] == NULL;
    const struct topology_predicate *predicate = test->question.predicate;
    bool are_points[] = {makes_point(rewriting->tokens, test->shapes[0]),
                         makes_point(rewriting->tokens, test->shapes[1])};
    size_t side = predicate && predicate->places[0] != predicate->places[1]
                      ? predicate->places[0] != 0
                  : are_points[0] != are_points[1] ? are_points[0]
                                                   : tables[1]->tables > tables[0]->tables;
    double size = rewriting->host->prefers_small ? table_size(rewriting, tables[side]) : 0;
    return size > small_table_rows &&
                   size > small_table_share * table_size(rewriting, tables[!side])
               ? !side
               : side;
}

static bool try_test(struct rewriting *rewriting, const struct choice *choice,
                     const struct conjuncts *conjuncts, struct rewritten *result)
{
    size_t side = likelier_side(rewriting, choice);
    return try_side(rewriting, *choice, conjuncts, side, result) ||
           try_side(rewriting, *choice, conjuncts, !side, result);
}

static bool sorts_as_usual(struct rewriting *rewriting)
{
    return *select_plain(rewriting,
                         "SELECT 'yes' WHERE current_setting('default_order') LIKE 'ASC%' AND "
                         "current_setting('default_null_order') LIKE 'NULLS_LAST%'",
                         0);
}

static bool try_clause(struct rewriting *rewriting, struct block *block, struct from_part *join,
                       struct rewritten *result)
{
    struct conjuncts conjuncts = {0};
    if (!conjuncts_add(rewriting->tokens, join ? join->on : block->where, &conjuncts))
        return false;
    struct choice choice = {.block = block, .join = join};
    static const enum question_kind best_first[] = {QUESTION_PREDICATE, QUESTION_NEAR,
                                                    QUESTION_BOXES_MEET};
    for (size_t turn = 0; turn < sizeof best_first / sizeof *best_first; turn++)
        for (size_t i = 0; i < conjuncts.count; i++)
            if (spatial_test_read(rewriting->tokens, conjuncts.items[i], &choice.test) &&
                choice.test.question.kind == best_first[turn] &&
                try_test(rewriting, &choice, &conjuncts, result))
                return true;
    return !join && block->table_count == 1 &&
           nearest_test_read(rewriting->tokens, block, &choice.test) && sorts_as_usual(rewriting) &&
           try_test(rewriting, &choice, &conjuncts, result);
}

static bool try_joins(struct rewriting *rewriting, struct block *block, struct from_part *part,
                      struct rewritten *result)
{
    return part->left && (try_joins(rewriting, block, part->left, result) ||
                          try_joins(rewriting, block, part->right, result) ||
                          (part->type != JOIN_OTHER && try_clause(rewriting, block, part, result)));
}

bool block_index(struct rewriting *rewriting, struct block *block, struct rewritten *result)
{
    if (block->table_count == 1 && rewriting->openers[block->from_word] == NO_TOKEN)
        return false; /* there is no outer query either */
    return try_joins(rewriting, block, block->root, result) ||
           try_clause(rewriting, block, NULL, result);
}
