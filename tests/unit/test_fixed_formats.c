/* AIS and GPX from input that is damaged at random: the rows and rejects must not depend on where
 * it is cut, or on a restart. */
#include "base/array.h"
#include "connect/decode/for_files.h"
#include "connect/kafka/merge.h"
#include "decoded_text.h"
#include "seeded.h"

#include <stdio.h>
#include <string.h>

enum {
    ROUNDS = 60,
    INPUT_BYTES = 8192,
};

#define VOYAGE_1 "!AIVDM,2,1,1,A,500000@0000000000000000000000000000000000000000000000000000000,0*"
#define VOYAGE_2 "!AIVDM,2,2,1,A,000000000,2*"

static const char gpx[] =
    "<?xml version='1.0' encoding='windows-1252'?>\n<!-- a ride -->\n<gpx xmlns:x='urn:x'>\n"
    "<wpt lat='1' lon='2'><name>Caf\xe9 &amp; <![CDATA[bar]]></name></wpt>\n"
    "<trk><name>Ride</name><trkseg>\n"
    "<trkpt lat='47.25' lon='8.75'><ele>408.5</ele><time>2026-01-05T09:00:00.25+01:00</time>\n"
    "<extensions><x:e><x:hr>140</x:hr></x:e></extensions></trkpt>\n"
    "<trkpt lat='-47' "
    "lon='-8'><time>2026-01-05T08:00:01Z</time><sat>7</sat><sym>\xe9</sym></trkpt>\n"
    "</trkseg></trk><rte><rtept lat='3' lon='4'><time>2026-01-05T08:00:02Z</time></rtept></rte>\n"
    "</gpx>\n";

static char random_letter(uint64_t *seed, int value)
{
    value = value < 0 ? random_below(seed, 64) : value;
    return (char)(value + '0' + (value > 39 ? 8 : 0));
}

/* Of any type and near any length that one has. Few ids and lost parts make them collide. */
static void add_message(struct text *input, uint64_t *seed)
{
    static const int lengths[] = {7, 12, 16, 27, 28, 28, 28, 52, 60, 71, 136, 168, 178};
    static const char *const leaders[] = {"", "\\s:x,c:1767600000*00\\", "\\g:1-2-3*00\\",
                                          "2026-01-05 08:00:20 ", ""};
    int length = lengths[random_below(seed, COUNT_OF(lengths))] + random_below(seed, 3) / 2;
    int count = length / 60 + 1, id = random_below(seed, 2), turn = random_below(seed, 2 * count);
    for (int i = 0; i < count; i++) {
        int number = turn < count ? (i + turn) % count : i;
        if (random_below(seed, 12) == 0)
            continue;
        text_add(input, "%s!AIVDM,%d,%d,%d,A,", leaders[random_below(seed, COUNT_OF(leaders))],
                 count, number + 1, id);
        for (int at = 60 * number; at < length && at < 60 * number + 60; at++)
            text_add(input, "%c", random_letter(seed, at == 0 ? random_below(seed, 30) : -1));
        text_add(input, ",%d*00%s", random_below(seed, 6) / 4 * 2,
                 random_below(seed, 4) ? "\r\n" : ",r1,1767600003\n");
    }
}

/* So that damage gets past them. */
static void mend_checksums(struct text *input)
{
    unsigned sum = 0;
    for (char *at = input->bytes; at + 2 < input->bytes + input->length; at++) {
        if (*at == '*') {
            at[1] = "0123456789ABCDEF"[sum / 16];
            at[2] = "0123456789ABCDEF"[sum % 16];
        }
        sum = *at == '!' || *at == '$' || *at == '\\' ? 0 : sum ^ (unsigned char)*at;
    }
}

