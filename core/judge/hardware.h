/* What a host's GPUs and kernel say about one run. */
#ifndef CW_JUDGE_HARDWARE_H
#define CW_JUDGE_HARDWARE_H
#include "core/judge/dossier.h"

/* Finds its GPUs, their faults, what the kernel logged during the run, and others' VRAM. */
void hardware_examine(struct dossier *dossier);

/* Finds the ranks that are behind inside the host: by the log, or else by their VRAM. */
void hardware_find_laggards(struct dossier *dossier);

int64_t hardware_vram_per_gpu(const struct dossier *dossier); /* The mean in MiB, or UNKNOWN. */
#endif
