/* Writes the SQL that runs a machine (events/machine.h), one-shot or in a view:
 *
 *   rows ─ fields, computed a row at a time ─ machine ─ records ─ columns ─ `finish`
 *
 * Views store that SQL, so a machine's name and spec are part of the database format. */
#pragma once

#include "events/machine.h"
#include "sql/draft.h"

enum {
    MACHINE_MAX_FIELDS = 250,
    MACHINE_MAX_COLUMNS = 500, /* of results, and of all conditions together */
};

/* How a slot of a record becomes a value. */
enum column_kind {
    COLUMN_WHOLE,    /* a BIGINT */
    COLUMN_FRACTION, /* a DOUBLE, from tick_from_fraction */
    COLUMN_TIME,     /* a tick, as a BIGINT, DOUBLE, TIMESTAMP or TIMESTAMPTZ, to suit field 0 */
    COLUMN_VALUE,    /* `field` of the row with that number */
    COLUMN_WHOLES,   /* lists of those four; a list of rows cannot have a NULL */
    COLUMN_FRACTIONS,
    COLUMN_TIMES,
    COLUMN_VALUES,
    /* Only in results, and only once: all of `carried`, each under its own name. */
    COLUMN_CARRIED,
    /* Only in questions: a total of `field`, with the type that sum() gives. A slot and the next
     * have its high and low halves; for a FIELD_FRACTION, the first alone has it as
     * COLUMN_FRACTION. */
    COLUMN_SUM,
};

struct slot_column {
    enum column_kind kind;
    size_t slot;
    size_t field;
    /* Only in results. Gives a watermark to a COLUMN_TIME, and to a value or carried column that is
     * the time itself. */
    bool has_horizon;
    enum horizon horizon;
};

struct machine_call;

/* `rows` is a table, such as a relation or a subquery in parentheses, and all fields are
 * expressions over it. A view plans it as it would any query, so it can be a UNION ALL of several
 * streams. `time` becomes field 0, and in a view needs a watermark. Rows come in order of time, and
 * then of arrival. Those whose time is NULL come last, with the tick TICK_END - 1; leave them out
 * if that is no use. `title` is for EXPLAIN and errors, as in "MATCH_RECOGNIZE". */
struct machine_call *machine_call_begin(struct draft *draft, const char *machine, const char *title,
                                        const char *rows, const char *time);

/* The object that the machine's `plan` gets, for the caller to fill. NULL after a failure. */
json_t *machine_call_spec(struct machine_call *call);

/* Puts the number of a field or a setting in that object. */
void machine_call_set_number(struct machine_call *call, const char *name, size_t number);

/* Gives the field's number, which is that of an equal one if there is one. */
size_t machine_call_field(struct machine_call *call, const char *sql);

/* Adds a field, and puts its number in the spec. */
void machine_call_set_field(struct machine_call *call, const char *name, const char *sql);

/* A constant of any type, which the machine gets as text. Gives its number. */
size_t machine_call_setting(struct machine_call *call, const char *sql);

/* SQL for a value that compares as `sql` does in that `order`, such as "ASC NULLS LAST"; see
 * field_compare_keys. Text with a collation is an error. */
const char *machine_call_sort_key(struct machine_call *call, const char *sql, const char *order);

/* The same without the call of create_sort_key, so that several can be listed in one. */
const char *machine_call_sort_term(struct machine_call *call, const char *sql, const char *order);

/* SQL that is constant: whether a value is of a type of number or time whose ticks all differ. */
const char *has_exact_ticks(struct draft *draft, const char *value);

/* Adds an expression to the key. Keys are equal as in GROUP BY, and share no state. */
void machine_call_key(struct machine_call *call, const char *sql);

/* A field, BIGINT or from create_sort_key, that orders rows with equal times. A row for which it is
 * not NULL waits until the watermark has passed its time; others go on when it has reached it. */
void machine_call_order(struct machine_call *call, const char *sql);

/* The same for a time of any type, given its sort term. Only one whose ticks are not exact waits.
 */
void machine_call_order_by_time(struct machine_call *call, const char *term);

/* For rows that reach back before their time, such as intervals: HORIZON_START is then no later
 * than the watermark of this expression, and is missing if that is. */
void machine_call_reach(struct machine_call *call, const char *sql);

/* A select list over `rows`, for COLUMN_CARRIED. Stars are allowed. */
void machine_call_carry(struct machine_call *call, const char *list);

/* Binds an expression over `rows` and never computes it, so that its errors come early and have a
 * place. */
void machine_call_check(struct machine_call *call, const char *sql);

/* A view refuses it unless it is `unbounded`. The error points at `token`. */
void machine_call_unbounded(struct machine_call *call, size_t token, const char *reason,
                            const char *fix);

/* For EXPLAIN: what it looks for, and what it keeps. Either may be NULL. */
void machine_call_describe(struct machine_call *call, const char *detail, const char *look_back);

/* Adds a column to the table sightline_found, unless an equal one is there, and gives its name. */
const char *machine_call_column(struct machine_call *call, struct slot_column column);

/* Conditions over several rows. Give a condition its operands first, each of which gives a name for
 * use in its SQL, and then that SQL, which can name no other column and hold no subquery. Gives the
 * number that tags its questions. */
const char *machine_call_operand(struct machine_call *call, struct slot_column operand);
size_t machine_call_condition(struct machine_call *call, const char *sql);

/* A table, in parentheses. `finish` is a query over sightline_found, or NULL for all of that. A
 * view runs it on the results of each step apart, so it may use anything that keeps within one
 * turn's records for a key; columns that keep their names keep their watermarks. Put all else in a
 * query around the table, where a view can follow the watermarks through it. */
const char *machine_call_end(struct machine_call *call, const char *finish);
