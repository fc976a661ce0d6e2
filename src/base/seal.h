/* Stored text that no query or search of the file shows. The key lies with it, so that a copy of
 * the file opens whole: it keeps a password from being seen, and not from being dug out. */
#pragma once

/* Both give text for the caller to free; NULL when out of memory, or if it is damaged. */
char *seal_text(const char *text);
char *unseal_text(const char *sealed);
