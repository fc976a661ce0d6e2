#include "connect/kafka/client.h"

#include "base/files.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PROPERTIES_SIZE = 1 << 20,
    MAX_TOPIC_LENGTH = 249,
    REASON_SIZE = 512,
};

static const char *const mechanisms[] = {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", NULL};

const struct option_def kafka_options[] = {
    {.name = "mechanism",
     .type = OPTION_CHOICE,
     .offset = offsetof(struct kafka_settings, mechanism),
     .choices = mechanisms},
    {.name = "properties_file",
     .type = OPTION_TEXT,
     .offset = offsetof(struct kafka_settings, properties_file)},
    {0},
};

bool kafka_claims(const char *url)
{
    return url_has_scheme(url, "kafka") || url_has_scheme(url, "kafkas");
}

/* ---- Properties ---- */

/* Passes over those that have no value. */
static enum status set_all(rd_kafka_conf_t *conf, const struct kafka_property *properties,
                           bool fixed, struct error *error)
{
    char reason[REASON_SIZE];
    for (; properties->name; properties++)
        if (properties->value && properties->fixed == fixed &&
            rd_kafka_conf_set(conf, properties->name, properties->value, reason, sizeof reason))
            return error_set(error, STATUS_INVALID, "librdkafka: %s", reason);
    return STATUS_OK;
}

static enum status set_login(rd_kafka_conf_t *conf, const struct kafka_settings *settings,
                             struct error *error)
{
    static const char *const protocols[2][2] = {{"plaintext", "ssl"},
                                                {"sasl_plaintext", "sasl_ssl"}};
    const struct broker *broker = &settings->broker;
    const struct kafka_property login[] = {
        {.name = "bootstrap.servers", .value = broker->url.endpoint},
        {.name = "client.id", .value = "sightline"},
        {.name = "enable.metrics.push", .value = "false"},
        {.name = "security.protocol", .value = protocols[broker->user != NULL][broker->uses_tls]},
        {.name = "sasl.mechanism", .value = broker->user ? mechanisms[settings->mechanism] : NULL},
        {.name = "sasl.username", .value = broker->user},
        {.name = "sasl.password", .value = broker->password},
        {.name = "ssl.ca.location", .value = broker_certificates(broker)},
        {.name = "ssl.certificate.location", .value = broker->cert_file},
        {.name = "ssl.key.location", .value = broker->key_file},
        {0},
    };
    return set_all(conf, login, false, error);
}

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
        text[--length] = '\0';
    return text;
}

/* Gives what is wrong with the line, in words that quote none of it: it may hold a password. */
static const char *set_line(rd_kafka_conf_t *conf, char *line)
{
    char reason[REASON_SIZE];
    char *equals = strchr(line, '=');
    if (!*line || *line == '#')
        return NULL;
    if (!equals)
        return "it is not name=value";
    *equals = '\0';
    rd_kafka_conf_res_t result =
        rd_kafka_conf_set(conf, trim(line), trim(equals + 1), reason, sizeof reason);
    if (result == RD_KAFKA_CONF_UNKNOWN)
        return "librdkafka has no such property";
    return result == RD_KAFKA_CONF_OK ? NULL : "librdkafka does not take this setting";
}

static enum status set_file(rd_kafka_conf_t *conf, const char *path, struct error *error)
{
    char *text = NULL;
    size_t size = 0;
    enum status status =
        path ? file_read(path, MAX_PROPERTIES_SIZE, &text, &size, error) : STATUS_OK;
    char *rest = text;
    for (int number = 1; !status && rest; number++) {
        const char *fault = set_line(conf, trim(strsep(&rest, "\n")));
        if (fault)
            status = error_set(error, STATUS_INVALID, "%s:%d: %s", path, number, fault);
    }
    free(text);
    return status;
}

