#include "sql/moving/kept_subqueries.h"

#include "sql/moving/fence_functions.h"
#include "sql/moving/fence_shelf.h"

#include <inttypes.h>
#include <string.h>

/* The SQL to put in place of a subquery, or NULL if the host cannot keep it. Of a pack, a step
 * needs only the hash. */
static const char *keep(const struct spatial_host *host, struct draft *draft, bool is_pack,
                        const char *subquery)
{
    const char *hash = is_pack ? draft_format(draft, "[sightline_value[1][1:%d]]", FENCE_HASH_BYTES)
                               : "sightline_value";
    const char *rows = draft_format(
        draft, "SELECT *, %s AS sightline_hash FROM %s AS sightline_whole(sightline_value)", hash,
        subquery);
    const struct spatial_table table = {is_pack ? "the fences" : "the places", rows, rows,
                                        "sightline_number"};
    struct spatial_place place = {0};
    if (draft->status || !host->offer(host->context, &table, &place) || !place.numbered_rows)
        return NULL;
    host->accept(host->context,
                 is_pack ? draft_format(draft,
                                        "SELECT sightline_keep_fences(sightline_value, %" PRId64
                                        ") FROM %s",
                                        place.name, place.numbered_rows)
                         : "SELECT 1");
    /* Views share operators whose SQL is the same, so it must say which table it reads. */
    return draft_format(draft, "(SELECT sightline_hash FROM %s AS sightline_kept_%" PRId64 ")",
                        place.numbered_rows, place.name);
}

bool keep_table_subqueries(const struct spatial_host *host, struct rewritten *sql)
{
    struct error ignored;
    struct tokens tokens;
    if ((!strstr(sql->sql, FENCE_PACK_FUNCTION) && !strstr(sql->sql, PLACES_HASH)) ||
        tokens_read(sql->sql, sql->length, &tokens, &ignored))
        return false;
    struct draft draft = {.tokens = &tokens, .arena = arena_create(), .error = &ignored};
    struct text changed = {0};
    size_t copied = 0;
    for (size_t at = 0; draft.arena && at < tokens.count; at++) {
        struct token open = tokens.items[at];
        bool is_pack = token_is(&tokens, at + 2, FENCE_PACK_FUNCTION);
        if (!open.partner || !token_is(&tokens, at + 1, "select") ||
            (!is_pack && !token_is(&tokens, at + 2, PLACES_HASH)))
            continue;
        size_t end = tokens.items[open.partner].end;
        const char *kept =
            keep(host, &draft, is_pack,
                 draft_format(&draft, "%.*s", (int)(end - open.start), sql->sql + open.start));
        at = open.partner;
        if (!kept)
            continue;
        text_add(&changed, "%.*s%s", (int)(open.start - copied), sql->sql + copied, kept);
        copied = end;
    }
    text_add(&changed, "%s", sql->sql + copied);
    bool is_changed = copied > 0 && !changed.failed && !draft.status;
    if (draft.arena)
        arena_free(draft.arena);
    tokens_free(&tokens);
    if (is_changed)
        rewritten_replace(sql, text_take(&changed));
    text_free(&changed);
    return is_changed;
}
