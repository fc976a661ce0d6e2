/* RTSP, and over HTTP: MJPEG, HLS and endless transport streams. */
#include "base/clock.h"
#include "base/http.h"
#include "vision/link/host_lookup.h"
#include "vision/link/read_ahead.h"
#include "vision/video/av_messages.h"

#include <libavformat/avformat.h>
#include <libavutil/opt.h>
#include <string.h>

/* A playlist names a segment only once that is whole. */
#define PLAYLIST_TIMEOUT_US (30 * SECOND_US)
#define FAREWELL_US (SECOND_US / 10)

/* None of these can name a file, so neither can a playlist, a description or a redirect. */
#define RTSP_PROTOCOLS "rtp,udp,tcp,tls,httpproxy"
#define HTTP_PROTOCOLS "http,https,tcp,tls,crypto,httpproxy"
/* The sound formats are those of a playlist's other tracks. */
#define HTTP_FORMATS "mpjpeg,mjpeg,hls,mpegts,mov,aac,ac3,eac3,mp3,webvtt"

enum phase {
    PHASE_READING,
    PHASE_ENDING,  /* every wait fails */
    PHASE_PARTING, /* a camera that sends by UDP is told to stop, if that is quick */
};

struct network {
    struct link link;
    AVFormatContext *format;
    int (*open_part)(AVFormatContext *, AVIOContext **, const char *, int, AVDictionary **);
    struct read_ahead *ahead;
    _Atomic enum phase phase;
    int64_t timeout_us, deadline_us;
    bool timed_out;
    struct av_complaint complaint;
    const AVStream *stream; /* NULL until one has video */
    bool has_stamp;
    int64_t last_stamp, unwrapped_stamp;
};

static int is_interrupted(void *context)
{
    struct network *network = context;
    enum phase phase = atomic_load(&network->phase);
    if (phase == PHASE_ENDING || (phase == PHASE_READING && atomic_load(network->link.stopping)))
        return true;
    network->timed_out = clock_monotonic_us() > network->deadline_us;
    return network->timed_out;
}

static void add_tls_options(const struct link_settings *settings, AVDictionary **options)
{
    av_dict_set(options, "tls_verify", settings->trusts_any ? "0" : "1", 0);
    if (!settings->trusts_any)
        av_dict_set(options, "ca_file",
                    settings->ca_file ? settings->ca_file : http_find_certificates(), 0);
}

/* FFmpeg does not pass the options of TLS on to a playlist's segments. */
static int open_part(AVFormatContext *format, AVIOContext **io, const char *url, int flags,
                     AVDictionary **options)
{
    const struct network *network = format->opaque;
    AVDictionary *own = NULL;
    add_tls_options(network->link.settings, options ? options : &own);
    int result = network->open_part(format, io, url, flags, options ? options : &own);
    av_dict_free(&own);
    return result;
}

static AVDictionary *choose_options(const struct link_settings *settings)
{
    AVDictionary *options = NULL;
    av_dict_set(&options, "user_agent", "Sightline/" SIGHTLINE_VERSION, 0);
    add_tls_options(settings, &options);
    if (settings->address.kind == ADDRESS_HTTP) {
        av_dict_set(&options, "protocol_whitelist", HTTP_PROTOCOLS, 0);
        av_dict_set(&options, "format_whitelist", HTTP_FORMATS, 0);
        av_dict_set(&options, "formatprobesize", "262144", 0);
        av_dict_set(&options, "icy", "0", 0);
        /* One segment in hand covers the wait for the next. */
        av_dict_set(&options, "live_start_index", "-2", 0);
        return options;
    }
    bool by_udp = settings->transport == TRANSPORT_UDP;
    av_dict_set(&options, "protocol_whitelist", RTSP_PROTOCOLS, 0);
    av_dict_set(&options, "rtsp_transport", by_udp ? "udp" : "tcp", 0);
    av_dict_set(&options, "allowed_media_types", "video", 0);
    av_dict_set(&options, "buffer_size", "4194304", 0);
    /* Packets wait only behind a missing one. Without a queue, FFmpeg would not notice a loss. */
    av_dict_set(&options, "reorder_queue_size", by_udp ? "500" : "2", 0);
    av_dict_set(&options, "max_delay", "100000", 0);
    return options;
}

static bool refuse_credentials(const struct address *address, int code, struct fault *fault)
{
    if (code == AVERROR_HTTP_FORBIDDEN)
        return fault_set(fault, FAULT_UNAUTHORIZED, "%s forbids this stream", address->place);
    return fault_set(fault, FAULT_UNAUTHORIZED, "%s %s", address->place,
                     address->has_credentials ? "refuses the user or the password"
                                              : "asks for a user and a password");
}

