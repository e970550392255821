/* What a host's GPUs and kernel say about one run. */
#ifndef CW_JUDGE_SERVICE_HARDWARE_H
#define CW_JUDGE_SERVICE_HARDWARE_H
#include "core/judge/service/service_analysis.h"

/* Finds its GPUs, their faults, what the kernel logged during the run, and others' VRAM. */
void hardware_examine(struct service_analysis *analysis);

/* Finds the ranks that are behind inside the host: by the log, or else by their VRAM. */
void hardware_find_laggards(struct service_analysis *analysis);

int64_t
hardware_vram_per_gpu(const struct service_analysis *analysis); /* The mean in MiB, or UNKNOWN. */
#endif
