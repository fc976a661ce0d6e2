/* geofence. SQL has reduced each report to the names of the fences that it is in or near, so
 * nothing here depends on what has since become of them. Each report settles its own events. */
#include "base/array.h"
#include "events/moving/machines.h"
#include "events/moving/setup.h"
#include "events/states/holding.h"

#include <stdlib.h>

enum {
    VERSION = 1,
    MOST_LENGTH_DIGITS = 9,
    SHORT_NAME = 12,
};

struct geofence_plan {
    const struct field *fences;
    struct time_scale scale;
    struct length dwell, flicker, gap; /* each is zero if it was left out */
};

struct mention {
    struct bytes name;
    bool holds;
};

enum progress {
    PROGRESS_UNSURE, /* it may yet be a flicker */
    PROGRESS_ENTERED,
    PROGRESS_DWELT,
    PROGRESS_COUNT,
};

/* One object's time in one fence. */
struct stay {
    struct moment entry;
    uint32_t name_offset, name_length; /* in the entry's row */
    int64_t outside_since;             /* TICK_END while it is inside */
    enum progress progress;
    char short_name[SHORT_NAME]; /* a copy if it fits, since that row has left the cache */
};

struct stays {
    struct stay *items; /* in the order of their names */
    size_t count, capacity;
};

struct geofence_state {
    const struct geofence_plan *plan;
    struct holding holding; /* the objects that have stays, by their latest reports */
    struct stays *objects;  /* by key */
    size_t object_capacity, stay_count;
    /* For one report. */
    struct mention *mentions;
    size_t mention_count, mention_capacity;
    struct stays next;
};

static enum status plan_geofence(const struct machine_setup *setup, void **result,
                                 struct error *error)
{
    struct geofence_plan plan = {.fences = moving_field(setup, "fences", FIELD_BYTES),
                                 .scale = setup->scale};
    if (!plan.fences)
        return machine_bad_spec(error);
    if (setup->scale.kind == TIME_NONE)
        return error_set(error, STATUS_SQL, "the time of geofence must be a timestamp or a number");
    enum status status = moving_read_length(setup, "dwell", &plan.dwell, error);
    if (!status)
        status = moving_read_length(setup, "gap", &plan.gap, error);
    if (!status && json_object_get(setup->spec, "flicker"))
        status = length_read(setup->scale, "flicker", moving_setting(setup, "flicker"),
                             &plan.flicker, error);
    return status ? status : machine_keep_plan(&plan, sizeof plan, result, error);
}

static void *open_geofence(const void *plan)
{
    struct geofence_state *state = malloc(sizeof *state);
    if (state)
        *state = (struct geofence_state){.plan = plan, .holding.output = OUTPUT_NOTHING};
    return state;
}

static void close_geofence(void *context)
{
    struct geofence_state *state = context;
    for (size_t i = 0; i < state->object_capacity; i++)
        free(state->objects[i].items);
    holding_free(&state->holding);
    free(state->objects);
    free(state->mentions);
    free(state->next.items);
    free(state);
}

static struct bytes fences_of(const struct geofence_plan *plan, uint32_t row)
{
    return field_is_null(plan->fences, row) ? (struct bytes){"", 0}
                                            : field_bytes(plan->fences, row);
}

static void copy_name(const struct geofence_plan *plan, struct stay *stay)
{
    if (stay->name_length <= SHORT_NAME)
        memcpy(stay->short_name, fences_of(plan, stay->entry.row).data + stay->name_offset,
               stay->name_length);
}

static struct bytes name_of(const struct geofence_plan *plan, const struct stay *stay)
{
    if (stay->name_length <= SHORT_NAME)
        return (struct bytes){stay->short_name, stay->name_length};
    return (struct bytes){fences_of(plan, stay->entry.row).data + stay->name_offset,
                          stay->name_length};
}

