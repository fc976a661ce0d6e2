/* A librdkafka handle with the user's settings, for the source and the sink. */
#pragma once

#include "base/waker.h"
#include "connect/broker.h"

#include <librdkafka/rdkafka.h>

struct kafka_settings {
    struct broker broker;
    int mechanism;
    char *properties_file;
};

/* Those beside broker_options. */
extern const struct option_def kafka_options[];

bool kafka_claims(const char *url);

/* Also checks the file of properties. Free `settings` even after a failure. */
enum status kafka_settings_parse(const char *url, const struct option_list *options,
                                 struct kafka_settings *settings, struct error *error);
void kafka_settings_free(struct kafka_settings *settings);

/* A list ends with one that has no name. */
struct kafka_property {
    const char *name, *value;
    bool fixed; /* a promise of ours rests on it, so the user's file cannot change it */
};

struct kafka_client {
    const struct kafka_settings *settings;
    rd_kafka_t *handle; /* NULL if it is closed */
    rd_kafka_topic_t *topic;
    rd_kafka_queue_t *events; /* errors and reports of delivery; they wake the waker */

    /* What the library has complained of since the owner last cleared these. */
    char cause[512];
    bool hopeless; /* no broker can be reached or logged in to */
};

/* Connects in the background. */
enum status kafka_open(struct kafka_client *client, const struct kafka_settings *settings,
                       rd_kafka_type_t type, const struct kafka_property *properties,
                       const struct waker *waker, struct error *error);
void kafka_close(struct kafka_client *client);

/* Has the queue wake the waker whenever it stops being empty. */
void kafka_watch(rd_kafka_queue_t *queue, const struct waker *waker);

/* Notes errors up to the next other event, which the caller destroys. NULL if there is none. */
rd_kafka_event_t *kafka_next_event(struct kafka_client *client);

/* An error that names the broker and the topic. `verb` is as in "read". The client's own `cause`
 * comes before the one given. */
enum status kafka_fail(const struct kafka_client *client, const char *verb, const char *cause,
                       struct error *error);
