/* sightline deploy, backup and restore. */
#include "base/text.h"
#include "cli/commands.h"
#include "cli/deploy.h"
#include "cli/runner.h"
#include "cli/signals.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char deploy_help[] =
    "usage: sightline deploy --db PATH [--dry-run] [--lose-history] FILE\n"
    "\n"
    "Make the database as the CREATE statements in FILE describe it, through its server if one\n"
    "runs. What is the same is left untouched, so a file can be applied any number of times.\n"
    "\n"
    "  --db PATH        the database\n"
    "  --dry-run        only show what would be done\n"
    "  --lose-history   compute changed views anew, even if their input has lost old rows\n"
    "  -h, --help       show this help\n";

static const char backup_help[] =
    "usage: sightline backup --db PATH [--overwrite] FILE\n"
    "\n"
    "Write a snapshot of the database to FILE, through its server if one runs, while it goes on.\n"
    "\n"
    "  --db PATH     the database\n"
    "  --overwrite   replace FILE if it exists\n"
    "  -h, --help    show this help\n";

static const char restore_help[] = "usage: sightline restore FILE --db PATH [--overwrite]\n"
                                   "       sightline restore FILE --check\n"
                                   "\n"
                                   "Read all of the backup FILE, and if it is sound, make it the "
                                   "database. Stop the server first.\n"
                                   "\n"
                                   "  --db PATH     the database\n"
                                   "  --overwrite   replace the database if it exists\n"
                                   "  --check       only read the backup\n"
                                   "  -h, --help    show this help\n";

/* As a terminal's, so that no statement waits for the sources that start with the database. */
static enum exit_status begin(struct runner *runner, const char *path)
{
    struct sightline_error error;
    enum sightline_status status = sightline_open_shared(path, &runner->db, &error);
    if (!status) {
        console_attach(&runner->console, runner->db);
        signals_watch(runner->db);
        sightline_set_origin(runner->db, SIGHTLINE_ORIGIN_TERMINAL);
    }
    return runner_conclude(status, &error, NULL);
}

static int end(struct runner *runner, enum exit_status status)
{
    if (runner->db)
        signals_watch(NULL);
    sightline_close(runner->db);
    if (!status)
        status = runner_flush();
    return signals_pending() ? 128 + signals_pending() : (int)status;
}

int deploy_command(int argc, char **argv)
{
    struct deploy_settings settings = {0};
    const char *database = NULL;
    const struct command_flag flags[] = {
        {"--db", .text = &database, .is_required = true},
        {"FILE", .text = &settings.file, .is_required = true},
        {"--dry-run", .is_on = &settings.dry_run},
        {"--lose-history", .is_on = &settings.loses_history},
        {0},
    };
    enum exit_status status = EXIT_OK;
    if (!command_parse(argc, argv, flags, deploy_help, &status))
        return (int)status;
    struct runner runner = {0};
    /* A dry run must not create the file. */
    status = begin(&runner, settings.dry_run && access(database, F_OK) != 0 ? NULL : database);
    return end(&runner, status ? status : deploy_file(runner.db, &settings));
}

static enum exit_status fail_on(const char *what, const char *path)
{
    struct sightline_error error = {.status = SIGHTLINE_ERROR_IO, .position = -1};
    snprintf(error.message, sizeof error.message, "cannot %s '%s': %s", what, path,
             strerror(errno));
    return runner_conclude(error.status, &error, NULL);
}

/* A server has a working folder of its own. */
static enum exit_status back_up(struct runner *runner, const char *file, bool overwrites)
{
    char *folder = file[0] == '/' ? NULL : getcwd(NULL, 0);
    if (file[0] != '/' && !folder)
        return fail_on("write", file);
    struct text path = {0};
    struct text sql = {0};
    text_add(&path, "%s%s%s", folder ? folder : "", folder ? "/" : "", file);
    text_add(&sql, "BACKUP TO ");
    text_add_string(&sql, path.failed ? "" : path.bytes);
    text_add(&sql, " WITH (overwrite = %s)", overwrites ? "true" : "false");
    struct sightline_error error = {SIGHTLINE_ERROR_NO_MEMORY, -1, "out of memory", ""};
    console_begin_work(&runner->console);
    enum sightline_status status =
        sql.failed ? error.status
                   : sightline_query(runner->db, sql.bytes, sql.length, NULL, &error);
    console_end_work(&runner->console);
    free(folder);
    text_free(&path);
    text_free(&sql);
    return runner_conclude(status, &error, NULL);
}

int backup_command(int argc, char **argv)
{
    const char *database = NULL;
    const char *file = NULL;
    bool overwrites = false;
    const struct command_flag flags[] = {
        {"--db", .text = &database, .is_required = true},
        {"FILE", .text = &file, .is_required = true},
        {"--overwrite", .is_on = &overwrites},
        {0},
    };
    enum exit_status status = EXIT_OK;
    if (!command_parse(argc, argv, flags, backup_help, &status))
        return (int)status;
    /* Opening it would create it, and a mistyped path would give backups of nothing. */
    if (access(database, F_OK) != 0)
        return (int)fail_on("open the database", database);
    struct runner runner = {0};
    status = begin(&runner, database);
    return end(&runner, status ? status : back_up(&runner, file, overwrites));
}

int restore_command(int argc, char **argv)
{
    const char *database = NULL;
    const char *file = NULL;
    bool overwrites = false;
    bool only_checks = false;
    const struct command_flag flags[] = {
        {"FILE", .text = &file, .is_required = true},
        {"--db", .text = &database},
        {"--overwrite", .is_on = &overwrites},
        {"--check", .is_on = &only_checks},
        {0},
    };
    enum exit_status status = EXIT_OK;
    if (!command_parse(argc, argv, flags, restore_help, &status))
        return (int)status;
    if (only_checks == (database != NULL))
        return (int)command_refuse("restore", "restore needs either --db or --check");
    struct sightline_error error;
    return (int)runner_conclude(sightline_restore(file, database, overwrites, &error), &error,
                                NULL);
}
