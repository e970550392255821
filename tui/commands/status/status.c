#include <stdio.h>

#include "core/base/clamp.h"
#include "core/base/timer.h"
#include "tui/commands/runner.h"
#include "tui/commands/status/status_json.h"
#include "tui/commands/status/status_text.h"

/* A document holds the whole fleet, so a larger one is printed less often. */
enum { GAP_LEAST_MS = 250, GAP_MOST_MS = 1000, GAP_MS_PER_HOST = 10 };

struct status {
    const struct options *options;
    struct runner *runner;
    struct status_feed feed;
    struct timer *gap; /* Runs while another document would be too soon. */
    uint64_t printed;
};

static void print_if_changed(void *context)
{
    struct status *status = context;
    const struct judgement *judgement = watch_judgement(runner_watch(status->runner));
    uint64_t fingerprint = status_fingerprint(judgement);
    if (timer_is_set(status->gap) || fingerprint == status->printed)
        return;
    status->printed = fingerprint;
    json_print(json_status(judgement, status->options->args));
    uv_update_time(uv_default_loop());
    int64_t gap_ms = GAP_MS_PER_HOST * (int64_t)judgement->host_count;
    timer_set(status->gap, clamp(gap_ms, GAP_LEAST_MS, GAP_MOST_MS) + 1, 0);
}

static void follow(struct runner *runner, void *context)
{
    struct status *status = context;
    if (!status->gap) {
        status->runner = runner;
        status->gap = timer_new(uv_default_loop(), print_if_changed, status);
    }
    if (status->options->json)
        print_if_changed(status);
    else
        status_feed_print(&status->feed, watch_judgement(runner_watch(runner)));
    if (ferror(stdout) || command_reader_has_left())
        runner_finish(runner, EXIT_DONE);
}

static void answer_once(struct runner *runner, void *context)
{
    const struct status *status = context;
    if (!runner_has_answers(runner))
        return;
    const struct judgement *judgement = watch_judgement(runner_watch(runner));
    if (status->options->json)
        json_print(json_status(judgement, status->options->args));
    else
        status_print_all(judgement);
    runner_finish(runner, EXIT_DONE);
}

static void end(struct runner *runner, void *context)
{
    (void)runner;
    struct status *status = context;
    timer_free(status->gap);
    status_feed_clear(&status->feed);
}

enum exit_code command_status(const struct options *options, const struct profiles *profiles)
{
    struct status status = {.options = options};
    return runner_run(options, profiles,
                      &(struct task){.changed = options->follow ? follow : answer_once,
                                     .end = end,
                                     .context = &status});
}
