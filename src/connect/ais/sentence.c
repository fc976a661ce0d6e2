#include "connect/ais/sentence.h"

#include <stdio.h>
#include <string.h>

enum {
    AIS_FIELDS = 7,
    MOST_FIELDS = 16,
    SHOWN_BYTES = 40,
};

struct reading {
    struct stamp_style style;
    struct sentence *sentence;
    char *problem;
};

#define FAIL(reading, ...) (snprintf((reading)->problem, AIS_PROBLEM_SIZE, __VA_ARGS__), false)
#define SHOWN(text) (int)((text).length < SHOWN_BYTES ? (text).length : SHOWN_BYTES), (text).bytes

static struct db_text between(const char *start, const char *end)
{
    return (struct db_text){start, (size_t)(end - start)};
}

static const char *end_of(struct db_text text)
{
    return text.bytes + text.length;
}

static bool ends_with(struct db_text text, const char *ending)
{
    size_t length = strlen(ending);
    return text.length >= length && memcmp(end_of(text) - length, ending, length) == 0;
}

static size_t count_digits(struct db_text text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += is_digit(text.bytes[i]);
    return count;
}

/* Gives how many there are, of which the first MOST_FIELDS are kept. */
static size_t split_fields(struct db_text text, struct db_text fields[MOST_FIELDS])
{
    size_t count = 0;
    for (const char *start = text.bytes, *end = end_of(text);; count++) {
        const char *comma = memchr(start, ',', (size_t)(end - start));
        if (count < MOST_FIELDS)
            fields[count] = between(start, comma ? comma : end);
        if (!comma)
            return count + 1;
        start = comma + 1;
    }
}

/* ---- Checksums ---- */

