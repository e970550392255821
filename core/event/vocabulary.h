/* The words that profiles, the JSON output and stored files share. The names are a contract. */
#ifndef CW_EVENT_VOCABULARY_H
#define CW_EVENT_VOCABULARY_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum phase {
    PHASE_NONE,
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

enum cause {
    CAUSE_NONE,
    CAUSE_GPU_OOM,
    CAUSE_KV_TOO_SMALL,
    CAUSE_GPU_BUSY,
    CAUSE_HOST_OOM,
    CAUSE_PORT_IN_USE,
    CAUSE_BAD_ARGUMENT,
    CAUSE_BAD_CONFIG,
    CAUSE_MODEL_NOT_FOUND,
    CAUSE_AUTH_REQUIRED,
    CAUSE_WEIGHTS_CORRUPT,
    CAUSE_DISK_FULL,
    CAUSE_SHM_TOO_SMALL,
    CAUSE_NCCL,
    CAUSE_RENDEZVOUS,
    CAUSE_PEER_LOST,
    CAUSE_DRIVER,
    CAUSE_KERNEL_UNSUPPORTED,
    CAUSE_CUDA_ERROR,
    CAUSE_IMPORT_ERROR,
    CAUSE_COMPILE_ERROR,
    CAUSE_WATCHDOG,
    CAUSE_OTHER,
    CAUSE_COUNT,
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
    FINDING_VRAM_HELD,
    FINDING_GPU_FAULT,
    FINDING_COUNT,
};

/* NULL for PHASE_NONE and CAUSE_NONE. text_index goes the other way. */
extern const char *const phase_names[PHASE_COUNT];
extern const char *const cause_names[CAUSE_COUNT];
extern const char *const finding_names[FINDING_COUNT];
#endif
