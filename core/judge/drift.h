/* Finds the members whose set-up differs from that of most of their group. */
#ifndef CW_JUDGE_DRIFT_H
#define CW_JUDGE_DRIFT_H
#include "core/judge/party.h"

void drift_find(struct party group);
bool drift_was_found(const struct dossier *member);
#endif
