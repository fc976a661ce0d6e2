/* Keeps credentials out of errors and warnings. */
#pragma once

#include <stdbool.h>

/* Replaces with *** the user information and the query of each URL in `text`, and its path
 * from the value of a key such as password= on. A password may be as it was typed, with any of
 * @ # : / ? % or spaces in it. The text may get shorter, and never longer.
 * A message that has a URL should put it in single quotes, which tell where it ends. */
void redact_urls(char *text);

/* The path of a webhook is often its secret, so this hides that too. redact_urls does the same for
 * a URL that follows the word INTO or NOTIFY. */
void redact_sink_url(char *url);

/* Whether `text` has a URL with user information, or with a key such as password= or token=. */
bool has_credentials(const char *text);

/* Whether a string could give credentials when it is joined to others, as 'admin:secret@' would. */
bool may_be_part_of_login(const char *text);

/* Whether a column or a key of that name, such as password, is likely to hold a secret. */
bool is_secret_name(const char *name);
