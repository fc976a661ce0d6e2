/* Paths, folders and whole files. The caller frees every result. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

/* NULL when out of memory. */
char *path_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* What follows the last slash; borrowed from `path`. */
const char *path_name(const char *path);

/* From the name's last dot on, or the empty end of `path`; borrowed. */
const char *path_extension(const char *path);

bool path_is_file(const char *path);
bool path_is_folder(const char *path);

enum writers {
    WRITERS_NONE,
    WRITERS_SOME,
    WRITERS_UNKNOWN,
};

/* Whether a program on this machine has the file open for writing. Only Linux tells, and only to
 * the file's owner. */
enum writers path_writers(const char *path);

struct stat;

/* When a file was last written, since 1970. */
int64_t file_modified_us(const struct stat *info);

/* A path that means the same from any working folder. A leading ~/ is the home folder. */
enum status path_make_absolute(const char *path, char **absolute, struct error *error);

/* Makes the missing folders that a file is to be in. A failure shows when the file is created. */
void path_make_folders(const char *path);

/* $TMPDIR, or else /tmp; borrowed. */
const char *temporary_folder(void);

/* Creates and names a folder in the user's cache: under $SIGHTLINE_CACHE_DIR, else
 * $XDG_CACHE_HOME/sightline, else ~/.cache/sightline. */
enum status user_cache_folder(const char *name, char **path, struct error *error);

/* Adds a NUL after the `size` bytes. Refuses more than `max_size`. */
enum status file_read(const char *path, size_t max_size, char **bytes, size_t *size,
                      struct error *error);
