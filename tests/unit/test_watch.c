/* One live camera by a simulated clock: codecs, look-ahead, damage and bounds. */
#include "simulated_site.h"

enum {
    WALK_FRAMES = WALK_UNTIL - WALK_FROM,
};

static const struct clip_style PLAIN = {AV_CODEC_ID_MPEG4, 160, 96, 0, 2 * CLIP_FPS, false};
static const struct watch_settings USUAL = {.look_ahead_us = SECOND_US};
static struct clip *plain;

static void assert_follows_walker(const struct tally *tally, int walks)
{
    assert_int_in_range(tally->right, walks * WALK_FRAMES * 8 / 10, walks * WALK_FRAMES);
    assert_int_in_range(tally->wrong, 0, walks * CLIP_FPS * 7 / 10);
}

static void test_each_codec_gives_every_frame_within_the_look_ahead(void **state)
{
    (void)state;
    const struct clip_style styles[] = {PLAIN,
                                        {AV_CODEC_ID_MPEG4, 160, 96, 2, CLIP_FPS, false},
                                        {AV_CODEC_ID_MPEG2VIDEO, 160, 96, 2, CLIP_FPS, false},
                                        {AV_CODEC_ID_MJPEG, 160, 96, 0, 1, false},
                                        {AV_CODEC_ID_RAWVIDEO, 160, 96, 0, 1, false}};
    for (size_t i = 0; i < COUNT_OF(styles); i++) {
        struct clip *clip = clip_make(styles[i]);
        struct simulated_camera *camera = add_camera(
            clip,
            (struct watch_settings){.look_ahead_us = SECOND_US, .last_number = 50, .last_id = 7});
        play_until(camera, 2 * CLIP_FRAMES);
        finish_camera(camera);
        assert_int_equal(camera->tally.frames, 2 * CLIP_FRAMES);
        assert_int_equal(camera->tally.last_id, 7 + 2);
        assert_int_equal(camera->tally.breaks, 1);
        assert_follows_walker(&camera->tally, 2);
        int64_t reordering_us = styles[i].b_frames > 0 ? 4 * FRAME_US : 0;
        assert_int_in_range(camera->worst_lag_us, SECOND_US * 8 / 10, SECOND_US + reordering_us);
        assert_int_equal(watch_status(camera->watch).shed_looks, 0);
        clip_free(clip);
    }
    assert_int_equal(networks_open, 1);
}

static void test_without_look_ahead_rows_come_at_once_and_with_colour(void **state)
{
    (void)state;
    const struct attribute color = {.kind = ATTRIBUTE_COLOR};
    struct simulated_camera *camera = add_camera(
        plain, (struct watch_settings){.scan = {.attributes = &color, .attribute_count = 1}});
    play_until(camera, 2 * CLIP_FRAMES);
    assert_int_in_range(camera->worst_lag_us, 0, SECOND_US / 100);
    finish_camera(camera);
    assert_follows_walker(&camera->tally, 2);
    assert_int_equal(camera->tally.reds, camera->tally.right);
}

static void test_held_frames_come_out_by_the_clock(void **state)
{
    (void)state;
    struct simulated_camera *camera = add_camera(plain, USUAL);
    play_until(camera, WALK_UNTIL - CLIP_FPS);
    assert_true(camera->tally.frames < camera->next - CLIP_FPS / 2);
    camera->clip = NULL;
    run_site(SECOND_US * 14 / 10);
    assert_int_equal(camera->tally.frames, camera->next);
    assert_int_equal(camera->tally.breaks, 0);
    /* The rest comes in a burst, and the track goes on. */
    camera->clip = plain;
    play_until(camera, CLIP_FRAMES);
    finish_camera(camera);
    assert_int_equal(camera->tally.frames, CLIP_FRAMES);
    assert_int_equal(camera->tally.last_id, 1);
}

static void test_a_change_of_size_keeps_tracks_unless_the_shape_changes(void **state)
{
    (void)state;
    struct clip *small = clip_make((struct clip_style){AV_CODEC_ID_MJPEG, 160, 96, 0, 1, false});
    struct clip *large = clip_make((struct clip_style){AV_CODEC_ID_MJPEG, 320, 192, 0, 1, false});
    struct clip *square = clip_make((struct clip_style){AV_CODEC_ID_MJPEG, 128, 128, 0, 1, false});
    struct simulated_camera *camera = add_camera(small, USUAL);
    play_until(camera, 7 * CLIP_FPS);
    camera->clip = large;
    play_until(camera, CLIP_FRAMES + 7 * CLIP_FPS);
    assert_int_equal(camera->tally.width, 320);
    assert_int_equal(camera->tally.breaks, 0);
    camera->clip = square;
    play_until(camera, 2 * CLIP_FRAMES);
    finish_camera(camera);
    assert_int_equal(camera->tally.width, 128);
    assert_int_equal(camera->tally.breaks, 2);
    assert_int_equal(camera->tally.last_id, 3);
    assert_follows_walker(&camera->tally, 2);
    clip_free(small), clip_free(large), clip_free(square);
}

static void damage(AVPacket *packet, int64_t index)
{
    if (index == 6 * CLIP_FPS + 10)
        packet->flags |= AV_PKT_FLAG_CORRUPT;
    if (index >= CLIP_FRAMES && index < CLIP_FRAMES + 4 * CLIP_FPS &&
        av_packet_make_writable(packet) == 0)
        memset(packet->data, 0x55, (size_t)packet->size);
}

static void test_damage_is_a_gap_and_the_camera_goes_on(void **state)
{
    (void)state;
    struct simulated_camera *camera = add_camera(plain, USUAL);
    camera->tamper = damage;
    play_until(camera, 2 * CLIP_FRAMES);
    finish_camera(camera);
    assert_int_equal(camera->tally.gaps, 2);
    assert_int_equal(camera->tally.damaged, 1 + 4 * CLIP_FPS);
    assert_int_equal(camera->tally.last_id, 2);
    assert_follows_walker(&camera->tally, 2);
}

