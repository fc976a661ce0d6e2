/* cameras(), whose rows SHOW CAMERAS gives too. */
#pragma once

#include "base/error.h"

#include <jansson.h>

struct runtime;

enum status camera_listing_register(struct runtime *runtime, struct error *error);

/* As roster_list. */
json_t *camera_listing(const struct runtime *runtime);
