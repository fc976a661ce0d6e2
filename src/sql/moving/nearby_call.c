/* nearby and nearby_changes, as calls of their machine. It reads the reports of objects, and those
 * of places too unless the objects are their own places or there is only one. */
#include "events/moving/machines.h"
#include "sql/moving/kept_subqueries.h"
#include "sql/moving/reports.h"

enum argument {
    ARGUMENT_KEYS = REPORTS_POSITION + 1,
    ARGUMENT_GAP,
    ARGUMENT_K,
    ARGUMENT_WITHIN,
    ARGUMENT_EVERY,
    ARGUMENT_PLANAR,
    ARGUMENT_PLACE, /* these three are in the order of enum place_kind */
    ARGUMENT_PLACES,
    ARGUMENT_MOVING_PLACES,
};

struct nearby_call {
    struct draft *draft;
    const struct range *arguments;
    bool gives_changes;
    const char *title, *planar;
    enum place_kind kind;
    struct range places;
    struct machine_call *call;
};

static void check_options(struct nearby_call *nearby)
{
    struct draft *draft = nearby->draft;
    const struct range *arguments = nearby->arguments;
    for (enum place_kind kind = PLACES_ONE; kind < PLACE_KIND_COUNT; kind++) {
        struct range given = arguments[ARGUMENT_PLACE + kind - PLACES_ONE];
        if (!given.end)
            continue;
        if (nearby->places.end)
            draft_fail(draft, given.first, NULL,
                       "%s takes only one of place, places and moving_places", nearby->title);
        if (kind != PLACES_ONE && !is_relation(draft->tokens, given))
            draft_fail(draft, given.first, NULL,
                       "places must be a name, a path, a table function or a subquery in "
                       "parentheses");
        nearby->kind = kind;
        nearby->places = given;
    }
    if (!arguments[ARGUMENT_K].end && !arguments[ARGUMENT_WITHIN].end)
        draft_fail(draft, draft->anchor,
                   "add k := 3 for the three nearest, or within := 500 for "
                   "all within 500 metres",
                   "%s needs k, within or both", nearby->title);
    bool stand_still = nearby->kind == PLACES_ONE || nearby->kind == PLACES_TABLE;
    if (stand_still && !nearby->gives_changes && !arguments[ARGUMENT_EVERY].end)
        draft_fail(draft, draft->anchor,
                   "add one such as every := INTERVAL 1 MINUTE, or use nearby_changes",
                   "nearby needs every, to know when to answer for places that do not move");
}

static const char *key_name(struct draft *draft, size_t number)
{
    return draft_format(draft, "sightline_key%zu", number);
}

static const char *timed_rows(const struct nearby_call *nearby, const char *list)
{
    struct draft *draft = nearby->draft;
    const char *time =
        reports_expression(draft, nearby->arguments, nearby->arguments[REPORTS_TIME]);
    return draft_format(draft, "SELECT %s AS sightline_time%s FROM %s WHERE %s IS NOT NULL", time,
                        list, draft_relation(draft, nearby->arguments[REPORTS_RELATION]), time);
}

static const char *object_rows(const struct nearby_call *nearby, size_t *key_count)
{
    struct draft *draft = nearby->draft;
    const struct range *arguments = nearby->arguments;
    const char *list = draft_format(
        draft, ", %s AS sightline_at, struct_pack(*COLUMNS(*)) AS sightline_object",
        reports_position(draft, reports_expression(draft, arguments, arguments[REPORTS_POSITION]),
                         nearby->planar));
    struct range keys = arguments[ARGUMENT_KEYS];
    for (struct range key = keys; key.first < keys.end; key.first = key.end + 1) {
        key.end = find_outside_brackets(draft->tokens, key.first, keys.end, ",");
        list = draft_format(draft, "%s, %s AS %s", list, reports_expression(draft, arguments, key),
                            key_name(draft, (*key_count)++));
    }
    return timed_rows(nearby, list);
}

