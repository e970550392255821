#include "core/event/vocabulary.h"

#include "core/base/text.h"

const char *const phase_names[PHASE_COUNT] = {
    [PHASE_IMAGE_PULL] = "image_pull", [PHASE_INIT] = "init",
    [PHASE_LAUNCH] = "launch",         [PHASE_DOWNLOAD] = "download",
    [PHASE_DIST_INIT] = "dist_init",   [PHASE_WEIGHTS] = "weights",
    [PHASE_DRAFT] = "draft",           [PHASE_KV_CACHE] = "kv_cache",
    [PHASE_COMPILE] = "compile",       [PHASE_GRAPH_CAPTURE] = "graph_capture",
    [PHASE_WARMUP] = "warmup",         [PHASE_SERVING] = "serving",
};

enum phase phase_named(const char *name)
{
    return name ? (enum phase)(text_index(name, phase_names + 1, PHASE_COUNT - 1) + 1) : PHASE_NONE;
}

const char *const finding_names[FINDING_COUNT] = {
    [FINDING_FP8_KV_NO_SCALES] = "fp8_kv_no_scales",
    [FINDING_KV_QUANTIZED_UNASKED] = "kv_quantized_unasked",
    [FINDING_CUDA_GRAPH_OFF] = "cuda_graph_off",
    [FINDING_KV_BELOW_CONTEXT] = "kv_below_context",
    [FINDING_UNIT_CHANGED] = "unit_changed",
    [FINDING_PORT_TAKEN] = "port_taken",
    [FINDING_CRASH_LOOP] = "crash_loop",
    [FINDING_CONFIG_DRIFT] = "config_drift",
    [FINDING_ROLE_MISMATCH] = "role_mismatch",
    [FINDING_REQUESTS_FAILING] = "requests_failing",
    [FINDING_KV_TRANSFER_FAILING] = "kv_transfer_failing",
    [FINDING_VRAM_HELD] = "vram_held",
    [FINDING_GPU_FAULT] = "gpu_fault",
    [FINDING_PROBE_TOO_SHORT] = "probe_too_short",
    [FINDING_TIME_LIMIT_TOO_SHORT] = "time_limit_too_short",
};

const char *const slowdown_names[SLOWDOWN_COUNT] = {
    "queue",         "image_pull",         "slow_imports",       "download",
    "slow_weights",  "compile_cache_miss", "slow_compile_cache", "kernel_jit",
    "graph_capture", "straggler",
};
