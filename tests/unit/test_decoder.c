#include "base/array.h"
#include "connect/decode/encoding.h"
#include "decoded_text.h"
#include "seeded.h"

#define PLAIN "ts BIGINT, name VARCHAR, v DOUBLE"

static const struct sample {
    const char *columns, *option, *input, *expected;
} samples[] = {
    {PLAIN, NULL, "ts,name,v\n1,a,2.5\n2,,\n3,\"\",-1e3",
     "f:2 1|a|2.5\nf:3 2|NULL|NULL\nf:4 3||-1000.0\n"},
    {PLAIN, NULL, "1,a,2\r\n\r\n  \r2, b ,3,\n,,\n", "f:1 1|a|2.0\nf:4 2|b|3.0\n"},
    {PLAIN, NULL, "\xef\xbb\xbf\"V\";other; Ts ;NAME\r\n2,5;x;1;a,b\r\n", "f:2 1|a,b|2.5\n"},
    {PLAIN, NULL, "ts\tname\tv\n1\t\t2\nv\tts\tname\n3\t2\tb\n", "f:2 1|NULL|2.0\nf:4 2|b|3.0\n"},
    {PLAIN, NULL, "1,\"a\r\n\"\"b\"\"\",2\n2,5\" pipe,3\n",
     "f:1 1|a\r\n\"b\"|2.0\nf:3 2|5\" pipe|3.0\n"},
    {PLAIN, NULL, "1,a,1\n2,\"b,2\n3,c,3\n4,\"d\",4\n5,\"e,5\n6,f,6",
     "f:1 1|a|1.0\nf:3 3|c|3.0\nf:4 4|d|4.0\nf:6 6|f|6.0\n"
     "f:2 ! a quote is not closed where its field ends; inside quotes, write it twice ! 2,\"b,2\n"
     "f:5 ! a quote is not closed where its field ends; inside quotes, write it twice ! 5,\"e,5\n"},
    {PLAIN, NULL, "x,a,1\n1,a\n2,b,2\n2.5,c,3\n3,d,4,5\n4.0,e,n/a\n",
     "f:3 2|b|2.0\nf:6 4|e|NULL\nf:1 ! ts: 'x' is not a number ! x,a,1\n"
     "f:2 ! expected 3 fields or a JSON object, found 2 ! 1,a\n"
     "f:4 ! ts: '2.5' is not a whole number ! 2.5,c,3\nf:5 ! expected 3 fields, found 4 ! "
     "3,d,4,5\n"},
    {PLAIN, NULL, "1,Zo\xeb,1\n2,\xff\xfe,2\n3,\xc3\xa9,3\n4,Zo\xeb,4\n",
     "f:1 1|Zo\u00eb|1.0\nf:3 3|\u00e9|3.0\nf:2 ! the line is not valid UTF-8 ! 2,\\xFF\\xFE,2\n"
     "f:4 ! the line is not valid UTF-8 ! 4,Zo\\xEB,4\n"},
    {PLAIN, "encoding=windows-1251", "1,\xc4\xe0,1\n", "f:1 1|\u0414\u0430|1.0\n"},
    {PLAIN, "max_line=16", "1,aaaaaaaaaaaa,1\n2,bbbbbbbbbbbbbbbbbbbb,2\r\n3,c,3\n",
     "f:1 1|aaaaaaaaaaaa|1.0\nf:3 3|c|3.0\n"
     "f:2 ! the line is longer than max_line, which is 16 bytes ! 2,bbbbbbbbbbbbbbb\n"},
    {PLAIN, NULL, "time,v,name\n1,2,3\n",
     "f:1 ! expected a header with the column ts ! time,v,name\nf:2 ! expected a header with the "
     "column ts ! 1,2,3\n"},
    {PLAIN, NULL, "0,a,0\n1,b,\"1\n2,c,2\n3,d\",3\n",
     "f:1 0|a|0.0\nf:3 2|c|2.0\nf:4 3|d\"|3.0\n"
     "f:2 ! a quote is not closed where its field ends; inside quotes, write it twice ! 1,b,\"1\n"},
    {PLAIN, "skip=2", "1,a,1\ntime,who,what\n2,b,2\n", "f:3 2|b|2.0\n"},
    {PLAIN, "header=true", "1,a,1\n", "f:1 ! expected a header with the column ts ! 1,a,1\n"},
    {PLAIN, "delimiter=:", "1:a,b:2\n", "f:1 1|a,b|2.0\n"},
    {PLAIN, "decimal=,", "1;a;1.234\n2;b;1.234,5\n", "f:1 1|a|1234.0\nf:2 2|b|1234.5\n"},
    {PLAIN, NULL, "#watermark 1\n1,a,1\n#watermark 5\n#watermark soon\n6,b,2\n",
     "watermark 1\nf:2 1|a|1.0\nwatermark 5\nf:5 6|b|2.0\n"
     "f:4 ! watermark: 'soon' is not a number ! #watermark soon\n"},
    {PLAIN, NULL,
     "{\"TS\":1,\"name\":\"a\\n\",\"x\":[]}\n{ \"$watermark\": 4 }\n{\"v\":\"2.5\",\"ts\":4}\n[1]\n"
     "{\"ts\":5.5}\n{\"ts\":6,\"Ts\":7}\n{\"ts\"\n{\"ts\":8,\"name\":{\"k\":1}}",
     "f:1 1|a\n|NULL\nwatermark 4\nf:3 4|NULL|2.5\nf:8 8|{\"k\":1}|NULL\n"
     "f:4 ! the line is not a JSON object ! [1]\n"
     "f:5 ! ts: '5.5' is not a whole number ! {\"ts\":5.5}\n"
     "f:6 ! the object has the key ts twice ! {\"ts\":6,\"Ts\":7}\n"
     "f:7 ! the line is not valid JSON: ':' expected near end of file ! {\"ts\"\n"},
    {"ts INT, d DECIMAL(4, 2), l INT[], j JSON", NULL,
     "{\"ts\":1,\"d\":1.5,\"l\":[1,2],\"j\":\"7\"}\n{\"ts\":2,\"d\":100}\n{\"ts\":3,\"l\":[\"x\"]}"
     "\n"
     "{\"ts\":4}\n",
     "f:1 1|1.50|[1, 2]|\"7\"\nf:4 4|NULL|NULL|NULL\n"
     "f:2 ! d: '100' cannot be read as DECIMAL(4,2) ! {\"ts\":2,\"d\":100}\n"
     "f:3 ! l: '[\"x\"]' cannot be read as INTEGER[] ! {\"ts\":3,\"l\":[\"x\"]}\n"},
    {"ts INT, d DECIMAL(4, 2)", NULL, "1,100\n#watermark 1\n2,1\n3,100\n#watermark 3\n4,1\n5,100\n",
     "watermark 1\nf:3 2|1.00\nwatermark 3\nf:6 4|1.00\n"
     "f:1 ! d: '100' cannot be read as DECIMAL(4,2) ! 1,100\n"
     "f:4 ! d: '100' cannot be read as DECIMAL(4,2) ! 3,100\n"
     "f:7 ! d: '100' cannot be read as DECIMAL(4,2) ! 5,100\n"},
    {"ts TIMESTAMP, d DATE", "time_format=%d/%m/%y %H:%M%z",
     "01/02/26 08:00+01,03/04/2026\n2026-02-01,\n#watermark 01/01/70 00:01+00\n",
     "f:1 2026-02-01 07:00:00|2026-04-03\nwatermark 60000000\n"
     "f:2 ! ts: '2026-02-01' does not match the time_format '%d/%m/%y %H:%M%z' ! 2026-02-01,\n"},
};