static int compare_names(struct bytes a, struct bytes b)
{
    int order = memcmp(a.data, b.data, a.length < b.length ? a.length : b.length);
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

/* Of a fence's several mentions, one that holds comes first. */
static int compare_mentions(const void *first, const void *second)
{
    const struct mention *a = first;
    const struct mention *b = second;
    int order = compare_names(a->name, b->name);
    return order ? order : b->holds - a->holds;
}

static enum status read_mentions(struct geofence_state *state, struct bytes text,
                                 struct error *error)
{
    state->mention_count = 0;
    for (size_t at = 0; at < text.length;) {
        bool holds = text.data[at++] == *FENCE_HOLDS;
        size_t length = 0;
        for (size_t end = at + MOST_LENGTH_DIGITS;
             at < text.length && at < end && text.data[at] >= '0' && text.data[at] <= '9'; at++)
            length = length * 10 + (size_t)(text.data[at] - '0');
        if (at + length >= text.length || text.data[at] != ':')
            return machine_bad_spec(error);
        if (!ARRAY_RESERVE(state->mentions, state->mention_capacity, state->mention_count + 1))
            return error_no_memory(error);
        state->mentions[state->mention_count++] =
            (struct mention){{text.data + at + 1, length}, holds};
        at += 1 + length;
    }
    if (state->mention_count > 1)
        qsort(state->mentions, state->mention_count, sizeof *state->mentions, compare_mentions);
    return STATUS_OK;
}

static void emit(struct records *found, struct event report, enum moving_event event,
                 const struct stay *stay)
{
    int64_t *slots = records_add(found, report.tick, GEOFENCE_SLOT_COUNT);
    if (!slots)
        return;
    slots[GEOFENCE_ROW] = report.row;
    slots[GEOFENCE_EVENT] = event;
    slots[GEOFENCE_ENTRY] = stay->entry.row;
    slots[GEOFENCE_NAME_FIRST] = (int64_t)stay->name_offset + 1;
    slots[GEOFENCE_NAME_LAST] = (int64_t)stay->name_offset + stay->name_length;
}

static bool has_lasted(const struct geofence_plan *plan, int64_t since, struct length length,
                       int64_t now)
{
    return now >= tick_add(plan->scale, since, length, 1);
}

/* `mention` is NULL if the report is clear of the fence. */
static void continue_stay(struct geofence_state *state, struct event report, struct stay stay,
                          const struct mention *mention, struct records *found)
{
    if (mention && mention->holds)
        stay.outside_since = TICK_END;
    else if (!mention && stay.outside_since == TICK_END)
        stay.outside_since = report.tick;
    bool is_outside = stay.outside_since != TICK_END;
    if (is_outside && stay.progress == PROGRESS_UNSURE)
        return;
    if (is_outside &&
        has_lasted(state->plan, stay.outside_since, state->plan->flicker, report.tick))
        emit(found, report, MOVING_LEAVE, &stay);
    else
        state->next.items[state->next.count++] = stay;
}

/* Walks the stays and the mentions side by side, into `next`. */
static void merge_mentions(struct geofence_state *state, struct event report,
                           const struct stays *stays, struct records *found)
{
    const struct geofence_plan *plan = state->plan;
    size_t old = 0;
    state->next.count = 0;
    for (size_t i = 0; i < state->mention_count; i++) {
        const struct mention *mention = &state->mentions[i];
        if (i > 0 && compare_names(mention[-1].name, mention->name) == 0)
            continue;
        int order = 1;
        while (old < stays->count) {
            order = compare_names(name_of(plan, &stays->items[old]), mention->name);
            if (order <= 0)
                continue_stay(state, report, stays->items[old++], order ? NULL : mention, found);
            if (order >= 0)
                break;
        }
        if (order == 0 || !mention->holds)
            continue;
        state->next.items[state->next.count] = (struct stay){
            .entry = {.tick = report.tick, .row = report.row},
            .name_offset = (uint32_t)(mention->name.data - fences_of(plan, report.row).data),
            .name_length = (uint32_t)mention->name.length,
            .outside_since = TICK_END};
        copy_name(plan, &state->next.items[state->next.count++]);
    }
    for (; old < stays->count; old++)
        continue_stay(state, report, stays->items[old], NULL, found);
}

/* Takes the stays that have got as far as `from` one step on, if they have lasted long enough. */
static void announce(struct geofence_state *state, struct event report, enum progress from,
                     struct length length, struct records *found)
{
    for (size_t i = 0; i < state->next.count; i++) {
        struct stay *stay = &state->next.items[i];
        if (stay->progress != from || stay->outside_since != TICK_END ||
            !has_lasted(state->plan, stay->entry.tick, length, report.tick))
            continue;
        stay->progress++;
        emit(found, report, from == PROGRESS_UNSURE ? MOVING_ENTER : MOVING_DWELL, stay);
    }
}

static void forget(struct geofence_state *state, uint32_t key)
{
    state->stay_count -= state->objects[key].count;
    free(state->objects[key].items);
    state->objects[key] = (struct stays){0};
    holding_set(&state->holding, key, false, (struct moment){0}, NULL);
}

static void forget_silent(struct geofence_state *state, int64_t now)
{
    const struct holding *holding = &state->holding;
    while (!length_is_zero(state->plan->gap) && holding->oldest &&
           has_lasted(state->plan, holding->keys[holding->oldest - 1].since.tick, state->plan->gap,
                      now))
        forget(state, holding->oldest - 1);
}

/* Most objects are in one fence, so there is no room to spare. */
static bool make_room(struct stays *stays, size_t count)
{
    if (count <= stays->capacity)
        return true;
    struct stay *items = realloc(stays->items, count * sizeof *items);
    if (items)
        *stays = (struct stays){items, stays->count, count};
    return items != NULL;
}

static enum status take_report(struct geofence_state *state, struct event report,
                               struct records *found, struct error *error)
{
    if (field_is_null(state->plan->fences, report.row))
        return STATUS_OK;
    forget_silent(state, report.tick);
    struct stays *stays = &state->objects[report.key];
    enum status status = read_mentions(state, fences_of(state->plan, report.row), error);
    if (status || stays->count + state->mention_count == 0)
        return status;
    if (!ARRAY_RESERVE(state->next.items, state->next.capacity,
                       stays->count + state->mention_count))
        return error_no_memory(error);
    merge_mentions(state, report, stays, found);
    announce(state, report, PROGRESS_UNSURE, state->plan->flicker, found);
    if (!length_is_zero(state->plan->dwell))
        announce(state, report, PROGRESS_ENTERED, state->plan->dwell, found);
    if (state->next.count == 0) {
        forget(state, report.key);
        return STATUS_OK;
    }
    if (!make_room(stays, state->next.count))
        return error_no_memory(error);
    state->stay_count += state->next.count - stays->count;
    stays->count = state->next.count;
    memcpy(stays->items, state->next.items, stays->count * sizeof *stays->items);
    struct moment moment = {.tick = report.tick, .row = report.row};
    holding_set(&state->holding, report.key, false, moment, NULL);
    holding_set(&state->holding, report.key, true, moment, NULL);
    return STATUS_OK;
}

static enum status work_geofence(void *context, const struct turn *turn, struct error *error)
{
    struct geofence_state *state = context;
    if (!holding_reserve(&state->holding, turn->key_count) ||
        !ARRAY_RESERVE_ZEROED(state->objects, state->object_capacity, turn->key_count))
        return error_no_memory(error);
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < turn->event_count; i++)
        status = take_report(state, turn->events[i], turn->found, error);
    forget_silent(state, turn->watermark);
    return status;
}

