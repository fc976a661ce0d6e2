/* Joins the parts of AIS messages, as they come from one sender. Waits are counted in lines, and
 * not by the clock, so that what is joined does not depend on when it was read. */
#pragma once

#include "connect/ais/sentence.h"

#include <jansson.h>

enum {
    /* How long a part waits for the others. */
    PART_WAIT_LINES = 64,
    /* How long a part may precede the first, and a message in doubt waits to be contradicted. */
    DOUBT_LINES = 8,
    PART_WAIT_SECONDS = 10, /* between two parts that both have a time */
};

struct part {
    struct db_text text; /* its line */
    const char *name;    /* of where it came from */
    int64_t line;
    struct sentence sentence;
    bool is_early; /* it came before the first part */
};

/* All zeros is an empty one. */
struct reassembly {
    struct gathering *gatherings; /* oldest first */
    size_t count, capacity;
    int64_t lines; /* how many it has been shown */
    bool failed;   /* memory ran out */
};

/* What these are given is valid during the call. */
struct reassembly_outlet {
    void (*on_message)(void *context, const struct part *const *parts, size_t count);
    void (*on_stray)(void *context, const struct part *part, const char *reason);
    void *context;
};

/* For every line, whatever it holds. It copies what it keeps. */
void reassembly_add(struct reassembly *assembly, const struct part *part,
                    const struct reassembly_outlet *outlet);

/* Waits no longer for anything. `cause` is as in "the input ended". */
void reassembly_end(struct reassembly *assembly, const char *cause,
                    const struct reassembly_outlet *outlet);

/* How many lines come before the first that still waits. */
int64_t reassembly_settled_lines(const struct reassembly *assembly);

/* NULL when out of memory. */
json_t *reassembly_save(const struct reassembly *assembly);

/* For an empty one. False if `saved` is damaged, or when out of memory. */
bool reassembly_restore(struct reassembly *assembly, const json_t *saved, struct stamp_style style);
void reassembly_free(struct reassembly *assembly);
