#include "connect/mqtt/session.h"

#include <jansson.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

enum {
    PRINT_SIZE = sizeof(uint64_t),
    BASE64 = sodium_base64_VARIANT_ORIGINAL,
};

/* A print is only ever compared and copied as bytes, so what is stored has no byte order. */
uint64_t mqtt_print(const struct mosquitto_message *message)
{
    const unsigned char packet_id[] = {message->mid >> 8, message->mid & 0xFF};
    unsigned char hash[crypto_generichash_BYTES_MIN];
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, sizeof hash);
    crypto_generichash_update(&state, packet_id, sizeof packet_id);
    crypto_generichash_update(&state, (const unsigned char *)message->topic,
                              strlen(message->topic) + 1);
    crypto_generichash_update(&state, message->payload, (size_t)message->payloadlen);
    crypto_generichash_final(&state, hash, sizeof hash);
    uint64_t print;
    memcpy(&print, hash, sizeof print);
    return print;
}

static size_t kept_count(const struct mqtt_session *session)
{
    return session->count < MQTT_WINDOW ? session->count : MQTT_WINDOW;
}

void mqtt_session_remember(struct mqtt_session *session, uint64_t print)
{
    session->prints[session->count++ % MQTT_WINDOW] = print;
}

bool mqtt_session_knows(const struct mqtt_session *session, uint64_t print)
{
    for (size_t i = 0; i < kept_count(session); i++)
        if (session->prints[i] == print)
            return true;
    return false;
}

char *mqtt_session_save(const struct mqtt_session *session, const char *client_id, json_t *waiting)
{
    uint64_t oldest_first[MQTT_WINDOW] = {0};
    size_t count = kept_count(session);
    for (size_t i = 0; i < count; i++)
        oldest_first[i] = session->prints[(session->count - count + i) % MQTT_WINDOW];
    char seen[sodium_base64_ENCODED_LEN(sizeof oldest_first, BASE64)];
    sodium_bin2base64(seen, sizeof seen, (const unsigned char *)oldest_first, count * PRINT_SIZE,
                      BASE64);
    json_t *object = json_pack("{s:s, s:b, s:s, s:o*}", "client_id", client_id, "subscribed",
                               session->subscribed, "seen", seen, "waiting", waiting);
    char *position = json_dumps(object, JSON_COMPACT);
    json_decref(object);
    return position;
}

bool mqtt_session_load(struct mqtt_session *session, const char *position, char **client_id)
{
    const char *id = NULL;
    const char *seen = NULL;
    int subscribed = 0;
    size_t size = 0;
    json_t *object = json_loads(position, 0, NULL);
    bool valid = !json_unpack(object, "{s:s, s:b, s:s}", "client_id", &id, "subscribed",
                              &subscribed, "seen", &seen) &&
                 !sodium_base642bin((unsigned char *)session->prints, sizeof session->prints, seen,
                                    strlen(seen), NULL, &size, NULL, BASE64);
    session->subscribed = subscribed;
    session->count = size / PRINT_SIZE;
    free(*client_id);
    *client_id = valid ? strdup(id) : NULL;
    json_decref(object);
    return *client_id != NULL;
}
