#include "sql/access/tokens.h"

#include "base/clock.h"
#include "base/text.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define SECRET_PREFIX "slt_" /* lets people and scanners know a secret when they see one */

enum {
    MAX_TOKENS = 10000,
    SECRET_BYTES = 32,
    SECRET_TEXT_SIZE = sizeof SECRET_PREFIX + (size_t)2 * SECRET_BYTES,
    HASH_BYTES = crypto_generichash_BYTES,
};

static const int64_t never_us = INT64_MAX;
static const int64_t last_expiry_us = INT64_C(253402300799) * SECOND_US; /* in the year 9999 */

struct access_token {
    char *name;
    enum role role;
    unsigned char hash[HASH_BYTES];
    int64_t created_us, expires_us;
};

struct token_set {
    struct access_token *items;
    size_t count;
};

/* A secret has 256 random bits, so a slow hash or a salt would add nothing. */
static void hash_secret(const char *secret, unsigned char hash[HASH_BYTES])
{
    crypto_generichash(hash, HASH_BYTES, (const unsigned char *)secret, strlen(secret), NULL, 0);
}

static enum status read_role(struct parser *parser, enum role *role)
{
    if (!parser_take(parser, "role"))
        return parser_expected(parser, "ROLE");
    for (*role = ROLE_READER; *role <= ROLE_ADMIN; (*role)++)
        if (token_names(parser->tokens, parser->at, role_name(*role))) {
            parser->at++;
            return STATUS_OK;
        }
    return parser_expected(parser, "reader, writer or admin");
}

static enum status parse_expiry(const char *text, int64_t created_us, int64_t *expires_us,
                                struct error *error)
{
    double number = 0;
    int64_t length_us = 0;
    bool parsed = db_parse_timestamp(text, expires_us);
    if (!parsed && !db_parse_number(text, &number) && db_parse_interval(text, &length_us)) {
        *expires_us = created_us + length_us;
        parsed = true;
    }
    if (!parsed)
        return error_set(error, STATUS_INVALID,
                         "expires must be a time or a length such as '90 days', and is '%s'", text);
    if (*expires_us <= created_us || *expires_us > last_expiry_us)
        return error_set(error, STATUS_INVALID,
                         "expires must be after now and before the year 10000, and is '%s'", text);
    return STATUS_OK;
}

static enum status read_expiry(struct parser *parser, int64_t created_us, int64_t *expires_us)
{
    static const struct option_def known[] = {{.name = "expires", .type = OPTION_TEXT}, {0}};
    static const struct option_def *const tables[] = {known, NULL};
    *expires_us = never_us;
    if (!parser_take(parser, "with"))
        return STATUS_OK;
    struct option_list options = {0};
    enum status status = parser_read_options(parser, &options);
    if (!status)
        status = options_check_known(tables, &options, "a token", parser->error);
    if (!status && options.values.count > 1)
        status = error_set(parser->error, STATUS_INVALID, "expires takes one value, not a list");
    if (!status)
        status = parse_expiry(options.values.items[0], created_us, expires_us, parser->error);
    text_list_free(&options.names);
    text_list_free(&options.values);
    return status;
}

static enum status read_token(struct parser *parser, struct site_entry *entry, char **sql)
{
    enum role role = ROLE_READER;
    int64_t created_us = clock_wall_us();
    int64_t expires_us = never_us;
    enum status status = read_role(parser, &role);
    if (!status)
        status = read_expiry(parser, created_us, &expires_us);
    if (status)
        return status;
    unsigned char random[SECRET_BYTES];
    char secret[SECRET_TEXT_SIZE] = SECRET_PREFIX;
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(secret + strlen(SECRET_PREFIX), sizeof secret - strlen(SECRET_PREFIX), random,
                   sizeof random);
    unsigned char hash[HASH_BYTES];
    char hash_text[2 * HASH_BYTES + 1];
    hash_secret(secret, hash);
    sodium_bin2hex(hash_text, sizeof hash_text, hash, sizeof hash);
    entry->body = json_pack("{ss ss sI sI}", "role", role_name(role), "blake2b", hash_text,
                            "created", (json_int_t)created_us, "expires", (json_int_t)expires_us);
    struct text answer = {0};
    text_add(&answer, "SELECT '%s' AS token", secret);
    *sql = text_take(&answer);
    return entry->body && *sql ? STATUS_OK : error_no_memory(parser->error);
}

static void release(void *compiled)
{
    struct token_set *set = compiled;
    for (size_t i = 0; i < set->count; i++)
        free(set->items[i].name);
    free(set->items);
    free(set);
}

