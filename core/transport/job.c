#include "core/transport/job.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

#include "core/base/mem.h"
#include "core/transport/handles.h"

enum { STACK_BYTES = 512 << 10 };

struct job {
    job_fn *work;
    job_fn *done;
    void *data;
    pthread_t thread;
    uv_async_t *wake;
    pthread_mutex_t lock; /* For the two below. */
    bool finished;
    job_fn *discard;
};

static void free_job(struct job *job)
{
    pthread_mutex_destroy(&job->lock);
    free(job);
}

static void *run(void *argument)
{
    struct job *job = argument;
    job->work(job->data);
    pthread_mutex_lock(&job->lock);
    job_fn *discard = job->discard;
    job->finished = true;
    if (!discard)
        uv_async_send(job->wake);
    pthread_mutex_unlock(&job->lock);
    if (discard) {
        discard(job->data);
        free_job(job);
    }
    return NULL;
}

static void on_wake(uv_async_t *wake)
{
    struct job *job = wake->data;
    if (job->done)
        job->done(job->data);
}

struct job *job_start(uv_loop_t *loop, job_fn *work, job_fn *done, void *data)
{
    struct job *job = mem_alloc(1, sizeof *job);
    *job = (struct job){work, done, data, .wake = mem_alloc(1, sizeof *job->wake)};
    pthread_mutex_init(&job->lock, NULL);
    uv_async_init(loop, job->wake, on_wake);
    job->wake->data = job;

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all; /* Signals are for the loop's thread. */
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&job->thread, &attributes, run, job);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (failure)
        mem_exhausted();
    return job;
}

void job_join(struct job *job)
{
    if (!job)
        return;
    pthread_join(job->thread, NULL);
    handle_release(job->wake);
    free_job(job);
}

void job_abandon(struct job *job, job_fn *discard)
{
    pthread_mutex_lock(&job->lock);
    bool finished = job->finished;
    if (!finished) {
        job->discard = discard;
        handle_release(job->wake);
        pthread_detach(job->thread);
    }
    pthread_mutex_unlock(&job->lock);
    if (finished) {
        void *data = job->data;
        job_join(job);
        discard(data);
    }
}
