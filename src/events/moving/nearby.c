/* nearby and nearby_changes. A moment is looked at once no report of its time can come any more.
 * Moments at which nothing can be found are skipped, so a long silence costs nothing. */
#include "events/moving/beats.h"
#include "events/moving/setup.h"
#include "events/moving/watch.h"
#include "geo/globe.h"

#include <stdlib.h>

enum {
    VERSION = 1,
};

static bool read_amount(const char *text, enum time_kind kind, struct length *amount,
                        struct error *error)
{
    return !length_read((struct time_scale){kind, 0}, "", text, amount, error) &&
           isfinite(amount->fraction);
}

static enum status read_bounds(const struct machine_setup *setup, struct watch_plan *plan,
                               struct error *error)
{
    struct length k = {0};
    struct length within = {.fraction = INFINITY};
    const char *text = moving_setting(setup, "k");
    if (json_object_get(setup->spec, "k") && (!read_amount(text, TIME_WHOLE, &k, error) ||
                                              k.ticks < 1 || k.ticks > POINT_TREE_MAX_NEAREST))
        return error_set(error, STATUS_SQL, "k is %s, but it must be a whole number from 1 to %d",
                         text ? text : "NULL", POINT_TREE_MAX_NEAREST);
    text = moving_setting(setup, "within");
    if (json_object_get(setup->spec, "within") && !read_amount(text, TIME_FRACTION, &within, error))
        return error_set(error, STATUS_SQL, "within is %s, but it must be a distance of 0 or more",
                         text ? text : "NULL");
    plan->k = (size_t)k.ticks;
    plan->within = plan->radius = within.fraction;
    if (!plan->object_fields.is_planar && isfinite(plan->within))
        plan->radius = 2 * sin(fmin(plan->within / GLOBE_MEAN_RADIUS, M_PI) / 2);
    return plan->k || isfinite(plan->within) ? STATUS_OK : machine_bad_spec(error);
}

/* As ticks, which keep each bit. */
static bool read_ordinate(const char *text, double *ordinate)
{
    const double most = 1e100;
    *ordinate = text ? tick_to_fraction(strtoll(text, NULL, 10)) : NAN;
    return fabs(*ordinate) < most;
}

static enum status read_places(const struct machine_setup *setup, struct watch_plan *plan,
                               struct error *error)
{
    json_int_t kind = json_integer_value(json_object_get(setup->spec, "places"));
    if (kind < 0 || kind >= PLACE_KIND_COUNT)
        return machine_bad_spec(error);
    plan->places = (enum place_kind)kind;
    plan->place_fields = plan->object_fields;
    if (plan->places == PLACES_ONE)
        return read_ordinate(moving_setting(setup, "place_x"), &plan->place.x) &&
                       read_ordinate(moving_setting(setup, "place_y"), &plan->place.y)
                   ? STATUS_OK
                   : error_set(error, STATUS_SQL, "place is NULL or empty, but it must be a point");
    if (plan->places == PLACES_OBJECTS)
        return STATUS_OK;
    plan->is_place = moving_field(setup, "is_place", FIELD_BOOLEAN);
    plan->place_fields.key = moving_field(setup, "place_key", FIELD_OTHER);
    return plan->is_place && field_is_key(plan->place_fields.key) ? STATUS_OK
                                                                  : machine_bad_spec(error);
}

static enum status plan_watch(const struct machine_setup *setup, void **result, struct error *error)
{
    const char *planar = moving_setting(setup, "planar");
    struct watch_plan plan = {
        .object_fields = {.key = moving_field(setup, "object_key", FIELD_OTHER),
                          .x = moving_field(setup, "x", FIELD_FRACTION),
                          .y = moving_field(setup, "y", FIELD_FRACTION),
                          .is_planar = planar && strcmp(planar, "true") == 0},
        .gives_changes = json_integer_value(json_object_get(setup->spec, "changes")) != 0,
        .scale = setup->scale,
    };
    if (!field_is_key(plan.object_fields.key) || !plan.object_fields.x || !plan.object_fields.y ||
        !json_object_get(setup->spec, "gap"))
        return machine_bad_spec(error);
    enum status status = moving_read_length(setup, "gap", &plan.gap, error);
    if (!status)
        status = moving_read_length(setup, "every", &plan.every, error);
    if (!status)
        status = read_bounds(setup, &plan, error);
    if (!status)
        status = read_places(setup, &plan, error);
    return status ? status : machine_keep_plan(&plan, sizeof plan, result, error);
}

static void close_watch(void *context)
{
    struct watch *watch = context;
    crowd_free(&watch->objects);
    crowd_free(&watch->own_places);
    for (size_t i = 0; i < watch->answer_capacity; i++)
        free(watch->answers[i].items);
    beats_close(watch->beats);
    free(watch->answers);
    free(watch->hits.items);
    free(watch->stale.items);
    free(watch->found);
    free(watch->was_near);
    free(watch->changes);
    free(watch);
}

