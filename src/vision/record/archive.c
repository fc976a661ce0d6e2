#include "base/background.h"
#include "base/files.h"
#include "vision/record/recorder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WRITE_EVERY_US SECOND_US

enum {
    /* A ring has room for this rate, which is above that of any 4K camera. */
    RING_BYTES_PER_SECOND = 3 << 20,
    MIN_RING_SECONDS = 10,
};

struct archive *archive_create(void)
{
    struct archive *archive = calloc(1, sizeof *archive);
    if (!archive)
        return NULL;
    pthread_mutex_init(&archive->lock, NULL);
    condition_init(&archive->changed);
    return archive;
}

void archive_destroy(struct archive *archive)
{
    if (!archive)
        return;
    background_stop(archive->running ? &archive->thread : NULL, &archive->lock, &archive->changed,
                    &archive->stopping);
    pthread_cond_destroy(&archive->changed);
    pthread_mutex_destroy(&archive->lock);
    free(archive);
}

struct recorder *archive_recorder(const struct archive *archive, const char *camera)
{
    struct recorder *recorder = archive->first;
    while (recorder && strcmp(recorder->camera, camera) != 0)
        recorder = recorder->next;
    return recorder;
}

/* A trouble stands until a file is open again, so one that comes back at each key frame is told
 * once. */
static void note_outcome(struct recorder *recorder, const char *trouble)
{
    struct recorder_status *status = &recorder->status;
    pthread_mutex_lock(&recorder->lock);
    bool is_news = trouble && !*status->trouble;
    status->recording = recorder->shelf.writer != NULL;
    if (trouble || status->recording)
        snprintf(status->trouble, sizeof status->trouble, "%.*s", (int)sizeof status->trouble - 1,
                 trouble ? trouble : "");
    pthread_mutex_unlock(&recorder->lock);
    if (is_news)
        monitor_warn(&recorder->monitor, WARNING_NOTICE, "the recording of camera %s: %s",
                     recorder->camera, trouble);
}

static void write_packets(struct recorder *recorder)
{
    struct packet_ring *ring = &recorder->ring;
    struct packet_list packets = {0};
    pthread_mutex_lock(&recorder->lock);
    bool missed = recorder->next_number < ring->first_number;
    bool fits = packet_ring_copy_from(ring, recorder->next_number, &packets);
    recorder->next_number = ring->first_number + (int64_t)ring->list.count;
    pthread_mutex_unlock(&recorder->lock);
    if (missed || !fits)
        shelf_cut(&recorder->shelf);
    struct error error;
    struct error untidy;
    bool is_untidy = shelf_tidy(&recorder->shelf, clock_wall_us(), &untidy) != STATUS_OK;
    if (fits ? shelf_store(&recorder->shelf, &packets, &error) : error_no_memory(&error))
        note_outcome(recorder, error.message);
    else if (missed)
        note_outcome(recorder, "the disk is too slow, so some frames are left out");
    else
        note_outcome(recorder, is_untidy ? untidy.message : NULL);
    packet_list_free(&packets);
}

static void *write_all(void *argument)
{
    struct archive *archive = argument;
    pthread_mutex_lock(&archive->lock);
    for (int64_t due_us = 0; !archive->stopping;) {
        if (clock_monotonic_us() < due_us) {
            condition_wait_until(&archive->changed, &archive->lock, due_us);
            continue;
        }
        due_us = clock_monotonic_us() + WRITE_EVERY_US;
        for (struct recorder *recorder = archive->first; recorder; recorder = recorder->next) {
            if (!recorder->shelf.folder)
                continue;
            archive->writing = recorder;
            pthread_mutex_unlock(&archive->lock);
            write_packets(recorder);
            pthread_mutex_lock(&archive->lock);
            archive->writing = NULL;
            pthread_cond_broadcast(&archive->changed);
        }
    }
    pthread_mutex_unlock(&archive->lock);
    return NULL;
}

static void recorder_free(struct recorder *recorder)
{
    shelf_close(&recorder->shelf);
    packet_list_free(&recorder->ring.list);
    av_buffer_unref(&recorder->run);
    pthread_mutex_destroy(&recorder->lock);
    free(recorder->camera);
    free(recorder);
}

static enum status enlist(struct recorder *recorder, struct error *error)
{
    struct archive *archive = recorder->archive;
    pthread_mutex_lock(&archive->lock);
    enum status status = STATUS_OK;
    if (recorder->shelf.folder && !archive->running) {
        status = background_start(&archive->thread, write_all, archive, error);
        archive->running = !status;
    }
    if (!status) {
        recorder->next = archive->first;
        archive->first = recorder;
    }
    pthread_mutex_unlock(&archive->lock);
    return status;
}

enum status recorder_open(struct archive *archive, const struct recorder_settings *settings,
                          struct recorder **recorder, struct error *error)
{
    struct recorder *opened = malloc(sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    const char *top = settings->folder;
    *opened = (struct recorder){
        .archive = archive,
        .camera = strdup(settings->camera),
        .buffer_us = settings->buffer_us,
        .max_ring_bytes =
            RING_BYTES_PER_SECOND * FFMAX(MIN_RING_SECONDS, settings->buffer_us / SECOND_US),
        .monitor = settings->monitor,
        .next_number = top ? 0 : INT64_MAX,
        .shelf = {.folder = top ? segments_folder(top, settings->camera) : NULL,
                  .retention_us = settings->retention_us,
                  .max_bytes = settings->max_bytes}};
    pthread_mutex_init(&opened->lock, NULL);
    enum status status = opened->camera && (!top || opened->shelf.folder) ? enlist(opened, error)
                                                                          : error_no_memory(error);
    if (status)
        recorder_free(opened);
    else
        *recorder = opened;
    return status;
}

void recorder_close(struct recorder *recorder)
{
    if (!recorder)
        return;
    struct archive *archive = recorder->archive;
    pthread_mutex_lock(&archive->lock);
    while (archive->writing == recorder)
        pthread_cond_wait(&archive->changed, &archive->lock);
    struct recorder **link = &archive->first;
    while (*link != recorder)
        link = &(*link)->next;
    *link = recorder->next;
    pthread_mutex_unlock(&archive->lock);
    if (recorder->shelf.folder && recorder->ring.list.count > 0)
        write_packets(recorder);
    recorder_free(recorder);
}

enum status recorder_begin(struct recorder *recorder, const AVCodecParameters *codec,
                           struct error *error)
{
    av_buffer_unref(&recorder->run);
    recorder->run = run_codec_create(codec);
    return recorder->run ? STATUS_OK : error_no_memory(error);
}

void recorder_push(struct recorder *recorder, const AVPacket *packet)
{
    struct packet_ring *ring = &recorder->ring;
    if (!recorder->run)
        return;
    pthread_mutex_lock(&recorder->lock);
    packet_ring_add(ring, packet, recorder->run);
    if (packet_is_key(packet) || ring->bytes > recorder->max_ring_bytes)
        packet_ring_trim(ring, packet->pts - recorder->buffer_us, recorder->next_number,
                         recorder->max_ring_bytes);
    pthread_mutex_unlock(&recorder->lock);
}

struct recorder_status recorder_status(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    struct recorder_status status = recorder->status;
    pthread_mutex_unlock(&recorder->lock);
    return status;
}
