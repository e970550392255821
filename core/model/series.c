#include "core/model/series.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

enum { FIRST_STEP_MS = 1000, LONGEST_SAMPLING_MS = 7000 };

/* A point is the float 1 + value, less its sign, three bits of exponent and twelve of fraction. */
enum { BITS_OF_ONE = 0x3f800000, DROPPED_BITS = 12, NO_POINT = UINT16_MAX };

static uint16_t pack(double value)
{
    if (isnan(value))
        return NO_POINT;
    float number = 1 + (float)(value < 0 ? 0 : value > INT32_MAX ? INT32_MAX : value);
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return (uint16_t)((bits - BITS_OF_ONE + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS);
}

static double unpack(uint16_t point)
{
    uint32_t bits = ((uint32_t)point << DROPPED_BITS) + BITS_OF_ONE;
    float number;
    memcpy(&number, &bits, sizeof number);
    return point == NO_POINT ? NAN : number - 1;
}

static void halve(struct series *series)
{
    size_t merged = (series->count + 1) / 2;
    for (size_t i = 0; i < merged; i++) {
        double left = unpack(series->points[2 * i]);
        double right = 2 * i + 1 < series->count ? unpack(series->points[2 * i + 1]) : NAN;
        series->points[i] = pack(isnan(left) ? right : isnan(right) ? left : (left + right) / 2);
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
        series->last_mean += ((float)value - series->last_mean) / (float)++series->last_weight;
        series->points[series->count - 1] = pack(series->last_mean);
        return;
    }
    /* Samples may come slower than one a step, so a few empty steps are no hole. */
    int64_t empty_steps = (int64_t)(index - series->count);
    bool is_hole = empty_steps > 1 && empty_steps * series->step_ms >= LONGEST_SAMPLING_MS;
    uint16_t filler = is_hole ? NO_POINT : pack(value);
    while (series->count < index)
        series->points[series->count++] = filler;
    series->points[series->count++] = pack(value);
    series->last_mean = (float)value;
    series->last_weight = 1;
}

double series_at(const struct series *series, int64_t at_ms)
{
    if (series->count == 0 || at_ms < series->begin_ms)
        return NAN;
    size_t index = (size_t)((at_ms - series->begin_ms) / series->step_ms);
    return index < series->count ? unpack(series->points[index]) : NAN;
}

double series_peak(const struct series *series)
{
    double peak = NAN;
    for (size_t i = 0; i < series->count; i++)
        peak = fmax(peak, unpack(series->points[i]));
    return peak;
}
