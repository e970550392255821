/* Model + now -> states, checks, time left and verdicts. No I/O, no clock, and no memory of its
 * own: the same model at the same moment gets the same judgement. */
#ifndef CW_JUDGE_JUDGE_H
#define CW_JUDGE_JUDGE_H
#include "core/engines/run/slowdowns.h"
#include "core/engines/settings/checks.h"
#include "core/model/fleet.h"
#include "core/model/per_service.h"

enum state {
    STATE_UNKNOWN,
    STATE_STOPPED,
    STATE_RUNNING,
    STATE_STARTING,
    STATE_WAITING,
    STATE_STUCK,
    STATE_READY,
    STATE_UNHEALTHY,
    STATE_FAILED,
    STATE_STOPPING,
    STATE_QUEUED,
    STATE_COUNT,
};
extern const char *const state_names[STATE_COUNT];

struct finding {
    enum finding_id id;
    const char *text;
    const char *evidence; /* May be NULL. */
};

/* A string is NULL, and a figure UNKNOWN or NAN, where there is nothing to say. */
struct service_status {
    const struct service *service;
    const struct engine *engine;
    const char *model;             /* Its short name: "Qwen3-8B". */
    const struct group *group;     /* NULL for a lone service. */
    const struct replica *replica; /* NULL if it does not count, or is an idle Ray node. */
    enum role role;
    int64_t node_rank;
    int64_t node_count;
    bool counts;  /* False for a discovered service that is stopped. */
    bool settled; /* All that a first look can tell has arrived, or never will. */

    enum state state;
    const char *reason; /* In plain words: "quiet 3m10s, working: reads 1.2 GB/s". */
    enum phase phase;
    bool phase_done;
    double progress;
    bool quiet;
    int64_t elapsed_ms; /* Since the run began; until its end, if it is over. */
    int64_t silent_ms;  /* Of the log. */
    int64_t still_ms;   /* Of everything, and only as far as it was observed. */
    int64_t eta_ms;
    int64_t ready_after_ms; /* How long this run took to become ready. */
    int64_t restarts;       /* Automatic ones, since the last start by hand. */
    const char *pace;       /* "3x its usual" */
    const int *behind_ranks;
    size_t behind_count;
    uint64_t gpus; /* Bit i: host->gpus[i] is this service's. 0 if that cannot be told. */

    enum cause cause;
    const char *cause_line;
    const struct run *cause_run; /* With cause_position, where in the log that line is. */
    int64_t cause_position;
    const char *advice;
    /* Set if its manager began this run because the one before it failed: how that one did. */
    const char *last_failure;
    const char *comeback; /* For a day after that: "crashed and came back 2h ago: ...". */

    /* The request that would tell something now: PROBE_HEALTH, PROBE_COMPLETION or PROBE_NONE. */
    enum probe_mode probe_wanted;

    struct serving_figures serving; /* Current ones: an idle engine shows 0, not its last line. */
    const struct check *checks;
    size_t check_count;
    const struct finding *findings;
    size_t finding_count;
    const char *const *changes; /* Since the last good start: "context_length 32768 -> 65536". */
    size_t change_count;
    const struct slowdown *slowdowns; /* The costliest first. */
    size_t slowdown_count;
    const struct past_start *previous_start; /* The last good one before this run. */
};

struct host_status {
    int64_t judged_ms; /* In a large fleet, up to four seconds before the judgement's now_ms. */
    const struct host *host;
    bool current; /* Its link is up and it was heard lately. If not, show none of its figures. */
    bool gpus_current;
    bool settled;          /* As for a service, with its GPUs and all its services. */
    bool is_only_login;    /* It is current, and has no service but the jobs that it tells of. */
    const char *error;     /* Why it is not current. */
    const char *gpu_error; /* Also when nvidia-smi has stopped answering. */
    const struct service_status *services; /* As many as the host has, in its order. */
    size_t service_count;
};

#define SAVED_GROUP_NAME "this run" /* Saved logs that are read together are a named group. */

struct group {
    const char *name;  /* The fleet file's, or else the address at which its members meet. */
    const char *title; /* For people, and for @TITLE: the fleet file's, or "Qwen3-8B-on-gpu01". */
    const struct service_status *const *members; /* By node rank. */
    size_t member_count;
};

