/* This machine's clocks. */
#ifndef CW_BASE_CLOCK_H
#define CW_BASE_CLOCK_H
#include <stdint.h>
#include <uv.h>

int64_t clock_wall_ms(void);

/* The local timeline: uv_now, plus the time that this machine has slept, as hosts ran on then. */
int64_t clock_now_ms(const uv_loop_t *loop);
#endif
