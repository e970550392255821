/* A libuv timer that owns its handle, so that whoever uses it can be freed at once. */
#ifndef CW_BASE_TIMER_H
#define CW_BASE_TIMER_H
#include <stdbool.h>
#include <uv.h>

struct timer;

/* fire may be NULL where timer_call gives it. */
struct timer *timer_new(uv_loop_t *loop, void (*fire)(void *context), void *context);
void timer_free(struct timer *timer); /* Accepts NULL; also from within fire. */

/* The same, and calls release with its context once no callback of the loop is on the stack. */
void timer_free_then(struct timer *timer, void (*release)(void *context));

/* Replaces any earlier setting. With a repeat_ms of 0 it fires once. */
void timer_set(struct timer *timer, int64_t after_ms, int64_t repeat_ms);
void timer_call(struct timer *timer, void (*fire)(void *context), int64_t after_ms); /* Once. */
void timer_stop(struct timer *timer);
bool timer_is_set(const struct timer *timer);
uv_loop_t *timer_loop(const struct timer *timer);
#endif
