/* This machine's wall clock. The monotonic one is uv_now. */
#ifndef CW_BASE_CLOCK_H
#define CW_BASE_CLOCK_H
#include <stdint.h>
#include <time.h>

static inline int64_t clock_wall_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
#endif
