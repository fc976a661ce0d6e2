#include "events/scene/passing.h"

static void count(struct passing *passing, const struct lookout_turn *turn)
{
    if (passing->direction)
        lookout_emit(turn, passing->since, passing->name, passing->direction);
    passing->is_over = false;
    passing->was_clear = passing->has_cleared;
}

/* Time alone counts only for one that came from clear of the line. So of all that an object does
 * while it stands there, at most one change counts. */
void passing_wait(struct passing *passing, const struct lookout_turn *turn, int64_t now)
{
    if (!passing->is_over)
        return;
    double seconds = lookout_seconds(turn->plan, passing->since.tick, now);
    bool is_sure = seconds >= turn->plan->flicker &&
                   (passing->has_cleared || (passing->was_clear && seconds >= LINGER_SECONDS));
    if (is_sure || (turn->plan->eager && passing->was_clear))
        count(passing, turn);
}

void passing_settle(struct passing *passing, const struct lookout_turn *turn)
{
    if (passing->is_over && (passing->has_cleared || passing->was_clear))
        count(passing, turn);
}

static void change_side(struct passing *passing, int direction, struct sighting sighting)
{
    if (passing->is_over) {
        passing->is_over = direction != 0 && direction == passing->direction;
        return;
    }
    passing->is_over = true;
    passing->since = sighting;
    passing->direction = direction;
    passing->has_cleared = false;
}

void passing_step(struct passing *passing, const struct lookout_turn *turn,
                  const struct reading *reading, struct sighting sighting)
{
    if (!reading->is_on_line) {
        int crossings = passing->has_stand ? stand_crossings(passing->stand, reading->stand) : 0;
        /* Or jitter at a line's end could cross it one way, and get back unseen. */
        bool goes_round = passing->has_stand && (passing->was_near_end || reading->is_near_end) &&
                          stands_differ_in_side(passing->stand, reading->stand);
        if (crossings || goes_round)
            change_side(passing, (crossings > 0) - (crossings < 0), sighting);
        passing->has_stand = true;
        passing->stand = reading->stand;
        passing->was_near_end = reading->is_near_end;
    }
    *(passing->is_over ? &passing->has_cleared : &passing->was_clear) |= reading->is_clear;
    passing_wait(passing, turn, sighting.tick);
    if (passing->is_over && !passing->has_cleared && !passing->was_clear &&
        lookout_seconds(turn->plan, passing->since.tick, sighting.tick) >= LINGER_SECONDS)
        passing->since = sighting;
}

void passing_save(const struct passing *passing, struct saving *saving)
{
    save_number(saving, (int64_t)passing->zone);
    zone_name_save(passing->name, saving);
    save_number(saving, passing->is_line);
    save_number(saving, passing->has_stand);
    save_number(saving, passing->was_near_end);
    save_fraction(saving, (double)passing->stand.along);
    save_fraction(saving, (double)passing->stand.across);
    save_number(saving, passing->stand.winding);
    save_number(saving, passing->was_clear);
    save_number(saving, passing->is_over);
    if (!passing->is_over)
        return;
    sighting_save(passing->since, saving);
    save_number(saving, passing->direction + 1);
    save_number(saving, passing->has_cleared);
}

struct passing passing_load(const struct lookout_plan *plan, struct loading *loading)
{
    struct passing passing = {.zone = (uint64_t)load_number(loading)};
    passing.name = zone_name_load(plan, loading);
    passing.is_line = load_index(loading, 2);
    passing.has_stand = load_index(loading, 2);
    passing.was_near_end = load_index(loading, 2);
    passing.stand.along = (float)load_fraction(loading);
    passing.stand.across = (float)load_fraction(loading);
    passing.stand.winding = (uint8_t)load_index(loading, UINT8_MAX + 1);
    passing.was_clear = load_index(loading, 2);
    passing.is_over = load_index(loading, 2);
    if (!passing.is_over)
        return passing;
    passing.since = sighting_load(plan, loading);
    passing.direction = (int)load_index(loading, 3) - 1;
    passing.has_cleared = load_index(loading, 2);
    return passing;
}
