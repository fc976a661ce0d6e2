#include "connect/broker.h"

#include "base/http.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

const struct option_def broker_options[] = {
    {.name = "user", .type = OPTION_TEXT, .offset = offsetof(struct broker, user)},
    {.name = "password", .type = OPTION_TEXT, .offset = offsetof(struct broker, password)},
    {.name = "ca_file", .type = OPTION_TEXT, .offset = offsetof(struct broker, ca_file)},
    {.name = "cert_file", .type = OPTION_TEXT, .offset = offsetof(struct broker, cert_file)},
    {.name = "key_file", .type = OPTION_TEXT, .offset = offsetof(struct broker, key_file)},
    {0},
};

static enum status take_from_url(char **in_url, char **option, const char *name,
                                 struct error *error)
{
    if (!*in_url)
        return STATUS_OK;
    if (*option)
        return error_set(error, STATUS_INVALID, "%s is both in the URL and an option", name);
    *option = *in_url;
    *in_url = NULL;
    return STATUS_OK;
}

static enum status check_file(const struct broker *broker, const char *path, const char *name,
                              struct error *error)
{
    if (path && !broker->uses_tls) {
        error_format(error, STATUS_INVALID, "%s is for TLS, which this URL does not use", name);
        error_hint(error, "start it with mqtts:// or kafkas://");
        return STATUS_INVALID;
    }
    if (path && access(path, R_OK) != 0)
        return error_set(error, STATUS_IO, "cannot read %s '%s': %s", name, path, strerror(errno));
    return STATUS_OK;
}

static enum status check(const struct broker *broker, struct error *error)
{
    if (!*broker->url.path)
        return error_set(error, STATUS_INVALID, "the URL needs a topic, as in %s/readings",
                         broker->url.endpoint);
    if (broker->url.port == 0)
        return error_set(error, STATUS_INVALID, "a broker's port cannot be 0");
    if (broker->password && !broker->user)
        return error_set(error, STATUS_INVALID, "a password needs a user");
    if (!broker->cert_file != !broker->key_file)
        return error_set(error, STATUS_INVALID, "cert_file and key_file go together");
    enum status status = check_file(broker, broker->ca_file, "ca_file", error);
    if (!status)
        status = check_file(broker, broker->cert_file, "cert_file", error);
    if (!status)
        status = check_file(broker, broker->key_file, "key_file", error);
    return status;
}

enum status broker_parse(const char *url, int default_port, bool uses_tls,
                         const struct option_list *options, struct broker *broker,
                         struct error *error)
{
    *broker = (struct broker){.uses_tls = uses_tls};
    enum status status = url_parse(url, default_port, &broker->url, error);
    if (!status)
        status = options_take(broker_options, options, broker, error);
    if (!status)
        status = take_from_url(&broker->url.user, &broker->user, "user", error);
    if (!status)
        status = take_from_url(&broker->url.password, &broker->password, "password", error);
    return status ? status : check(broker, error);
}

void broker_free(struct broker *broker)
{
    url_free(&broker->url);
    options_free(broker_options, broker);
    *broker = (struct broker){0};
}

const char *broker_certificates(const struct broker *broker)
{
    return broker->ca_file ? broker->ca_file : http_find_certificates();
}
