/* The list of rules: loading, creating and dropping them, and what statements ask of them. */
#include "base/array.h"
#include "base/clock.h"
#include "stream/rule/rule.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

struct rule_settings {
    double priority;
    int64_t max_backoff_us;
};

const struct option_def rule_options[] = {
    {.name = "priority",
     .type = OPTION_NUMBER,
     .offset = offsetof(struct rule_settings, priority),
     .min = -1e9,
     .max = 1e9},
    {.name = "max_backoff",
     .type = OPTION_INTERVAL,
     .offset = offsetof(struct rule_settings, max_backoff_us)},
    {0},
};

static void rule_free(struct rule *rule)
{
    if (!rule)
        return;
    rule_unplan(rule);
    rule_clear_trouble(rule);
    command_free(&rule->command);
    tokens_free(&rule->tokens);
    free(rule->text);
    free(rule->target_text);
    free(rule);
}

static enum status configure(struct rule *rule, struct error *error)
{
    const struct option_def *const tables[] = {rule_options, NULL};
    const struct option_list *options = &rule->command.options;
    struct rule_settings settings = {.max_backoff_us = 10 * SECOND_US};
    enum status status = options_take(rule_options, options, &settings, error);
    if (status)
        return status;
    if (settings.priority != floor(settings.priority))
        return error_set(error, STATUS_INVALID, "priority must be a whole number");
    if (settings.max_backoff_us < SECOND_US / 100)
        return error_set(error, STATUS_INVALID, "max_backoff must be at least 10 milliseconds");
    rule->priority = (int64_t)settings.priority;
    rule->max_backoff_us = settings.max_backoff_us;
    if (rule->command.rule.action != RULE_INSERT)
        return STATUS_OK; /* its sink judges the rest */
    const struct qualified_name *target = &rule->command.rule.insert.target;
    size_t start = rule->tokens.items[target->first].start;
    rule->target_text =
        strndup(rule->text + start, rule->tokens.items[target->end - 1].end - start);
    return rule->target_text ? options_check_known(tables, options, "a rule that inserts", error)
                             : error_no_memory(error);
}

/* Also makes room for it in the list. Free the rule if this fails. */
static enum status rule_make(struct rules *rules, const struct definition *definition,
                             struct rule **made, struct error *error)
{
    struct rule *rule = calloc(1, sizeof *rule);
    *made = rule;
    if (!rule || !ARRAY_RESERVE(rules->list, rules->capacity, rules->count + 1))
        return error_no_memory(error);
    rule->input = streams_find_id(rules->streams, definition->parent);
    rule->text = strdup(definition->text);
    rule->least_end_tick = TICK_START;
    rule->first_new_id = rule->input->next_id;
    enum status status = rule->text
                             ? tokens_read(rule->text, strlen(rule->text), &rule->tokens, error)
                             : error_no_memory(error);
    if (!status)
        status = command_parse(&rule->tokens, &rule->command, error);
    return status ? status : configure(rule, error);
}

static bool runs_before(const struct rule *one, const struct rule *other)
{
    if (one->input != other->input)
        return one->input->definition.id < other->input->definition.id;
    return one->priority != other->priority ? one->priority > other->priority : one->id < other->id;
}

static void enlist(struct rules *rules, struct rule *rule, int64_t id)
{
    rule->id = id;
    rule->relation = streams_find_id(rules->streams, id);
    size_t at = rules->count++;
    for (; at > 0 && runs_before(rule, rules->list[at - 1]); at--)
        rules->list[at] = rules->list[at - 1];
    rules->list[at] = rule;
}

/* Its id, or 0. */
static int64_t find_sink(const struct streams *streams, int64_t rule)
{
    for (size_t i = 0; i < streams->sink_count; i++)
        if (streams->sinks[i].parent == rule)
            return streams->sinks[i].id;
    return 0;
}

static bool has_namesake_before(const struct streams *streams, size_t index)
{
    const char *name = streams->relations[index]->definition.name;
    for (size_t i = 0; i < index; i++)
        if (streams->relations[i]->cursor &&
            strcasecmp(streams->relations[i]->definition.name, name) == 0)
            return true;
    return false;
}

/* The sink has a commit of its own, as has the drop of a rule that this one replaces, and the
 * program may have ended before it. */
static void drop_unfinished(struct streams *streams)
{
    for (size_t i = streams->relation_count; i-- > 0;) {
        const struct definition *rule = &streams->relations[i]->definition;
        const int64_t ids[] = {rule->id, find_sink(streams, rule->id)};
        struct error ignored;
        if (rule->kind == OBJECT_RULE &&
            ((rule->url && !ids[1]) || has_namesake_before(streams, i)))
            streams_drop(streams, ids, ids[1] ? 2 : 1, &ignored);
    }
}

