/* What PostGIS's users write, and DuckDB's binder cannot be taught:
 *
 * - ST_Transform(ST_SetSRID(shape, 4326), 3857). The SRID is taken from the text of the inner call.
 *   One in a type would be lost when it is stored.
 * - ST_SRID(shape), which is found in the same way, or else in the name of the shape's type.
 * - ST_Transform(shape, from, to, true), with DuckDB's always_xy, which is our only order.
 * - ST_GeomFromWKB(blob, srid).
 * - GEOGRAPHY(POINT, 4326) and GEOMETRY(POINT, 4326). A type of ours can have no modifiers, and
 *   DuckDB's takes only the name of a coordinate system. */
#pragma once

#include "sql/expansion.h"
#include "sql/tokenizer.h"

/* NULL unless one of those starts there. Its first argument is all that is in the parentheses. */
const struct expansion *geography_syntax_at(const struct tokens *tokens, size_t index);

/* For a source's list of columns, which is not rewritten: blanks those modifiers out. */
enum status geography_drop_modifiers(char *columns, struct error *error);
