/* How events change one run. For core/model only. */
#ifndef CW_MODEL_RUN_H
#define CW_MODEL_RUN_H
#include "core/model/fleet.h"

struct run *run_new(const struct profiles *profiles, const struct service_spec *spec);
void run_free(struct run *run); /* Accepts NULL. */

void run_set_unit(struct run *run, const struct unit_state *unit);
void run_add_line(struct run *run, const struct log_line *line, size_t log_budget);
void run_add_gap(struct run *run, const struct log_gap *gap, size_t log_budget);
void run_set_processes(struct run *run, const struct processes_event *processes, int64_t at_ms);
void run_add_probe(struct run *run, const struct probe_event *probe, int64_t at_ms);
#endif
