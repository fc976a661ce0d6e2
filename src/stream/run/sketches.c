#include "stream/run/sketches.h"

#include "sql/sketch/shelf.h"
#include "sql/statement.h"
#include "stream/run/condition.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum status check_view_options(const struct definition *view, struct error *error)
{
    const struct option_def *const tables[] = {sketch_options, view_options, NULL};
    if (!view->is_sketch)
        return options_check_known(tables + 1, &view->options, "a materialized view", error);
    if (options_keep_nothing(&view->options))
        return error_set(error, STATUS_INVALID, "a sketch with retention = 0 would know nothing");
    return options_check_known(tables, &view->options, "a sketch", error);
}

static void add_relation(struct text *sql, const struct request *request)
{
    const struct command *command = request->command;
    const struct token *items = request->tokens->items;
    size_t start = command->input.name ? items[command->input.first].start : command->query.start;
    size_t end = command->input.name ? items[command->input.end - 1].end
                                     : command->query.start + command->query.length;
    text_add(sql, command->input.name ? "%.*s" : "(%.*s\n)", (int)(end - start),
             request->tokens->text + start);
}

/* Frees `text`. An error is put at `position`. `sql` may be NULL. */
static enum status bind_own(const struct request *request, struct text *text, size_t position,
                            char **sql)
{
    char *bound = NULL;
    enum status status = text->failed ? error_no_memory(request->error)
                                      : statement_bind(request->runtime->session, text->bytes,
                                                       text->length, &bound, request->error);
    if (status)
        request->error->position = (ptrdiff_t)position;
    text_free(text);
    if (sql)
        *sql = bound;
    else
        free(bound);
    return status;
}

/* One thing at a time, so that an error is of what the user wrote. */
static enum status check_input(const struct request *request,
                               const struct sketch_settings *settings)
{
    const struct command *command = request->command;
    struct text sql = {0};
    char *bound = NULL;
    text_add(&sql, "FROM ");
    add_relation(&sql, request);
    enum status status =
        command->input.name
            ? bind_own(request, &sql, request->tokens->items[command->input.first].start, NULL)
            : request_bind_query(request, &bound);
    free(bound);
    text_free(&sql);
    if (status)
        return status;
    text_add(&sql, "SELECT %.*s FROM ", (int)command->columns.length,
             request->tokens->text + command->columns.start);
    add_relation(&sql, request);
    if (bind_own(request, &sql, command->columns.start, NULL))
        return request->error->status;
    text_add(&sql, "SELECT age(");
    text_add_name(&sql, settings->columns[SKETCH_TIME]);
    text_add(&sql, ") FROM ");
    add_relation(&sql, request);
    status = bind_own(request, &sql, command->columns.start, NULL);
    if (status == STATUS_SQL) {
        error_format(request->error, status,
                     "the time of a sketch must be a timestamp, and %s is not",
                     settings->columns[SKETCH_TIME]);
        error_hint(request->error, "the columns are the sensor, the time and the value, in that "
                                   "order; a subquery after ON can cast them");
        request->error->position = (ptrdiff_t)command->columns.start;
    }
    return status;
}

static void add_query(struct text *sql, const struct request *request,
                      const struct sketch_settings *settings)
{
    const struct rhythm *rhythm = &settings->rhythm;
    const char *max_error = option_list_get(&request->command->options, "max_error");
    struct text after = {0};
    text_add(
        sql,
        "SELECT period_start, period_end, p.sensors, p.readings, p.rank, p.bytes, p.error, "
        "p.block AS " SKETCH_BLOCK_COLUMN " FROM (SELECT window_start AS period_start, "
        "window_end AS period_end, sightline_sketch_block(list(frame), epoch_us(window_start), "
        "epoch_us(window_end), %" PRId64 ", %" PRId64 ", %zu, ",
        rhythm->period_us, rhythm->step_us, settings->sizing.rank);
    text_add_string(sql, max_error ? max_error : "0");
    text_add(sql, "::DOUBLE, ");
    text_add_string(sql, settings->time_zone ? settings->time_zone : "");
    text_add(sql, ") AS p FROM tumble((");
    sketch_add_frames_query(settings, sql, &after);
    add_relation(sql, request);
    text_add(sql, "%s), ts, INTERVAL '%" PRId64 " %s', INTERVAL '%" PRId64 " days'",
             after.failed ? "" : after.bytes,
             rhythm->period_us / (rhythm->period_us < DAY_US ? 1 : DAY_US),
             rhythm->period_us < DAY_US ? "microseconds" : "days",
             rhythm_offset_us(rhythm) / DAY_US);
    sketch_add_zone(settings, sql);
    text_add(sql, ") GROUP BY window_start, window_end)");
    sql->failed |= after.failed;
    text_free(&after);
}

