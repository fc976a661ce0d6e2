#include "connect/mqtt/client.h"

#include "base/clock.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <mqtt_protocol.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

enum {
    CONNECT_LIMIT_S = 10,
    FIRST_FAILURE_CODE = 0x80,
};

static const char *const versions[] = {[MQTT_5] = "5", [MQTT_3_1_1] = "3.1.1", NULL};

const struct option_def mqtt_options[] = {
    {.name = "version",
     .type = OPTION_CHOICE,
     .offset = offsetof(struct mqtt_settings, version),
     .choices = versions},
    {.name = "client_id", .type = OPTION_TEXT, .offset = offsetof(struct mqtt_settings, client_id)},
    {0},
};

bool mqtt_claims(const char *url)
{
    return url_has_scheme(url, "mqtt") || url_has_scheme(url, "mqtts");
}

static enum status check_text(const char *text, const char *name, struct error *error)
{
    if (text && (strlen(text) > UINT16_MAX || mosquitto_validate_utf8(text, (int)strlen(text))))
        return error_set(error, STATUS_INVALID,
                         "in MQTT, %s is at most 65535 bytes of UTF-8, with no control characters",
                         name);
    return STATUS_OK;
}

enum status mqtt_settings_parse(const char *url, const struct option_list *options,
                                struct mqtt_settings *settings, struct error *error)
{
    *settings = (struct mqtt_settings){0};
    bool tls = url_has_scheme(url, "mqtts");
    struct broker *broker = &settings->broker;
    enum status status = broker_parse(url, tls ? 8883 : 1883, tls, options, broker, error);
    if (!status)
        status = options_take(mqtt_options, options, settings, error);
    if (!status)
        status = check_text(broker->url.path, "a topic", error);
    if (!status)
        status = check_text(broker->user, "a user's name", error);
    if (!status)
        status = check_text(settings->client_id, "client_id", error);
    return status;
}

void mqtt_settings_free(struct mqtt_settings *settings)
{
    broker_free(&settings->broker);
    options_free(mqtt_options, settings);
}

/* Every broker must take 23 letters and digits. */
enum status mqtt_make_client_id(struct mqtt_settings *settings, struct error *error)
{
    if (sodium_init() < 0)
        return error_set(error, STATUS_IO, "cannot start libsodium");
    if (settings->client_id)
        return STATUS_OK;
    unsigned char bytes[7];
    char hex[2 * sizeof bytes + 1];
    randombytes_buf(bytes, sizeof bytes);
    settings->client_id =
        path_format("sightline%s", sodium_bin2hex(hex, sizeof hex, bytes, sizeof bytes));
    return settings->client_id ? STATUS_OK : error_no_memory(error);
}

/* ---- The library's callbacks ---- */

static void note_cause(struct mqtt_client *client, const char *what, const char *detail)
{
    if (!client->cause[0])
        snprintf(client->cause, sizeof client->cause, "%s%s", what, detail);
}

static void on_greeting(struct mosquitto *handle, void *context, int code, int flags)
{
    (void)handle;
    struct mqtt_client *client = context;
    if (code == 0) {
        client->state = MQTT_CONNECTED;
        client->session_present = flags & 1;
        client->may_have_more = true;
        if (client->on_connected)
            client->on_connected(client->context);
    } else if (code == MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION) {
        note_cause(client, "it does not speak MQTT 5", "; set version = '3.1.1'");
    } else if (code >= FIRST_FAILURE_CODE) {
        note_cause(client, "it refused the connection: ", mosquitto_reason_string(code));
    } else {
        note_cause(client, "", mosquitto_connack_string(code));
    }
}

static void on_farewell(struct mosquitto *handle, void *context, int code)
{
    (void)handle;
    if (code >= FIRST_FAILURE_CODE)
        note_cause(context, "it closed the connection: ", mosquitto_reason_string(code));
}

/* What went wrong with TLS is told nowhere else. */
static void on_log(struct mosquitto *handle, void *context, int level, const char *line)
{
    (void)handle;
    if (level == MOSQ_LOG_ERR)
        note_cause(context, "", line);
}

static void on_message(struct mosquitto *handle, void *context,
                       const struct mosquitto_message *message)
{
    (void)handle;
    struct mqtt_client *client = context;
    client->may_have_more = true;
    if (client->on_message)
        client->on_message(client->context, message);
}

