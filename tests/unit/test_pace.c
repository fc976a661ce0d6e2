#include "connect/files/pace.h"

#include "connect/source.h"

#include <cmocka.h>

static void dense_rows_gather_for_a_beat(void **state)
{
    (void)state;
    double seconds[] = {0, 0.001, 0.002, 0.003, 10};
    struct pace pace = {.speed = 1, .seconds = seconds, .count = 5};
    int64_t wait_us = 0;
    assert_int_equal(pace_take_due(&pace, 0, 0, &wait_us), 1);
    assert_int_equal(pace_take_due(&pace, 1, 2500, &wait_us), 1);
    assert_int_equal(wait_us, REPLAY_BEAT_US - 2500);
    assert_int_equal(pace_take_due(&pace, 1, REPLAY_BEAT_US, &wait_us), 4);
}

static void a_backlog_never_waits(void **state)
{
    (void)state;
    double first[] = {0, 0};
    double next[] = {0.5, 1};
    struct pace pace = {.speed = 1e6, .seconds = first, .count = 2};
    int64_t wait_us = 0;
    assert_int_equal(pace_take_due(&pace, 0, 0, &wait_us), 2);
    pace.seconds = next;
    assert_int_equal(pace_take_due(&pace, 0, 10, &wait_us), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dense_rows_gather_for_a_beat),
        cmocka_unit_test(a_backlog_never_waits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
