/* The xterm sequences that terminfo has no portable names for. Each appends to out, and appends
 * nothing for a terminal that would print it as text. */
#ifndef CW_TERMINAL_ESCAPES_H
#define CW_TERMINAL_ESCAPES_H
#include <stdbool.h>

#include "core/base/strbuf.h"

void escapes_enter(struct strbuf *out, bool saves_title); /* Mouse reports and marked pastes. */
void escapes_leave(struct strbuf *out);
void escapes_title(struct strbuf *out, const char *title, bool unicode);
void escapes_alert(struct strbuf *out, const char *text, bool unicode);
void escapes_copy(struct strbuf *out, const char *text);
#endif
