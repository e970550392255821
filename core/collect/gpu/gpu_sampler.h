/* Every GPU once a second, or less often on a steady host, and their processes more rarely, with
 * one call of each kind in flight.
 *
 * Starting nvidia-smi can cost seconds, so healthy GPUs are read by its own loop. That loop holds
 * the devices open and never notices a driver update, so it is ended and begun again now and then,
 * and at the first odd answer single calls take over. */
#ifndef CW_COLLECT_GPU_GPU_SAMPLER_H
#define CW_COLLECT_GPU_GPU_SAMPLER_H
#include "core/collect/watched_host.h"

struct gpu_sampler *gpu_sampler_new(struct watched_host *host);
void gpu_sampler_free(struct gpu_sampler *sampler);
void gpu_sampler_connect(struct gpu_sampler *sampler, bool has_booted);
void gpu_sampler_advance(struct gpu_sampler *sampler);
#endif
