/* A stream's warnings belong to the database and go to the log. But one such as "3 rows of s were
 * rejected" must also reach whoever is filling s just then, so it goes to each running statement
 * that it names the subject of. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* All zeros is that of a statement that only reads. */
struct topics {
    char name[128]; /* of what it makes or changes */
    char path[128]; /* how its first string starts, up to any wildcard */
    bool is_all;    /* for WAIT */
};

struct topics topics_of(const char *statement, size_t length);
bool topics_match(const struct topics *topics, const char *warning);
