#include "vision/link/host_lookup.h"

#include "base/background.h"
#include "base/clock.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Threads that were left waiting for a name server, and those still waited for. */
    MAX_LOOKUPS = 512,
};

struct lookup {
    atomic_int owners;
    atomic_bool done;
    int result;
    char host[];
};

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): they outlive any database
static atomic_int lookup_count;

static int resolve(const char *host, int flags)
{
    struct addrinfo *found = NULL;
    int result = getaddrinfo(
        host, NULL, &(struct addrinfo){.ai_flags = flags, .ai_socktype = SOCK_STREAM}, &found);
    if (result == 0)
        freeaddrinfo(found);
    return result;
}

bool host_is_number(const char *host)
{
    return resolve(host, AI_NUMERICHOST) == 0;
}

static void release(struct lookup *lookup)
{
    if (atomic_fetch_sub(&lookup->owners, 1) == 1)
        free(lookup);
}

static void *run(void *context)
{
    struct lookup *lookup = context;
    lookup->result = resolve(lookup->host, 0);
    atomic_store(&lookup->done, true);
    release(lookup);
    atomic_fetch_sub(&lookup_count, 1);
    return NULL;
}

static struct lookup *start(const char *host)
{
    size_t size = strlen(host) + 1;
    struct lookup *lookup =
        atomic_fetch_add(&lookup_count, 1) < MAX_LOOKUPS ? calloc(1, sizeof *lookup + size) : NULL;
    if (lookup) {
        memcpy(lookup->host, host, size);
        atomic_init(&lookup->owners, 2);
    }
    pthread_t thread;
    struct error ignored;
    if (lookup && background_start(&thread, run, lookup, &ignored) == STATUS_OK) {
        pthread_detach(thread);
        return lookup;
    }
    atomic_fetch_sub(&lookup_count, 1);
    free(lookup);
    return NULL;
}

bool host_lookup(const char *host, int64_t deadline_us, const atomic_bool *stopping,
                 struct fault *fault)
{
    if (host_is_number(host))
        return true;
    struct lookup *lookup = start(host);
    if (!lookup)
        return fault_set(fault, FAULT_DOWN, "too many names are being looked up");
    while (!atomic_load(&lookup->done) && !atomic_load(stopping) &&
           clock_monotonic_us() < deadline_us)
        clock_sleep_us(SECOND_US / 100);
    bool done = atomic_load(&lookup->done);
    int result = done ? lookup->result : EAI_AGAIN;
    release(lookup);
    return result == 0 || fault_set(fault, FAULT_DOWN, "cannot find the host %.150s: %s", host,
                                    done ? gai_strerror(result) : "no answer came");
}
