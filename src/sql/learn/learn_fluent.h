/* learn_fluent. Its SQL hands the observations and the ends of the labels to sightline_learn_fluent
 * as one list, with every feature as text, since their number and types are not known before. */
#pragma once

#include "base/monitor.h"
#include "db/db.h"

enum {
    LEARN_MAX_VALUES = 10 * 1000 * 1000, /* rows times columns */
};

/* What an item of the list is. Those with one key and time are taken in this order. */
enum learn_item {
    LEARN_LABEL_END,
    LEARN_LABEL_START,
    LEARN_EMPTY_LABEL, /* in place of its start */
    LEARN_OBSERVATION,
};

/* Stands for the type of text that has a collation. */
#define LEARN_COLLATED "collated text"

/* The first column of every observation, so that there is one. */
#define LEARN_NO_COLUMN "sightline_no_column"

enum status learn_fluent_register(struct db *db, struct error *error);
