/* A machine recognises something in rows that come in order of time. It is written once: a view
 * feeds it step by step, and a one-shot query feeds it everything and ends the input.
 *
 * It never handles a value of the user's. It knows rows by number, reads the few fields that SQL
 * has computed for it, and writes records of row numbers and ticks, which its runner turns into
 * rows. When a condition depends on several rows, it writes a record of those as a question, and
 * DuckDB answers.
 *
 * The runner splits the keys among several instances, each used by one thread at a time. What an
 * instance emits must depend only on its events and the watermark, never on how they were cut into
 * calls: after a restart it is loaded from a snapshot, and given the events since then in one go.
 */
#pragma once

#include "base/field.h"
#include "base/monitor.h"
#include "events/records.h"
#include "events/snapshot.h"
#include "events/time_scale.h"

#include <jansson.h>

struct event {
    int64_t tick;
    uint32_t row;
    uint32_t key; /* numbered from 0 as the instance meets them; 0 if there is no key */
};

/* All that it points to outlasts the plan and its instances. */
struct machine_setup {
    /* What the SQL said. It may be forged, so check all that is read from it. */
    const json_t *spec;
    const char *const *settings; /* constants that SQL has computed, as text; any may be NULL */
    size_t setting_count;
    /* Field 0 is the time. Their pages move between calls, so keep no pointer to those. */
    const struct field *fields;
    size_t field_count;
    struct time_scale scale;
};

/* One call of `work`. */
struct turn {
    /* New events, in order. They stay valid through the turns that follow for the same step, in
     * which `event_count` is 0. */
    const struct event *events;
    size_t event_count;
    size_t key_count; /* all keys so far are under it */
    /* No event after these has a smaller tick. TICK_END is the end of the input. */
    int64_t watermark;

    struct records *found;
    /* Empty on entry. If it is left with records, `work` is called again with their answers, in the
     * same order. A turn costs about a microsecond, and a question a few nanoseconds, so ask all
     * that can be asked at once. */
    struct records *questions;
    const bool *answers; /* a NULL is false */

    size_t max_partial; /* fail with machine_too_many rather than hold more partial matches */
    const struct monitor *monitor; /* long loops heed its `cancelled` */
};

/* Two lower bounds on times in the records to come, which give columns their watermarks. */
enum horizon {
    HORIZON_START,
    HORIZON_END,
    HORIZON_COUNT,
};

struct machine_def {
    const char *name;

    /* The plan is read-only afterwards, and instances share it. */
    enum status (*plan)(const struct machine_setup *setup, void **plan, struct error *error);
    void (*free_plan)(void *plan);

    void *(*open)(const void *plan); /* NULL when out of memory */
    void (*close)(void *state);      /* at any time, even with questions unanswered */

    /* Takes the events, and emits all that they and the watermark make final. */
    enum status (*work)(void *state, const struct turn *turn, struct error *error);

    /* The rest are called between steps. These two are called in each, so they must be quick. */

    /* Lowers each to the least time that what it holds can yet put in a record. They start at the
     * watermark. */
    void (*horizons)(const void *state, int64_t horizons[HORIZON_COUNT]);
    size_t (*partial_count)(const void *state);

    /* Now and then the runner saves each instance, loads a new one from that and closes the old.
     * Rows and keys that were not saved are forgotten then, and the others get new numbers. */
    void (*save)(const void *state, struct saving *saving);
    /* Into one just opened. False when out of memory, or if the snapshot makes no sense. */
    bool (*load)(void *state, struct loading *loading);

    bool has_large_rows; /* so few of those that it is done with may wait for the next save */
};

/* NULL if there is none of that name. */
const struct machine_def *machine_named(const char *name);

/* The field that a number in the spec names, if it has that type; FIELD_OTHER takes any. Else NULL.
 */
const struct field *machine_field(const struct machine_setup *setup, const json_t *number,
                                  enum field_type type);

/* The setting that a number in the spec names, or NULL. */
const char *machine_setting(const struct machine_setup *setup, const json_t *number);

enum {
    THRESHOLD_DIGITS = 12, /* products are rounded, and 0.7 * 0.1 should reach 0.07 */
};

/* A setting from 0 to 1, lowered by that rounding. `name` is for the error. */
enum status machine_read_threshold(const char *name, const char *text, double *threshold,
                                   struct error *error);

/* Ends a `plan` function whose plan owns nothing, with a copy that free() releases. */
enum status machine_keep_plan(const void *plan, size_t size, void **kept, struct error *error);

enum status machine_bad_spec(struct error *error);
enum status machine_too_many(size_t max_partial, struct error *error);
