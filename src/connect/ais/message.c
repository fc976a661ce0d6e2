#include "connect/ais/message.h"

#include "connect/decode/coordinates.h"
#include "connect/decode/split.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>

enum {
    /* Radios pad a message to whole bytes, and receivers often miscount their own padding. */
    TOLERATED_BITS = 8,
    NAME_EXTENSION_START = 272,
    NAME_EXTENSION_BITS = 84,
};

#define FAIL(message, ...) (snprintf((message)->problem, AIS_PROBLEM_SIZE, __VA_ARGS__), false)

static bool unpack(struct ais_message *message, const struct sentence *const *parts, size_t count)
{
    size_t letters = 0;
    for (size_t i = 0; i < count; i++)
        letters += parts[i]->payload.length;
    if (letters == 0)
        return FAIL(message, "the payload is empty");
    if (6 * letters > AIS_MOST_BITS + TOLERATED_BITS + 5)
        return FAIL(message, "the payload has %zu bits, and no message has more than %d",
                    6 * letters, AIS_MOST_BITS);
    memset(message->bits, 0, sizeof message->bits);
    uint8_t *next = message->bits;
    uint32_t held = 0;
    unsigned held_bits = 0;
    for (size_t part = 0; part < count; part++)
        for (size_t i = 0; i < parts[part]->payload.length; i++) {
            uint32_t value = (uint32_t)(parts[part]->payload.bytes[i] - '0');
            held = held << 6 | (value > 40 ? value - 8 : value);
            held_bits += 6;
            if (held_bits >= 8) {
                held_bits -= 8;
                *next++ = (uint8_t)(held >> held_bits);
            }
        }
    *next = (uint8_t)(held << (8 - held_bits));
    /* Only the last part may be padded, though some senders repeat its count in the others. */
    message->length = 6 * (unsigned)letters - parts[count - 1]->fill_bits;
    return true;
}

/* ---- Details ---- */

static void add_bytes(struct ais_message *message, const char *bytes, size_t length)
{
    memcpy(message->details + message->details_length, bytes, length);
    message->details_length += length;
}

static void add_key(struct ais_message *message, const char *key)
{
    add_bytes(message, message->details_length ? ",\"" : "{\"", 2);
    add_bytes(message, key, strlen(key));
    add_bytes(message, "\":", 2);
}

static void add_whole(struct ais_message *message, const char *key, uint32_t value)
{
    if (!message->wants_details)
        return;
    char digits[10];
    size_t first = sizeof digits;
    do {
        digits[--first] = (char)('0' + value % 10);
        value /= 10;
    } while (value > 0);
    add_key(message, key);
    add_bytes(message, digits + first, sizeof digits - first);
}

static void add_literal(struct ais_message *message, const char *key, const char *json)
{
    if (!message->wants_details)
        return;
    add_key(message, key);
    add_bytes(message, json, strlen(json));
}

/* For the rare values that are not whole numbers. It takes `value`. */
static void add_json(struct ais_message *message, const char *key, json_t *value)
{
    char json[32] = "";
    if (json_dumpb(value, json, sizeof json - 1, JSON_ENCODE_ANY | JSON_REAL_PRECISION(10)) > 0)
        add_literal(message, key, json);
    json_decref(value);
}

/* ---- Fields ---- */

static int32_t read_signed(const struct ais_message *message, const struct field *field)
{
    int32_t sign = 1 << (field->width - 1);
    return ((int32_t)bits_read(message->bits, field->start, field->width) ^ sign) - sign;
}

static void take_number(struct ais_message *message, const struct field *field)
{
    uint32_t value = bits_read(message->bits, field->start, field->width);
    if (field->most && (value < (uint32_t)field->least || value > (uint32_t)field->most))
        return;
    if (field->key && field->kind == FIELD_FLAG)
        add_literal(message, field->key, value ? "true" : "false");
    else if (field->key)
        add_whole(message, field->key, value);
    else if (field->kind == FIELD_SCALED)
        fixed_row_put(&message->row, field->column)->fraction = value / field->divisor;
    else
        fixed_row_put(&message->row, field->column)->whole = value;
}

