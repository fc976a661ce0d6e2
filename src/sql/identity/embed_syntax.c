#include "sql/identity/embed_syntax.h"

#include "base/text.h"
#include "sql/draft.h"
#include "sql/identity/photos.h"

#include <stdlib.h>
#include <string.h>

/* Fills `texts`, for the caller to free. False if an argument has to be computed. */
static bool read_literals(const struct tokens *tokens, const struct range *arguments, char **texts)
{
    static const char *const truths[] = {"true", "false", NULL};
    for (size_t i = 0; i < PHOTO_ARGUMENTS; i++) {
        size_t first = arguments[i].first;
        if (!arguments[i].end)
            continue;
        if (arguments[i].end == first + 1)
            texts[i] = token_is_any(tokens, first, truths)
                           ? strdup(token_is(tokens, first, "true") ? "true" : "false")
                           : token_string(tokens, first);
        if (!texts[i])
            return false;
    }
    return true;
}

/* Without a decimal point, which depends on the locale. */
static const char *write_value(struct draft *draft, const struct photo_embedding *embedding)
{
    struct text numbers = {0};
    for (size_t i = 0; i < embedding->length; i++)
        text_add(&numbers, "%s%llde-18", i ? "," : "", llround(embedding->values[i] * 1e18));
    if (numbers.failed)
        draft_no_memory(draft);
    const char *sql = draft_format(draft, "{'model': '%s', 'vector': '[%s]'::FLOAT[]}",
                                   embedding->model, numbers.failed ? "" : numbers.bytes);
    text_free(&numbers);
    return sql;
}

static const char *write_call(struct draft *draft, const struct range *arguments)
{
    size_t count = PHOTO_ARGUMENTS;
    while (!arguments[count - 1].end)
        count--;
    bool is_plain = count <= PHOTO_LABEL + 1;
    const char *list = "";
    for (size_t i = 0; i < (is_plain ? count : PHOTO_ARGUMENTS); i++) {
        const char *argument = arguments[i].end ? draft_tokens(draft, arguments[i]) : "NULL";
        list =
            draft_join(draft, list, ", ",
                       i > PHOTO_LABEL ? draft_format(draft, "(%s)::VARCHAR", argument) : argument);
    }
    return draft_format(draft, "%s(%s)", is_plain ? "embed" : "sightline_embed", list);
}

/* A photo that is named outright is read now, so that its errors come at once and have a place.
 * SQL that is stored gets the value itself, and so means the same when the file has gone. */
static const char *write_embed(struct draft *draft, const struct range *arguments)
{
    char *texts[PHOTO_ARGUMENTS] = {0};
    struct photo_embedding embedding = {0};
    if (draft->catalog.session && read_literals(draft->tokens, arguments, texts)) {
        draft->status = photos_embed(draft->catalog.session, texts, &embedding, draft->error);
        if (draft->status)
            draft->error->position = draft->tokens->items[draft->anchor].start;
    }
    const char *sql = embedding.values && draft->catalog.is_stored ? write_value(draft, &embedding)
                                                                   : write_call(draft, arguments);
    free(embedding.values);
    for (size_t i = 0; i < PHOTO_ARGUMENTS; i++)
        free(texts[i]);
    return sql;
}

static const struct expansion embed_expansion = {
    .name = "embed",
    .usage = "write embed('photo.jpg' [, label] [, whole := true] [, model := 'detector.onnx'] "
             "[, embedder := 'embedder.onnx'])",
    .options = photo_options,
    .positional = 1,
    .write = write_embed,
};

const struct expansion *embed_at(const struct tokens *tokens, size_t index)
{
    static const char *const declaring[] = {".", "macro", "function", "exists", NULL};
    if (!token_is(tokens, index, "embed") || !token_is(tokens, index + 1, "(") ||
        token_is_any(tokens, index - 1, declaring))
        return NULL;
    size_t close = tokens->items[index + 1].partner;
    if (close <= index || !token_is(tokens, close, ")"))
        return NULL;
    bool is_ours = tokens->items[index + 2].kind == TOKEN_STRING ||
                   find_outside_brackets(tokens, index + 2, close, ":=") < close ||
                   find_outside_brackets(tokens, index + 2, close, "=>") < close;
    return is_ours ? &embed_expansion : NULL;
}
