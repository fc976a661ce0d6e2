#include "db/options.h"

#include "base/array.h"
#include "base/clock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const struct option_def *option_find(const struct option_def *options, const char *name)
{
    for (; options->name; options++)
        if (strcasecmp(options->name, name) == 0)
            return options;
    return NULL;
}

static enum status refuse(const struct option_def *option, const char *text, const char *wanted,
                          struct error *error)
{
    return error_set(error, STATUS_INVALID, "%s cannot be '%s': it takes %s", option->name, text,
                     wanted);
}

static enum status set_choice(const struct option_def *option, const char *text, int *choice,
                              struct error *error)
{
    char wanted[256] = "";
    for (int i = 0; option->choices[i]; i++) {
        if (strcasecmp(option->choices[i], text) == 0) {
            *choice = i;
            return STATUS_OK;
        }
        size_t used = strlen(wanted);
        snprintf(wanted + used, sizeof wanted - used, "%s'%s'", i ? " or " : "",
                 option->choices[i]);
    }
    return refuse(option, text, wanted, error);
}

static enum status set_number(const struct option_def *option, const char *text, double *number,
                              struct error *error)
{
    if (db_parse_number(text, number) && *number >= option->min && *number <= option->max)
        return STATUS_OK;
    char wanted[80];
    snprintf(wanted, sizeof wanted, "a number from %g to %g", option->min, option->max);
    return refuse(option, text, wanted, error);
}

static bool parse_duration(const char *text, int64_t *time_us)
{
    const double longest_s = 1e9;
    double seconds = 0;
    for (int place = 0; place < 3; place++) {
        char digits[32];
        size_t length = strcspn(text, ":");
        double part = 0;
        if (length >= sizeof digits || text[0] == '-')
            return false;
        snprintf(digits, sizeof digits, "%.*s", (int)length, text);
        if (!db_parse_number(digits, &part) || part < 0 || (place > 0 && part >= 60))
            return false;
        seconds = seconds * 60 + part;
        if (!text[length] && seconds <= longest_s) {
            *time_us = llround(seconds * (double)SECOND_US);
            return true;
        }
        if (!text[length])
            return false;
        text += length + 1;
    }
    return false;
}

static enum status set_time(const struct option_def *option, const char *text,
                            struct optional_time *time, struct error *error)
{
    /* The years 1 to 9999, so that adding a video's length cannot overflow. */
    const int64_t earliest_us = INT64_C(-62135596800) * SECOND_US;
    const int64_t latest_us = INT64_C(253402300800) * SECOND_US;
    time->given = db_parse_timestamp(text, &time->time_us) && time->time_us >= earliest_us &&
                  time->time_us < latest_us;
    return time->given ? STATUS_OK
                       : refuse(option, text, "a time such as '2026-01-05 08:00:00'", error);
}

static enum status set_boolean(const struct option_def *option, const char *text, bool *flag,
                               struct error *error)
{
    *flag = strcasecmp(text, "true") == 0;
    return *flag || strcasecmp(text, "false") == 0 ? STATUS_OK
                                                   : refuse(option, text, "true or false", error);
}

static enum status set_interval(const struct option_def *option, const char *text,
                                int64_t *length_us, struct error *error)
{
    if (db_parse_interval(text, length_us) && *length_us >= 0)
        return STATUS_OK;
    return refuse(option, text, "a length of time such as '5 seconds'", error);
}

static bool parse_bytes(const char *text, int64_t *bytes)
{
    static const struct {
        const char *name;
        double bytes;
    } units[] = {{"", 1},      {"B", 1},        {"KB", 1e3},     {"MB", 1e6},     {"GB", 1e9},
                 {"TB", 1e12}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}};
    char digits[32];
    size_t length = strspn(text, "0123456789.");
    double count = 0;
    snprintf(digits, sizeof digits, "%.*s", (int)length, text);
    if (length >= sizeof digits || !db_parse_number(digits, &count))
        return false;
    const char *unit = text + length + strspn(text + length, " ");
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcasecmp(unit, units[i].name) == 0 && count * units[i].bytes < 0x1p62) {
            *bytes = llround(count * units[i].bytes);
            return true;
        }
    return false;
}

