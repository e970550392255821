/* A libuv timer that owns its handle, so that whoever uses it can be freed at once. */
#ifndef CW_BASE_TIMER_H
#define CW_BASE_TIMER_H
#include <stdbool.h>
#include <uv.h>

struct timer;

struct timer *timer_new(uv_loop_t *loop, void (*fire)(void *context), void *context);
void timer_free(struct timer *timer); /* Accepts NULL; also from within fire. */

/* Replaces any earlier setting. With a repeat_ms of 0 it fires once. */
void timer_set(struct timer *timer, int64_t after_ms, int64_t repeat_ms);
bool timer_is_set(const struct timer *timer);
#endif
