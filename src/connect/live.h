/* What the sources that read from the network share: troubles that pass, and the wait for a first
 * row to find the columns from. */
#pragma once

#include "base/url.h"
#include "connect/decode/decoder.h"

enum {
    /* How long CREATE SOURCE waits for a broker that neither answers nor refuses. */
    LIVE_FIRST_CONTACT_S = 3,
};

/* All zeros is none. */
struct trouble {
    char text[1024];
    bool changed; /* since it was last reported */
    int64_t pause_us, retry_at_us;
    int64_t quiet_until_us; /* a trouble that comes and goes is not warned of each time */
};

/* Each in a row doubles the pause before the next try, from 0.1 to 10 seconds. */
void trouble_set(struct trouble *trouble, const char *text);
void trouble_clear(struct trouble *trouble);

/* Tells the engine of a change, and the user of new trouble. */
void trouble_report(struct trouble *trouble, const struct source_spec *spec,
                    const struct intake *intake);

/* How long the pause still lasts, but no more than `longest_us`. */
int64_t trouble_pause_left(const struct trouble *trouble, int64_t longest_us);

/* infer_wait */
extern const struct option_def live_options[];

/* Checks those, also for a source that will not need them. */
enum status live_check_options(const struct source_spec *spec, struct error *error);

struct live_input {
    const struct source_spec *spec;
    struct decoder *decoder;
    const struct trouble *trouble;
    /* Waits for at most about `timeout_us`, and adds what has come to the decoder. */
    enum status (*pump)(void *context, int64_t timeout_us, struct error *error);
    void *context;
};

/* A source_def's `infer`. Fails if no row comes within infer_wait. */
enum status live_infer(const struct live_input *input, char **columns, struct error *error);

/* connect */
extern const struct option_def tcp_side_options[];

/* Opens the port of the source's URL with a function of port.h, and names one that the system
 * chose. */
enum status live_listen(const struct source_spec *spec,
                        enum status (*open)(const struct url *url, int *port, struct error *error),
                        int *port, struct error *error);

/* Delivers all that the decoder has queued. */
enum status live_deliver_all(struct decoder *decoder, const struct intake *intake,
                             struct error *error);

/* The last step of a source that has no position: it rejects the parts that still wait. */
enum status live_stop(struct decoder *decoder, const struct intake *intake, struct error *error);

/* For a stored position that cannot be read. */
enum status live_bad_position(const struct source_spec *spec, struct error *error);

/* A source_def's `ending`. */
enum source_ending live_ending(const void *reader);
