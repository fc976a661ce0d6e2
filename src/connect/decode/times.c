/* DuckDB's casts are not enough here: they know neither the order of day and month nor epochs, and
 * the one that heeds an offset goes through ICU, at a cost above that of the rest of a row. */
#include "connect/decode/times.h"

#include "base/array.h"
#include "base/clock.h"

#include <ctype.h>
#include <strings.h>

enum {
    DAY_SECONDS = 86400,
    SECOND_NS = 1000000000,
};

const char ambiguous_date[] = "may have the day or the month first; say which with time_format, "
                              "as in time_format = '%d/%m/%Y %H:%M'";
static const char not_a_time[] = "is not a time";

struct cursor {
    const char *at, *end;
};

struct date {
    int year, month, day;
};

static bool take_byte(struct cursor *cursor, char byte)
{
    bool found = cursor->at < cursor->end && *cursor->at == byte;
    cursor->at += found;
    return found;
}

static bool take_word(struct cursor *cursor, const char *word)
{
    size_t length = strlen(word);
    bool found =
        (size_t)(cursor->end - cursor->at) >= length && strncasecmp(cursor->at, word, length) == 0;
    cursor->at += found ? length : 0;
    return found;
}

/* Gives how many there were. */
static inline int take_digits(struct cursor *cursor, int most, int *value)
{
    const char *at = cursor->at;
    if (most == 2 && cursor->end - at >= 2 && is_digit(at[0]) && is_digit(at[1])) {
        *value = (at[0] - '0') * 10 + at[1] - '0';
        cursor->at += 2;
        return 2;
    }
    int count = 0, taken = 0;
    for (; count < most && at + count < cursor->end && is_digit(at[count]); count++)
        taken = taken * 10 + at[count] - '0';
    cursor->at += count;
    *value = taken;
    return count;
}

static bool take_month_name(struct cursor *cursor, int *month)
{
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    size_t length = 0;
    while (cursor->at + length < cursor->end && isalpha((unsigned char)cursor->at[length]))
        length++;
    for (size_t i = 0; length >= 3 && i < COUNT_OF(names); i++)
        if ((*cursor->at | ' ') == names[i][0] && strncasecmp(cursor->at, names[i], length) == 0) {
            cursor->at += length;
            *month = (int)i + 1;
            return true;
        }
    return false;
}

