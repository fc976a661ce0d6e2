/* Where each field of each type of message lies, after ITU-R M.1371. */
#pragma once

#include "connect/ais/columns.h"

enum {
    AIS_HEADER_BITS = 38, /* the type, the repeat indicator and the MMSI */
    AIS_MOST_BITS = 1064, /* five slots */
    AIS_LAST_TYPE = 28,
};

enum field_kind {
    FIELD_END,
    FIELD_WHOLE,
    FIELD_FLAG,
    FIELD_SCALED,  /* divided by `divisor` */
    FIELD_DEGREES, /* signed, and divided by `divisor` */
    FIELD_TURN,
    FIELD_SIDES, /* two distances, of `width` bits each, for `column` and the next */
    FIELD_ETA,
    FIELD_TEXT,      /* as much of it as the message has */
    FIELD_LONG_NAME, /* that of an aid, which goes on at the message's end */
    FIELD_DATA,      /* up to `width` bits before the message's end */
    FIELD_LAST,      /* a whole number at the message's end */
};

struct field {
    enum field_kind kind;
    uint16_t start, width; /* in bits */
    enum ais_column column;
    const char *key; /* if the column is AIS_DETAILS */
    /* What is outside these is not available. No limit if `most` is 0; for degrees, `most` is the
     * one value that says so. */
    int32_t least, most;
    double divisor;
};

struct message_layout {
    /* A message is cut short if it has fewer bits than `least`. Fields past its end are NULL. */
    uint16_t least, most;
    const struct field *fields[3]; /* lists, of which the last may be NULL */
};

/* Reads `width` bits, at most 32, of a message that is followed by zeros. */
static inline uint32_t bits_read(const uint8_t *bits, unsigned start, unsigned width)
{
    uint64_t word;
    memcpy(&word, bits + start / 8, sizeof word);
    return (uint32_t)(__builtin_bswap64(word) << start % 8 >> (64 - width));
}

/* Some types have several, which their own flags choose from. `least` is 0 if there is none. */
struct message_layout message_layout_of(const uint8_t *bits);
