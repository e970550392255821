#include "core/event/requests.h"

#include "core/base/mem.h"
#include "core/base/timer.h"

struct later {
    struct timer *timer;
    void (*answer)(void *state);
    void *state;
};

static void cancel(void *work)
{
    struct later *later = work;
    timer_free(later->timer);
    free(later->state);
    free(later);
}

static void on_time(void *context)
{
    struct later *later = context;
    later->answer(later->state);
    cancel(later);
}

struct cancellation request_answer_later(uv_loop_t *loop, void (*answer)(void *state), void *state)
{
    struct later *later = mem_alloc(1, sizeof *later);
    *later = (struct later){timer_new(loop, on_time, later), answer, state};
    timer_set(later->timer, 0, 0);
    return (struct cancellation){cancel, later};
}
