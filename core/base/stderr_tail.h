/* The end of what a program wrote to stderr. */
#ifndef CW_BASE_STDERR_TAIL_H
#define CW_BASE_STDERR_TAIL_H
#include <stdbool.h>

#include "core/base/strbuf.h"

void stderr_tail_add(struct strbuf *tail, const char *bytes, size_t length); /* Keeps 4 KiB. */

/* These are clean, and the caller frees them. */
char *stderr_tail_lines(const struct strbuf *tail);
char *stderr_tail_summary(const struct strbuf *tail); /* The last lines as one; may be "". */

/* While it boots or shuts down, a host refuses logins that it would otherwise take. */
bool stderr_tail_says_booting(const char *text);
#define HOST_IS_BOOTING "the host is booting or shutting down, and takes no logins yet"
#endif
