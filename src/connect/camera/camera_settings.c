#include "connect/camera/camera_settings.h"

#include "base/clock.h"
#include "base/files.h"
#include "vision/video/container.h"

#include <stdlib.h>
#include <strings.h>

#define USUAL_LATENCY_US (3 * SECOND_US / 2)
#define USUAL_LOOK_AHEAD_US SECOND_US
/* What the usual goal leaves for the work itself. */
#define WORK_US (USUAL_LATENCY_US - USUAL_LOOK_AHEAD_US)
#define LONGEST_US (3600 * SECOND_US)
#define LONGEST_LOOK_AHEAD_US (5 * SECOND_US)

enum {
    MAX_PASSWORD_FILE = 4096,
};

struct given {
    int transport, format;
    char *user, *password, *password_file, *ca_file, *size;
    bool verify, loop;
    double priority, fps;
    int64_t latency_us, look_ahead_us, timeout_us; /* -1 if not given */
};

static const char *const transports[] = {[TRANSPORT_TCP] = "tcp", [TRANSPORT_UDP] = "udp", NULL};

#define GIVEN(member) .offset = offsetof(struct given, member)

const struct option_def camera_option_defs[] = {
    {.name = "transport", .type = OPTION_CHOICE, GIVEN(transport), .choices = transports},
    {.name = "user", .type = OPTION_TEXT, GIVEN(user)},
    {.name = "password", .type = OPTION_TEXT, GIVEN(password)},
    {.name = "password_file", .type = OPTION_TEXT, GIVEN(password_file)},
    {.name = "ca_file", .type = OPTION_TEXT, GIVEN(ca_file)},
    {.name = "verify", .type = OPTION_BOOLEAN, GIVEN(verify)},
    {.name = "timeout", .type = OPTION_INTERVAL, GIVEN(timeout_us)},
    {.name = "priority", .type = OPTION_NUMBER, GIVEN(priority), .min = -1000000, .max = 1000000},
    {.name = "latency", .type = OPTION_INTERVAL, GIVEN(latency_us)},
    {.name = "look_ahead", .type = OPTION_INTERVAL, GIVEN(look_ahead_us)},
    {.name = "loop", .type = OPTION_BOOLEAN, GIVEN(loop)},
    {.name = "size", .type = OPTION_TEXT, GIVEN(size)},
    {.name = "fps", .type = OPTION_NUMBER, GIVEN(fps), .min = 0.01, .max = 1000},
    {.name = "input_format", .type = OPTION_CHOICE, GIVEN(format), .choices = device_format_names},
    {0},
};

struct description {
    char *title;
    struct text_list tags;
    double longitude, latitude;
};

#define DESCRIBED(member) .offset = offsetof(struct description, member)

const struct option_def card_option_defs[] = {
    {.name = "title", .type = OPTION_TEXT, DESCRIBED(title)},
    {.name = "tags", .type = OPTION_TEXT_LIST, DESCRIBED(tags)},
    {.name = "longitude", .type = OPTION_NUMBER, DESCRIBED(longitude), .min = -180, .max = 180},
    {.name = "latitude", .type = OPTION_NUMBER, DESCRIBED(latitude), .min = -90, .max = 90},
    {0},
};

static bool add_option(struct option_list *list, const char *name, const char *value)
{
    bool is_no_time = strcmp(name, "look_ahead") == 0 && strcmp(value, "0") == 0;
    return text_list_add(&list->names, name) &&
           text_list_add(&list->values, is_no_time ? "0 seconds" : value);
}

/* NULL and empty text set nothing. */
static bool add_cell(struct option_list *list, const char *name, const json_t *cell)
{
    bool fits = true;
    if (json_is_array(cell)) {
        for (size_t i = 0; fits && i < json_array_size(cell); i++)
            fits = add_cell(list, name, json_array_get(cell, i));
    } else if (json_is_string(cell)) {
        fits = !*json_string_value(cell) || add_option(list, name, json_string_value(cell));
    } else if (!json_is_null(cell)) {
        char *text = json_dumps(cell, JSON_ENCODE_ANY);
        fits = text && add_option(list, name, text);
        free(text);
    }
    return fits;
}

static bool is_secret(const char *name)
{
    return strncmp(name, "password", strlen("password")) == 0;
}

static bool merge_options(const struct source_spec *spec, const struct camera_list *list,
                          size_t number, struct option_list *merged)
{
    const char *key = NULL;
    json_t *cell = NULL;
    bool fits = true;
    json_object_foreach(json_array_get(list->rows, number), key, cell)
    {
        const struct option_def *option = option_find(card_option_defs, key);
        option = option || !list->own_options ? option : option_find(list->own_options, key);
        fits = fits && (!option || add_cell(merged, option->name, cell));
    }
    struct option_list own = *merged;
    bool has_secret = option_list_get(&own, "password") || option_list_get(&own, "password_file");
    for (size_t i = 0; fits && i < spec->options->names.count; i++) {
        const char *name = spec->options->names.items[i];
        own.names.items = merged->names.items;
        own.values.items = merged->values.items;
        if (!option_list_get(&own, name) && !(has_secret && is_secret(name)))
            fits = add_option(merged, name, spec->options->values.items[i]);
    }
    return fits;
}

