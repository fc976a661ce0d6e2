/* Memory that is freed all at once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct arena;

/* NULL when out of memory, here and below. */
struct arena *arena_create(void);

/* Zeroed, and not NULL for a count of 0. */
void *arena_alloc(struct arena *arena, size_t count, size_t size);

/* Calls `release` on `thing` when the arena goes, latest first; or at once, if this fails. */
void *arena_adopt(struct arena *arena, void *thing, void (*release)(void *thing));

void arena_free(struct arena *arena);