static int hex_value(char byte)
{
    char lower = (char)(byte | ' ');
    return is_digit(byte) ? byte - '0' : lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/* `text` follows the opening mark. Gives what precedes the star, and what follows the checksum. */
static bool check_sum(struct reading *reading, const char *what, struct db_text text,
                      struct db_text *body, struct db_text *rest)
{
    const char *star = memchr(text.bytes, '*', text.length);
    if (!star || end_of(text) - star < 3)
        return FAIL(reading, "the %s has no checksum, and may be cut short", what);
    int high = hex_value(star[1]), low = hex_value(star[2]), sum = 0;
    if (high < 0 || low < 0)
        return FAIL(reading, "bad checksum: the %s ends in *%.2s, which is not hexadecimal", what,
                    star + 1);
    for (const char *at = text.bytes; at < star; at++)
        sum ^= *at;
    if (sum != 16 * high + low)
        return FAIL(reading, "bad checksum: the %s says %.2s, but its characters give %02X", what,
                    star + 1, (unsigned)sum);
    *body = between(text.bytes, star);
    *rest = between(star + 3, end_of(text));
    return true;
}

/* ---- Times ---- */

/* Nearly every stamp is ten digits of seconds, which the general reader takes long over. */
static bool read_usual_epoch(struct db_text text, struct instant *instant)
{
    *instant = (struct instant){0};
    if (text.length != 10 || text.bytes[0] < '1' || text.bytes[0] > '3' || count_digits(text) != 10)
        return false;
    for (size_t i = 0; i < text.length; i++)
        instant->seconds = 10 * instant->seconds + (text.bytes[i] - '0');
    return true;
}

/* Gives NULL or what is wrong. The first time of a line stands. */
static const char *take_time(struct reading *reading, struct db_text text, enum time_unit unit)
{
    static const struct number_style plain = {
        .meanings = {[MARKS_LONE_COMMA] = MEANS_NOTHING_SURE,
                     [MARKS_COMMA] = MEANS_NOTHING_SURE,
                     [MARKS_MANY_POINTS] = MEANS_NOTHING_SURE}};
    struct instant instant;
    const char *problem = unit <= UNIT_SECONDS && read_usual_epoch(text, &instant)
                              ? NULL
                              : read_time(text, reading->style.order, unit, &plain, &instant);
    if (!problem && !reading->sentence->has_time) {
        reading->sentence->has_time = true;
        reading->sentence->time_us = instant_microseconds(instant);
    }
    return problem;
}

static bool is_separator(char byte)
{
    return strchr(" \t,;:|\"'[]()", byte) != NULL;
}

static struct db_text without_separators(struct db_text text)
{
    while (text.length > 0 && is_separator(text.bytes[0]))
        text = between(text.bytes + 1, end_of(text));
    while (text.length > 0 &&
           (is_separator(text.bytes[text.length - 1]) || text.bytes[text.length - 1] == '-'))
        text.length--;
    return text;
}

static bool read_leader(struct reading *reading, struct db_text leader)
{
    leader = without_separators(leader);
    const char *problem = leader.length ? take_time(reading, leader, reading->style.unit) : NULL;
    return !problem || FAIL(reading, "'%.*s', before the sentence, %s", SHOWN(leader), problem);
}

/* A time, or fields as the US Coast Guard adds them: signal strengths, a station and an epoch. */
static bool read_trailer(struct reading *reading, struct db_text trailer)
{
    const size_t digits_of_date = 8;
    if (trailer.length == 0)
        return true;
    if (!is_separator(trailer.bytes[0]) || memchr(trailer.bytes, '!', trailer.length) ||
        memchr(trailer.bytes, '*', trailer.length))
        return FAIL(reading, "'%.*s' follows the checksum; a line end may be missing",
                    SHOWN(trailer));
    trailer = without_separators(trailer);
    if (trailer.length == 0 ||
        (count_digits(trailer) >= digits_of_date && !take_time(reading, trailer, UNIT_BY_SIZE)))
        return true;
    struct db_text fields[MOST_FIELDS];
    size_t count = split_fields(trailer, fields);
    for (size_t i = count < MOST_FIELDS ? count : MOST_FIELDS; i-- > 0;) {
        struct db_text field = without_separators(fields[i]);
        if (field.length > 1 && strchr("rb", field.bytes[0]) && !reading->sentence->station.length)
            reading->sentence->station = field;
        if (count_digits(field) < digits_of_date || !is_digit(field.bytes[0]) ||
            reading->sentence->has_time)
            continue;
        const char *problem = take_time(reading, field, reading->style.unit);
        if (problem)
            return FAIL(reading, "'%.*s', after the sentence, %s", SHOWN(field), problem);
    }
    return true;
}

/* ---- Tag blocks ---- */

static bool read_tag(struct reading *reading, struct db_text tag)
{
    const char *colon = memchr(tag.bytes, ':', tag.length);
    if (!colon)
        return FAIL(reading, "the tag block has '%.*s', which is not a key and a value",
                    SHOWN(tag));
    struct db_text key = between(tag.bytes, colon), value = between(colon + 1, end_of(tag));
    char letter = key.length == 1 ? key.bytes[0] : '\0';
    const char *dash = letter == 'g' ? memrchr(value.bytes, '-', value.length) : NULL;
    if (letter == 's')
        reading->sentence->station = value;
    /* NMEA writes g:1-2-73, and IEC 62320 writes 1G2:73. */
    if (dash || (key.length == 3 && key.bytes[1] == 'G'))
        reading->sentence->group = dash ? between(dash + 1, end_of(value)) : value;
    if (letter == 'c' && take_time(reading, value, UNIT_BY_SIZE))
        return FAIL(reading, "the tag block's c:%.*s is not a time from 1974 to 2100",
                    SHOWN(value));
    return true;
}

/* Moves `rest` past it. */
static bool read_tag_block(struct reading *reading, struct db_text *rest)
{
    const char *close = memchr(rest->bytes + 1, '\\', rest->length - 1);
    struct db_text body, after, tags[MOST_FIELDS];
    if (!close)
        return FAIL(reading, "the tag block is not closed");
    if (!check_sum(reading, "tag block", between(rest->bytes + 1, close), &body, &after))
        return false;
    size_t count = split_fields(body, tags);
    if (after.length > 0 || count > MOST_FIELDS)
        return FAIL(reading, "the tag block has more than %d tags, or text after its checksum",
                    MOST_FIELDS);
    for (size_t i = 0; i < count; i++)
        if (tags[i].length > 0 && !read_tag(reading, tags[i]))
            return false;
    *rest = between(close + 1, end_of(*rest));
    return true;
}

/* ---- Sentences ---- */

static bool is_digit_within(struct db_text field, int least, int most)
{
    return field.length == 1 && field.bytes[0] >= '0' + least && field.bytes[0] <= '0' + most;
}

static bool read_ais_fields(struct reading *reading, const struct db_text *fields, size_t count)
{
    struct sentence *sentence = reading->sentence;
    if (count != AIS_FIELDS)
        return FAIL(reading, "the sentence has %zu fields, and one of AIS has %d", count,
                    AIS_FIELDS);
    if (!is_digit_within(fields[1], 1, MAX_MESSAGE_PARTS) ||
        !is_digit_within(fields[2], 1, fields[1].bytes[0] - '0'))
        return FAIL(reading, "the sentence cannot be part '%.*s' of '%.*s'", SHOWN(fields[2]),
                    SHOWN(fields[1]));
    if (fields[4].length > 1)
        return FAIL(reading, "'%.*s' is not a channel", SHOWN(fields[4]));
    if (!is_digit_within(fields[6], 0, 5))
        return FAIL(reading, "the count of fill bits is '%.*s', and not from 0 to 5",
                    SHOWN(fields[6]));
    for (size_t i = 0; i < fields[5].length; i++) {
        char letter = fields[5].bytes[i];
        if (letter < '0' || letter > 'w' || (letter > 'W' && letter < '`'))
            return FAIL(reading, "the payload has the character '%c', which AIS does not use",
                        letter);
    }
    char channel = fields[4].length ? fields[4].bytes[0] : '\0';
    sentence->kind = SENTENCE_AIS;
    sentence->is_own = ends_with(fields[0], "VDO");
    sentence->count = (uint8_t)(fields[1].bytes[0] - '0');
    sentence->number = (uint8_t)(fields[2].bytes[0] - '0');
    sentence->id = fields[3];
    sentence->channel = channel == '1' ? 'A' : channel == '2' ? 'B' : channel;
    sentence->payload = fields[5];
    sentence->fill_bits = (uint8_t)(fields[6].bytes[0] - '0');
    return true;
}

/* The time in a GPS receiver's RMC or ZDA, or in a Gatehouse logger's line before a message. One
 * that cannot be read, as before the first fix, sets no time. */
static void read_clock_sentence(struct reading *reading, const struct db_text *field, size_t count)
{
    char text[8 * SHOWN_BYTES];
    bool has_clock = count > 4 && field[1].length >= 6 && field[0].bytes[0] != 'P';
    bool is_rmc = has_clock && ends_with(field[0], "RMC") && count > 9 && field[9].length == 6 &&
                  ends_with(field[2], "A");
    bool is_zda = has_clock && ends_with(field[0], "ZDA");
    int length = 0;
    if (is_rmc)
        length =
            snprintf(text, sizeof text, "%s%.2s-%.2s-%.2s", field[9].bytes[4] < '8' ? "20" : "19",
                     field[9].bytes + 4, field[9].bytes + 2, field[9].bytes);
    else if (is_zda)
        length = snprintf(text, sizeof text, "%.*s-%.*s-%.*s", SHOWN(field[4]), SHOWN(field[3]),
                          SHOWN(field[2]));
    else if (text_is_word(field[0], "PGHP") && count > 8 && is_digit_within(field[1], 1, 1))
        length = snprintf(
            text, sizeof text, "%.*s-%.*s-%.*s %.*s:%s%.*s:%s%.*s.%.*s%.*s", SHOWN(field[2]),
            SHOWN(field[3]), SHOWN(field[4]), SHOWN(field[5]), field[6].length < 2 ? "0" : "",
            SHOWN(field[6]), field[7].length < 2 ? "0" : "", SHOWN(field[7]),
            field[8].length < 3 ? 3 - (int)field[8].length : 0, "000", SHOWN(field[8]));
    if (is_rmc || is_zda) {
        struct db_text seconds = between(field[1].bytes + 4, end_of(field[1]));
        length += snprintf(text + length, sizeof text - (size_t)length, " %.2s:%.2s:%.*s",
                           field[1].bytes, field[1].bytes + 2, SHOWN(seconds));
    }
    if (length > 0 && !reading->sentence->has_time &&
        !take_time(reading, (struct db_text){text, (size_t)length}, UNIT_BY_SIZE))
        reading->sentence->is_gps_time = is_rmc || is_zda;
}

static bool is_ais_address(struct db_text address)
{
    return address.length == 5 && (ends_with(address, "VDM") || ends_with(address, "VDO"));
}

static bool is_opening_mark(char byte)
{
    return byte == '!' || byte == '$';
}

static bool check_characters(struct reading *reading, struct db_text line)
{
    if (line.length > MAX_NMEA_LINE)
        return FAIL(reading, "the line has %zu bytes, and one of NMEA may have %d", line.length,
                    MAX_NMEA_LINE);
    for (size_t i = 0; i < line.length; i++)
        if ((unsigned char)(line.bytes[i] - ' ') > '~' - ' ' && line.bytes[i] != '\t')
            return FAIL(reading, "the line has the byte 0x%02X, which NMEA does not use",
                        (unsigned char)line.bytes[i]);
    return true;
}

bool sentence_read(struct db_text line, struct stamp_style style, struct sentence *sentence,
                   char problem[AIS_PROBLEM_SIZE])
{
    struct reading *reading = &(struct reading){style, sentence, problem};
    *sentence = (struct sentence){0};
    *problem = '\0';
    if (line.length == 0 || line.bytes[0] == '#')
        return true;
    if (!check_characters(reading, line))
        return false;
    const char *start = line.bytes;
    while (start < end_of(line) && !is_opening_mark(*start) && *start != '\\')
        start++;
    struct db_text rest = between(start, end_of(line)), body, trailer, fields[MOST_FIELDS];
    bool has_tags = rest.length > 0 && *start == '\\';
    while (rest.length > 0 && rest.bytes[0] == '\\')
        if (!read_tag_block(reading, &rest))
            return false;
    if (rest.length == 0 && has_tags)
        return true;
    if (rest.length == 0 || !is_opening_mark(rest.bytes[0]))
        return FAIL(reading, "the line has no NMEA sentence, which starts with ! or $");
    if (!check_sum(reading, "sentence", between(rest.bytes + 1, end_of(rest)), &body, &trailer) ||
        !read_leader(reading, between(line.bytes, start)) || !read_trailer(reading, trailer))
        return false;
    size_t count = split_fields(body, fields);
    sentence->address = between(rest.bytes, end_of(fields[0]));
    if (is_ais_address(fields[0]))
        return read_ais_fields(reading, fields, count);
    sentence->kind = SENTENCE_OTHER;
    read_clock_sentence(reading, fields, count);
    return true;
}

bool line_is_ais(struct db_text line)
{
    const char *mark = memchr(line.bytes, '!', line.length);
    return mark && end_of(line) - mark > 7 && mark[6] == ',' &&
           is_ais_address((struct db_text){mark + 1, 5}) && (mark == line.bytes || mark[-1] != '"');
}
