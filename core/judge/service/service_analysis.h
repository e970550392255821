/* The analysis of one service, and the steps that fill it in. Private to core/judge. */
#ifndef CW_JUDGE_SERVICE_SERVICE_ANALYSIS_H
#define CW_JUDGE_SERVICE_SERVICE_ANALYSIS_H
#include "core/judge/arena.h"
#include "core/judge/judge.h"

enum { SECOND_MS = 1000, MINUTE_MS = 60 * SECOND_MS };

/* When something last happened. UNKNOWN is the far past, so the later of two is their maximum. */
struct motion {
    int64_t progress_ms;
    int64_t effort_ms; /* What may be work, or a hang that looks like it. */
};

/* Something found on the host: a clause to follow its name, and the line that shows it. */
struct clue {
    const char *text; /* NULL if there is no such thing. */
    const char *evidence;
};

/* The ranks of its group that one node takes: its node rank, or else some data-parallel ranks. */
struct rank_range {
    int64_t first;
    int64_t count;
    int64_t total; /* 0 if the ranks are not known, or are all on this node. */
    bool data_parallel;
};

/* What follows from a run's hundreds of settings. It is cached until they change. */
struct memo {
    uint64_t inputs; /* A hash of all that the rest was made from; 0 while it is empty. */
    int64_t node_rank;
    int64_t node_count;
    struct rank_range ranks;
    int64_t local_ranks; /* How many ranks it runs on its host. */
    bool pipelined;      /* Its ranks hold different layers, so their VRAM differs by nature. */
    const char *rendezvous;
    const char *engine_version;
    enum role role;     /* These two are those of an earlier run until this one states its own. */
    char *served_model; /* The name by which clients ask for it. */
    int port;           /* 0 unless the fleet file or the run states it. */
    bool args_dumped;   /* They are from its log, not just its flags. */
    uint64_t args_hash;
    unsigned like_starts; /* Bit i: past_starts[i] is a good start of the same model. */
    unsigned same_starts; /* Those of them with no setting changed. */
    char **changes;
    size_t change_count;

    uint64_t check_inputs;
    struct check *checks;

    uint64_t drift_inputs;
    char *drift; /* How its arguments differ from those of its peers. */
    uint64_t slowdown_inputs;
    struct slowdowns slowdowns;
};

struct service_analysis {
    struct arena *arena;
    int64_t now_ms;
    const struct fleet *fleet;
    const struct host *host;
    const struct host_status *host_status;
    const struct service *service;
    const struct run *run;
    const struct summary *summary;
    const struct vitals *vitals;
    struct memo *memo;
    size_t member_index; /* Within its group. */
    struct service_status *status;
    struct service_analysis *ray_server; /* Of a Ray node: the server whose ranks it holds. */
    bool is_told_apart;      /* Its `group` holds several replicas, so it names their deployment. */
    const char *ray_cluster; /* Of that server: the name of their group. */

    bool starting; /* It runs and has not been ready, so its motion decides its state. */
    bool ending;   /* It has just ended, and its last lines may be on their way. */
    bool moving;   /* It made progress just now. */
    bool working;  /* Something outside the log shows progress or effort just now. */
    bool unseen;   /* Its processes cannot be seen. */
    bool ranks_up; /* A worker that has said all it will say, and needs only its head. */
    struct motion motion;
    int64_t ready_ms; /* UNKNOWN unless it has been. */
    int64_t failed_ms;
    bool died_silently;

    struct clue gpu_fault;
    bool gpu_dead; /* The fault is one that no run survives. */
    const char *gpu_remedy;
    struct clue oom_kill;
    struct clue kernel_note; /* Worth showing beside a failure, but no verdict of its own. */
    struct clue vram_held;
    struct clue port_taken;
    struct clue drift;
    struct clue requests_failing;
    struct clue transfers_failing;
    const char *laggards; /* The ranks or GPUs that are behind inside the host. */
    const char *crash_loop;
    int64_t late_ms; /* How much longer than its peers it took for its weights. */
};

