/* The judge's working notes on one service. Private to core/judge. */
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
    const struct memo *memo;
    struct service_status *status;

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
    const char *laggards; /* The ranks or GPUs that are behind inside the host. */
    const char *crash_loop;
};

static inline int64_t later_of(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline struct motion motion_merge(struct motion a, struct motion b)
{
    return (struct motion){later_of(a.progress_ms, b.progress_ms),
                           later_of(a.effort_ms, b.effort_ms)};
}

static inline bool analysis_is_recent(const struct service_analysis *analysis, int64_t at_ms,
                                      int64_t span_ms)
{
    return is_known(at_ms) && span_between(at_ms, analysis->now_ms) < span_ms;
}

static inline void analysis_conclude(struct service_analysis *analysis, enum state state,
                                     const char *reason)
{
    analysis->status->state = state;
    analysis->status->reason = reason;
}
#endif
