/* The words that profiles, the JSON output and stored files share. The names are a contract. */
#ifndef CW_EVENT_VOCABULARY_H
#define CW_EVENT_VOCABULARY_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/event/cause.h"

enum phase {
    PHASE_NONE,
    PHASE_IMAGE_PULL, /* These two are a scheduler's, before the engine runs. */
    PHASE_INIT,
    PHASE_LAUNCH,
    PHASE_DOWNLOAD,
    PHASE_DIST_INIT,
    PHASE_WEIGHTS,
    PHASE_DRAFT,
    PHASE_KV_CACHE,
    PHASE_COMPILE,
    PHASE_GRAPH_CAPTURE,
    PHASE_WARMUP,
    PHASE_SERVING,
    PHASE_COUNT,
};

enum finding_id {
    FINDING_FP8_KV_NO_SCALES,
    FINDING_KV_QUANTIZED_UNASKED,
    FINDING_CUDA_GRAPH_OFF,
    FINDING_KV_BELOW_CONTEXT,
    FINDING_UNIT_CHANGED,
    FINDING_PORT_TAKEN,
    FINDING_CRASH_LOOP,
    FINDING_CONFIG_DRIFT,
    FINDING_ROLE_MISMATCH,
    FINDING_REQUESTS_FAILING,
    FINDING_KV_TRANSFER_FAILING,
    FINDING_VRAM_HELD,
    FINDING_GPU_FAULT,
    FINDING_PROBE_TOO_SHORT,
    FINDING_TIME_LIMIT_TOO_SHORT,
    FINDING_COUNT,
};

enum slowdown_id {
    SLOWDOWN_QUEUE,
    SLOWDOWN_IMAGE_PULL,
    SLOWDOWN_SLOW_IMPORTS,
    SLOWDOWN_DOWNLOAD,
    SLOWDOWN_SLOW_WEIGHTS,
    SLOWDOWN_COMPILE_CACHE_MISS,
    SLOWDOWN_SLOW_COMPILE_CACHE,
    SLOWDOWN_KERNEL_JIT,
    SLOWDOWN_GRAPH_CAPTURE,
    SLOWDOWN_STRAGGLER,
    SLOWDOWN_COUNT,
};

/* NULL for PHASE_NONE. text_index goes the other way. */
extern const char *const phase_names[PHASE_COUNT];
enum phase phase_named(const char *name); /* PHASE_NONE for NULL or any other word. */
extern const char *const finding_names[FINDING_COUNT];
extern const char *const slowdown_names[SLOWDOWN_COUNT];
#endif
