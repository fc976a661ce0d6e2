/* One statement of a deploy script, and what it would do to the database as that is now. */
#pragma once

#include "stream/run/difference.h"

enum action {
    ACTION_UNCHANGED,
    ACTION_KEPT, /* it exists, and was not compared */
    ACTION_CREATED,
    ACTION_ALTERED,
    ACTION_REPLACED,
    ACTION_DROPPED,
    ACTION_RELOADED,
    ACTION_SET,
};

/* How a step is carried out. */
enum means {
    MEANS_AS_WRITTEN,
    MEANS_OR_REPLACE,
    MEANS_REFILL, /* a table gets the rows of its query */
};

struct step {
    size_t start; /* in the script */
    struct parsed statement;

    /* Planning sets the rest, and the first two before it can fail for what the database lacks. */
    const char *kind; /* as in "materialized view" */
    char *name;
    enum action action;
    enum means means;
    struct text detail;
    bool is_refused; /* the failure is a refusal, which no earlier step could undo */
    bool stirs;      /* what reads it may now give other rows */
    bool reopens;    /* a source starts with its list as it then is */
};

struct deployment {
    struct runtime *runtime;
    struct error *error; /* its positions are in the step's own text */
    bool dry_run, loses_history;
    struct step *steps;
    size_t count, capacity;
};

static inline bool step_changes(const struct step *step)
{
    return step->action > ACTION_KEPT;
}

static inline struct request step_request(const struct deployment *deployment,
                                          const struct step *step)
{
    return (struct request){deployment->runtime, &step->statement.tokens, &step->statement.command,
                            deployment->error};
}

/* Copies the name. */
enum status step_identify(struct step *step, const char *kind, const char *name,
                          struct error *error);

/* Gives STATUS_SQL. */
enum status step_refuse(struct step *step, struct error *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Sources, materialized views, sinks and rules. */
enum status plan_stream_step(const struct deployment *deployment, struct step *step);

/* Zones and the rest of the site. Leaves the kind NULL if the statement is none of those. */
enum status plan_site_step(const struct deployment *deployment, struct step *step);

/* DuckDB's own statements, of which it refuses those that cannot be applied twice. */
enum status plan_plain_step(const struct deployment *deployment, struct step *step);
enum status refill_table(const struct deployment *deployment, const struct step *step);
