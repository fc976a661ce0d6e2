#include "connect/camera/standing.h"

#include <cmocka.h>

enum {
    NOW = 1000,
    GOAL = 15,
};

static const struct standing on_time = {0, GOAL, NOW - 10, NOW - 11};
static const struct standing down = {0, GOAL, NOW, NOW - 500};
static const struct standing behind = {0, GOAL, NOW - 40, NOW - 41};

static void a_camera_holds_others_back_for_its_goal_at_most(void **state)
{
    (void)state;
    assert_int_equal(standings_watermark(&down, 1, NOW), NOW);
    assert_int_equal(standings_watermark((struct standing[]){on_time, down}, 2, NOW), NOW - 10);
    assert_int_equal(standings_watermark((struct standing[]){on_time, behind}, 2, NOW), NOW - GOAL);
    struct standing important = on_time;
    important.priority = 1;
    assert_int_equal(standings_watermark((struct standing[]){behind, behind, important}, 3, NOW),
                     NOW - GOAL);
}

static void no_frame_is_given_up_for_little(void **state)
{
    (void)state;
    assert_int_equal(standings_watermark(&behind, 1, NOW), NOW - 40);
    assert_int_equal(standings_watermark((struct standing[]){behind, down}, 2, NOW), NOW - 40);
    assert_int_equal(standings_watermark((struct standing[]){behind, behind, on_time}, 3, NOW),
                     NOW - 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_camera_holds_others_back_for_its_goal_at_most),
        cmocka_unit_test(no_frame_is_given_up_for_little),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
