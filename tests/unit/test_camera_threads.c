/* Sources of live cameras come and go while other threads list and visit them. */
#include "base/files.h"
#include "connect/camera/live_parts.h"
#include "connect/camera/roster.h"
#include "engine/engine.h"
#include "handles.h"
#include "library_races.h"
#include "red_network.h"
#include "staged_camera.h"
#include "vision/link/read_ahead.h"

#include <unistd.h>

struct onlooker {
    struct sightline *db;
    pthread_t thread;
    atomic_bool done;
    atomic_int watches_seen, faults;
};

/* Long enough for a DROP to come meanwhile. */
static void linger(void *context, const struct visited_camera *camera)
{
    struct onlooker *onlooker = context;
    nap();
    onlooker->faults += strcmp(camera->source, "site") != 0 || !camera->is_live;
    onlooker->watches_seen += camera->watch && watch_status(camera->watch).frames > 0;
}

static void *look_on(void *context)
{
    struct onlooker *onlooker = context;
    while (!onlooker->done) {
        char *json = NULL;
        onlooker->faults += sightline_list_cameras(onlooker->db, &json, NULL) != SIGHTLINE_OK;
        free(json);
        if (!roster_visit(onlooker->db->runtime.streams->live->roster, "1", linger, onlooker))
            nap();
    }
    return NULL;
}

static char *write_clip(void)
{
    struct clip *clip = clip_make((struct clip_style){AV_CODEC_ID_MJPEG, 160, 96, 0, 1, false});
    char *path = path_format("%s/sightline-XXXXXX.mjpeg", temporary_folder());
    int file = mkstemps(path, (int)strlen(".mjpeg"));
    for (int i = WALK_FROM; i < WALK_UNTIL; i++) {
        const AVPacket *packet = clip->packets[i];
        assert_int_equal(write(file, packet->data, (size_t)packet->size), packet->size);
    }
    close(file);
    clip_free(clip);
    return path;
}

static void a_drop_waits_for_visitors(void **state)
{
    char *path = write_clip();
    char *create =
        path_format("CREATE SOURCE site FROM (SELECT '%s' AS url, range AS camera FROM range(3)) "
                    "WITH (loop = true, fps = 20, latency = '1 hour', look_ahead = 0)",
                    path);
    struct onlooker onlooker = {.db = connect_to(*state)};
    assert_int_equal(pthread_create(&onlooker.thread, NULL, look_on, &onlooker), 0);
    for (int round = 0; round < 4; round++) {
        int seen = onlooker.watches_seen;
        run(*state, create);
        if (round % 2 == 0)
            await_rows(*state, "SELECT count(DISTINCT camera) FROM site", "3");
        while (round % 2 == 0 && onlooker.watches_seen == seen)
            nap();
        run(*state, "DROP SOURCE site");
        expect(*state, "SELECT count(*) FROM cameras()", "0");
    }
    onlooker.done = true;
    pthread_join(onlooker.thread, NULL);
    sightline_close(onlooker.db);
    assert_int_equal(onlooker.faults, 0);
    unlink(path);
    free(path);
    free(create);
}

/* More than the queue holds, and then a fault. */
static bool supply_packet(void *context, AVPacket *packet, struct fault *fault)
{
    atomic_int *count = context;
    if (*count == 10000)
        return fault_set(fault, FAULT_STALLED, "no more");
    assert_int_equal(av_new_packet(packet, 1), 0);
    packet->pts = (*count)++;
    return true;
}

static void reading_ahead_is_bounded_and_keeps_the_order(void **state)
{
    (void)state;
    AVPacket *packet = av_packet_alloc();
    for (int wanted = 10; wanted <= 10000; wanted *= 1000) {
        atomic_int count = 0;
        struct fault fault;
        int64_t arrival_us = 0;
        struct read_ahead *ahead = read_ahead_start((struct packet_supply){supply_packet, &count});
        for (int i = 0; i < wanted; i++) {
            assert_true(read_ahead_take(ahead, packet, &arrival_us, &fault));
            assert_int_equal(packet->pts, i);
            assert_true(count <= i + 5000);
            av_packet_unref(packet);
        }
        if (wanted == 10000) {
            assert_false(read_ahead_take(ahead, packet, &arrival_us, &fault));
            assert_string_equal(fault.detail, "no more");
        }
        read_ahead_stop(ahead);
    }
    av_packet_free(&packet);
}

int main(int argc, char **argv)
{
    (void)argc;
    setenv("SIGHTLINE_MODEL", argv[0], 1); /* any file will do */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_drop_waits_for_visitors, open_in_memory, close_database),
        cmocka_unit_test(reading_ahead_is_bounded_and_keeps_the_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
