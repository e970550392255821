/* `explain` as text for people. */
#ifndef CW_COMMANDS_EXPLAIN_REPORT_H
#define CW_COMMANDS_EXPLAIN_REPORT_H
#include "core/judge/judge.h"

void explain_report(const struct service_status *status, bool with_args);

/* How long the run stayed in one of its phases; the last lasts until the log's end. */
int64_t explain_span_ms(const struct summary *summary, size_t index);
#endif