static const char *place_columns(const struct nearby_call *nearby, const char *name)
{
    return draft_format(nearby->draft,
                        "%s AS sightline_at, %s AS sightline_name,"
                        " struct_pack(*COLUMNS(*)) AS sightline_place",
                        reports_position(nearby->draft, SHAPE_COLUMN, nearby->planar), name);
}

static const char *moving_place_rows(const struct nearby_call *nearby)
{
    struct draft *draft = nearby->draft;
    const char *time = draft_name(draft, draft_time_column(draft, nearby->places));
    return draft_format(
        draft,
        "SELECT %s AS sightline_time, true AS sightline_is_place, %s FROM %s WHERE %s IS NOT NULL",
        time, place_columns(nearby, "name"), draft_relation(draft, nearby->places), time);
}

/* The whole table, at the time of the first report and of each that finds it changed. So the
 * machine's stored rows say all that it ever saw, and a table that stays the same is given once. An
 * empty one gives a row of NULLs. */
static const char *table_place_rows(const struct nearby_call *nearby)
{
    struct draft *draft = nearby->draft;
    const char *table = draft_relation(draft, nearby->places);
    const char *editions = draft_format(
        draft,
        "SELECT sightline_time FROM (SELECT sightline_time, (SELECT " PLACES_HASH
        " FROM (SELECT coalesce(sum(hash(hash("
        "struct_pack(*COLUMNS(*))))), 0) AS " PLACES_HASH
        " FROM %s)) AS sightline_edition FROM (FROM (%s) GROUP BY "
        "sightline_time)) QUALIFY sightline_edition IS DISTINCT FROM lag(sightline_edition) OVER "
        "(ORDER BY sightline_time)",
        table, timed_rows(nearby, ""));
    const char *name = "CASE WHEN count(*) OVER (PARTITION BY name) > 1 THEN error(concat('two "
                       "places have the name ', coalesce(name::VARCHAR, 'NULL'))) ELSE name END";
    return draft_format(draft,
                        "SELECT *, true AS sightline_is_place FROM (%s) AS sightline_editions LEFT "
                        "JOIN (SELECT %s FROM %s) AS sightline_places ON true",
                        editions, place_columns(nearby, name), table);
}

static void begin(struct nearby_call *nearby)
{
    struct draft *draft = nearby->draft;
    size_t key_count = 0;
    const char *rows = object_rows(nearby, &key_count);
    bool reads_places = nearby->kind == PLACES_TABLE || nearby->kind == PLACES_MOVING;
    if (reads_places)
        rows = draft_format(draft, "%s UNION ALL BY NAME %s", rows,
                            nearby->kind == PLACES_TABLE ? table_place_rows(nearby)
                                                         : moving_place_rows(nearby));
    struct machine_call *call = nearby->call = machine_call_begin(
        draft, "nearby", nearby->title, draft_format(draft, "(%s)", rows), "sightline_time");
    machine_call_set_field(call, "x", "sightline_at.x");
    machine_call_set_field(call, "y", "sightline_at.y");
    const char *terms = "";
    for (size_t i = 0; i < key_count; i++)
        terms = draft_join(draft, terms, ", ",
                           machine_call_sort_term(call, key_name(draft, i), "ASC NULLS LAST"));
    machine_call_set_field(call, "object_key", draft_format(draft, "create_sort_key(%s)", terms));
    if (!reads_places)
        return;
    machine_call_set_field(call, "is_place", "sightline_is_place");
    machine_call_set_field(call, "place_key",
                           machine_call_sort_key(call, "sightline_name", "ASC NULLS LAST"));
}

