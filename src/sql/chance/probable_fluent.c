/* probable_fluent, as a call of its machine. */
#include "events/chance/probable_fluent.h"
#include "sql/states/operands.h"

enum {
    ARGUMENT_THRESHOLD = OPERAND_KEYS + 1,
    ARGUMENT_WITHIN,
};

/* The first two stand in for columns that a relation lacks. */
static const struct operand_column columns[] = {
    {"probability", "NULL"},
    {"evidence", "NULL"},
    {"sightline_evidence", "evidence::VARCHAR"},
    {"sightline_chance", "sightline_probability(probability::DOUBLE, evidence::VARCHAR)"},
    {0},
};

static void set_option(struct draft *draft, struct machine_call *call, const char *name,
                       struct range value)
{
    if (value.end)
        machine_call_set_number(call, name, machine_call_setting(call, draft_tokens(draft, value)));
}

static const char *write_call(struct draft *draft, const struct range *arguments)
{
    struct machine_call *call =
        operands_begin_events(draft, "probable_fluent", "probable_fluent", arguments, columns);
    machine_call_set_field(call, "starts", OPERAND_IS_FIRST);
    machine_call_set_field(call, "probability", "sightline_chance");
    machine_call_set_field(call, "evidence", "sightline_evidence");
    set_option(draft, call, "threshold", arguments[ARGUMENT_THRESHOLD]);
    set_option(draft, call, "within", arguments[ARGUMENT_WITHIN]);
    machine_call_describe(call, NULL,
                          arguments[ARGUMENT_WITHIN].end
                              ? "each key's probability, and its recent evidence"
                              : "each key's probability");
    if (arguments[OPERAND_KEYS].end)
        machine_call_column(
            call, (struct slot_column){.kind = COLUMN_CARRIED, .slot = PROBABLE_SLOT_ROW});
    const char *time = machine_call_column(call, (struct slot_column){.kind = COLUMN_VALUE,
                                                                      .slot = PROBABLE_SLOT_ROW,
                                                                      .has_horizon = true,
                                                                      .horizon = HORIZON_END});
    const char *probability = machine_call_column(
        call, (struct slot_column){.kind = COLUMN_FRACTION, .slot = PROBABLE_SLOT_PROBABILITY});
    return draft_format(draft, "SELECT * RENAME (%s AS ts, %s AS probability) FROM %s", time,
                        probability, machine_call_end(call, NULL));
}

static const struct option_def options[] = {
    {.name = "stops"},
    {.name = "partition_by", .type = OPTION_TEXT_LIST},
    {.name = "threshold"},
    {.name = "within"},
    {0},
};

const struct expansion probable_fluent_expansion = {
    .name = "probable_fluent",
    .usage = "write probable_fluent(relation of starts, relation of stops"
             " [, partition_by := columns] [, threshold := probability] [, within := length])",
    .takes_relation = true,
    .takes_second_relation = true,
    .options = options,
    .required = 1,
    .positional = 1,
    .write = write_call,
};
