#include "core/base/timer.h"

#include "core/base/mem.h"

struct timer {
    uv_timer_t handle;
    void (*fire)(void *context);
    void (*release)(void *context);
    void *context;
};

struct timer *timer_new(uv_loop_t *loop, void (*fire)(void *context), void *context)
{
    struct timer *timer = mem_alloc(1, sizeof *timer);
    uv_timer_init(loop, &timer->handle);
    timer->handle.data = timer;
    timer->fire = fire;
    timer->context = context;
    return timer;
}

static void on_closed(uv_handle_t *handle)
{
    struct timer *timer = handle->data;
    if (timer->release)
        timer->release(timer->context);
    free(timer);
}

void timer_free(struct timer *timer)
{
    if (timer)
        uv_close((uv_handle_t *)&timer->handle, on_closed);
}

void timer_free_then(struct timer *timer, void (*release)(void *context))
{
    timer->release = release;
    timer_free(timer);
}

static void on_due(uv_timer_t *handle)
{
    const struct timer *timer = handle->data;
    timer->fire(timer->context);
}

void timer_set(struct timer *timer, int64_t after_ms, int64_t repeat_ms)
{
    uv_timer_start(&timer->handle, on_due, after_ms > 0 ? (uint64_t)after_ms : 0,
                   (uint64_t)repeat_ms);
}

void timer_call(struct timer *timer, void (*fire)(void *context), int64_t after_ms)
{
    timer->fire = fire;
    timer_set(timer, after_ms, 0);
}

void timer_stop(struct timer *timer)
{
    uv_timer_stop(&timer->handle);
}

bool timer_is_set(const struct timer *timer)
{
    return uv_is_active((const uv_handle_t *)&timer->handle);
}

uv_loop_t *timer_loop(const struct timer *timer)
{
    return timer->handle.loop;
}
