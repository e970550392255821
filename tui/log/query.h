/* What the user types to search or filter a log. It is a regular expression if it is a valid one,
 * else plain text, and it minds case only if it has a capital. */
#ifndef CW_LOG_QUERY_H
#define CW_LOG_QUERY_H
#include "core/base/pattern.h"

struct pattern *query_compile(const char *text); /* NULL for "". */

/* Text that every match must contain, or NULL if that cannot be told. The caller frees it. */
char *query_literal(const char *text);
#endif
