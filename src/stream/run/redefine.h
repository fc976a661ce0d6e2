/* Changing a source, view, sink or rule while it keeps its rows and its place. ALTER ... SET,
 * RESET and FROM write the CREATE statement anew, and then do as CREATE OR REPLACE does. All of
 * this needs the turn. */
#pragma once

#include "stream/run/difference.h"

struct redefinition {
    const struct request *request; /* a CREATE */
    struct object object;
    struct difference difference;
    struct definition definition; /* what it is to become */

    /* What it takes, as the check finds. */
    const char *effect; /* in words for the user, or NULL */
    bool is_refused;    /* the check has failed for a reason that no other change could remove */
    bool reopens;       /* a source's reader starts again */
    bool remakes;       /* another object takes its place */
    bool loses_history; /* a view has rows that its input could not give again */
};

/* Finds what would change, and refuses what cannot. It changes nothing. Free the redefinition
 * whatever the outcome. */
enum status redefinition_plan(const struct request *request, struct object object,
                              struct redefinition *plan);
void redefinition_free(struct redefinition *plan);

/* CREATE OR REPLACE, of something that exists. */
enum status run_replace(const struct request *request, struct object object);

/* ALTER ... SET, RESET and FROM. */
enum status run_set(const struct request *request, struct object object);

/* ALTER SOURCE ... RELOAD. */
enum status reload_source(const struct request *request, struct relation *source);

/* ---- For each kind ---- */

enum status check_source_change(struct redefinition *plan);
enum status change_source(struct redefinition *plan);
enum status check_view_change(struct redefinition *plan);
enum status change_view(struct redefinition *plan);
enum status check_sink_change(struct redefinition *plan);
enum status change_sink(struct redefinition *plan);
enum status check_rule_change(struct redefinition *plan);
enum status change_rule(struct redefinition *plan);

/* "cannot change the `part` of the source s: `reason`". */
enum status refuse_change(struct redefinition *plan, const char *part, const char *reason);

/* For a source or view with such a time column. */
enum status check_retention_change(struct redefinition *plan, enum time_kind time_kind,
                                   bool in_place);

/* A sketch's periods are all that is left of rows that retention has deleted, so it is then not
 * computed anew. Any other view passes. With the lock. */
enum status check_sketch_loses_nothing(const struct streams *streams, const struct relation *view,
                                       struct error *error);
