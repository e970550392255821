/* What the demo shows, as data: deployments, and what goes wrong in them. */
#ifndef CW_SOURCES_DEMO_SCENARIO_H
#define CW_SOURCES_DEMO_SCENARIO_H
#include "core/event/spec.h"
#include "core/sources/demo/playbook.h"

enum { SIM_NODES_MAX = 4, SIM_EXPECT_MAX = 3, ALL_NODES = -1 };

struct sim_model {
    const char *path;
    const char *architecture;
    int shards;
    int load_seconds;
    int weights_percent; /* Of each GPU. */
    int context;
    int kv_tokens;
    int tokens_per_s;
    bool fp8_kv; /* Its checkpoint turns `auto` into fp8. */
};

struct sim_hardware {
    const char *gpu_name;
    int gpu_count; /* At most 8. */
    int vram_mib;
    int power_limit_w;
    int ram_gib;
};

enum fault_kind {
    FAULT_HANG,
    FAULT_SLOW,
    FAULT_CRASH,
    FAULT_RESTART,
    FAULT_UNREACHABLE,
    FAULT_STOPPED,  /* It is never started. */
    FAULT_FIREWALL, /* It never reaches the rendezvous. */
};

struct fault {
    enum fault_kind kind;
    int node;         /* Or ALL_NODES. */
    enum phase phase; /* It strikes this far into the phase's main work, */
    int percent;
    int at_s;      /* or, while serving, at this time. */
    bool one_rank; /* A hang of the rank on `gpu` alone. */
    int gpu;
    enum work work; /* How a hung rank looks. */
    const char *log;
    const char *kernel;
    bool loses_gpu;
    bool oom_killed;
    const char *scheduler_says; /* Why it is queued, or why it was killed. */
    enum cause scheduler_cause;
};

/* How one node differs from the others, in ways that no restart changes. */
struct oddity {
    int node;
    int context;
    int mtu;
    const char *driver;
    const char *environment;
    int skew_s; /* Of its clock. */
    int zone_hours;
    const char *old_kernel_line; /* From hours before this run. */
    int held_gpu;                /* Another process holds held_mib of it, */
    int held_mib;
    bool port_held; /* or the HTTP port. */
};

struct deployment_plan {
    const char *hosts[SIM_NODES_MAX];
    int absent_nodes; /* Counted in nnodes, but on no host that is watched. */
    const char *service;
    enum service_kind kind;
    const char *group;
    const char *tag;
    const char *expect[SIM_EXPECT_MAX][2];
    const struct playbook *playbook;
    const struct sim_model *model;
    const struct sim_hardware *hardware;
    int age_s; /* At time 0. */
    enum role role;
    int page_size;        /* 0 means 1. */
    const char *traffic;  /* What it prints while it serves, in place of its statistics. */
    const char *routing;  /* A router's mode, with its workers. */
    int previous_context; /* If the last good start had another. */
    bool restarts_itself;
    int limit_s;                 /* Of a pod's probe, or of a job. */
    const struct fault *fault;   /* In the first run. */
    const struct fault *relapse; /* In each later one: what a restart does not cure. */
    struct oddity oddity;
};

struct scenario {
    const char *name;
    const char *summary;
    const struct deployment_plan *plans; /* Ends with one that has no service. */
};

extern const struct scenario scenarios[];
extern const size_t scenario_count;

/* The healthy deployment with this number, for a fleet that is larger than its scenario. Only the
 * number of its hosts counts, which is at most max_nodes; the caller names them. */
struct deployment_plan scenario_filler(size_t number, size_t max_nodes);
#endif
