/* A camera on this machine, through Video4Linux. FFmpeg's own reader for these is in a library that
 * brings two dozen more with it, so this speaks to the kernel. */
#include "base/array.h"
#include "base/clock.h"
#include "vision/link/link.h"

const char *const device_format_names[] = {
    [DEVICE_FORMAT_ANY] = "any",   [DEVICE_FORMAT_MJPEG] = "mjpeg", [DEVICE_FORMAT_H264] = "h264",
    [DEVICE_FORMAT_YUYV] = "yuyv", [DEVICE_FORMAT_NV12] = "nv12",   NULL,
};

#ifdef __linux__

#include <errno.h>
#include <fcntl.h>
#include <libavutil/imgutils.h>
#include <linux/videodev2.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_BUFFERS = 8,
    POLL_MS = 100,
};

/* In order of preference: over USB, only the compressed ones reach full size at full rate. */
static const struct layout {
    enum device_format format;
    uint32_t code;
    enum AVCodecID codec;
    enum AVPixelFormat pixels;
} layouts[] = {
    {DEVICE_FORMAT_MJPEG, V4L2_PIX_FMT_MJPEG, AV_CODEC_ID_MJPEG, AV_PIX_FMT_NONE},
    {DEVICE_FORMAT_MJPEG, V4L2_PIX_FMT_JPEG, AV_CODEC_ID_MJPEG, AV_PIX_FMT_NONE},
    {DEVICE_FORMAT_H264, V4L2_PIX_FMT_H264, AV_CODEC_ID_H264, AV_PIX_FMT_NONE},
    {DEVICE_FORMAT_YUYV, V4L2_PIX_FMT_YUYV, AV_CODEC_ID_RAWVIDEO, AV_PIX_FMT_YUYV422},
    {DEVICE_FORMAT_NV12, V4L2_PIX_FMT_NV12, AV_CODEC_ID_RAWVIDEO, AV_PIX_FMT_NV12},
};

struct mapping {
    uint8_t *bytes;
    size_t size;
};

struct device {
    struct link link;
    const char *path;
    int file;
    const struct layout *layout;
    struct v4l2_pix_format picture;
    struct mapping buffers[MAX_BUFFERS];
    size_t buffer_count;
    bool has_sequence;
    uint32_t sequence;
};

static bool ask(const struct device *device, unsigned long request, void *argument)
{
    int result = ioctl(device->file, request, argument);
    while (result < 0 && errno == EINTR)
        result = ioctl(device->file, request, argument);
    return result >= 0;
}

static bool refused(const struct device *device, const char *what, struct fault *fault)
{
    bool is_denied = errno == EACCES || errno == EPERM;
    return fault_set(fault, is_denied ? FAULT_UNAUTHORIZED : FAULT_DOWN, "cannot %s %.150s: %s%s",
                     what, device->path, strerror(errno),
                     is_denied ? "; its users are usually in the group video" : "");
}

static bool can_capture(const struct device *device)
{
    const uint32_t needed = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
    struct v4l2_capability can = {0};
    if (!ask(device, VIDIOC_QUERYCAP, &can))
        return false;
    uint32_t own = can.capabilities & V4L2_CAP_DEVICE_CAPS ? can.device_caps : can.capabilities;
    return (own & needed) == needed;
}

