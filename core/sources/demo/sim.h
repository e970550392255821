/* The state of a simulated fleet, shared by the files of this folder. */
#ifndef CW_SOURCES_DEMO_SIM_H
#define CW_SOURCES_DEMO_SIM_H
#include "core/sources/demo/demo.h"
#include "core/sources/demo/scenario.h"

enum { SIM_TICK_MS = 250, SIM_RENDEZVOUS_PORT = 29500, SIM_OTHER_PID = 2718 };

/* Something that a run printed, kept short: its text is made whenever it is read. */
struct utterance {
    const char *text;
    enum speaker speaker;
    unsigned gpus; /* Bit i: the rank on GPU i says it. */
    int64_t at_ms;
    int64_t took_ms; /* Since the phase began. */
    int vram_mib;
    int done; /* Of a bar. */
    int total;
};

struct sim_run {
    int number; /* From 1; 0 if there has been none. */
    char id[33];
    int pid;
    int64_t started_ms;
    int64_t ended_ms;
    struct utterance *said;
    size_t said_count;
    /* Statistics are a function of time, so hours of them cost nothing. In the log they come after
     * the first said_before_ready utterances. */
    size_t said_before_ready;
    int64_t ready_ms;
    int64_t hung_ms;
    int64_t serving_end_ms;
    int lost_peer;
};

struct sim_counters {
    int64_t cpu_ms;
    int64_t page_faults;
    int64_t resident_kib;
    int64_t read_bytes;
    int64_t written_bytes;
};

/* Where a run stands. Each begins it anew. */
struct sim_progress {
    const struct fault *fault; /* That has yet to strike, or that lasts. */
    const struct step *step;
    bool at_barrier; /* Before `step`. */
    int64_t worked_ms;
    int64_t phase_began_ms;
    int bar_done;
    int session; /* Shared by those who met at the rendezvous; 0 before it. */
    bool listening;
    int vram_mib;
    int step_vram_mib; /* As the step began. */
    unsigned hung_gpus;
    enum work hung_work;
    int hung_vram_mib;
    int64_t peer_lost_ms; /* When it will notice. */
    int64_t exit_ms;      /* When it will end, once it is stopping or has crashed. */
    bool crashed;
    bool oom_killed;
    struct sim_counters working; /* Of each rank that is not hung, */
    struct sim_counters hung;    /* and of each that is. */
};

/* One host, with its one service. */
struct sim_node {
    struct sim_deployment *deployment;
    char name[16];
    size_t host;
    int rank;
    struct oddity oddity; /* Zeroed unless it is the odd one. */
    enum unit_activity activity;
    int64_t restarts;
    int64_t start_ms; /* When its next run will begin. */
    struct sim_run run;
    struct sim_run previous_run;
    struct sim_progress progress;
    unsigned lost_gpus;
    bool unreachable;
    struct utterance kernel; /* Not sent yet, if it has a text. */

    /* What has been sent. */
    bool link_is_up;
    int told_run;
    enum unit_activity told_activity;
    size_t told_utterances;
    int64_t sampled_ms;
    int64_t inspected_ms;
    int64_t network_bytes;
    int64_t rdma_bytes;
};

struct sim_deployment {
    struct deployment_plan plan;
    struct sim_node *nodes;
    size_t node_count;
    bool filler;
    int sessions;
    int64_t attach_ms; /* Watched from then on; what came before is its backlog. */
    bool history_wanted;
    bool history_sent;
};

struct simulation {
    const struct profiles *profiles;
    struct event_sink sink;
    int64_t wall_ms;       /* At time 0. */
    int64_t now_ms;        /* Of the last tick. */
    size_t declared_count; /* Of the nodes. */
    size_t due_count;      /* Of the deployments: those that this tick plays, */
    size_t played_count;   /* and those that it has. */
    struct strbuf csv;     /* Kept, to spare each sample its growth. */
    struct sim_deployment **deployments;
    size_t deployment_count;
    size_t scripted_count;   /* The first of them; the fillers follow. */
    struct sim_node **nodes; /* By host. */
    size_t node_count;
};

static inline bool sim_is_running(const struct sim_node *node)
{
    return node->activity == UNIT_ACTIVE || node->activity == UNIT_STOPPING;
}

static inline bool sim_is_serving(const struct sim_node *node)
{
    return node->activity == UNIT_ACTIVE && node->progress.step->phase == PHASE_SERVING;
}

static inline bool sim_is_firewalled(const struct sim_node *node)
{
    return node->progress.fault && node->progress.fault->kind == FAULT_FIREWALL;
}

static inline int sim_gpu_count(const struct sim_node *node)
{
    return node->deployment->plan.hardware->gpu_count;
}

static inline int sim_node_count(const struct sim_deployment *deployment)
{
    return (int)deployment->node_count + deployment->plan.absent_nodes;
}

static inline int sim_global_rank(const struct sim_node *node, int gpu)
{
    return node->rank * sim_gpu_count(node) + gpu;
}

static inline int sim_rank_pid(const struct sim_run *run, int gpu)
{
    return run->pid + 260 + gpu;
}

/* Of a GPU's PCI address. */
static inline unsigned sim_bus(int gpu)
{
    return 0x16U + 0x11U * (unsigned)gpu;
}

static inline void sim_send(const struct simulation *simulation, const struct sim_node *node,
                            struct event event)
{
    event.at_ms = simulation->now_ms;
    event.id.host = node->host;
    event_send(simulation->sink, &event);
}
#endif
