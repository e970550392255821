#ifndef CW_BASE_CLAMP_H
#define CW_BASE_CLAMP_H
#include <stdint.h>

static inline int64_t clamp(int64_t value, int64_t low, int64_t high)
{
    return value < low ? low : value > high ? high : value;
}
#endif