static enum status load(struct rules *rules, struct error *error)
{
    struct streams *streams = rules->streams;
    enum status status = STATUS_OK;
    drop_unfinished(streams);
    for (size_t i = 0; !status && i < streams->relation_count; i++) {
        const struct definition *definition = &streams->relations[i]->definition;
        struct rule *rule = NULL;
        if (definition->kind != OBJECT_RULE)
            continue;
        status = rule_make(rules, definition, &rule, error);
        if (status)
            rule_free(rule);
        else
            enlist(rules, rule, definition->id);
    }
    for (size_t i = 0; i < rules->count; i++)
        if (streams_rule_pending(streams, rules->list[i]->relation) > 0)
            atomic_store(&rules->behind, true);
    return status;
}

enum status rules_open(struct streams *streams, struct site *site, struct feed_listener listener,
                       struct rules **rules, struct error *error)
{
    struct rules *opened = calloc(1, sizeof *opened);
    if (!opened || !retrier_open(opened)) {
        free(opened);
        return error_no_memory(error);
    }
    opened->streams = streams;
    opened->site = site;
    opened->writer = streams_writer(streams);
    opened->listener = listener;
    streams_lock(streams, NULL);
    enum status status = load(opened, error);
    streams_unlock(streams);
    if (status)
        rules_close(opened);
    else
        *rules = opened;
    return status;
}

void rules_start(struct rules *rules)
{
    if (rules_are_behind(rules))
        retrier_schedule(rules, 0);
}

void rules_close(struct rules *rules)
{
    if (!rules)
        return;
    struct error ignored;
    retrier_close(rules);
    streams_lock(rules->streams, NULL);
    if (streams_has_unsaved_passes(rules->streams))
        streams_transact(rules->streams, NULL, NULL, &ignored);
    streams_unlock(rules->streams);
    for (size_t i = 0; i < rules->count; i++)
        rule_free(rules->list[i]);
    definitions_free(&rules->definitions);
    free((void *)rules->list);
    free(rules->catalog);
    free(rules);
}

void rules_note_commit(struct rules *rules)
{
    rules->stirred = true;
}

void rules_follow(struct rules *rules)
{
    /* What was left behind may be long, and not everyone who commits can be interrupted. */
    if (rules->count > 0 && (rules->urged || (rules->stirred && !rules_are_behind(rules))))
        rules_take_turn(rules, INT64_MAX);
}

void rules_pause(struct rules *rules, bool paused)
{
    rules->paused = paused ? rules->paused + 1 : rules->paused - 1;
    if (!rules->paused && rules_are_behind(rules))
        retrier_schedule(rules, 0);
    rules->stirred = true;
}

bool rules_insert_into(const struct rules *rules, const char *table)
{
    for (size_t i = 0; i < rules->count; i++) {
        const char *target = rules->list[i]->command.rule.insert.target.name;
        if (target && (!table || strcasecmp(target, table) == 0))
            return true;
    }
    return false;
}

bool rules_are_behind(const struct rules *rules)
{
    return atomic_load(&rules->behind);
}

bool rules_are_failing(const struct rules *rules)
{
    return atomic_load(&rules->failing);
}

void rules_retry(struct rules *rules)
{
    for (size_t i = 0; i < rules->count; i++)
        rules->list[i]->trouble.retry_at_us = 0;
    rules->urged = true;
}

void rules_replan(struct rules *rules)
{
    definitions_free(&rules->definitions);
    for (size_t i = 0; i < rules->count; i++)
        rule_unplan(rules->list[i]);
}

static enum status note_target(const struct rules *rules, const struct rule *rule,
                               struct definition *definition, struct error *error)
{
    const struct qualified_name *name = &rule->command.rule.insert.target;
    if (!name->name || strcasecmp(target_schema(name, rules->catalog), "main") != 0)
        return STATUS_OK;
    free(definition->target);
    definition->target = strdup(name->name);
    return definition->target ? STATUS_OK : error_no_memory(error);
}

/* Free the rule whatever the outcome. */
static enum status prepare(struct rules *rules, struct definition *definition, struct rule **rule,
                           struct error *error)
{
    enum status status = rule_make(rules, definition, rule, error);
    if (!status)
        status = rule_plan(rules, *rule, error);
    return status ? status : note_target(rules, *rule, definition, error);
}

