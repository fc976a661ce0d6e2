#include "connect/decode/numbers.h"

#include "base/array.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static const char not_a_number[] = "is not a number";
static const char out_of_range[] = "is out of range";

bool text_is_word(struct db_text text, const char *word)
{
    return text.length == strlen(word) && strncasecmp(text.bytes, word, text.length) == 0;
}

bool is_missing_mark(struct db_text text)
{
    return text.length == 0 || text_is_word(text, "null") || text_is_word(text, "na") ||
           text_is_word(text, "n/a") || text_is_word(text, "\\N");
}

struct number_style number_style(enum decimal_mark given, enum decimal_mark seen, char delimiter)
{
    enum decimal_mark mark = given ? given : seen;
    bool takes_commas = given ? given == DECIMAL_COMMA : delimiter != ',';
    struct number_style style = {
        {[MARKS_LONE_COMMA] = MEANS_NOTHING_SURE, [MARKS_MANY_POINTS] = MEANS_NOTHING_SURE}};
    if (given == DECIMAL_COMMA)
        style.meanings[MARKS_POINT] = MEANS_NOTHING_SURE;
    if (!takes_commas)
        style.meanings[MARKS_COMMA] = MEANS_NOTHING_SURE;
    if (mark == DECIMAL_POINT) {
        style.meanings[MARKS_LONE_COMMA] = MEANS_THOUSANDS;
    } else if (takes_commas && mark == DECIMAL_COMMA) {
        style.meanings[MARKS_LONE_POINT] = MEANS_THOUSANDS;
        style.meanings[MARKS_LONE_COMMA] = MEANS_WHAT_IT_SAYS;
        style.meanings[MARKS_MANY_POINTS] = MEANS_WHAT_IT_SAYS;
    } else if (takes_commas && mark == DECIMAL_MIXED) {
        style.meanings[MARKS_LONE_POINT] = MEANS_NOTHING_SURE;
    } else if (delimiter == ';') {
        style.meanings[MARKS_LONE_COMMA] = MEANS_WHAT_IT_SAYS;
    }
    return style;
}

static bool take(const char **at, const char *end, const char *bytes)
{
    size_t length = strlen(bytes);
    bool found = (size_t)(end - *at) >= length && memcmp(*at, bytes, length) == 0;
    *at += found ? length : 0;
    return found;
}

/* Gives a space for either of the no-break spaces, and 0 for no separator. */
static char take_separator(const char **at, const char *end)
{
    if (*at < end && (**at == '.' || **at == ','))
        return *(*at)++;
    return take(at, end, "\u00a0") || take(at, end, "\u202f") ? ' ' : 0;
}

enum {
    MAX_GROUPS = 16,
};

/* Runs of digits. Each but the first has a separator before it. */
struct groups {
    int lengths[MAX_GROUPS];
    char separators[MAX_GROUPS];
    int count;
};

static bool take_groups(const char **at, const char *end, struct number *number,
                        struct groups *groups)
{
    char separator = 0;
    do {
        int before = number->count;
        while (*at < end && is_digit(**at) && number->count < NUMBER_MAX_DIGITS)
            number->digits[number->count++] = *(*at)++;
        groups->separators[groups->count] = separator;
        groups->lengths[groups->count++] = number->count - before;
        separator = take_separator(at, end);
    } while (separator && groups->count < MAX_GROUPS);
    return !separator && number->count > 0;
}

static bool are_thousands(const struct number *number, const struct groups *groups, int count)
{
    for (int i = 1; i < count; i++)
        if (groups->lengths[i] != 3 || groups->separators[i] != groups->separators[1])
            return false;
    return groups->lengths[0] >= 1 && groups->lengths[0] <= 3 && number->digits[0] != '0';
}

static bool place_decimal_mark(struct number *number, const struct groups *groups)
{
    int last = groups->count - 1;
    char mark = groups->separators[last];
    if (last == 0)
        return true;
    bool grouped = are_thousands(number, groups, groups->count);
    if (grouped && (last > 1 || mark == ' ')) {
        number->marks = mark == '.' ? MARKS_MANY_POINTS : mark == ',' ? MARKS_POINT : MARKS_NONE;
        return true;
    }
    number->fractional = true;
    number->exponent = -groups->lengths[last];
    if (grouped && !number->padded)
        number->marks = mark == '.' ? MARKS_LONE_POINT : MARKS_LONE_COMMA;
    else
        number->marks = mark == '.' ? MARKS_POINT : MARKS_COMMA;
    return mark != ' ' &&
           (last == 1 || (mark != groups->separators[1] && are_thousands(number, groups, last)));
}

static bool take_exponent(const char **at, const char *end, struct number *number)
{
    if (!take(at, end, "e") && !take(at, end, "E"))
        return true;
    bool negative = take(at, end, "-");
    if (!negative)
        take(at, end, "+");
    const char *first = *at;
    int exponent = 0;
    while (*at < end && is_digit(**at) && *at - first < 4)
        exponent = exponent * 10 + *(*at)++ - '0';
    number->exponent += negative ? -exponent : exponent;
    number->fractional = true;
    if (number->marks == MARKS_LONE_POINT || number->marks == MARKS_LONE_COMMA)
        number->marks = number->marks == MARKS_LONE_POINT ? MARKS_POINT : MARKS_COMMA;
    return *at > first;
}