static void damage(struct text *input, uint64_t *seed, int count)
{
    static const char marks[] = ",*!$\\:-<>/&'\"\n\r 09\xff";
    for (int i = 0; i < count; i++) {
        char *at = input->bytes + random_below(seed, (int)input->length - 8);
        size_t cut = random_below(seed, 3) == 0 ? (size_t)random_below(seed, 8) : 0;
        memmove(at, at + cut, input->length - (size_t)(at - input->bytes) - cut);
        input->length -= cut;
        if (cut == 0)
            *at = marks[random_below(seed, sizeof marks)];
    }
}

static void open_trial(struct trial *trial, struct bench *bench, const char *format)
{
    char *columns = NULL;
    assert_int_equal(0, trial_open(trial, bench, NULL, format));
    assert_int_equal(0, decoder_infer(trial->decoder, &columns, &trial->error));
    trial_set_columns(trial, columns);
    free(columns);
    assert_int_equal(0, decoder_start(trial->decoder, &trial->intake, &trial->error));
}

static struct feed *open_feed(struct trial *trial, bool is_file)
{
    struct feed *feed = NULL;
    assert_int_equal(0, feed_open(trial->decoder, "f", &feed, &trial->error));
    if (is_file)
        feed_set_file(feed, FORMAT_AUTO, true);
    return feed;
}

/* Gives the feed that takes its place, and the offset that it goes on from. */
static struct feed *restart(struct trial *trial, struct feed *feed, struct text input, size_t *at)
{
    json_t *saved = json_object();
    assert_true(feed_save(feed, NULL, saved));
    feed_discard(feed);
    feed = open_feed(trial, true);
    *at = (size_t)feed_saved_offset(saved);
    assert_int_equal(0,
                     feed_restore(feed, saved, (struct db_text){input.bytes, *at}, &trial->error));
    json_decref(saved);
    return feed;
}

/* In pieces of up to `most` bytes. A file is also restarted. */
static char *decode(struct trial *trial, struct text input, uint64_t *seed, int most, bool is_file)
{
    struct feed *feed = open_feed(trial, is_file);
    size_t restart_at =
        is_file && most > 0 ? (size_t)random_below(seed, (int)input.length) : SIZE_MAX;
    for (size_t at = 0; at < input.length;) {
        size_t length = most > 0 ? 1 + (size_t)random_below(seed, most) : input.length;
        length = length < input.length - at ? length : input.length - at;
        bool full = false;
        assert_int_equal(0, feed_add(feed, input.bytes + at, length, &trial->error));
        assert_int_equal(0, decoder_work(trial->decoder, &full, &trial->error));
        at += length;
        if (at > restart_at) {
            trial_drain(trial);
            feed = restart(trial, feed, input, &at);
            restart_at = SIZE_MAX;
        }
    }
    trial_drain(trial);
    feed_close(feed, true);
    trial_drain(trial);
    assert_int_equal(0, decoder_backlog(trial->decoder));
    return trial_take(trial);
}

/* Gives how many rows the input has. */
static size_t check_cuts(struct trial *trial, struct text input, uint64_t *seed, bool is_file)
{
    char *whole = decode(trial, input, seed, 0, is_file);
    char *cut = decode(trial, input, seed, 1 + random_below(seed, 100), is_file);
    assert_string_equal(cut, whole);
    size_t rows = 0;
    for (char *rest = whole, *line; (line = strsep(&rest, "\n")) && *line;)
        rows += strstr(line, " ! ") == NULL;
    free(whole);
    free(cut);
    return rows;
}

static void damaged_ais_is_the_same_in_any_pieces(void **state)
{
    struct trial trial;
    uint64_t seed = 1;
    size_t rows = 0;
    open_trial(&trial, *state, "format=ais");
    for (int round = 0; round < ROUNDS; round++) {
        struct text input = {0};
        text_add(&input, "$GPRMC,080012.50,A,5215.0,N,00430.0,E,0.0,0.0,050126,,*00\n"
                         "$GPZDA,080013,05,01,2026,00,00*00\n$PGHP,1,2026,1,5,8,0,11,50,2,,,*00\n");
        damage(&input, &seed, 2);
        while (input.length < INPUT_BYTES)
            add_message(&input, &seed);
        damage(&input, &seed, round);
        mend_checksums(&input);
        damage(&input, &seed, 4);
        rows += check_cuts(&trial, input, &seed, true);
        text_free(&input);
    }
    assert_true(rows > 5 * ROUNDS);
    trial_close(&trial);
}

