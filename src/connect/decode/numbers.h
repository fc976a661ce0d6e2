/* Numbers as people write them. A reader gives NULL, or what is wrong, as in "is not a number". */
#pragma once

#include "connect/decode/settings.h"

enum {
    NUMBER_MAX_DIGITS = 320,
};

/* What a number's points and commas say about the decimal mark. */
enum number_marks {
    MARKS_NONE,
    MARKS_POINT,       /* 2.5 or 1,234,567 */
    MARKS_COMMA,       /* 2,5 or 1.234,5 */
    MARKS_LONE_POINT,  /* 1.234 */
    MARKS_LONE_COMMA,  /* 1,234 */
    MARKS_MANY_POINTS, /* 1.234.567, which may as well be an address */
    MARKS_COUNT,
};

enum marks_meaning {
    MEANS_WHAT_IT_SAYS, /* a lone mark is the decimal one */
    MEANS_THOUSANDS,
    MEANS_NOTHING_SURE,
};

/* How one input writes its numbers. */
struct number_style {
    enum marks_meaning meanings[MARKS_COUNT];
};

/* `given` is the option, `seen` what a sample showed, and `delimiter` a comma for JSON. */
struct number_style number_style(enum decimal_mark given, enum decimal_mark seen, char delimiter);

/* `digits` times ten to the `exponent`. */
struct number {
    char digits[NUMBER_MAX_DIGITS];
    int count, exponent;
    bool negative;
    bool padded;     /* as 007 */
    bool fractional; /* it has a decimal mark or an exponent */
    enum number_marks marks;
};

/* Takes a lone mark for the decimal one. False if the text is not a finite number. */
bool number_scan(struct db_text text, struct number *number);
const char *number_read(struct db_text text, const struct number_style *style,
                        struct number *number);

bool number_is_whole(const struct number *number);

/* The number times ten to the `shift`, less its fraction. False if that is past 64 bits. */
bool number_to_whole(const struct number *number, int shift, int64_t *whole);

/* Writes it as 1234.5, or with an exponent if it is very large or small. Gives the length. */
enum {
    NUMBER_TEXT_SIZE = NUMBER_MAX_DIGITS + 64,
};
size_t number_format(const struct number *number, char text[NUMBER_TEXT_SIZE]);

const char *read_whole(struct db_text text, const struct number_style *style, int64_t *whole);
const char *read_fraction(struct db_text text, const struct number_style *style, double *value);
const char *read_boolean(struct db_text text, bool *value);

/* NaN and the infinities. */
bool read_special_fraction(struct db_text text, double *value);

/* Whether it is NULL, NA, N/A or \N, which stand for no value in a column that is not text. */
bool is_missing_mark(struct db_text text);

/* In any letter case. */
bool text_is_word(struct db_text text, const char *word);

static inline bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}
