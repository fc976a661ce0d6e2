#include "base/array.h"
#include "vision/link/address.h"

#include <cmocka.h>
#include <string.h>

static void takes_passwords_as_they_are_typed(void **state)
{
    (void)state;
    static const struct {
        const char *typed, *read, *shown;
    } cases[] = {
        {"rtsp://cam/live", "rtsp://cam/live", "rtsp://cam/live"},
        {"RTSP://me:a@b#c:d@cam:8554/x", "rtsp://me:a%40b%23c:d@cam:8554/x",
         "rtsp://***@cam:8554/x"},
        {"rtsp://me:12#34@cam", "rtsp://me:12%2334@cam", "rtsp://***@cam"},
        {"rtsp://me:a/b?c@cam/x", "rtsp://me:a%2Fb%3Fc@cam/x", "rtsp://***@cam/x"},
        {"rtsp://me:50% off@cam/x", "rtsp://me:50%25%20off@cam/x", "rtsp://***@cam/x"},
        {"rtsp://me@corp.example:pw@[::1]:1/x", "rtsp://me%40corp.example:pw@[::1]:1/x",
         "rtsp://***@[::1]:1/x"},
        {"rtsp://me@cam/x", "rtsp://me:@cam/x", "rtsp://***@cam/x"},
        {"http://cam/v?user=a@b.example&pwd=x", "http://cam/v?user=a@b.example&pwd=x",
         "http://cam/v?***"},
        {"rtsp://cam/user=me_password=x", "rtsp://cam/user=me_password=x", "rtsp://cam/user=***"},
        {"http://cam/a b\r\nX: y", "http://cam/a%20b%0D%0AX:%20y", "http://cam/a%20b%0D%0AX:%20y"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct address address;
        struct error error;
        assert_int_equal(address_parse(cases[i].typed, NULL, NULL, &address, &error), STATUS_OK);
        assert_int_equal(address.reading_count, 1);
        assert_string_equal(address.readings[0], cases[i].read);
        assert_string_equal(address.shown, cases[i].shown);
        address_free(&address);
    }
}

static void reads_what_looks_escaped_in_both_ways(void **state)
{
    (void)state;
    struct address address;
    struct error error;
    assert_int_equal(address_parse("rtsp://me:a%40@cam", NULL, NULL, &address, &error), STATUS_OK);
    assert_int_equal(address.reading_count, 2);
    assert_string_equal(address.readings[0], "rtsp://me:a%40@cam");
    assert_string_equal(address.readings[1], "rtsp://me:a%2540@cam");
    address_free(&address);

    assert_int_equal(address_parse("rtsp://cam:554/a@b", "me", "a%40/", &address, &error), 0);
    assert_int_equal(address.reading_count, 1);
    assert_string_equal(address.readings[0], "rtsp://me:a%2540%2F@cam:554/a@b");
    address_free(&address);
}

static void refuses_to_guess_and_quotes_nothing(void **state)
{
    (void)state;
    char too_long[200] = "rtsp://me:s3cret";
    memset(too_long + strlen(too_long), 'x', 130);
    memcpy(too_long + strlen(too_long), "@cam", sizeof "@cam");
    const char *const refused[] = {
        "rtsp://me:s3cret@part/rest@cam/x",
        "rtsp://me:123/s3cret@cam/x",
        "rtsp://me:s3cret",
        "rtsp://me:s3cret@",
        "rtsp://me:s3cret@cam:0",
        "rtsp://me:s3cret@cam:",
        "rtsp://me:s3cret@[::1",
        "rtsp://",
        "ftp://me:s3cret@cam",
        too_long,
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        struct address address;
        struct error error;
        assert_int_not_equal(address_parse(refused[i], NULL, NULL, &address, &error), STATUS_OK);
        assert_null(strstr(error.message, "s3cret"));
        address_free(&address);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(takes_passwords_as_they_are_typed),
        cmocka_unit_test(reads_what_looks_escaped_in_both_ways),
        cmocka_unit_test(refuses_to_guess_and_quotes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
