/* DuckDB's own statements, and what streams must do around them. */
#pragma once

#include "stream/run/request.h"

/* What rules must be told of when the statement has ended. */
struct rule_effects {
    bool may_mend;     /* what a rule fails on */
    bool may_redefine; /* what rules were planned for */
};

void note_effects_on_rules(struct rule_effects *effects, const struct tokens *tokens, bool writes);

/* In a script. The shell waits for none. */
void let_rules_catch_up(struct runtime *runtime);

/* Takes the turn itself, if the statement may write. Leaves `*statement` as it is if the rows have
 * gone into a source. */
enum status run_plain(const struct request *request, size_t length, struct rule_effects *effects,
                      struct statement **statement);
