/* What a link's packets say of themselves. A camera's description may lack the picture's size, the
 * parameter sets and the depth of reordering, or be out of date. */
#pragma once

#include "vision/link/link.h"

/* All zeros is a closed one. */
struct codec_probe {
    const AVCodecParameters *declared;
    AVCodecParserContext *parser; /* NULL if the codec has none */
    AVCodecContext *context;
    bool all_keys;
};

struct packet_kind {
    bool is_key, is_reordered;
    int width, height; /* 0 if the header does not say */
};

/* Borrows `declared`. Close it after a failure too. */
bool codec_probe_open(struct codec_probe *probe, const AVCodecParameters *declared,
                      struct fault *fault);
void codec_probe_close(struct codec_probe *probe);

/* Reads only headers. */
struct packet_kind codec_probe_read(struct codec_probe *probe, const AVPacket *packet);

/* Decodes one key frame, to describe the run that it starts. False if it cannot be decoded. */
bool codec_probe_describe(const struct codec_probe *probe, const AVPacket *key,
                          AVCodecParameters *codec);
