/* geofence, as a call of its machine. */
#include "events/moving/machines.h"
#include "sql/moving/fence_functions.h"
#include "sql/moving/reports.h"

enum argument {
    ARGUMENT_FENCES = REPORTS_POSITION + 1,
    ARGUMENT_KEYS,
    ARGUMENT_DWELL,
    ARGUMENT_MARGIN,
    ARGUMENT_FLICKER,
    ARGUMENT_GAP,
    ARGUMENT_PLANAR,
};

/* One value for the whole table, so that each report stays one row and keeps its place in the
 * order. A GEOGRAPHY's curved edges are followed by straight ones. */
static const char *pack_sql(struct draft *draft, const struct range *arguments)
{
    struct range fences = arguments[ARGUMENT_FENCES];
    struct range margin = arguments[ARGUMENT_MARGIN];
    if (!is_relation(draft->tokens, fences))
        draft_fail(draft, fences.first, NULL,
                   "the fences must be a name, a path, a table function or a subquery in "
                   "parentheses");
    return draft_format(
        draft,
        "(SELECT " FENCE_PACK_FUNCTION "(list({name: sightline_name, wkb: ST_AsWKB(CASE WHEN "
        "typeof(sightline_shape) = 'GEOGRAPHY' THEN "
        "ST_CutAtAntimeridian(sightline_shape::GEOMETRY::GEOGRAPHY) ELSE "
        "sightline_shape::GEOMETRY END)}), (%s)::DOUBLE, (%s)::BIGINT) FROM (SELECT "
        "COLUMNS('(?i)^name$')::VARCHAR AS sightline_name, " SHAPE_COLUMN
        " AS sightline_shape FROM %s))",
        margin.end ? draft_tokens(draft, margin) : "0",
        reports_flag(draft, arguments[ARGUMENT_PLANAR]), draft_relation(draft, fences));
}

static const char *add_column(struct draft *draft, struct machine_call *call, const char **all,
                              struct slot_column column)
{
    const char *name = machine_call_column(call, column);
    *all = draft_join(draft, *all, ", ", name);
    return name;
}

static const char *write_geofence(struct draft *draft, const struct range *arguments)
{
    const char *time = reports_expression(draft, arguments, arguments[REPORTS_TIME]);
    const char *rows = draft_format(draft, "(FROM %s WHERE %s IS NOT NULL)",
                                    draft_relation(draft, arguments[REPORTS_RELATION]), time);
    struct machine_call *call = machine_call_begin(draft, "geofence", "geofence", rows, time);
    struct range keys = arguments[ARGUMENT_KEYS];
    for (struct range key = keys; key.first < keys.end; key.first = key.end + 1) {
        key.end = find_outside_brackets(draft->tokens, key.first, keys.end, ",");
        machine_call_key(call, reports_expression(draft, arguments, key));
    }
    size_t fences = machine_call_field(
        call, draft_format(draft, "sightline_fences_at(%s::GEOMETRY, %s)",
                           reports_expression(draft, arguments, arguments[REPORTS_POSITION]),
                           pack_sql(draft, arguments)));
    machine_call_set_number(call, "fences", fences);
    reports_set_option(draft, call, "dwell", arguments[ARGUMENT_DWELL]);
    reports_set_option(draft, call, "flicker", arguments[ARGUMENT_FLICKER]);
    reports_set_option(draft, call, "gap", arguments[ARGUMENT_GAP]);
    machine_call_describe(call, NULL, "the fences that each object is in");
    /* Its own columns take the place of any in its input, so that it can follow itself. */
    machine_call_carry(call,
                       "COLUMNS(lambda sightline_name: lower(sightline_name) NOT IN ('fence', "
                       "'event', 'entered_at'))");
    machine_call_column(call, (struct slot_column){.kind = COLUMN_CARRIED,
                                                   .slot = GEOFENCE_ROW,
                                                   .has_horizon = true,
                                                   .horizon = HORIZON_END});
    const char *all = "";
    const char *names[GEOFENCE_SLOT_COUNT];
    for (size_t slot = GEOFENCE_EVENT; slot < GEOFENCE_SLOT_COUNT; slot++)
        names[slot] = add_column(
            draft, call, &all,
            (struct slot_column){.kind = slot == GEOFENCE_ENTRY ? COLUMN_VALUE : COLUMN_WHOLE,
                                 .slot = slot});
    const char *found = add_column(
        draft, call, &all,
        (struct slot_column){.kind = COLUMN_VALUE, .slot = GEOFENCE_ENTRY, .field = fences});
    return draft_format(draft,
                        "SELECT * EXCLUDE (%s), decode(%s[%s:%s]) AS fence, %s AS event, %s AS "
                        "entered_at FROM %s",
                        all, found, names[GEOFENCE_NAME_FIRST], names[GEOFENCE_NAME_LAST],
                        reports_event_name(draft, names[GEOFENCE_EVENT]), names[GEOFENCE_ENTRY],
                        machine_call_end(call, NULL));
}

static const struct option_def options[] = {
    {.name = "time"},    {.name = "position"},
    {.name = "fences"},  {.name = "partition_by", .type = OPTION_TEXT_LIST},
    {.name = "dwell"},   {.name = "margin"},
    {.name = "flicker"}, {.name = "gap"},
    {.name = "planar"},  {0},
};

const struct expansion geofence_expansion = {
    .name = "geofence",
    .usage = "write geofence(relation, time column, point, fences [, partition_by := columns] [, "
             "dwell := length] [, margin := metres] [, flicker := length] [, gap := length] [, "
             "planar := true]); fences need " SHAPE_USAGE,
    .takes_relation = true,
    .takes_second_relation = true,
    .options = options,
    .required = 3,
    .positional = 3,
    .write = write_geofence,
};
