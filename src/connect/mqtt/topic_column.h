/* A column that holds each row's topic. The decoder is shown the source without it. */
#pragma once

#include "connect/decode/decoder.h"

/* All zeros is one that hides nothing yet. */
struct topic_column {
    char *name;
    size_t index;
    struct db_schema others;
    struct db_rows rows;
};

/* Sets `others`, unless that was done before. */
enum status topic_column_hide(struct topic_column *column, const struct db_schema *schema,
                              const char *time_column, struct error *error);

/* Adds it to inferred columns, which it replaces. */
enum status topic_column_declare(const struct topic_column *column, char **columns,
                                 struct error *error);

/* Gives a decoded arrival rows that have it, which are valid until the next call. `topics` has one
 * for each of the arrival's messages. */
enum status topic_column_fill(struct topic_column *column, const struct db_schema *schema,
                              const struct decoder *decoder, char *const *topics,
                              struct arrival *arrival, struct error *error);

void topic_column_free(struct topic_column *column);
