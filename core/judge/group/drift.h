/* Finds the members whose set-up differs from that of most of their group. */
#ifndef CW_JUDGE_GROUP_DRIFT_H
#define CW_JUDGE_GROUP_DRIFT_H
#include "core/judge/group/member_set.h"

void drift_find(struct member_set group);
bool drift_was_found(const struct service_analysis *member);
#endif
