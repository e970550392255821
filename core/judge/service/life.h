/* Whether a start is alive, in plain words, and whether it has been still for too long. */
#ifndef CW_JUDGE_SERVICE_LIFE_H
#define CW_JUDGE_SERVICE_LIFE_H
#include "core/judge/service/service_analysis.h"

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

/* Its processes have been seen, or have not been looked for yet. */
bool life_can_be_sampled(const struct service_analysis *analysis);
#endif
