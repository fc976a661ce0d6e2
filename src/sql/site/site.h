/* What users declare about their site: zones, calibrations, concepts and models. Each kind brings a
 * parser and a compiled form. The statements, the storage and the locking are shared:
 *
 *   CREATE [OR REPLACE] noun [IF NOT EXISTS] [name] [ON camera] ...
 *   DROP noun [IF EXISTS] [name] [ON camera]
 *   SHOW plural
 *
 * SQL functions read the compiled form on any thread. Like a table in a join, it is as it was when
 * the row came. */
#pragma once

#include "sql/parser.h"

#include <jansson.h>

enum {
    SITE_MAX_ENTRIES = 100000, /* of one kind */
    SITE_MAX_NAME_BYTES = 255,
};

struct session;
struct site;

/* A name is the same in any letter case, and a camera only as it is spelled. */
struct site_entry {
    char *name;   /* "" if the kind has no names */
    char *camera; /* NULL without ON */
    json_t *body; /* stored, so part of the database format */
};

struct site_kind {
    const char *noun, *plural;   /* as in "zone" */
    const char *usage;           /* of CREATE */
    bool has_name, takes_camera; /* one with no name needs a camera */

    /* From the parser's place, which is after the name and the camera, to the statement's end. Sets
     * `entry->body`. It runs without the turn. The caller puts "noun name: " before an error that
     * is not one of syntax. */
    enum status (*read)(struct session *session, struct parser *parser, struct site_entry *entry);

    /* In place of `read`, where CREATE gives rows: also sets their query, for the caller to free.
     */
    enum status (*read_and_answer)(struct parser *parser, struct site_entry *entry, char **sql);

    /* All of the kind's entries, oldest first; there may be none. It runs before each change is
     * stored, and an error refuses the change. It runs too when a database is opened, so it must
     * not fail for a reason outside the entries, and must check them as untrusted. It copies what
     * it keeps. `before` is the last compiled form or NULL, for what is costly to make again. */
    enum status (*compile)(const struct site_entry *entries, size_t count, const void *before,
                           void **compiled, struct error *error);
    void (*release)(void *compiled);

    /* The query behind SHOW, in plain SQL, for the caller to free. NULL when out of memory. */
    char *(*show)(struct session *session, const void *compiled);

    /* Optional: runs the statement and sets `*ran`, if it is another one of this kind's. It has the
     * turn if its second word is the noun or the plural. */
    enum status (*run_other)(struct session *session, struct parser *parser, bool *ran);

    /* Optional, where more than letter case makes two spellings one name: the one that an entry is
     * stored under, or NULL. */
    const char *(*stored_name)(const void *compiled, const char *name);

    /* Optional: constant text for the hint of a DROP that finds no entry. */
    const char *(*missing_hint)(const void *compiled, const char *name);
};

/* Ends with NULL. */
extern const struct site_kind *const site_kinds[];

/* A compiled form, which stays as it is until it is given back. Take one for a batch, not a row. */
struct site_loan {
    const void *compiled;
    uint64_t version; /* rises with each change to the kind */
    void *keeper;
};

struct site_loan site_borrow(struct site *site, const struct site_kind *kind);
void site_give_back(struct site_loan loan);

/* Adds the entries, in place of any with the same name and camera: all of them or none. It copies
 * them. This and the two that follow need the turn. */
enum status site_put(struct session *session, const struct site_kind *kind,
                     const struct site_entry *entries, size_t count, struct error *error);

/* The entry, or NULL. It is valid until the next change. */
const struct site_entry *site_find(const struct site *site, const struct site_kind *kind,
                                   const char *name, const char *camera);

enum status site_remove(struct session *session, const struct site_kind *kind,
                        const struct site_entry *found, struct error *error);

enum status site_open(struct db *db, struct site **site, struct error *error);
/* Reads the stored entries again, as after IMPORT DATABASE. */
enum status site_reload(struct site *site, struct error *error);
void site_close(struct site *site);
