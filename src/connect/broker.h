/* Where a broker is and how to log in to it, for the sources and sinks of MQTT and Kafka. */
#pragma once

#include "base/url.h"
#include "db/options.h"

struct broker {
    struct url url; /* its path is the topic */
    char *user, *password;
    char *ca_file, *cert_file, *key_file;
    bool uses_tls;
};

extern const struct option_def broker_options[];

/* Free `broker` even after a failure. */
enum status broker_parse(const char *url, int default_port, bool uses_tls,
                         const struct option_list *options, struct broker *broker,
                         struct error *error);
void broker_free(struct broker *broker);

/* The file of certificates to trust, or NULL if the machine has none. */
const char *broker_certificates(const struct broker *broker);