static void samples_read_the_same_wherever_they_are_cut(void **state)
{
    for (const struct sample *sample = samples; sample < samples + COUNT_OF(samples); sample++) {
        struct trial trial;
        assert_int_equal(0, trial_open(&trial, *state, sample->columns, sample->option));
        for (size_t cut = 0, length = strlen(sample->input); cut <= length; cut++) {
            trial_feed(&trial, sample->input, length, cut);
            trial_expect(&trial, sample->expected);
        }
        trial_close(&trial);
    }
}

static void values_are_read_or_refused(void **state)
{
    static const struct {
        const char *type, *text, *expected;
    } values[] = {
        {"BIGINT", "-9223372036854775808", "-9223372036854775808"},
        {"BIGINT", "9223372036854775808", "out of range"},
        {"BIGINT", "1.5e3", "1500"},
        {"BIGINT", "1,234,567", "1234567"},
        {"BIGINT", "-", "not a number"},
        {"BIGINT", "0x10", "not a number"},
        {"TINYINT", "128", "out of range"},
        {"UINTEGER", "4294967295", "4294967295"},
        {"UBIGINT", "18446744073709551615", "18446744073709551615"},
        {"UBIGINT", "0.5", "not a whole number"},
        {"DOUBLE", "0.30000000000000004", "0.30000000000000004"},
        {"DOUBLE", "\u22121\u00a0234,5", "-1234.5"},
        {"DOUBLE", "1,234", "not clearly a number"},
        {"DOUBLE", "1.2.3", "not a number"},
        {"DOUBLE", ".", "not a number"},
        {"DOUBLE", "1e999", "out of range"},
        {"DOUBLE", "-Inf", "-inf"},
        {"FLOAT", "1e39", "out of range"},
        {"DECIMAL(9, 3)", "-,05", "-0.050"},
        {"BOOLEAN", "Yes", "true"},
        {"BOOLEAN", "2", "not true or false"},
        {"TIMESTAMP", "2024-02-29T23:30:00.1234567-01:30", "2024-03-01 01:00:00.123456"},
        {"TIMESTAMP", "2026-01-05 08:00:00 +0100", "2026-01-05 07:00:00"},
        {"TIMESTAMP", "2026-01-05T08:00Z", "2026-01-05 08:00:00"},
        {"TIMESTAMP", "20260105T080000Z", "2026-01-05 08:00:00"},
        {"TIMESTAMP", "20260105T080000.25+0130", "2026-01-05 06:30:00.25"},
        {"TIMESTAMP", "20261305T080000", "not a time"},
        {"TIMESTAMP", "Mon, 05 Jan 2026 08:00:00 GMT", "2026-01-05 08:00:00"},
        {"TIMESTAMP", "Mon, 5 Jan 2026 08:00:00 -0500", "2026-01-05 13:00:00"},
        {"TIMESTAMP", "Mon, 05 Jan 2026 08:00:00 EST", "not a time"},
        {"TIMESTAMP", "2100-02-29", "not a time"},
        {"TIMESTAMP", "2026-01-05 25:00", "not a time"},
        {"TIMESTAMP", "2026-01-05 08:00 CET", "not a time"},
        {"TIMESTAMP", "1/31/2026 12:05 AM", "2026-01-31 00:05:00"},
        {"TIMESTAMP", "01.02.2026", "2026-02-01 00:00:00"},
        {"TIMESTAMP", "01/02/2026", "time_format"},
        {"TIMESTAMP", "5 Sept 1969 1:00", "1969-09-05 01:00:00"},
        {"TIMESTAMP", "1700000000.25", "2023-11-14 22:13:20.25"},
        {"TIMESTAMP", "1700000000123", "2023-11-14 22:13:20.123"},
        {"TIMESTAMP", "20260105", "not clearly a time"},
        {"TIMESTAMP", "20260105080000", "not clearly a time"},
        {"TIMESTAMP_NS", "1700000000123456789", "2023-11-14 22:13:20.123456789"},
        {"TIMESTAMP_NS", "9999-01-01", "out of range"},
        {"DATE", "1969-12-31", "1969-12-31"},
        {"DATE", "2026-01-05 08:00", "has a time of day"},
        {"INTERVAL", "90 minutes", "01:30:00"},
        {"ENUM('in', 'o''ut')", "up", "cannot be read as ENUM"},
        {"STRUCT(x INT)", "{'x': 1}", "{'x': 1}"},
    };
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        struct text columns = {0}, input = {0};
        text_add(&columns, "ts INT, v %s", values[i].type);
        text_add(&input, "1\t%s\n", values[i].text);
        struct trial trial;
        assert_int_equal(0, trial_open(&trial, *state, columns.bytes, NULL));
        trial_feed(&trial, input.bytes, input.length, 0);
        if (trial.rejects.bytes && !strstr(trial.rejects.bytes, values[i].expected))
            fail_msg("%s", trial.rejects.bytes);
        input.length = 0;
        text_add(&input, "f:1 1|%s\n", values[i].expected);
        if (!trial.rejects.bytes)
            trial_expect(&trial, input.bytes);
        trial_close(&trial);
        text_free(&columns);
        text_free(&input);
    }
}

