/* XML from outside, as elements: in any encoding, within limits, and with no entities of its own.
 */
#pragma once

#include "base/error.h"
#include "db/vector.h"

enum {
    MAX_XML_DEPTH = 64,
};

struct xml_handlers {
    /* `attributes` has names and values in turn, and ends with NULL. */
    void (*on_start)(void *context, const char *name, const char **attributes);
    void (*on_end)(void *context);
    void (*on_text)(void *context, struct db_text text);
    void *context;
};

struct xml_document;

/* `encoding` overrules the document's own, unless it is NULL. NULL when out of memory. */
struct xml_document *xml_open(struct xml_handlers handlers, const char *encoding, size_t max_token);
void xml_close(struct xml_document *document); /* it may be NULL */

/* After a failure, add no more. */
enum status xml_add(struct xml_document *document, struct db_text bytes, struct error *error);

/* For a handler: makes xml_add fail. */
void xml_refuse(struct xml_document *document, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* How many elements are open, with the one that is starting or ending. */
int xml_depth(const struct xml_document *document);
bool xml_has_ended(const struct xml_document *document);
int64_t xml_line(const struct xml_document *document);
