#include "core/base/clock.h"

#include <time.h>

static int64_t read_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t clock_wall_ms(void)
{
    return read_us(CLOCK_REALTIME) / 1000;
}

/* Only on Linux does libuv's clock stand still in sleep. */
static int64_t slept_ms(void)
{
#ifdef __linux__
    for (;;) {
        int64_t awake_us = read_us(CLOCK_MONOTONIC);
        int64_t booted_us = read_us(CLOCK_BOOTTIME);
        /* Rounded, so that it does not flicker with the moment of reading. */
        if (read_us(CLOCK_MONOTONIC) - awake_us < 100)
            return (booted_us - awake_us + 250000) / 500000 * 500;
    }
#else
    return 0;
#endif
}

int64_t clock_now_ms(const uv_loop_t *loop)
{
    return (int64_t)uv_now(loop) + slept_ms();
}
