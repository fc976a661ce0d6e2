/* Reads a line of NMEA 0183: a sentence, with its tag blocks and what a logger put around it. */
#pragma once

#include "connect/decode/times.h"

enum {
    AIS_PROBLEM_SIZE = 320,
    MAX_NMEA_LINE = 1024,
    MAX_MESSAGE_PARTS = 9,
};

enum sentence_kind {
    SENTENCE_NONE, /* a comment, or only a tag block */
    SENTENCE_AIS,  /* VDM or VDO */
    SENTENCE_OTHER,
};

/* Its texts are borrowed from the line. */
struct sentence {
    enum sentence_kind kind;
    struct db_text address; /* as in "!AIVDM" */
    bool has_time;
    int64_t time_us;
    bool is_gps_time; /* the time is what the sentence says, and no stamp on it */
    struct db_text station;
    struct db_text group; /* the id that tag blocks give the parts of one message */

    bool is_own;
    uint8_t count, number; /* of parts, and of this one from 1 */
    struct db_text id;
    char channel;           /* or 0 */
    struct db_text payload; /* of valid characters only */
    uint8_t fill_bits;
};

/* How a logger's stamps are written. All zeros takes any that is not ambiguous. */
struct stamp_style {
    enum day_order order;
    enum time_unit unit;
};

/* `line` has no spaces around it. If it is false, `problem` says why. */
bool sentence_read(struct db_text line, struct stamp_style style, struct sentence *sentence,
                   char problem[AIS_PROBLEM_SIZE]);

/* Whether a line is AIS beyond doubt, though its checksum may be wrong. */
bool line_is_ais(struct db_text line);
