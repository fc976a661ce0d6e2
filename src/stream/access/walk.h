/* Finds what SQL needs from its tokens, before DuckDB has seen it.
 *
 * DuckDB gives the parse tree of a SELECT alone, so this errs on the safe side instead: every name
 * before a parenthesis may be a function, and every name where a table could start is a table. */
#pragma once

#include "sql/command.h"
#include "sql/rewrite.h"
#include "stream/access/atlas.h"

struct walk {
    const struct atlas *atlas;
    struct needs *needs;
    const struct tokens *tokens;
    /* From the tokens to the user's statement. */
    const struct rewritten *rewritten; /* may be NULL */
    ptrdiff_t offset;                  /* -1 if they are not in it */

    struct catalog_view catalog; /* as the SQL will be rewritten with */
    struct error *error;         /* of the functions here that give a status */

    json_t *overload;   /* of a stored table macro, whose relations it marks; or NULL */
    bool is_query;      /* so the engine may put it in FROM */
    bool defines_macro; /* so a name may be a parameter */
};

ptrdiff_t walk_position(const struct walk *walk, size_t token);

/* ---- walk.c: plain DuckDB SQL ---- */

/* From a token to the end. */
void walk_tokens(const struct walk *walk, size_t first);

/* SQL that is stored or lies in a string. It needs admin if it cannot be read. */
void walk_text(const struct walk *outer, const char *sql);

/* ---- tables.c ---- */

/* Dotted parts, in lower case. */
struct chain {
    struct name_key parts[3]; /* the last three, from the name back; their keys are USE_READ */
    size_t count;
    size_t first, end; /* tokens */
    bool is_unreadable;
};

/* False if no name or string starts there. */
bool chain_read(const struct tokens *tokens, size_t index, struct chain *chain);

static inline const char *chain_part(const struct chain *chain, size_t from_end)
{
    return from_end < chain->count ? chain->parts[from_end].text + 1 : "";
}

/* Refuses another database, and the schema of the engine. */
void walk_qualifiers(const struct walk *walk, const struct chain *chain);

void walk_table(const struct walk *walk, const struct chain *chain);

/* The argument of query_table, or one that a macro hands to it. */
void walk_relation(const struct walk *walk, struct range argument);

/* What a statement writes rows to; and what it creates, alters or drops. */
void walk_write(const struct walk *walk, const struct chain *chain);
void walk_change(const struct walk *walk, const struct chain *chain, enum use use);

/* ---- calls.c ---- */

/* A parenthesis follows the chain. */
void walk_call(const struct walk *walk, const struct chain *chain, bool is_table);

/* Refuses in the user's own text what the rewriter would run at once, or alone may write. */
void walk_unwritten_calls(const struct walk *walk);

/* ---- spelling.c ---- */

/* Refuses text that DuckDB might split into other tokens than we do, and unmatched brackets. */
enum status check_spelling(const struct walk *walk);

/* Whether the text is its tokens and space, and so ends in no comment or semicolon. */
bool is_only_tokens(const struct tokens *tokens, size_t length);

/* ---- statements.c: Sightline's SQL ---- */

/* Rewrites the tokens, and walks all after the first `head` of them. */
enum status walk_rewritten(const struct walk *walk, size_t head);

/* With the statement's words from `first` on as the reason, as "CREATE TEMP TABLE" or "COPY". */
void need_role_for_statement(const struct walk *walk, enum role role, size_t first);

/* Any statement that is not a command. */
enum status walk_statement(const struct walk *outer);

/* ---- commands.c ---- */

enum status walk_command(const struct walk *walk, const struct command *command);

/* All that a source, materialized view, sink or rule runs. */
void walk_object(const struct walk *walk, const struct definition *object);