static void free_options(struct option_list *options)
{
    text_list_free(&options->names);
    text_list_free(&options->values);
}

static enum status name_camera(const struct source_spec *spec, const struct camera_list *list,
                               size_t number, struct error *error)
{
    if (spec->query)
        error_prefix(error, "camera '%s'", list->names.items[number]);
    return error->status;
}

/* A path in a row starts where the source was made. */
static char *anchored(const struct camera_list *list, const char *path)
{
    return *path == '/' ? strdup(path) : path_format("%s/%s", list->folder, path);
}

static enum status read_password(const struct camera_list *list, struct given *given,
                                 struct error *error)
{
    if (!given->password_file)
        return STATUS_OK;
    if (given->password)
        return error_set(error, STATUS_INVALID, "give password or password_file, and not both");
    size_t size = 0;
    char *path = anchored(list, given->password_file);
    enum status status = path ? file_read(path, MAX_PASSWORD_FILE, &given->password, &size, error)
                              : error_no_memory(error);
    free(path);
    if (!status)
        given->password[strcspn(given->password, "\r\n")] = '\0';
    return status;
}

static enum status choose_times(const struct given *given, struct camera_settings *settings,
                                struct error *error)
{
    int64_t latency_us = given->latency_us;
    int64_t ahead_us = given->look_ahead_us;
    if (ahead_us > LONGEST_LOOK_AHEAD_US)
        return error_set(error, STATUS_INVALID, "look_ahead may be %g seconds at most",
                         to_seconds(LONGEST_LOOK_AHEAD_US));
    if (latency_us == 0 || latency_us > LONGEST_US || given->timeout_us == 0 ||
        given->timeout_us > LONGEST_US)
        return error_set(error, STATUS_INVALID, "%s must be more than 0, and an hour at most",
                         latency_us == 0 || latency_us > LONGEST_US ? "latency" : "timeout");
    if (latency_us < 0)
        latency_us = FFMAX(USUAL_LATENCY_US, ahead_us + WORK_US);
    if (ahead_us < 0)
        ahead_us = av_clip64(latency_us - WORK_US, 0, USUAL_LOOK_AHEAD_US);
    if (ahead_us >= latency_us)
        return error_set(error, STATUS_INVALID,
                         "look_ahead must be shorter than latency, since rows wait that long");
    if (given->priority != (int)given->priority)
        return error_set(error, STATUS_INVALID, "priority must be a whole number");
    settings->priority = (int)given->priority;
    settings->latency_us = latency_us;
    settings->look_ahead_us = ahead_us;
    return STATUS_OK;
}

static enum status read_size(const char *text, struct link_settings *link, struct error *error)
{
    char *end = NULL;
    long width = strtol(text, &end, 10);
    long height = *end == 'x' ? strtol(end + 1, &end, 10) : 0;
    if (*end || width < 1 || height < 1 || width > 16384 || height > 16384)
        return error_set(error, STATUS_INVALID,
                         "size cannot be '%s': it takes a width and a height, as in '1280x720'",
                         text);
    link->width = (int)width;
    link->height = (int)height;
    return STATUS_OK;
}

/* A source of many may have cameras of several kinds, each of which takes what is meant for it. */
static enum status check_fit(const struct source_spec *spec, const struct link_settings *link,
                             struct error *error)
{
    enum {
        FILE_BIT = 1 << ADDRESS_FILE,
        DEVICE_BIT = 1 << ADDRESS_DEVICE,
        RTSP_BIT = 1 << ADDRESS_RTSP,
        NETWORK_BITS = RTSP_BIT | 1 << ADDRESS_HTTP,
    };
    static const struct {
        const char *name;
        unsigned kinds;
        const char *owner;
    } fits[] = {
        {"transport", RTSP_BIT, "RTSP"},
        {"user", NETWORK_BITS, "cameras on the network"},
        {"password", NETWORK_BITS, "cameras on the network"},
        {"password_file", NETWORK_BITS, "cameras on the network"},
        {"ca_file", NETWORK_BITS, "cameras on the network"},
        {"verify", NETWORK_BITS, "cameras on the network"},
        {"loop", FILE_BIT, "files"},
        {"size", DEVICE_BIT, "devices such as /dev/video0"},
        {"input_format", DEVICE_BIT, "devices such as /dev/video0"},
        {"fps", FILE_BIT | DEVICE_BIT, "files and devices"},
    };
    for (size_t i = 0; spec->url && i < sizeof fits / sizeof *fits; i++)
        if (option_list_get(spec->options, fits[i].name) &&
            !(fits[i].kinds & 1U << link->address.kind))
            return error_set(error, STATUS_INVALID, "the option %s is only for %s", fits[i].name,
                             fits[i].owner);
    if (link->transport == TRANSPORT_UDP && link->address.kind == ADDRESS_RTSP &&
        link->address.uses_tls)
        return error_set(error, STATUS_INVALID, "rtsps takes only the transport 'tcp'");
    return STATUS_OK;
}

