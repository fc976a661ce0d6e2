#include "connect/decode/encoding.h"

#include "base/array.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unicode/ucnv.h>
#include <unicode/utf8.h>

struct recoder {
    UConverter *from, *to;
    UChar pivot[1024];
    UChar *pivot_read, *pivot_written;
};

bool text_is_ascii(struct db_text text)
{
    uint64_t all = 0, word = 0;
    if (text.length < sizeof word) {
        for (size_t at = 0; at < text.length; at++)
            all |= (unsigned char)text.bytes[at];
        return all < 0x80;
    }
    memcpy(&all, text.bytes + text.length - sizeof word, sizeof word);
    for (size_t at = 0; at + sizeof word < text.length; at += sizeof word) {
        memcpy(&word, text.bytes + at, sizeof word);
        all |= word;
    }
    return !(all & UINT64_C(0x8080808080808080));
}

/* Negative if the bytes at `at` are not UTF-8. */
static UChar32 take_character(struct db_text text, size_t *at)
{
    const uint8_t *bytes = (const uint8_t *)text.bytes;
    size_t index = *at;
    UChar32 character = 0;
    U8_NEXT(bytes, index, text.length, character); /* NOLINT(bugprone-*): ICU's macro */
    *at = index;
    return character;
}

bool text_is_utf8(struct db_text text)
{
    for (size_t at = 0; at < text.length;)
        if (take_character(text, &at) < 0)
            return false;
    return true;
}

bool text_looks_western(struct db_text text)
{
    /* Five that Windows-1252 lacks, and two rare letters that are common in binary data. */
    static const char unlikely[] = "\x81\x8d\x8f\x90\x9d\xfe\xff";
    size_t run = 0;
    for (size_t at = 0; at < text.length; at++) {
        run = (unsigned char)text.bytes[at] < 0x80 ? 0 : run + 1;
        if (run > 3 || strchr(unlikely, text.bytes[at]))
            return false;
    }
    return true;
}

void text_add_escaped(struct text *text, struct db_text bytes)
{
    size_t added = 0;
    for (size_t at = 0; at < bytes.length;) {
        size_t start = at;
        if (take_character(bytes, &at) > 0)
            continue;
        text_add_bytes(text, bytes.bytes + added, start - added);
        text_add(text, "\\x%02X", (unsigned char)bytes.bytes[start]);
        added = at = start + 1;
    }
    text_add_bytes(text, bytes.length ? bytes.bytes + added : "", bytes.length - added);
}

struct db_text text_head(struct db_text text, size_t most)
{
    if (text.length <= most)
        return text;
    text.length = most;
    while (text.length > 0 && most - text.length < 3 && U8_IS_TRAIL(text.bytes[text.length]))
        text.length--;
    return text;
}

enum status recoder_open(const char *encoding, struct recoder **recoder, struct error *error)
{
    struct recoder *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    UErrorCode code = U_ZERO_ERROR;
    opened->from = ucnv_open(encoding, &code);
    opened->to = ucnv_open("UTF-8", &code);
    opened->pivot_read = opened->pivot_written = opened->pivot;
    ucnv_setToUCallBack(opened->from, UCNV_TO_U_CALLBACK_STOP, NULL, NULL, NULL, &code);
    if (U_FAILURE(code)) {
        recoder_close(opened);
        return error_set(error, STATUS_INVALID,
                         "encoding cannot be '%s': it takes a name such as 'utf-8', 'utf-16', "
                         "'latin-1' or 'windows-1251'",
                         encoding);
    }
    *recoder = opened;
    return STATUS_OK;
}

void recoder_close(struct recoder *recoder)
{
    if (!recoder)
        return;
    ucnv_close(recoder->from);
    ucnv_close(recoder->to);
    free(recoder);
}

bool recoder_is_utf8(const struct recoder *recoder)
{
    return ucnv_getType(recoder->from) == UCNV_UTF8;
}

bool recoder_is_wide(const struct recoder *recoder)
{
    return ucnv_getMinCharSize(recoder->from) > 1;
}

void recoder_add(struct recoder *recoder, struct db_text input, bool final, struct text *to)
{
    const char *at = input.bytes, *end = at + input.length;
    UErrorCode code = U_ZERO_ERROR;
    bool unreadable = false;
    do {
        char piece[8192];
        char *written = piece;
        code = U_ZERO_ERROR;
        ucnv_convertEx(recoder->to, recoder->from, &written, piece + sizeof piece, &at, end,
                       recoder->pivot, &recoder->pivot_read, &recoder->pivot_written,
                       recoder->pivot + COUNT_OF(recoder->pivot), false, final, &code);
        text_add_bytes(to, piece, (size_t)(written - piece));
        unreadable = code == U_ILLEGAL_CHAR_FOUND || code == U_INVALID_CHAR_FOUND ||
                     code == U_TRUNCATED_CHAR_FOUND || code == U_ILLEGAL_ESCAPE_SEQUENCE ||
                     code == U_UNSUPPORTED_ESCAPE_SEQUENCE;
        if (unreadable)
            text_add_bytes(to, "\xff", 1);
    } while (unreadable || code == U_BUFFER_OVERFLOW_ERROR);
    to->failed |= U_FAILURE(code);
}
