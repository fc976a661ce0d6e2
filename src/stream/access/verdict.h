/* Holds what a statement needs, and all that it leads to, against a role. */
#pragma once

#include "stream/access/atlas.h"

/* Fails with STATUS_DENIED, or with STATUS_SQL for a name that is not known. */
enum status judge(const struct atlas *atlas, enum role role, struct db *db,
                  const struct needs *needs, struct error *error);

/* Whether an entry that a source's query reads has credentials, in its rows or by its names. */
enum status holds_credentials(const struct atlas *atlas, struct db *db,
                              const struct atlas_entry *entry, bool *found, struct error *error);

/* Views and rules run with all rights. So this refuses an admin's definition that would give those
 * to one that a writer made. `lists_cameras` is for the query of a source. */
enum status judge_effect_on_writers(const struct atlas *atlas, const struct needs *needs,
                                    bool lists_cameras, struct error *error);