/* Later on, a file that has gone is a camera that is down. */
static enum status check_file(const struct source_spec *spec, const struct given *given,
                              const char *path, struct error *error)
{
    if (!given->loop) {
        error_format(error, STATUS_INVALID, "'%s' is a file, but the source is of live cameras",
                     path);
        error_hint(error, "Give loop = true to play it as one, or give it a source of its own.");
        return STATUS_INVALID;
    }
    if (spec->position)
        return STATUS_OK;
    if (path_is_folder(path))
        return error_set(error, STATUS_INVALID, "loop plays one file, and '%s' is a folder", path);
    struct container *container = NULL;
    enum status status = container_open(path, &spec->monitor, &container, error);
    container_close(container);
    return status;
}

static enum status choose_link(const struct source_spec *spec, const struct camera_list *list,
                               const char *url, const struct given *given,
                               struct camera_settings *settings, struct error *error)
{
    struct link_settings *link = &settings->link;
    settings->ca_file = given->ca_file ? anchored(list, given->ca_file) : NULL;
    if (given->ca_file && !(settings->ca_file && path_is_file(settings->ca_file)))
        return error_set(error, STATUS_IO, "ca_file '%s' is not a file", given->ca_file);
    link->ca_file = settings->ca_file;
    link->transport = (enum link_transport)given->transport;
    link->timeout_us = FFMAX(given->timeout_us, 0);
    link->trusts_any = !given->verify;
    link->fps = given->fps;
    link->format = (enum device_format)given->format;
    if ((given->size && read_size(given->size, link, error)) ||
        address_parse(url, given->user, given->password, &link->address, error) ||
        check_fit(spec, link, error))
        return error->status;
    return link->address.kind == ADDRESS_FILE ? check_file(spec, given, url, error) : STATUS_OK;
}

enum status camera_settings_read(const struct source_spec *spec, const struct camera_list *list,
                                 size_t number, struct camera_settings *settings,
                                 struct error *error)
{
    if (!merge_options(spec, list, number, &settings->options))
        return error_no_memory(error);
    struct given given = {.verify = true, .latency_us = -1, .look_ahead_us = -1, .timeout_us = -1};
    bool failed = options_take(camera_option_defs, &settings->options, &given, error) ||
                  read_password(list, &given, error) || choose_times(&given, settings, error) ||
                  choose_link(spec, list, list->urls.items[number], &given, settings, error);
    options_free(camera_option_defs, &given);
    return failed ? name_camera(spec, list, number, error) : STATUS_OK;
}

void camera_settings_free(struct camera_settings *settings)
{
    address_free(&settings->link.address);
    free_options(&settings->options);
    free(settings->ca_file);
}

static json_t *other_columns(const struct camera_list *list, size_t number)
{
    json_t *others = json_object();
    const char *key = NULL;
    json_t *cell = NULL;
    json_object_foreach(json_array_get(list->rows, number), key, cell)
    {
        if (camera_list_keeps(list, key) && !option_find(card_option_defs, key))
            json_object_set(others, key, cell);
    }
    return others;
}

static json_t *degrees_json(double degrees)
{
    return isnan(degrees) ? json_null() : json_real(degrees);
}

static json_t *pack_card(const struct description *described, const char *url, json_t *metadata)
{
    json_t *tags = json_array();
    for (size_t i = 0; i < described->tags.count; i++)
        json_array_append_new(tags, json_string(described->tags.items[i]));
    /* A path need not be UTF-8, and then is left out. */
    return json_pack("{so* ss? so so so so}", "url", json_string(url), "title", described->title,
                     "tags", tags, "longitude", degrees_json(described->longitude), "latitude",
                     degrees_json(described->latitude), "metadata", metadata);
}

enum status camera_card_make(const struct source_spec *spec, const struct camera_list *list,
                             size_t number, const struct camera_settings *settings, json_t **card,
                             struct error *error)
{
    struct option_list options = {0};
    struct description described = {.longitude = NAN, .latitude = NAN};
    enum status status = merge_options(spec, list, number, &options)
                             ? options_take(card_option_defs, &options, &described, error)
                             : error_no_memory(error);
    const char *url = settings ? settings->link.address.shown : list->urls.items[number];
    *card = status ? NULL : pack_card(&described, url, other_columns(list, number));
    options_free(card_option_defs, &described);
    free_options(&options);
    if (status)
        return name_camera(spec, list, number, error);
    if (*card && (!settings ||
                  json_object_update_new(*card, json_pack("{si sf}", "priority", settings->priority,
                                                          "latency_seconds",
                                                          to_seconds(settings->latency_us))) == 0))
        return STATUS_OK;
    json_decref(*card);
    return error_no_memory(error);
}
