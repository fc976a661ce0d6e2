#include "connect/ais/layouts.h"

const struct db_field ais_columns[] = {
    [AIS_TS] = {"ts", .type = DB_TIMESTAMP},
    [AIS_MMSI] = {"mmsi", .type = DB_BIGINT},
    [AIS_TYPE] = {"type", .type = DB_BIGINT},
    [AIS_LONGITUDE] = {"longitude", .type = DB_DOUBLE},
    [AIS_LATITUDE] = {"latitude", .type = DB_DOUBLE},
    [AIS_POSITION] = {"position", .type = DB_GEOMETRY},
    [AIS_SPEED] = {"speed", .type = DB_DOUBLE},
    [AIS_COURSE] = {"course", .type = DB_DOUBLE},
    [AIS_HEADING] = {"heading", .type = DB_BIGINT},
    [AIS_STATUS] = {"status", .type = DB_BIGINT},
    [AIS_RATE_OF_TURN] = {"rate_of_turn", .type = DB_DOUBLE},
    [AIS_ACCURATE] = {"accurate", .type = DB_BOOLEAN},
    [AIS_SECOND] = {"second", .type = DB_BIGINT},
    [AIS_ALTITUDE] = {"altitude", .type = DB_BIGINT},
    [AIS_NAME] = {"name", .type = DB_TEXT},
    [AIS_CALL_SIGN] = {"call_sign", .type = DB_TEXT},
    [AIS_IMO] = {"imo", .type = DB_BIGINT},
    [AIS_SHIP_TYPE] = {"ship_type", .type = DB_BIGINT},
    [AIS_TO_BOW] = {"to_bow", .type = DB_BIGINT},
    [AIS_TO_STERN] = {"to_stern", .type = DB_BIGINT},
    [AIS_TO_PORT] = {"to_port", .type = DB_BIGINT},
    [AIS_TO_STARBOARD] = {"to_starboard", .type = DB_BIGINT},
    [AIS_DRAUGHT] = {"draught", .type = DB_DOUBLE},
    [AIS_DESTINATION] = {"destination", .type = DB_TEXT},
    [AIS_ETA] = {"eta", .type = DB_TEXT},
    [AIS_ADDRESSEE] = {"addressee", .type = DB_BIGINT},
    [AIS_TEXT] = {"text", .type = DB_TEXT},
    [AIS_DATA] = {"data", .type = DB_BLOB},
    [AIS_CHANNEL] = {"channel", .type = DB_TEXT},
    [AIS_STATION] = {"station", .type = DB_TEXT},
    [AIS_OWN] = {"own", .type = DB_BOOLEAN},
    [AIS_DETAILS] = {"details", .type = DB_TEXT},
    [AIS_COLUMN_COUNT] = {0},
};

// clang-format off
#define DETAIL(name) .column = AIS_DETAILS, .key = (name)
#define NOT_ZERO .least = 1, .most = INT32_MAX

#define NUMBER(at, width, name) {FIELD_WHOLE, at, width, DETAIL(name)}
#define FLAG(at, name) {FIELD_FLAG, at, 1, DETAIL(name)}
#define OTHER_MMSI(at, name) {FIELD_WHOLE, at, 30, DETAIL(name), NOT_ZERO}
#define FIX_DEVICE(at) {FIELD_WHOLE, at, 4, DETAIL("epfd"), .least = 1, .most = 15}
#define ADDRESSEE(at) {FIELD_WHOLE, at, 30, .column = AIS_ADDRESSEE, NOT_ZERO}
#define APPLICATION(at) NUMBER(at, 10, "dac"), NUMBER((at) + 10, 6, "fid")
#define DATA(at) {FIELD_DATA, at, .column = AIS_DATA}
#define TEXT(at, letters, name) {FIELD_TEXT, at, 6 * (letters), .column = (name)}
#define STATUS(at) {FIELD_WHOLE, at, 4, .column = AIS_STATUS, .most = 14}
#define SECOND(at) {FIELD_WHOLE, at, 6, .column = AIS_SECOND, .most = 59}
#define SHIP_TYPE(at) {FIELD_WHOLE, at, 8, .column = AIS_SHIP_TYPE, NOT_ZERO}
#define COURSE(at) {FIELD_SCALED, at, 12, .column = AIS_COURSE, .most = 3599, .divisor = 10}
#define DIMENSIONS(at) \
    {FIELD_SIDES, at, 9, .column = AIS_TO_BOW}, {FIELD_SIDES, (at) + 18, 6, .column = AIS_TO_PORT}

