#include "core/transport/pacer.h"

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/base/timer.h"
#include "core/transport/list.h"

enum { TICK_MS = 10, TURNS_PER_TICK = 3 };

struct pacer {
    struct timer *timer;
    size_t gate_width;
    struct list gates;
    struct list waiting;
    int64_t next_tick_ms;
};

struct gate {
    struct list_node node;
    char *name;
    size_t turns;
    size_t passing;
};

struct turn {
    struct pacer *pacer;
    struct list_node node;
    struct turn_request request;
    struct gate *gate;
    struct timer *timer; /* NULL while it waits. */
    bool passing;
};

static void tick(void *context);

static void schedule(struct pacer *pacer)
{
    int64_t now = (int64_t)uv_now(timer_loop(pacer->timer));
    if (pacer->waiting.first && !timer_is_set(pacer->timer))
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
    for (struct list_node *node = pacer->waiting.first; node; node = node->next) {
        struct turn *turn = node->item;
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
        list_remove(&pacer->waiting, &turn->node);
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
    pacer->gate_width = gate_width;
    return pacer;
}

void pacer_close(struct pacer *pacer)
{
    timer_free_then(pacer->timer, free);
}

static struct gate *find_gate(struct pacer *pacer, const char *name)
{
    for (struct list_node *node = pacer->gates.first; node; node = node->next)
        if (text_equal(((struct gate *)node->item)->name, name))
            return node->item;
    struct gate *gate = mem_alloc(1, sizeof *gate);
    gate->name = mem_strdup(name);
    list_append(&pacer->gates, &gate->node, gate);
    return gate;
}

struct turn *pacer_wait(struct pacer *pacer, const struct turn_request *request)
{
    struct turn *turn = mem_alloc(1, sizeof *turn);
    *turn = (struct turn){pacer, .request = *request, .gate = find_gate(pacer, request->gate)};
    turn->gate->turns++;
    list_append(&pacer->waiting, &turn->node, turn);
    schedule(pacer);
    return turn;
}

void turn_end(struct turn *turn)
{
    if (!turn)
        return;
    if (!turn->timer)
        list_remove(&turn->pacer->waiting, &turn->node);
    leave_gate(turn);
    if (--turn->gate->turns == 0) {
        list_remove(&turn->pacer->gates, &turn->gate->node);
        free(turn->gate->name);
        free(turn->gate);
    }
    timer_free(turn->timer);
    free(turn);
}
