#include "events/scene/lookout.h"

#include "base/array.h"
#include "base/clock.h"

#include <stdlib.h>

enum {
    VERSION = 1,
    EVENTS_AHEAD = 8,
    CACHE_LINE = 64,
};

struct lookout {
    const struct lookout_plan *plan;
    struct watched **by_key; /* NULL for a track that is over */
    size_t key_capacity;
    struct watched **live;
    size_t count, capacity;
};

double lookout_seconds(const struct lookout_plan *plan, int64_t from, int64_t to)
{
    if (to == TICK_END)
        return HUGE_VAL;
    if (to <= from)
        return 0;
    if (plan->time_kind == TIME_FRACTION) /* so that 0.4 - 0.1 is 0.3 */
        return round((tick_to_fraction(to) - tick_to_fraction(from)) * SECOND_US) / SECOND_US;
    double ticks = (double)((uint64_t)to - (uint64_t)from);
    return plan->time_kind == TIME_TIMESTAMP ? ticks / SECOND_US : ticks;
}

static bool has_readings(const struct lookout_plan *plan, uint32_t row)
{
    struct readings readings;
    return !field_is_null(plan->readings, row) &&
           readings_open(&readings, field_bytes(plan->readings, row));
}

struct readings lookout_readings(const struct lookout_plan *plan, uint32_t row)
{
    struct readings readings = {0};
    readings_open(&readings, field_bytes(plan->readings, row));
    return readings;
}

struct zone_name lookout_name(const struct lookout_plan *plan, uint32_t row,
                              const struct reading *reading)
{
    ptrdiff_t offset = reading->name.data - field_bytes(plan->readings, row).data;
    return (struct zone_name){row, (uint32_t)offset, (uint32_t)reading->name.length};
}

void lookout_emit(const struct lookout_turn *turn, struct sighting at, struct zone_name name,
                  int64_t detail)
{
    int64_t *slots = records_add(turn->found, at.tick, LOOKOUT_SLOT_COUNT);
    if (!slots)
        return;
    slots[LOOKOUT_ROW] = at.row;
    slots[LOOKOUT_NAME_ROW] = name.row;
    slots[LOOKOUT_NAME_FIRST] = (int64_t)name.offset + 1;
    slots[LOOKOUT_NAME_LAST] = (int64_t)name.offset + name.length;
    slots[LOOKOUT_DETAIL] = detail;
}

void sighting_save(struct sighting sighting, struct saving *saving)
{
    save_number(saving, sighting.tick);
    save_row(saving, sighting.row);
}

struct sighting sighting_load(const struct lookout_plan *plan, struct loading *loading)
{
    struct sighting sighting = {.tick = load_number(loading)};
    sighting.row = load_row(loading);
    loading->failed = loading->failed || !has_readings(plan, sighting.row);
    return sighting;
}

void zone_name_save(struct zone_name name, struct saving *saving)
{
    save_row(saving, name.row);
    save_number(saving, name.offset);
    save_number(saving, name.length);
}

struct zone_name zone_name_load(const struct lookout_plan *plan, struct loading *loading)
{
    struct zone_name name = {.row = load_row(loading)};
    loading->failed = loading->failed || !has_readings(plan, name.row);
    size_t size = loading->failed ? 0 : field_bytes(plan->readings, name.row).length;
    name.offset = (uint32_t)load_index(loading, size + 1);
    name.length = (uint32_t)load_index(loading, size - name.offset + 1);
    return name;
}

enum status lookout_read_seconds(const char *name, const char *text, double *seconds,
                                 struct error *error)
{
    struct length length = {0};
    if (length_read((struct time_scale){TIME_FRACTION, 0}, name, text, &length, error) &&
        length_read((struct time_scale){TIME_TIMESTAMP, 0}, name, text, &length, error))
        return error_set(error, STATUS_SQL,
                         "%s is %s, but it must be a number of seconds or an INTERVAL, from 0 up",
                         name, text ? text : "NULL");
    *seconds = length.fraction + (double)length.ticks / SECOND_US;
    return STATUS_OK;
}

static enum status read_seconds(const struct machine_setup *setup, const char *name,
                                double *seconds, struct error *error)
{
    return lookout_read_seconds(name, machine_setting(setup, json_object_get(setup->spec, name)),
                                seconds, error);
}

static enum status read_eager(const struct machine_setup *setup, bool *eager, struct error *error)
{
    const json_t *number = json_object_get(setup->spec, "eager");
    const char *text = number ? machine_setting(setup, number) : "false";
    *eager = text && strcmp(text, "true") == 0;
    if (*eager || (text && strcmp(text, "false") == 0))
        return STATUS_OK;
    return error_set(error, STATUS_SQL, "eager is %s, but it must be true or false",
                     text ? text : "NULL");
}

enum status lookout_plan(const struct lookout_rules *rules, const struct machine_setup *setup,
                         void **plan, struct error *error)
{
    struct lookout_plan read = {
        .rules = rules,
        .readings = machine_field(setup, json_object_get(setup->spec, "readings"), FIELD_BYTES),
        .time_kind = setup->scale.kind};
    if (!read.readings)
        return machine_bad_spec(error);
    if (read.time_kind == TIME_NONE)
        return error_set(error, STATUS_SQL,
                         "the column ts must be a TIMESTAMP, or a number of seconds");
    if (read_seconds(setup, "flicker", &read.flicker, error) ||
        read_seconds(setup, "gap", &read.gap, error) || read_eager(setup, &read.eager, error))
        return error->status;
    *plan = malloc(sizeof read);
    if (!*plan)
        return error_no_memory(error);
    memcpy(*plan, &read, sizeof read);
    return STATUS_OK;
}

