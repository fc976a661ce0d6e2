/* The files that a source's path, glob or folder stands for. */
#pragma once

#include "connect/decode/settings.h"

/* By its extension, before any .gz; FORMAT_AUTO if that says nothing. */
enum input_format format_of_name(const char *path);

/* Whether it is a folder or a glob, rather than one file. */
bool pattern_is_many(const char *pattern);

/* Whether a file of that name, in one of the pattern's folders, would be listed. */
bool pattern_takes_name(const char *pattern, enum input_format format, const char *name);

/* Adds them in natural order. Finding none is no error. */
enum status pattern_list(const char *pattern, enum input_format format, struct text_list *paths,
                         struct error *error);

/* The deepest folder that all matches are in. NULL when out of memory. */
char *pattern_folder(const char *pattern);

/* For places and messages: `path` less the folders that the pattern names. Borrowed. */
const char *pattern_short_name(const char *pattern, const char *path);

/* NULL when out of memory. */
char *path_folder(const char *path);
