#include "sql/sketch/settings.h"

#include "db/db.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    USUAL_HISTORY = 56, /* periods */
    MAX_HISTORY = 1000,
    MAX_PERIOD_DAYS = 364,
    SATURDAY_AND_SUNDAY = 3 << 5,
};

struct given {
    int64_t period_us, step_us, history_us;
    double rank, max_error;
    char *time_zone;
    struct text_list weekend;
};

const struct option_def sketch_options[] = {
    {.name = "period", .type = OPTION_INTERVAL, .offset = offsetof(struct given, period_us)},
    {.name = "step", .type = OPTION_INTERVAL, .offset = offsetof(struct given, step_us)},
    {.name = "time_zone", .offset = offsetof(struct given, time_zone)},
    {.name = "weekend", .type = OPTION_TEXT_LIST, .offset = offsetof(struct given, weekend)},
    {.name = "history", .type = OPTION_INTERVAL, .offset = offsetof(struct given, history_us)},
    {.name = "rank",
     .type = OPTION_NUMBER,
     .offset = offsetof(struct given, rank),
     .min = 1,
     .max = SKETCH_MAX_SLOTS},
    {.name = "max_error",
     .type = OPTION_NUMBER,
     .offset = offsetof(struct given, max_error),
     .min = 1e-12,
     .max = SKETCH_MAX_VALUE},
    {0},
};

enum status sketch_check_rhythm(const struct rhythm *rhythm, struct error *error)
{
    int64_t period_us = rhythm->period_us;
    if (period_us <= 0 || period_us > MAX_PERIOD_DAYS * DAY_US ||
        (period_us < DAY_US ? DAY_US % period_us : period_us % (7 * DAY_US) * (period_us > DAY_US)))
        return error_set(error, STATUS_INVALID,
                         "period must be a day, an even part of one such as '8 hours', or from 1 "
                         "to %d weeks",
                         MAX_PERIOD_DAYS / 7);
    if (rhythm->step_us <= 0 || period_us % rhythm->step_us || DAY_US % rhythm->step_us ||
        rhythm->step_us == period_us)
        return error_set(error, STATUS_INVALID,
                         "step must divide the period into two or more even parts, and a day into "
                         "even parts too");
    if (rhythm_slots(rhythm) > SKETCH_MAX_SLOTS) {
        error_format(error, STATUS_LIMIT, "a period can have %d steps at most, and this has %zu",
                     SKETCH_MAX_SLOTS, rhythm_slots(rhythm));
        error_hint(error, "make the step longer; the readings within one are averaged");
        return STATUS_LIMIT;
    }
    return STATUS_OK;
}

static enum status read_weekend(const struct text_list *names, unsigned *weekend,
                                struct error *error)
{
    static const char *const days[] = {"monday",   "tuesday", "wednesday", "thursday", "friday",
                                       "saturday", "sunday",  "none",      NULL};
    *weekend = names->count ? 0 : SATURDAY_AND_SUNDAY;
    for (size_t i = 0; i < names->count; i++) {
        size_t day = 0;
        while (days[day] && strcasecmp(days[day], names->items[i]) != 0)
            day++;
        if (!days[day])
            return error_set(error, STATUS_INVALID,
                             "weekend cannot be '%s': give days as in ['friday', 'saturday'], or "
                             "'none'",
                             names->items[i]);
        *weekend |= day < 7 ? 1U << day : 0;
    }
    return STATUS_OK;
}

enum status sketch_open_zone(const char *name, struct zone *zone, struct error *error)
{
    *zone = (struct zone){0};
    return name ? zone_open(zone, name, strlen(name), error) : STATUS_OK;
}

static enum status take_given(struct given *given, struct sketch_settings *settings,
                              struct error *error)
{
    settings->rhythm = (struct rhythm){given->period_us, given->step_us, 0};
    settings->sizing = (struct sizing){(size_t)given->rank, given->max_error};
    settings->time_zone = given->time_zone;
    given->time_zone = NULL;
    if (sketch_check_rhythm(&settings->rhythm, error) ||
        read_weekend(&given->weekend, &settings->rhythm.weekend, error))
        return error->status;
    settings->history_us =
        given->history_us < 0 ? USUAL_HISTORY * given->period_us : given->history_us;
    if (settings->history_us < given->period_us ||
        settings->history_us / given->period_us > MAX_HISTORY)
        return error_set(error, STATUS_INVALID, "history must be from 1 to %d periods long",
                         MAX_HISTORY);
    if (given->rank != floor(given->rank))
        return error_set(error, STATUS_INVALID, "rank must be a whole number");
    if (given->rank > 0 && given->max_error > 0)
        return error_set(error, STATUS_INVALID,
                         "a sketch is sized by rank or by max_error, not both");
    struct zone zone;
    enum status status = sketch_open_zone(settings->time_zone, &zone, error);
    zone_close(&zone);
    return status;
}

