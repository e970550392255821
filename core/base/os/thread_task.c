#include "core/base/os/thread_task.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

#include "core/base/mem.h"
#include "core/base/os/handles.h"

enum { STACK_BYTES = 512 << 10 };

struct thread_task {
    thread_task_fn *work;
    thread_task_fn *done;
    void *data;
    pthread_t thread;
    uv_async_t *wake;
    pthread_mutex_t lock; /* For the two below. */
    bool finished;
    thread_task_fn *discard;
};

static void free_task(struct thread_task *task)
{
    pthread_mutex_destroy(&task->lock);
    free(task);
}

static void *run(void *argument)
{
    struct thread_task *task = argument;
    task->work(task->data);
    pthread_mutex_lock(&task->lock);
    thread_task_fn *discard = task->discard;
    task->finished = true;
    if (!discard)
        uv_async_send(task->wake);
    pthread_mutex_unlock(&task->lock);
    if (discard) {
        discard(task->data);
        free_task(task);
    }
    return NULL;
}

static void on_wake(uv_async_t *wake)
{
    struct thread_task *task = wake->data;
    if (task->done)
        task->done(task->data);
}

struct thread_task *thread_task_start(uv_loop_t *loop, thread_task_fn *work, thread_task_fn *done,
                                      void *data)
{
    struct thread_task *task = mem_alloc(1, sizeof *task);
    *task = (struct thread_task){work, done, data, .wake = mem_alloc(1, sizeof *task->wake)};
    pthread_mutex_init(&task->lock, NULL);
    uv_async_init(loop, task->wake, on_wake);
    task->wake->data = task;

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all; /* Signals are for the loop's thread. */
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&task->thread, &attributes, run, task);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (failure)
        mem_exhausted();
    return task;
}

void thread_task_join(struct thread_task *task)
{
    if (!task)
        return;
    pthread_join(task->thread, NULL);
    handle_release(task->wake);
    free_task(task);
}

void thread_task_abandon(struct thread_task *task, thread_task_fn *discard)
{
    pthread_mutex_lock(&task->lock);
    bool finished = task->finished;
    if (!finished) {
        task->discard = discard;
        handle_release(task->wake);
        pthread_detach(task->thread);
    }
    pthread_mutex_unlock(&task->lock);
    if (finished) {
        void *data = task->data;
        thread_task_join(task);
        discard(data);
    }
}
