/* What follows from a run's arguments and resolved facts: its shape, its checks, what changed. */
#ifndef CW_JUDGE_SERVICE_SETTINGS_H
#define CW_JUDGE_SERVICE_SETTINGS_H
#include "core/judge/service/service_analysis.h"

const struct memo *settings_memo(const struct service *service); /* Brings it up to date. */

/* The last start before the current run that became ready, or NULL. */
const struct past_start *settings_last_good_start(const struct service *service);

/* Fills in the checks and the changes; for when the state is final. */
void settings_report(struct service_analysis *analysis);

/* A worker's log lacks much that its head's says for the whole group. */
void settings_borrow_checks(struct service_analysis *worker, const struct service_status *head);

uint64_t settings_hash(uint64_t hash, const char *text, size_t length);
#endif