void *lookout_open(const void *plan)
{
    struct lookout *lookout = calloc(1, sizeof *lookout);
    if (lookout)
        lookout->plan = plan;
    return lookout;
}

void lookout_close(void *context)
{
    struct lookout *lookout = context;
    for (size_t i = 0; i < lookout->count; i++) {
        lookout->plan->rules->release(lookout->live[i]);
        free(lookout->live[i]);
    }
    free((void *)lookout->live);
    free((void *)lookout->by_key);
    free(lookout);
}

/* NULL when out of memory. */
static struct watched *add_track(struct lookout *lookout, uint32_t key)
{
    struct watched *track = ARRAY_RESERVE(lookout->live, lookout->capacity, lookout->count + 1)
                                ? calloc(1, lookout->plan->rules->track_size)
                                : NULL;
    if (track) {
        track->key = key;
        lookout->by_key[key] = lookout->live[lookout->count++] = track;
    }
    return track;
}

/* `*is_over` says that its state has been released. */
static bool pass_time(struct watched *track, const struct lookout_turn *turn, int64_t now,
                      bool *is_over)
{
    const struct lookout_plan *plan = turn->plan;
    bool has_ended = lookout_seconds(plan, track->last.tick, now) > plan->gap;
    bool fits = plan->rules->wait(track, turn, has_ended ? TICK_END : now);
    *is_over = fits && has_ended;
    if (*is_over)
        plan->rules->release(track);
    return fits;
}

static bool take_event(struct lookout *lookout, const struct lookout_turn *turn, struct event event)
{
    struct watched *track = lookout->by_key[event.key];
    bool is_over = false;
    if (track && !pass_time(track, turn, event.tick, &is_over))
        return false;
    if (is_over) {
        memset(track, 0, lookout->plan->rules->track_size);
        track->key = event.key;
    }
    track = track ? track : add_track(lookout, event.key);
    struct sighting sighting = {event.tick, event.row};
    if (!track || !lookout->plan->rules->take(track, turn, sighting))
        return false;
    track->last = sighting;
    return true;
}

static bool pass_to_watermark(struct lookout *lookout, const struct lookout_turn *turn,
                              int64_t watermark)
{
    size_t kept = 0;
    bool fits = true;
    for (size_t i = 0; i < lookout->count; i++) {
        struct watched *track = lookout->live[i];
        bool is_over = false;
        fits = fits && pass_time(track, turn, watermark, &is_over);
        if (is_over) {
            lookout->by_key[track->key] = NULL;
            free(track);
        } else {
            lookout->live[kept++] = track;
        }
    }
    lookout->count = kept;
    return fits;
}

/* A shard's rows lie far apart, so their readings are seldom in the cache. */
static void expect_rows(const struct field *readings, const struct event *events, size_t count)
{
    if (count <= (size_t)2 * EVENTS_AHEAD)
        return;
    __builtin_prefetch(field_place(readings, events[(size_t)2 * EVENTS_AHEAD].row));
    uint32_t row = events[EVENTS_AHEAD].row;
    struct bytes bytes =
        field_is_null(readings, row) ? (struct bytes){0} : field_bytes(readings, row);
    for (size_t at = 0; at < bytes.length; at += CACHE_LINE)
        __builtin_prefetch(bytes.data + at);
}

enum status lookout_work(void *context, const struct turn *turn, struct error *error)
{
    struct lookout *lookout = context;
    const struct lookout_turn own = {lookout->plan, turn->found};
    bool fits = ARRAY_RESERVE_ZEROED(lookout->by_key, lookout->key_capacity, turn->key_count);
    for (size_t i = 0; fits && i < turn->event_count; i++) {
        expect_rows(lookout->plan->readings, turn->events + i, turn->event_count - i);
        if (has_readings(lookout->plan, turn->events[i].row))
            fits = take_event(lookout, &own, turn->events[i]);
    }
    return fits && pass_to_watermark(lookout, &own, turn->watermark) ? STATUS_OK
                                                                     : error_no_memory(error);
}

void lookout_horizons(const void *context, int64_t horizons[HORIZON_COUNT])
{
    const struct lookout *lookout = context;
    for (size_t i = 0; i < lookout->count; i++)
        lookout->plan->rules->horizons(lookout->live[i], horizons);
}

size_t lookout_count(const void *context)
{
    return ((const struct lookout *)context)->count;
}

void lookout_save(const void *context, struct saving *saving)
{
    const struct lookout *lookout = context;
    save_number(saving, VERSION);
    save_number(saving, (int64_t)lookout->count);
    for (size_t i = 0; i < lookout->count; i++) {
        save_key(saving, lookout->live[i]->key);
        sighting_save(lookout->live[i]->last, saving);
        lookout->plan->rules->save(lookout->live[i], saving);
    }
}

bool lookout_load(void *context, struct loading *loading)
{
    struct lookout *lookout = context;
    if (load_number(loading) != VERSION)
        return false;
    for (size_t left = load_count(loading); left > 0; left--) {
        uint32_t key = load_key(loading);
        if (loading->failed ||
            !ARRAY_RESERVE_ZEROED(lookout->by_key, lookout->key_capacity, (size_t)key + 1) ||
            lookout->by_key[key])
            return false;
        struct watched *track = add_track(lookout, key);
        if (!track)
            return false;
        track->last = sighting_load(lookout->plan, loading);
        if (!lookout->plan->rules->load(track, lookout->plan, loading))
            return false;
    }
    return !loading->failed;
}
