#include "base/array.h"
#include "base/redact.h"
#include "base/seal.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void hides_what_is_secret_and_no_more(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"rtsp://admin:p@ss#1@cam:554/a", "rtsp://***@cam:554/a"},
        {"cannot open 'rtsp://u:a b?c@cam/a': refused", "cannot open 'rtsp://***@cam/a': refused"},
        {"http://cam/v.cgi?user=a&password=p@ss", "http://***"},
        {"http://cam/v.cgi?user=a&pwd=b c", "http://cam/v.cgi?***"},
        {"rtsp://cam/user=admin_password=x_channel=1", "rtsp://cam/user=***"},
        {"'rtsp://admin:secret10.0.0.1/a' is bad", "'rtsp://admin:***' is bad"},
        {"no file '/home/admin:secret@cam/a'", "no file '/home/admin:***@cam/a'"},
        {"('rtsp://u:p@a/x','gate'), ('tcp://b:1', 'me@x')",
         "('rtsp://***@a/x','gate'), ('tcp://b:1', 'me@x')"},
        {"'mqtt://hub:1883/t' WITH (user = 'me@home')", NULL},
        {"write it as scheme://host:port/path", NULL},
        {"kafka://a:9092,b:9092/topic and tcp://[::1]:80: refused", NULL},
        {"hf://owner/repo/file.onnx at 12:30", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[200];
        snprintf(text, sizeof text, "%s", cases[i][0]);
        redact_urls(text);
        assert_string_equal(text, cases[i][1] ? cases[i][1] : cases[i][0]);
    }
}

/* The letter Z stands only in the password. */
static void assert_hidden(const char *password)
{
    static const char *const places[][2] = {
        {"rtsp://admin:", "@cam/a"},
        {"cannot open 'rtsp://admin:", "@cam:554/a': refused"},
        {"camera rtsp://admin:", "@cam/a is down"},
        {"FROM 'rtsp://admin:", "@cam/a' WITH (fps = 1)"},
        {"http://cam/v?user=admin&password=", "&size=2"},
        {"open 'rtsp://cam:554/user=admin_password=", "_channel=1': refused"},
    };
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char text[200];
        snprintf(text, sizeof text, "%s%s%s", places[i][0], password, places[i][1]);
        if (!has_credentials(text))
            fail_msg("no credentials are found in %s", text);
        redact_urls(text);
        if (strchr(text, 'Z'))
            fail_msg("the password %s shows in %s", password, text);
    }
}

static void hides_any_password_as_it_was_typed(void **state)
{
    (void)state;
    static const char *const parts[] = {"@", "#", ":",  "/",  "?", "%", " ",
                                        "=", "&", "\"", "''", "1", ""};
    const size_t count = COUNT_OF(parts);
    for (size_t i = 0; i < count * count * count; i++) {
        const char *a = parts[i % count];
        const char *b = parts[i / count % count];
        const char *c = parts[i / count / count];
        char password[32];
        snprintf(password, sizeof password, "Z%sZ%sZ%sZ", a, b, c);
        assert_hidden(password);
        snprintf(password, sizeof password, "%s%sZ%s", a, b, c);
        assert_hidden(password);
    }
}

static void tells_credentials_from_other_urls(void **state)
{
    (void)state;
    assert_true(has_credentials("'https://key@host/x'"));
    assert_true(has_credentials("http://host/x?access_token=1"));
    assert_false(has_credentials("http://host:80/x?channel=1&user=me"));
    assert_false(has_credentials("https://example.org/@me"));
    assert_false(has_credentials("me@example.org"));
}

static void sealed_text_comes_back_and_damage_is_seen(void **state)
{
    (void)state;
    char *sealed = seal_text("hunter2");
    assert_null(strstr(sealed, "hunter2"));
    char *text = unseal_text(sealed);
    assert_string_equal(text, "hunter2");
    sealed[0] = sealed[0] == 'A' ? 'B' : 'A';
    assert_null(unseal_text(sealed));
    assert_null(unseal_text("AAAA"));
    assert_null(unseal_text(""));
    free(text);
    free(sealed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hides_what_is_secret_and_no_more),
        cmocka_unit_test(hides_any_password_as_it_was_typed),
        cmocka_unit_test(tells_credentials_from_other_urls),
        cmocka_unit_test(sealed_text_comes_back_and_damage_is_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
