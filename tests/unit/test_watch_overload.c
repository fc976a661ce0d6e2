/* Many live cameras on one worker that cannot keep up, by a simulated clock. */
#include "simulated_site.h"

static struct clip *clip;

static struct simulated_camera *add_at(int priority)
{
    return add_camera(clip,
                      (struct watch_settings){.priority = priority, .look_ahead_us = SECOND_US});
}

static int sum_of_levels(void)
{
    int sum = 0;
    for (size_t i = 0; i < site.count; i++)
        sum += (int)site.cameras[i].watch->claim.level;
    return sum;
}

static void forget_lags(void)
{
    for (size_t i = 0; i < site.count; i++)
        site.cameras[i].worst_lag_us = 0;
}

static void test_a_load_that_fits_sheds_nothing(void **state)
{
    (void)state;
    for (int i = 0; i < 8; i++)
        add_at(0);
    site.run_cost_us = SECOND_US / 30;
    run_site(40 * SECOND_US);
    assert_true(watch_pool_status(site.pool).busy > 0.2);
    for (size_t i = 0; i < site.count; i++) {
        struct watch_status status = watch_status(site.cameras[i].watch);
        assert_int_equal(status.shed_looks + status.shed_frames, 0);
    }
}

static void test_the_top_priority_keeps_its_latency_and_all_recover(void **state)
{
    (void)state;
    struct simulated_camera *top = add_at(5);
    struct simulated_camera *middle = add_at(1);
    for (int i = 0; i < 18; i++)
        add_at(0);
    site.run_cost_us = SECOND_US / 10;
    run_site(40 * SECOND_US);
    assert_int_in_range(top->worst_lag_us, 0, 3 * SECOND_US / 2);

    /* Settled, the least of them are on time too, and the levels hardly move. */
    forget_lags();
    int lowest = INT_MAX;
    int highest = 0;
    for (int second = 0; second < 60; second++) {
        run_site(SECOND_US);
        lowest = FFMIN(lowest, sum_of_levels());
        highest = FFMAX(highest, sum_of_levels());
    }
    assert_true(lowest > 18 && highest - lowest <= 18);
    assert_true(watch_pool_status(site.pool).busy > 0.5);
    assert_int_equal(watch_status(top->watch).shed_looks, 0);
    assert_string_equal(watch_status(middle->watch).shedding, "nothing");
    int64_t fewest = INT64_MAX;
    int64_t most = 0;
    for (size_t i = 2; i < site.count; i++) {
        struct watch_status status = watch_status(site.cameras[i].watch);
        assert_true(status.shed_looks > 0);
        assert_int_in_range(site.cameras[i].worst_lag_us, 0, 5 * SECOND_US / 2);
        assert_int_in_range((int)site.cameras[i].watch->claim.level - sum_of_levels() / 18, 0, 1);
        fewest = FFMIN(fewest, status.looks);
        most = FFMAX(most, status.looks);
    }
    assert_true(most < 2 * fewest);

    site.run_cost_us = SECOND_US / 200;
    run_site(80 * SECOND_US);
    assert_int_equal(sum_of_levels(), 0);
    for (size_t i = 0; i < site.count; i++)
        finish_camera(&site.cameras[i]);
}

static void test_a_hopeless_load_drops_stretches_and_stays_bounded(void **state)
{
    (void)state;
    for (int i = 0; i < 24; i++)
        add_at(0);
    site.run_cost_us = SECOND_US / 2;
    run_site(60 * SECOND_US);
    forget_lags();
    run_site(60 * SECOND_US);
    site.run_cost_us = 0;
    for (struct simulated_camera *camera = site.cameras; camera < site.cameras + site.count;
         camera++) {
        assert_int_in_range(camera->worst_lag_us, 0, 8 * SECOND_US);
        assert_true(watch_status(camera->watch).looks >= 2);
        finish_camera(camera);
        assert_true(camera->tally.shed > 0 && camera->tally.frames > 0);
    }
}

static void test_a_slow_model_looks_as_often_as_it_can(void **state)
{
    (void)state;
    struct simulated_camera *camera = add_at(0);
    site.run_cost_us = SECOND_US;
    play_until(camera, 6 * CLIP_FRAMES);
    finish_camera(camera);
    assert_int_equal(camera->tally.gaps, 0);
    assert_int_in_range(camera->worst_lag_us, 0, 3 * SECOND_US);
    assert_true(watch_status(camera->watch).shed_looks > 0);
    assert_true(camera->tally.right > 6 * (WALK_UNTIL - WALK_FROM) / 3);
}

int main(int argc, char **argv)
{
    (void)argc;
    setenv("SIGHTLINE_MODEL", argv[0], 1); /* any file will do */
    clip = clip_make((struct clip_style){AV_CODEC_ID_MPEG4, 96, 64, 0, CLIP_FPS, false});
#define SITE_TEST(test) cmocka_unit_test_setup_teardown(test, open_site, close_site)
    const struct CMUnitTest tests[] = {
        SITE_TEST(test_a_load_that_fits_sheds_nothing),
        SITE_TEST(test_the_top_priority_keeps_its_latency_and_all_recover),
        SITE_TEST(test_a_hopeless_load_drops_stretches_and_stays_bounded),
        SITE_TEST(test_a_slow_model_looks_as_often_as_it_can),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    clip_free(clip);
    return failures;
}
