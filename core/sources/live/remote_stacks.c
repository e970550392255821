#include "core/sources/live/remote_stacks.h"

#include "core/base/mem.h"
#include "core/base/timer.h"
#include <stdlib.h>

enum { STACKS_TIMEOUT_MS = 90000 };

struct request {
    stack_text_fn *done;
    void *context;
    struct timer *refusal;
};

static void on_done(void *state, const struct remote_script_result *result)
{
    const struct request *request = state;
    struct stack_text stacks = {.text = result->output};
    if (result->end == COMMAND_NOT_STARTED)
        stacks = (struct stack_text){.error = result->output};
    else if (result->end != COMMAND_EXITED)
        stacks.error = "the dump was cut short, as the host did not answer";
    request->done(request->context, &stacks);
}

static void drop_refusal(void *work)
{
    timer_free(((struct request *)work)->refusal);
    free(work);
}

static void refuse(void *context)
{
    struct request request = *(struct request *)context;
    drop_refusal(context);
    request.done(
        request.context,
        &(struct stack_text){
            .error = "no command can be run beside its processes; `coldwatch doctor` says why"});
}

struct cancellation remote_stacks(struct remote remote, stack_text_fn *done, void *context)
{
    struct request *request = mem_alloc(1, sizeof *request);
    *request = (struct request){done, context, NULL};
    if (!remote.collector) {
        request->refusal = timer_new(remote.context->loop, refuse, request);
        timer_set(request->refusal, 0, 0);
        return (struct cancellation){drop_refusal, request};
    }
    return remote_script_run(remote, &(struct remote_script){
                                         .script = "stacks.sh",
                                         .settings = "",
                                         .needs_pids = true,
                                         .timeout_ms = STACKS_TIMEOUT_MS,
                                         .done = on_done,
                                         .state = request,
                                     });
}
