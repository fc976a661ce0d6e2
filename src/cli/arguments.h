/* The command line. */
#pragma once

#include "cli/output.h"

enum exit_status {
    EXIT_OK = 0,
    EXIT_ERROR = 1,
    EXIT_USAGE = 2,
    EXIT_SKIPPED = 3,
    EXIT_INTERRUPTED = 130, /* as a shell reports SIGINT */
    EXIT_PIPE_CLOSED = 141, /* and SIGPIPE */
};

enum action {
    ACTION_SQL,
    ACTION_RENDER,
    ACTION_HELP,
    ACTION_RENDER_HELP,
    ACTION_VERSION,
};

enum {
    MAX_RENDER_OPTIONS = 256,
};

/* Strings are borrowed from argv, and NULL if not given. */
struct arguments {
    enum action action;
    int threads; /* 0 for the default */

    const char *database, *server, *tls_ca, *sql, *file;
    struct output_style style;

    const char *input, *output;
    struct sightline_option options[MAX_RENDER_OPTIONS];
    size_t option_count;
};

/* On bad usage, says why on standard error and gives false. May change the strings of argv. */
bool arguments_parse(int argc, char **argv, struct arguments *arguments);

extern const char general_help[];
extern const char render_help[];
