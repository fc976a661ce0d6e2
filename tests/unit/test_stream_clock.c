#include "base/clock.h"
#include "vision/link/stream_clock.h"
#include "vision/link/wall_clock.h"

#include <cmocka.h>
#include <stdlib.h>

#define START_US (1800000000 * SECOND_US)
#define STEP_US (SECOND_US / 10)
#define DAY_US (86400 * SECOND_US)

/* Plays a camera, and holds every packet to what the clock promises. */
struct player {
    struct stream_clock clock;
    struct packet_time last;
    int events[CLOCK_LEADING + 1];
    uint64_t random;
};

static struct player start(enum link_timing timing, int reorder)
{
    struct player player = {.last.dts_us = INT64_MIN};
    stream_clock_start(&player.clock, timing, reorder, START_US);
    return player;
}

static int64_t up_to(struct player *player, int64_t limit)
{
    player->random = player->random * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(player->random >> 20) % limit;
}

static struct packet_time play(struct player *player, int64_t stamp_us, int64_t since_start_us)
{
    struct packet_time time =
        stream_clock_place(&player->clock, stamp_us, START_US + since_start_us);
    player->events[time.event]++;
    if (time.event == CLOCK_LEADING)
        return time;
    if (time.dts_us <= player->last.dts_us || time.pts_us < time.dts_us || time.pts_us < START_US ||
        (player->clock.reorder == 0 && time.pts_us != time.dts_us))
        fail_msg("out of order at the stamp %lld", (long long)stamp_us);
    player->last = time;
    return time;
}

/* A frame a second for two months, with a quartz far worse than usual, over a jittery network. */
static void follows_drift_smoothly(void **state)
{
    (void)state;
    for (int64_t parts = -500; parts <= 500; parts += 1000) {
        struct player player = start(TIMING_STAMPS, 0);
        int64_t worst_us = 0;
        int64_t roughest_us = 0;
        for (int64_t n = 0; n < 60 * DAY_US / SECOND_US; n++) {
            int64_t last_us = player.last.pts_us;
            int64_t time_us =
                play(&player, n * (SECOND_US + parts), n * SECOND_US + up_to(&player, 40000))
                    .pts_us;
            worst_us = FFMAX(worst_us, llabs(time_us - START_US - n * SECOND_US));
            roughest_us = n ? FFMAX(roughest_us, llabs(time_us - last_us - SECOND_US)) : 0;
        }
        assert_int_in_range(worst_us, 0, 45000);
        assert_int_in_range(roughest_us, 0, 10000);
        assert_int_equal(player.events[CLOCK_STEADY], 60 * DAY_US / SECOND_US);
    }
}

static void places_a_jump_by_its_arrival(void **state)
{
    (void)state;
    for (int64_t jump_us = -DAY_US; jump_us <= DAY_US; jump_us += 2 * DAY_US) {
        struct player player = start(TIMING_STAMPS, 0);
        for (int64_t n = 0; n < 100; n++) {
            struct packet_time time = play(&player, n * STEP_US + (n >= 50) * jump_us, n * STEP_US);
            assert_int_equal(time.pts_us, START_US + n * STEP_US);
            assert_int_equal(time.jump_us, n == 50 ? jump_us : 0);
        }
        assert_int_equal(player.events[CLOCK_JUMPED], 1);
    }
}

static void keeps_the_times_of_a_backlog(void **state)
{
    (void)state;
    struct player player = start(TIMING_STAMPS, 0);
    for (int64_t n = 0; n < 200; n++) {
        int64_t arrival_us = n >= 100 && n < 130 ? 130 * STEP_US : n * STEP_US;
        int64_t time_us = play(&player, n * STEP_US, arrival_us).pts_us;
        assert_int_in_range(time_us - START_US, n * STEP_US, n * STEP_US + 5000);
    }
    assert_int_equal(player.events[CLOCK_STEADY], 200);
}

static void steps_forward_when_the_stamps_stood_still(void **state)
{
    (void)state;
    struct player player = start(TIMING_STAMPS, 0);
    for (int64_t n = 0; n < 100; n++)
        play(&player, n * STEP_US, (n + 30 * (int64_t)(n >= 50)) * STEP_US);
    assert_int_equal(player.events[CLOCK_SLIPPED], 1);
    assert_int_equal(player.last.pts_us, START_US + 129 * STEP_US);
}

static void tells_a_pause_from_a_jump(void **state)
{
    (void)state;
    struct player player = start(TIMING_STAMPS, 0);
    for (int64_t n = 0; n < 100; n += n == 50 ? 30 : 1)
        assert_int_equal(play(&player, n * STEP_US, n * STEP_US).pts_us, START_US + n * STEP_US);
    assert_int_equal(player.events[CLOCK_PAUSED], 1);
    assert_int_equal(player.events[CLOCK_JUMPED], 0);
}