static enum status compile_one(const struct site_entry *entry, struct access_token *token,
                               struct error *error)
{
    const char *role = "";
    const char *hash = "";
    json_int_t created_us = 0;
    json_int_t expires_us = 0;
    size_t length = 0;
    bool is_whole =
        !json_unpack(entry->body, "{ss ss sI sI}", "role", &role, "blake2b", &hash, "created",
                     &created_us, "expires", &expires_us) &&
        !sodium_hex2bin(token->hash, HASH_BYTES, hash, strlen(hash), NULL, &length, NULL);
    for (enum role each = ROLE_READER; each <= ROLE_ADMIN; each++)
        if (strcmp(role, role_name(each)) == 0)
            token->role = each;
    if (!is_whole || length != HASH_BYTES || !token->role)
        return error_set(error, STATUS_INVALID, "the token %s is damaged", entry->name);
    token->created_us = created_us;
    token->expires_us = expires_us;
    token->name = strdup(entry->name);
    return token->name ? STATUS_OK : error_no_memory(error);
}

static enum status compile(const struct site_entry *entries, size_t count, const void *before,
                           void **compiled, struct error *error)
{
    (void)before;
    if (count > MAX_TOKENS)
        return error_set(error, STATUS_LIMIT, "a database can have %d tokens at most", MAX_TOKENS);
    struct token_set *set = sodium_init() < 0 ? NULL : calloc(1, sizeof *set);
    if (!set)
        return error_no_memory(error);
    set->items = calloc(count + 1, sizeof *set->items);
    enum status status = set->items ? STATUS_OK : error_no_memory(error);
    for (size_t i = 0; !status && i < count; i++)
        status = compile_one(&entries[i], &set->items[set->count++], error);
    if (status)
        release(set);
    else
        *compiled = set;
    return status;
}

static char *show(struct session *session, const void *compiled)
{
    (void)session;
    const struct token_set *set = compiled;
    int64_t time_us = clock_wall_us();
    struct text sql = {0};
    text_add(&sql, "SELECT name, role, system.main.make_timestamp(created) AS created_at, "
                   "system.main.make_timestamp(expires) AS expires_at, expired FROM (VALUES "
                   "(NULL::VARCHAR, NULL::VARCHAR, NULL::BIGINT, NULL::BIGINT, NULL::BOOLEAN)");
    for (size_t i = 0; i < set->count; i++) {
        const struct access_token *token = &set->items[i];
        text_add(&sql, ", (");
        text_add_string(&sql, token->name);
        text_add(&sql, ", '%s', %" PRId64 ", ", role_name(token->role), token->created_us);
        if (token->expires_us == never_us)
            text_add(&sql, "NULL");
        else
            text_add(&sql, "%" PRId64, token->expires_us);
        text_add(&sql, ", %s)", token->expires_us <= time_us ? "true" : "false");
    }
    text_add(&sql, ") t(name, role, created, expires, expired) WHERE name NOT NULL ORDER BY name");
    return text_take(&sql);
}

const struct site_kind access_token_kind = {
    .noun = "token",
    .plural = "tokens",
    .usage = "write CREATE TOKEN name ROLE reader | writer | admin [WITH (expires = '90 days')]",
    .has_name = true,
    .read_and_answer = read_token,
    .compile = compile,
    .release = release,
    .show = show,
};

bool access_has_tokens(struct site *site)
{
    struct site_loan loan = site_borrow(site, &access_token_kind);
    bool has = ((const struct token_set *)loan.compiled)->count > 0;
    site_give_back(loan);
    return has;
}

enum status access_authenticate(struct site *site, const char *secret, enum role *role,
                                struct error *error)
{
    unsigned char hash[HASH_BYTES];
    hash_secret(secret ? secret : "", hash);
    struct site_loan loan = site_borrow(site, &access_token_kind);
    const struct token_set *set = loan.compiled;
    const struct access_token *found = NULL;
    for (size_t i = 0; i < set->count; i++)
        if (sodium_memcmp(hash, set->items[i].hash, HASH_BYTES) == 0)
            found = &set->items[i];
    enum status status = STATUS_OK;
    if (found && found->expires_us > clock_wall_us()) {
        *role = found->role;
    } else {
        status = error_set(error, STATUS_DENIED,
                           found ? "the token has expired" : "the token is not known");
        error_hint(error, "an admin makes one with CREATE TOKEN name ROLE reader");
    }
    site_give_back(loan);
    return status;
}
