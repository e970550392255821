#include "core/model/series.h"

#include <math.h>

enum { FIRST_STEP_MS = 1000 };

static void halve(struct series *series)
{
    size_t merged = (series->count + 1) / 2;
    for (size_t i = 0; i < merged; i++) {
        float left = series->points[2 * i];
        float right = 2 * i + 1 < series->count ? series->points[2 * i + 1] : NAN;
        series->points[i] = isnan(left) ? right : isnan(right) ? left : (left + right) / 2;
    }
    series->count = merged;
    series->step_ms *= 2;
}

void series_add(struct series *series, int64_t at_ms, double value)
{
    if (series->count == 0) {
        series->begin_ms = at_ms;
        series->step_ms = FIRST_STEP_MS;
    }
    if (isnan(value) || at_ms < series->begin_ms)
        return;
    while ((at_ms - series->begin_ms) / series->step_ms >= SERIES_POINTS)
        halve(series);
    size_t index = (size_t)((at_ms - series->begin_ms) / series->step_ms);
    if (index < series->count) {
        float *last = &series->points[series->count - 1];
        *last += ((float)value - *last) / (float)++series->last_weight;
        return;
    }
    /* Samples come a little slower than one a step, so a single empty step is no hole. */
    float filler = index == series->count + 1 ? (float)value : NAN;
    while (series->count < index)
        series->points[series->count++] = filler;
    series->points[series->count++] = (float)value;
    series->last_weight = 1;
}

double series_at(const struct series *series, int64_t at_ms)
{
    if (series->count == 0 || at_ms < series->begin_ms)
        return NAN;
    size_t index = (size_t)((at_ms - series->begin_ms) / series->step_ms);
    return index < series->count ? series->points[index] : NAN;
}
