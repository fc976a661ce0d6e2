#include "stream/plan/hash.h"

#include <sodium.h>
#include <string.h>

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length)
{
    unsigned char key[crypto_shorthash_KEYBYTES] = {0};
    unsigned char digest[crypto_shorthash_BYTES];
    for (size_t i = 0; i < sizeof hash; i++)
        key[i] = (unsigned char)(hash >> 8 * i);
    crypto_shorthash(digest, bytes, length, key);
    for (size_t i = 0; i < sizeof digest; i++)
        hash = hash << 8 | digest[i];
    return hash;
}

uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text ? text : "", text ? strlen(text) : 0);
}

uint64_t hash_number(uint64_t hash, uint64_t number)
{
    unsigned char bytes[sizeof number];
    for (size_t i = 0; i < sizeof number; i++)
        bytes[i] = (unsigned char)(number >> 8 * i);
    return hash_bytes(hash, bytes, sizeof bytes);
}
