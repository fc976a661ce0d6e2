/* The functions of states, as calls of their machines. */
#include "events/states/holding.h"
#include "sql/states/operands.h"

#define KEYS_USAGE "[, partition_by := columns])"
#define HOLDS_EACH_KEY "the start of each key's open interval"

/* The arguments of intervals, and of sustained, whose length comes before its keys. */
enum {
    ARGUMENT_RELATION = 0,
    ARGUMENT_TIME = 1,
    ARGUMENT_CONDITION = 2,
    INTERVALS_KEYS = 3,
    SUSTAINED_LENGTH = 3,
    SUSTAINED_KEYS = 4,
    SUSTAINED_GAP = 5,
};

static void set_spec(struct draft *draft, struct machine_call *call, const char *name,
                     json_t *value)
{
    if (json_object_set_new(machine_call_spec(call), name, value))
        draft_no_memory(draft);
}

static const char *bound(struct machine_call *call, size_t slot, enum horizon horizon)
{
    return machine_call_column(
        call, (struct slot_column){
                  .kind = COLUMN_VALUE, .slot = slot, .has_horizon = true, .horizon = horizon});
}

/* Takes the bounds from the field `end` where a record says so, and drops the columns for that. */
static const char *merge_bounds(struct draft *draft, struct machine_call *call, size_t end_field,
                                const char *start, const char *end)
{
    struct slot_column column = {
        .kind = COLUMN_VALUE, .slot = SLOT_START_AT_END, .field = end_field};
    const char *other_start = machine_call_column(call, column);
    column.slot = SLOT_END_AT_END;
    const char *other_end = machine_call_column(call, column);
    return draft_format(draft,
                        "SELECT * EXCLUDE (%s, %s) REPLACE (coalesce(%s, %s) AS %s,"
                        " coalesce(%s, %s) AS %s) FROM sightline_found",
                        other_start, other_end, start, other_start, start, end, other_end, end);
}

/* The keys, start_ts and end_ts. `end_field` is 0 unless the rows are intervals. */
static const char *select_intervals(struct draft *draft, struct machine_call *call,
                                    struct range keys, size_t end_field)
{
    for (size_t i = keys.first; i < keys.end; i++)
        if ((token_names(draft->tokens, i, "start_ts") ||
             token_names(draft->tokens, i, "end_ts")) &&
            (i + 1 == keys.end || token_is(draft->tokens, i + 1, ",")))
            draft_fail(draft, i, "rename it in a subquery",
                       "a key cannot have the name of one of the result's bounds");
    if (keys.end)
        machine_call_column(call, (struct slot_column){.kind = COLUMN_CARRIED, .slot = SLOT_KEY});
    const char *start = bound(call, SLOT_START_AT_TIME, HORIZON_START);
    const char *end = bound(call, SLOT_END_AT_TIME, HORIZON_END);
    const char *finish = end_field ? merge_bounds(draft, call, end_field, start, end) : NULL;
    return draft_format(draft, "SELECT * RENAME (%s AS start_ts, %s AS end_ts) FROM %s", start, end,
                        machine_call_end(call, finish));
}

/* Within the SQL, the relation no longer has its name. */
static const char *over_relation(struct draft *draft, const struct range *arguments,
                                 struct range expression)
{
    return draft_format(draft, "(%s)",
                        draft_unqualified(draft, expression, arguments[ARGUMENT_RELATION].end - 1));
}

/* `*key_list` is "" if there are none. */
static struct machine_call *begin_condition(struct draft *draft, const char *title,
                                            const struct range *arguments, struct range keys,
                                            const char **key_list)
{
    const char *time = over_relation(draft, arguments, arguments[ARGUMENT_TIME]);
    const char *condition = over_relation(draft, arguments, arguments[ARGUMENT_CONDITION]);
    const char *rows = draft_format(draft, "(FROM %s WHERE %s IS NOT NULL)",
                                    draft_relation(draft, arguments[ARGUMENT_RELATION]), time);
    struct machine_call *call = machine_call_begin(draft, "condition", title, rows, time);
    machine_call_set_field(call, "holds", draft_format(draft, "%s::BOOLEAN", condition));
    *key_list = "";
    for (struct range key = keys; key.first < keys.end; key.first = key.end + 1) {
        key.end = find_outside_brackets(draft->tokens, key.first, keys.end, ",");
        const char *sql = over_relation(draft, arguments, key);
        machine_call_key(call, sql);
        *key_list = draft_join(draft, *key_list, ", ", sql);
    }
    machine_call_describe(call, draft_format(draft, "while %s", draft_plain(draft, condition)),
                          HOLDS_EACH_KEY);
    return call;
}

static const char *write_intervals(struct draft *draft, const struct range *arguments)
{
    const char *keys = NULL;
    struct machine_call *call =
        begin_condition(draft, "intervals", arguments, arguments[INTERVALS_KEYS], &keys);
    if (*keys)
        machine_call_carry(call, keys);
    return select_intervals(draft, call, arguments[INTERVALS_KEYS], 0);
}

