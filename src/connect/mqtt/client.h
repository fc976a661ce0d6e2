/* One connection to an MQTT broker, driven by the caller's thread.
 *
 * libmosquitto queues a message's acknowledgement before it hands the message over. Here nothing
 * that is queued is sent except by mqtt_write, so a source can commit first. */
#pragma once

#include "base/waker.h"
#include "connect/broker.h"

#include <mosquitto.h>

enum {
    MQTT_KEEP_ALIVE_S = 60,
    /* How often mqtt_write should be called for the sake of pings. */
    MQTT_TEND_EVERY_S = 2,
    /* The most messages that are sent and not yet acknowledged, in either direction. */
    MQTT_WINDOW = 256,
};

enum mqtt_version {
    MQTT_5,
    MQTT_3_1_1,
};

struct mqtt_settings {
    struct broker broker;
    int version; /* an mqtt_version */
    char *client_id;
};

/* Those beside broker_options. */
extern const struct option_def mqtt_options[];

bool mqtt_claims(const char *url);

/* Free `settings` even after a failure. */
enum status mqtt_settings_parse(const char *url, const struct option_list *options,
                                struct mqtt_settings *settings, struct error *error);
void mqtt_settings_free(struct mqtt_settings *settings);

/* Gives the settings a random client id, unless they have one. */
enum status mqtt_make_client_id(struct mqtt_settings *settings, struct error *error);

enum mqtt_state {
    MQTT_CLOSED,
    MQTT_DIALLING,
    MQTT_GREETING,
    MQTT_CONNECTED,
};

struct mqtt_client {
    /* The owner sets these. */
    const struct mqtt_settings *settings;
    struct waker *waker;
    uint32_t session_s; /* how long the broker keeps the session; 0 for no session */
    void (*on_connected)(void *context); /* may be NULL, as may the next */
    void (*on_message)(void *context, const struct mosquitto_message *message);
    /* For a publication or a subscription. `refusal` is NULL if the broker took it. */
    void (*on_answer)(void *context, int packet_id, const char *refusal);
    void *context;

    enum mqtt_state state;
    bool session_present;
    bool may_have_more; /* read again before waiting: TLS may hold packets that poll cannot see */
    struct mosquitto *handle;

    bool only_ipv4;
    int64_t deadline_us;
    char cause[256]; /* of a failure, where that says more than the library's code */
};

/* After any failure of these, the client is closed, and the error names the broker. */

/* Works towards MQTT_CONNECTED, for at most about `timeout_us`. Fails if the whole has taken 10
 * seconds. Messages may come with the broker's greeting. */
enum status mqtt_connect_step(struct mqtt_client *client, int64_t timeout_us, struct error *error);

/* What to poll the socket for: something to read, and room for what is queued. */
int mqtt_events(const struct mqtt_client *client);

/* Reads a packet, if one has come. */
enum status mqtt_read(struct mqtt_client *client, struct error *error);

/* Sends what is queued, and a ping if one is due. */
enum status mqtt_write(struct mqtt_client *client, struct error *error);

/* Fails with the library's `code`, or with `cause` if that is not NULL. */
enum status mqtt_fail(struct mqtt_client *client, int code, const char *cause, struct error *error);

/* With `politely`, sends what is queued and a farewell. */
void mqtt_close(struct mqtt_client *client, bool politely);
