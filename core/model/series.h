/* A figure over time in fixed memory: when it is full, neighbours merge and the step doubles. */
#ifndef CW_MODEL_SERIES_H
#define CW_MODEL_SERIES_H
#include <stddef.h>
#include <stdint.h>

enum { SERIES_POINTS = 160 };

/* Start it as {0}. Point i is the mean from begin_ms + i * step_ms on. A fleet has tens of
 * thousands of these, so a point is packed: whole numbers to 4,095 are exact, the rest to 0.03%. */
struct series {
    int64_t begin_ms;
    int64_t step_ms;
    size_t count;
    unsigned last_weight;
    float last_mean;
    uint16_t points[SERIES_POINTS];
};

void series_add(struct series *series, int64_t at_ms, double value);
double series_at(const struct series *series, int64_t at_ms); /* NAN where nothing was seen. */
double series_peak(const struct series *series);              /* NAN if nothing was. */
#endif
