#include "connect/live.h"

#include "base/clock.h"
#include "base/port.h"
#include "connect/decode/senders.h"

#include <stdio.h>

#define FIRST_PAUSE_US (SECOND_US / 10)
#define LONGEST_PAUSE_US (10 * SECOND_US)
#define QUIET_US (60 * SECOND_US)

void trouble_set(struct trouble *trouble, const char *text)
{
    if (strncmp(trouble->text, text, sizeof trouble->text - 1) != 0) {
        snprintf(trouble->text, sizeof trouble->text, "%s", text);
        trouble->changed = true;
    }
    trouble->pause_us = trouble->pause_us ? 2 * trouble->pause_us : FIRST_PAUSE_US;
    if (trouble->pause_us > LONGEST_PAUSE_US)
        trouble->pause_us = LONGEST_PAUSE_US;
    trouble->retry_at_us = clock_monotonic_us() + trouble->pause_us;
}

void trouble_clear(struct trouble *trouble)
{
    if (trouble->text[0])
        *trouble = (struct trouble){.changed = true, .quiet_until_us = trouble->quiet_until_us};
}

void trouble_report(struct trouble *trouble, const struct source_spec *spec,
                    const struct intake *intake)
{
    if (!trouble->changed)
        return;
    trouble->changed = false;
    intake->report(intake->context, trouble->text[0] ? trouble->text : NULL);
    if (trouble->text[0] && clock_monotonic_us() >= trouble->quiet_until_us) {
        trouble->quiet_until_us = clock_monotonic_us() + QUIET_US;
        monitor_warn(&spec->monitor, WARNING_NOTICE, "source %s: %s", spec->name, trouble->text);
    }
}

int64_t trouble_pause_left(const struct trouble *trouble, int64_t longest_us)
{
    int64_t left_us = trouble->retry_at_us - clock_monotonic_us();
    if (left_us < 0)
        return 0;
    return left_us < longest_us ? left_us : longest_us;
}

const struct option_def live_options[] = {
    {.name = "infer_wait", .type = OPTION_INTERVAL},
    {0},
};

enum status live_check_options(const struct source_spec *spec, struct error *error)
{
    int64_t wait_us = 0;
    return options_take(live_options, spec->options, &wait_us, error);
}

static enum status no_row_came(const struct live_input *input, int64_t wait_us, struct error *error)
{
    const char *trouble = input->trouble->text;
    error_format(error, STATUS_IO, "no row came in %g s to find the columns of %s from%s%s",
                 to_seconds(wait_us), input->spec->name, *trouble ? ": " : "", trouble);
    error_hint(error, "name the columns, as in CREATE SOURCE s (ts TIMESTAMP, speed DOUBLE) FROM "
                      "..., or set infer_wait");
    return STATUS_IO;
}

enum status live_infer(const struct live_input *input, char **columns, struct error *error)
{
    const int64_t step_us = SECOND_US / 20;
    int64_t wait_us = 10 * SECOND_US;
    int64_t start_us = clock_monotonic_us();
    enum status status = options_take(live_options, input->spec->options, &wait_us, error);
    *columns = NULL;
    while (!status && !*columns) {
        if (monitor_cancelled(&input->spec->monitor))
            return error_interrupted(error);
        if (clock_monotonic_us() - start_us > wait_us)
            return no_row_came(input, wait_us, error);
        status = input->pump(input->context, step_us, error);
        if (!status)
            status = decoder_infer(input->decoder, columns, error);
    }
    return status;
}

enum status live_listen(const struct source_spec *spec,
                        enum status (*open)(const struct url *url, int *port, struct error *error),
                        int *port, struct error *error)
{
    struct url url = {0};
    enum status status = url_parse(spec->url, URL_NO_PORT, &url, error);
    if (!status && (url.user || *url.path))
        status = error_set(error, STATUS_INVALID, "a %s://host:port",
                           url_has_scheme(spec->url, "tcp") ? "TCP listener's URL is only tcp"
                                                            : "UDP listener's URL is only udp");
    if (!status)
        status = open(&url, port, error);
    if (!status && url.port == 0) {
        char name[PORT_NAME_SIZE];
        port_name(*port, name);
        monitor_warn(&spec->monitor, WARNING_NOTICE, "source %s listens on %s", spec->name, name);
    }
    url_free(&url);
    return status;
}

enum status live_deliver_all(struct decoder *decoder, const struct intake *intake,
                             struct error *error)
{
    for (;;) {
        struct decoded decoded;
        enum status status = decoder_next(decoder, &decoded, error);
        if (!status && decoded.found)
            status = intake->deliver(intake->context, &decoded.arrival, error);
        if (status || !decoded.found)
            return status;
    }
}

enum status live_stop(struct decoder *decoder, const struct intake *intake, struct error *error)
{
    enum status status = decoder_stop_waiting(decoder, error);
    return status ? status : live_deliver_all(decoder, intake, error);
}

enum status live_bad_position(const struct source_spec *spec, struct error *error)
{
    return error_set(error, STATUS_INVALID, "the stored position of source %s is damaged",
                     spec->name);
}

enum source_ending live_ending(const void *reader)
{
    (void)reader;
    return SOURCE_ENDLESS;
}
