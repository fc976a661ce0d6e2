#include "connect/gpx/document.h"

#include "connect/decode/encoding.h"

#include <expat.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    LONGEST_DECLARATION = 256,
    STEP_BYTES = 1 << 16,
};

struct xml_document {
    struct xml_handlers handlers;
    const char *encoding;
    size_t max_token;
    XML_Parser parser;

    bool has_begun, has_ended;
    struct text head;    /* the first bytes, until they show the encoding */
    int64_t blank_lines; /* before them */
    struct recoder *recoder;
    struct text recoded;

    int depth;
    int64_t given, understood; /* bytes */
    char refusal[256];
};

void xml_refuse(struct xml_document *document, const char *format, ...)
{
    if (*document->refusal)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(document->refusal, sizeof document->refusal, format, arguments);
    va_end(arguments);
    XML_StopParser(document->parser, XML_FALSE);
}

static void on_start(void *context, const char *name, const char **attributes)
{
    struct xml_document *document = context;
    if (++document->depth > MAX_XML_DEPTH)
        xml_refuse(document, "elements are nested more than %d deep", MAX_XML_DEPTH);
    if (!*document->refusal)
        document->handlers.on_start(document->handlers.context, name, attributes);
}

static void on_end(void *context, const char *name)
{
    (void)name;
    struct xml_document *document = context;
    if (!*document->refusal)
        document->handlers.on_end(document->handlers.context);
    document->has_ended = --document->depth == 0;
}

static void on_text(void *context, const char *bytes, int length)
{
    struct xml_document *document = context;
    if (!*document->refusal)
        document->handlers.on_text(document->handlers.context,
                                   (struct db_text){bytes, (size_t)length});
}

/* Only a DOCTYPE can declare an entity, or name a file that does. */
static void on_doctype(void *context, const char *name, const char *system_id,
                       const char *public_id, int has_subset)
{
    (void)name;
    if (system_id || public_id || has_subset)
        xml_refuse(context, "it has a DOCTYPE that may declare entities, which are not read");
}

struct xml_document *xml_open(struct xml_handlers handlers, const char *encoding, size_t max_token)
{
    struct xml_document *document = malloc(sizeof *document);
    /* Without namespaces, since many files use prefixes that they do not declare. */
    XML_Parser parser = document ? XML_ParserCreate("UTF-8") : NULL;
    if (!parser) {
        free(document);
        return NULL;
    }
    *document = (struct xml_document){handlers, encoding, max_token, .parser = parser};
    XML_SetUserData(parser, document);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    XML_SetStartDoctypeDeclHandler(parser, on_doctype);
#if XML_MAJOR_VERSION > 2 || XML_MINOR_VERSION >= 6
    /* Or a live point that came in two pieces would wait for more. */
    XML_SetReparseDeferralEnabled(parser, XML_FALSE);
#endif
    return document;
}

void xml_close(struct xml_document *document)
{
    if (!document)
        return;
    XML_ParserFree(document->parser);
    recoder_close(document->recoder);
    text_free(&document->head);
    text_free(&document->recoded);
    free(document);
}

int xml_depth(const struct xml_document *document)
{
    return document->depth;
}

bool xml_has_ended(const struct xml_document *document)
{
    return document->has_ended;
}

int64_t xml_line(const struct xml_document *document)
{
    return document->blank_lines + (int64_t)XML_GetCurrentLineNumber(document->parser);
}

static enum status fail(const struct xml_document *document, struct error *error)
{
    enum XML_Error code = XML_GetErrorCode(document->parser);
    if (*document->refusal)
        return error_set(error, STATUS_INVALID, "%s", document->refusal);
    if (code == XML_ERROR_NO_MEMORY)
        return error_no_memory(error);
    error_format(error, STATUS_INVALID, "the XML is damaged: %s", XML_ErrorString(code));
    if (code == XML_ERROR_INVALID_TOKEN)
        error_hint(error, "an & or a < may not be escaped, or the text may not be in the encoding "
                          "that it declares; the option encoding names another");
    return STATUS_INVALID;
}

static enum status parse(struct xml_document *document, struct db_text bytes, struct error *error)
{
    if (document->recoder) {
        document->recoded.length = 0;
        recoder_add(document->recoder, bytes, false, &document->recoded);
        if (document->recoded.failed)
            return error_no_memory(error);
        bytes = (struct db_text){document->recoded.bytes, document->recoded.length};
    }
    for (size_t done = 0; done < bytes.length;) {
        /* A step ends where an unfinished token passes the limit, however the input was cut. */
        size_t room = document->max_token - (size_t)(document->given - document->understood);
        size_t step = bytes.length - done < STEP_BYTES ? bytes.length - done : STEP_BYTES;
        step = step < room ? step : room;
        if (step == 0)
            return error_set(error, STATUS_INVALID,
                             "a tag or a comment is longer than max_line, which is %zu bytes",
                             document->max_token);
        if (XML_Parse(document->parser, bytes.bytes + done, (int)step, XML_FALSE) != XML_STATUS_OK)
            return fail(document, error);
        done += step;
        document->given += (int64_t)step;
        XML_Index index = XML_GetCurrentByteIndex(document->parser);
        document->understood = index > document->understood ? index : document->understood;
    }
    return STATUS_OK;
}

/* Expat knows only a few encodings, so ICU makes UTF-8 of them all. Text whose declaration can be
 * read in single bytes has been recoded already if it names a wide one. */
static enum status choose_encoding(struct xml_document *document, struct error *error)
{
    const char *head = document->head.bytes, *end = strchr(head, '>');
    const char *named = strncmp(head, "<?xml", 5) == 0 ? strstr(head, "encoding") : NULL;
    char declared[64] = "";
    if (named && named < end)
        sscanf(named, "encoding %*[=] %*['\"]%63[-A-Za-z0-9_.:]", declared);
    const char *encoding = document->encoding ? document->encoding : declared;
    if (!*encoding || strcasecmp(encoding, "UTF-8") == 0)
        return STATUS_OK;
    if (recoder_open(encoding, &document->recoder, error))
        return error_set(error, STATUS_INVALID, "it is in the encoding '%s', which is not known",
                         encoding);
    if (recoder_is_wide(document->recoder) || recoder_is_utf8(document->recoder)) {
        recoder_close(document->recoder);
        document->recoder = NULL;
    }
    return STATUS_OK;
}

/* Takes bytes up to the end of the first tag. A byte order mark or blank lines before a declaration
 * are left out. */
static void gather_head(struct xml_document *document, struct db_text *bytes)
{
    struct text *head = &document->head;
    while (bytes->length > 0 && !document->has_begun) {
        char byte = *bytes->bytes;
        *bytes = (struct db_text){bytes->bytes + 1, bytes->length - 1};
        if (head->length == 0 && byte && strchr(" \t\r\n\xef\xbb\xbf", byte))
            document->blank_lines += byte == '\n';
        else
            text_add_bytes(head, &byte, 1);
        document->has_begun = byte == '>' || head->length == LONGEST_DECLARATION || head->failed;
    }
}

enum status xml_add(struct xml_document *document, struct db_text bytes, struct error *error)
{
    if (document->has_begun)
        return parse(document, bytes, error);
    gather_head(document, &bytes);
    if (!document->has_begun)
        return STATUS_OK;
    enum status status =
        document->head.failed ? error_no_memory(error) : choose_encoding(document, error);
    if (!status)
        status =
            parse(document, (struct db_text){document->head.bytes, document->head.length}, error);
    return status ? status : parse(document, bytes, error);
}
