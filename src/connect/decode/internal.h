/* What the files of the decoder share. Bytes go from a feed to csv.c or json_lines.c, which find
 * each row's cells, and on to typing.c or, while the input is being studied, to survey.c. */
#pragma once

#include "connect/decode/encoding.h"
#include "connect/decode/fixed.h"
#include "connect/decode/geojson_split.h"
#include "connect/decode/split.h"
#include "connect/decode/times.h"

/* What a survey has learned about how the input is written. */
struct notation {
    enum day_order order;
    enum decimal_mark decimal;
};

/* How the fields of a feed's CSV map to columns. All zeros until the first header or row. */
struct layout {
    char delimiter;
    size_t field_count;
    int *columns; /* for each field, or -1 */
    size_t time_field;
    struct number_style style;
};

struct feed {
    struct decoder *decoder;
    char *name;
    struct feed *next, *previous; /* among all of the decoder's */
    struct feed *next_queued;

    struct text buffer;
    size_t start;         /* of what is not decoded */
    size_t waiting;       /* how many bytes from there are known to finish no record */
    int64_t offset, line; /* at `start` */
    size_t place_name;    /* in the harvest of `harvest_number` */
    uint64_t harvest_number;
    int64_t row_count;

    enum input_format format;
    struct layout layout;
    struct fixed_feed fixed;
    bool is_message, is_file, finite;
    bool queued, closed, cut_off;
    bool ends_line;    /* the end of the buffer ends a line */
    bool after_cr;     /* a line feed at `start` belongs to the last line */
    bool discarding;   /* the rest of a line that is too long */
    bool needs_header; /* its rows cannot be taken in the order of the columns */
    bool seen_utf8;    /* a character past ASCII */

    /* Of GeoJSON. */
    struct geojson_split split;
    bool skips_part; /* the rest of a feature that is too long */
    char *crs;       /* that member of the last collection, as JSON; or NULL */
};

struct decoder {
    const struct source_spec *spec;
    struct decode_settings settings;
    struct notation notation;
    struct text_list marked_columns; /* those whose own numbers showed the decimal mark */
    struct recoder *recoder;         /* for the option `encoding`; NULL if lines come as UTF-8 */
    struct recoder *western;
    struct db_worker *worker;

    struct text_list names; /* of the columns */
    size_t time_column;     /* SIZE_MAX until it is among the names */
    bool inferring;         /* a name that is new becomes a column */
    bool has_inferred;

    struct feed *feeds, *first_queued, *last_queued;
    size_t backlog;

    struct split *split;
    struct db_text *cells; /* of one row, by column; NULL has no bytes */
    struct text recoded;
    struct text flattened; /* a feature as a line of JSON */
    struct shape_reader *shapes, *geographies;
    struct json_lines *json_lines;
    struct typing *typing; /* after decoder_start */
    struct survey *survey; /* during one */
    struct fixed_decoder fixed;

    struct harvest harvest;
    uint64_t harvest_number;
    bool taken;     /* the harvest is the caller's until the next work */
    bool full;      /* the arrival must end here */
    size_t decoded; /* bytes in this arrival */
    size_t most_rows;
    size_t message_count;
    bool advances;
    int64_t advance_to;

    bool warned_of_encoding, warned_of_missing, warned_of_new_key;
};

/* A row's cells, with what is needed to read them. */
struct row {
    struct record record;
    const struct db_text *cells;
    const struct db_text *json; /* the same as JSON, where that was asked for; or NULL */
    char delimiter;             /* a comma for JSON */
    struct number_style style;
};

/* ---- decoder.c ---- */

bool decoder_is_full(const struct decoder *decoder);
enum status decoder_add_row(struct decoder *decoder, const struct row *row, struct error *error);

/* The column of that name in any letter case, or -1. */
ptrdiff_t decoder_find_column(const struct decoder *decoder, struct db_text name);

/* Starts the names anew. With no `schema`, they are to be inferred. */
enum status decoder_name_columns(struct decoder *decoder, const struct db_schema *schema,
                                 struct error *error);
