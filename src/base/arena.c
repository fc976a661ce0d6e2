#include "base/arena.h"

#include "base/array.h"

#include <stdlib.h>

struct owned {
    void *thing;
    void (*release)(void *thing);
};

struct arena {
    struct owned *items;
    size_t count, capacity;
};

struct arena *arena_create(void)
{
    return calloc(1, sizeof(struct arena));
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    return arena_adopt(arena, calloc(count ? count : 1, size), free);
}

void *arena_adopt(struct arena *arena, void *thing, void (*release)(void *thing))
{
    if (!thing)
        return NULL;
    if (!ARRAY_RESERVE(arena->items, arena->capacity, arena->count + 1)) {
        release(thing);
        return NULL;
    }
    arena->items[arena->count++] = (struct owned){thing, release};
    return thing;
}

void arena_free(struct arena *arena)
{
    if (!arena)
        return;
    for (size_t i = arena->count; i-- > 0;)
        arena->items[i].release(arena->items[i].thing);
    free(arena->items);
    free(arena);
}
