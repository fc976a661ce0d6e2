#include "connect/video/name_time.h"

#include "base/files.h"
#include "db/db.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum {
    TIME_DIGITS = 14,
};

static bool is_digit(char c)
{
    return isdigit((unsigned char)c) != 0;
}

/* The end of the time that starts at `at`, or NULL. */
static const char *read_time(const char *at, int64_t *time_us)
{
    char digits[TIME_DIGITS];
    for (size_t count = 0; count < TIME_DIGITS; count++) {
        bool between_fields = count >= 4 && count % 2 == 0;
        if (between_fields && *at && strchr("-_.:/ Thm", *at))
            at++;
        if (!is_digit(*at))
            return NULL;
        digits[count] = *at++;
    }
    char text[sizeof "2026-01-05 08:00:00"];
    snprintf(text, sizeof text, "%.4s-%.2s-%.2s %.2s:%.2s:%.2s", digits, digits + 4, digits + 6,
             digits + 8, digits + 10, digits + 12);
    /* A serial number is unlikely to pass for a date of this century. */
    return strncmp(text, "20", 2) == 0 && db_parse_timestamp(text, time_us) ? at : NULL;
}

static bool find_from(const char *start, const char *name, int64_t *time_us)
{
    for (const char *at = start; *at; at++) {
        const char *end = at == start || !is_digit(at[-1]) ? read_time(at, time_us) : NULL;
        if (end && end > name) /* a folder's own time would be the same for all its files */
            return true;
    }
    return false;
}

bool name_time_find(const char *path, int64_t *time_us)
{
    const char *name = path_name(path);
    return find_from(name, name, time_us) || find_from(path, name, time_us);
}
