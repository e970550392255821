/* Stands in for a collector: tells the sink what has changed on simulated hosts. */
#ifndef CW_SOURCES_DEMO_SIM_WATCH_H
#define CW_SOURCES_DEMO_SIM_WATCH_H
#include "core/sources/demo/sim.h"

void sim_watch_declare(const struct simulation *simulation, const struct sim_node *node);
void sim_watch_tick(struct simulation *simulation, struct sim_node *node);

/* Sends each node's last good start, once. It is read from the log of a start that went well. */
void sim_watch_send_history(const struct simulation *simulation, struct sim_deployment *deployment);
#endif
