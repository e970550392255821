#include "tui/notify/hook.h"

#include <string.h>

#include "core/base/error.h"
#include "core/base/mem.h"

enum { RUNNING_MAX = 8, QUEUED_MAX = 4096, TIME_LIMIT_S = 60 };

extern char **environ; // NOLINT(readability-redundant-declaration): macOS declares it nowhere.

struct hook_run {
    struct hook_run *next;
    struct hook *hook;
    char **variables;
    size_t variable_count;
    uv_process_t process;
    uv_timer_t deadline;
    int open_handles;
};

struct hook {
    uv_loop_t *loop;
    const char *command;
    void (*warn)(void *context, const char *text);
    void *context;
    struct hook_run *queue;
    struct hook_run **queue_end;
    size_t queued;
    struct hook_run *running[RUNNING_MAX];
    size_t run_count; /* Those not freed yet: the last one frees a closed hook. */
    bool closed;
};

static void advance(struct hook *hook);

static void complain(const struct hook *hook, const struct error *problem)
{
    if (hook->warn && !hook->closed)
        hook->warn(hook->context, problem->text);
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct hook_run *run = handle->data;
    struct hook *hook = run->hook;
    if (--run->open_handles > 0)
        return;
    mem_free_strings(run->variables, run->variable_count);
    free(run);
    if (--hook->run_count == 0 && hook->closed)
        free(hook);
}

static void release(struct hook_run *run)
{
    for (size_t i = 0; i < RUNNING_MAX; i++)
        if (run->hook->running[i] == run)
            run->hook->running[i] = NULL;
    run->open_handles = 2;
    uv_close((uv_handle_t *)&run->process, on_handle_closed);
    uv_close((uv_handle_t *)&run->deadline, on_handle_closed);
}

static void on_exit_of(uv_process_t *process, int64_t status, int signal)
{
    struct hook_run *run = process->data;
    struct error problem;
    if (signal)
        error_write(&problem, "the --on-change command was ended by signal %d (it may take %d s)",
                    signal, TIME_LIMIT_S);
    else
        error_write(&problem, "the --on-change command exited with status %d%s", (int)status,
                    status == 127 ? ": not found" : "");
    if (signal || status)
        complain(run->hook, &problem);
    release(run);
    advance(run->hook);
}

static void on_overdue(uv_timer_t *timer)
{
    const struct hook_run *run = timer->data;
    uv_kill(-run->process.pid, SIGKILL);
}

static bool is_set_by(const struct hook_run *run, const char *variable)
{
    for (size_t i = 0; i < run->variable_count; i++)
        if (strncmp(run->variables[i], variable, strcspn(run->variables[i], "=") + 1) == 0)
            return true;
    return false;
}

/* In a session of its own and with no terminal, so that it cannot write over the screen. */
static int spawn(struct hook_run *run)
{
    char **environment = NULL;
    size_t count = 0;
    for (char **variable = environ; *variable; variable++)
        if (!is_set_by(run, *variable))
            *ARRAY_PUSH(environment, count) = *variable;
    for (size_t i = 0; i < run->variable_count; i++)
        *ARRAY_PUSH(environment, count) = run->variables[i];
    *ARRAY_PUSH(environment, count) = NULL;
    char *arguments[] = {(char *)"sh", (char *)"-c", (char *)run->hook->command, NULL};
    uv_process_options_t options = {.exit_cb = on_exit_of,
                                    .file = "/bin/sh",
                                    .args = arguments,
                                    .env = environment,
                                    .flags = UV_PROCESS_DETACHED};
    int failure = uv_spawn(run->hook->loop, &run->process, &options);
    free(environment);
    return failure;
}

static void start_next(struct hook *hook, size_t slot)
{
    struct hook_run *run = hook->queue;
    hook->queue = run->next;
    if (--hook->queued == 0)
        hook->queue_end = &hook->queue;
    hook->running[slot] = run;
    uv_timer_init(hook->loop, &run->deadline);
    int failure = spawn(run);
    run->process.data = run->deadline.data = run;
    uv_timer_start(&run->deadline, on_overdue, TIME_LIMIT_S * 1000, 0);
    if (failure) {
        struct error problem;
        error_write(&problem, "cannot run the --on-change command: %s", uv_strerror(failure));
        complain(hook, &problem);
        release(run);
    }
}

static void advance(struct hook *hook)
{
    for (size_t slot = 0; slot < RUNNING_MAX; slot++)
        while (hook->queue && !hook->running[slot])
            start_next(hook, slot);
    for (size_t slot = 0; hook->closed && !hook->queue && slot < RUNNING_MAX; slot++)
        if (hook->running[slot])
            release(hook->running[slot]);
}

struct hook *hook_open(uv_loop_t *loop, const char *command,
                       void (*warn)(void *context, const char *text), void *context)
{
    struct hook *hook = mem_alloc(1, sizeof *hook);
    *hook = (struct hook){.loop = loop, .command = command, .warn = warn, .context = context};
    hook->queue_end = &hook->queue;
    return hook;
}

void hook_run(struct hook *hook, char **variables, size_t count)
{
    if (hook->queued == QUEUED_MAX) {
        struct error problem;
        error_write(&problem, "%d --on-change commands wait already: one was dropped", QUEUED_MAX);
        complain(hook, &problem);
        mem_free_strings(variables, count);
        return;
    }
    struct hook_run *run = mem_alloc(1, sizeof *run);
    *run = (struct hook_run){.hook = hook, .variables = variables, .variable_count = count};
    *hook->queue_end = run;
    hook->queue_end = &run->next;
    hook->queued++;
    hook->run_count++;
    advance(hook);
}

void hook_close(struct hook *hook)
{
    if (!hook)
        return;
    hook->closed = true;
    if (hook->run_count == 0)
        free(hook);
    else
        advance(hook);
}
