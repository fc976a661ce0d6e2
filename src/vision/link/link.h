/* One connection to a live camera, as the packets of its video. Nothing here decodes or retries. */
#pragma once

#include "vision/link/address.h"

#include <libavcodec/avcodec.h>
#include <stdatomic.h>

enum link_transport {
    TRANSPORT_TCP,
    TRANSPORT_UDP,
};

enum device_format {
    DEVICE_FORMAT_ANY,
    DEVICE_FORMAT_MJPEG,
    DEVICE_FORMAT_H264,
    DEVICE_FORMAT_YUYV,
    DEVICE_FORMAT_NV12,
};

/* Ends with NULL. */
extern const char *const device_format_names[];

struct link_settings {
    struct address address;
    enum link_transport transport;
    int64_t timeout_us; /* 0 for the usual one of its kind */
    bool trusts_any;    /* certificate */
    const char *ca_file;
    double fps;        /* of a device or a file; 0 for its own */
    int width, height; /* of a device; 0 for its own */
    enum device_format format;
};

enum fault_kind {
    FAULT_DOWN,
    FAULT_UNAUTHORIZED,
    FAULT_STALLED,
};

enum {
    FAULT_DETAIL_SIZE = 256,
};

/* Why a link gives no more. It never holds a credential, or anything that the camera sent. */
struct fault {
    enum fault_kind kind;
    char detail[FAULT_DETAIL_SIZE];
};

/* Evaluates to false. A macro, so that analysers see the value. */
#define fault_set(...) (fault_format(__VA_ARGS__), false)
void fault_format(struct fault *fault, enum fault_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

enum link_timing {
    TIMING_STAMPS,  /* packets come as they are made, with stamps by the camera's clock */
    TIMING_ARRIVAL, /* likewise, but they have no stamps */
    TIMING_BURSTS,  /* seconds of them come at once */
    TIMING_FILE,    /* they come as fast as they are read */
};

struct link {
    const struct link_def *def;
    const struct link_settings *settings;
    const atomic_bool *stopping;
    enum link_timing timing;
    AVCodecParameters *codec; /* as far as it is known without decoding, from the first packet on */
    bool is_cut;              /* the last packet does not follow on from the scene before it */
    int64_t arrival_us;       /* of the last packet, by the monotonic clock */
};

/* Borrows `settings` and `stopping`, which ends any wait within a tenth of a second. `reading` is
 * one of the address's. These give false, and set `fault`, on failure. */
bool link_open(const struct link_settings *settings, size_t reading, const atomic_bool *stopping,
               struct link **link, struct fault *fault);

/* `packet` must be empty. Its `pts` is in microseconds from any origin and does not wrap, or is
 * AV_NOPTS_VALUE; its `dts` means nothing. AV_PKT_FLAG_CORRUPT marks one that follows a loss. */
bool link_read(struct link *link, AVPacket *packet, struct fault *fault);

/* `link` may be NULL. */
void link_close(struct link *link);

/* ---- For the kinds of link, whose structs start with a `struct link` ---- */

struct link_def {
    size_t size;
    bool (*open)(struct link *link, const char *target, struct fault *fault);
    bool (*read)(struct link *link, AVPacket *packet, struct fault *fault);
    void (*close)(struct link *link); /* also after a failure to open */
};

extern const struct link_def network_link, loop_link, device_link;

#define USUAL_TIMEOUT_US INT64_C(5000000)
