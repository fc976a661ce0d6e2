/* One of our statements on its way to being run, and what their handlers share. They run with
 * the turn. */
#pragma once

#include "sql/command.h"
#include "stream/run/runtime.h"

struct request {
    struct runtime *runtime;
    const struct tokens *tokens;
    const struct command *command;
    struct error *error;
};

/* A source, view, sink or rule. All NULL if there is none. A session may keep this
 * without the lock for as long as it has the turn. */
struct object {
    const struct definition *definition;
    struct relation *relation; /* NULL for a sink or a rule */
};

/* As in "materialized view". */
const char *object_noun(const struct definition *definition);

enum status is_our_catalog(struct runtime *runtime, const char *name, bool *ours,
                           struct error *error);

/* Whether `name`, in the user's session as it is now, is in the schema `schema` of our database. */
enum status name_is_in(struct runtime *runtime, const struct qualified_name *name,
                       const char *schema, bool *inside, struct error *error);

/* Whether the user has a temporary table or view of that name. */
enum status is_temporary(struct runtime *runtime, const char *name, bool *temporary,
                         struct error *error);

/* "table" or "view" if an unqualified name is taken by one, else empty. The caller frees it. */
enum status find_table_kind(struct runtime *runtime, const char *name, char **kind,
                            struct error *error);

/* By its plain name, in any letter case. */
struct object runtime_find(struct runtime *runtime, const char *name);

/* By a name in one of DuckDB's statements, where another table may come first. */
enum status runtime_resolve(struct runtime *runtime, const struct qualified_name *name,
                            struct object *object, struct error *error);

/* Refuses a name that is qualified with anything but main and our database. */
enum status request_look_up(const struct request *request, const struct qualified_name *name,
                            struct object *object);

/* The object that the command names, which must exist and be of the command's kind. */
enum status request_find(const struct request *request, struct object *object);

/* Points the error at a token, and gives its status. */
enum status request_blame(const struct request *request, size_t token);

/* A part of the statement's text, for the caller to free. NULL when out of memory. */
char *request_copy(const struct request *request, struct span span);

/* Refuses SQL that would mean something else on the engine's connection, which has none of the
 * user's temporary tables and starts in main. `what` is as in "a rule". */
enum status request_check_meaning(const struct request *request, const char *what);

/* The command's query as plain DuckDB SQL, for the caller to free. It has been bound on the user's
 * connection, and means the same on any other. */
enum status request_bind_query(const struct request *request, char **sql);

/* Gives `status`, with any position in the command's query moved to the statement's text. */
enum status request_place_in_query(const struct request *request, enum status status);

/* Runs `before`, a part of the statement and `after` as one statement, on the user's connection.
 * An error in the part points at the user's text. */
enum status request_run_around(const struct request *request, const char *before, struct span part,
                               const char *after);

/* The handlers, each in the file of its name. */
enum status run_create(const struct request *request);
enum status run_drop(const struct request *request);
enum status run_alter(const struct request *request); /* and REFRESH */

/* CREATE RULE, for a name that is free, and ALTER RULE. Both are in rule.c. */
enum status create_rule(const struct request *request, struct definition *rule);
enum status alter_rule(const struct request *request, const struct definition *rule);

/* The parts of create_rule. The first sets the parent; the next two need the lock. */
enum status check_rule(const struct request *request, struct definition *rule);
enum status store_rule(const struct request *request, struct definition *rule);
enum status store_own_sink(struct runtime *runtime, const struct definition *rule,
                           struct error *error);

/* Gives `status`, with any position in the rule's own text moved to the statement's. */
enum status place_in_rule(const struct request *request, enum status status);

/* What a CREATE says, with its paths made absolute and its query bound. Free the definition
 * whatever the outcome. */
enum status request_define(const struct request *request, struct definition *definition);

/* The source or materialized view that a new sink or rule reads. */
enum status request_find_input(const struct request *request, struct relation **input);

/* The sink of a rule that notifies, or NULL. With the lock. */
const struct definition *sink_of_rule(const struct streams *streams, int64_t rule);

/* Drops a source that nothing reads yet, whose creation could not be finished. */
void drop_new_source(struct runtime *runtime, struct relation *source);

/* SHOW, DESCRIBE and EXPLAIN give a query for their rows, which the caller frees. It is NULL for a
 * DESCRIBE that is DuckDB's. */
enum status run_show(const struct request *request, char **sql);
enum status run_show_cameras(const struct request *request, char **sql);
enum status run_describe(const struct request *request, char **sql);

/* So do these. The first needs no turn, and the second is in deploy/. */
enum status run_backup(const struct request *request, char **sql);
enum status run_deploy(const struct request *request, char **sql);

/* Sets `runtime->catalog`. */
enum status runtime_find_catalog(struct runtime *runtime, struct error *error);
