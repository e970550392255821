/* AMD GPUs, from the PATH:VALUE lines that `amd_gpus` (remote/gpus.sh) reads out of sysfs. */
#ifndef CW_COLLECT_AMD_GPUS_H
#define CW_COLLECT_AMD_GPUS_H
#include "core/collect/nvidia_smi.h"

void amd_gpus_parse(char *text, struct gpu_report *report); /* Changes text. */
#endif
