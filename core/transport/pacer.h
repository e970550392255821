/* Spreads costly steps over time: a few per tick, so that the loop stays quick, and a few at once
 * per gate, such as one sshd, which drops connections beyond its MaxStartups. */
#ifndef CW_TRANSPORT_PACER_H
#define CW_TRANSPORT_PACER_H
#include <uv.h>

struct pacer;
struct turn;

struct turn_request {
    const char *gate;
    int64_t hold_ms; /* After this it stops counting, so that a dead host keeps nobody waiting. */
    void (*begin)(void *context);
    void *context;
};

struct pacer *pacer_new(uv_loop_t *loop, size_t gate_width);
void pacer_close(struct pacer *pacer); /* End every turn first. */

struct turn *pacer_wait(struct pacer *pacer, const struct turn_request *request);
void turn_end(struct turn *turn); /* Whether it has begun or not. Accepts NULL. */
#endif
