/* What is not known is never 0: an int64_t is then UNKNOWN, a double NAN, a string NULL. */
#ifndef CW_BASE_UNKNOWN_H
#define CW_BASE_UNKNOWN_H
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#define UNKNOWN INT64_MIN

enum tristate { TRI_UNKNOWN, TRI_NO, TRI_YES };

static inline bool is_known(int64_t value)
{
    return value != UNKNOWN;
}

/* to - from, never negative; UNKNOWN if either is. */
static inline int64_t span_between(int64_t from, int64_t to)
{
    if (!is_known(from) || !is_known(to))
        return UNKNOWN;
    return to > from ? to - from : 0;
}
#endif