bool number_scan(struct db_text text, struct number *number)
{
    const char *at = text.bytes, *end = at + text.length;
    struct groups groups;
    groups.count = number->count = number->exponent = 0;
    number->fractional = false;
    number->marks = MARKS_NONE;
    number->negative = take(&at, end, "-") || take(&at, end, "\u2212");
    if (!number->negative)
        take(&at, end, "+");
    if (!take_groups(&at, end, number, &groups))
        return false;
    number->padded = groups.lengths[0] > 1 && number->digits[0] == '0';
    return place_decimal_mark(number, &groups) && take_exponent(&at, end, number) && at == end;
}

const char *number_read(struct db_text text, const struct number_style *style,
                        struct number *number)
{
    if (!number_scan(text, number))
        return not_a_number;
    if (style->meanings[number->marks] == MEANS_THOUSANDS)
        number->exponent = 0;
    return style->meanings[number->marks] == MEANS_NOTHING_SURE
               ? "is not clearly a number; the option decimal says which mark is the decimal one"
               : NULL;
}

bool number_is_whole(const struct number *number)
{
    for (int i = number->count - 1; i >= 0 && i >= number->count + number->exponent; i--)
        if (number->digits[i] != '0')
            return false;
    return true;
}

bool number_to_whole(const struct number *number, int shift, int64_t *whole)
{
    *whole = 0;
    for (int i = 0; i < number->count + number->exponent + shift; i++) {
        int digit = i < number->count ? number->digits[i] - '0' : 0;
        if (__builtin_mul_overflow(*whole, 10, whole) ||
            __builtin_add_overflow(*whole, number->negative ? -digit : digit, whole))
            return false;
    }
    return true;
}

/* With no decimal mark, so that strtod reads it alike in every locale. */
static size_t format_with_exponent(const struct number *number, char text[NUMBER_TEXT_SIZE])
{
    return (size_t)snprintf(text, NUMBER_TEXT_SIZE, "%s%.*se%d", number->negative ? "-" : "",
                            number->count, number->digits, number->exponent);
}

size_t number_format(const struct number *number, char text[NUMBER_TEXT_SIZE])
{
    if (abs(number->exponent) > 40)
        return format_with_exponent(number, text);
    int point = number->count + number->exponent;
    size_t length = 0;
    if (number->negative)
        text[length++] = '-';
    for (int i = point > 0 ? 0 : point - 1; i < number->count || i < point; i++) {
        if (i == point)
            text[length++] = '.';
        text[length++] = i >= 0 && i < number->count ? number->digits[i] : '0';
    }
    return length;
}

const char *read_whole(struct db_text text, const struct number_style *style, int64_t *whole)
{
    bool negative = text.length > 1 && text.bytes[0] == '-';
    size_t at = negative;
    int64_t plain = 0;
    while (at < text.length && at < 18 && is_digit(text.bytes[at]))
        plain = plain * 10 + text.bytes[at++] - '0';
    *whole = negative ? -plain : plain;
    if (at == text.length && at > 0)
        return NULL;
    struct number number;
    const char *problem = number_read(text, style, &number);
    if (problem)
        return problem;
    if (!number_is_whole(&number))
        return "is not a whole number";
    return number_to_whole(&number, 0, whole) ? NULL : out_of_range;
}

bool read_special_fraction(struct db_text text, double *value)
{
    bool negative = text.length > 0 && text.bytes[0] == '-';
    if (negative || (text.length > 0 && text.bytes[0] == '+'))
        text = (struct db_text){text.bytes + 1, text.length - 1};
    bool infinite = text_is_word(text, "inf") || text_is_word(text, "infinity");
    *value = !infinite ? NAN : negative ? -INFINITY : INFINITY;
    return infinite || text_is_word(text, "nan");
}

/* Up to 15 digits and a power of ten are both exact, so one division rounds rightly. */
static bool read_short_fraction(struct db_text text, bool takes_point, double *value)
{
    static const double powers[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
    if (text.length == 0 || text.length > COUNT_OF(powers))
        return false;
    bool negative = text.bytes[0] == '-';
    size_t point = 0;
    int64_t digits = 0;
    for (size_t at = negative; at < text.length; at++) {
        if (is_digit(text.bytes[at]))
            digits = digits * 10 + text.bytes[at] - '0';
        else if (text.bytes[at] == '.' && takes_point && !point)
            point = at + 1;
        else
            return false;
    }
    *value = (double)digits / powers[point ? text.length - point : 0];
    *value = negative ? -*value : *value;
    return is_digit(text.bytes[text.length - 1]);
}

const char *read_fraction(struct db_text text, const struct number_style *style, double *value)
{
    if (read_short_fraction(text, style->meanings[MARKS_LONE_POINT] == MEANS_WHAT_IT_SAYS, value))
        return NULL;
    struct number number;
    const char *problem = number_read(text, style, &number);
    if (problem)
        return read_special_fraction(text, value) ? NULL : problem;
    char plain[NUMBER_TEXT_SIZE];
    format_with_exponent(&number, plain);
    *value = strtod(plain, NULL);
    return isfinite(*value) ? NULL : out_of_range;
}

const char *read_boolean(struct db_text text, bool *value)
{
    static const char *const words[] = {"false", "true", "0", "1", "f",   "t",
                                        "no",    "yes",  "n", "y", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text_is_word(text, words[i])) {
            *value = i % 2;
            return NULL;
        }
    return "is not true or false";
}
