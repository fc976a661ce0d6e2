/* The named predicates on operands, each by the quickest way that their shapes allow. */
#pragma once

#include "geo/operand.h"
#include "geo/topology.h"

/* Refuses an invalid shape, even where its bounds would decide. */
enum status operands_test(struct geo_context *context, const struct topology_predicate *predicate,
                          struct operand *a, struct operand *b, bool *holds, struct error *error);

/* Holds both, as valid shapes. */
enum status operands_hold(struct geo_context *context, struct operand *a, struct operand *b,
                          struct error *error);
