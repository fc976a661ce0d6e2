/* The columns of an AIS message. */
#pragma once

#include "connect/decode/fixed_row.h"

enum ais_column {
    AIS_TS = FIXED_TS,
    AIS_MMSI,
    AIS_TYPE,
    AIS_LONGITUDE,
    AIS_LATITUDE,
    AIS_POSITION,
    AIS_SPEED,
    AIS_COURSE,
    AIS_HEADING,
    AIS_STATUS,
    AIS_RATE_OF_TURN,
    AIS_ACCURATE,
    AIS_SECOND,
    AIS_ALTITUDE,
    AIS_NAME,
    AIS_CALL_SIGN,
    AIS_IMO,
    AIS_SHIP_TYPE,
    AIS_TO_BOW,
    AIS_TO_STERN,
    AIS_TO_PORT,
    AIS_TO_STARBOARD,
    AIS_DRAUGHT,
    AIS_DESTINATION,
    AIS_ETA,
    AIS_ADDRESSEE,
    AIS_TEXT,
    AIS_DATA,
    AIS_CHANNEL,
    AIS_STATION,
    AIS_OWN,
    AIS_DETAILS,
    AIS_COLUMN_COUNT,
};

_Static_assert((int)AIS_COLUMN_COUNT <= (int)DB_MAX_COLUMNS, "a row has a bit for each");

extern const struct db_field ais_columns[AIS_COLUMN_COUNT + 1];
