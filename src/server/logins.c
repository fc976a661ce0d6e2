/* A cookie is a random id, not the token: a browser sends it to every port of the host, and it must
 * be possible to end it alone. They are kept in memory, so a restart signs everyone out. */
#include "server/internal.h"

#include <math.h>
#include <netinet/in.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_LOGINS = 1024,
    MAX_LOGINS_OF_TOKEN = 64,
    CLIENT_SLOTS = 256,
    MAX_FAILURES = 40,
    FORGIVEN_AFTER_S = 10, /* for each failure */
};

struct login {
    struct caller caller;
    double made_s, used_s;
};

struct logins {
    pthread_mutex_t lock;
    struct login items[MAX_LOGINS];
    size_t count;
    /* When each client's failures will all be forgiven. Clients may share a slot. */
    double forgiven_s[CLIENT_SLOTS];
    unsigned char key[crypto_shorthash_KEYBYTES];
};

struct logins *logins_new(void)
{
    struct logins *logins = calloc(1, sizeof *logins);
    if (logins) {
        pthread_mutex_init(&logins->lock, NULL);
        crypto_shorthash_keygen(logins->key);
    }
    return logins;
}

void logins_free(struct logins *logins)
{
    if (!logins)
        return;
    pthread_mutex_destroy(&logins->lock);
    sodium_memzero(logins, sizeof *logins);
    free(logins);
}

/* A token that signs in again and again pushes out its own cookies, not those of others. */
static struct login *find_room(struct logins *logins, const struct caller *caller)
{
    struct login *oldest = logins->items, *oldest_own = NULL;
    size_t own = 0;
    for (struct login *one = logins->items; one < logins->items + logins->count; one++) {
        oldest = one->used_s < oldest->used_s ? one : oldest;
        if (caller_is(&one->caller, caller)) {
            oldest_own = !oldest_own || one->used_s < oldest_own->used_s ? one : oldest_own;
            own++;
        }
    }
    if (oldest_own && own >= MAX_LOGINS_OF_TOKEN)
        return oldest_own;
    return logins->count < MAX_LOGINS ? &logins->items[logins->count++] : oldest;
}

void logins_add(struct logins *logins, struct caller *caller)
{
    server_make_id(caller->cookie);
    pthread_mutex_lock(&logins->lock);
    *find_room(logins, caller) = (struct login){*caller, server_clock_s(), server_clock_s()};
    pthread_mutex_unlock(&logins->lock);
}

static struct login *find(struct logins *logins, const struct caller *caller)
{
    for (size_t i = 0; *caller->cookie && i < logins->count; i++)
        if (sodium_memcmp(logins->items[i].caller.cookie, caller->cookie, ID_BYTES) == 0)
            return &logins->items[i];
    return NULL;
}

bool logins_find(struct logins *logins, struct caller *caller)
{
    double now_s = server_clock_s();
    pthread_mutex_lock(&logins->lock);
    struct login *login = find(logins, caller);
    bool is_good = login && now_s - login->made_s < LOGIN_SECONDS;
    if (is_good) {
        memcpy(caller->token, login->caller.token, sizeof caller->token);
        login->used_s = now_s;
    }
    pthread_mutex_unlock(&logins->lock);
    return is_good;
}

void logins_remove(struct logins *logins, const struct caller *caller)
{
    pthread_mutex_lock(&logins->lock);
    struct login *login = find(logins, caller);
    if (login) {
        *login = logins->items[--logins->count];
        sodium_memzero(&logins->items[logins->count], sizeof *login);
    }
    pthread_mutex_unlock(&logins->lock);
}

static size_t slot_of(const struct logins *logins, const struct sockaddr *client)
{
    const void *bytes = &((const struct sockaddr_in *)client)->sin_addr;
    size_t length = client->sa_family == AF_INET ? sizeof(struct in_addr) : 0;
    if (client->sa_family == AF_INET6) {
        const struct in6_addr *address = &((const struct sockaddr_in6 *)client)->sin6_addr;
        bytes = address;
        /* A machine may use any address of its /64. */
        length = IN6_IS_ADDR_V4MAPPED(address) ? sizeof *address : sizeof *address / 2;
    }
    unsigned char hash[crypto_shorthash_BYTES];
    crypto_shorthash(hash, bytes, length, logins->key);
    return hash[0] % CLIENT_SLOTS;
}

int logins_count_failure(struct logins *logins, const struct sockaddr *client)
{
    double now_s = server_clock_s();
    double *forgiven_s = &logins->forgiven_s[slot_of(logins, client)];
    pthread_mutex_lock(&logins->lock);
    double failures = fmin(fmax(*forgiven_s - now_s, 0) / FORGIVEN_AFTER_S + 1, MAX_FAILURES);
    *forgiven_s = now_s + failures * FORGIVEN_AFTER_S;
    pthread_mutex_unlock(&logins->lock);
    return (int)ceil(failures);
}
