#include "cli/commands.h"
#include "cli/glyphs.h"
#include "cli/script.h"
#include "cli/shell.h"
#include "cli/signals.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Otherwise the database file could become descriptor 1, and have rows written into it. */
static void fill_closed_streams(void)
{
    for (int file = STDIN_FILENO; file <= STDERR_FILENO; file++)
        if (fcntl(file, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            _exit(EXIT_ERROR);
}

static enum exit_status render(struct runner *runner, const struct arguments *arguments)
{
    struct sightline_error error;
    console_begin_work(&runner->console);
    enum sightline_status status =
        sightline_render(runner->db, arguments->input, arguments->output, arguments->options,
                         arguments->option_count, &error);
    console_end_work(&runner->console);
    return runner_conclude(status, &error, NULL);
}

static enum exit_status run_batch(struct runner *runner, const struct arguments *arguments)
{
    enum exit_status status = EXIT_OK;
    if (arguments->action == ACTION_RENDER)
        status = render(runner, arguments);
    else if (arguments->sql)
        status = script_run_text(runner, arguments->sql);
    else
        status = script_run_file(runner, arguments->file ? arguments->file : "-");
    return status;
}

static enum sightline_origin origin_of(const struct arguments *arguments)
{
    const char *file = arguments->file;
    if (arguments->action != ACTION_SQL || arguments->sql)
        return SIGHTLINE_ORIGIN_SCRIPT;
    if (!file)
        return isatty(STDIN_FILENO) ? SIGHTLINE_ORIGIN_TERMINAL : SIGHTLINE_ORIGIN_STDIN;
    return strcmp(file, "-") == 0 || strcmp(file, "/dev/stdin") == 0 ? SIGHTLINE_ORIGIN_STDIN
                                                                     : SIGHTLINE_ORIGIN_SCRIPT;
}

static enum sightline_status open_database(const struct arguments *arguments, struct sightline **db,
                                           struct sightline_error *error)
{
    enum sightline_status status =
        arguments->server ? sightline_open_remote(arguments->server, getenv("SIGHTLINE_TOKEN"),
                                                  arguments->tls_ca, db, error)
                          : sightline_open_shared(arguments->database, db, error);
    if (status == SIGHTLINE_ERROR_DENIED && arguments->server)
        snprintf(error->hint, sizeof error->hint, "the token is read from SIGHTLINE_TOKEN");
    if (status || !arguments->threads)
        return status;
    if (!sightline_server_url(*db))
        return sightline_set_threads(*db, arguments->threads, error);
    console_say("warning: ", "--threads is ignored, since the statements run in a server");
    return SIGHTLINE_OK;
}

static int run(const struct arguments *arguments)
{
    struct runner runner = {.style = arguments->style, .rows_on_terminal = isatty(STDOUT_FILENO)};
    struct sightline_error error;
    enum sightline_status opened = open_database(arguments, &runner.db, &error);
    bool interactive = origin_of(arguments) == SIGHTLINE_ORIGIN_TERMINAL;
    enum exit_status status = runner_conclude(opened, &error, NULL);
    if (!status) {
        console_attach(&runner.console, runner.db);
        signals_watch(runner.db);
        sightline_set_origin(runner.db, origin_of(arguments));
        status = interactive ? shell_run(&runner) : run_batch(&runner, arguments);
        if (!status)
            status = runner_finish(&runner);
        signals_watch(NULL);
    }
    sightline_close(runner.db);
    if (!status && !interactive && runner.console.skipped_a_file)
        status = EXIT_SKIPPED;
    return signals_pending() ? 128 + signals_pending() : (int)status;
}

int main(int argc, char **argv)
{
    fill_closed_streams();
    setvbuf(stderr, NULL, _IOLBF, 0); /* so that a message is one write, not one for each letter */
    glyphs_use_utf8();
    const struct command *command = argc > 1 ? command_find(argv[1]) : NULL;
    if (command)
        return command->run(argc - 1, argv + 1);
    struct arguments arguments;
    if (!arguments_parse(argc, argv, &arguments))
        return EXIT_USAGE;
    if (arguments.action == ACTION_SQL || arguments.action == ACTION_RENDER)
        return run(&arguments);
    if (arguments.action == ACTION_VERSION)
        printf("sightline %s\n", sightline_version());
    else
        fputs(arguments.action == ACTION_HELP ? general_help : render_help, stdout);
    return (int)runner_flush();
}
