/* Cuts GeoJSON into its features, so that a collection of any size can be read a feature at a time.
 * It only counts brackets outside strings: a parser of JSON reads each part afterwards. */
#pragma once

#include "base/text.h"
#include "db/vector.h"

enum geojson_part {
    PART_UNFINISHED,
    PART_SPACE, /* with the separators of RFC 8142, and byte order marks */
    PART_COMMA,
    PART_OBJECT, /* which may be broken, and then ends where the next seems to start */
    PART_HEAD,   /* of a collection, up to the [ of its features */
    PART_TAIL,   /* from their ] on */
    PART_STRAY,  /* any other text */
};

/* All zeros at the start of a text. */
struct geojson_split {
    bool in_collection;
    /* Of the unfinished part. */
    enum geojson_part part;
    size_t scanned, depth;
    bool in_string, after_backslash;
    bool has_line_end, spans_lines; /* the second once something has followed the first */
};

/* Finds the part at the start of `window`, which is not empty, and is `final` if no more follows.
 * After PART_UNFINISHED, give the same bytes and more; or set `scanned` to 0 and give the rest. */
enum geojson_part geojson_split_next(struct geojson_split *split, struct db_text window, bool final,
                                     size_t *length);

/* Adds a head or a tail as a whole object, with no features. */
void geojson_add_whole(struct text *json, enum geojson_part part, struct db_text text);

struct json_member {
    struct db_text key; /* without its quotes, and with any escapes */
    struct db_text value;
    size_t end; /* in the object; 0 before the first */
};

/* Moves to the next member. Its value may be cut short by the end of the text. */
bool json_member_next(struct db_text object, struct json_member *member);

/* Whether the object ends properly after that member, which was the last. */
bool json_members_ended(struct db_text object, const struct json_member *member);

/* The value of the first member of that name, or no bytes. */
struct db_text json_member_find(struct db_text object, const char *key);

bool text_equals(struct db_text text, const char *string);
size_t text_count_lines(struct db_text text); /* its line feeds */
