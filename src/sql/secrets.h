/* Credentials in the text of our statements. */
#pragma once

#include "sql/tokenizer.h"

/* Whether it sets an option such as password, token or headers. */
bool has_secret_option(const struct tokens *tokens);

/* A syntax error quotes the token at fault. This rewords one that may be a part of a password,
 * whose quotes are missing or which has a quote in it. */
void hide_broken_secret(const struct tokens *tokens, struct error *error);

/* The statement with asterisks for the values of those options, and for the credentials in its
 * URLs. The caller frees it. */
enum status mask_secrets(const char *statement, char **masked, struct error *error);
