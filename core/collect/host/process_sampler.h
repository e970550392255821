/* Samples the processes of every service and the host's sockets, and knows whose a process is. */
#ifndef CW_COLLECT_HOST_PROCESS_SAMPLER_H
#define CW_COLLECT_HOST_PROCESS_SAMPLER_H
#include "core/collect/watched_host.h"

struct process_sampler *process_sampler_new(struct watched_host *host);
void process_sampler_free(struct process_sampler *sampler);
void process_sampler_connect(struct process_sampler *sampler);
void process_sampler_advance(struct process_sampler *sampler);

/* Begins the next survey as soon as it can. */
void process_sampler_hurry(struct process_sampler *sampler);

/* When the last whole survey began, or UNKNOWN. */
int64_t process_sampler_taken_ms(const struct process_sampler *sampler);

/* By that survey: a service's index, or OWNER_UNKNOWN while some service hides its processes. */
int process_sampler_owner(const struct process_sampler *sampler, int64_t pid);
#endif