/* In ten-thousandths of a minute, after the flag of accuracy. */
#define FINE_POSITION(at) \
    {FIELD_FLAG, at, 1, .column = AIS_ACCURATE}, \
    {FIELD_DEGREES, (at) + 1, 28, .column = AIS_LONGITUDE, .most = 181, .divisor = 600000}, \
    {FIELD_DEGREES, (at) + 29, 27, .column = AIS_LATITUDE, .most = 91, .divisor = 600000}

/* In tenths of a minute. */
#define COARSE_POSITION(at) \
    {FIELD_DEGREES, at, 18, .column = AIS_LONGITUDE, .most = 181, .divisor = 600}, \
    {FIELD_DEGREES, (at) + 18, 17, .column = AIS_LATITUDE, .most = 91, .divisor = 600}
#define CORNER(at, name) \
    {FIELD_DEGREES, at, 18, DETAIL(name "_longitude"), .most = 181, .divisor = 600}, \
    {FIELD_DEGREES, (at) + 18, 17, DETAIL(name "_latitude"), .most = 91, .divisor = 600}

#define MOVEMENT(at) \
    {FIELD_SCALED, at, 10, .column = AIS_SPEED, .most = 1022, .divisor = 10}, \
    FINE_POSITION((at) + 10), COURSE((at) + 66), \
    {FIELD_WHOLE, (at) + 78, 9, .column = AIS_HEADING, .most = 359}, SECOND((at) + 87)

#define RESERVATION(at, n) \
    NUMBER(at, 12, "offset" n), NUMBER((at) + 12, 4, "slots" n), \
    NUMBER((at) + 16, 3, "timeout" n), NUMBER((at) + 19, 11, "increment" n)

static const struct field class_a_position[] = {
    STATUS(38), {FIELD_TURN, 42, 8, .column = AIS_RATE_OF_TURN}, MOVEMENT(50),
    {FIELD_WHOLE, 143, 2, DETAIL("maneuver"), NOT_ZERO}, FLAG(148, "raim"),
    NUMBER(149, 19, "radio"), {0}};

static const struct field base_station[] = {
    {FIELD_WHOLE, 38, 14, DETAIL("year"), .least = 1, .most = 9999},
    {FIELD_WHOLE, 52, 4, DETAIL("month"), .least = 1, .most = 12},
    {FIELD_WHOLE, 56, 5, DETAIL("day"), .least = 1, .most = 31},
    {FIELD_WHOLE, 61, 5, DETAIL("hour"), .most = 23},
    {FIELD_WHOLE, 66, 6, DETAIL("minute"), .most = 59},
    SECOND(72), FINE_POSITION(78), FIX_DEVICE(134), FLAG(148, "raim"), NUMBER(149, 19, "radio"),
    {0}};

static const struct field voyage[] = {
    NUMBER(38, 2, "ais_version"), {FIELD_WHOLE, 40, 30, .column = AIS_IMO, NOT_ZERO},
    TEXT(70, 7, AIS_CALL_SIGN), TEXT(112, 20, AIS_NAME), SHIP_TYPE(232), DIMENSIONS(240),
    FIX_DEVICE(270), {FIELD_ETA, 274, 20, .column = AIS_ETA},
    {FIELD_SCALED, 294, 8, .column = AIS_DRAUGHT, NOT_ZERO, .divisor = 10},
    TEXT(302, 20, AIS_DESTINATION), FLAG(422, "dte"), {0}};

static const struct field addressed[] = {
    NUMBER(38, 2, "sequence"), ADDRESSEE(40), FLAG(70, "retransmit"), {0}};
static const struct field addressed_binary[] = {APPLICATION(72), DATA(88), {0}};
static const struct field addressed_text[] = {TEXT(72, 156, AIS_TEXT), {0}};
static const struct field broadcast_binary[] = {APPLICATION(40), DATA(56), {0}};
static const struct field broadcast_text[] = {TEXT(40, 161, AIS_TEXT), {0}};

