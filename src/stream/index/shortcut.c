#include "stream/index/shortcut.h"

#include "base/text.h"
#include "stream/index/stand_in.h"
#include "stream/run/request.h"

#include <stdlib.h>

/* A table of the query, and what takes its place. */
struct swap {
    size_t token;
    const char *sql;
};

/* The first token of the SELECT that the statement is or explains; or past the end. */
static size_t find_query(const struct tokens *tokens)
{
    static const char *const explanations[] = {"explain", "analyze", "analyse", NULL};
    static const char *const beginnings[] = {"select", "from", "with", "(", NULL};
    size_t first = 0;
    while (token_is_any(tokens, first, explanations))
        first++;
    return token_is_any(tokens, first, beginnings) ? first : tokens->count;
}

static bool names_a_video_source(const struct streams *streams, const struct tokens *tokens)
{
    for (size_t i = 0; i < streams->relation_count; i++) {
        const struct relation *source = indexed_by(streams, streams->relations[i]);
        for (size_t token = 0; source && token < tokens->count; token++)
            if (token_names(tokens, token, source->definition.name))
                return true;
    }
    return false;
}

/* The token that is the table's name and no more, or 0. */
static size_t find_token(const struct tokens *tokens, size_t first, const json_t *table)
{
    json_int_t place = json_integer_value(member(table, "query_location"));
    for (size_t i = first; i < tokens->count; i++)
        if (tokens->items[i].start - tokens->items[first].start == place &&
            token_names(tokens, i, text_of(table, "table_name")) && !token_is(tokens, i + 1, ":") &&
            !token_is(tokens, i + 1, "*"))
            return i;
    return 0;
}

/* With the lock. `listed` is from a copy of the list, and may have been dropped since. */
static bool find_coverage(struct planner *p, const struct runtime *runtime,
                          const struct indexed_source *listed, struct coverage *coverage)
{
    const struct indexed_source source = {
        streams_find_id(runtime->streams, listed->rows->definition.id),
        streams_find_id(runtime->streams, listed->index->definition.id)};
    return source.rows && source.index && coverage_find(p, runtime->catalog, &source, coverage);
}

static void find_coverages(struct planner *p, struct runtime *runtime, const struct shapes *shapes,
                           struct coverage *coverages, bool *allowed)
{
    runtime_lock(runtime);
    bool trusted = false;
    for (size_t i = 0; i < shapes->count; i++) {
        const struct shape *shape = &shapes->items[i];
        if (i > 0 && shape->source.rows == shape[-1].source.rows)
            coverages[i] = coverages[i - 1];
        else
            trusted = find_coverage(p, runtime, &shape->source, &coverages[i]);
        allowed[i] = trusted && coverage_allows(&coverages[i], shape);
    }
    runtime_unlock(runtime);
}

static int compare_swaps(const void *a, const void *b)
{
    size_t x = ((const struct swap *)a)->token;
    size_t y = ((const struct swap *)b)->token;
    return (x > y) - (x < y);
}

static char *with_swaps(const struct tokens *tokens, struct swap *swaps, size_t count)
{
    qsort(swaps, count, sizeof *swaps, compare_swaps);
    struct text sql = {0};
    size_t copied = 0;
    for (size_t i = 0; i < count; i++) {
        const struct token *token = &tokens->items[swaps[i].token];
        text_add_bytes(&sql, tokens->text + copied, token->start - copied);
        text_add(&sql, " %s ", swaps[i].sql);
        copied = token->end;
    }
    text_add(&sql, "%s", tokens->text + copied);
    return text_take(&sql);
}

/* Within a transaction. */
static char *swap_tables(struct planner *p, struct runtime *runtime, const struct tokens *tokens,
                         const struct shapes *shapes)
{
    struct coverage coverages[MAX_SHAPES] = {0};
    bool allowed[MAX_SHAPES];
    find_coverages(p, runtime, shapes, coverages, allowed);
    struct swap swaps[MAX_SHAPES];
    size_t count = 0;
    for (size_t i = 0; i < shapes->count; i++) {
        const json_t *table = shapes->items[i].table;
        size_t token = find_token(tokens, find_query(tokens), table);
        if (!allowed[i] || !token)
            continue;
        const char *sql = stand_in_sql(p, &shapes->items[i], &coverages[i]);
        if (!*text_of(table, "alias"))
            sql = fmt(p, "%s AS %s", sql, quoted(p, text_of(table, "table_name")));
        swaps[count++] = (struct swap){token, sql};
    }
    return count > 0 && !p->status ? with_swaps(tokens, swaps, count) : NULL;
}

static char *shorten(struct runtime *runtime, const struct tokens *tokens, struct planner *p)
{
    struct shapes shapes;
    shapes_find(p, parse_located(p, tokens->text + tokens->items[find_query(tokens)].start),
                &shapes);
    struct db *db = runtime->session->db;
    /* The user's own transaction may see older rows than the engine's counts are of. */
    bool inside = false;
    if (p->status || shapes.count == 0 || runtime_find_catalog(runtime, p->error) ||
        (runtime->may_be_in_transaction && db_in_transaction(db, &inside, p->error)) || inside)
        return NULL;
    if (!runtime_try_turn(runtime))
        return NULL;
    char *sql = db_run(db, "BEGIN", p->error) ? NULL : swap_tables(p, runtime, tokens, &shapes);
    session_end_turn(runtime->session);
    if (!sql)
        db_roll_back(db);
    return sql;
}

char *index_shortcut(void *context, const char *sql)
{
    struct runtime *runtime = context;
    struct error ignored; /* the query as the user wrote it is always there to fall back on */
    struct tokens tokens;
    if (!runtime_has_streams(runtime) || tokens_read(sql, strlen(sql), &tokens, &ignored))
        return NULL;
    const struct streams *list = streams_borrow_list(runtime->streams);
    struct plan_request request = {.streams = list};
    struct planner planner = {.request = &request, .error = &ignored};
    bool worth_a_look = find_query(&tokens) < tokens.count && names_a_video_source(list, &tokens) &&
                        !db_worker_borrow(runtime->session->db, &request.worker, &ignored) &&
                        (planner.scratch = arena_create());
    char *shorter = worth_a_look ? shorten(runtime, &tokens, &planner) : NULL;
    if (planner.scratch)
        arena_free(planner.scratch);
    db_worker_close(request.worker);
    streams_return_list(list);
    tokens_free(&tokens);
    return shorter;
}
