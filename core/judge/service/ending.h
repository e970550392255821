/* Whether a run is over, and whether that was asked for. */
#ifndef CW_JUDGE_SERVICE_ENDING_H
#define CW_JUDGE_SERVICE_ENDING_H
#include "core/judge/service/service_analysis.h"

/* Concludes stopping, stopped or failed. False if the run goes on, and nothing is concluded. */
bool ending_judge(struct service_analysis *analysis);

/* For a run that goes on, whose state is set: looks back at the failures that led to it. */
void ending_recall(struct service_analysis *analysis);

#endif