/* A driver answers a request that it cannot meet with something that it can. */
static bool choose_layout(struct device *device, struct fault *fault)
{
    const struct link_settings *settings = device->link.settings;
    struct v4l2_format present = {.type = V4L2_BUF_TYPE_VIDEO_CAPTURE};
    if (!ask(device, VIDIOC_G_FMT, &present))
        return refused(device, "ask for the format of", fault);
    uint32_t width = settings->width ? (uint32_t)settings->width : present.fmt.pix.width;
    uint32_t height = settings->width ? (uint32_t)settings->height : present.fmt.pix.height;
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        if (settings->format != DEVICE_FORMAT_ANY && settings->format != layouts[i].format)
            continue;
        struct v4l2_format format = {
            .type = V4L2_BUF_TYPE_VIDEO_CAPTURE,
            .fmt.pix = {.width = width, .height = height, .pixelformat = layouts[i].code}};
        bool set = ask(device, VIDIOC_S_FMT, &format);
        if (!set && errno != EINVAL)
            return refused(device, "set the format of", fault);
        if (!set || format.fmt.pix.pixelformat != layouts[i].code)
            continue;
        device->picture = format.fmt.pix;
        if (!settings->width ||
            (format.fmt.pix.width == width && format.fmt.pix.height == height)) {
            device->layout = &layouts[i];
            return true;
        }
    }
    if (device->picture.width)
        return fault_set(fault, FAULT_DOWN, "%.150s cannot give %ux%u; it offers %ux%u",
                         device->path, width, height, device->picture.width,
                         device->picture.height);
    return fault_set(fault, FAULT_DOWN, "%.150s cannot give %s", device->path,
                     settings->format ? device_format_names[settings->format]
                                      : "mjpeg, h264, yuyv or nv12");
}

/* The driver takes the nearest rate that it has, if it has a choice. */
static void choose_rate(const struct device *device)
{
    AVRational rate = av_d2q(device->link.settings->fps, 100000);
    struct v4l2_streamparm wish = {
        .type = V4L2_BUF_TYPE_VIDEO_CAPTURE,
        .parm.capture.timeperframe = {(uint32_t)rate.den, (uint32_t)rate.num}};
    if (rate.num > 0)
        ask(device, VIDIOC_S_PARM, &wish);
}

static bool start_stream(struct device *device)
{
    struct v4l2_requestbuffers request = {
        .count = MAX_BUFFERS, .type = V4L2_BUF_TYPE_VIDEO_CAPTURE, .memory = V4L2_MEMORY_MMAP};
    if (!ask(device, VIDIOC_REQBUFS, &request))
        return false;
    for (uint32_t i = 0; i < request.count && i < MAX_BUFFERS; i++) {
        struct v4l2_buffer buffer = {.index = i, .type = request.type, .memory = request.memory};
        if (!ask(device, VIDIOC_QUERYBUF, &buffer))
            return false;
        void *bytes = mmap(NULL, buffer.length, PROT_READ | PROT_WRITE, MAP_SHARED, device->file,
                           buffer.m.offset);
        if (bytes == MAP_FAILED)
            return false;
        device->buffers[device->buffer_count++] = (struct mapping){bytes, buffer.length};
        if (!ask(device, VIDIOC_QBUF, &buffer))
            return false;
    }
    return ask(device, VIDIOC_STREAMON, &request.type);
}

