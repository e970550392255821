/* Notices that a unit logs to a file or only wraps a container, and sets up that second source. */
#ifndef CW_KINDS_SYSTEMD_UNIT_OUTPUT_H
#define CW_KINDS_SYSTEMD_UNIT_OUTPUT_H
#include "core/kinds/systemd/unit_source.h"

void unit_output_advance(struct unit_source *unit);
#endif
