/* Work that blocks, on a thread of its own. libuv's pool would not do: four lookups that hang would
 * stall all others, and the program could not exit before them. */
#ifndef CW_TRANSPORT_JOB_H
#define CW_TRANSPORT_JOB_H
#include <uv.h>

struct job;

typedef void job_fn(void *data);

/* `done`, which may be NULL, is called on the loop. Either way the job is then still to be ended by
 * one of the two calls below, after which `done` is not called. */
struct job *job_start(uv_loop_t *loop, job_fn *work, job_fn *done, void *data);

void job_join(struct job *job); /* For work that is over or was told to stop. Accepts NULL. */
void job_abandon(struct job *job, job_fn *discard); /* Calls discard when the work is over. */
#endif
