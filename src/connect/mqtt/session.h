/* What an MQTT source keeps as its position. After a crash between a commit and its
 * acknowledgement, the broker sends those messages again with their old packet ids, so the last
 * that were committed are remembered. */
#pragma once

#include "connect/mqtt/client.h"

#include <jansson.h>

struct mqtt_session {
    bool subscribed;
    uint64_t prints[MQTT_WINDOW]; /* a ring */
    size_t count;                 /* ever added */
};

/* A hash of the packet id, the topic and the payload. */
uint64_t mqtt_print(const struct mosquitto_message *message);

void mqtt_session_remember(struct mqtt_session *session, uint64_t print);
bool mqtt_session_knows(const struct mqtt_session *session, uint64_t print);

/* For the caller to free; NULL when out of memory. It takes `waiting`, of decoder_save_senders. */
char *mqtt_session_save(const struct mqtt_session *session, const char *client_id, json_t *waiting);

/* Replaces `client_id`. False if the text is not a position. */
bool mqtt_session_load(struct mqtt_session *session, const char *position, char **client_id);