static void take_degrees(struct ais_message *message, const struct field *field)
{
    double degrees = read_signed(message, field) / field->divisor;
    if (degrees == field->most)
        return;
    if (field->key)
        add_json(message, field->key, json_real(degrees));
    else
        fixed_row_put(&message->row, field->column)->fraction = degrees;
}

/* A ship with no indicator sends 127 or -127 for any turn of over 10 degrees a minute. */
static void take_turn(struct ais_message *message, const struct field *field)
{
    int32_t value = read_signed(message, field);
    double root = value / 4.733;
    if (value == 127 || value == -127)
        add_literal(message, "turning", value > 0 ? "\"right\"" : "\"left\"");
    else if (value != -128)
        fixed_row_put(&message->row, field->column)->fraction = root * fabs(root);
}

/* One of them is 0 if only their sum is known. */
static void take_sides(struct ais_message *message, const struct field *field)
{
    uint32_t first = bits_read(message->bits, field->start, field->width);
    uint32_t second = bits_read(message->bits, field->start + field->width, field->width);
    if (first == 0 && second == 0)
        return;
    fixed_row_put(&message->row, field->column)->whole = first;
    fixed_row_put(&message->row, (int)field->column + 1)->whole = second;
}

static void take_eta(struct ais_message *message, const struct field *field)
{
    uint32_t month = bits_read(message->bits, field->start, 4);
    uint32_t day = bits_read(message->bits, field->start + 4, 5);
    uint32_t hour = bits_read(message->bits, field->start + 9, 5);
    uint32_t minute = bits_read(message->bits, field->start + 14, 6);
    if (month < 1 || month > 12 || day < 1)
        return;
    char *text = message->texts + message->texts_length;
    size_t length = (size_t)snprintf(text, 16, "%02u-%02u %02u:%02u", month, day, hour, minute);
    length = hour < 24 && minute < 60 ? length : strlen("12-31");
    message->texts_length += length;
    fixed_row_put_text(&message->row, field->column, (struct db_text){text, length});
}

/* False if the text ends before its field does: at an @, after which senders leave anything. */
static bool add_letters(struct ais_message *message, unsigned start, unsigned width)
{
    unsigned end = start + width < message->length ? start + width : message->length;
    for (unsigned at = start; at + 6 <= end; at += 6) {
        uint32_t value = bits_read(message->bits, at, 6);
        if (value == 0)
            return false;
        message->texts[message->texts_length++] = (char)(value < 32 ? value + '@' : value);
    }
    return true;
}

static void take_text(struct ais_message *message, const struct field *field)
{
    const char *start = message->texts + message->texts_length;
    if (add_letters(message, field->start, field->width) && field->kind == FIELD_LONG_NAME)
        add_letters(message, NAME_EXTENSION_START, NAME_EXTENSION_BITS);
    struct db_text text = text_trimmed(
        (struct db_text){start, (size_t)(message->texts + message->texts_length - start)});
    if (!field->key)
        fixed_row_put_text(&message->row, field->column, text);
    else if (text.length > 0 && message->wants_details)
        add_json(message, field->key, json_stringn(text.bytes, text.length));
}

static void take_data(struct ais_message *message, const struct field *field)
{
    unsigned end = message->length - field->width;
    char *start = message->texts + message->texts_length;
    size_t length = 0;
    for (unsigned at = field->start; at < end; at += 8) {
        unsigned width = end - at < 8 ? end - at : 8;
        start[length++] = (char)(bits_read(message->bits, at, width) << (8 - width));
    }
    message->texts_length += length;
    fixed_row_put_text(&message->row, field->column, (struct db_text){start, length});
    add_whole(message, "data_bits", end - field->start);
}

