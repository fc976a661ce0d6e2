/* DuckDB has no hook for its allocations, and builds some values with no regard to its memory limit
 * or to interrupts. So the command stands in for the functions that it allocates with. A library
 * must not do that to its host. Sanitizers stand in for the same ones. */
#include "sightline.h"

#if defined(__linux__) && defined(__LP64__) && !defined(__SANITIZE_ADDRESS__) &&                   \
    !defined(__SANITIZE_THREAD__)

#include <dlfcn.h>
#include <stdatomic.h>

#define DEFAULT_ALLOCATE "_ZN6duckdb9Allocator15DefaultAllocateEPNS_20PrivateAllocatorDataEm"
#define DEFAULT_REALLOCATE "_ZN6duckdb9Allocator17DefaultReallocateEPNS_20PrivateAllocatorDataEPhmm"
#define STANDS_IN_FOR(symbol) __asm__(symbol) __attribute__((visibility("default")))

void *new_object(size_t bytes) STANDS_IN_FOR("_Znwm");
void *new_array(size_t bytes) STANDS_IN_FOR("_Znam");
void *allocate(void *owner, size_t bytes) STANDS_IN_FOR(DEFAULT_ALLOCATE);
void *reallocate(void *owner, void *old, size_t old_bytes, size_t bytes)
    STANDS_IN_FOR(DEFAULT_REALLOCATE);

/* Libraries allocate before main. */
static void *original(void *_Atomic *kept, const char *symbol)
{
    void *function = atomic_load_explicit(kept, memory_order_relaxed);
    if (!function) {
        function = dlsym(RTLD_NEXT, symbol);
        atomic_store_explicit(kept, function, memory_order_relaxed);
    }
    return function;
}

/* Each of the originals throws, or has its caller throw, for a size that no system has. */
static size_t size_to_ask(size_t bytes)
{
    return bytes < SIGHTLINE_LARGE_ALLOCATION || sightline_may_allocate(bytes) ? bytes
                                                                               : SIZE_MAX / 2;
}

void *new_object(size_t bytes)
{
    static void *_Atomic kept;
    return ((void *(*)(size_t))original(&kept, "_Znwm"))(size_to_ask(bytes));
}

void *new_array(size_t bytes)
{
    static void *_Atomic kept;
    return ((void *(*)(size_t))original(&kept, "_Znam"))(size_to_ask(bytes));
}

void *allocate(void *owner, size_t bytes)
{
    static void *_Atomic kept;
    return ((void *(*)(void *, size_t))original(&kept, DEFAULT_ALLOCATE))(owner,
                                                                          size_to_ask(bytes));
}

void *reallocate(void *owner, void *old, size_t old_bytes, size_t bytes)
{
    static void *_Atomic kept;
    return ((void *(*)(void *, void *, size_t, size_t))original(&kept, DEFAULT_REALLOCATE))(
        owner, old, old_bytes, size_to_ask(bytes));
}

#endif