static void *open_watch(const void *context)
{
    const struct watch_plan *plan = context;
    struct watch *watch = malloc(sizeof *watch);
    if (!watch)
        return NULL;
    *watch = (struct watch){
        .plan = plan,
        .objects = {.fields = plan->object_fields, .heard.output = OUTPUT_NOTHING},
        .own_places = {.fields = plan->place_fields, .heard.output = OUTPUT_NOTHING},
        .places = plan->places == PLACES_OBJECTS ? &watch->objects : &watch->own_places,
        .due = TICK_END,
        .edition = TICK_START};
    if (plan->places != PLACES_ONE || crowd_fix(watch->places, plan->place))
        return watch;
    close_watch(watch);
    return NULL;
}

/* TICK_END if there is none. A sum that is past the range of times never comes. */
static int64_t next_moment(struct watch *watch, int64_t before)
{
    const struct watch_plan *plan = watch->plan;
    int64_t oldest = crowd_oldest(&watch->objects);
    if (plan->places == PLACES_MOVING && crowd_oldest(watch->places) < oldest)
        oldest = crowd_oldest(watch->places);
    int64_t expiry = tick_add(plan->scale, oldest, plan->gap, 1);
    int64_t moment = expiry < watch->due ? expiry : watch->due;
    if (moment >= before || moment >= TICK_END - 1 || !watch_goes_on(watch))
        return TICK_END;
    if (length_is_zero(plan->every))
        return moment;
    if (!watch->beats)
        watch->status = beats_open(plan->scale.kind, plan->every.ticks, plan->every.fraction,
                                   &watch->beats, watch->error);
    if (!watch->status)
        watch->status = beats_round_up(watch->beats, &moment, watch->error);
    return watch->status ? TICK_END : moment;
}

static void look(struct watch *watch)
{
    const struct watch_plan *plan = watch->plan;
    crowd_expire(&watch->objects, plan->scale, plan->gap, watch->now);
    if (plan->places == PLACES_MOVING)
        crowd_expire(watch->places, plan->scale, plan->gap, watch->now);
    watch_step(watch, crowd_begin_moment);
    watch->due = TICK_END;
    if (plan->gives_changes) {
        (plan->k ? watch_renew_answers : watch_find_range_changes)(watch);
        watch_emit_changes(watch);
    } else if (length_is_zero(plan->every)) {
        watch_answer_reports(watch);
    } else {
        watch_renew_answers(watch);
        watch_emit_answers(watch);
        watch->due = watch->pair_count ? watch->now + 1 : TICK_END;
    }
    watch_step(watch, crowd_end_moment);
}

static void look_before(struct watch *watch, int64_t tick)
{
    for (watch->now = next_moment(watch, tick); watch->now < tick;
         watch->now = next_moment(watch, tick))
        look(watch);
}

static void take(struct watch *watch, struct event event)
{
    const struct watch_plan *plan = watch->plan;
    bool is_place = plan->is_place && field_is_true(plan->is_place, event.row);
    if (is_place && plan->places == PLACES_TABLE && event.tick != watch->edition) {
        crowd_dismiss(watch->places);
        watch->edition = event.tick;
    }
    if (!crowd_report(is_place ? watch->places : &watch->objects, event))
        watch->status = error_no_memory(watch->error);
    watch->due = event.tick < watch->due ? event.tick : watch->due;
}

static enum status work_watch(void *context, const struct turn *turn, struct error *error)
{
    struct watch *watch = context;
    watch->turn = turn;
    watch->error = error;
    for (size_t i = 0; i < turn->event_count && !watch->status; i++) {
        if (i == 0 || turn->events[i].tick != turn->events[i - 1].tick)
            look_before(watch, turn->events[i].tick);
        take(watch, turn->events[i]);
    }
    look_before(watch, turn->watermark);
    return watch_goes_on(watch) ? STATUS_OK : watch->status;
}

static size_t count_partial(const void *context)
{
    const struct watch *watch = context;
    return watch->objects.heard.count + watch->own_places.heard.count;
}

static void save_watch(const void *context, struct saving *saving)
{
    const struct watch *watch = context;
    save_number(saving, VERSION);
    save_number(saving, watch->due);
    save_number(saving, watch->edition);
    crowd_save(&watch->objects, saving);
    if (watch->plan->is_place)
        crowd_save(watch->places, saving);
}

static bool load_watch(void *context, struct loading *loading)
{
    struct watch *watch = context;
    if (load_number(loading) != VERSION)
        return false;
    watch->due = load_number(loading);
    watch->edition = load_number(loading);
    return crowd_load(&watch->objects, loading) &&
           (!watch->plan->is_place || crowd_load(watch->places, loading));
}

const struct machine_def nearby_machine = {
    .name = "nearby",
    .plan = plan_watch,
    .free_plan = free,
    .open = open_watch,
    .close = close_watch,
    .work = work_watch,
    .horizons = moving_horizons,
    .partial_count = count_partial,
    .save = save_watch,
    .load = load_watch,
};