static void set_length(struct draft *draft, struct machine_call *call, const char *name,
                       struct range argument)
{
    const char *length = draft_tokens(draft, argument);
    /* As in a window, '5 minutes' is an INTERVAL. */
    length = draft_format(draft,
                          "CASE WHEN typeof(%s) = 'VARCHAR' THEN (%s)::VARCHAR::INTERVAL::VARCHAR"
                          " ELSE (%s)::VARCHAR END",
                          length, length, length);
    machine_call_set_number(call, name, machine_call_setting(call, length));
}

static const char *write_sustained(struct draft *draft, const struct range *arguments)
{
    const char *keys = NULL;
    struct machine_call *call =
        begin_condition(draft, "sustained", arguments, arguments[SUSTAINED_KEYS], &keys);
    set_length(draft, call, "length", arguments[SUSTAINED_LENGTH]);
    if (arguments[SUSTAINED_GAP].end)
        set_length(draft, call, "gap", arguments[SUSTAINED_GAP]);
    machine_call_carry(call, "*");
    machine_call_column(call, (struct slot_column){.kind = COLUMN_CARRIED,
                                                   .slot = SLOT_KEY,
                                                   .has_horizon = true,
                                                   .horizon = HORIZON_END});
    return draft_format(draft, "FROM %s", machine_call_end(call, NULL));
}

static const char *write_fluent(struct draft *draft, const struct range *arguments)
{
    struct machine_call *call = operands_begin_events(draft, "fluent", "fluent", arguments, NULL);
    machine_call_set_field(call, "first", OPERAND_IS_FIRST);
    machine_call_describe(call, NULL, HOLDS_EACH_KEY);
    return select_intervals(draft, call, arguments[OPERAND_KEYS], 0);
}

static const char *write_operation(struct draft *draft, const struct range *arguments,
                                   const char *operation)
{
    const char *title = draft_format(draft, "interval_%s", operation);
    const struct operand_column more[] = {
        {"sightline_end",
         draft_format(draft,
                      "CASE WHEN end_ts < start_ts THEN error(concat('%s got an interval that ends "
                      "before it starts: from ', start_ts, ' to ', end_ts))"
                      " WHEN false THEN start_ts ELSE end_ts END",
                      title)},
        {0},
    };
    struct machine_call *call =
        operands_begin_intervals(draft, "interval_operation", title, arguments, more);
    set_spec(draft, call, "operation", json_string(operation));
    machine_call_set_field(call, "first", OPERAND_IS_FIRST);
    machine_call_set_field(call, "end", "sightline_tick(sightline_end)");
    machine_call_describe(call, NULL, "the latest interval of each key, on each side");
    return select_intervals(draft, call, arguments[OPERAND_KEYS],
                            machine_call_field(call, "sightline_end"));
}

static const char *write_union(struct draft *draft, const struct range *arguments)
{
    return write_operation(draft, arguments, "union");
}

static const char *write_intersect(struct draft *draft, const struct range *arguments)
{
    return write_operation(draft, arguments, "intersect");
}

static const char *write_except(struct draft *draft, const struct range *arguments)
{
    return write_operation(draft, arguments, "except");
}

static const struct option_def intervals_options[] = {
    {.name = "time"},
    {.name = "condition"},
    {.name = "partition_by", .type = OPTION_TEXT_LIST},
    {0},
};

const struct expansion intervals_expansion = {
    .name = "intervals",
    .usage = "write intervals(relation, time column, condition " KEYS_USAGE,
    .takes_relation = true,
    .options = intervals_options,
    .required = 2,
    .positional = 2,
    .write = write_intervals,
};

static const struct option_def sustained_options[] = {
    {.name = "time"},   {.name = "condition"},
    {.name = "length"}, {.name = "partition_by", .type = OPTION_TEXT_LIST},
    {.name = "gap"},    {0},
};

const struct expansion sustained_expansion = {
    .name = "sustained",
    .usage =
        "write sustained(relation, time column, condition, length [, gap := length] " KEYS_USAGE,
    .takes_relation = true,
    .options = sustained_options,
    .required = 3,
    .positional = 3,
    .write = write_sustained,
};

const struct expansion fluent_expansion = {
    .name = "fluent",
    .usage = "write fluent(relation of starts, relation of stops " KEYS_USAGE,
    .takes_relation = true,
    .takes_second_relation = true,
    .options = starts_and_stops_options,
    .required = 1,
    .positional = 1,
    .write = write_fluent,
};

static const struct option_def operation_options[] = {
    {.name = "other"},
    {.name = "partition_by", .type = OPTION_TEXT_LIST},
    {0},
};

#define OPERATION(function, writer)                                                                \
    {                                                                                              \
        .name = (function),                                                                        \
        .usage = "write " function "(relation, relation " KEYS_USAGE                               \
                 "; each needs the columns start_ts and end_ts",                                   \
        .takes_relation = true,                                                                    \
        .takes_second_relation = true,                                                             \
        .options = operation_options,                                                              \
        .required = 1,                                                                             \
        .positional = 1,                                                                           \
        .write = (writer),                                                                         \
    }

const struct expansion interval_union_expansion = OPERATION("interval_union", write_union);
const struct expansion interval_intersect_expansion =
    OPERATION("interval_intersect", write_intersect);
const struct expansion interval_except_expansion = OPERATION("interval_except", write_except);
