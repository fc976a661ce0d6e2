#include "events/zone.h"

#include "base/division.h"

#include <stdbool.h>
#include <string.h>
#include <unicode/ucal.h>

enum {
    MAX_NAME = 64,
    MILLISECOND_US = 1000,
};

/* ICU knows Java's abbreviations, by which BST is Bangladesh. */
static bool is_abbreviation(const char *name, size_t length)
{
    return length == 3 && memcmp(name, "UTC", 3) != 0 && memcmp(name, "GMT", 3) != 0;
}

enum status zone_open(struct zone *zone, const char *name, size_t length, struct error *error)
{
    *zone = (struct zone){0};
    UChar wide[MAX_NAME];
    UChar canonical[MAX_NAME];
    int32_t kept = length < MAX_NAME ? (int32_t)length : MAX_NAME;
    for (int32_t i = 0; i < kept; i++)
        wide[i] = (unsigned char)name[i];
    UErrorCode code = U_ZERO_ERROR;
    UBool known = false;
    ucal_getCanonicalTimeZoneID(wide, kept, canonical, MAX_NAME, &known, &code);
    if (U_FAILURE(code) || !known || is_abbreviation(name, length)) {
        error_format(error, STATUS_INVALID, "there is no time zone '%.*s'",
                     length <= MAX_NAME ? kept : 0, name);
        error_hint(error, "give a name such as 'Europe/Berlin' or 'UTC', in that letter case");
        return STATUS_INVALID;
    }
    zone->calendar = ucal_open(wide, kept, "", UCAL_GREGORIAN, &code);
    return zone->calendar ? STATUS_OK : error_no_memory(error);
}

void zone_close(struct zone *zone)
{
    if (zone->calendar)
        ucal_close(zone->calendar);
    zone->calendar = NULL;
}

/* Leaves the calendar at that time. */
static int64_t offset_at(UCalendar *calendar, int64_t time_us)
{
    UErrorCode code = U_ZERO_ERROR;
    ucal_setMillis(calendar, (UDate)floor_divide(time_us, MILLISECOND_US), &code);
    int64_t standard = ucal_get(calendar, UCAL_ZONE_OFFSET, &code);
    return (standard + ucal_get(calendar, UCAL_DST_OFFSET, &code)) * MILLISECOND_US;
}

static int64_t change(UCalendar *calendar, UTimeZoneTransitionType which, int64_t otherwise)
{
    UErrorCode code = U_ZERO_ERROR;
    UDate time_ms = 0;
    return ucal_getTimeZoneTransitionDate(calendar, which, &time_ms, &code)
               ? (int64_t)time_ms * MILLISECOND_US
               : otherwise;
}

struct zone_era zone_era_at(struct zone *zone, int64_t time_us)
{
    if (!zone->calendar)
        return (struct zone_era){.from = INT64_MIN, .until = INT64_MAX};
    struct zone_era *era = &zone->era;
    if (time_us < era->from || time_us >= era->until) {
        era->offset = offset_at(zone->calendar, time_us);
        era->from = change(zone->calendar, UCAL_TZ_TRANSITION_PREVIOUS_INCLUSIVE, INT64_MIN);
        era->until = change(zone->calendar, UCAL_TZ_TRANSITION_NEXT, INT64_MAX);
        era->offset_before =
            era->from == INT64_MIN ? era->offset : offset_at(zone->calendar, era->from - 1);
    }
    return *era;
}
