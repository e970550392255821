/* Whether a run that goes on serves: by its ready line, its port, its probe and its queue. */
#ifndef CW_JUDGE_SERVICE_READINESS_H
#define CW_JUDGE_SERVICE_READINESS_H
#include "core/judge/service/service_analysis.h"

void readiness_find_port_taken(struct service_analysis *analysis);

/* Whether who holds its port is not known yet, but should be in a moment. */
bool readiness_awaits_sockets(const struct service_analysis *analysis);

/* Concludes running, starting, ready or unhealthy, and says which probe is wanted. */
void readiness_judge(struct service_analysis *analysis);

/* Concludes ready, or unhealthy, for a run that has served since ready_ms. */
void readiness_accept(struct service_analysis *analysis, int64_t ready_ms);

bool readiness_is_worker(
    const struct service_analysis *analysis); /* It takes no requests itself. */
#endif
