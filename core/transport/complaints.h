/* The end of what a program wrote to stderr. */
#ifndef CW_TRANSPORT_COMPLAINTS_H
#define CW_TRANSPORT_COMPLAINTS_H
#include "core/base/strbuf.h"

void complaints_add(struct strbuf *tail, const char *bytes, size_t length); /* Keeps 4 KiB. */

/* These are clean, and the caller frees them. */
char *complaints_lines(const struct strbuf *tail);
char *complaints_summary(const struct strbuf *tail); /* The last lines as one; may be "". */
#endif
