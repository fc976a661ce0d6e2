/* An arrival while it is gathered: its rows, its rejects, and where each came from. */
#pragma once

#include "base/text.h"
#include "connect/source.h"

struct place {
    size_t name;    /* from harvest_add_name */
    int64_t line;   /* from 1; 0 if the name says it all */
    int64_t offset; /* of the record in its feed */
    size_t message; /* how many of the arrival's messages came before */
    int64_t *tally; /* counts the record when the arrival is finished; may be NULL */
};

struct record {
    struct db_text text;
    struct place place;
};

struct misread {
    struct place place;
    size_t reason, row, label; /* offsets into `strings` */
};

/* All zeros is an empty one. Running out of memory is remembered until harvest_finish. */
struct harvest {
    struct db_rows rows;
    struct place *places; /* one for each row */
    size_t place_count, place_capacity;
    struct promise *promises;
    size_t promise_count, promise_capacity;
    struct misread *misreads;
    struct reject *rejects; /* the same, as the engine takes them */
    size_t reject_count, misread_capacity, reject_capacity;
    struct text strings;
    bool failed;
};

size_t harvest_add_name(struct harvest *harvest, const char *name);
void harvest_add_place(struct harvest *harvest, struct place place);

/* For the rows that are added from now on. */
void harvest_add_promise(struct harvest *harvest, int64_t tick);

/* Takes out the place that is `from_end` places before the end, for a row that is left out. */
struct place harvest_withdraw_place(struct harvest *harvest, size_t from_end);

void harvest_reject(struct harvest *harvest, const struct record *record, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Rejects it as "speed: 'fast' is not a number". */
void harvest_reject_value(struct harvest *harvest, const struct record *record, const char *column,
                          struct db_text value, const char *problem);

/* Writes it as "cars.csv:17". */
void harvest_label(const struct harvest *harvest, struct place place, char *label, size_t size);

/* The arrival borrows from the harvest. Its rejects are in the order of the input. */
enum status harvest_finish(struct harvest *harvest, struct arrival *arrival, struct error *error);

/* Empties it, and keeps its memory. */
void harvest_clear(struct harvest *harvest);
void harvest_free(struct harvest *harvest);