/* Old periods are deleted between arrivals, so an answer that reached for them would depend on how
 * rows were batched. One period is to spare for rows that are still in the one before. */
static void fit_history_to_retention(const char *retention, struct sketch_settings *settings)
{
    int64_t period_us = settings->rhythm.period_us;
    int64_t retention_us = 0;
    if (!retention || !db_parse_interval(retention, &retention_us))
        return;
    int64_t periods = retention_us / period_us - 1;
    int64_t most_us = (periods > 1 ? periods : 1) * period_us;
    settings->history_us = most_us < settings->history_us ? most_us : settings->history_us;
}

static bool take_names(const struct tokens *tokens, const struct command *command,
                       struct sketch_settings *settings)
{
    settings->input = command->input.name
                          ? strdup(command->input.name)
                          : strndup(tokens->text + command->query.start, command->query.length);
    size_t first = 0;
    while (tokens->items[first].start < command->columns.start)
        first++;
    bool fits = settings->input != NULL;
    for (size_t i = 0; i < SKETCH_COLUMNS; i++) {
        settings->columns[i] = token_name(tokens, first + 2 * i);
        fits &= settings->columns[i] != NULL;
    }
    return fits;
}

enum status sketch_settings_read(const char *statement, struct sketch_settings *settings,
                                 struct error *error)
{
    struct tokens tokens = {0};
    struct command command = {0};
    struct given given = {.period_us = DAY_US, .step_us = 300 * SECOND_US, .history_us = -1};
    *settings = (struct sketch_settings){0};
    enum status status = tokens_read(statement, strlen(statement), &tokens, error);
    if (!status)
        status = command_parse(&tokens, &command, error);
    if (!status && (command.verb != COMMAND_CREATE || command.noun != NOUN_SKETCH))
        status = error_set(error, STATUS_INVALID, "the definition of a sketch is damaged");
    if (!status)
        status = options_take(sketch_options, &command.options, &given, error);
    if (!status)
        status = take_given(&given, settings, error);
    if (!status)
        fit_history_to_retention(option_list_get(&command.options, "retention"), settings);
    if (!status && !take_names(&tokens, &command, settings))
        status = error_no_memory(error);
    options_free(sketch_options, &given);
    command_free(&command);
    tokens_free(&tokens);
    return status;
}

void sketch_settings_free(struct sketch_settings *settings)
{
    free(settings->input);
    free(settings->time_zone);
    for (size_t i = 0; i < SKETCH_COLUMNS; i++)
        free(settings->columns[i]);
    *settings = (struct sketch_settings){0};
}

void sketch_add_zone(const struct sketch_settings *settings, struct text *sql)
{
    if (!settings->time_zone)
        return;
    text_add(sql, ", time_zone := ");
    text_add_string(sql, settings->time_zone);
}

void sketch_add_frames_query(const struct sketch_settings *settings, struct text *before,
                             struct text *after)
{
    text_add(before, "SELECT ts, sightline_sketch_frame(list({'sensor': sensor, 'value': value}), "
                     "epoch_us(ts)) AS frame FROM (SELECT window_start AS ts, sightline_sensor AS "
                     "sensor, avg(sightline_value) AS value FROM tumble((SELECT ");
    text_add_name(before, settings->columns[SKETCH_TIME]);
    text_add(before, " AS sightline_time, ");
    text_add_name(before, settings->columns[SKETCH_SENSOR]);
    text_add(before, "::VARCHAR AS sightline_sensor, ");
    text_add_name(before, settings->columns[SKETCH_VALUE]);
    text_add(before, "::DOUBLE AS sightline_value FROM ");
    text_add(after, "), sightline_time, INTERVAL '%" PRId64 " microseconds'",
             settings->rhythm.step_us);
    sketch_add_zone(settings, after);
    /* NaN is above all numbers. */
    text_add(after,
             ") WHERE sightline_sensor IS NOT NULL AND abs(sightline_value) < %" PRId64
             " GROUP BY window_start, sightline_sensor) GROUP BY ts",
             (int64_t)SKETCH_MAX_VALUE);
}
