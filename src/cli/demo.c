/* sightline demo: a server on a site of sample cameras, of which nothing is left afterwards. */
#include "cli/demo.h"

#include "base/clock.h"
#include "base/files.h"
#include "cli/commands.h"
#include "cli/demo_site.h"
#include "cli/runner.h"
#include "cli/serve.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "usage: sightline demo [options]\n"
    "       sightline demo traffic [options]   (road sensors; see its --help)\n"
    "\n"
    "Serve the console, with sample cameras, counters and alerts, until Ctrl-C. The samples and\n"
    "the detector are fetched once. All else is in a temporary folder, which is then deleted.\n"
    "\n"
    "  --video PATH        play this file, or up to 16 in this folder, in place of the samples\n"
    "  --model PATH        an ONNX detector, or its folder; also for cameras that you add\n"
    "  --listen HOST:PORT  default: 127.0.0.1:8470; port 0 picks a free one\n"
    "  -h, --help          show this help\n";

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    remove(path);
    return 0;
}

struct setup {
    struct demo *demo;
    atomic_bool done;
};

/* Signals are held for the server to take, but a download must not outlast Ctrl-C. */
static void *watch_for_signals(void *argument)
{
    struct setup *setup = argument;
    while (!atomic_load(&setup->done)) {
        sigset_t pending;
        if (sigpending(&pending) == 0 &&
            (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM))) {
            atomic_store(&setup->demo->cancelled, true);
            sightline_interrupt(setup->demo->db);
        }
        clock_sleep_us(SECOND_US / 20);
    }
    return NULL;
}

static enum exit_status set_up(struct demo *demo)
{
    struct setup setup = {.demo = demo};
    struct console console = {0};
    pthread_t watcher;
    bool is_watched = pthread_create(&watcher, NULL, watch_for_signals, &setup) == 0;
    console_attach(&console, demo->db);
    console_begin_work(&console);
    enum exit_status status = demo->create(demo);
    console_end_work(&console);
    sightline_on_progress(demo->db, NULL, NULL);
    sightline_on_warning(demo->db, NULL, NULL);
    atomic_store(&setup.done, true);
    if (is_watched)
        pthread_join(watcher, NULL);
    return status;
}

struct feeder {
    struct demo *demo;
    struct sightline *session;
};

static void *run_feeder(void *argument)
{
    const struct feeder *feeder = argument;
    feeder->demo->feed(feeder->demo, feeder->session);
    return NULL;
}

static enum exit_status serve_while_feeding(struct demo *demo)
{
    struct feeder feeder = {.demo = demo};
    struct sightline_error error;
    if (sightline_connect(demo->db, SIGHTLINE_ROLE_ADMIN, &feeder.session, &error))
        return runner_conclude(error.status, &error, NULL);
    pthread_t thread;
    enum exit_status status = EXIT_ERROR;
    if (pthread_create(&thread, NULL, run_feeder, &feeder) == 0) {
        status = serve_until_stopped(demo->db, &demo->options, demo->page);
        atomic_store(&demo->cancelled, true);
        sightline_interrupt(feeder.session);
        pthread_join(thread, NULL);
    } else {
        console_say("error: ", "cannot start a thread");
    }
    sightline_close(feeder.session);
    return status;
}

static enum exit_status serve_demo(struct demo *demo)
{
    struct sightline_error error;
    enum exit_status status =
        runner_conclude(sightline_open(demo->options.database, &demo->db, &error), &error, NULL);
    if (!status)
        status = set_up(demo);
    if (!status) {
        fprintf(stderr, "Open the address below in a browser. Ctrl-C ends the demo.\n");
        status = demo->feed ? serve_while_feeding(demo)
                            : serve_until_stopped(demo->db, &demo->options, demo->page);
    }
    sightline_close(demo->db);
    return status;
}

enum exit_status demo_run(struct demo *demo)
{
    serve_hold_signals();
    char *folder = path_format("%s/sightline-demo-XXXXXX", temporary_folder());
    if (!folder || !mkdtemp(folder)) {
        console_say("error: cannot create a temporary folder: ", strerror(errno));
        free(folder);
        return EXIT_ERROR;
    }
    char *database = path_format("%s/demo.db", folder);
    demo->options.database = database;
    demo->folder = folder;
    enum exit_status status = serve_demo(demo);
    const int most_open_folders = 8;
    nftw(folder, remove_entry, most_open_folders, FTW_DEPTH | FTW_PHYS);
    free(database);
    free(folder);
    return status;
}

int demo_command(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "traffic") == 0)
        return demo_traffic_command(argc - 1, argv + 1);
    struct demo_site site = {0};
    struct demo demo = {.create = demo_site_create, .context = &site};
    const struct command_flag flags[] = {
        {"--video", .text = &site.videos},
        {"--model", .text = &site.model},
        {"--listen", .text = &demo.options.listen},
        {0},
    };
    enum exit_status status = EXIT_OK;
    if (!command_parse(argc, argv, flags, help, &status))
        return (int)status;
    /* Cameras that are added later, and blurring, must not go and fetch the default detector. */
    if (site.model && setenv("SIGHTLINE_MODEL", site.model, true) != 0) {
        console_say("error: cannot set the model: ", strerror(errno));
        return EXIT_ERROR;
    }
    return (int)demo_run(&demo);
}