enum status decoder_add_column(struct decoder *decoder, struct db_text name, struct error *error);

struct number_style decoder_number_style(const struct decoder *decoder, char delimiter);

/* Whether text can be the time column's value. */
bool decoder_reads_time(const struct decoder *decoder, struct db_text text, char delimiter);

/* ---- feed.c and feed_encoding.c ---- */

/* Has the next work look at it, even with no new bytes. */
void feed_enqueue(struct feed *feed);

/* Decodes until the arrival is full or the feed needs more input. */
enum status feed_decode(struct feed *feed, struct error *error);

/* What is not decoded, up to one byte past the limit of a line. `final` says if its end ends one.
 */
struct db_text feed_window(const struct feed *feed, bool *final);

/* The next `length` bytes, with their place. */
struct record feed_record(struct feed *feed, size_t length);

/* Moves past a record and its line end. */
void feed_pass(struct feed *feed, size_t length, size_t inner_lines);

/* Moves past bytes that need no line end. */
void feed_skip(struct feed *feed, size_t length);

/* Makes the text UTF-8, or else rejects the record and is false. */
bool feed_check_encoding(struct feed *feed, struct record *record);

/* ---- csv.c, layout.c, json_lines.c and punctuation.c ---- */

/* Decodes the record at the feed's start, or leaves the feed as it is if that is unfinished. */
enum status csv_decode(struct feed *feed, struct error *error);

enum record_role {
    ROLE_UNFINISHED,
    ROLE_HEADER,
    ROLE_TITLE, /* it stands above a header */
    ROLE_ROW,   /* with the columns in order */
    ROLE_STRAY, /* none of these */
};

/* For the next record of a feed with no layout yet. `delimiter` is the one that suits it best. */
enum record_role layout_find_role(struct feed *feed, char *delimiter);

/* Whether the fields in the decoder's `split` name most of the columns. */
bool layout_is_repeated_header(const struct decoder *decoder);

/* Whether a line names some columns, but not the time. The order of its rows is then in doubt. */
bool layout_is_wrong_header(const struct feed *feed, struct db_text line, char delimiter);

/* Whether a line that has come whole reads as a row. It uses the decoder's `split`. */
bool layout_reads_row(const struct feed *feed, struct db_text line);

/* These replace what `layout` had. The header's fields are in the decoder's `split`. */
enum status layout_from_header(struct feed *feed, char delimiter, struct layout *layout,
                               struct error *error);
enum status layout_in_order(struct decoder *decoder, char delimiter, struct layout *layout,
                            struct error *error);

/* The error for CSV in which no line names the time column. */
enum status layout_refuse(struct feed *feed, struct error *error);

/* Lines are parsed a batch at a time, so their rows come only at the next flush. */
enum status json_lines_add(struct decoder *decoder, const struct record *record,
                           struct error *error);
enum status json_lines_flush(struct decoder *decoder, struct error *error);
size_t json_lines_waiting(const struct json_lines *lines);
void json_lines_free(struct json_lines *lines);

bool is_punctuation(struct db_text text);
enum status punctuation_decode(struct feed *feed, const struct record *record, struct error *error);

/* ---- typing.c ---- */

enum status typing_open(struct decoder *decoder, const struct db_schema *schema,
                        struct error *error);
enum status typing_add_row(struct decoder *decoder, const struct row *row, struct error *error);
enum status typing_flush(struct decoder *decoder, struct error *error);
bool typing_wants_json(const struct typing *typing);
const struct db_column *typing_time_column(const struct typing *typing);
/* The name of the first column of shapes, as a JSON string. */
const char *typing_shape_key(const struct typing *typing);
void typing_free(struct typing *typing);

/* ---- survey.c ---- */

enum status survey_add_row(struct decoder *decoder, const struct row *row, struct error *error);
bool survey_has_rows(const struct survey *survey);
void decoder_forget_survey(struct decoder *decoder);
void survey_free(struct survey *survey);
