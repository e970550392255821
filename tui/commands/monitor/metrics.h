/* A judgement in Prometheus's text format. */
#ifndef CW_COMMANDS_MONITOR_METRICS_H
#define CW_COMMANDS_MONITOR_METRICS_H
#include "core/judge/judge.h"

void metrics_write(const struct judgement *judgement, struct strbuf *out);
#endif
