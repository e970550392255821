/* A simulated run's log: its utterances, as raw text, through the real splitter and masking. */
#ifndef CW_SOURCES_DEMO_SIM_LOG_H
#define CW_SOURCES_DEMO_SIM_LOG_H
#include "core/sources/demo/sim.h"

typedef void sim_line_fn(void *context, const struct log_line *line);

/* Gives the lines of the utterances from `first` up to `end`. */
void sim_log_read(const struct simulation *simulation, const struct sim_node *node,
                  const struct sim_run *run, size_t first, size_t end, sim_line_fn *take,
                  void *context);

/* Sends what the current run has printed since the last call. Of a long backlog it sends the head
 * and the tail, as a collector does. */
void sim_log_publish(const struct simulation *simulation, struct sim_node *node);

/* Calls done before it returns. */
void sim_log_fetch(const struct simulation *simulation, const struct sim_node *node,
                   const struct log_request *request, log_page_fn *done, void *context);
#endif