/* What must start together: a group, or a lone service. */
struct replica {
    const struct deployment *deployment;
    enum role role;
    const char *name; /* "gpu04", "gpu04/llm" if that host has several, or its group's name. */
    const struct group *group;                   /* NULL for a lone service. */
    const struct service_status *const *members; /* By node rank. */
    size_t member_count;
    const struct service_status *head; /* Takes the requests; else the first member. */
    enum state state;
    bool serves;
    int64_t in_flight; /* Requests running or queued, by its log; UNKNOWN if that does not say. */
};

/* The replicas that stand in for each other. The figures are their sums, or NAN or UNKNOWN. */
struct role_status {
    const struct replica *replicas; /* In the order of the fleet. */
    size_t replica_count;
    size_t serving_count;
    double tokens_per_s;
    int64_t queued;
};

/* Every replica is in one, so a server that stands alone is a deployment of one replica. */
struct deployment {
    const char *name;
    bool is_declared; /* The fleet file names it, as a deployment or as a group. */
    bool is_group;    /* It has the name of a `group` whose members were told apart. */
    struct role_status roles[ROLE_COUNT]; /* A role that it lacks has no replicas. */
    const struct replica *replicas;       /* Of all roles, in the order of the roles. */
    size_t replica_count;
    bool serves; /* Each role that it has serves. */
};

/* One for each group, each deployment of several replicas, and each lone service in trouble. */
struct verdict {
    const struct deployment *deployment;  /* Set if it is about a whole deployment. */
    const struct group *group;            /* NULL for a lone service. */
    const struct service_status *subject; /* The culprit if any, else the service to look at. */
    enum state state;
    bool trouble;     /* Somebody should look. */
    const char *text; /* Whole: it begins with the name of what it is about. */
    const struct host *const *culprits;
    size_t culprit_count;
    const char *const *evidence;
    size_t evidence_count;
};

struct fleet_tally {
    size_t gpus;          /* Of the hosts that are current. */
    size_t down;          /* Hosts. */
    size_t connecting;    /* Hosts. */
    size_t services;      /* That count. */
    size_t failed_checks; /* Those of them that have one. */
};

/* Borrows from the model: good until the next event is applied. */
struct judgement {
    const struct fleet *fleet;
    uint64_t serial; /* Tells apart those of one cache, and is 0 with none. A recheck keeps it. */
    int64_t now_ms;
    const struct host_status *hosts;
    size_t host_count;
    const struct group *groups;
    size_t group_count;
    const struct deployment *deployments;
    size_t deployment_count;
    const struct verdict *verdicts; /* The worst first. */
    size_t verdict_count;
    const char *clock_caveat;         /* A sentence, if the times of saved logs do not compare. */
    size_t state_counts[STATE_COUNT]; /* Of the services that count. */
    struct fleet_tally tally;
};

/* Saves time for a caller that judges one fleet again and again. Start it as {0}. */
struct judge_cache {
    struct per_service memos;
    uint64_t serial;
    bool allows_rechecks; /* See judgement_recheck. */
};
void judge_cache_clear(struct judge_cache *cache);

struct judgement *judge(const struct fleet *fleet, int64_t now_ms);
/* The same judgement. It also borrows from the cache, until that is next used or cleared. */
struct judgement *judge_cached(const struct fleet *fleet, int64_t now_ms,
                               struct judge_cache *cache);
void judgement_free(struct judgement *judgement); /* Accepts NULL. Safe after any event. */

/* Instead of judging all again, a caller may tell the judgement of each event that the model takes,
 * and have it recheck the groups on those hosts, and on the hosts that it has not checked for a
 * second. While both give true, it is good again and has their newest figures. After a false, it
 * can only be freed. */
bool judgement_note_event(struct judgement *judgement, const struct event *event);
void judgement_note_host(struct judgement *judgement, size_t host_id); /* As if it had an event. */
bool judgement_recheck(struct judgement *judgement, int64_t now_ms);
void judgement_add_up(struct judgement *judgement); /* Then this renews the deployments' sums. */

/* NULL if there is none with that id. */
const struct host_status *judgement_host(const struct judgement *judgement, size_t host_id);
const struct service_status *judgement_service(const struct judgement *judgement,
                                               struct service_id id);

/* The fleet file's `group`, or else the group that it was found to be in; or NULL. */
const char *service_group_name(const struct service_status *status);
const struct check *status_failed_check(const struct service_status *status); /* Or NULL. */

/* How badly a state needs the user, for sorting: 0 for ready. */
int state_urgency(enum state state);
bool state_is_problem(enum state state); /* failed, stuck, unhealthy, unknown */
#endif
