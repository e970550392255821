/* Tells from the beginning of a log whether an engine wrote it. */
#ifndef CW_COLLECT_ENGINE_SNIFFER_H
#define CW_COLLECT_ENGINE_SNIFFER_H
#include "core/collect/line_pipeline.h"

enum { SNIFFED_AGE_MS = 20 * 60000 }; /* A run that has shown no engine by then has none. */

/* Feed the pipeline between these two calls. The second frees what the first has made. */
void engine_sniffer_begin(struct line_pipeline *pipeline, const struct profiles *profiles);
bool engine_sniffer_end(struct line_pipeline *pipeline);
#endif
