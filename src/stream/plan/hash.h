/* Fingerprints of plans. They are stored, so they are the same on every machine and must not
 * change. */
#pragma once

#include <stdint.h>

/* Each mixes one more thing into `hash`. A NULL text is an empty one. */
uint64_t hash_text(uint64_t hash, const char *text);
uint64_t hash_number(uint64_t hash, uint64_t number);
