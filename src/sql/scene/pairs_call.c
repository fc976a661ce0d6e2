/* sightline_pairs, the part of sql/relations.sql that is a machine. From the rows of motion, it
 * gives camera, ts, a and b. */
#include "events/scene/pairs.h"
#include "sql/machine/call.h"

enum argument {
    ARGUMENT_RELATION,
    ARGUMENT_WITHIN,
    ARGUMENT_UNIT,
};

static const char *write_pairs(struct draft *draft, const struct range *arguments)
{
    const char *rows = draft_format(draft, "(FROM %s) sightline_in",
                                    draft_relation(draft, arguments[ARGUMENT_RELATION]));
    const char *unit = draft_format(draft, "sightline_unit(sightline_in.camera::VARCHAR, %s)",
                                    draft_tokens(draft, arguments[ARGUMENT_UNIT]));
    struct machine_call *call =
        machine_call_begin(draft, "pairs", "relations", rows, "sightline_in.ts");
    machine_call_key(call, "sightline_in.camera");
    const char *object = machine_call_sort_key(call, "sightline_in.track_id", "ASC NULLS LAST");
    machine_call_order(call, object);
    machine_call_set_field(call, "object", object);
    for (const char *axis = "xy"; *axis; axis++)
        machine_call_set_field(call, draft_format(draft, "%c", *axis),
                               draft_format(draft,
                                            "CASE %s WHEN 'metres' THEN sightline_in.ground.%c"
                                            " ELSE sightline_in.foot.%c END",
                                            unit, *axis, *axis));
    machine_call_set_field(
        call, "scale",
        draft_format(draft, "CASE %s WHEN 'sizes' THEN sightline_in.size ELSE 1 END", unit));
    machine_call_set_number(
        call, "within",
        machine_call_setting(call, draft_tokens(draft, arguments[ARGUMENT_WITHIN])));
    machine_call_describe(call, NULL, "the latest frame");
    size_t whole = machine_call_field(call, "struct_pack(*COLUMNS(*))");
    const char *time = machine_call_column(call, (struct slot_column){.kind = COLUMN_VALUE,
                                                                      .slot = PAIRS_ROW,
                                                                      .has_horizon = true,
                                                                      .horizon = HORIZON_END});
    const char *a = machine_call_column(
        call, (struct slot_column){.kind = COLUMN_VALUE, .slot = PAIRS_ROW, .field = whole});
    const char *others = machine_call_column(
        call, (struct slot_column){.kind = COLUMN_VALUES, .slot = PAIRS_OTHERS, .field = whole});
    return draft_format(draft,
                        "SELECT %s.camera AS camera, %s AS ts, %s AS a, unnest(%s) AS b FROM %s", a,
                        time, a, others, machine_call_end(call, NULL));
}

static const struct option_def options[] = {
    {.name = "within"},
    {.name = "unit"},
    {0},
};

const struct expansion pairs_expansion = {
    .name = "sightline_pairs",
    .usage = "objects need the columns camera, ts, track_id and box (a struct of x, y, w, h)",
    .takes_relation = true,
    .options = options,
    .required = 2,
    .write = write_pairs,
};
