/* Text that may not be UTF-8. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "db/vector.h"

bool text_is_ascii(struct db_text text);
bool text_is_utf8(struct db_text text);

/* Whether its bytes past ASCII stand alone or in pairs, as the accents of Western languages do. */
bool text_looks_western(struct db_text text);

/* Adds the bytes, with \xNN for each that is NUL or no part of UTF-8. */
void text_add_escaped(struct text *text, struct db_text bytes);

/* At most `most` bytes of it, cut between two characters. */
struct db_text text_head(struct db_text text, size_t most);

/* Turns text of another encoding into UTF-8. */
struct recoder;

/* `encoding` is any name that ICU knows. */
enum status recoder_open(const char *encoding, struct recoder **recoder, struct error *error);
void recoder_close(struct recoder *recoder); /* it may be NULL */

bool recoder_is_utf8(const struct recoder *recoder);
/* Whether a character takes two bytes or more, so that lines cannot be found before recoding. */
bool recoder_is_wide(const struct recoder *recoder);

/* Adds to `to`. The input may be cut anywhere, unless it is `final`. What cannot be read becomes a
 * byte that is not UTF-8, for its row to be rejected. */
void recoder_add(struct recoder *recoder, struct db_text input, bool final, struct text *to);