static inline int64_t later_of(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline bool ranks_overlap(struct rank_range a, struct rank_range b)
{
    return a.count && b.count && a.first < b.first + b.count && b.first < a.first + a.count;
}

static inline struct motion motion_merge(struct motion a, struct motion b)
{
    return (struct motion){later_of(a.progress_ms, b.progress_ms),
                           later_of(a.effort_ms, b.effort_ms)};
}

static inline bool analysis_is_recent(const struct service_analysis *analysis, int64_t at_ms,
                                      int64_t span_ms)
{
    return !analysis->run->unit.is_saved && is_known(at_ms) &&
           span_between(at_ms, analysis->now_ms) < span_ms;
}

static inline void analysis_conclude(struct service_analysis *analysis, enum state state,
                                     const char *reason)
{
    analysis->status->state = state;
    analysis->status->reason = reason;
}

/* service.c: the judgement of one service by itself, before and after that of its group. */
/* Concludes any state but stuck and waiting, which depend on its peers. */
void service_judge(struct service_analysis *analysis);

/* Adds checks, findings and changes, and decides whether it is settled. */
void service_finish(struct service_analysis *analysis);
void service_add_finding(struct service_analysis *analysis, struct finding finding); /* After it. */

/* Whether a second opinion from the host, or the first word on a service, is still waited for. */
bool service_patience_lasts(const struct host *host, int64_t now_ms);
bool service_long_patience_lasts(const struct host *host, int64_t now_ms);

/* ending.c: whether a run is over, and whether that was asked for. */
/* Concludes stopping, stopped or failed. False if the run goes on, and nothing is concluded. */
bool ending_judge(struct service_analysis *analysis);

/* For a run that goes on, whose state is set: looks back at the failures that led to it. */
void ending_recall(struct service_analysis *analysis);
bool ending_was_stop(const struct run *run); /* For a run that is over: it was asked to end. */

/* For a stopped run: whether it is known to have ended by itself. By itself that is no failure,
 * but ending_fail_unasked makes it one for a member whose group went on. */
bool ending_was_unasked(const struct service_analysis *analysis);
void ending_fail_unasked(struct service_analysis *analysis);

/* When a run was asked to stop, failed or ended, whichever came first; INT64_MAX if it goes on. */
int64_t ending_began_at(const struct run *run);

/* failure.c: why a run failed: by its log, its manager and the kernel. */
struct failure {
    const struct run *run;
    enum cause cause;
    const char *line; /* Of the log, at the run's cause_line, unless from_kernel. */
    bool from_kernel;
    bool killed;      /* Its log reports a SIGKILL, and nothing says by whom. */
    bool unexplained; /* It logged no error of its own. */
    const char *text;
};

struct failure failure_read(const struct service_analysis *analysis, const struct run *run,
                            struct clue oom_kill, struct clue port_taken);
const char *failure_advise(const struct service_analysis *analysis, const struct failure *failure);

/* Whether a cause is what a node reports when the real trouble is on another. */
bool failure_is_secondhand(enum cause cause);

bool failure_exit_is_gentle(const struct unit_state *unit); /* With 0, or by TERM or INT. */

/* readiness.c: whether a run that goes on serves: by its ready line, its port, its probe and its
 * queue. */
void readiness_find_port_taken(struct service_analysis *analysis);

/* Whether who holds its port is not known yet, but should be in a moment. */
bool readiness_awaits_sockets(const struct service_analysis *analysis);

/* Concludes running, starting, ready or unhealthy, and says which probe is wanted. */
void readiness_judge(struct service_analysis *analysis);

/* Concludes ready, or unhealthy, for a run that has served since ready_ms. */
void readiness_accept(struct service_analysis *analysis, int64_t ready_ms);

/* Whether it takes no requests itself. */
bool readiness_is_worker(const struct service_analysis *analysis);

/* scheduled.c: what only a pod or a job knows. */

bool scheduled_is_placed(const struct service_analysis *analysis); /* A scheduler runs it. */
bool scheduled_is_held(const struct service_analysis *analysis); /* Its engine has yet to be run. */
/* If it is held, concludes queued or starting. */
bool scheduled_judge_held(struct service_analysis *analysis);
/* Whether a probe or a time limit will kill it before it is likely to be ready. */
struct finding scheduled_check_limit(const struct service_analysis *analysis);

/* requests.c: finds failing responses and KV transfers. Gives the reason if nearly all fail. */
const char *requests_judge(struct service_analysis *analysis);

/* life.c: whether a start is alive, in plain words, and whether it has been still for too long. */
/* How long nothing may happen before it is worth a word. */
int64_t life_quiet_after(const struct service_analysis *analysis);

void life_measure(struct service_analysis *analysis); /* Only its motion. */

/* Takes the run as starting: measures its motion, and says what it does. */
void life_assess(struct service_analysis *analysis);

/* Whether it was watched for its whole allowance since the motion, which may be its peers' too. */
bool life_is_overdue(const struct service_analysis *analysis, struct motion motion);

/* Whether its processes have long been suspended, or blocked in the kernel. A rank that only waits
 * for a peer is neither. */
bool life_is_frozen(const struct service_analysis *analysis);
bool life_is_blocked(const struct service_analysis *analysis);

void life_conclude_stuck(struct service_analysis *analysis);

const char *life_step(const struct service_analysis *analysis);  /* "shard 41/64", or NULL. */
const char *life_place(const struct service_analysis *analysis); /* "weights, shard 41/64" */
const char *
life_symptoms(const struct service_analysis *analysis); /* "no reads, 2 processes in D state" */
const char *life_phase_name(const struct service_analysis *analysis);

/* When its ranks had met the others, after which nobody can join; or UNKNOWN. */
int64_t analysis_joined_at(const struct service_analysis *member);
/* Its processes have been seen, or have not been looked for yet. */
bool life_can_be_sampled(const struct service_analysis *analysis);

/* saved.c: the words for a saved log. Those of the first and the last are NULL if untrue. */
const char *saved_describe_nothing(const struct service_analysis *analysis);
bool saved_has_error(const struct service_analysis *analysis); /* Though it shows no engine. */
const char *saved_describe_start(const struct service_analysis *analysis);
void saved_finish(struct service_analysis *analysis);
const char *saved_describe_loop(const struct service_analysis *analysis);
/* Puts the failures of several saved logs on one clock. Gives what to say of that, or NULL. */
const char *saved_align_clocks(struct service_analysis *nodes, size_t count);

/* forecast.c: a start beside the like starts before it: the time left, its pace, the silence to
 * expect. */
void forecast_start(struct service_analysis *analysis); /* Sets eta_ms and pace, if it can. */
int64_t
forecast_bar_left(const struct service_analysis *analysis); /* By the live bar alone, or UNKNOWN. */

/* The longest that like starts were silent in the current phase, or UNKNOWN. */
int64_t forecast_usual_silence(const struct service_analysis *analysis);

/* start_costs.c: where a start's time went. */
/* Its own work in a phase, without the wait for its peers; UNKNOWN if that was not timed. */
int64_t start_costs_time_in(const struct service_analysis *analysis, enum phase phase);
void start_costs_report(struct service_analysis *analysis);

/* host_checks.c: expectations of its environment and its host. It leaves any other alone. */
void host_checks_evaluate(const struct service_analysis *analysis, struct check *check);

/* hardware.c: what a host's GPUs and kernel say about one run. */
/* Finds its GPUs, their faults, what the kernel logged during the run, and others' VRAM. */
void hardware_examine(struct service_analysis *analysis);

/* Finds the ranks that are behind inside the host: by the log, or else by their VRAM. */
void hardware_find_laggards(struct service_analysis *analysis);

int64_t
hardware_vram_per_gpu(const struct service_analysis *analysis); /* The mean in MiB, or UNKNOWN. */

/* settings.c: what follows from a run's arguments and resolved facts: its shape, its checks, what
 * changed. */
struct memo *settings_memo(struct per_service *memos, const struct service *service); /* Current. */
void settings_clear_memo(void *record);

/* The last start before the current run that became ready, or NULL. */
const struct past_start *settings_last_good_start(const struct service *service);

/* Fills in the checks and the changes; for when the state is final. */
void settings_report(struct service_analysis *analysis);

/* A worker's log lacks much that its head's says for the whole group. */
void settings_borrow_checks(struct service_analysis *worker, const struct service_status *head);

/* "Qwen3-8B" for Qwen/Qwen3-8B, /srv/Qwen3-8B/, Qwen3-8B.gguf or a snapshot in the hub's cache. */
const char *settings_short_model_name(struct arena *arena, const char *model);
uint64_t settings_hash(uint64_t hash, const char *text, size_t length);
#endif
