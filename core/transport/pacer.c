#include "core/transport/pacer.h"

#include <sys/queue.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/base/timer.h"

enum { TICK_MS = 10, TURNS_PER_TICK = 3 };

struct pacer {
    struct timer *timer;
    size_t gate_width;
    TAILQ_HEAD(, gate) gates;
    TAILQ_HEAD(, turn) waiting;
    int64_t next_tick_ms;
};

struct gate {
    TAILQ_ENTRY(gate) node;
    char *name;
    size_t turns;
    size_t passing;
};

struct turn {
    struct pacer *pacer;
    TAILQ_ENTRY(turn) node;
    struct turn_request request;
    struct gate *gate;
    struct timer *timer; /* NULL while it waits. */
    bool passing;
};

static void tick(void *context);

static void schedule(struct pacer *pacer)
{
    int64_t now = (int64_t)uv_now(timer_loop(pacer->timer));
    if (!TAILQ_EMPTY(&pacer->waiting) && !timer_is_set(pacer->timer))
        timer_call(pacer->timer, tick, pacer->next_tick_ms - now);
}

static void leave_gate(struct turn *turn)
{
    turn->gate->passing -= turn->passing;
    turn->passing = false;
    schedule(turn->pacer);
}

static void on_held_too_long(void *context)
{
    leave_gate(context);
}

static struct turn *next_turn(const struct pacer *pacer)
{
    struct turn *turn;
    TAILQ_FOREACH (turn, &pacer->waiting, node) {
        if (turn->gate->passing < pacer->gate_width)
            return turn;
    }
    return NULL;
}

static void tick(void *context)
{
    struct pacer *pacer = context;
    for (int i = 0; i < TURNS_PER_TICK; i++) {
        struct turn *turn = next_turn(pacer);
        if (!turn)
            return;
        pacer->next_tick_ms = (int64_t)uv_now(timer_loop(pacer->timer)) + TICK_MS;
        TAILQ_REMOVE(&pacer->waiting, turn, node);
        turn->passing = true;
        turn->gate->passing++;
        turn->timer = timer_new(timer_loop(pacer->timer), NULL, turn);
        timer_call(turn->timer, on_held_too_long, turn->request.hold_ms);
        turn->request.begin(turn->request.context);
    }
    schedule(pacer);
}

struct pacer *pacer_new(uv_loop_t *loop, size_t gate_width)
{
    struct pacer *pacer = mem_alloc(1, sizeof *pacer);
    pacer->timer = timer_new(loop, NULL, pacer);
    TAILQ_INIT(&pacer->gates);
    TAILQ_INIT(&pacer->waiting);
    pacer->gate_width = gate_width;
    return pacer;
}

void pacer_close(struct pacer *pacer)
{
    timer_free_then(pacer->timer, free);
}

static struct gate *find_gate(struct pacer *pacer, const char *name)
{
    struct gate *gate;
    TAILQ_FOREACH (gate, &pacer->gates, node)
        if (text_equal(gate->name, name))
            return gate;
    gate = mem_alloc(1, sizeof *gate);
    gate->name = mem_strdup(name);
    TAILQ_INSERT_TAIL(&pacer->gates, gate, node);
    return gate;
}

struct turn *pacer_wait(struct pacer *pacer, const struct turn_request *request)
{
    struct turn *turn = mem_alloc(1, sizeof *turn);
    *turn = (struct turn){pacer, .request = *request, .gate = find_gate(pacer, request->gate)};
    turn->gate->turns++;
    TAILQ_INSERT_TAIL(&pacer->waiting, turn, node);
    schedule(pacer);
    return turn;
}

void turn_end(struct turn *turn)
{
    if (!turn)
        return;
    if (!turn->timer)
        TAILQ_REMOVE(&turn->pacer->waiting, turn, node);
    leave_gate(turn);
    if (--turn->gate->turns == 0) {
        TAILQ_REMOVE(&turn->pacer->gates, turn->gate, node);
        free(turn->gate->name);
        free(turn->gate);
    }
    timer_free(turn->timer);
    free(turn);
}
