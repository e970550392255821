/* A run's signs of life outside its log, from samples of its processes, its GPUs and the network.
 */
#ifndef CW_MODEL_ACTIVITY_H
#define CW_MODEL_ACTIVITY_H
#include "core/event/event.h"

struct activity;

struct activity *activity_new(void);
void activity_free(struct activity *activity); /* Accepts NULL. */

/* Takes every event about the run's host, and those about its own service, while it is the current
 * run of service number `service`; also EVENT_CLOCK. Ignores the kinds that it has no use for. */
void activity_observe(struct activity *activity, size_t service, const struct event *event);
#endif