static void works_off_a_burst_at_the_start(void **state)
{
    (void)state;
    struct player player = start(TIMING_STAMPS, 0);
    for (int64_t n = 0; n < 600; n++)
        play(&player, n * STEP_US, FFMAX(n - 20, 0) * STEP_US);
    assert_int_equal(player.events[CLOCK_STEADY], 600);
    assert_int_in_range(player.last.pts_us - START_US, 579 * STEP_US, 579 * STEP_US + 5000);
}

static void keeps_reordered_frames_in_order(void **state)
{
    (void)state;
    static const int64_t places[] = {4, 2, 1, 3};
    static int64_t times_us[401];
    struct player player = start(TIMING_STAMPS, 2);
    times_us[0] = play(&player, 0, 0).pts_us;
    assert_int_equal(play(&player, -STEP_US, 0).event, CLOCK_LEADING);
    for (int64_t n = 0; n < 400; n++) {
        int64_t shown = n / 4 * 4 + places[n % 4];
        times_us[shown] = play(&player, shown * STEP_US, FFMAX(n - 20, 0) * STEP_US).pts_us;
    }
    for (size_t i = 1; i <= 400; i++)
        assert_int_in_range(times_us[i] - times_us[i - 1], STEP_US / 2, STEP_US * 51 / 50);
    assert_int_equal(player.events[CLOCK_STEADY], 401);

    player = start(TIMING_STAMPS, 0);
    play(&player, 0, 0);
    play(&player, 3 * STEP_US, 3 * STEP_US);
    assert_int_equal(play(&player, STEP_US, 4 * STEP_US).event, CLOCK_BACK);
}

/* Segments of 4 s, each noticed up to 2 s after it is whole, for a day. */
static void plays_bursts_evenly_and_in_time(void **state)
{
    (void)state;
    for (int64_t parts = -20; parts <= 20; parts += 40) {
        struct player player = start(TIMING_BURSTS, 0);
        int64_t arrival_us = 0;
        for (int64_t n = 0; n < DAY_US / STEP_US; n++) {
            if (n % 40 == 0 && n >= 80)
                arrival_us = (n - 40) * STEP_US + up_to(&player, 2 * SECOND_US);
            int64_t last_us = player.last.pts_us;
            int64_t time_us = play(&player, n * (STEP_US + parts), arrival_us).pts_us;
            if (time_us - START_US < arrival_us ||
                time_us - START_US > arrival_us + 9 * SECOND_US ||
                (n > 0 && llabs(time_us - last_us - STEP_US) > STEP_US / 100))
                fail_msg("frame %lld is out of step", (long long)n);
        }
    }
}

static void survives_any_stamps(void **state)
{
    (void)state;
    for (int run = 0; run < 400; run++) {
        struct player player = start((enum link_timing)(run % 3), run % 3 == 1 ? 0 : run % 5);
        player.random = (uint64_t)run;
        int64_t stamp_us = 0;
        for (int64_t n = 0; n < 500; n++) {
            int64_t reach_us = INT64_C(1) << up_to(&player, 42);
            stamp_us += up_to(&player, 2 * reach_us) - reach_us;
            play(&player, up_to(&player, 10) ? stamp_us : AV_NOPTS_VALUE, n * STEP_US);
        }
    }
}

static void the_wall_clock_never_goes_back(void **state)
{
    (void)state;
    struct wall_clock clock = {.time.now_us = START_US};
    int64_t shift_us = 0;
    for (int64_t monotonic_us = 7; monotonic_us < 700 * SECOND_US; monotonic_us += 1007) {
        int64_t last_us = clock.time.now_us;
        shift_us = monotonic_us > 100 * SECOND_US ? -10 * SECOND_US : 0;
        wall_clock_advance(&clock, monotonic_us, START_US + monotonic_us + shift_us);
        assert_int_in_range(clock.time.now_us - last_us, 7, 1007);
    }
    assert_int_equal(clock.time.ahead_us, 0);
    assert_int_equal(clock.time.leaps, 0);
    wall_clock_advance(&clock, 700 * SECOND_US, START_US + DAY_US);
    assert_int_equal(clock.time.now_us, START_US + DAY_US);
    assert_int_equal(clock.time.leaps, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_drift_smoothly),
        cmocka_unit_test(places_a_jump_by_its_arrival),
        cmocka_unit_test(keeps_the_times_of_a_backlog),
        cmocka_unit_test(steps_forward_when_the_stamps_stood_still),
        cmocka_unit_test(tells_a_pause_from_a_jump),
        cmocka_unit_test(works_off_a_burst_at_the_start),
        cmocka_unit_test(keeps_reordered_frames_in_order),
        cmocka_unit_test(plays_bursts_evenly_and_in_time),
        cmocka_unit_test(survives_any_stamps),
        cmocka_unit_test(the_wall_clock_never_goes_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
