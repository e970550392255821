/* The host itself: the tick that renews the shell's lease and brings clocks, RAM and network
 * counters back, and what rarely changes. */
#ifndef CW_COLLECT_HOST_VITALS_H
#define CW_COLLECT_HOST_VITALS_H
#include "core/collect/watched_host.h"

struct vitals_sampler *vitals_sampler_new(struct watched_host *host);
void vitals_sampler_free(struct vitals_sampler *vitals);

/* The shell's first words. Says whether the host has booted since the last ones. */
bool vitals_take_hello(struct vitals_sampler *vitals, char *text);

void vitals_ask(struct vitals_sampler *vitals);
void vitals_ask_steady(struct vitals_sampler *vitals); /* For the ticks of STEADY_ROUND_S. */

/* Sets the clock, counts the tick, marks the watched processes that have gone, and fills sample.
 * False for a tick that is to be ignored. */
bool vitals_take_tick(struct vitals_sampler *vitals, char *text, struct host_sample *sample);

void vitals_advance(struct vitals_sampler *vitals);
void vitals_set_driver(struct vitals_sampler *vitals, const char *driver);
#endif