static void columns_are_inferred_and_the_sample_is_kept(void **state)
{
    static const struct {
        const char *input, *columns;
    } cases[] = {
        {"Report, May\n\nts;v;v;;ok\n1;2,5;007;x;true\n",
         "\"ts\" BIGINT, \"v\" DOUBLE, \"v_1\" VARCHAR, \"column3\" VARCHAR, \"ok\" BOOLEAN"},
        {"TS,n,d\n1700000000,1,2026-01-05\n1700000001,oops,\n1700000002,1700000000,\n",
         "\"TS\" TIMESTAMP, \"n\" BIGINT, \"d\" DATE"},
        {"ts,ip\n01/02/2026,192.168.100.200\n13/02/2026,192.168.100.201\n",
         "\"ts\" TIMESTAMP, \"ip\" VARCHAR"},
        {"{\"ts\":0.5,\"id\":\"7\"}\n{\"ts\":1,\"box\":{\"x\":1}}\n",
         "\"ts\" DOUBLE, \"id\" VARCHAR, \"box\" JSON"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct trial trial;
        struct feed *feed = NULL;
        char *columns = NULL;
        const char *input = cases[i].input;
        assert_int_equal(0, trial_open(&trial, *state, NULL, NULL));
        assert_int_equal(0, feed_open(trial.decoder, "f", &feed, &trial.error));
        assert_int_equal(0, feed_add(feed, input, 16, &trial.error));
        assert_int_equal(0, decoder_infer(trial.decoder, &columns, &trial.error));
        assert_null(columns);
        assert_int_equal(0, feed_add(feed, input + 16, strlen(input) - 16, &trial.error));
        assert_int_equal(0, decoder_infer(trial.decoder, &columns, &trial.error));
        assert_string_equal(columns, cases[i].columns);
        assert_int_equal(decoder_backlog(trial.decoder), strlen(input));
        trial_set_columns(&trial, columns);
        assert_int_equal(0, decoder_start(trial.decoder, &trial.intake, &trial.error));
        trial_drain(&trial);
        assert_non_null(trial.rows.bytes);
        assert_int_equal(trial.rejects.bytes != NULL, strstr(input, "oops") != NULL);
        free(columns);
        trial_close(&trial);
    }
}

static void messages_are_never_split_between_arrivals(void **state)
{
    static const char *const messages[] = {"v,ts\n2,1\n#watermark 1\n3,2", "", "{\n  \"ts\": 3\n}",
                                           "4,a,5\n", "hello"};
    struct trial trial;
    struct decoded decoded;
    assert_int_equal(0, trial_open(&trial, *state, PLAIN, NULL));
    for (size_t i = 0; i < COUNT_OF(messages); i++)
        assert_int_equal(0, decoder_add_message(trial.decoder, (char[]){(char)('a' + i), 0},
                                                messages[i], strlen(messages[i]), &trial.error));
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(0, decoder_next(trial.decoder, &decoded, &trial.error));
        assert_int_equal(decoded.message_count, ((size_t[]){1, 4, 0})[i]);
        trial_note(&trial, &decoded.arrival);
    }
    trial_expect(&trial, "a:2 1|NULL|2.0\na:4 2|NULL|3.0\nwatermark 1\nc 3|NULL|NULL\nd 4|a|5.0\n"
                         "e ! expected 3 fields or a JSON object, found 1 ! hello\n");
    trial_close(&trial);
}

