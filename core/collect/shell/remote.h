/* Puts together the shell that runs on a host, from the embedded .sh and .awk files. */
#ifndef CW_COLLECT_SHELL_REMOTE_H
#define CW_COLLECT_SHELL_REMOTE_H
#include <stdint.h>

#include "core/base/strbuf.h"

/* Appends common.sh and these files, named with a space between them, less their comments. */
void remote_include(struct strbuf *out, const char *names);

void remote_agent(struct strbuf *out,
                  const char *more_names); /* Appends the whole script of the long-lived channel. */

/* These append a space and one argument, which stays on one line whatever it holds. */
void remote_word(struct strbuf *out, const char *word);
void remote_number(struct strbuf *out, int64_t number);
__attribute__((format(printf, 2, 3))) void remote_wordf(struct strbuf *out, const char *format,
                                                        ...);

/* Appends an assignment to a shell variable. A NULL value is an empty one. */
void remote_set(struct strbuf *settings, const char *name, const char *value);
#endif
