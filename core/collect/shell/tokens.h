/* Takes apart, in place, the lines of words that the remote scripts print. */
#ifndef CW_COLLECT_SHELL_TOKENS_H
#define CW_COLLECT_SHELL_TOKENS_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

char *tokens_line(char **text);                  /* NULL at the end. */
char *tokens_until(char **rest, char separator); /* "" at the end, where *rest stays. */
char *tokens_word(char **rest);
bool tokens_skip(char **rest, const char *prefix); /* Steps over prefix, if it comes next. */

/* These give UNKNOWN for anything else, and for a figure so large that sums could overflow. */
int64_t tokens_number(const char *text);
int64_t tokens_next_number(char **rest);
int64_t tokens_seconds_as_ms(const char *text); /* "12.34" -> 12340 */

void tokens_copy_clean(char *out, size_t size, const char *text);
#endif