static enum status check_topic(const char *topic, struct error *error)
{
    size_t length =
        strspn(topic, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
    if (topic[length] || length > MAX_TOPIC_LENGTH)
        return error_set(error, STATUS_INVALID,
                         "a Kafka topic's name is at most %d letters, digits, dots, hyphens and "
                         "underscores",
                         MAX_TOPIC_LENGTH);
    return STATUS_OK;
}

enum status kafka_settings_parse(const char *url, const struct option_list *options,
                                 struct kafka_settings *settings, struct error *error)
{
    *settings = (struct kafka_settings){0};
    const struct broker *broker = &settings->broker;
    enum status status =
        broker_parse(url, 9092, url_has_scheme(url, "kafkas"), options, &settings->broker, error);
    if (!status)
        status = options_take(kafka_options, options, settings, error);
    if (!status)
        status = check_topic(broker->url.path, error);
    if (status)
        return status;
    if (!broker->user && option_list_get(options, "mechanism"))
        return error_set(error, STATUS_INVALID, "mechanism needs a user");
    if (broker->user && !broker->password && !settings->properties_file)
        return error_set(error, STATUS_INVALID, "in Kafka, a user needs a password");
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    status = set_file(conf, settings->properties_file, error);
    rd_kafka_conf_destroy(conf);
    return status;
}

void kafka_settings_free(struct kafka_settings *settings)
{
    broker_free(&settings->broker);
    options_free(kafka_options, settings);
}

/* ---- The handle ---- */

enum status kafka_fail(const struct kafka_client *client, const char *verb, const char *cause,
                       struct error *error)
{
    const struct url *url = &client->settings->broker.url;
    return error_set(error, STATUS_IO, "cannot %s the Kafka topic %s at %s: %s", verb, url->path,
                     url->endpoint, client->cause[0] ? client->cause : cause);
}

static enum status configure(rd_kafka_conf_t *conf, const struct kafka_settings *settings,
                             const struct kafka_property *properties, struct error *error)
{
    rd_kafka_conf_set_log_cb(conf, NULL);
    rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_ERROR | RD_KAFKA_EVENT_DR);
    enum status status = set_login(conf, settings, error);
    if (!status)
        status = set_all(conf, properties, false, error);
    if (!status)
        status = set_file(conf, settings->properties_file, error);
    return status ? status : set_all(conf, properties, true, error);
}

enum status kafka_open(struct kafka_client *client, const struct kafka_settings *settings,
                       rd_kafka_type_t type, const struct kafka_property *properties,
                       const struct waker *waker, struct error *error)
{
    *client = (struct kafka_client){.settings = settings};
    char reason[REASON_SIZE] = "";
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    enum status status = configure(conf, settings, properties, error);
    client->handle = status ? NULL : rd_kafka_new(type, conf, reason, sizeof reason);
    if (!client->handle) {
        rd_kafka_conf_destroy(conf);
        return status ? status : kafka_fail(client, "use", reason, error);
    }
    client->events = rd_kafka_queue_get_main(client->handle);
    kafka_watch(client->events, waker);
    client->topic = rd_kafka_topic_new(client->handle, settings->broker.url.path, NULL);
    if (!client->topic) {
        status = kafka_fail(client, "use", rd_kafka_err2str(rd_kafka_last_error()), error);
        kafka_close(client);
    }
    return status;
}

void kafka_close(struct kafka_client *client)
{
    if (!client->handle)
        return;
    if (client->topic)
        rd_kafka_topic_destroy(client->topic);
    rd_kafka_queue_destroy(client->events);
    rd_kafka_destroy(client->handle);
    *client = (struct kafka_client){.settings = client->settings};
}

void kafka_watch(rd_kafka_queue_t *queue, const struct waker *waker)
{
    rd_kafka_queue_io_event_enable(queue, waker->write_end, "", 1);
}

/* The first error says why; those that follow only say that all brokers are down. Its time, as in
 * "(after 2ms in state CONNECT)", is cut off, or the same trouble would look new at each try. */
static void note_error(struct kafka_client *client, rd_kafka_event_t *event)
{
    rd_kafka_resp_err_t code = rd_kafka_event_error(event);
    if (!client->cause[0]) {
        snprintf(client->cause, sizeof client->cause, "%s", rd_kafka_event_error_string(event));
        char *timing = strstr(client->cause, " (after ");
        if (timing)
            *timing = '\0';
    }
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || code == RD_KAFKA_RESP_ERR__AUTHENTICATION ||
        rd_kafka_event_error_is_fatal(event))
        client->hopeless = true;
}

rd_kafka_event_t *kafka_next_event(struct kafka_client *client)
{
    rd_kafka_event_t *event = NULL;
    while ((event = rd_kafka_queue_poll(client->events, 0)) &&
           rd_kafka_event_type(event) == RD_KAFKA_EVENT_ERROR) {
        note_error(client, event);
        rd_kafka_event_destroy(event);
    }
    return event;
}