static size_t count_partial(const void *context)
{
    const struct geofence_state *state = context;
    return state->stay_count;
}

static void save_geofence(const void *context, struct saving *saving)
{
    const struct geofence_state *state = context;
    const struct holding *holding = &state->holding;
    save_number(saving, VERSION);
    holding_save(holding, saving);
    for (uint32_t next = holding->oldest; next; next = holding->keys[next - 1].later) {
        const struct stays *stays = &state->objects[next - 1];
        save_number(saving, (int64_t)stays->count);
        for (const struct stay *stay = stays->items; stay < stays->items + stays->count; stay++) {
            moment_save(stay->entry, saving);
            save_number(saving, stay->name_offset);
            save_number(saving, stay->name_length);
            save_number(saving, stay->progress);
            save_number(saving, stay->outside_since != TICK_END);
            if (stay->outside_since != TICK_END)
                save_number(saving, stay->outside_since);
        }
    }
}

static bool load_stays(const struct geofence_plan *plan, struct stays *stays,
                       struct loading *loading)
{
    size_t count = load_count(loading);
    if (!make_room(stays, count))
        return false;
    for (; stays->count < count; stays->count++) {
        struct stay *stay = &stays->items[stays->count];
        stay->entry = moment_load(loading);
        if (loading->failed)
            return false;
        size_t length = fences_of(plan, stay->entry.row).length;
        stay->name_offset = (uint32_t)load_index(loading, length + 1);
        stay->name_length = (uint32_t)load_index(loading, length - stay->name_offset + 1);
        stay->progress = (enum progress)load_index(loading, PROGRESS_COUNT);
        stay->outside_since = load_index(loading, 2) ? load_number(loading) : TICK_END;
        copy_name(plan, stay);
    }
    return count > 0;
}

static bool load_geofence(void *context, struct loading *loading)
{
    struct geofence_state *state = context;
    struct holding *holding = &state->holding;
    if (load_number(loading) != VERSION || !holding_load(holding, loading) ||
        !ARRAY_RESERVE_ZEROED(state->objects, state->object_capacity, holding->capacity))
        return false;
    for (uint32_t next = holding->oldest; next; next = holding->keys[next - 1].later) {
        if (!load_stays(state->plan, &state->objects[next - 1], loading))
            return false;
        state->stay_count += state->objects[next - 1].count;
    }
    return !loading->failed;
}

const struct machine_def geofence_machine = {
    .name = "geofence",
    .plan = plan_geofence,
    .free_plan = free,
    .open = open_geofence,
    .close = close_geofence,
    .work = work_geofence,
    .horizons = moving_horizons,
    .partial_count = count_partial,
    .save = save_geofence,
    .load = load_geofence,
};
