#include "vision/link/link.h"

#include "vision/video/av_messages.h"

#include <stdio.h>
#include <stdlib.h>

void fault_format(struct fault *fault, enum fault_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fault->kind = kind;
    vsnprintf(fault->detail, sizeof fault->detail, format, arguments);
    va_end(arguments);
}

bool link_open(const struct link_settings *settings, size_t reading, const atomic_bool *stopping,
               struct link **link, struct fault *fault)
{
    static const struct link_def *const defs[] = {[ADDRESS_FILE] = &loop_link,
                                                  [ADDRESS_DEVICE] = &device_link,
                                                  [ADDRESS_RTSP] = &network_link,
                                                  [ADDRESS_HTTP] = &network_link};
    const struct link_def *def = defs[settings->address.kind];
    av_messages_silence();
    struct link *opened = calloc(1, def->size);
    if (!opened)
        return fault_set(fault, FAULT_DOWN, "out of memory");
    *opened = (struct link){.def = def,
                            .settings = settings,
                            .stopping = stopping,
                            .codec = avcodec_parameters_alloc()};
    if (opened->codec ? def->open(opened, settings->address.readings[reading], fault)
                      : fault_set(fault, FAULT_DOWN, "out of memory")) {
        *link = opened;
        return true;
    }
    link_close(opened);
    return false;
}

bool link_read(struct link *link, AVPacket *packet, struct fault *fault)
{
    if (atomic_load(link->stopping))
        return fault_set(fault, FAULT_DOWN, "interrupted");
    if (link->def->read(link, packet, fault))
        return true;
    av_packet_unref(packet);
    return false;
}

void link_close(struct link *link)
{
    if (!link)
        return;
    link->def->close(link);
    avcodec_parameters_free(&link->codec);
    free(link);
}
