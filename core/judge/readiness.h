/* Whether a run that goes on serves: by its ready line, its port, its probe and its queue. */
#ifndef CW_JUDGE_READINESS_H
#define CW_JUDGE_READINESS_H
#include "core/judge/dossier.h"

void readiness_find_port_taken(struct dossier *dossier);

/* Whether who holds its port is not known yet, but should be in a moment. */
bool readiness_awaits_sockets(const struct dossier *dossier);

/* Concludes running, starting, ready or unhealthy, and says which probe is wanted. */
void readiness_judge(struct dossier *dossier);

/* Concludes ready, or unhealthy, for a run that has served since ready_ms. */
void readiness_accept(struct dossier *dossier, int64_t ready_ms);

bool readiness_is_worker(const struct dossier *dossier); /* It takes no requests itself. */
#endif
