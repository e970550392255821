#include "tui/commands/status/waiter.h"

static void changed(struct runner *runner, void *context)
{
    waiter_changed(context, runner);
}

static void timed_out(struct runner *runner, void *context)
{
    waiter_timed_out(context, runner);
}

enum exit_code command_wait(const struct options *options, const struct profiles *profiles)
{
    struct waiter *waiter = waiter_new(options);
    enum exit_code code =
        runner_run(options, profiles,
                   &(struct task){.changed = changed, .timed_out = timed_out, .context = waiter});
    waiter_free(waiter);
    return code;
}