/* FFmpeg's messages may quote the address, so they are only searched. */
static bool explain_open(const struct network *network, int code, struct fault *fault)
{
    const struct address *address = &network->link.settings->address;
    const char *complaint = network->complaint.text;
    if (code == AVERROR_HTTP_UNAUTHORIZED || code == AVERROR_HTTP_FORBIDDEN)
        return refuse_credentials(address, code, fault);
    if (strstr(complaint, "certificate"))
        return fault_set(fault, FAULT_DOWN,
                         "the certificate of %s is not trusted: give ca_file, or verify = false",
                         address->place);
    if (network->timed_out)
        return fault_set(fault, FAULT_DOWN, "%s gave no answer in %g s", address->place,
                         to_seconds(network->timeout_us));
    if (code == AVERROR_HTTP_NOT_FOUND)
        return fault_set(fault, FAULT_DOWN, "%s has no stream at that path", address->place);
    if (code == AVERROR_INVALIDDATA || strstr(complaint, "whitelist"))
        return fault_set(fault, FAULT_DOWN, "%s does not answer with %s", address->place,
                         address->kind == ADDRESS_RTSP ? "video by RTSP" : "MJPEG or HLS");
    return fault_set(fault, FAULT_DOWN, "cannot connect to %s: %s", address->place,
                     av_err2str(code));
}

static bool explain_read(const struct network *network, int code, struct fault *fault)
{
    const struct link_settings *settings = network->link.settings;
    const char *place = settings->address.place;
    bool may_be_blocked = settings->transport == TRANSPORT_UDP && !network->has_stamp;
    if (code == AVERROR_HTTP_UNAUTHORIZED)
        return refuse_credentials(&settings->address, code, fault);
    if (network->timed_out || code == AVERROR(ETIMEDOUT))
        return fault_set(fault, FAULT_STALLED, "%s sent no video for %g s%s", place,
                         to_seconds(network->timeout_us),
                         may_be_blocked ? "; a firewall may be stopping UDP" : "");
    if (code == AVERROR_EOF)
        return fault_set(fault, FAULT_DOWN, "%s ended the stream", place);
    return fault_set(fault, FAULT_DOWN, "the connection to %s broke: %s", place, av_err2str(code));
}

static bool is_video(const AVStream *stream)
{
    return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
           !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC);
}

/* The first with video. A transport stream may tell of it only with its first packet. */
static bool choose_stream(struct network *network)
{
    AVFormatContext *format = network->format;
    for (unsigned i = 0; !network->stream && i < format->nb_streams; i++)
        if (is_video(format->streams[i]))
            network->stream = format->streams[i];
    if (!network->stream)
        return true;
    for (unsigned i = 0; i < format->nb_streams; i++)
        if (format->streams[i] != network->stream)
            format->streams[i]->discard = AVDISCARD_ALL;
    return avcodec_parameters_copy(network->link.codec, network->stream->codecpar) >= 0;
}

/* RTP counts in 32 bits, and a transport stream in 33. */
static int64_t unwrap(struct network *network, int64_t stamp)
{
    if (stamp == AV_NOPTS_VALUE || network->link.timing == TIMING_ARRIVAL)
        return AV_NOPTS_VALUE;
    int spare_bits = 64 - av_clip(network->stream->pts_wrap_bits, 1, 48);
    uint64_t step = (uint64_t)stamp - (uint64_t)network->last_stamp;
    int64_t signed_step = (int64_t)(step << spare_bits) >> spare_bits;
    /* Any origin will do, and this one keeps sums of nonsense from overflowing. */
    const int64_t far = INT64_C(1) << 56;
    network->unwrapped_stamp = (network->unwrapped_stamp + signed_step) % far;
    network->last_stamp = stamp;
    network->has_stamp = true;
    int64_t time_us =
        av_rescale_q(network->unwrapped_stamp, network->stream->time_base, AV_TIME_BASE_Q);
    return time_us == AV_NOPTS_VALUE ? time_us : time_us % (far * 16);
}

static int read_video(struct network *network, AVPacket *packet)
{
    for (;;) {
        int code = av_read_frame(network->format, packet);
        if (code < 0 && code != AVERROR(EAGAIN))
            return code;
        /* An interrupted reader first gives the part of a frame that it held. */
        if (is_interrupted(network))
            return AVERROR_EXIT;
        if (!network->stream && !choose_stream(network))
            return AVERROR(ENOMEM);
        if (code >= 0 && network->stream && packet->stream_index == network->stream->index &&
            packet->size > 0)
            return 0;
        av_packet_unref(packet);
    }
}

static bool read_now(void *context, AVPacket *packet, struct fault *fault)
{
    struct network *network = context;
    network->deadline_us = clock_monotonic_us() + network->timeout_us;
    network->complaint = (struct av_complaint){0};
    av_messages_listen(&network->complaint);
    int code = read_video(network, packet);
    av_messages_listen(NULL);
    if (code < 0)
        return explain_read(network, code, fault);
    if (network->stream->codecpar->codec_id != network->link.codec->codec_id)
        return fault_set(fault, FAULT_DOWN, "%s changed its codec",
                         network->link.settings->address.place);
    packet->pts = unwrap(network, packet->pts);
    if (network->complaint.lost_packets)
        packet->flags |= AV_PKT_FLAG_CORRUPT;
    return true;
}

