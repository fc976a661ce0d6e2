/* Finds, in a join's conditions, how long one side's rows can still meet rows of the other. Any
 * condition that says `other time <= something of this row` will do. */
#include "stream/plan/select.h"

struct search {
    const struct join *join;
    const struct join_side *side, *other;
    struct expiry found;
};

static void consider(struct planner *p, struct search *search, json_t *time, const char *limit,
                     int slack)
{
    const struct plan_clock *clock =
        search->found.clock ? NULL : clock_of(p, &search->other->flow, time).clock;
    if (!clock)
        return;
    /* A limit that is NULL matches nothing; one that has no tick is infinite. */
    search->found = (struct expiry){clock,
                                    fmt(p,
                                        "CASE WHEN (%s) IS NULL THEN " DUE_AT_ONCE
                                        " ELSE coalesce(%s + %d, " DUE_AT_END ") END",
                                        limit, tick_for(p, clock, limit), slack),
                                    fmt(p, "until %s passes %s", expression_sql(p, time), limit)};
}

/* Under `<`, a row is done once the time reaches the limit; but a limit that is cast to a whole
 * number may have been rounded down. */
static bool can_be_strict(struct planner *p, const struct search *search, json_t *time,
                          const char *limit)
{
    const struct db_schema *a = flow_describe(p, &search->other->flow, expression_sql(p, time));
    const struct db_schema *b = flow_describe(p, &search->side->flow, limit);
    return a->count && b->count && a->columns[0].time_kind == b->columns[0].time_kind &&
           !strstr(b->columns[0].time_type, "_NS");
}

/* For date_diff(unit, a, b) and epoch(b - a): the difference, and the unit that they count it in.
 */
static json_t *counted_difference(struct planner *p, json_t *count, const char **unit)
{
    static const char *const names[] = {"date_diff", "datediff", "date_sub", "datesub", NULL};
    static const char *const units[] = {"millisecond", "milliseconds", "second", "seconds",
                                        "minute",      "minutes",      "hour",   "hours",
                                        "day",         "days",         NULL};
    if (is_call(count, "abs")) {
        json_t *inner = counted_difference(p, child(count, 0), unit);
        return inner ? parse_expression(p, fmt(p, "abs(%s)", expression_sql(p, inner))) : NULL;
    }
    *unit = "second";
    if (is_call(count, "epoch") && is_call(child(count, 0), "-"))
        return child(count, 0);
    *unit = text_of(member(child(count, 0), "value"), "value");
    if (!is_among(text_of(count, "function_name"), names) || !is_among(*unit, units))
        return NULL;
    return parse_expression(p, fmt(p, "%s - %s", expression_sql(p, child(count, 2)),
                                   expression_sql(p, child(count, 1))));
}

/* A count of whole units is less than one unit from the difference itself. */
static bool as_lengths(struct planner *p, json_t **count, json_t **limit, char sign)
{
    const char *unit = NULL;
    json_t *difference = counted_difference(p, *count, &unit);
    if (!difference)
        return false;
    *count = difference;
    *limit = parse_expression(
        p, fmt(p, "((%s)::BIGINT %c 2) * INTERVAL 1 %s", expression_sql(p, *limit), sign, unit));
    return true;
}

/* From the condition small < large, or small <= large. */
static void read_order(struct planner *p, struct search *search, json_t *small, json_t *large,
                       bool strict)
{
    /* Fractions round differently when a term changes sides. */
    const int rounding = 8;
    const struct join *join = search->join;
    if (search->found.clock)
        return;
    if (only_of(join, search->other, small) && only_of(join, search->side, large)) {
        const char *limit = expression_sql(p, large);
        consider(p, search, small, limit,
                 strict && can_be_strict(p, search, small, limit) ? -1 : 0);
        return;
    }
    if (!as_lengths(p, &small, &large, '+'))
        as_lengths(p, &large, &small, '-');
    if (is_call(small, "abs") && is_call(child(small, 0), "-") && child(child(small, 0), 1)) {
        json_t *reversed = tree_copy(p, child(small, 0));
        tree_set(p, reversed, "children", tree_pair(p, child(reversed, 1), child(reversed, 0)));
        read_order(p, search, child(small, 0), large, strict);
        read_order(p, search, reversed, large, strict);
        return;
    }
    /* other - own <= length, or length <= own - other */
    bool is_small = is_call(small, "-") && child(small, 1);
    json_t *difference = is_small ? small : large;
    json_t *length = is_small ? large : small;
    json_t *time = child(difference, !is_small);
    json_t *own = child(difference, is_small);
    if (!is_call(difference, "-") || !time || !own || !only_of(join, search->other, time) ||
        !only_of(join, search->side, tree_pair(p, own, length)))
        return;
    const struct plan_clock *clock = clock_of(p, &search->other->flow, time).clock;
    consider(
        p, search, time,
        fmt(p, "%s %c %s", expression_sql(p, own), is_small ? '+' : '-', expression_sql(p, length)),
        clock && clock->time_kind == TIME_FRACTION ? rounding : 0);
}

static void read_condition(struct planner *p, struct search *search, const json_t *condition)
{
    json_t *left = member(condition, "left");
    json_t *right = member(condition, "right");
    const char *type = text_of(condition, "type");
    bool equal = strcmp(type, "COMPARE_EQUAL") == 0;
    bool strict = !equal && !strstr(type, "OREQUALTO");
    if (equal || strstr(type, "COMPARE_LESSTHAN"))
        read_order(p, search, left, right, strict);
    if (equal || strstr(type, "COMPARE_GREATERTHAN"))
        read_order(p, search, right, left, strict);
    if (strcmp(type, "COMPARE_BETWEEN") == 0) {
        read_order(p, search, member(condition, "input"), member(condition, "upper"), false);
        read_order(p, search, member(condition, "lower"), member(condition, "input"), false);
    }
}

struct expiry find_expiry(struct planner *p, const struct join *join, const struct join_side *side)
{
    struct search search = {.join = join,
                            .side = side,
                            .other = side == &join->left ? &join->right : &join->left,
                            .found = {NULL, DUE_AT_END, "for ever"}};
    for (size_t i = 0; i < json_array_size(join->conditions); i++)
        read_condition(p, &search, json_array_get(join->conditions, i));
    return search.found;
}
