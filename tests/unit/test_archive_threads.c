/* Cameras push packets while the archive's thread writes them, and others ask for footage. */
#include "base/files.h"
#include "library_races.h"
#include "vision/record/archive.h"
#include "vision/record/packet_ring.h"
#include "vision/record/segments.h"

#include <ftw.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#define FRAME_US (SECOND_US / 10)

enum {
    SIDE = 16,
    FRAMES = 1500,
    CAMERAS = 3,
};

static const AVCodecParameters gray = {.codec_type = AVMEDIA_TYPE_VIDEO,
                                       .codec_id = AV_CODEC_ID_RAWVIDEO,
                                       .format = AV_PIX_FMT_GRAY8,
                                       .width = SIDE,
                                       .height = SIDE};

static AVPacket *make_packet(int64_t ts_us, bool is_key)
{
    AVPacket *packet = av_packet_alloc();
    assert_true(packet && av_new_packet(packet, SIDE * SIDE) == 0);
    memset(packet->data, 0, (size_t)packet->size);
    packet->pts = packet->dts = ts_us;
    packet->flags = is_key ? AV_PKT_FLAG_KEY : 0;
    return packet;
}

static void a_ring_keeps_what_is_needed_within_its_bound(void **state)
{
    (void)state;
    struct packet_ring ring = {0};
    AVBufferRef *codec = run_codec_create(&gray);
    for (int64_t i = 0; i < 100; i++) {
        AVPacket *packet = make_packet(i, i % 10 == 0);
        packet_ring_add(&ring, packet, codec);
        av_packet_free(&packet);
    }
    av_buffer_unref(&codec);
    packet_ring_trim(&ring, 55, 23, INT64_MAX);
    assert_int_equal(ring.first_number, 23);
    assert_int_equal(packet_ring_start(&ring), 30);
    packet_ring_trim(&ring, 55, INT64_MAX, INT64_MAX);
    assert_int_equal(ring.first_number, 50);

    struct packet_list span = {0};
    assert_true(packet_ring_copy_span(&ring, 67, 72, &span));
    assert_int_equal(span.items[0]->pts, 60);
    assert_int_equal(span.count, 13);
    packet_list_free(&span);

    packet_ring_trim(&ring, 0, 0, ring.bytes / 10);
    assert_int_equal(ring.first_number, 95);
    assert_int_equal(packet_ring_start(&ring), INT64_MAX);
    packet_list_free(&ring.list);
}

struct camera {
    struct archive *archive;
    struct recorder_settings settings;
    int64_t start_us;
    atomic_bool done;
    enum status status;
};

static void *run_camera(void *argument)
{
    struct camera *camera = argument;
    struct recorder *recorder = NULL;
    struct error error;
    camera->status = recorder_open(camera->archive, &camera->settings, &recorder, &error);
    for (int i = 0; !camera->status && i < FRAMES; i++) {
        if (i == 0 || i == FRAMES - 100)
            camera->status = recorder_begin(recorder, &gray, &error);
        AVPacket *packet = make_packet(camera->start_us + i * FRAME_US, i % 5 == 0);
        recorder_push(recorder, packet);
        av_packet_free(&packet);
        if (*recorder_status(recorder).trouble)
            camera->status = STATUS_IO;
        clock_sleep_us(SECOND_US / FRAMES);
    }
    recorder_close(recorder);
    atomic_store(&camera->done, true);
    return NULL;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

/* Two whole minutes, the rest of the first run, and the second run. */
static void check_files(const char *top, const struct camera *camera)
{
    static const int64_t first_frames[] = {0, 600, 1200, FRAMES - 100};
    struct segments files = {0};
    struct error error;
    char *folder = segments_folder(top, camera->settings.camera);
    assert_int_equal(segments_list(folder, INT64_MIN, INT64_MAX, &files, &error), STATUS_OK);
    assert_int_equal(files.count, 4);
    int64_t bytes = 0;
    for (size_t i = 0; i < files.count && i < 4; i++) {
        assert_int_equal(files.items[i].start_us, camera->start_us + first_frames[i] * FRAME_US);
        bytes += files.items[i].size;
    }
    assert_true(bytes > (int64_t)FRAMES * SIDE * SIDE);
    segments_free(&files);
    free(folder);
}

static void cameras_are_recorded_while_they_are_read(void **state)
{
    (void)state;
    static const char *const names[CAMERAS] = {"gate", "../yard", "hall"};
    char *top = path_format("%s/archive-XXXXXX", temporary_folder());
    assert_non_null(mkdtemp(top));
    struct archive *archive = archive_create();
    struct camera cameras[CAMERAS];
    pthread_t threads[CAMERAS];
    int64_t start_us = clock_wall_us();
    for (size_t i = 0; i < CAMERAS; i++) {
        cameras[i] = (struct camera){
            .archive = archive,
            .settings = {names[i], top, RECORD_DEFAULT_RETENTION_US, 0, 2 * SECOND_US, {0}},
            .start_us = start_us + 60 * SECOND_US};
        assert_int_equal(pthread_create(&threads[i], NULL, run_camera, &cameras[i]), 0);
    }
    for (size_t i = 0; !atomic_load(&cameras[0].done); i++) {
        struct footage footage = {0};
        struct error error;
        struct scan_bounds all = {start_us, start_us + 3600 * SECOND_US};
        assert_int_equal(archive_find(archive, names[i % CAMERAS], top, all, &footage, &error),
                         STATUS_OK);
        footage_free(&footage);
        clock_sleep_us(SECOND_US / 50);
    }
    for (size_t i = 0; i < CAMERAS; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(cameras[i].status, STATUS_OK);
        check_files(top, &cameras[i]);
    }
    archive_destroy(archive);
    assert_int_equal(nftw(top, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    free(top);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ring_keeps_what_is_needed_within_its_bound),
        cmocka_unit_test(cameras_are_recorded_while_they_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