static void take_field(struct ais_message *message, const struct field *field)
{
    switch (field->kind) {
    case FIELD_TEXT:
    case FIELD_LONG_NAME:
        take_text(message, field);
        break;
    case FIELD_DATA:
        take_data(message, field);
        break;
    case FIELD_LAST:
        add_whole(message, field->key,
                  bits_read(message->bits, message->length - field->width, field->width));
        break;
    case FIELD_DEGREES:
        take_degrees(message, field);
        break;
    case FIELD_TURN:
        take_turn(message, field);
        break;
    case FIELD_SIDES:
        take_sides(message, field);
        break;
    case FIELD_ETA:
        take_eta(message, field);
        break;
    default:
        if (field->start + field->width <= message->length)
            take_number(message, field);
    }
}

/* ---- The message ---- */

static bool check_length(struct ais_message *message, const struct message_layout *layout)
{
    uint32_t type = bits_read(message->bits, 0, 6);
    if (message->length < AIS_HEADER_BITS)
        return FAIL(message, "the payload is cut short: it has %u bits, which hold no MMSI",
                    message->length);
    if (layout->least == 0 && type == 24)
        return FAIL(message, "a message of type 24 is part A or B, but this one is neither");
    if (layout->least == 0)
        return FAIL(message, "AIS has no message of type %u", type);
    if (message->length < layout->least)
        return FAIL(message, "the payload is cut short: it has %u bits, and type %u needs %u",
                    message->length, type, layout->least);
    if (message->length > layout->most + (unsigned)TOLERATED_BITS)
        return FAIL(message, "the payload is too long: it has %u bits, and type %u has at most %u",
                    message->length, type, layout->most);
    return true;
}

static bool take_position(struct ais_message *message)
{
    struct fixed_row *row = &message->row;
    bool has_longitude = fixed_row_has(row, AIS_LONGITUDE);
    bool has_latitude = fixed_row_has(row, AIS_LATITUDE);
    struct xy point = {has_longitude ? row->values[AIS_LONGITUDE].fraction : 0,
                       has_latitude ? row->values[AIS_LATITUDE].fraction : 0};
    if (has_longitude && has_latitude)
        fixed_row_put(row, AIS_POSITION)->point = point;
    return coordinates_check(point, message->problem, sizeof message->problem);
}

static void take_reception(struct fixed_row *row, const struct sentence *const *parts, size_t count)
{
    char channel = parts[0]->channel;
    if (channel)
        fixed_row_put_text(row, AIS_CHANNEL, (struct db_text){&parts[0]->channel, 1});
    fixed_row_put(row, AIS_OWN)->whole = parts[0]->is_own;
    for (size_t i = count; i-- > 0;)
        fixed_row_put_text(row, AIS_STATION, parts[i]->station);
}

bool ais_message_decode(struct ais_message *message, const struct sentence *const *parts,
                        size_t count)
{
    if (!unpack(message, parts, count))
        return false;
    struct message_layout layout = message_layout_of(message->bits);
    if (!check_length(message, &layout))
        return false;
    struct fixed_row *row = &message->row;
    row->present = 0;
    message->texts_length = message->details_length = 0;
    fixed_row_put(row, AIS_TYPE)->whole = bits_read(message->bits, 0, 6);
    fixed_row_put(row, AIS_MMSI)->whole = bits_read(message->bits, 8, 30);
    add_whole(message, "repeat", bits_read(message->bits, 6, 2));
    for (size_t i = 0; layout.fields[i]; i++)
        for (const struct field *field = layout.fields[i]; field->kind; field++)
            take_field(message, field);
    add_bytes(message, "}", message->wants_details);
    fixed_row_put_text(row, AIS_DETAILS,
                       (struct db_text){message->details, message->details_length});
    take_reception(row, parts, count);
    return take_position(message);
}
