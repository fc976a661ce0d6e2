#include "base/seal.h"

#include <sodium.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* The stored form is, in base 64, a key and then the secretbox. Each key is used once. */
enum {
    KEY_BYTES = crypto_secretbox_KEYBYTES,
    EXTRA_BYTES = KEY_BYTES + crypto_secretbox_MACBYTES,
    ALPHABET = sodium_base64_VARIANT_ORIGINAL,
};

static const unsigned char nonce[crypto_secretbox_NONCEBYTES];

char *seal_text(const char *text)
{
    size_t length = strlen(text);
    size_t size = sodium_base64_encoded_len(EXTRA_BYTES + length, ALPHABET);
    unsigned char *bytes = sodium_init() < 0 ? NULL : malloc(EXTRA_BYTES + length);
    char *sealed = bytes ? malloc(size) : NULL;
    if (sealed) {
        crypto_secretbox_keygen(bytes);
        crypto_secretbox_easy(bytes + KEY_BYTES, (const unsigned char *)text, length, nonce, bytes);
        sodium_bin2base64(sealed, size, bytes, EXTRA_BYTES + length, ALPHABET);
    }
    free(bytes);
    return sealed;
}

char *unseal_text(const char *sealed)
{
    size_t most = strlen(sealed);
    size_t length = 0;
    unsigned char *bytes = sodium_init() < 0 ? NULL : malloc(most + 1);
    char *text = calloc(most + 1, 1);
    bool opens = bytes && text &&
                 !sodium_base642bin(bytes, most, sealed, most, NULL, &length, NULL, ALPHABET) &&
                 length >= EXTRA_BYTES &&
                 !crypto_secretbox_open_easy((unsigned char *)text, bytes + KEY_BYTES,
                                             length - KEY_BYTES, nonce, bytes);
    free(bytes);
    if (opens)
        return text;
    free(text);
    return NULL;
}