static void damaged_gpx_is_the_same_in_any_pieces(void **state)
{
    struct trial trial;
    uint64_t seed = 2;
    size_t rows = 0;
    open_trial(&trial, *state, "format=gpx");
    for (int round = 0; round < 3 * ROUNDS; round++) {
        struct text input = {0};
        text_add(&input, "%s", gpx);
        damage(&input, &seed, round % 10 == 0 ? 0 : 1 + round % 2);
        size_t found = check_cuts(&trial, input, &seed, round % 10 == 0);
        assert_true(round % 10 > 0 || found == 3);
        rows += found;
        text_free(&input);
    }
    assert_true(rows > 2 * ROUNDS);
    trial_close(&trial);
}

/* Fills a lane with the messages from its start on. */
static void fill(struct trial *trial, struct lane *lane, char *const *messages, size_t count)
{
    int64_t offsets[8];
    size_t first = (size_t)lane->start.offset;
    for (size_t i = first; i < count; i++) {
        offsets[i - first] = (int64_t)i;
        assert_int_equal(0,
                         decoder_add_message_from(trial->decoder, (struct dispatch){"p", "m", 1},
                                                  messages[i], strlen(messages[i]), &trial->error));
    }
    assert_int_equal(0, lane_fill(lane, trial->decoder, 0, offsets, count - first, &trial->error));
}

static size_t deliver(struct trial *trial, struct lane *lanes)
{
    struct merge merge = {.topic = "t"};
    bool found = false;
    assert_int_equal(0, merge_next(&merge, lanes, 2, &found, &trial->error));
    size_t rows = merge.arrival.rows.count;
    assert_int_equal(0, merge.arrival.reject_count);
    merge_free(&merge);
    return rows;
}

/* The second lane runs dry, which stops the first between the parts of a message. */
static void a_partition_goes_on_from_the_middle_of_what_it_fetched(void **state)
{
    struct text input = {0};
    text_add(&input, "%s",
             VOYAGE_1 "00\n\\c:1767600001*00\\" VOYAGE_2 "00\n" VOYAGE_1 "00\n"
                      "\\c:1767600003*00\\" VOYAGE_2 "00\n" VOYAGE_1
                      "00\n\\c:1767600002*00\\" VOYAGE_2 "00\n");
    mend_checksums(&input);
    char *messages[6], *rest = input.bytes;
    for (size_t i = 0; i < COUNT_OF(messages); i++)
        messages[i] = strsep(&rest, "\n");
    struct trial trial;
    struct lane lanes[2] = {0};
    open_trial(&trial, *state, "format=ais");
    fill(&trial, &lanes[0], messages, 1);
    fill(&trial, &lanes[0], messages, 4);
    fill(&trial, &lanes[1], messages + 4, 2);
    assert_int_equal(2, deliver(&trial, lanes));
    lane_clear(&lanes[0]);
    lanes[0].caught_up = lanes[1].caught_up = true;
    fill(&trial, &lanes[0], messages, 4);
    assert_int_equal(1, deliver(&trial, lanes));
    assert_int_equal(4, lanes[0].position.offset);
    for (size_t i = 0; i < COUNT_OF(lanes); i++) {
        lane_clear(&lanes[i]);
        lane_forget_start(&lanes[i]);
    }
    trial_close(&trial);
    text_free(&input);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damaged_ais_is_the_same_in_any_pieces),
        cmocka_unit_test(damaged_gpx_is_the_same_in_any_pieces),
        cmocka_unit_test(a_partition_goes_on_from_the_middle_of_what_it_fetched),
    };
    return cmocka_run_group_tests(tests, open_bench, close_bench);
}
