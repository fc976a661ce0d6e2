/* A file that is played for ever, as if a camera saw it. */
#include "base/clock.h"
#include "vision/link/link.h"
#include "vision/video/container.h"
#include "vision/video/packet_parser.h"

#include <stdlib.h>

enum {
    /* More than any codec reorders. */
    WINDOW = 34,
};

#define USUAL_STEP_US (SECOND_US / 25)

struct waiting {
    AVPacket *packet;
    int64_t order;
};

/* Files may lack stamps for display, so frames are spaced evenly, in the order of their headers. */
struct loop {
    struct link link;
    const char *path;
    struct monitor monitor;
    struct container *container;
    struct packet_parser parser;
    bool ended;
    double step_us;
    int64_t given;                /* packets, in all laps */
    struct waiting ahead[WINDOW]; /* read but not given, in order */
    size_t ahead_count;
    int64_t behind[WINDOW]; /* a ring of the orders last given */
    size_t behind_count;
};

static void end_lap(struct loop *loop)
{
    if (loop->container)
        packet_parser_close(&loop->parser);
    container_close(loop->container);
    loop->container = NULL;
}

static double declared_step_us(const AVStream *stream)
{
    const AVRational rates[] = {stream->avg_frame_rate, stream->r_frame_rate};
    for (size_t i = 0; i < 2; i++)
        if (rates[i].den > 0 && av_q2d(rates[i]) >= 0.01 && av_q2d(rates[i]) <= 1000)
            return SECOND_US / av_q2d(rates[i]);
    return USUAL_STEP_US;
}

static bool begin_lap(struct loop *loop, struct fault *fault)
{
    struct error error;
    end_lap(loop);
    if (container_open(loop->path, &loop->monitor, &loop->container, &error))
        return fault_set(fault, FAULT_DOWN, "%.250s", error.message);
    const AVCodecParameters *codec = loop->container->stream->codecpar;
    const AVCodecParameters *earlier = loop->link.codec;
    if (!packet_parser_open(&loop->parser, codec))
        return fault_set(fault, FAULT_DOWN, "out of memory");
    if (loop->given > 0 &&
        (codec->codec_id != earlier->codec_id || codec->extradata_size != earlier->extradata_size ||
         (codec->extradata_size &&
          memcmp(codec->extradata, earlier->extradata, (size_t)codec->extradata_size) != 0)))
        return fault_set(fault, FAULT_DOWN, "'%.200s' was replaced", loop->path);
    loop->ended = false;
    loop->behind_count = 0;
    return true;
}

static bool open_loop(struct link *link, const char *target, struct fault *fault)
{
    struct loop *loop = (struct loop *)link;
    loop->path = target;
    loop->monitor.cancelled = link->stopping;
    link->timing = TIMING_FILE;
    if (!begin_lap(loop, fault))
        return false;
    const AVStream *stream = loop->container->stream;
    double fps = link->settings->fps;
    loop->step_us = fps > 0 ? SECOND_US / fps : declared_step_us(stream);
    return avcodec_parameters_copy(link->codec, stream->codecpar) >= 0 ||
           fault_set(fault, FAULT_DOWN, "out of memory");
}

static bool read_ahead(struct loop *loop, struct fault *fault)
{
    struct error error;
    while (!loop->ended && loop->ahead_count < WINDOW) {
        AVPacket *packet = av_packet_alloc();
        enum status status = packet ? container_read(loop->container, packet, &loop->ended, &error)
                                    : error_no_memory(&error);
        if (status || loop->ended) {
            av_packet_free(&packet);
            return !status || fault_set(fault, FAULT_DOWN, "%.250s", error.message);
        }
        struct packet_facts facts = packet_parser_read(&loop->parser, packet, packet->pts);
        packet->flags = facts.key ? AV_PKT_FLAG_KEY : 0;
        loop->ahead[loop->ahead_count++] = (struct waiting){packet, facts.order};
    }
    return true;
}

/* How many places later than in the file the first waiting packet is shown. */
static int64_t displacement(const struct loop *loop)
{
    int64_t order = loop->ahead[0].order;
    int64_t places = 0;
    for (size_t i = 1; i < loop->ahead_count; i++)
        places += loop->ahead[i].order < order;
    for (size_t i = 0; i < loop->behind_count && i < WINDOW; i++)
        places -= loop->behind[i] > order;
    return places;
}

static bool read_loop(struct link *link, AVPacket *packet, struct fault *fault)
{
    struct loop *loop = (struct loop *)link;
    bool starts_lap = loop->ended && loop->ahead_count == 0;
    /* One picture alone is a scene that stands still. */
    link->is_cut = starts_lap && loop->behind_count > 1;
    if ((starts_lap && !begin_lap(loop, fault)) || !read_ahead(loop, fault))
        return false;
    if (loop->ahead_count == 0)
        return fault_set(fault, FAULT_DOWN, "'%.200s' has no frames", loop->path);
    struct waiting *first = loop->ahead;
    av_packet_move_ref(packet, first->packet);
    packet->pts = llround((double)(loop->given++ + displacement(loop)) * loop->step_us);
    loop->behind[loop->behind_count++ % WINDOW] = first->order;
    av_packet_free(&first->packet);
    memmove(first, first + 1, --loop->ahead_count * sizeof *first);
    link->arrival_us = clock_monotonic_us();
    return true;
}

static void close_loop(struct link *link)
{
    struct loop *loop = (struct loop *)link;
    for (size_t i = 0; i < loop->ahead_count; i++)
        av_packet_free(&loop->ahead[i].packet);
    end_lap(loop);
}

const struct link_def loop_link = {sizeof(struct loop), open_loop, read_loop, close_loop};
