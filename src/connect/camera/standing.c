#include "connect/camera/standing.h"

#include <limits.h>

static bool is_behind(const struct standing *camera, int64_t now_us)
{
    return camera->floor_us < now_us - camera->latency_us;
}

/* One that is down, or sheds all, gains nothing from the watermark. */
static bool is_on_time(const struct standing *camera, int64_t now_us)
{
    return !is_behind(camera, now_us) && camera->last_us >= now_us - 2 * camera->latency_us;
}

int64_t standings_watermark(const struct standing *cameras, size_t count, int64_t now_us)
{
    size_t behind = 0;
    size_t on_time = 0;
    int top_on_time = INT_MIN;
    for (size_t i = 0; i < count; i++) {
        behind += is_behind(&cameras[i], now_us);
        if (!is_on_time(&cameras[i], now_us))
            continue;
        on_time++;
        top_on_time = cameras[i].priority > top_on_time ? cameras[i].priority : top_on_time;
    }
    int64_t least_us = now_us;
    for (size_t i = 0; i < count; i++) {
        const struct standing *camera = &cameras[i];
        bool gives_way = on_time >= behind || top_on_time > camera->priority;
        int64_t own_us =
            is_behind(camera, now_us) && gives_way ? now_us - camera->latency_us : camera->floor_us;
        least_us = own_us < least_us ? own_us : least_us;
    }
    return least_us;
}