static void an_open_quote_holds_up_no_live_row(void **state)
{
    static const char input[] = "1,a,1\n2,\"b,2\n3,c,3\n4,d,4";
    struct trial trial;
    struct feed *feed = NULL;
    assert_int_equal(0, trial_open(&trial, *state, PLAIN, NULL));
    assert_int_equal(0, feed_open(trial.decoder, "f", &feed, &trial.error));
    assert_int_equal(0, feed_add(feed, input, strlen(input), &trial.error));
    trial_drain(&trial);
    assert_string_equal(trial.rows.bytes, "f:1 1|a|1.0\nf:3 3|c|3.0\n");
    free(trial_take(&trial));
    feed_close(feed, false);
    trial_drain(&trial);
    trial_expect(&trial, "f:4 ! the input was cut off in this line ! 4,d,4\n");
    trial_close(&trial);
}

/* Whatever comes before it, a good row at the end is read, and all that comes out is text. */
static void damaged_input_never_stops_the_stream(void **state)
{
    static const char noise[] = "\"\"\n\r,;\t{}#.-e0\\ \xff\xc3\xef";
    uint64_t seed = 1;
    for (const struct sample *sample = samples; sample < samples + COUNT_OF(samples); sample++) {
        struct trial trial;
        assert_int_equal(0, trial_open(&trial, *state, sample->columns, sample->option));
        for (int round = 0; round < 60; round++) {
            struct text input = {0};
            text_add(&input, "%s", sample->input);
            for (int changes = 1 + random_below(&seed, 6); changes > 0; changes--)
                input.bytes[random_below(&seed, (int)input.length)] =
                    noise[random_below(&seed, sizeof noise)];
            bool ends_well = sample == samples;
            if (ends_well) {
                memcpy(input.bytes, sample->input, strlen("ts,name,v\n"));
                text_add(&input, "\n77,z,7\n");
            }
            trial_feed(&trial, input.bytes, input.length,
                       (size_t)random_below(&seed, (int)input.length));
            char *found = trial_take(&trial);
            assert_true(text_is_utf8((struct db_text){found, strlen(found)}));
            assert_true(!ends_well || strstr(found, " 77|z|7.0\n"));
            free(found);
            text_free(&input);
        }
        trial_close(&trial);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_read_the_same_wherever_they_are_cut),
        cmocka_unit_test(values_are_read_or_refused),
        cmocka_unit_test(columns_are_inferred_and_the_sample_is_kept),
        cmocka_unit_test(messages_are_never_split_between_arrivals),
        cmocka_unit_test(an_open_quote_holds_up_no_live_row),
        cmocka_unit_test(damaged_input_never_stops_the_stream),
    };
    return cmocka_run_group_tests(tests, open_bench, close_bench);
}
