/* DuckDB's statements that would write to what streams own or rely on. */
#pragma once

#include "sql/write_target.h"
#include "stream/run/request.h"

/* Refuses those that would break a stream. If the statement adds rows to a source, that is
 * `*source`; otherwise it is NULL, and the statement is DuckDB's to run. */
enum status guard_write(const struct request *request, const struct write_target *target,
                        struct relation **source);

/* INSERT INTO source, and COPY source FROM. */
enum status run_insert(const struct request *request, const struct write_target *target,
                       struct relation *source);
