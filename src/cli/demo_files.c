/* Finds the files by their columns, which SQL then reads: demo_files.sql, and demo_history.sql. */
#include "cli/demo_files.h"

#include "base/files.h"
#include "cli/demo_sql.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* Whoever raises an error in SQL words it for the user. */
static enum exit_status run(struct sightline *db, struct text *sql)
{
    static const char raised[] = "Invalid Input Error: ";
    struct sightline_error error;
    enum sightline_status status = demo_sql_try(db, sql, &error);
    if (status && strncmp(error.message, raised, strlen(raised)) == 0)
        memmove(error.message, error.message + strlen(raised),
                strlen(error.message + strlen(raised)) + 1);
    return runner_conclude(status, &error, NULL);
}

/* All cells are text, so that an id keeps its zeros and a bad cell can be named. */
static void add_reader(struct text *sql, const char *path)
{
    /* Only the delimiter is left to find, and a full sample of a wide file takes seconds. */
    static const char csv_options[] =
        ", header = true, skip = 0, all_varchar = true, quote = '\"', "
        "escape = '\"', comment = '', sample_size = 100";
    bool is_parquet = strcasecmp(path_extension(path), ".parquet") == 0;
    text_add(sql, "(SELECT COLUMNS(*)::TEXT FROM %s(", is_parquet ? "read_parquet" : "read_csv");
    text_add_string(sql, path);
    text_add(sql, "%s))", is_parquet ? "" : csv_options);
}

static void add_survey(struct text *sql, const char *path, const char *role)
{
    text_add(sql, "INSERT INTO surveyed SELECT ");
    text_add_string(sql, path);
    text_add(sql, ", '%s', list(column_name) FROM (DESCRIBE FROM ", role);
    add_reader(sql, path);
    text_add(sql, ");");
}

static int may_be_data(const struct dirent *entry)
{
    return fnmatch("[!.]*.@(csv|tsv|csv.gz|tsv.gz|parquet)", entry->d_name,
                   FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static enum exit_status survey_folder(struct sightline *db, const char *folder)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, may_be_data, alphasort);
    if (count < 0) {
        char message[1024];
        snprintf(message, sizeof message, "cannot read the folder '%s': %s", folder,
                 strerror(errno));
        console_say("error: ", message);
        return EXIT_ERROR;
    }
    for (int i = 0; i < count; i++) {
        char *path = path_format("%s/%s", folder, entries[i]->d_name);
        struct text sql = {.failed = !path};
        struct sightline_error error;
        add_survey(&sql, path ? path : "", "any");
        if (demo_sql_try(db, &sql, &error))
            console_say("warning: a file is passed over: ", error.message);
        free(path);
        free(entries[i]);
    }
    free((void *)entries);
    return EXIT_OK;
}

static enum exit_status survey(struct sightline *db, const struct demo_files *files)
{
    struct text sql = {0};
    demo_sql_set(&sql, "folder", files->folder);
    demo_sql_set(&sql, "time_zone", files->time_zone ? files->time_zone : "UTC");
    demo_sql_set(&sql, "start", files->start);
    text_add(&sql, "SET VARIABLE step = nullif(%d, 0);%s", files->step_minutes, demo_files_sql);
    if (files->sensors)
        add_survey(&sql, files->sensors, "sensors");
    if (files->readings)
        add_survey(&sql, files->readings, "readings");
    enum exit_status status = run(db, &sql);
    return status || !files->folder ? status : survey_folder(db, files->folder);
}

/* Copies the file that suits the role to a table of that name, with its rows numbered. */
static enum exit_status load(struct sightline *db, const char *role)
{
    struct text sql = {0};
    text_add(&sql, "SET VARIABLE file = find_%s(); SET VARIABLE %s_file = getvariable('file');",
             role, role);
    enum exit_status status = run(db, &sql);
    if (status)
        return status;
    char *path = demo_sql_variable(db, "file");
    sql.failed = !path;
    text_add(&sql, "CREATE TEMP TABLE given_%s AS SELECT row_number() OVER () AS \"#\", * FROM ",
             role);
    add_reader(&sql, path ? path : "");
    text_add(&sql, ";");
    free(path);
    return run(db, &sql);
}

static enum exit_status run_variable(struct sightline *db, const char *expression)
{
    struct text sql = {0};
    text_add(&sql, "SET VARIABLE statement = %s;", expression);
    enum exit_status status = run(db, &sql);
    if (status)
        return status;
    char *statement = demo_sql_variable(db, "statement");
    sql.failed = !statement;
    text_add(&sql, "%s;", statement ? statement : "");
    free(statement);
    return run(db, &sql);
}

enum exit_status demo_files_load(struct sightline *db, const struct demo_files *files)
{
    enum exit_status status = survey(db, files);
    if (!status)
        status = load(db, "sensors");
    if (!status)
        status = run_variable(db, "sql_for_places()");
    if (!status)
        status = load(db, "readings");
    if (!status)
        status = run_variable(db, "sql_for_cells()");
    if (status)
        return status;
    struct text sql = {0};
    text_add(&sql, "%s", demo_history_sql);
    status = run(db, &sql);
    char *notes = status ? NULL : demo_sql_variable(db, "notes");
    for (char *rest = notes; rest;)
        console_say("", strsep(&rest, "\n"));
    free(notes);
    return status;
}
