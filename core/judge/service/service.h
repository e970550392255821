/* The judgement of one service by itself, before and after its group has had its say. */
#ifndef CW_JUDGE_SERVICE_SERVICE_H
#define CW_JUDGE_SERVICE_SERVICE_H
#include "core/judge/service/service_analysis.h"

/* Concludes any state but stuck and waiting, which depend on its peers. */
void service_judge(struct service_analysis *analysis);

/* Adds checks, findings and changes, and decides whether it is settled. */
void service_finish(struct service_analysis *analysis);

/* Whether a second opinion from the host, or the first word on a service, is still waited for. */
bool service_patience_lasts(const struct host *host, int64_t now_ms);
bool service_long_patience_lasts(const struct host *host, int64_t now_ms);
#endif
