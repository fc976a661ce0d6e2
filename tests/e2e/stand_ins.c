/* Preloaded into the program, in place of what a test cannot have or must not touch. Files in the
 * folder $STAND_INS steer it.
 *
 *   /dev/video9  a Video4Linux camera of 320x240. It has each format for which there is a file of
 *                that name, such as YUYV, and gives that file as every picture. It is unplugged
 *                while there is a file `unplugged`.
 *   the clock    is ahead by the seconds in the file `clock`, a 64-bit number.
 *   names        `missing.test` is unknown, and nothing ever answers for `slow.test`. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <netdb.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables,readability-inconsistent-declaration-parameter-name)

enum {
    WIDTH = 320,
    HEIGHT = 240,
    PADDING = 32, /* after each row */
    BUFFERS = 3,
    BUFFER_SIZE = 1 << 18,
};

/* One thread uses it, and that is the one which opened it. */
static _Thread_local struct {
    bool is_open, is_streaming, is_queued[BUFFERS];
    int file;
    uint32_t format, sequence;
    long step_us;
} device;

static const volatile int64_t *clock_shift;

static int open_steering(const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("STAND_INS"), name);
    return openat(AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

static bool has(const char *name)
{
    int file = open_steering(name);
    return file >= 0 && close(file) == 0;
}

static int fail(int cause)
{
    errno = cause;
    return -1;
}

int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    int mode = flags & (O_CREAT | O_TMPFILE) ? va_arg(arguments, int) : 0;
    va_end(arguments);
    if (strcmp(path, "/dev/video9") != 0)
        return openat(AT_FDCWD, path, flags, mode);
    if (has("unplugged"))
        return fail(ENOENT);
    memset(&device, 0, sizeof device);
    device.file = memfd_create("camera", MFD_CLOEXEC);
    device.is_open = ftruncate(device.file, (off_t)BUFFERS * BUFFER_SIZE) == 0;
    device.step_us = 100000;
    return device.file;
}

static int set_format(struct v4l2_pix_format *format)
{
    char name[5] = "";
    memcpy(name, &format->pixelformat, 4);
    device.format = format->pixelformat && has(name) ? format->pixelformat : V4L2_PIX_FMT_GREY;
    *format = (struct v4l2_pix_format){
        .width = WIDTH,
        .height = HEIGHT,
        .pixelformat = device.format,
        .bytesperline = (device.format == V4L2_PIX_FMT_YUYV ? 2 * WIDTH : WIDTH) + PADDING};
    return 0;
}

static int give_picture(struct v4l2_buffer *buffer)
{
    static _Thread_local char picture[BUFFER_SIZE];
    uint32_t index = device.sequence % BUFFERS;
    if (!device.is_streaming || !device.is_queued[index])
        return fail(EINVAL);
    usleep((useconds_t)device.step_us);
    char name[5] = "";
    memcpy(name, &device.format, 4);
    int file = open_steering(name);
    ssize_t size = read(file, picture, sizeof picture);
    close(file);
    if (size < 0 || pwrite(device.file, picture, (size_t)size, (off_t)index * BUFFER_SIZE) < 0)
        return -1;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    device.is_queued[index] = false;
    buffer->index = index;
    buffer->bytesused = (uint32_t)size;
    buffer->sequence = device.sequence++;
    buffer->timestamp = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    return 0;
}

static int answer(unsigned long request, void *argument)
{
    struct v4l2_buffer *buffer = argument;
    const struct v4l2_streamparm *wish = argument;
    switch (request) {
    case VIDIOC_QUERYCAP:
        ((struct v4l2_capability *)argument)->capabilities =
            V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
        return 0;
    case VIDIOC_G_FMT:
    case VIDIOC_S_FMT:
        return set_format(&((struct v4l2_format *)argument)->fmt.pix);
    case VIDIOC_S_PARM:
        device.step_us = 1000000L * wish->parm.capture.timeperframe.numerator /
                         wish->parm.capture.timeperframe.denominator;
        return 0;
    case VIDIOC_REQBUFS:
        ((struct v4l2_requestbuffers *)argument)->count = BUFFERS;
        return 0;
    case VIDIOC_QUERYBUF:
        buffer->length = BUFFER_SIZE;
        buffer->m.offset = buffer->index * BUFFER_SIZE;
        return buffer->index < BUFFERS ? 0 : fail(EINVAL);
    case VIDIOC_QBUF:
        if (buffer->index >= BUFFERS || device.is_queued[buffer->index])
            return fail(EINVAL);
        device.is_queued[buffer->index] = true;
        return 0;
    case VIDIOC_STREAMON:
        device.is_streaming = true;
        return 0;
    case VIDIOC_DQBUF:
        return give_picture(buffer);
    default:
        return fail(ENOTTY);
    }
}

int ioctl(int file, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (!device.is_open || file != device.file)
        return (int)syscall(SYS_ioctl, file, request, argument);
    return has("unplugged") ? fail(ENODEV) : answer(request, argument);
}

__attribute__((constructor)) static void map_clock(void)
{
    int file = open_steering("clock");
    if (file >= 0) {
        clock_shift = mmap(NULL, sizeof *clock_shift, PROT_READ, MAP_SHARED, file, 0);
        close(file);
    }
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_REALTIME && clock_shift)
        time->tv_sec += *clock_shift;
    return result;
}

int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                struct addrinfo **found)
{
    if (!host || !strstr(host, ".test")) {
        __typeof__(&getaddrinfo) real = (__typeof__(real))dlsym(RTLD_NEXT, "getaddrinfo");
        return real(host, service, hints, found);
    }
    while (strcmp(host, "slow.test") == 0 && !(hints->ai_flags & AI_NUMERICHOST))
        pause();
    return EAI_NONAME;
}

// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables,readability-inconsistent-declaration-parameter-name)
