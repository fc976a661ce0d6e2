#include "vision/video/av_messages.h"

#include "base/array.h"

#include <libavutil/log.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* FFmpeg's callback takes no context of ours. */
// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
static _Thread_local struct av_complaint *listener;

/* Cameras often write private metadata that FFmpeg calls an error. The picture is whole. */
static bool is_about_metadata(const char *format)
{
    static const char *const topics[] = {"APP", "SEI", "EXIF", "exif", "ICC", "T.35"};
    for (size_t i = 0; i < COUNT_OF(topics); i++)
        if (strstr(format, topics[i]))
            return true;
    return false;
}

__attribute__((format(printf, 3, 0))) static void on_message(void *source, int level,
                                                             const char *format, va_list arguments)
{
    struct av_complaint *complaint = listener;
    if (complaint && strstr(format, "Continuity check failed"))
        complaint->counter_broke = true;
    if (complaint && strstr(format, "RTP: missed"))
        complaint->lost_packets = true;
    if (!complaint || complaint->heard || (level & 0xff) > AV_LOG_ERROR ||
        (complaint->source && complaint->source != source) || is_about_metadata(format))
        return;
    complaint->heard = true;
    vsnprintf(complaint->text, sizeof complaint->text, format, arguments);
    char *end = complaint->text;
    while (*end >= ' ' && *end <= '~')
        end++;
    *end = '\0';
}

static void install(void)
{
    av_log_set_callback(on_message);
}

void av_messages_silence(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
}

void av_messages_listen(struct av_complaint *complaint)
{
    listener = complaint;
}
