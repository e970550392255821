/* A start beside the like starts before it: the time left, its pace, the silence to expect. */
#ifndef CW_JUDGE_SERVICE_FORECAST_H
#define CW_JUDGE_SERVICE_FORECAST_H
#include "core/judge/service/service_analysis.h"

void forecast_start(
    struct service_analysis *analysis); /* Sets eta_ms and pace, where there is a basis. */

int64_t
forecast_bar_left(const struct service_analysis *analysis); /* By the live bar alone, or UNKNOWN. */

/* The longest that like starts were silent in the current phase, or UNKNOWN. */
int64_t forecast_usual_silence(const struct service_analysis *analysis);
#endif
