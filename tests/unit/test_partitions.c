/* The merge of Kafka's partitions, and what it needs of the decoder. */
#include "base/array.h"
#include "connect/kafka/merge.h"
#include "decoded_text.h"
#include "seeded.h"

#define COLUMNS "ts BIGINT, name VARCHAR"

/* `messages` are side by side with a bar between them, and get offsets from `first` on. */
static void fill(struct trial *trial, struct lane *lane, int64_t first, const char *messages)
{
    int64_t offsets[64];
    size_t count = 0;
    for (const char *next = messages; *next; count++) {
        size_t length = strcspn(next, "|");
        assert_int_equal(0, decoder_add_message(trial->decoder, "m", next, length, &trial->error));
        offsets[count] = first + (int64_t)count;
        next += length + (next[length] == '|');
    }
    assert_int_equal(0, lane_fill(lane, trial->decoder, 0, offsets, count, &trial->error));
}

static bool merge_once(struct trial *trial, struct lane *lanes, size_t count)
{
    struct merge merge = {.topic = "t", .max_leap = 1000};
    bool found = false;
    assert_int_equal(0, merge_next(&merge, lanes, count, &found, &trial->error));
    trial_note(trial, &merge.arrival);
    merge_free(&merge);
    return found;
}

static void a_partition_that_may_have_more_is_waited_for(void **state)
{
    struct trial trial;
    struct lane lanes[2] = {0};
    assert_int_equal(0, trial_open(&trial, *state, COLUMNS, NULL));
    fill(&trial, &lanes[0], 0, "1,a\n4,b|6,c");
    assert_false(merge_once(&trial, lanes, 2));
    fill(&trial, &lanes[1], 7, "2,d|3,e");
    merge_once(&trial, lanes, 2);
    trial_expect(&trial, "t/0@0 1|a\nt/1@7 2|d\nt/1@8 3|e\n");
    assert_int_equal(lanes[0].position.skip, 1);
    assert_int_equal(lanes[1].position.offset, 9);
    lanes[1].caught_up = true;
    merge_once(&trial, lanes, 2);
    trial_expect(&trial, "t/0@0 4|b\nt/0@1 6|c\n");
    lane_clear(&lanes[0]);
    lane_clear(&lanes[1]);
    trial_close(&trial);
}

static void punctuation_waits_its_turn_and_a_stray_time_does_not(void **state)
{
    struct trial trial;
    struct lane lanes[2] = {{.caught_up = true}, {.caught_up = true}};
    assert_int_equal(0, trial_open(&trial, *state, COLUMNS, NULL));
    fill(&trial, &lanes[0], 0, "9999,a|1,b|#watermark 4|5,c|5000,d|5001,e");
    fill(&trial, &lanes[1], 0, "2,f|3,g|6,h");
    while (merge_once(&trial, lanes, 2))
        continue;
    trial_expect(&trial, "t/0@0 9999|a\nt/0@1 1|b\nt/1@0 2|f\nt/1@1 3|g\nwatermark 4\nt/0@3 5|c\n"
                         "t/1@2 6|h\nt/0@4 5000|d\nt/0@5 5001|e\n");
    lane_clear(&lanes[0]);
    lane_clear(&lanes[1]);
    trial_close(&trial);
}

/* Fetches a few messages from each lane's position, as a source does that has just started. */
static void restart(struct trial *trial, struct lane *lanes, const char *const logs[2][5],
                    uint64_t *seed)
{
    for (size_t i = 0; i < 2; i++) {
        struct text messages = {0};
        int64_t first = lanes[i].position.offset;
        int64_t end = first;
        for (int wanted = 1 + random_below(seed, 3); wanted > 0 && logs[i][end]; wanted--)
            text_add(&messages, "%s|", logs[i][end++]);
        lane_clear(&lanes[i]);
        lanes[i].caught_up = !logs[i][end];
        if (end > first)
            fill(trial, &lanes[i], first, messages.bytes);
        text_free(&messages);
    }
}

static void restarts_inside_messages_neither_lose_nor_repeat(void **state)
{
    static const char *const logs[2][5] = {
        {"1,a\nx,y\n3,b\n7,c", "", "8,d\n#watermark 9", "z,z\n11,e", NULL},
        {"2,f", "4,g\n5,h", "6,i\n10,j", "12,k", NULL},
    };
    struct trial trial;
    assert_int_equal(0, trial_open(&trial, *state, COLUMNS, NULL));
    for (uint64_t round = 1; round <= 20; round++) {
        struct lane lanes[2] = {0};
        uint64_t seed = round;
        while (lanes[0].position.offset < 4 || lanes[1].position.offset < 4) {
            restart(&trial, lanes, logs, &seed);
            merge_once(&trial, lanes, 2);
        }
        trial_expect(&trial,
                     "t/0@0 1|a\nt/1@0 2|f\nt/0@0 3|b\nt/1@1 4|g\nt/1@1 5|h\nt/1@2 6|i\n"
                     "t/0@0 7|c\nt/0@2 8|d\nwatermark 9\nt/1@2 10|j\nt/0@3 11|e\nt/1@3 12|k\n"
                     "m:2 ! ts: 'x' is not a number ! x,y\n"
                     "m:1 ! ts: 'z' is not a number ! z,z\n");
        lane_clear(&lanes[0]);
        lane_clear(&lanes[1]);
    }
    trial_close(&trial);
}

static void each_feed_counts_its_own_rows(void **state)
{
    static const char *const inputs[] = {"ts,name\n1,\"a\nb\"\n\nx,y\n#watermark 1\n2,c\n3,unfin",
                                         "{\"ts\": 5}\n"};
    struct trial trial;
    struct feed *feeds[2];
    assert_int_equal(0, trial_open(&trial, *state, COLUMNS, NULL));
    for (size_t i = 0; i < COUNT_OF(feeds); i++) {
        assert_int_equal(0, feed_open(trial.decoder, "f", &feeds[i], &trial.error));
        assert_int_equal(0, feed_add(feeds[i], inputs[i], strlen(inputs[i]), &trial.error));
    }
    assert_int_equal(feed_row_count(feeds[0]), 0);
    trial_drain(&trial);
    assert_int_equal(feed_row_count(feeds[0]), 3);
    assert_int_equal(feed_row_count(feeds[1]), 1);
    trial_close(&trial);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_partition_that_may_have_more_is_waited_for),
        cmocka_unit_test(punctuation_waits_its_turn_and_a_stray_time_does_not),
        cmocka_unit_test(restarts_inside_messages_neither_lose_nor_repeat),
        cmocka_unit_test(each_feed_counts_its_own_rows),
    };
    return cmocka_run_group_tests(tests, open_bench, close_bench);
}
