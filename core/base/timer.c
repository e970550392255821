#include "core/base/timer.h"

#include "core/base/mem.h"

struct timer {
    uv_timer_t handle;
    void (*fire)(void *context);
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
    free(handle->data);
}

void timer_free(struct timer *timer)
{
    if (timer)
        uv_close((uv_handle_t *)&timer->handle, on_closed);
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

bool timer_is_set(const struct timer *timer)
{
    return uv_is_active((const uv_handle_t *)&timer->handle);
}
