/* Small string helpers, and the one place where foreign bytes become safe text. */
#ifndef CW_BASE_TEXT_H
#define CW_BASE_TEXT_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/base/strbuf.h"

/* Appends bytes as one line of valid UTF-8. Escape sequences, C0 and C1 controls and bidi overrides
 * are dropped; a tab stays; a line break becomes a space and an invalid byte U+FFFD. */
void text_clean(struct strbuf *out, const char *bytes, size_t length);
void text_clean_lines(struct strbuf *out, const char *bytes, size_t length); /* Keeps each \n. */

bool text_is_clean(const char *text); /* Whether text_clean_lines would change nothing. */

/* Whether text_clean would change nothing because all is printable ASCII: the fast path. */
bool text_is_plain(const char *bytes, size_t length);

/* Copies as much as fits, without cutting a character. NULL gives "". */
void text_copy(char *out, size_t size, const char *text);
/* The same, but what does not fit ends in TEXT_CUT_MARK. size has room for that. */
#define TEXT_CUT_MARK "..."
void text_abridge(char *out, size_t size, const char *text);

bool text_equal(const char *a, const char *b); /* NULL equals only NULL. */
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
bool text_is_glob(const char *text);

int64_t text_to_int(const char *text);   /* The whole text as a decimal integer, or UNKNOWN. */
double text_to_double(const char *text); /* The whole text as a finite number, or NAN. */

/* The index of word among names, or -1. */
int text_index(const char *word, const char *const *names, size_t count);

/* The name that word is most likely a slip for; NULL when count is 0. */
const char *text_nearest(const char *word, const char *const *names, size_t count);
#endif
