/* Footage of a live camera: its files, and then the packets in memory as a file with no name. */
#include "base/files.h"
#include "vision/record/recorder.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* No file is longer, unless its camera sends no key frames. */
#define LONGEST_SEGMENT_US (3600 * SECOND_US)

struct search {
    const char *camera;
    struct scan_bounds ts_us;
    struct footage *footage;
    struct error *error;
};

static enum status add_stretch(const struct search *search, char *path, int64_t origin_us,
                               int64_t to_us)
{
    struct video_input input = {path, (char *)search->camera, &path, 1};
    struct scan_bounds time_us = {FFMAX(0, search->ts_us.min - origin_us - SEGMENT_ROUNDING_US),
                                  to_us - origin_us + SEGMENT_ROUNDING_US};
    return footage_add_stretch(search->footage, &input, origin_us, time_us, search->error);
}

/* Those before `end_us`, where memory takes over. */
static enum status add_files(const struct search *search, const char *top, int64_t end_us)
{
    struct scan_bounds ts_us = search->ts_us;
    ts_us.max = FFMIN(ts_us.max, end_us - 3 * SEGMENT_ROUNDING_US);
    char *folder = segments_folder(top, search->camera);
    struct segments all = {0};
    enum status status = folder ? segments_list(folder, ts_us.min - LONGEST_SEGMENT_US, ts_us.max,
                                                &all, search->error)
                                : error_no_memory(search->error);
    for (size_t i = 0; !status && i < all.count && all.items[i].start_us <= ts_us.max; i++) {
        const struct segment *segment = &all.items[i];
        /* One that was last written before the time cannot have it. Dates are coarse. */
        if ((i + 1 < all.count && segment[1].start_us <= ts_us.min) || segment->size == 0 ||
            segment->written_us < ts_us.min - 10 * SECOND_US)
            continue;
        char *path = segment_path(folder, segment->start_us);
        status = path ? add_stretch(search, path, segment->start_us, ts_us.max)
                      : error_no_memory(search->error);
        free(path);
    }
    segments_free(&all);
    free(folder);
    return status;
}

static int create_nameless_file(void)
{
#ifdef MFD_CLOEXEC
    return memfd_create("footage", MFD_CLOEXEC);
#else
    char *path = path_format("%s/sightline-XXXXXX", temporary_folder());
    int file = path ? mkstemp(path) : -1;
    if (file >= 0)
        unlink(path);
    free(path);
    return file;
#endif
}

/* Takes the packets of one run from `*at` on. */
static enum status add_run(const struct search *search, const struct packet_list *packets,
                           size_t *at)
{
    struct error *error = search->error;
    int file = create_nameless_file();
    if (file < 0)
        return error_set(error, STATUS_IO, "cannot hold the footage of camera '%s': %s",
                         search->camera, strerror(errno));
    const AVPacket *key = packets->items[*at];
    struct segment_writer *writer = NULL;
    enum status status = segment_writer_open(file, search->camera, key, &writer, error);
    int64_t last_us = key->pts;
    for (; !status && *at < packets->count && segment_writer_takes(writer, packets->items[*at]);
         ++*at) {
        last_us = FFMAX(last_us, packets->items[*at]->pts);
        status = segment_writer_add(writer, packets->items[*at], error);
    }
    if (!status)
        status = segment_writer_flush(writer, error);
    segment_writer_close(writer);
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", file);
    bool wanted = !status && last_us >= search->ts_us.min;
    if (wanted)
        status = add_stretch(search, path, key->pts, search->ts_us.max);
    if (wanted && !status)
        search->footage->stretches[search->footage->stretch_count - 1].held_file = file;
    else
        close(file);
    return status;
}

enum status archive_find(struct archive *archive, const char *camera, const char *folder,
                         struct scan_bounds ts_us, struct footage *footage, struct error *error)
{
    const struct search search = {camera, ts_us, footage, error};
    struct packet_list packets = {0};
    int64_t memory_us = INT64_MAX;
    bool fits = true;
    pthread_mutex_lock(&archive->lock);
    struct recorder *recorder = archive_recorder(archive, camera);
    if (recorder) {
        pthread_mutex_lock(&recorder->lock);
        memory_us = packet_ring_start(&recorder->ring);
        fits = packet_ring_copy_span(&recorder->ring, ts_us.min, ts_us.max, &packets);
        pthread_mutex_unlock(&recorder->lock);
    }
    pthread_mutex_unlock(&archive->lock);
    footage->rounding_us = SEGMENT_ROUNDING_US;
    enum status status = fits ? STATUS_OK : error_no_memory(error);
    if (!status && folder && ts_us.min < memory_us)
        status = add_files(&search, folder, memory_us);
    for (size_t at = 0; !status && at < packets.count;) {
        if (packet_is_key(packets.items[at]))
            status = add_run(&search, &packets, &at);
        else
            at++;
    }
    packet_list_free(&packets);
    return status;
}
