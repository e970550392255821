/* How an engine starts, as a list of steps, and what it prints. Texts are raw output with ${names}
 * in it, which sim_text.c fills in. */
#ifndef CW_SOURCES_DEMO_PLAYBOOK_H
#define CW_SOURCES_DEMO_PLAYBOOK_H
#include "core/event/vocabulary.h"

enum speaker { EVERY_NODE, HEAD_NODE, WORKER_NODE, EVERY_RANK, MANAGER };

/* What a rank does; its counters, its GPU's load and its stack follow from that. */
enum work {
    WORK_NONE,
    WORK_IMPORT,
    WORK_CONNECT,
    WORK_READ, /* Lasts as long as the model takes to load. */
    WORK_ALLOCATE,
    WORK_COMPILE,
    WORK_CAPTURE,
    WORK_SERVE,
    WORK_WAIT,    /* For its peers, asleep. */
    WORK_SPIN,    /* For its peers, in an NCCL collective. */
    WORK_BLOCKED, /* In a read that does not return. */
    WORK_COUNT,
};

/* What the GPUs hold by the end of a step. */
enum vram { VRAM_SAME, VRAM_CONTEXT, VRAM_WEIGHTS, VRAM_CACHE, VRAM_GRAPHS };

struct step {
    enum phase phase;
    enum speaker speaker;
    const char *text;  /* Printed as the step begins; may be NULL. */
    enum work barrier; /* If set, it begins once all ranks have come; they wait in this way. */
    enum work work;
    int seconds;
    enum vram vram;
    const char *bar; /* Printed for each of bar_total items, or for each shard. */
    int bar_total;
    bool listens; /* The HTTP port opens. */
};

struct playbook {
    const char *command_line;
    const char *rank_title; /* With the rank's number after it. */
    int port;
    const struct step *steps; /* The last is in PHASE_SERVING. */
    const char *statistics;
    int statistics_period_ms;
    const char *stopping;
    const char *peer_lost;
    const char *cascade; /* Follows any fatal error. */
    int crash_signal;    /* 0: it exits with status 1. */
};

extern const struct playbook playbook_sglang;
extern const struct playbook playbook_vllm;
extern const struct playbook playbook_router;

/* Prefixes and the beginnings of tracebacks, for the texts of faults too. */
#define SITE_PACKAGES "  File \"/opt/llm/venv/lib/python3.12/site-packages/"
#define SGLANG_MAIN "[${date} ${time}] "
#define SGLANG_RANK "[${date} ${time} TP${rank}] "
#define SGLANG_TRACEBACK                                                                           \
    SGLANG_RANK "Scheduler hit an exception: Traceback (most recent call last):\n" SITE_PACKAGES   \
                "sglang/srt/managers/scheduler.py\", line 3130, in run_scheduler_process\n"        \
                "    scheduler = Scheduler(\n"
#define VLLM_LOG(level, file) level " ${day} ${time} [" file "] "
#define VLLM_FRONT "\033[0;36m(APIServer pid=${pid})\033[0;0m "
#define VLLM_CORE "\033[0;36m(EngineCore_DP0 pid=${core_pid})\033[0;0m "
#define VLLM_RANK "\033[0;36m(Worker_TP${rank} pid=${rank_pid})\033[0;0m "
#define VLLM_ERROR VLLM_RANK VLLM_LOG("ERROR", "multiproc_executor.py:750")
#define VLLM_TRACEBACK                                                                             \
    VLLM_ERROR "WorkerProc hit an exception.\n" VLLM_ERROR                                         \
               "Traceback (most recent call last):\n" VLLM_ERROR SITE_PACKAGES                     \
               "vllm/v1/executor/multiproc_executor.py\", line 722, in worker_main\n"
#endif