static void set_options(const struct nearby_call *nearby)
{
    struct draft *draft = nearby->draft;
    struct machine_call *call = nearby->call;
    machine_call_set_number(call, "changes", nearby->gives_changes);
    machine_call_set_number(call, "places", nearby->kind);
    machine_call_set_number(call, "planar", machine_call_setting(call, nearby->planar));
    reports_set_option(draft, call, "gap", nearby->arguments[ARGUMENT_GAP]);
    reports_set_option(draft, call, "k", nearby->arguments[ARGUMENT_K]);
    reports_set_option(draft, call, "within", nearby->arguments[ARGUMENT_WITHIN]);
    reports_set_option(draft, call, "every", nearby->arguments[ARGUMENT_EVERY]);
    for (const char *axis = "xy"; nearby->kind == PLACES_ONE && *axis; axis++) {
        const char *point =
            reports_position(draft, draft_tokens(draft, nearby->places), nearby->planar);
        machine_call_set_number(
            call, draft_format(draft, "place_%c", *axis),
            machine_call_setting(call, draft_format(draft, "sightline_tick(%s.%c)", point, *axis)));
    }
    machine_call_describe(call, NULL, "the latest report of each object, until its gap has passed");
}

static const char *row_column(struct machine_call *call, enum nearby_slot slot, const char *field)
{
    return machine_call_column(
        call, (struct slot_column){
                  .kind = COLUMN_VALUE, .slot = slot, .field = machine_call_field(call, field)});
}

static const char *write_call(struct nearby_call *nearby)
{
    struct draft *draft = nearby->draft;
    nearby->planar = reports_flag(draft, nearby->arguments[ARGUMENT_PLANAR]);
    check_options(nearby);
    begin(nearby);
    set_options(nearby);
    struct machine_call *call = nearby->call;
    const char *list =
        draft_format(draft, "%s AS ts",
                     machine_call_column(call, (struct slot_column){.kind = COLUMN_TIME,
                                                                    .slot = NEARBY_TIME,
                                                                    .has_horizon = true,
                                                                    .horizon = HORIZON_END}));
    if (nearby->kind != PLACES_ONE)
        list = draft_format(
            draft, "%s, %s AS place", list,
            row_column(call, NEARBY_PLACE,
                       nearby->kind == PLACES_OBJECTS ? "sightline_object" : "sightline_place"));
    const char *object = row_column(call, NEARBY_OBJECT, "sightline_object");
    const char *distance = machine_call_column(
        call, (struct slot_column){.kind = COLUMN_FRACTION, .slot = NEARBY_DISTANCE});
    const char *detail = machine_call_column(
        call, (struct slot_column){.kind = COLUMN_WHOLE, .slot = NEARBY_DETAIL});
    return draft_format(draft, "SELECT %s, %s AS object, %s AS distance, %s AS %s FROM %s", list,
                        object, distance,
                        nearby->gives_changes ? reports_event_name(draft, detail) : detail,
                        nearby->gives_changes ? "event" : "rank", machine_call_end(call, NULL));
}

static const char *write_nearby(struct draft *draft, const struct range *arguments)
{
    return write_call(&(struct nearby_call){draft, arguments, false, .title = "nearby"});
}

static const char *write_changes(struct draft *draft, const struct range *arguments)
{
    return write_call(&(struct nearby_call){draft, arguments, true, .title = "nearby_changes"});
}

static const struct option_def options[] = {
    {.name = "time"},
    {.name = "position"},
    {.name = "partition_by", .type = OPTION_TEXT_LIST},
    {.name = "gap"},
    {.name = "k"},
    {.name = "within"},
    {.name = "every"},
    {.name = "planar"},
    {.name = "place"},
    {.name = "places"},
    {.name = "moving_places"},
    {0},
};

#define NEARBY(function, writer)                                                                   \
    {                                                                                              \
        .name = (function),                                                                        \
        .usage =                                                                                   \
            "write " function "(relation, time column, point, partition_by := columns, gap "       \
            ":= length [, k := count] [, within := metres] [, every := length] [, planar := "      \
            "true] [, place := point | places := table | moving_places := relation]); places "     \
            "need " SHAPE_USAGE ", and moving ones a time ts",                                     \
        .takes_relation = true,                                                                    \
        .takes_second_relation = true,                                                             \
        .options = options,                                                                        \
        .required = 4,                                                                             \
        .positional = 2,                                                                           \
        .write = (writer),                                                                         \
    }

const struct expansion nearby_expansion = NEARBY("nearby", write_nearby);
const struct expansion nearby_changes_expansion = NEARBY("nearby_changes", write_changes);
