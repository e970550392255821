/* AMD GPUs, from the PATH:VALUE lines that `amd_gpus` (gpus.sh) reads out of sysfs. */
#ifndef CW_COLLECT_GPU_AMD_GPUS_H
#define CW_COLLECT_GPU_AMD_GPUS_H
#include "core/collect/gpu/nvidia_smi.h"

void amd_gpus_parse(char *text, struct gpu_report *report); /* Changes text. */
#endif
