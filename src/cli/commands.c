#include "cli/commands.h"

#include "base/array.h"
#include "cli/runner.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const struct command commands[] = {
    {"demo", demo_command},     {"serve", serve_command},     {"deploy", deploy_command},
    {"backup", backup_command}, {"restore", restore_command},
};

const struct command *command_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(commands[i].name, name) == 0)
            return &commands[i];
    return NULL;
}

enum exit_status command_refuse(const char *command, const char *format, ...)
{
    char message[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    sightline_redact(message);
    console_say("error: ", message);
    fprintf(stderr, "hint: see sightline %s --help\n", command);
    return EXIT_USAGE;
}

static enum exit_status set_value(const char *command, const struct command_flag *flag,
                                  const char *value)
{
    const double most = 1e6;
    if (flag->text) {
        *flag->text = value;
        return EXIT_OK;
    }
    char *end = NULL;
    double number = strtod(value, &end);
    if (*end || !(number > 0 && number <= most) || (flag->count && number != (int)number))
        return command_refuse(command, "%s cannot be '%s': it takes %s over 0, up to %.0f",
                              flag->name, value, flag->count ? "a whole number" : "seconds", most);
    if (flag->count)
        *flag->count = (int)number;
    else
        *flag->seconds = number;
    return EXIT_OK;
}

/* `given` has a bit for each flag. Gives -1 if none fits. */
static int find_flag(const struct command_flag *flags, uint64_t given, const char *word,
                     bool is_option)
{
    size_t length = strcspn(word, "=");
    for (int i = 0; flags[i].name; i++) {
        const char *name = flags[i].name;
        if (is_option ? strlen(name) == length && strncmp(name, word, length) == 0
                      : name[0] != '-' && !(given >> i & 1))
            return i;
    }
    return -1;
}

/* Moves `*words` on to the flag's value, if that is a word of its own. */
static enum exit_status take_flag(const char *command, const struct command_flag *flags,
                                  uint64_t *given, char ***words, bool is_option)
{
    const char *word = **words;
    int index = find_flag(flags, *given, word, is_option);
    if (index < 0)
        return command_refuse(command, "%s '%s'",
                              is_option ? "unknown option" : "unexpected argument", word);
    const struct command_flag *flag = &flags[index];
    if (*given >> index & 1)
        return command_refuse(command, "%s is given twice", flag->name);
    *given |= (uint64_t)1 << index;
    const char *equals = strchr(word, '=');
    if (flag->is_on) {
        *flag->is_on = true;
        return equals ? command_refuse(command, "%s takes no value", flag->name) : EXIT_OK;
    }
    const char *value = !is_option ? word : equals ? equals + 1 : *++*words;
    return value ? set_value(command, flag, value)
                 : command_refuse(command, "%s needs a value", flag->name);
}

bool command_parse(int argc, char **argv, const struct command_flag *flags, const char *help,
                   enum exit_status *status)
{
    uint64_t given = 0;
    bool options_ended = false;
    *status = EXIT_OK;
    for (char **words = argv + 1; !*status && words < argv + argc; words++) {
        bool is_option = !options_ended && (*words)[0] == '-' && (*words)[1];
        if (is_option && (strcmp(*words, "-h") == 0 || strcmp(*words, "--help") == 0)) {
            fputs(help, stdout);
            *status = runner_flush();
            return false;
        }
        if (is_option && strcmp(*words, "--") == 0)
            options_ended = true;
        else
            *status = take_flag(argv[0], flags, &given, &words, is_option);
    }
    for (int i = 0; !*status && flags[i].name; i++)
        if (flags[i].is_required && !(given >> i & 1))
            *status = command_refuse(argv[0], "%s needs %s", argv[0], flags[i].name);
    return !*status;
}