static const struct field acknowledgement[] = {
    ADDRESSEE(40), NUMBER(70, 2, "sequence"),
    OTHER_MMSI(72, "addressee2"), NUMBER(102, 2, "sequence2"),
    OTHER_MMSI(104, "addressee3"), NUMBER(134, 2, "sequence3"),
    OTHER_MMSI(136, "addressee4"), NUMBER(166, 2, "sequence4"), {0}};

static const struct field aircraft_position[] = {
    {FIELD_WHOLE, 38, 12, .column = AIS_ALTITUDE, .most = 4094},
    {FIELD_SCALED, 50, 10, .column = AIS_SPEED, .most = 1022, .divisor = 1},
    FINE_POSITION(60), COURSE(116), SECOND(128), FLAG(142, "dte"), FLAG(146, "assigned"),
    FLAG(147, "raim"), NUMBER(148, 20, "radio"), {0}};

static const struct field time_inquiry[] = {ADDRESSEE(40), {0}};

static const struct field interrogation[] = {
    ADDRESSEE(40), NUMBER(70, 6, "type1_1"), NUMBER(76, 12, "offset1_1"),
    NUMBER(90, 6, "type1_2"), NUMBER(96, 12, "offset1_2"),
    OTHER_MMSI(110, "addressee2"), NUMBER(140, 6, "type2_1"), NUMBER(146, 12, "offset2_1"), {0}};

static const struct field assignment[] = {
    ADDRESSEE(40), NUMBER(70, 12, "offset1"), NUMBER(82, 10, "increment1"),
    OTHER_MMSI(92, "addressee2"), NUMBER(122, 12, "offset2"), NUMBER(134, 10, "increment2"), {0}};

static const struct field corrections[] = {COARSE_POSITION(40), DATA(80), {0}};

static const struct field class_b_position[] = {
    MOVEMENT(46), FLAG(141, "carrier_sense"), FLAG(142, "display"), FLAG(143, "dsc"),
    FLAG(144, "band"), FLAG(145, "message22"), FLAG(146, "assigned"), FLAG(147, "raim"),
    NUMBER(148, 20, "radio"), {0}};

static const struct field class_b_extended[] = {
    MOVEMENT(46), TEXT(143, 20, AIS_NAME), SHIP_TYPE(263), DIMENSIONS(271), FIX_DEVICE(301),
    FLAG(305, "raim"), FLAG(306, "dte"), FLAG(307, "assigned"), {0}};

static const struct field reservations[] = {
    RESERVATION(40, "1"), RESERVATION(70, "2"), RESERVATION(100, "3"), RESERVATION(130, "4"), {0}};

static const struct field aid[] = {
    {FIELD_WHOLE, 38, 5, DETAIL("aid_type"), NOT_ZERO},
    {FIELD_LONG_NAME, 43, 120, .column = AIS_NAME}, FINE_POSITION(163), DIMENSIONS(219),
    FIX_DEVICE(249), SECOND(253), FLAG(259, "off_position"), NUMBER(260, 8, "aid_status"),
    FLAG(268, "raim"), FLAG(269, "virtual"), FLAG(270, "assigned"), {0}};

static const struct field channels[] = {
    NUMBER(40, 12, "channel_a"), NUMBER(52, 12, "channel_b"), NUMBER(64, 4, "txrx"),
    FLAG(68, "power"), FLAG(140, "band_a"), FLAG(141, "band_b"), NUMBER(142, 3, "zone_size"), {0}};
static const struct field channels_area[] = {CORNER(69, "ne"), CORNER(104, "sw"), {0}};
static const struct field channels_addressees[] = {
    ADDRESSEE(69), OTHER_MMSI(104, "addressee2"), {0}};

static const struct field group_assignment[] = {
    CORNER(40, "ne"), CORNER(75, "sw"), NUMBER(110, 4, "station_type"),
    NUMBER(114, 8, "ship_type"), NUMBER(144, 2, "txrx"), NUMBER(146, 4, "interval"),
    NUMBER(150, 4, "quiet"), {0}};

static const struct field static_a[] = {NUMBER(38, 2, "part"), TEXT(40, 20, AIS_NAME), {0}};
static const struct field static_b[] = {
    NUMBER(38, 2, "part"), SHIP_TYPE(40), {FIELD_TEXT, 48, 18, DETAIL("vendor")},
    NUMBER(66, 4, "model"), NUMBER(70, 20, "serial"), TEXT(90, 7, AIS_CALL_SIGN), FIX_DEVICE(162),
    {0}};
