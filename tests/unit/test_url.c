#include "base/array.h"
#include "base/url.h"

#include <cmocka.h>
#include <string.h>

static void splits_and_unescapes(void **state)
{
    (void)state;
    struct url url;
    struct error error;
    assert_int_equal(url_parse("mqtt://a.b:p%40%2F@[::1]/x/+/%41 b/#", 1883, &url, &error), 0);
    assert_string_equal(url.user, "a.b");
    assert_string_equal(url.password, "p@/");
    assert_string_equal(url.host, "::1");
    assert_string_equal(url.endpoint, "[::1]:1883");
    assert_string_equal(url.path, "x/+/A b/#");
    url_free(&url);

    assert_int_equal(url_parse("TCP://localhost:0", URL_NO_PORT, &url, &error), 0);
    assert_null(url.user);
    assert_int_equal(url.port, 0);
    assert_string_equal(url.path, "");
    url_free(&url);
}

static void knows_a_scheme(void **state)
{
    (void)state;
    assert_true(url_has_scheme("MQTT://h", "mqtt"));
    assert_false(url_has_scheme("mqtts://h", "mqtt"));
    assert_false(url_has_scheme("mqtt.csv", "mqtt"));
}

static void refuses_without_quoting(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "tcp://u:secret@h",
        "tcp://secret:1/2@h:1",
        "tcp://secret:1#2@h:1",
        "tcp://h:1?secret",
        "tcp://u:secret@h:1#",
        "tcp://u:secret@:1",
        "tcp://h:65536",
        "tcp://h:1/a%00b",
        "tcp://u:secret@h h:1",
        "tcp://h:secret",
        "tcp://",
        "secret",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct url url;
        struct error error;
        assert_int_equal(url_parse(texts[i], URL_NO_PORT, &url, &error), STATUS_INVALID);
        assert_null(strstr(error.message, "secret"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splits_and_unescapes),
        cmocka_unit_test(knows_a_scheme),
        cmocka_unit_test(refuses_without_quoting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
