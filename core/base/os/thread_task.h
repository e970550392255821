/* Work that blocks, on a thread of its own. libuv's pool would not do: four lookups that hang would
 * stall all others, and the program could not exit before them. */
#ifndef CW_BASE_OS_THREAD_TASK_H
#define CW_BASE_OS_THREAD_TASK_H
#include <uv.h>

struct thread_task;

typedef void thread_task_fn(void *data);

/* `done`, which may be NULL, is called on the loop. Either way the task is then still to be ended
 * by one of the two calls below, after which `done` is not called. */
struct thread_task *thread_task_start(uv_loop_t *loop, thread_task_fn *work, thread_task_fn *done,
                                      void *data);

/* For work that is over or was told to stop. Accepts NULL. */
void thread_task_join(struct thread_task *task);

/* Does not wait, and calls discard when the work is over. */
void thread_task_abandon(struct thread_task *task, thread_task_fn *discard);
#endif