static void test_frames_that_nobody_takes_are_bounded(void **state)
{
    (void)state;
    struct simulated_camera *camera = add_camera(plain, USUAL);
    camera->is_ignored = true;
    play_until(camera, 14 * CLIP_FRAMES);
    size_t bytes = camera->watch->outbox.bytes;
    int64_t looks = watch_status(camera->watch).looks;
    play_until(camera, 20 * CLIP_FRAMES);
    assert_int_equal(camera->watch->outbox.bytes, bytes);
    assert_int_equal(watch_status(camera->watch).looks, looks);
    camera->is_ignored = false;
    play_until(camera, 21 * CLIP_FRAMES);
    finish_camera(camera);
    assert_int_in_range(camera->tally.shed, 7 * CLIP_FRAMES, 8 * CLIP_FRAMES + 3 * CLIP_FPS);
    assert_follows_walker(&camera->tally, 13);
}

static void test_packets_that_no_worker_takes_are_bounded(void **state)
{
    (void)state;
    struct simulated_camera *camera = add_camera(plain, USUAL);
    send_until(sent_at_us(camera, 50 * CLIP_FRAMES - 1));
    assert_int_in_range(camera->watch->inbox.count, 1, 8192);
    assert_int_in_range(camera->watch->inbox.bytes, 0, 50000);
    play_until(camera, 51 * CLIP_FRAMES);
    finish_camera(camera);
    assert_follows_walker(&camera->tally, 1);
}

/* By the sizes of the packets, or else by the next key frame. */
static void test_a_dozing_camera_wakes_and_loses_little(void **state)
{
    (void)state;
    site.forced_level = SHED_DOZE;
    for (int padded = 0; padded <= 1; padded++) {
        struct clip_style style = PLAIN;
        style.padded = padded;
        struct clip *clip = clip_make(style);
        struct simulated_camera *camera = add_camera(clip, USUAL);
        play_until(camera, 3 * CLIP_FRAMES + 4 * CLIP_FPS);
        assert_true(camera->watch->sentry.run.dozing);
        finish_camera(camera);
        assert_int_equal(camera->tally.gaps, 0);
        assert_int_equal(camera->tally.last_id, 3);
        assert_follows_walker(&camera->tally, 3);
        assert_true(watch_status(camera->watch).shed_looks >= 3);
        assert_int_in_range(camera->worst_lag_us, 0, 3 * SECOND_US / 2);
        clip_free(clip);
    }
}

static void test_each_step_of_shedding_is_counted(void **state)
{
    (void)state;
    int64_t fewest_looks = INT64_MAX;
    for (site.forced_level = SHED_SOME_LOOKS; site.forced_level <= SHED_MOST; site.forced_level++) {
        struct simulated_camera *camera = add_camera(plain, USUAL);
        play_until(camera, 12 * CLIP_FRAMES);
        finish_camera(camera);
        struct watch_status status = watch_status(camera->watch);
        double share = shedding_at((enum shed_level)site.forced_level).dropped_share;
        assert_true(fabs((double)status.shed_frames / (double)status.frames - share) < 0.15);
        assert_true(status.shed_looks + status.shed_frames > 0);
        assert_true(status.looks <= fewest_looks);
        fewest_looks = status.looks;
    }
}

static enum status break_down(struct error *error)
{
    return error_set(error, STATUS_IO, "the GPU is gone");
}

static void test_failures_are_told(void **state)
{
    (void)state;
    struct error error;
    struct watch *watch = NULL;
    struct watch_settings settings = {.camera = "c", .scan.model = "/no/such/model.onnx"};
    assert_int_not_equal(watch_open(site.pool, &settings, &watch, &error), STATUS_OK);
    assert_non_null(strstr(error.message, "model.onnx"));

    struct simulated_camera *camera = add_camera(plain, USUAL);
    AVCodecParameters unknown = {.codec_type = AVMEDIA_TYPE_VIDEO, .codec_id = AV_CODEC_ID_NONE};
    assert_int_equal(watch_begin(camera->watch, &unknown, &error), STATUS_INVALID);
    stop_camera(camera);
    start_camera(camera, plain);
    camera->is_ignored = true;
    on_detector_run = break_down;
    run_site(SECOND_US);
    struct watch_item item;
    assert_int_equal(watch_peek(camera->watch, &item, &error), STATUS_IO);
    assert_string_equal(error.message, "the GPU is gone");
}

int main(int argc, char **argv)
{
    (void)argc;
    setenv("SIGHTLINE_MODEL", argv[0], 1); /* any file will do */
    plain = clip_make(PLAIN);
#define SITE_TEST(test) cmocka_unit_test_setup_teardown(test, open_site, close_site)
    const struct CMUnitTest tests[] = {
        SITE_TEST(test_each_codec_gives_every_frame_within_the_look_ahead),
        SITE_TEST(test_without_look_ahead_rows_come_at_once_and_with_colour),
        SITE_TEST(test_held_frames_come_out_by_the_clock),
        SITE_TEST(test_a_change_of_size_keeps_tracks_unless_the_shape_changes),
        SITE_TEST(test_damage_is_a_gap_and_the_camera_goes_on),
        SITE_TEST(test_frames_that_nobody_takes_are_bounded),
        SITE_TEST(test_packets_that_no_worker_takes_are_bounded),
        SITE_TEST(test_a_dozing_camera_wakes_and_loses_little),
        SITE_TEST(test_each_step_of_shedding_is_counted),
        SITE_TEST(test_failures_are_told),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    clip_free(plain);
    return failures;
}
