/* Lines of engines that log JSON. */
#ifndef CW_ENGINES_MATCH_JSON_LINE_H
#define CW_ENGINES_MATCH_JSON_LINE_H
#include <stdbool.h>

#include "core/base/strbuf.h"

/* If the line is a log record in JSON, appends it as the plain text "TIME LEVEL LOGGER: MESSAGE",
 * with "-" for a time that it lacks. A message or a traceback keeps its line breaks. */
bool json_line_to_text(const char *text, size_t length, struct strbuf *out);
#endif
