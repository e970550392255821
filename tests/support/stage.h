/* Hosts with one service each, whose events go through the real model to the real judge. */
#ifndef CW_TESTS_SUPPORT_STAGE_H
#define CW_TESTS_SUPPORT_STAGE_H
#include "core/judge/judge.h"

enum { STAGE_GPUS = 4, STAGE_LISTS = 4 };

/* What its processes do, per second. */
struct labour {
    int64_t cpu_percent;
    int64_t page_faults;
    int64_t resident_kib;
    int64_t read_bytes;
    int64_t written_bytes;
    int64_t vram_mib;
    int64_t net_bytes;
    int compilers;
};

/* Tests set these fields at will; each second of stage_pass sends them. */
struct actor {
    struct stage *stage;
    struct service_id id;
    int rank;
    int nodes;
    struct labour labour;
    char process_state;
    bool hidden; /* No process can be seen. */
    bool mute;   /* The host sends nothing. */
    struct unit_state unit;
    struct host_info info;
    struct gpu_sample gpus[STAGE_GPUS];
    struct gpu_process gpu_processes[STAGE_LISTS];
    size_t gpu_process_count;
    struct socket_sample sockets[STAGE_LISTS];
    size_t socket_count;

    struct process_sample process;
    int64_t net_bytes;
    int runs;
    char run_id[16];
};

struct stage {
    struct profiles *profiles;
    struct fleet *fleet;
    struct judgement *judgement;
    struct judge_cache cache;
    struct actor **actors;
    size_t actor_count;
    int64_t now_ms;
    int64_t step_ms;
    int64_t position;
};

int stage_setup(void **state); /* For cmocka: *state is the stage. */
int stage_teardown(void **state);
void stage_reset(struct stage *stage);
#define stage_test(name) cmocka_unit_test_setup_teardown(name, stage_setup, stage_teardown)

/* A connected host, gpu01 and so on, with the stopped unit "llm". */
struct actor *stage_add(struct stage *stage, struct service_spec spec);

/* As many hosts, on which SGLang has begun to start as one deployment. */
struct actor **stage_add_group(struct stage *stage, int nodes, struct service_spec spec);

void stage_pass(struct stage *stage, int64_t seconds);
const struct judgement *stage_judge(struct stage *stage);
const struct verdict *stage_verdict(struct stage *stage); /* The worst; there must be one. */

void actor_send(struct actor *actor, struct event event);
void actor_link(struct actor *actor, enum link_state state);
void actor_send_unit(struct actor *actor, enum unit_activity activity);
void actor_launch(struct actor *actor, const char *command_line); /* A new run. */
void actor_exit(struct actor *actor, enum unit_activity activity, int64_t status, int64_t signal);
__attribute__((format(printf, 2, 3))) void actor_log(struct actor *actor, const char *format, ...);
void actor_kernel(struct actor *actor, const char *text);
void actor_probe(struct actor *actor, enum probe_mode mode, enum probe_outcome outcome);
void actor_load_gpus(struct actor *actor, int64_t utilization, int64_t power_w);
void actor_listen(struct actor *actor, int owner);
const struct service_status *actor_status(struct actor *actor);
const char *actor_finding(struct actor *actor, enum finding_id id); /* Its text, or NULL. */

/* The markers of an SGLang start, in order. */
enum cue {
    CUE_DIST_BEGIN,
    CUE_DIST_END,
    CUE_WEIGHTS_BEGIN,
    CUE_WEIGHTS_END,
    CUE_POOL,
    CUE_CAPTURE_BEGIN,
    CUE_CAPTURE_END,
    CUE_WARMUP,
    CUE_READY,
};

void actor_start_sglang(struct actor *actor, const char *more_args); /* Up to its server_args. */
void actor_play(struct actor *actor, enum cue first, enum cue last);
void actor_crash(struct actor *actor, const char *exception); /* Only in its log. */
#endif
