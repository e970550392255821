#include "tui/commands/runner.h"

#include <signal.h>
#include <stdio.h>

#include "core/base/mem.h"
#include "core/base/timer.h"
#include "tui/cli/tty_prompter.h"
#include "tui/notify/notifier.h"

/* Counted from the last host that answered, since a large fleet connects a few at a time. */
enum { ANSWER_WITHIN_MS = 35000, LEARN_WITHIN_MS = 2000 };

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP};

struct runner {
    const struct task *task;
    struct watch *watch;
    struct prompter prompter;
    uv_signal_t signals[COUNT_OF(ending_signals)];
    int caught_signal;
    int interrupts;
    bool is_delaying;
    enum exit_code code;
    bool finished;
    bool has_answers;
    size_t most_settled;
    int64_t last_settled_ms;
};

void runner_finish(struct runner *runner, enum exit_code code)
{
    runner->code = code;
    runner->finished = true;
    uv_stop(uv_default_loop());
}

static void count_answers(struct runner *runner)
{
    const struct judgement *judgement = watch_judgement(runner->watch);
    size_t settled = 0;
    for (size_t i = 0; i < judgement->host_count; i++)
        settled += judgement->hosts[i].settled;
    if (settled > runner->most_settled || tty_prompter_is_asking(runner->prompter))
        runner->last_settled_ms = judgement->now_ms;
    if (settled > runner->most_settled)
        runner->most_settled = settled;
    int64_t waited_ms = judgement->now_ms - runner->last_settled_ms;
    if (settled == judgement->host_count)
        runner->has_answers = !watch_is_learning(runner->watch) || waited_ms > LEARN_WITHIN_MS;
    else
        runner->has_answers = waited_ms > ANSWER_WITHIN_MS;
}

static void on_changed(void *context)
{
    struct runner *runner = context;
    if (!runner->has_answers)
        count_answers(runner);
    if (!runner->finished)
        runner->task->changed(runner, runner->task->context);
}

static void on_event(void *context, const struct event *event)
{
    struct runner *runner = context;
    if (!runner->finished && runner->task->event)
        runner->task->event(runner, runner->task->context, event);
}

static void on_warning(void *context, const char *text)
{
    (void)context;
    command_fail(EXIT_DONE, "%s", text);
}

static bool delays_end(struct runner *runner, bool timed_out)
{
    const struct task *task = runner->task;
    if (!runner->is_delaying && !runner->finished && task->delays_end)
        runner->is_delaying = task->delays_end(task->context, timed_out);
    return runner->is_delaying;
}

static void on_timeout(void *context)
{
    struct runner *runner = context;
    if (runner->finished || delays_end(runner, true))
        return;
    runner_finish(runner, EXIT_TIMEOUT);
    if (runner->task->timed_out)
        runner->task->timed_out(runner, runner->task->context);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct runner *runner = handle->data;
    if (runner->task->is_daemon && number == SIGTERM) {
        runner_finish(runner, EXIT_DONE);
        return;
    }
    runner->caught_signal = number;
    /* Only Ctrl-C counts twice: a closing terminal and `timeout` each send their signal twice. */
    runner->interrupts += number == SIGINT;
    if (runner->interrupts > 1 || !delays_end(runner, false))
        runner_finish(runner, EXIT_FAILED);
}

static void run_loop(struct runner *runner, const struct options *options)
{
    uv_loop_t *loop = uv_default_loop();
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
        struct sigaction inherited;
        sigaction(ending_signals[i], NULL, &inherited);
        uv_signal_init(loop, &runner->signals[i]);
        runner->signals[i].data = runner;
        if (inherited.sa_handler != SIG_IGN || ending_signals[i] != SIGHUP) /* As under nohup. */
            uv_signal_start(&runner->signals[i], on_signal, ending_signals[i]);
    }
    struct timer *timeout = timer_new(loop, on_timeout, runner);
    if (options->timeout_s > 0)
        timer_set(timeout, (int64_t)(options->timeout_s * 1000), 0);
    struct notifier *notifier = NULL;
    if (options->on_change)
        notifier = notifier_open(runner->watch, &(struct notifier_options){
                                                    .command = options->on_change,
                                                    .states = options->on_states,
                                                    .warn = on_warning,
                                                });
    runner->last_settled_ms = watch_now(runner->watch);
    watch_listen(runner->watch, &(struct watch_listener){.changed = on_changed,
                                                         .event = on_event,
                                                         .warned = on_warning,
                                                         .context = runner});
    uv_run(loop, UV_RUN_DEFAULT);

    if (runner->task->end)
        runner->task->end(runner, runner->task->context);
    notifier_close(notifier);
    timer_free(timeout);
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        uv_close((uv_handle_t *)&runner->signals[i], NULL);
}

enum exit_code runner_run(const struct options *options, const struct profiles *profiles,
                          const struct task *task)
{
    struct runner runner = {.task = task, .code = EXIT_USAGE};
    runner.prompter = tty_prompter_open(uv_default_loop());
    runner.watch = session_watch_fleet(options, profiles, runner.prompter, task->scope);
    if (runner.watch) {
        run_loop(&runner, options);
        watch_close(runner.watch);
    }
    tty_prompter_close(runner.prompter);
    session_end(NULL);
    if (runner.caught_signal) {
        /* A shell stops its own loop only if its child died of the signal. */
        fflush(stdout);
        signal(runner.caught_signal, SIG_DFL);
        raise(runner.caught_signal);
    }
    return runner.code;
}

struct watch *runner_watch(const struct runner *runner)
{
    return runner->watch;
}

struct prompter runner_prompter(const struct runner *runner)
{
    return runner->prompter;
}

bool runner_has_answers(const struct runner *runner)
{
    return runner->has_answers;
}