static const struct field static_b_size[] = {DIMENSIONS(132), {0}};
static const struct field static_b_mother[] = {OTHER_MMSI(132, "mother_ship"), {0}};

/* By the two flags of types 25 and 26: whether it is addressed, and has an application. */
static const struct field slot_heads[4][4] = {
    {{0}}, {APPLICATION(40), {0}}, {ADDRESSEE(40), {0}}, {ADDRESSEE(40), APPLICATION(70), {0}}};
#define BEFORE_RADIO(at) \
    {{FIELD_DATA, at, 20, .column = AIS_DATA}, {FIELD_LAST, 0, 20, DETAIL("radio")}, {0}}
static const struct field single_slot_data[4][2] = {
    {DATA(40), {0}}, {DATA(56), {0}}, {DATA(70), {0}}, {DATA(86), {0}}};
static const struct field multiple_slot_data[4][3] = {
    BEFORE_RADIO(40), BEFORE_RADIO(56), BEFORE_RADIO(70), BEFORE_RADIO(86)};

static const struct field long_range[] = {
    {FIELD_FLAG, 38, 1, .column = AIS_ACCURATE}, FLAG(39, "raim"), STATUS(40), COARSE_POSITION(44),
    {FIELD_SCALED, 79, 6, .column = AIS_SPEED, .most = 62, .divisor = 1},
    {FIELD_SCALED, 85, 9, .column = AIS_COURSE, .most = 359, .divisor = 1},
    FLAG(94, "delayed"), {0}};

static const struct field only_data[] = {DATA(AIS_HEADER_BITS), {0}};

static const struct message_layout plain_layouts[AIS_LAST_TYPE + 1] = {
    [1] = {168, 168, {class_a_position}},
    [2] = {168, 168, {class_a_position}},
    [3] = {168, 168, {class_a_position}},
    [4] = {168, 168, {base_station}},
    [5] = {420, 424, {voyage}}, /* many transponders leave out the last bits */
    [6] = {88, 1008, {addressed, addressed_binary}},
    [7] = {72, 168, {acknowledgement}},
    [8] = {56, 1008, {broadcast_binary}},
    [9] = {168, 168, {aircraft_position}},
    [10] = {70, 72, {time_inquiry}},
    [11] = {168, 168, {base_station}},
    [12] = {72, 1008, {addressed, addressed_text}},
    [13] = {72, 168, {acknowledgement}},
    [14] = {40, 1008, {broadcast_text}},
    [15] = {88, 160, {interrogation}},
    [16] = {92, 144, {assignment}},
    [17] = {80, 816, {corrections}},
    [18] = {168, 168, {class_b_position}},
    [19] = {308, 312, {class_b_extended}},
    [20] = {70, 160, {reservations}},
    [21] = {271, 360, {aid}},
    [23] = {154, 160, {group_assignment}},
    [27] = {95, 168, {long_range}}, /* some are padded to a whole slot */
    [28] = {168, 168, {only_data}},
};
// clang-format on

static struct message_layout static_data_layout(const uint8_t *bits)
{
    const uint32_t auxiliary_craft = 98; /* the first two of an MMSI's nine digits */
    uint32_t part = bits_read(bits, 38, 2);
    bool has_mother = bits_read(bits, 8, 30) / 10000000 == auxiliary_craft;
    if (part == 0)
        return (struct message_layout){160, 168, {static_a}};
    if (part == 1)
        return (struct message_layout){
            162, 168, {static_b, has_mother ? static_b_mother : static_b_size}};
    return (struct message_layout){0};
}

struct message_layout message_layout_of(const uint8_t *bits)
{
    uint32_t type = bits_read(bits, 0, 6), flags = bits_read(bits, 38, 2);
    uint16_t data_start = single_slot_data[flags][0].start;
    switch (type) {
    case 22:
        return (struct message_layout){
            145, 168, {channels, bits_read(bits, 139, 1) ? channels_addressees : channels_area}};
    case 24:
        return static_data_layout(bits);
    case 25:
        return (struct message_layout){
            data_start, 168, {slot_heads[flags], single_slot_data[flags]}};
    case 26:
        return (struct message_layout){
            data_start + 20, AIS_MOST_BITS, {slot_heads[flags], multiple_slot_data[flags]}};
    default:
        return type <= AIS_LAST_TYPE ? plain_layouts[type] : (struct message_layout){0};
    }
}
