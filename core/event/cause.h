/* The kinds of failure. A new kind is one row here, and its advice in a shared profile. */
#ifndef CW_EVENT_CAUSE_H
#define CW_EVENT_CAUSE_H
#include <stdbool.h>

/* Of two errors in one log, the one of the higher rank is the root cause. */
enum cause_rank {
    CAUSE_RANK_NONE,
    CAUSE_RANK_LAST_RESORT, /* It says that the run ended, but not why. */
    CAUSE_RANK_FOLLOWER,    /* It says that another process ended first. */
    CAUSE_RANK_GENERAL,     /* It has many possible reasons, and another line may name one. */
    CAUSE_RANK_SPECIFIC,
};

/* The constant, the name, then the fields of struct cause_kind. The names are a contract.
 * The kinds from IMAGE_PULL on are a scheduler's, and the judge knows them by that place. */
#define CAUSE_KINDS(KIND)                                                                          \
    KIND(GPU_OOM, "gpu_oom", SPECIFIC, false, "out of GPU memory")                                 \
    KIND(KV_TOO_SMALL, "kv_too_small", SPECIFIC, false, "no room for the KV cache")                \
    KIND(GPU_BUSY, "gpu_busy", SPECIFIC, false, "a GPU is in use")                                 \
    KIND(HOST_OOM, "host_oom", SPECIFIC, false, "out of host memory")                              \
    KIND(PORT_IN_USE, "port_in_use", SPECIFIC, false, "its port is in use")                        \
    KIND(BAD_ARGUMENT, "bad_argument", SPECIFIC, false, "a bad argument")                          \
    KIND(BAD_CONFIG, "bad_config", SPECIFIC, false, "a bad configuration")                         \
    KIND(MODEL_NOT_FOUND, "model_not_found", SPECIFIC, false, "model not found")                   \
    KIND(AUTH_REQUIRED, "auth_required", SPECIFIC, false, "the model needs a login")               \
    KIND(WEIGHTS_CORRUPT, "weights_corrupt", SPECIFIC, false, "corrupt weights")                   \
    KIND(DISK_FULL, "disk_full", SPECIFIC, false, "a disk is full")                                \
    KIND(SHM_TOO_SMALL, "shm_too_small", SPECIFIC, false, "/dev/shm is too small")                 \
    KIND(NCCL, "nccl", GENERAL, true, "an NCCL error")                                             \
    KIND(RENDEZVOUS, "rendezvous", GENERAL, true, "the nodes did not meet")                        \
    KIND(PEER_LOST, "peer_lost", FOLLOWER, true, "lost a peer")                                    \
    KIND(DRIVER, "driver", SPECIFIC, false, "a GPU driver error")                                  \
    KIND(KERNEL_UNSUPPORTED, "kernel_unsupported", SPECIFIC, false, "no kernel for this GPU")      \
    KIND(CUDA_ERROR, "cuda_error", SPECIFIC, false, "a CUDA error")                                \
    KIND(IMPORT_ERROR, "import_error", SPECIFIC, false, "an import failed")                        \
    KIND(COMPILE_ERROR, "compile_error", SPECIFIC, false, "a compile failed")                      \
    KIND(WATCHDOG, "watchdog", GENERAL, true, "a watchdog timed out")                              \
    KIND(MODEL_UNSUPPORTED, "model_unsupported", SPECIFIC, false, "an unknown model architecture") \
    KIND(TOKENIZER, "tokenizer", SPECIFIC, false, "the tokenizer does not load")                   \
    KIND(TOO_FEW_GPUS, "too_few_gpus", SPECIFIC, false, "too few GPUs")                            \
    KIND(DEVICE_ERROR, "device_error", SPECIFIC, false, "an accelerator error")                    \
    KIND(RDMA, "rdma", SPECIFIC, false, "an RDMA error")                                           \
    KIND(NETWORK, "network", SPECIFIC, false, "a network request failed")                          \
    KIND(FILE_ACCESS, "file_access", SPECIFIC, false, "a path cannot be used")                     \
    KIND(OS_LIMIT, "os_limit", SPECIFIC, false, "a process limit was hit")                         \
    KIND(START_TIMEOUT, "start_timeout", LAST_RESORT, true, "the start timed out")                 \
    KIND(NATIVE_CRASH, "native_crash", GENERAL, false, "a crash in native code")                   \
    KIND(WORKER_DIED, "worker_died", LAST_RESORT, false, "a worker died")                          \
    KIND(IMAGE_PULL, "image_pull", SPECIFIC, false, "its image cannot be pulled")                  \
    KIND(PROBE_KILLED, "probe_killed", SPECIFIC, false, "a probe killed it")                       \
    KIND(EVICTED, "evicted", SPECIFIC, false, "evicted")                                           \
    KIND(PREEMPTED, "preempted", SPECIFIC, false, "preempted")                                     \
    KIND(TIME_LIMIT, "time_limit", SPECIFIC, false, "its time limit passed")                       \
    KIND(NODE_LOST, "node_lost", SPECIFIC, false, "its node was lost")                             \
    KIND(OTHER, "other", GENERAL, false, NULL)

enum cause {
    CAUSE_NONE,
#define CONSTANT(id, name, rank, is_fallout, words) CAUSE_##id,
    CAUSE_KINDS(CONSTANT)
#undef CONSTANT
        CAUSE_COUNT,
};

struct cause_kind {
    enum cause_rank rank;
    bool is_fallout;   /* A node reports it when the real trouble is on another. */
    const char *words; /* For a sentence. NULL where only the line itself can say it. */
};

/* Both are empty at CAUSE_NONE. text_index finds a name. */
extern const char *const cause_names[CAUSE_COUNT];
extern const struct cause_kind cause_kinds[CAUSE_COUNT];

/* These kinds do not say what went wrong, so a stop or a peer's failure may be behind them. */
static inline bool cause_is_unnamed(enum cause cause)
{
    return cause == CAUSE_OTHER || cause == CAUSE_WORKER_DIED || cause == CAUSE_NATIVE_CRASH;
}
#endif
