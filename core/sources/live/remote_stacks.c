#include "core/sources/live/remote_stacks.h"

#include "core/base/mem.h"

enum { STACKS_TIMEOUT_MS = 90000 };

struct request {
    stack_text_fn *done;
    void *context;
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

static void refuse(void *state)
{
    on_done(
        state,
        &(struct remote_script_result){
            .end = COMMAND_NOT_STARTED,
            .output = "no command can be run beside its processes; `coldwatch doctor` says why"});
}

struct cancellation remote_stacks(struct remote remote, stack_text_fn *done, void *context)
{
    struct request *request = mem_alloc(1, sizeof *request);
    *request = (struct request){done, context};
    if (!remote.collector)
        return request_answer_later(remote.context->loop, refuse, request);
    return remote_script_run(remote, &(struct remote_script){
                                         .script = "stacks.sh",
                                         .settings = "",
                                         .needs_pids = true,
                                         .timeout_ms = STACKS_TIMEOUT_MS,
                                         .done = on_done,
                                         .state = request,
                                     });
}