enum status sketch_write_query(const struct request *request, const char *statement, char **sql)
{
    /* A change brings only the options that differ, and the query needs them all. */
    struct command whole;
    struct request full = {request->runtime, request->tokens, &whole, request->error};
    struct sketch_settings settings;
    struct text query = {0};
    enum status status = sketch_settings_read(statement, &settings, request->error);
    if (command_parse(request->tokens, &whole, request->error))
        status = request->error->status;
    if (!status)
        status = request_check_meaning(&full, "a sketch");
    if (!status)
        status = check_input(&full, &settings);
    if (!status) {
        add_query(&query, &full, &settings);
        status = bind_own(&full, &query, whole.columns.start, sql);
    }
    command_free(&whole);
    sketch_settings_free(&settings);
    return status;
}

bool definition_uses_sketch(const struct definition *definition, const char *sketch)
{
    static const char *const functions[] = {
        "expected",    "anomaly_score",    "recalled",           "closest_day",
        "rest_of_day", "sightline_refine", "sightline_forecast", NULL};
    const char *text = definition->kind == OBJECT_RULE   ? definition->text
                       : definition->kind == OBJECT_VIEW ? definition->query
                                                         : NULL;
    struct tokens tokens = {0};
    struct error ignored;
    bool uses = false;
    if (text && !tokens_read(text, strlen(text), &tokens, &ignored))
        for (size_t i = 2; i < tokens.count; i++)
            uses |= tokens.items[i].kind == TOKEN_STRING && token_is(&tokens, i - 1, "(") &&
                    token_is_any(&tokens, i - 2, functions) && token_names(&tokens, i, sketch);
    tokens_free(&tokens);
    return uses;
}

static void add_cell(struct text *sql, const char *text)
{
    text_add(sql, text ? ", " : ", NULL");
    if (text)
        text_add_mended(sql, text);
}

static void add_length(struct text *sql, int64_t length_us)
{
    text_add(sql, ", to_days(%" PRId64 ") + to_microseconds(%" PRId64 ")", length_us / DAY_US,
             length_us % DAY_US);
}

static void add_row(struct text *sql, const struct runtime *runtime, const struct relation *view,
                    const struct shelved_sketch *shelved)
{
    const struct sketch_settings *settings = &shelved->settings;
    struct history all = sketch_all(shelved->sketch);
    struct sketch_facts facts;
    sql->failed |= !sketch_find_facts(shelved->sketch, &facts);
    text_add(sql, ", (%" PRId64, shelved->id);
    add_cell(sql, shelved->name);
    add_cell(sql, view_condition(runtime, view));
    add_cell(sql, settings->input);
    for (size_t i = 0; i < SKETCH_COLUMNS; i++)
        add_cell(sql, settings->columns[i]);
    add_length(sql, settings->rhythm.period_us);
    add_length(sql, settings->rhythm.step_us);
    add_cell(sql, settings->time_zone ? settings->time_zone : "UTC");
    text_add(sql, ", %zu, %zu", facts.sensors, all.count);
    if (all.count)
        text_add(sql, ", make_timestamp(%" PRId64 "), make_timestamp(%" PRId64 ")",
                 all.blocks[0]->head.start_us, all.blocks[all.count - 1]->head.end_us);
    else
        text_add(sql, ", NULL, NULL");
    text_add(sql,
             ", %" PRId64 ", %zu, %zu, 1 - %zu / nullif(%" PRId64 "::BIGINT, 0), "
             "(SELECT sqrt(sum(error * error * readings) / sum(readings)) FROM %s)",
             facts.readings, facts.rank, facts.bytes, facts.bytes,
             facts.readings * (int64_t)sizeof(float), view->table);
    add_cell(sql, view->failure);
    text_add(sql, ")");
}

enum status run_show_sketches(const struct request *request, char **sql)
{
    struct runtime *runtime = request->runtime;
    struct text text = {0};
    /* A first row, which is left out, gives the columns their types even if it is the only one. */
    text_add(&text, "SELECT * EXCLUDE (id) FROM (VALUES (NULL, '', '', '', '', '', '', to_days(0), "
                    "to_days(0), '', 0::BIGINT, 0::BIGINT, NULL::TIMESTAMP, NULL::TIMESTAMP, "
                    "0::BIGINT, 0::BIGINT, 0::BIGINT, 0e0, 0e0, '')");
    if (runtime_has_streams(runtime)) {
        runtime_lock(runtime);
        for (size_t i = 0; i < runtime->streams->relation_count; i++) {
            const struct relation *view = runtime->streams->relations[i];
            struct shelved_sketch *shelved =
                shelf_borrow_id(runtime->streams->shelf, view->definition.id);
            if (shelved && !view->definition.temporary)
                add_row(&text, runtime, view, shelved);
            shelf_give_back(shelved);
        }
        runtime_unlock(runtime);
    }
    text_add(&text, ") listing(id, name, state, input, sensor_column, time_column, value_column, "
                    "period, step, time_zone, sensors, periods, first_ts, last_ts, readings, rank, "
                    "bytes, saved, error, trouble) WHERE id IS NOT NULL ORDER BY id");
    *sql = text_take(&text);
    return *sql ? STATUS_OK : error_no_memory(request->error);
}
