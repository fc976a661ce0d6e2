#include "sql/learn/learn_fluent.h"

#include "db/options.h"
#include "events/learn/search.h"
#include "sql/learn/theory_text.h"
#include "sql/session.h"

#include <math.h>

struct settings {
    double max_rules, max_conditions, penalty;
};

static const struct settings defaults = {.max_rules = 4, .max_conditions = 4, .penalty = 0.01};

static const struct option_def options[] = {
    {.name = "max_rules",
     .type = OPTION_NUMBER,
     .offset = offsetof(struct settings, max_rules),
     .min = 1,
     .max = THEORY_MAX_RULES},
    {.name = "max_conditions",
     .type = OPTION_NUMBER,
     .offset = offsetof(struct settings, max_conditions),
     .min = 1,
     .max = THEORY_MAX_CONDITIONS},
    {.name = "penalty",
     .type = OPTION_NUMBER,
     .offset = offsetof(struct settings, penalty),
     .min = 0,
     .max = 1},
    {0},
};

static const struct db_field parameters[] = {
    [LESSON_ITEMS] = {.name = "items", .type = DB_STRUCT_LIST, .fields = lesson_item_fields},
    [LESSON_NAMES] = {.name = "names", .type = DB_LIST, .fields = &lesson_text_item},
    [LESSON_TYPES] = {.name = "types", .type = DB_LIST, .fields = &lesson_text_item},
    [LESSON_TIME_TYPE] = {.name = "time_type", .type = DB_TEXT},
    [LESSON_RELATION] = {.name = "relation", .type = DB_TEXT},
    [LESSON_TIME] = {.name = "time", .type = DB_TEXT},
    [LESSON_KEYS] = {.name = "keys", .type = DB_TEXT},
    [LESSON_SETTINGS] = {.name = "max_rules", .type = DB_TEXT},
    {.name = "max_conditions", .type = DB_TEXT},
    {.name = "penalty", .type = DB_TEXT},
    {0},
};

static enum status read_limits(struct db_vector *const *arguments, size_t row, struct arena *arena,
                               struct search_limits *limits, struct error *error)
{
    struct settings settings = defaults;
    for (size_t i = 0; options[i].name; i++) {
        if (db_vector_is_null(arguments[LESSON_SETTINGS + i], row))
            continue;
        const char *text = lesson_text(arguments[LESSON_SETTINGS + i], row, arena);
        if (text ? option_set(&options[i], text, &settings, error) : error_no_memory(error))
            return error->status;
    }
    if (settings.max_rules != floor(settings.max_rules) ||
        settings.max_conditions != floor(settings.max_conditions))
        return error_set(error, STATUS_INVALID,
                         "max_rules and max_conditions must be whole numbers");
    *limits = (struct search_limits){(size_t)settings.max_rules, (size_t)settings.max_conditions,
                                     settings.penalty};
    return STATUS_OK;
}

/* A line to an item, since a table shows a line break as \n. */
static bool write_lines(const char *text, struct db_vector *result, size_t row)
{
    struct db_span span = {.first = db_vector_item_count(result)};
    for (bool more = true; more; span.count++) {
        struct db_text line = {text, strcspn(text, "\n")};
        if (!db_vector_set_item_count(result, span.first + span.count + 1))
            return false;
        db_vector_set_utf8(db_vector_items(result), span.first + span.count, line);
        more = text[line.length] != '\0';
        text += line.length + 1;
    }
    db_vector_set_span(result, row, span);
    return true;
}

static enum status learn(void *context, struct db_vector *const *arguments, size_t row,
                         struct db_vector *result, struct error *error)
{
    (void)context;
    struct monitor *monitor = &((struct session *)db_caller())->monitor;
    struct arena *arena = arena_create();
    if (!arena)
        return error_no_memory(error);
    struct search_limits limits = {0};
    struct lesson lesson;
    struct theory theory;
    struct verdict verdict;
    struct text text = {0};
    enum status status = read_limits(arguments, row, arena, &limits, error);
    if (!status)
        status = lesson_read(arguments, row, arena, monitor, &lesson, error);
    if (!status)
        status = search_theory(&lesson.examples, limits, monitor, &theory, &verdict, error);
    if (!status)
        theory_text_add(&text, &lesson, &theory, verdict);
    if (!status && (text.failed || !write_lines(text.bytes, result, row)))
        status = error_no_memory(error);
    text_free(&text);
    arena_free(arena);
    return status;
}

enum status learn_fluent_register(struct db *db, struct error *error)
{
    const struct db_scalar_function function = {
        .name = "sightline_learn_fluent",
        .parameters = parameters,
        .result = {.type = DB_LIST, .fields = &lesson_text_item},
        .call = learn,
    };
    return db_add_scalar_function(db, &function, error);
}
