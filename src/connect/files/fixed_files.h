/* Files of AIS and GPX. Their source reads no other format, so that is found before it starts. */
#pragma once

#include "connect/files/file_source.h"

/* For a source without the option `format`. Leaves it as it is, unless the stored position, the
 * names of the files or else the first bytes show one of these formats. */
enum status fixed_format_find(struct file_source *source, struct error *error);

/* Adds it to a position if it is one of these, since the files may be gone by the next start. False
 * when out of memory. */
bool fixed_format_save(enum input_format format, json_t *position);
