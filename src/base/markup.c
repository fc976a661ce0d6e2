#include "base/markup.h"

#include <string.h>

static void add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

static bool needs_quotes(const char *value, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (value[i] == ',' || value[i] == '"' || value[i] == '\r' || value[i] == '\n' || !value[i])
            return true;
    /* Many readers trim a field that has no quotes. */
    return length == 0 || strchr(" \t", value[0]) || strchr(" \t", value[length - 1]);
}

/* Some spreadsheets trim a cell before they look at it. */
static bool looks_like_formula(const char *value, size_t length)
{
    size_t at = 0;
    while (at < length && (unsigned char)value[at] <= ' ')
        at++;
    return at < length && strchr("=+-@", value[at]);
}

void text_add_csv_field(struct text *text, const char *value, size_t length, bool as_text)
{
    if (!value)
        return;
    bool marked = as_text && looks_like_formula(value, length);
    if (!marked && !needs_quotes(value, length)) {
        text_add_bytes(text, value, length);
        return;
    }
    add(text, marked ? "\"'" : "\"");
    const char *end = value + length;
    for (const char *quote; (quote = memchr(value, '"', (size_t)(end - value)));
         value = quote + 1) {
        text_add_bytes(text, value, (size_t)(quote - value));
        add(text, "\"\"");
    }
    text_add_bytes(text, value, (size_t)(end - value));
    add(text, "\"");
}

/* XML 1.0 bars U+FFFE and U+FFFF. */
static bool is_noncharacter(const char *value, size_t length)
{
    return length >= 3 &&
           (memcmp(value, "\xEF\xBF\xBE", 3) == 0 || memcmp(value, "\xEF\xBF\xBF", 3) == 0);
}

static void add_reference(struct text *text, unsigned char c)
{
    if (c == '&')
        add(text, "&amp;");
    else if (c == '<' || c == '>')
        add(text, c == '<' ? "&lt;" : "&gt;");
    else if (c == '"')
        add(text, "&quot;");
    else if (c == '\t' || c == '\n' || c == '\r')
        text_add(text, "&#%d;", c); /* or a parser would normalise it */
    else if (c < ' ')
        text_add(text, "&#x%X;", 0x2400U + c); /* XML 1.0 bars it; this is its picture */
    else
        add(text, "&#xFFFD;");
}

static void add_escaped(struct text *text, const char *value, size_t length)
{
    size_t done = 0;
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)value[i];
        bool barred = c == 0xEF && is_noncharacter(value + i, length - i);
        if (c >= ' ' && c != '&' && c != '<' && c != '>' && c != '"' && !barred)
            continue;
        text_add_bytes(text, value + done, i - done);
        add_reference(text, c);
        i += barred ? 2 : 0;
        done = i + 1;
    }
    text_add_bytes(text, value + done, length - done);
}

void text_add_xml_field(struct text *text, const char *name, const char *value, size_t length)
{
    add(text, "<field name=\"");
    add_escaped(text, name, strlen(name));
    add(text, value ? "\">" : "\" null=\"true\">");
    if (value)
        add_escaped(text, value, length);
    add(text, "</field>");
}
