/* Notices that a unit logs to a file or only wraps a container, and sets up that second source. */
#ifndef CW_COLLECT_UNIT_OUTPUT_H
#define CW_COLLECT_UNIT_OUTPUT_H
#include "core/collect/unit_source.h"

void unit_output_advance(struct unit_source *unit);
#endif
