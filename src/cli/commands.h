/* The subcommands that have flags of their own, such as `sightline serve`. */
#pragma once

#include "cli/arguments.h"

/* One of the four pointers says where its value goes, which is left alone if it is not given. A
 * list of flags ends with a zeroed one. */
struct command_flag {
    const char *name; /* as "--db" or "-o"; one with no dash, as "FILE", is given by position */
    const char **text;
    bool *is_on;
    int *count;      /* from 1 */
    double *seconds; /* over 0 */
    bool is_required;
};

/* `argv[0]` is the subcommand. False if it is to end at once with `*status`, after showing `help`
 * or saying what is wrong. */
bool command_parse(int argc, char **argv, const struct command_flag *flags, const char *help,
                   enum exit_status *status);

/* Says that the usage is bad, and gives EXIT_USAGE. */
enum exit_status command_refuse(const char *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

struct command {
    const char *name;
    int (*run)(int argc, char **argv); /* gives the exit status */
};

/* NULL if there is none. */
const struct command *command_find(const char *name);

int demo_command(int argc, char **argv);
int serve_command(int argc, char **argv);
int deploy_command(int argc, char **argv);
int backup_command(int argc, char **argv);
int restore_command(int argc, char **argv);