static enum status set_text(const char *text, char **member, struct error *error)
{
    free(*member);
    *member = strdup(text);
    return *member ? STATUS_OK : error_no_memory(error);
}

enum status option_set(const struct option_def *option, const char *text, void *settings,
                       struct error *error)
{
    void *member = (char *)settings + option->offset;
    if (!*text)
        return error_set(error, STATUS_INVALID, "%s cannot be empty", option->name);
    switch (option->type) {
    case OPTION_TEXT:
        return set_text(text, (char **)member, error);
    case OPTION_TEXT_LIST:
        return text_list_add(member, text) ? STATUS_OK : error_no_memory(error);
    case OPTION_CHOICE:
        return set_choice(option, text, member, error);
    case OPTION_NUMBER:
        return set_number(option, text, member, error);
    case OPTION_TIMESTAMP:
        return set_time(option, text, member, error);
    case OPTION_BOOLEAN:
        return set_boolean(option, text, member, error);
    case OPTION_INTERVAL:
        return set_interval(option, text, member, error);
    case OPTION_BYTES:
        return parse_bytes(text, member) ? STATUS_OK
                                         : refuse(option, text, "a size such as '20 MB'", error);
    case OPTION_DURATION:
        break;
    }
    return parse_duration(text, member)
               ? STATUS_OK
               : refuse(option, text, "seconds, or [hours:]minutes:seconds", error);
}

enum status options_set_all(const struct option_def *options, const struct db_argument *arguments,
                            void *settings, struct error *error)
{
    for (; options->name; options++, arguments++) {
        if (arguments->is_list && options->type != OPTION_TEXT_LIST)
            return error_set(error, STATUS_INVALID, "%s cannot be a list", options->name);
        if (arguments->is_list && arguments->texts.count == 0)
            return error_set(error, STATUS_INVALID, "%s cannot be empty", options->name);
        for (size_t i = 0; i < arguments->texts.count; i++) {
            enum status status = option_set(options, arguments->texts.items[i], settings, error);
            if (status)
                return status;
        }
    }
    return STATUS_OK;
}

/* Counted from 1; 0 if there is none of that name. */
static size_t last_index(const struct option_list *list, const char *name)
{
    size_t index = list->names.count;
    while (index > 0 && strcasecmp(list->names.items[index - 1], name) != 0)
        index--;
    return index;
}

const char *option_list_get(const struct option_list *list, const char *name)
{
    size_t index = last_index(list, name);
    return index ? list->values.items[index - 1] : NULL;
}

enum status options_take(const struct option_def *options, const struct option_list *list,
                         void *settings, struct error *error)
{
    for (size_t i = 0; i < list->names.count; i++) {
        const struct option_def *option = option_find(options, list->names.items[i]);
        const char *value = list->values.items[i];
        if (!option)
            continue;
        if (option->type != OPTION_TEXT_LIST && last_index(list, option->name) != i + 1)
            return error_set(error, STATUS_INVALID, "%s takes one value", option->name);
        enum status status = option_set(option, value, settings, error);
        if (status)
            return status;
    }
    return STATUS_OK;
}

enum status options_check_known(const struct option_def *const *tables,
                                const struct option_list *list, const char *owner,
                                struct error *error)
{
    for (size_t i = 0; i < list->names.count; i++) {
        size_t table = 0;
        while (tables[table] && !option_find(tables[table], list->names.items[i]))
            table++;
        if (tables[table])
            continue;
        error_format(error, STATUS_INVALID, "%s has no option %s", owner, list->names.items[i]);
        for (table = 0; tables[table]; table++)
            options_add_to_hint(tables[table], error);
        return STATUS_INVALID;
    }
    return STATUS_OK;
}

void options_free(const struct option_def *options, void *settings)
{
    for (; options->name; options++) {
        void *member = (char *)settings + options->offset;
        if (options->type == OPTION_TEXT)
            free(*(char **)member);
        else if (options->type == OPTION_TEXT_LIST)
            text_list_free(member);
    }
}

void options_add_to_hint(const struct option_def *options, struct error *error)
{
    for (; options->name; options++) {
        size_t used = strlen(error->hint);
        snprintf(error->hint + used, sizeof error->hint - used, "%s%s",
                 used ? ", " : "the options are ", options->name);
    }
}
