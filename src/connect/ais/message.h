/* Turns the payload of an AIS message into a row. */
#pragma once

#include "connect/ais/layouts.h"
#include "connect/ais/sentence.h"

struct ais_message {
    struct fixed_row row; /* its texts lie below, and in the sentences */
    char problem[AIS_PROBLEM_SIZE];

    uint8_t bits[AIS_MOST_BITS / 8 + 16];
    unsigned length; /* in bits */
    char texts[256];
    size_t texts_length;
    char details[512];
    size_t details_length;
    bool wants_details; /* the caller sets this: they take longer than all other columns */
};

/* Fills all columns but the time, from a message's sentences in their order. If it is false,
 * `problem` says why. */
bool ais_message_decode(struct ais_message *message, const struct sentence *const *parts,
                        size_t count);