static void on_published(struct mosquitto *handle, void *context, int packet_id, int code,
                         const mosquitto_property *properties)
{
    (void)handle, (void)properties;
    struct mqtt_client *client = context;
    client->may_have_more = true;
    client->on_answer(client->context, packet_id,
                      code >= FIRST_FAILURE_CODE ? mosquitto_reason_string(code) : NULL);
}

static void on_subscribed(struct mosquitto *handle, void *context, int packet_id, int count,
                          const int *granted)
{
    (void)handle;
    struct mqtt_client *client = context;
    client->may_have_more = true;
    int code = count > 0 ? granted[0] : MQTT_RC_UNSPECIFIED;
    const char *refusal = code >= FIRST_FAILURE_CODE ? mosquitto_reason_string(code) : NULL;
    client->on_answer(client->context, packet_id,
                      code == 0 ? "only QoS 0 is allowed, which may lose messages" : refusal);
}

/* ---- Reading and writing ---- */

enum status mqtt_fail(struct mqtt_client *client, int code, const char *cause, struct error *error)
{
    if (!cause)
        cause = client->cause[0] ? client->cause : mosquitto_strerror(code);
    size_t length = strlen(cause);
    error_format(error, STATUS_IO, "%s the MQTT broker at %s: %.*s",
                 client->state == MQTT_CONNECTED ? "lost" : "cannot connect to",
                 client->settings->broker.url.endpoint,
                 (int)(length - (length && cause[length - 1] == '.')), cause);
    mqtt_close(client, false);
    return STATUS_IO;
}

/* The library closes the socket and reports success when the broker says farewell. */
static enum status judge(struct mqtt_client *client, int code, struct error *error)
{
    if (!code && mosquitto_socket(client->handle) < 0)
        code = MOSQ_ERR_CONN_LOST;
    return code ? mqtt_fail(client, code, NULL, error) : STATUS_OK;
}

int mqtt_events(const struct mqtt_client *client)
{
    return POLLIN | (mosquitto_want_write(client->handle) ? POLLOUT : 0);
}

/* EAGAIN alone does not show that the socket is empty: the library also gets it from a pipe of its
 * own, when a packet makes it queue another. So the callbacks set `may_have_more` too. */
enum status mqtt_read(struct mqtt_client *client, struct error *error)
{
    client->may_have_more = false;
    errno = 0;
    int code = mosquitto_loop_read(client->handle, 1);
    client->may_have_more |= errno != EAGAIN;
    return judge(client, code, error);
}

enum status mqtt_write(struct mqtt_client *client, struct error *error)
{
    int code = mosquitto_loop_misc(client->handle);
    return judge(client, code ? code : mosquitto_loop_write(client->handle, 1), error);
}

/* OpenSSL's writes can raise SIGPIPE. Our own threads block it, but a sink is closed on the user's.
 */
