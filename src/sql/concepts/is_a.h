/* is_a(label, concept), and what the rewriter makes of it where the concept has conditions:
 *
 *   sightline_is_a(label, concept, ['condition', ...], [its value, ...])
 *
 * Views store this. It judges by the concepts as they are now, and knows a condition by its text,
 * so it fails if it needs one that it was not given. With the same lists,
 *
 *   sightline_concepts_of(label, ['condition', ...], [its value, ...])
 *
 * names the concepts that a row is, its label's own first, and warns if it had to leave one out. */
#pragma once

#include "db/db.h"

struct site;

/* Must outlive the database. Zero `warned_version` to start. */
struct concept_host {
    struct site *site;
    _Atomic uint64_t warned_version;
};

enum status is_a_register(struct db *db, struct concept_host *host, struct error *error);
