/* A database in a folder of its own, with a handle for each role, and files that only the admin may
 * open. */
#pragma once

#include "handles.h"

#include <ftw.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define CANARY "tweet"

struct roles {
    char folder[64];
    struct sightline *admin, *writer, *reader;
};

static inline void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static inline void roles_connect(struct roles *roles)
{
    assert_int_equal(sightline_open("site.db", &roles->admin, NULL), SIGHTLINE_OK);
    assert_int_equal(sightline_connect(roles->admin, SIGHTLINE_ROLE_WRITER, &roles->writer, NULL),
                     0);
    assert_int_equal(sightline_connect(roles->admin, SIGHTLINE_ROLE_READER, &roles->reader, NULL),
                     0);
}

static inline void roles_disconnect(struct roles *roles)
{
    sightline_close(roles->reader);
    sightline_close(roles->writer);
    sightline_close(roles->admin);
}

static inline int open_roles(void **state)
{
    struct roles *roles = calloc(1, sizeof *roles);
    assert_non_null(roles);
    strcpy(roles->folder, "/tmp/sightline-roles-XXXXXX");
    assert_non_null(mkdtemp(roles->folder));
    assert_int_equal(chdir(roles->folder), 0);
    assert_int_equal(setenv("HF_ENDPOINT", "none://", 1), 0); /* no test here reaches a network */
    write_file("canary.csv", "song,n\n" CANARY ",1\n");
    assert_int_equal(mkdir("films", 0700), 0);
    write_file("films/canary.mp4", CANARY);
    roles_connect(roles);
    *state = roles;
    return 0;
}

static inline int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *at)
{
    (void)file;
    (void)kind;
    (void)at;
    return remove(path);
}

static inline int close_roles(void **state)
{
    struct roles *roles = *state;
    roles_disconnect(roles);
    int failed = chdir("/") || nftw(roles->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(roles);
    return failed;
}

/* These go on after a failure, so that one run shows all of a table's. */
static inline int count_failure(struct sightline *db, const char *sql)
{
    struct outcome outcome = try_sql(db, sql);
    if (outcome.error.status)
        print_error("%s\n    failed: %s\n", sql, outcome.error.message);
    return outcome.error.status != SIGHTLINE_OK;
}

static inline int count_unrefused(struct sightline *db, const char *sql, const char *part)
{
    struct outcome outcome = try_sql(db, sql);
    if (outcome.error.status == SIGHTLINE_ERROR_DENIED && strstr(outcome.error.message, part))
        return 0;
    print_error("%s\n    was not refused with '%s': %s%s\n", sql, part, outcome.error.message,
                outcome.text);
    return 1;
}

static inline void run_all(struct sightline *db, const char *script)
{
    for (size_t length = 0; *script; script += length) {
        struct sightline_error error = {0};
        length = sightline_statement_length(script, strlen(script));
        length = length ? length : strlen(script);
        if (sightline_query(db, script, length, NULL, &error))
            fail_msg("%.*s failed: %s", (int)length, script, error.message);
    }
}

static inline void refuse(struct sightline *db, const char *sql, const char *part)
{
    assert_int_equal(count_unrefused(db, sql, part), 0);
}