static void hang_up(struct mosquitto *handle, bool politely)
{
    sigset_t broken_pipe, before, pending;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    if (politely && !mosquitto_disconnect(handle))
        mosquitto_loop_write(handle, 1);
    mosquitto_destroy(handle);
    int taken = 0;
    if (!sigismember(&before, SIGPIPE) && !sigpending(&pending) && sigismember(&pending, SIGPIPE))
        sigwait(&broken_pipe, &taken);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void mqtt_close(struct mqtt_client *client, bool politely)
{
    hang_up(client->handle, politely && client->state == MQTT_CONNECTED);
    client->handle = NULL;
    client->state = MQTT_CLOSED;
    client->only_ipv4 = client->may_have_more = false;
    client->cause[0] = '\0';
}

/* ---- Connecting ---- */

static void start_library(void)
{
    mosquitto_lib_init();
}

/* Or OpenSSL would ask on the terminal. */
static int no_passphrase(char *buffer, int size, int writing, void *context)
{
    (void)buffer, (void)size, (void)writing;
    (void)context;
    return 0;
}

/* Only the blocking connect takes properties. It keeps them before it looks at the host, so it is
 * given none, and the connect that does not block then sends them. */
static int ask_for_session(const struct mqtt_client *client)
{
    mosquitto_property *properties = NULL;
    int code = mosquitto_int_option(client->handle, MOSQ_OPT_RECEIVE_MAXIMUM, MQTT_WINDOW);
    if (!code)
        code = mosquitto_property_add_int32(&properties, MQTT_PROP_SESSION_EXPIRY_INTERVAL,
                                            client->session_s);
    if (!code)
        mosquitto_connect_bind_v5(client->handle, NULL, 0, 0, NULL, properties);
    mosquitto_property_free_all(&properties);
    return code;
}

static int configure(const struct mqtt_client *client)
{
    struct mosquitto *handle = client->handle;
    const struct broker *broker = &client->settings->broker;
    bool is_5 = client->settings->version == MQTT_5;
    /* A "threaded" client leaves all writing to mosquitto_loop_write. */
    mosquitto_threaded_set(handle, true);
    mosquitto_int_option(handle, MOSQ_OPT_PROTOCOL_VERSION,
                         is_5 ? MQTT_PROTOCOL_V5 : MQTT_PROTOCOL_V311);
    mosquitto_int_option(handle, MOSQ_OPT_TCP_NODELAY, 1);
    mosquitto_connect_with_flags_callback_set(handle, on_greeting);
    mosquitto_disconnect_callback_set(handle, on_farewell);
    mosquitto_message_callback_set(handle, on_message);
    mosquitto_publish_v5_callback_set(handle, on_published);
    mosquitto_subscribe_callback_set(handle, on_subscribed);
    mosquitto_log_callback_set(handle, on_log);

    int code = mosquitto_username_pw_set(handle, broker->user, broker->password);
    if (!code && broker->uses_tls)
        code = mosquitto_tls_set(handle, broker_certificates(broker), NULL, broker->cert_file,
                                 broker->key_file, no_passphrase);
    if (!code && is_5 && client->session_s)
        code = ask_for_session(client);
    return code;
}

static enum status dial(struct mqtt_client *client, struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    const struct broker *broker = &client->settings->broker;
    if (broker->uses_tls && !broker_certificates(broker))
        return mqtt_fail(client, 0, "this machine has no trusted certificates; set ca_file", error);
    client->handle = mosquitto_new(client->settings->client_id, client->session_s == 0, client);
    int code = client->handle ? configure(client) : MOSQ_ERR_NOMEM;
    if (!code)
        code =
            mosquitto_connect_bind_async(client->handle, broker->url.host, broker->url.port,
                                         MQTT_KEEP_ALIVE_S, client->only_ipv4 ? "0.0.0.0" : NULL);
    if (code)
        return mqtt_fail(client, code, code == MOSQ_ERR_EAI ? gai_strerror(errno) : NULL, error);
    fcntl(mosquitto_socket(client->handle), F_SETFD, FD_CLOEXEC);
    client->state = MQTT_DIALLING;
    client->deadline_us = clock_monotonic_us() + CONNECT_LIMIT_S * SECOND_US;
    return STATUS_OK;
}

/* The library tries only a name's first address. For localhost that may be ::1, where a broker
 * often does not listen. */
static bool should_try_ipv4(const struct mqtt_client *client)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    getsockname(mosquitto_socket(client->handle), (struct sockaddr *)&address, &size);
    return address.ss_family == AF_INET6 && !strchr(client->settings->broker.url.host, ':');
}

static enum status await_socket(struct mqtt_client *client, int64_t timeout_us, struct error *error)
{
    int socket = mosquitto_socket(client->handle);
    if (!waker_wait(client->waker, socket, POLLOUT, timeout_us))
        return STATUS_OK;
    int cause = 0;
    socklen_t size = sizeof cause;
    getsockopt(socket, SOL_SOCKET, SO_ERROR, &cause, &size);
    if (!cause) {
        client->state = MQTT_GREETING;
    } else if (should_try_ipv4(client)) {
        mqtt_close(client, false);
        client->only_ipv4 = true;
    } else {
        return mqtt_fail(client, 0, strerror(cause), error);
    }
    return STATUS_OK;
}

/* During a TLS handshake the greeting stays queued, so waiting for room would never sleep. */
static enum status await_greeting(struct mqtt_client *client, int64_t timeout_us,
                                  struct error *error)
{
    const int64_t longest_us = SECOND_US / 10;
    enum status status = mqtt_write(client, error);
    if (!status && waker_wait(client->waker, mosquitto_socket(client->handle), POLLIN,
                              timeout_us < longest_us ? timeout_us : longest_us))
        status = mqtt_read(client, error);
    return status;
}

enum status mqtt_connect_step(struct mqtt_client *client, int64_t timeout_us, struct error *error)
{
    if (client->state == MQTT_CLOSED)
        return dial(client, error);
    if (clock_monotonic_us() > client->deadline_us)
        return mqtt_fail(client, 0, "it does not answer", error);
    return client->state == MQTT_DIALLING ? await_socket(client, timeout_us, error)
                                          : await_greeting(client, timeout_us, error);
}