static bool is_leap(int year)
{
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static const int days_before_month[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};

static inline bool date_exists(struct date date)
{
    return date.year >= 1 && date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           date.day <= days_before_month[date.month] - days_before_month[date.month - 1] +
                           (date.month == 2 && is_leap(date.year));
}

static int64_t days_since_1970(struct date date)
{
    const int days_to_1970 = 719162;
    int years = date.year - 1;
    return years * 365 + years / 4 - years / 100 + years / 400 + days_before_month[date.month - 1] +
           (date.month > 2 && is_leap(date.year)) + date.day - 1 - days_to_1970;
}

/* `open_order` is set if the day and the month, read as day first, may be the other way round. */
static bool take_date(struct cursor *cursor, struct date *date, bool *open_order)
{
    int first = 0;
    int length = take_digits(cursor, 4, &first);
    if (length == 0)
        return take_month_name(cursor, &date->month) && take_byte(cursor, ' ') &&
               take_digits(cursor, 2, &date->day) &&
               (take_word(cursor, ", ") || take_byte(cursor, ' ')) &&
               take_digits(cursor, 4, &date->year) == 4;
    char mark = cursor->at < cursor->end ? *cursor->at++ : 0;
    if (length == 3 || (mark != '-' && mark != '/' && mark != '.' && mark != ' '))
        return false;
    bool numbered = mark != ' ' && take_digits(cursor, 2, &date->month);
    if ((!numbered && !take_month_name(cursor, &date->month)) || !take_byte(cursor, mark))
        return false;
    if (length == 4) {
        date->year = first;
        return take_digits(cursor, 2, &date->day);
    }
    date->day = first;
    *open_order = numbered && mark != '.' && date->day != date->month;
    return take_digits(cursor, 4, &date->year) == 4;
}

static bool take_fraction(struct cursor *cursor, int32_t *nanoseconds)
{
    static const int scales[] = {0, 100000000, 10000000, 1000000, 100000, 10000, 1000, 100, 10, 1};
    int digits = 0;
    int length = take_digits(cursor, 9, &digits);
    *nanoseconds = digits * scales[length];
    take_digits(cursor, 9, &digits);
    return length > 0;
}

static bool take_offset(struct cursor *cursor, struct instant *instant)
{
    take_byte(cursor, ' ');
    if (take_word(cursor, "z"))
        return true;
    if (!take_word(cursor, "utc"))
        take_word(cursor, "gmt");
    bool behind = take_byte(cursor, '-');
    if (!behind && !take_byte(cursor, '+'))
        return true;
    int hours = 0, minutes = 0;
    if (!take_digits(cursor, 2, &hours))
        return false;
    bool has_minutes = take_byte(cursor, ':') || cursor->at < cursor->end;
    if (has_minutes && take_digits(cursor, 2, &minutes) != 2)
        return false;
    instant->seconds += (behind ? 60 : -60) * (hours * 60 + minutes);
    return hours <= 18 && minutes < 60;
}

static bool take_half_of_day(struct cursor *cursor, int *hour)
{
    bool morning = take_word(cursor, " am") || take_word(cursor, "am");
    if (!morning && !take_word(cursor, " pm") && !take_word(cursor, "pm"))
        return true;
    bool valid = *hour >= 1 && *hour <= 12;
    *hour = *hour % 12 + (morning ? 0 : 12);
    return valid;
}

static bool take_clock(struct cursor *cursor, struct instant *instant)
{
    int hour = 0, minute = 0, second = 0;
    if (!take_byte(cursor, ' ') && !take_byte(cursor, 'T') && !take_word(cursor, ", "))
        return false;
    if (!take_digits(cursor, 2, &hour) || !take_byte(cursor, ':') ||
        take_digits(cursor, 2, &minute) != 2)
        return false;
    if (take_byte(cursor, ':') && (take_digits(cursor, 2, &second) != 2 ||
                                   ((take_byte(cursor, '.') || take_byte(cursor, ',')) &&
                                    !take_fraction(cursor, &instant->nanoseconds))))
        return false;
    if (cursor->end - cursor->at == 1)
        take_byte(cursor, 'Z');
    if (cursor->at < cursor->end &&
        (!take_half_of_day(cursor, &hour) || !take_offset(cursor, instant)))
        return false;
    int of_day = hour * 3600 + minute * 60 + second;
    instant->seconds += of_day;
    instant->has_clock = true;
    return minute < 60 && second < 60 && of_day + (instant->nanoseconds > 0) <= DAY_SECONDS;
}

static const char *order_date(struct date *date, enum day_order order, struct instant *instant)
{
    struct date swapped = {date->year, date->day, date->month};
    if (date_exists(*date) != date_exists(swapped))
        instant->shows = date_exists(*date) ? ORDER_DAY_FIRST : ORDER_MONTH_FIRST;
    else if (!date_exists(*date))
        return not_a_time;
    if (order && instant->shows && order != instant->shows)
        return order == ORDER_DAY_FIRST ? "has the month first, and other dates have the day first"
                                        : "has the day first, and other dates have the month first";
    if (order == ORDER_MONTH_FIRST || instant->shows == ORDER_MONTH_FIRST)
        *date = swapped;
    return order || instant->shows ? NULL : ambiguous_date;
}

/* As in "Mon, 05 Jan 2026". The date alone says which day it is. */
static void skip_weekday(struct cursor *cursor)
{
    static const char *const names[] = {"mon, ", "tue, ", "wed, ", "thu, ",
                                        "fri, ", "sat, ", "sun, "};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (take_word(cursor, names[i]))
            return;
}

enum {
    BASIC_LENGTH = sizeof "20260105T080000" - 1,
    BASIC_MARKS = sizeof "--::" - 1,
    MOST_BASIC_LENGTH = 48,
};

static bool is_basic_time(struct db_text text)
{
    if (text.length < BASIC_LENGTH || text.length > MOST_BASIC_LENGTH || text.bytes[8] != 'T')
        return false;
    for (size_t i = 0; i < BASIC_LENGTH; i++)
        if (i != 8 && !is_digit(text.bytes[i]))
            return false;
    return true;
}

/* Writes 20260105T080000Z as 2026-01-05T08:00:00Z. */
static struct cursor extend_basic_time(struct db_text text, char *extended)
{
    char *end = extended;
    for (size_t i = 0; i < text.length; i++) {
        if (i == 4 || i == 6 || i == 11 || i == 13)
            *end++ = i < 8 ? '-' : ':';
        *end++ = text.bytes[i];
    }
    return (struct cursor){extended, end};
}

const char *read_calendar_time(struct db_text text, enum day_order order, struct instant *instant)
{
    struct cursor cursor = {text.bytes, text.bytes + text.length};
    struct date date = {0};
    bool open_order = false;
    char extended[MOST_BASIC_LENGTH + BASIC_MARKS];
    *instant = (struct instant){0};
    if (is_basic_time(text))
        cursor = extend_basic_time(text, extended);
    else if (text.length > 3 && text.bytes[3] == ',')
        skip_weekday(&cursor);
    if (!take_date(&cursor, &date, &open_order) ||
        (cursor.at < cursor.end && !take_clock(&cursor, instant)) || cursor.at < cursor.end)
        return not_a_time;
    const char *problem = open_order ? order_date(&date, order, instant) : NULL;
    if (problem || !date_exists(date))
        return problem ? problem : not_a_time;
    instant->seconds += days_since_1970(date) * DAY_SECONDS;
    return NULL;
}

static int unit_digits(enum time_unit unit)
{
    return 3 * (int)(unit - UNIT_SECONDS);
}

static int64_t year_start(int year)
{
    return days_since_1970((struct date){year, 1, 1}) * DAY_SECONDS;
}

enum time_unit epoch_unit(const struct number *number, int first_year)
{
    int length = number->count + number->exponent;
    if (length < 9 || length > 19)
        return UNIT_BY_SIZE;
    enum time_unit unit = (enum time_unit)(UNIT_SECONDS + (length - 9) / 3);
    int64_t seconds = 0;
    number_to_whole(number, -unit_digits(unit), &seconds);
    return seconds >= year_start(first_year) && seconds < year_start(2101) ? unit : UNIT_BY_SIZE;
}

static const char *read_epoch(const struct number *number, enum time_unit unit,
                              struct instant *instant)
{
    unit = unit ? unit : epoch_unit(number, FIRST_EPOCH_YEAR);
    if (!unit)
        return "is not clearly a time; say what it counts with time_format = 'epoch' or "
               "'epoch_ms', or give a pattern";
    int64_t count = 0, per_second = SECOND_NS;
    if (!number_to_whole(number, 9 - unit_digits(unit), &count)) {
        per_second = SECOND_US;
        if (!number_to_whole(number, 6 - unit_digits(unit), &count) ||
            count / per_second >= year_start(10000) || count / per_second < year_start(1))
            return "is out of range";
    }
    int64_t seconds = count / per_second, rest = count % per_second;
    *instant = (struct instant){
        .seconds = seconds - (rest < 0),
        .nanoseconds = (int32_t)((rest < 0 ? rest + per_second : rest) * (SECOND_NS / per_second)),
        .has_clock = true};
    return NULL;
}

const char *read_time(struct db_text text, enum day_order order, enum time_unit unit,
                      const struct number_style *style, struct instant *instant)
{
    const char *problem = read_calendar_time(text, order, instant);
    struct number number;
    if (problem != not_a_time || number_read(text, style, &number))
        return problem;
    return read_epoch(&number, unit, instant);
}

int64_t instant_microseconds(struct instant instant)
{
    return instant.seconds * SECOND_US + instant.nanoseconds / 1000;
}