enum status rules_create(struct rules *rules, struct definition *definition, struct error *error)
{
    struct rule *rule = NULL;
    enum status status = prepare(rules, definition, &rule, error);
    if (!status && streams_create_rule(rules->streams, definition, error))
        status = definition->target
                     ? rule_blame(rule, rule->command.rule.insert.target.first, error)
                     : error->status;
    if (status)
        rule_free(rule);
    else
        enlist(rules, rule, definition->id);
    return status;
}

enum status rules_check_definition(struct rules *rules, struct definition *definition,
                                   struct error *error)
{
    struct rule *rule = NULL;
    enum status status = prepare(rules, definition, &rule, error);
    rule_free(rule);
    return status;
}

enum status rules_reload(struct rules *rules, const struct relation *relation, struct error *error)
{
    struct rule *rule = NULL;
    if (rule_make(rules, &relation->definition, &rule, error)) {
        rule_free(rule);
        return error->status;
    }
    size_t kept = 0;
    for (size_t i = 0; i < rules->count; i++)
        if (rules->list[i]->relation == relation)
            rule_free(rules->list[i]);
        else
            rules->list[kept++] = rules->list[i];
    rules->count = kept;
    enlist(rules, rule, relation->definition.id);
    rules_replan(rules);
    rules_retry(rules);
    return STATUS_OK;
}

void rules_forget_dropped(struct rules *rules)
{
    size_t kept = 0;
    for (size_t i = 0; i < rules->count; i++)
        if (streams_find_id(rules->streams, rules->list[i]->id))
            rules->list[kept++] = rules->list[i];
        else
            rule_free(rules->list[i]);
    rules->count = kept;
    rules_replan(rules);
}

static struct rule *find_rule(const struct rules *rules, const struct relation *relation)
{
    size_t at = 0;
    while (rules->list[at]->relation != relation)
        at++;
    return rules->list[at];
}

bool rules_need(struct rules *rules, const struct relation *rule, const struct relation *relation)
{
    struct reading reading = {0};
    struct error ignored;
    rule_scan(rules, find_rule(rules, rule), &reading, &reading, &ignored);
    bool needs = names_include(&reading.tables, relation->definition.name) ||
                 streams_depends(rules->streams, rule->definition.id, relation->definition.id);
    reading_free(&reading);
    return needs;
}

static enum status tell_trouble(const struct rules *rules, const struct rule *rule,
                                struct error *error)
{
    const char *name = rule->relation->definition.name;
    int64_t pending = streams_rule_pending(rules->streams, rule->relation);
    error_format(error, STATUS_SQL, "the rule %s is failing, with %" PRId64 " row%s pending: %s",
                 name, pending, pending == 1 ? "" : "s",
                 rule->trouble.message ? rule->trouble.message : "out of memory");
    if (rule->trouble.can_skip)
        error_hint(error, "ALTER RULE %s RESUME SKIP ERRORS passes over the rows that fail", name);
    else
        error_hint(error, "this comes from no single row: mend its cause, or drop the rule");
    return STATUS_SQL;
}

enum status rules_resume(struct rules *rules, const struct relation *relation, bool skip_errors,
                         struct error *error)
{
    struct rule *rule = find_rule(rules, relation);
    int64_t rejected = relation->rejected;
    rules_replan(rules);
    rule->trouble.retry_at_us = 0;
    rule->skips_errors = skip_errors;
    rule->is_resuming = true;
    rules_take_turn(rules, INT64_MAX);
    enum status status = STATUS_OK;
    if (streams_is_cancelled(rules->streams))
        status = error_interrupted(error);
    else if (rule->trouble.row_id)
        status = tell_trouble(rules, rule, error);
    rule->skips_errors = rule->is_resuming = false;
    if (relation->rejected > rejected)
        monitor_warn(&rules->streams->monitor, WARNING_DAMAGED,
                     "%s skipped %" PRId64 " of its rows; see sightline.rejected",
                     relation->definition.name, relation->rejected - rejected);
    return status;
}

enum status rules_check(const struct rules *rules, bool only_new, struct error *error)
{
    for (size_t i = 0; i < rules->count; i++) {
        const struct rule *rule = rules->list[i];
        if (rule->trouble.row_id && streams_rule_is_enabled(rule->relation) &&
            (!only_new || rule->input->next_id > rule->first_new_id))
            return tell_trouble(rules, rule, error);
    }
    return STATUS_OK;
}

void rules_status(const struct rules *rules, const struct relation *relation,
                  struct rule_status *status)
{
    const struct rule *rule = find_rule(rules, relation);
    *status = (struct rule_status){rule->target_text, rule->priority, rule->trouble.attempts,
                                   rule->trouble.message ? rule->trouble.message : ""};
}
