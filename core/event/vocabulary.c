#include "core/event/vocabulary.h"

const char *const phase_names[PHASE_COUNT] = {
    [PHASE_LAUNCH] = "launch",       [PHASE_DOWNLOAD] = "download",
    [PHASE_DIST_INIT] = "dist_init", [PHASE_WEIGHTS] = "weights",
    [PHASE_DRAFT] = "draft",         [PHASE_KV_CACHE] = "kv_cache",
    [PHASE_COMPILE] = "compile",     [PHASE_GRAPH_CAPTURE] = "graph_capture",
    [PHASE_WARMUP] = "warmup",       [PHASE_SERVING] = "serving",
};

const char *const cause_names[CAUSE_COUNT] = {
    [CAUSE_GPU_OOM] = "gpu_oom",
    [CAUSE_KV_TOO_SMALL] = "kv_too_small",
    [CAUSE_GPU_BUSY] = "gpu_busy",
    [CAUSE_HOST_OOM] = "host_oom",
    [CAUSE_PORT_IN_USE] = "port_in_use",
    [CAUSE_BAD_ARGUMENT] = "bad_argument",
    [CAUSE_BAD_CONFIG] = "bad_config",
    [CAUSE_MODEL_NOT_FOUND] = "model_not_found",
    [CAUSE_AUTH_REQUIRED] = "auth_required",
    [CAUSE_WEIGHTS_CORRUPT] = "weights_corrupt",
    [CAUSE_DISK_FULL] = "disk_full",
    [CAUSE_SHM_TOO_SMALL] = "shm_too_small",
    [CAUSE_NCCL] = "nccl",
    [CAUSE_RENDEZVOUS] = "rendezvous",
    [CAUSE_PEER_LOST] = "peer_lost",
    [CAUSE_DRIVER] = "driver",
    [CAUSE_KERNEL_UNSUPPORTED] = "kernel_unsupported",
    [CAUSE_CUDA_ERROR] = "cuda_error",
    [CAUSE_IMPORT_ERROR] = "import_error",
    [CAUSE_COMPILE_ERROR] = "compile_error",
    [CAUSE_WATCHDOG] = "watchdog",
    [CAUSE_OTHER] = "other",
};

const char *const finding_names[FINDING_COUNT] = {
    [FINDING_FP8_KV_NO_SCALES] = "fp8_kv_no_scales",
    [FINDING_KV_QUANTIZED_UNASKED] = "kv_quantized_unasked",
    [FINDING_CUDA_GRAPH_OFF] = "cuda_graph_off",
    [FINDING_KV_BELOW_CONTEXT] = "kv_below_context",
    [FINDING_UNIT_CHANGED] = "unit_changed",
    [FINDING_PORT_TAKEN] = "port_taken",
    [FINDING_CRASH_LOOP] = "crash_loop",
    [FINDING_CONFIG_DRIFT] = "config_drift",
    [FINDING_VRAM_HELD] = "vram_held",
    [FINDING_GPU_FAULT] = "gpu_fault",
};
