#include "stream/engine/pacing.h"
#include "stream/engine/track_fates.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define MS INT64_C(1000)

static void line_up(struct turns *turns, struct waiter *waiters, size_t count)
{
    turns_init(turns);
    turns->first = waiters;
    for (size_t i = 0; i + 1 < count; i++)
        waiters[i].next = &waiters[i + 1];
}

static void expect_turns(struct waiter *waiters, const size_t *order, size_t count, int64_t now_us)
{
    struct turns turns;
    line_up(&turns, waiters, count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(turns_choose(&turns, now_us) - waiters, order[i]);
    assert_null(turns_choose(&turns, now_us));
    turns_destroy(&turns);
}

static void the_lock_goes_by_priority_then_deadline_then_arrival(void **state)
{
    (void)state;
    struct waiter waiters[] = {
        {.urgency = {-1, MS}},
        {.urgency = USUAL_URGENCY},
        {.urgency = USUAL_URGENCY},
        {.urgency = {0, 100 * MS}, .since_us = MS},
        {.urgency = {5, 60 * SECOND_US}, .since_us = 2 * MS},
    };
    expect_turns(waiters, (size_t[]){4, 3, 1, 2, 0}, 5, 3 * MS);
}

static void those_who_have_waited_long_get_every_other_turn(void **state)
{
    (void)state;
    struct waiter waiters[] = {
        {.urgency = USUAL_URGENCY},
        {.urgency = USUAL_URGENCY},
        {.urgency = {9, MS}, .since_us = TURN_PATIENCE_US},
        {.urgency = {9, MS}, .since_us = TURN_PATIENCE_US},
    };
    expect_turns(waiters, (size_t[]){0, 2, 1, 3}, 4, TURN_PATIENCE_US);
}

static void only_small_deliveries_of_one_urgency_share_a_commit(void **state)
{
    (void)state;
    struct delivery small = {.arrival = &(struct arrival){.rows.count = 10}};
    struct delivery large = {.arrival = &(struct arrival){.rows.count = GROUP_ROWS}};
    struct waiter holder = {.urgency = USUAL_URGENCY, .delivery = &small};
    struct waiter waiters[] = {
        {.urgency = USUAL_URGENCY},
        {.urgency = USUAL_URGENCY, .delivery = &small},
        {.urgency = {-1, SECOND_US}, .delivery = &small},
        {.urgency = USUAL_URGENCY, .delivery = &small},
        {.urgency = USUAL_URGENCY, .delivery = &large},
    };
    struct turns turns;
    line_up(&turns, waiters, 5);
    turns_gather(&turns, &holder);
    assert_ptr_equal(holder.next, &waiters[1]);
    assert_ptr_equal(waiters[1].next, &waiters[3]);
    assert_null(waiters[3].next);
    assert_ptr_equal(turns.first, &waiters[0]);
    assert_ptr_equal(waiters[0].next, &waiters[2]);
    assert_ptr_equal(waiters[2].next, &waiters[4]);
    turns_destroy(&turns);
}

static void the_least_urgent_fall_behind_and_no_more_than_must(void **state)
{
    (void)state;
    struct contender views[] = {
        {{0, SECOND_US}, 400 * MS, 90 * MS, NULL},
        {{-1, SECOND_US}, 400 * MS, 20 * MS, NULL},
        {{-1, SECOND_US}, 400 * MS, 70 * MS, NULL},
    };
    assert_int_equal(pacing_choose_laggards(views, 3, 100 * MS), 0);
    assert_int_equal(pacing_choose_laggards(views, 3, 160 * MS), 1);
    assert_int_equal(views[0].cost_us, 70 * MS);
    assert_int_equal(pacing_choose_laggards(views, 3, 185 * MS), 2);
    assert_int_equal(views[1].cost_us, 20 * MS);
    assert_int_equal(pacing_choose_laggards(views, 3, 300 * MS), 3);
}

static void cheap_views_are_not_blamed_for_a_slow_disk(void **state)
{
    (void)state;
    struct contender view = {{-1, SECOND_US}, 400 * MS, MS, NULL};
    assert_int_equal(pacing_choose_laggards(&view, 1, 5 * SECOND_US), 0);
}

static void slices_go_by_deadline_until_a_higher_priority_is_at_risk(void **state)
{
    (void)state;
    const struct urgency high = {1, SECOND_US};
    assert_true(pacing_goes_first(USUAL_URGENCY, 5 * SECOND_US, high, 10 * MS));
    assert_false(pacing_goes_first(USUAL_URGENCY, 5 * SECOND_US, high, 600 * MS));
    assert_true(pacing_goes_first(high, 600 * MS, USUAL_URGENCY, 5 * SECOND_US));
}

/* Of a view with those costs, once its slices have settled. */
static int64_t settled_slice_us(int64_t fixed_us, int64_t row_us)
{
    struct slice_size size = {0};
    int64_t took_us = 0;
    for (int i = 0; i < 40; i++) {
        int64_t rows = pacing_slice_rows(&size);
        took_us = fixed_us + rows * row_us;
        pacing_note_slice(&size, rows, took_us, 50 * MS, ARRIVAL_ROWS);
    }
    return took_us;
}

static void slices_fit_their_time_unless_the_fixed_cost_is_more(void **state)
{
    (void)state;
    assert_int_in_range(settled_slice_us(MS, 10), 45 * MS, 50 * MS);
    assert_int_in_range(settled_slice_us(MS, 4 * MS), 40 * MS, 50 * MS);
    assert_int_in_range(settled_slice_us(200 * MS, 10), 390 * MS, 401 * MS);
}

/* Rows come at a steady rate, and each delivery brings those that came during the last. */
struct flood {
    struct throttle throttle;
    int64_t now_us, lag_us;
    double offered, shed;
};

static void pour(struct flood *flood, double load, int deliveries)
{
    flood->offered = flood->shed = 0;
    for (int i = 0; i < deliveries; i++) {
        double work_us = load * (double)flood->lag_us;
        double share = pacing_share_to_shed(&flood->throttle, SECOND_US, flood->now_us);
        flood->offered += work_us;
        flood->shed += work_us * share;
        flood->lag_us = MS + (int64_t)(work_us * (1 - share));
        flood->now_us += flood->lag_us;
        pacing_note_delivery(&flood->throttle, flood->lag_us, SECOND_US, flood->now_us);
    }
}

static void shedding_takes_about_what_does_not_fit_and_ends_with_the_overload(void **state)
{
    (void)state;
    struct flood flood = {.lag_us = MS};
    pour(&flood, 0.9, 200);
    assert_true(flood.shed == 0);
    pour(&flood, 3, 200);
    pour(&flood, 3, 200);
    assert_int_in_range((int)(100 * flood.shed / flood.offered), 64, 70);
    assert_int_in_range(flood.lag_us, 0, SECOND_US);
    pour(&flood, 0.5, 20);
    pour(&flood, 0.5, 20);
    assert_true(flood.shed == 0);
}

static void one_slow_commit_or_an_old_overload_sheds_nothing(void **state)
{
    (void)state;
    struct throttle throttle = {0};
    pacing_note_delivery(&throttle, 9 * SECOND_US, SECOND_US, 10 * SECOND_US);
    assert_true(pacing_share_to_shed(&throttle, SECOND_US, 10 * SECOND_US) == 0);
    pacing_note_delivery(&throttle, 9 * SECOND_US, SECOND_US, 19 * SECOND_US);
    assert_true(pacing_share_to_shed(&throttle, SECOND_US, 19 * SECOND_US) > 0);
    assert_true(pacing_share_to_shed(&throttle, SECOND_US, 60 * SECOND_US) == 0);
}

static void rows_that_meet_the_condition_go_first(void **state)
{
    (void)state;
    struct shed_odds odds = pacing_shed_odds(0.25, 0.5, true);
    assert_true(odds.first == 0.5 && odds.rest == 0);
    odds = pacing_shed_odds(0.75, 0.5, true);
    assert_true(odds.first == 1 && odds.rest == 0.5);
    odds = pacing_shed_odds(0.75, 0.5, false);
    assert_true(odds.first == 1 && odds.rest == 0);
    odds = pacing_shed_odds(0, 0, true);
    assert_true(odds.first == 0 && odds.rest == 0);
}

static void a_track_is_remembered_while_it_has_rows(void **state)
{
    (void)state;
    struct track_fates *fates = calloc(1, sizeof *fates);
    assert_non_null(fates);
    track_set_fate(fates, 0, FATE_SHED);
    track_set_fate(fates, 1, FATE_KEPT);
    for (uint64_t track = 2; track < 5 * (uint64_t)FATES_REMEMBERED; track++) {
        track_set_fate(fates, track * 2654435761U, FATE_KEPT);
        if (track % 1000 == 0)
            track_set_fate(fates, 0, track_fate(fates, 0));
    }
    assert_int_equal(track_fate(fates, 0), FATE_SHED);
    assert_int_equal(track_fate(fates, 1), FATE_UNKNOWN);
    free(fates);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_lock_goes_by_priority_then_deadline_then_arrival),
        cmocka_unit_test(those_who_have_waited_long_get_every_other_turn),
        cmocka_unit_test(only_small_deliveries_of_one_urgency_share_a_commit),
        cmocka_unit_test(the_least_urgent_fall_behind_and_no_more_than_must),
        cmocka_unit_test(cheap_views_are_not_blamed_for_a_slow_disk),
        cmocka_unit_test(slices_go_by_deadline_until_a_higher_priority_is_at_risk),
        cmocka_unit_test(slices_fit_their_time_unless_the_fixed_cost_is_more),
        cmocka_unit_test(shedding_takes_about_what_does_not_fit_and_ends_with_the_overload),
        cmocka_unit_test(one_slow_commit_or_an_old_overload_sheds_nothing),
        cmocka_unit_test(rows_that_meet_the_condition_go_first),
        cmocka_unit_test(a_track_is_remembered_while_it_has_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
