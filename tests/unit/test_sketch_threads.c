/* Stored frames and blocks with random changes may be refused, but must do no harm; and several
 * threads may use one sketch. */
#include "base/array.h"
#include "geo/sketch/compress.h"
#include "geo/sketch/present.h"
#include "geo/sketch/sketch.h"
#include "seeded.h"

#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum {
    SLOTS = 24,
    DAYS = 4,
    ROUNDS = 400,
    THREADS = 3,
};

static const struct rhythm rhythm = {DAY_US, DAY_US / SLOTS, 0};
static const struct sensor_name sensors[] = {{"", 0}, {"a", 1}, {"b\0c", 3}, {"long", 4}};

static double truth(size_t sensor, size_t slot)
{
    return 50 + (double)sensor * 10 * sin((double)slot / 4);
}

static void pack_frame(size_t day, size_t slot, struct text *packed)
{
    struct reading readings[COUNT_OF(sensors)];
    size_t count = 0;
    for (size_t i = COUNT_OF(sensors); i-- > 0;)
        if (i != day || slot < 3 || slot > 12)
            readings[count++] = (struct reading){sensors[i], truth(i, slot)};
    frame_pack((int64_t)(day * SLOTS + slot) * rhythm.step_us, readings, count, packed);
}

static void mutate(struct text *packed, uint64_t *seed)
{
    packed->bytes[random_below(seed, (int)packed->length)] = (char)random_below(seed, 256);
    if (random_below(seed, 8) == 0)
        packed->length = (size_t)random_below(seed, (int)packed->length);
}

/* With a seed, one of its frames is changed. */
static enum status pack_block(size_t day, uint64_t *seed, struct text *packed)
{
    struct text texts[SLOTS] = {0};
    struct frame_of_readings frames[SLOTS];
    size_t slots[SLOTS];
    struct period_of_readings period = {.start_us = (int64_t)day * DAY_US,
                                        .end_us = (int64_t)(day + 1) * DAY_US,
                                        .wall_us = (int64_t)day * DAY_US,
                                        .slots = SLOTS,
                                        .frames = frames,
                                        .frame_slots = slots};
    for (size_t slot = 0; slot < SLOTS; slot++) {
        pack_frame(day, slot, &texts[slot]);
        if (seed && slot == SLOTS / 2)
            mutate(&texts[slot], seed);
        slots[period.frame_count] = slot;
        period.frame_count +=
            frame_unpack(texts[slot].bytes, texts[slot].length, &frames[period.frame_count]);
    }
    struct block_head head;
    struct error error;
    enum status status = block_compress(&period, (struct sizing){0}, &head, packed, &error);
    for (size_t slot = 0; slot < SLOTS; slot++)
        text_free(&texts[slot]);
    return status;
}

/* Frees `packed`. NULL if it is refused. */
static struct block *unpack(struct text *packed)
{
    struct block *block = NULL;
    struct error error;
    block_unpack(packed->bytes, packed->length, NULL, &block, &error);
    text_free(packed);
    return block;
}

static struct block *sound_block(size_t day)
{
    struct text packed = {0};
    assert_int_equal(pack_block(day, NULL, &packed), STATUS_OK);
    struct block *block = unpack(&packed);
    assert_non_null(block);
    return block;
}

/* The sum of sensor "a"'s usual value at 6:00 and its forecast for then. */
static double ask(struct sketch *sketch)
{
    struct history history = sketch_window_at(sketch, DAYS * DAY_US).history;
    struct sensor_name all[COUNT_OF(sensors)];
    struct profile profile;
    memcpy(all, sensors, sizeof all);
    sketch_lock(sketch);
    bool fits = sketch_means(sketch, history, all, COUNT_OF(all)) &&
                sketch_profile(sketch, history, sensors[1], WORKING_DAY, &profile);
    double sum = fits ? profile.usual[6] : NAN;
    sketch_unlock(sketch);

    struct text packed = {0};
    struct frame_of_readings frame;
    const struct frame_of_readings *frames[PRESENT_STEPS] = {[SKETCH_LOOK_BACK] = &frame};
    struct moment moments[PRESENT_STEPS];
    pack_frame(DAYS, 5, &packed);
    frame_unpack(packed.bytes, packed.length, &frame);
    for (int64_t i = 0; i < PRESENT_STEPS; i++)
        moments[i] =
            rhythm_moment(&rhythm, frame.start_us + (i - SKETCH_LOOK_BACK) * rhythm.step_us);
    struct dynamics *dynamics = sketch_take_dynamics(sketch, history);
    struct present present;
    double forecasts[2 * COUNT_OF(sensors)] = {0};
    if (present_open(&present, dynamics, moments, frames) &&
        dynamics_learn_horizons(dynamics, &(size_t){1}, 1)) {
        present_complete(&present);
        present_forecast(&present, 1, (struct moment){.slot = 6}, forecasts);
    }
    present_close(&present);
    sketch_give_back_dynamics(sketch);
    text_free(&packed);
    return sum + forecasts[1];
}

static struct sketch *sketch_of(struct block *const blocks[DAYS])
{
    return sketch_create(rhythm, (struct sketch_reach){INT64_MAX, 0, DAYS * DAY_US}, blocks, DAYS);
}

static void changed_bytes_are_refused_or_harmless(void **state)
{
    (void)state;
    struct block *blocks[DAYS];
    uint64_t seed = 1;
    size_t refused = 0;
    for (size_t day = 1; day < DAYS; day++)
        blocks[day] = sound_block(day);
    for (int round = 0; round < ROUNDS; round++) {
        struct text packed = {0};
        bool is_made = !pack_block(0, round % 2 ? &seed : NULL, &packed);
        if (is_made && round % 2 == 0)
            mutate(&packed, &seed);
        blocks[0] = unpack(&packed);
        assert_true(blocks[0] || !is_made || round % 2 == 0);
        refused += !blocks[0];
        if (blocks[0] && blocks[0]->head.slots == SLOTS) {
            struct sketch *sketch = sketch_of(blocks);
            ask(sketch);
            sketch_destroy(sketch);
        }
        block_release(blocks[0]);
    }
    assert_uint_in_range(refused, ROUNDS / 10, ROUNDS * 9 / 10);
    for (size_t day = 1; day < DAYS; day++)
        block_release(blocks[day]);
}

struct asker {
    pthread_t thread;
    struct sketch *sketch;
    double answer;
};

static void *run_asker(void *context)
{
    struct asker *asker = context;
    asker->answer = ask(asker->sketch);
    return NULL;
}

static void threads_get_the_same_answers(void **state)
{
    (void)state;
    struct block *blocks[DAYS];
    for (size_t day = 0; day < DAYS; day++)
        blocks[day] = sound_block(day);
    struct sketch *sketch = sketch_of(blocks);
    struct asker askers[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        askers[i].sketch = sketch;
        assert_int_equal(pthread_create(&askers[i].thread, NULL, run_asker, &askers[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(askers[i].thread, NULL);
        assert_true(askers[i].answer == askers[0].answer);
        assert_true(fabs(askers[i].answer - 2 * truth(1, 6)) < 0.1);
    }
    sketch_destroy(sketch);
    for (size_t day = 0; day < DAYS; day++)
        block_release(blocks[day]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changed_bytes_are_refused_or_harmless),
        cmocka_unit_test(threads_get_the_same_answers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
