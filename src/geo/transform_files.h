/* A definition can name a file in many ways: as a grid, a model or +init, in a string, WKT or JSON.
 * So the text is not searched for them. PROJ is given a file system that has no files. */
#pragma once

#include <proj.h>
#include <stdbool.h>

/* Its database, which SQLite reads, stays open. */
bool transform_shut_files(PJ_CONTEXT *context);
