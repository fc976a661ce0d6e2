/* identities(relation), as a call of its machine. */
#include "events/identity/identities.h"

#include "sql/machine/call.h"

enum {
    ARGUMENT_RELATION,
    ARGUMENT_THRESHOLD,
    ARGUMENT_WITHIN,
    ARGUMENT_GAP,
};

/* Seconds, an INTERVAL, or text such as '5 minutes'. */
static void set_length(struct draft *draft, struct machine_call *call, const char *name,
                       struct range argument, const char *fallback)
{
    const char *length = argument.end ? draft_tokens(draft, argument) : fallback;
    const char *sql = draft_format(draft,
                                   "CASE WHEN typeof(%s) IN ('VARCHAR', 'INTERVAL')"
                                   " THEN (%s)::VARCHAR::INTERVAL"
                                   " ELSE to_seconds((%s)::VARCHAR::DOUBLE) END",
                                   length, length, length);
    machine_call_set_number(call, name, machine_call_setting(call, sql));
}

static const char *select_results(struct draft *draft, struct machine_call *call)
{
    machine_call_carry(call,
                       "COLUMNS(c -> lower(c) NOT IN ('start_ts', 'identity', 'similarity'))");
    machine_call_column(call, (struct slot_column){.kind = COLUMN_CARRIED,
                                                   .slot = IDENTITY_LAST_ROW,
                                                   .has_horizon = true,
                                                   .horizon = HORIZON_END});
    const char *start = machine_call_column(call, (struct slot_column){.kind = COLUMN_VALUE,
                                                                       .slot = IDENTITY_FIRST_ROW,
                                                                       .has_horizon = true,
                                                                       .horizon = HORIZON_START});
    const char *identity = machine_call_column(
        call, (struct slot_column){.kind = COLUMN_WHOLE, .slot = IDENTITY_NUMBER});
    const char *similarity = machine_call_column(
        call, (struct slot_column){.kind = COLUMN_FRACTION, .slot = IDENTITY_SIMILARITY});
    return draft_format(
        draft, "SELECT * RENAME (%s AS start_ts, %s AS identity, %s AS similarity) FROM %s", start,
        identity, similarity, machine_call_end(call, NULL));
}

static const char *write_identities(struct draft *draft, const struct range *arguments)
{
    const char *rows = draft_format(draft, "(FROM %s WHERE ts IS NOT NULL AND track_id >= 0)",
                                    draft_relation(draft, arguments[ARGUMENT_RELATION]));
    struct machine_call *call = machine_call_begin(draft, "identities", "identities", rows, "ts");
    machine_call_set_field(call, "camera", "camera::VARCHAR");
    machine_call_set_field(call, "track", "track_id::BIGINT");
    machine_call_set_field(call, "model", "sightline_unit_vector(embedding).model");
    machine_call_set_field(call, "unit", "sightline_unit_vector(embedding).unit");
    if (arguments[ARGUMENT_THRESHOLD].end)
        machine_call_set_number(
            call, "threshold",
            machine_call_setting(call, draft_tokens(draft, arguments[ARGUMENT_THRESHOLD])));
    set_length(draft, call, "within", arguments[ARGUMENT_WITHIN], "3600");
    set_length(draft, call, "gap", arguments[ARGUMENT_GAP], "2");
    machine_call_describe(call, NULL, "the mean embedding of each track that ended `within` ago");
    return select_results(draft, call);
}

static const struct option_def identities_options[] = {
    {.name = "threshold"},
    {.name = "within"},
    {.name = "gap"},
    {0},
};

const struct expansion identities_expansion = {
    .name = "identities",
    .usage = "write identities(relation [, threshold := 0.85] [, within := length] [, gap := "
             "length]); it needs the columns camera, ts, track_id and embedding",
    .takes_relation = true,
    .options = identities_options,
    .write = write_identities,
};
