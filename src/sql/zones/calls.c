/* The parts of sql/crossings.sql and sql/visits.sql that are machines. Their relation has the
 * column sightline_readings beside those of objects. */
#include "events/scene/lookout.h"
#include "sql/machine/call.h"

enum {
    ARGUMENT_RELATION,
    ARGUMENT_FLICKER,
    ARGUMENT_GAP,
    ARGUMENT_EAGER, /* of crossings alone */
};

/* The table sightline_found, as it is being put together. */
struct lookout_call {
    struct draft *draft;
    struct machine_call *call;
    const char *own_columns, *zone;
};

static const char *add_column(struct lookout_call *lookout, struct slot_column column)
{
    const char *name = machine_call_column(lookout->call, column);
    lookout->own_columns = draft_join(lookout->draft, lookout->own_columns, ", ", name);
    return name;
}

static const char *add_time(struct lookout_call *lookout, enum lookout_slot slot,
                            enum horizon horizon)
{
    return add_column(
        lookout, (struct slot_column){
                     .kind = COLUMN_VALUE, .slot = slot, .has_horizon = true, .horizon = horizon});
}

static const char *add_number(struct lookout_call *lookout, enum lookout_slot slot)
{
    return add_column(lookout, (struct slot_column){.kind = COLUMN_WHOLE, .slot = slot});
}

static struct lookout_call begin(struct draft *draft, const char *name,
                                 const struct range *arguments)
{
    struct machine_call *call = machine_call_begin(
        draft, name, name, draft_relation(draft, arguments[ARGUMENT_RELATION]), "ts");
    struct lookout_call lookout = {draft, call, "camera, track_id, label", ""};
    machine_call_key(call, "camera");
    machine_call_key(call, "track_id");
    size_t readings = machine_call_field(call, "sightline_readings");
    machine_call_set_number(call, "readings", readings);
    machine_call_set_number(
        call, "flicker",
        machine_call_setting(call, draft_tokens(draft, arguments[ARGUMENT_FLICKER])));
    machine_call_set_number(
        call, "gap", machine_call_setting(call, draft_tokens(draft, arguments[ARGUMENT_GAP])));
    machine_call_describe(call, NULL, "where each track last stood, until its gap has passed");
    machine_call_carry(call, "COLUMNS('(?i)^(camera|track_id|label|color|embedding)$')");
    machine_call_column(call, (struct slot_column){.kind = COLUMN_CARRIED, .slot = LOOKOUT_ROW});
    const char *bytes = add_column(
        &lookout,
        (struct slot_column){.kind = COLUMN_VALUE, .slot = LOOKOUT_NAME_ROW, .field = readings});
    const char *first = add_number(&lookout, LOOKOUT_NAME_FIRST);
    lookout.zone = draft_format(draft, "decode(%s[%s:%s])", bytes, first,
                                add_number(&lookout, LOOKOUT_NAME_LAST));
    return lookout;
}

static const char *end(const struct lookout_call *lookout, const char *columns)
{
    return draft_format(
        lookout->draft, "SELECT camera, track_id, label, %s AS zone, %s, * EXCLUDE (%s) FROM %s",
        lookout->zone, columns, lookout->own_columns, machine_call_end(lookout->call, NULL));
}

static const char *write_crossings(struct draft *draft, const struct range *arguments)
{
    struct lookout_call lookout = begin(draft, "crossings", arguments);
    machine_call_set_number(
        lookout.call, "eager",
        machine_call_setting(lookout.call, draft_tokens(draft, arguments[ARGUMENT_EAGER])));
    const char *time = add_time(&lookout, LOOKOUT_ROW, HORIZON_END);
    return end(&lookout,
               draft_format(draft,
                            "%s AS ts, CASE WHEN %s > 0 THEN 'in' ELSE 'out' END AS direction",
                            time, add_number(&lookout, LOOKOUT_DETAIL)));
}

static const char *write_visits(struct draft *draft, const struct range *arguments)
{
    struct lookout_call lookout = begin(draft, "visits", arguments);
    const char *start = add_time(&lookout, LOOKOUT_DETAIL, HORIZON_START);
    return end(&lookout, draft_format(draft, "%s AS start_ts, %s AS end_ts", start,
                                      add_time(&lookout, LOOKOUT_ROW, HORIZON_END)));
}

static const struct option_def crossings_options[] = {
    {.name = "flicker"},
    {.name = "gap"},
    {.name = "eager"},
    {0},
};

static const struct option_def visits_options[] = {
    {.name = "flicker"},
    {.name = "gap"},
    {0},
};

#define USAGE                                                                                      \
    "objects need the columns camera, ts, track_id, label and box (a struct of x, y, w, h)"

const struct expansion crossings_expansion = {
    .name = "sightline_crossings",
    .usage = USAGE,
    .takes_relation = true,
    .options = crossings_options,
    .required = 3,
    .write = write_crossings,
};

const struct expansion visits_expansion = {
    .name = "sightline_visits",
    .usage = USAGE,
    .takes_relation = true,
    .options = visits_options,
    .required = 2,
    .write = write_visits,
};
