/* Rows as CSV and XML, for the command's output and for sinks alike. A value is NULL for SQL's
 * NULL, and need not be terminated. */
#pragma once

#include "base/text.h"

#define XML_HEADER "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<rows>\n"
#define XML_ROW_START "  <row>"
#define XML_ROW_END "</row>\n"
#define XML_FOOTER "</rows>\n"

/* RFC 4180. NULL is an empty field, and so an empty string is quoted. With `as_text`, what a
 * spreadsheet would take for a formula gets an apostrophe before it. */
void text_add_csv_field(struct text *text, const char *value, size_t length, bool as_text);

/* The name goes in an attribute, since few of SQL's names could be an element's. */
void text_add_xml_field(struct text *text, const char *name, const char *value, size_t length);
