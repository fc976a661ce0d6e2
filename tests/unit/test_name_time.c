/* The times in recordings' names. */
#include "connect/video/name_time.h"

#include "base/array.h"
#include "base/clock.h"

#include <cmocka.h>

/* 2026-01-05 08:09:10 */
#define WANTED_US (INT64_C(1767600550) * SECOND_US)

static void the_usual_spellings_are_read(void **state)
{
    (void)state;
    static const char *const paths[] = {
        "20260105080910.mp4",
        "gate_20260105_080910.mp4",
        "cam2-2026-01-05T08-09-10.mkv",
        "2026-01-05 08h09m10s.avi",
        "ch01_20260105080910123_20260105081910.dav",
        "/nvr/2026/01/05/080910.ts",
        "/backup_20300101_000000/20260105_080910.mp4",
        "20269999999999_20260105_080910.mp4",
    };
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        int64_t time_us = 0;
        assert_true(name_time_find(paths[i], &time_us));
        assert_int_equal(time_us, WANTED_US);
    }
}

static void other_numbers_are_no_times(void **state)
{
    (void)state;
    static const char *const paths[] = {
        "",
        "clip.mp4",
        "2026-01-05.mp4",
        "20260230_080910.mp4",
        "20260105_250910.mp4",
        "120260105080910.mp4",
        "30260105080910.mp4",
        "/backup_20260105_080910/1.mp4",
    };
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        int64_t time_us = 0;
        assert_false(name_time_find(paths[i], &time_us));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_usual_spellings_are_read),
        cmocka_unit_test(other_numbers_are_no_times),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