static bool read_network(struct link *link, AVPacket *packet, struct fault *fault)
{
    struct network *network = (struct network *)link;
    if (network->ahead)
        return read_ahead_take(network->ahead, packet, &link->arrival_us, fault);
    bool read = read_now(network, packet, fault);
    link->arrival_us = clock_monotonic_us();
    return read;
}

static bool can_verify(const struct link_settings *settings, struct fault *fault)
{
    const struct address *address = &settings->address;
    if (!address->uses_tls || settings->trusts_any)
        return true;
    /* FFmpeg does not compare a number with the certificate, so anyone's would pass. */
    if (!settings->ca_file && host_is_number(address->host))
        return fault_set(fault, FAULT_DOWN,
                         "the certificate of %s is not trusted, since the host has no name: give "
                         "ca_file, or verify = false",
                         address->place);
    const AVInputFormat *rtsp = av_find_input_format("rtsp");
    if (address->kind == ADDRESS_RTSP && rtsp &&
        !av_opt_find((void *)&rtsp->priv_class, "tls_verify", NULL, 0, AV_OPT_SEARCH_FAKE_OBJ))
        return fault_set(fault, FAULT_DOWN,
                         "this FFmpeg cannot check a certificate over RTSP: use a newer one, or "
                         "give verify = false");
    return true;
}

/* Each new connection would play it again. Some cameras declare a length for their MJPEG. */
static bool is_recording(const AVFormatContext *format)
{
    const char *name = format->iformat->name;
    if (strcmp(name, "hls") == 0)
        return format->duration > 0;
    return strcmp(name, "mpjpeg") != 0 && format->pb && avio_size(format->pb) > 0;
}

static bool connect_to(struct network *network, const char *url, struct fault *fault)
{
    const struct link_settings *settings = network->link.settings;
    AVFormatContext *format = avformat_alloc_context();
    if (!format)
        return fault_set(fault, FAULT_DOWN, "out of memory");
    format->interrupt_callback = (AVIOInterruptCB){is_interrupted, network};
    format->opaque = network;
    network->open_part = format->io_open;
    format->io_open = open_part;
    format->flags |= AVFMT_FLAG_NOFILLIN;
    format->correct_ts_overflow = 0;
    AVDictionary *options = choose_options(settings);
    av_messages_listen(&network->complaint);
    int code = avformat_open_input(
        &format, url, settings->address.kind == ADDRESS_RTSP ? av_find_input_format("rtsp") : NULL,
        &options);
    av_messages_listen(NULL);
    av_dict_free(&options);
    network->format = format;
    return code >= 0 || explain_open(network, code, fault);
}

static void set_timeout(struct network *network, bool is_playlist)
{
    int64_t given_us = network->link.settings->timeout_us;
    int64_t usual_us = is_playlist ? PLAYLIST_TIMEOUT_US : USUAL_TIMEOUT_US;
    network->timeout_us = given_us ? given_us : usual_us;
    network->deadline_us = clock_monotonic_us() + network->timeout_us;
}

static bool open_network(struct link *link, const char *target, struct fault *fault)
{
    struct network *network = (struct network *)link;
    const struct address *address = &link->settings->address;
    set_timeout(network, strstr(target, ".m3u8") != NULL);
    if (!can_verify(link->settings, fault) ||
        !host_lookup(address->host, network->deadline_us, link->stopping, fault) ||
        !connect_to(network, target, fault))
        return false;
    const AVFormatContext *format = network->format;
    const char *name = format->iformat->name;
    bool is_playlist = strcmp(name, "hls") == 0;
    if (!choose_stream(network))
        return fault_set(fault, FAULT_DOWN, "out of memory");
    if (!network->stream && strcmp(name, "mpegts") != 0)
        return fault_set(fault, FAULT_DOWN, "the stream of %s has no video", address->place);
    if (is_recording(format))
        return fault_set(fault, FAULT_DOWN, "%s gives a recording, not a live stream",
                         address->place);
    set_timeout(network, is_playlist);
    link->timing = strstr(name, "jpeg") ? TIMING_ARRIVAL : TIMING_STAMPS;
    if (!is_playlist)
        return true;
    link->timing = TIMING_BURSTS;
    network->ahead = read_ahead_start((struct packet_supply){read_now, network});
    return network->ahead || fault_set(fault, FAULT_DOWN, "cannot start a thread");
}

static void close_network(struct link *link)
{
    struct network *network = (struct network *)link;
    atomic_store(&network->phase, PHASE_ENDING);
    read_ahead_stop(network->ahead);
    network->deadline_us = clock_monotonic_us() + FAREWELL_US;
    atomic_store(&network->phase, PHASE_PARTING);
    avformat_close_input(&network->format);
}

const struct link_def network_link = {sizeof(struct network), open_network, read_network,
                                      close_network};
