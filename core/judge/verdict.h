/* The sentence about one service in trouble, and the evidence under any verdict. */
#ifndef CW_JUDGE_VERDICT_H
#define CW_JUDGE_VERDICT_H
#include "core/judge/group/member_set.h"

/* What follows its name: "failed in weights: out of GPU memory". */
const char *verdict_predicate(const struct service_analysis *analysis);

const char *verdict_sentence(struct arena *arena, const char *text); /* With one full stop. */

/* Lists what each one shows, the verdict's subject first. */
void verdict_add_evidence(struct verdict *verdict, struct member_set set);

void verdict_blame(struct verdict *verdict, struct member_set culprits);

/* Judges a service that is in no group. False if there is nothing to say of it. */
bool verdict_for_lone(struct service_analysis *analysis, struct verdict *verdict);
#endif
