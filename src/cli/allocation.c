/* DuckDB has no hook for its allocations, and builds some values with no regard to its memory limit
 * or to interrupts. So the command stands in for the functions that it allocates with. A library
 * must not do that to its host. Sanitizers stand in for the same ones. */
#include "sightline.h"

#if defined(__linux__) && defined(__LP64__) && !defined(__SANITIZE_ADDRESS__) &&                   \
    !defined(__SANITIZE_THREAD__)

#include <dlfcn.h>
#include <stdatomic.h>

#define STANDS_IN_FOR(symbol) __asm__(symbol) __attribute__((visibility("default")))

void *new_object(size_t bytes) STANDS_IN_FOR("_Znwm");
void *new_array(size_t bytes) STANDS_IN_FOR("_Znam");
void *allocate(size_t bytes) STANDS_IN_FOR("duckdb_je_malloc");
void *reallocate(void *old, size_t bytes) STANDS_IN_FOR("duckdb_je_realloc");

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

static bool is_refused(size_t bytes)
{
    return bytes >= SIGHTLINE_LARGE_ALLOCATION && !sightline_may_allocate(bytes);
}

/* C++'s own throws std::bad_alloc for a size that no system has. */
static size_t size_to_ask(size_t bytes)
{
    return is_refused(bytes) ? SIZE_MAX / 2 : bytes;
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

void *allocate(size_t bytes)
{
    static void *_Atomic kept;
    return is_refused(bytes) ? NULL
                             : ((void *(*)(size_t))original(&kept, "duckdb_je_malloc"))(bytes);
}

void *reallocate(void *old, size_t bytes)
{
    static void *_Atomic kept;
    return is_refused(bytes)
               ? NULL
               : ((void *(*)(void *, size_t))original(&kept, "duckdb_je_realloc"))(old, bytes);
}

#endif
