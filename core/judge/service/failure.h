/* Why a run failed: the log's word beside the manager's and the kernel's. */
#ifndef CW_JUDGE_SERVICE_FAILURE_H
#define CW_JUDGE_SERVICE_FAILURE_H
#include "core/judge/service/service_analysis.h"

struct failure {
    const struct run *run;
    enum cause cause;
    const char *line; /* Of the log, at the run's cause_line, unless from_kernel. */
    bool from_kernel;
    bool unexplained; /* It logged no error of its own. */
    const char *text;
};

struct failure failure_read(struct arena *arena, const struct run *run, struct clue oom_kill,
                            struct clue port_taken);
const char *failure_advise(const struct service_analysis *analysis, const struct failure *failure);

/* Whether a cause is what a node reports when the real trouble is on another. */
bool failure_is_secondhand(enum cause cause);

bool failure_exit_is_gentle(const struct unit_state *unit); /* With 0, or by TERM or INT. */
#endif
