/* Fills in the ${names} of playbooks and faults. */
#ifndef CW_SOURCES_DEMO_SIM_TEXT_H
#define CW_SOURCES_DEMO_SIM_TEXT_H
#include "core/base/format.h"
#include "core/sources/demo/sim.h"

/* Appends the utterance's text, once for each rank that says it. */
void sim_text_expand(const struct simulation *simulation, const struct sim_node *node,
                     const struct sim_run *run, const struct utterance *utterance,
                     struct strbuf *out);

struct figure sim_text_address(size_t host);

/* How busy a serving node is, from 0 to 1. The members of a group agree. */
double sim_text_load(const struct sim_node *node, int64_t at_ms);
#endif
