/* What can be measured on a simulated host. GPUs are described in nvidia-smi's words and read by
 * the real parser. */
#ifndef CW_SOURCES_DEMO_SIM_SAMPLES_H
#define CW_SOURCES_DEMO_SIM_SAMPLES_H
#include "core/sources/demo/sim.h"

void sim_samples_send_info(const struct simulation *simulation, const struct sim_node *node);

/* Memory, network and GPUs; with `inspect` also processes, who holds VRAM, and sockets. */
void sim_samples_send(struct simulation *simulation, struct sim_node *node, bool inspect);

/* Appends what `py-spy dump` would print for each rank. */
void sim_samples_stacks(const struct sim_node *node, struct strbuf *out);
#endif