static bool open_device(struct link *link, const char *target, struct fault *fault)
{
    struct device *device = (struct device *)link;
    device->file = open(target, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    device->path = target;
    if (device->file < 0)
        return refused(device, "open", fault);
    if (!can_capture(device))
        return fault_set(fault, FAULT_DOWN, "%.150s is not a device that captures video", target);
    if (!choose_layout(device, fault))
        return false;
    choose_rate(device);
    link->timing = TIMING_STAMPS;
    link->codec->codec_type = AVMEDIA_TYPE_VIDEO;
    link->codec->codec_id = device->layout->codec;
    link->codec->format = device->layout->pixels;
    link->codec->width = (int)device->picture.width;
    link->codec->height = (int)device->picture.height;
    return start_stream(device) || refused(device, "start", fault);
}

/* Rows may be padded, and a packet's must not be. False if the picture is not whole. */
static bool copy_pixels(const struct device *device, const uint8_t *bytes, size_t size,
                        AVPacket *packet)
{
    const AVCodecParameters *codec = device->link.codec;
    enum AVPixelFormat pixels = device->layout->pixels;
    int least_stride = av_image_get_linesize(pixels, codec->width, 0);
    int stride = FFMAX((int)device->picture.bytesperline, least_stride);
    size_t first_plane = (size_t)stride * (size_t)codec->height;
    size_t second_plane =
        pixels == AV_PIX_FMT_NV12 ? (size_t)stride * (size_t)((codec->height + 1) / 2) : 0;
    int packed_size = av_image_get_buffer_size(pixels, codec->width, codec->height, 1);
    if (size < first_plane + second_plane || av_new_packet(packet, packed_size) < 0)
        return false;
    const uint8_t *planes[4] = {bytes, bytes + first_plane};
    return av_image_copy_to_buffer(packet->data, packet->size, planes, (int[4]){stride, stride},
                                   pixels, codec->width, codec->height, 1) >= 0;
}

static bool copy_buffer(struct device *device, const struct v4l2_buffer *buffer, AVPacket *packet)
{
    if (buffer->index >= device->buffer_count || buffer->flags & V4L2_BUF_FLAG_ERROR ||
        buffer->bytesused == 0 || buffer->bytesused > device->buffers[buffer->index].size)
        return false;
    const uint8_t *bytes = device->buffers[buffer->index].bytes;
    if (device->layout->codec == AV_CODEC_ID_RAWVIDEO) {
        if (!copy_pixels(device, bytes, buffer->bytesused, packet))
            return false;
    } else {
        if (av_new_packet(packet, (int)buffer->bytesused) < 0)
            return false;
        memcpy(packet->data, bytes, buffer->bytesused);
    }
    int64_t stamp_us = buffer->timestamp.tv_sec * SECOND_US + buffer->timestamp.tv_usec;
    packet->pts = stamp_us ? stamp_us : AV_NOPTS_VALUE;
    /* Only there does a frame need those before it. */
    if (device->layout->codec == AV_CODEC_ID_H264 && device->has_sequence &&
        buffer->sequence - device->sequence > 1)
        packet->flags |= AV_PKT_FLAG_CORRUPT;
    device->has_sequence = true;
    device->sequence = buffer->sequence;
    return true;
}

static bool read_device(struct link *link, AVPacket *packet, struct fault *fault)
{
    struct device *device = (struct device *)link;
    int64_t timeout_us = link->settings->timeout_us ? link->settings->timeout_us : USUAL_TIMEOUT_US;
    int64_t deadline_us = clock_monotonic_us() + timeout_us;
    while (!atomic_load(link->stopping) && clock_monotonic_us() < deadline_us) {
        struct pollfd polled = {.fd = device->file, .events = POLLIN};
        if (poll(&polled, 1, POLL_MS) <= 0)
            continue;
        struct v4l2_buffer buffer = {.type = V4L2_BUF_TYPE_VIDEO_CAPTURE,
                                     .memory = V4L2_MEMORY_MMAP};
        if (!ask(device, VIDIOC_DQBUF, &buffer)) {
            if (errno == EAGAIN && !(polled.revents & (POLLERR | POLLHUP)))
                continue;
            return refused(device, "read", fault);
        }
        link->arrival_us = clock_monotonic_us();
        bool copied = copy_buffer(device, &buffer, packet);
        if (!ask(device, VIDIOC_QBUF, &buffer))
            return refused(device, "read", fault);
        if (copied)
            return true;
        av_packet_unref(packet);
    }
    return fault_set(fault, FAULT_STALLED, "%.150s gave no picture for %g s", device->path,
                     to_seconds(timeout_us));
}

static void close_device(struct link *link)
{
    struct device *device = (struct device *)link;
    for (size_t i = 0; i < device->buffer_count; i++)
        munmap(device->buffers[i].bytes, device->buffers[i].size);
    if (device->path && device->file >= 0)
        close(device->file);
}

const struct link_def device_link = {sizeof(struct device), open_device, read_device, close_device};

#else

static bool open_device(struct link *link, const char *target, struct fault *fault)
{
    (void)link;
    return fault_set(fault, FAULT_DOWN, "%.150s cannot be read: devices need Linux", target);
}

static void close_device(struct link *link)
{
    (void)link;
}

const struct link_def device_link = {sizeof(struct link), open_device, NULL, close_device};

#endif
