#include "core/sources/live/remote_control.h"

#include <string.h>

#include "core/actions/audit.h"
#include "core/actions/wording.h"
#include "core/base/mem.h"
#include "core/collect/shell/remote.h"
#include "core/kinds/nodes/member.h"

enum { CONTROL_TIMEOUT_MS = 180000 };

static const char *const results[] = {[CONTROL_DONE] = "accepted",
                                      [CONTROL_FAILED] = "failed",
                                      [CONTROL_UNSENT] = "failed",
                                      [CONTROL_UNCERTAIN] = "uncertain"};

struct request {
    struct remote remote;
    enum action_verb verb;
    control_fn *done;
    void *context;
    struct cancellation asked;
    char names[]; /* Of the host and then the service, which may be gone when it is cancelled. */
};

static void audit(const struct request *request, const char *result, const char *detail)
{
    struct error error;
    const struct source_context *context = request->remote.context;
    if (!audit_append(request->names, strchr(request->names, 0) + 1, request->verb, result, detail,
                      &error))
        context->warn(context->sink.context, error.text);
}

static enum control_end interpret(const struct service *service,
                                  const struct remote_script_result *result, struct strbuf *why)
{
    if (result->end == COMMAND_LOST || result->end == COMMAND_TIMED_OUT) {
        strbuf_printf(why, "%s, so the command may or may not have run; it is not sent again",
                      result->end == COMMAND_LOST ? "the link broke" : "the host did not answer");
        return CONTROL_UNCERTAIN;
    }
    if (result->end == COMMAND_EXITED && result->exit_status == 0) {
        if (manager_of(service->spec.kind)->has_own_commands && *result->output)
            strbuf_puts(why, result->output);
        return CONTROL_DONE;
    }
    if (*result->output)
        strbuf_puts(why, result->output);
    else
        strbuf_printf(why, "the command exited with status %d", result->exit_status);
    wording_missing_right(service, result->output, why);
    return result->end == COMMAND_NOT_STARTED ? CONTROL_UNSENT : CONTROL_FAILED;
}

static void on_done(void *state, const struct remote_script_result *result)
{
    const struct request *request = state;
    struct strbuf why = {0};
    enum control_end end = interpret(request->remote.service, result, &why);
    collector_check(request->remote.collector, request->remote.service->id.service);
    audit(request, results[end], why.data);
    request->done(request->context, &(struct control_result){end, why.data});
    strbuf_free(&why);
}

static void on_scheduler_answer(void *context, const struct control_result *result)
{
    struct request *request = context;
    audit(request, results[result->end], result->text);
    request->done(request->context, result);
    free(request);
}

static void cancel(void *work)
{
    struct request *request = work;
    bool is_ours = request->remote.member != NULL; /* A script frees its state. */
    audit(request, results[CONTROL_UNCERTAIN], "coldwatch did not wait for the answer");
    request->asked.cancel(request->asked.work);
    if (is_ours)
        free(request);
}

struct cancellation remote_control(struct remote remote, enum action_verb verb, control_fn *done,
                                   void *context)
{
    const struct service_spec *spec = &remote.service->spec;
    const char *host = remote.service->host->name;
    struct request *request = mem_alloc(1, sizeof *request + strlen(host) + strlen(spec->name) + 2);
    *request = (struct request){.remote = remote, .verb = verb, .done = done, .context = context};
    stpcpy(stpcpy(request->names, host) + 1, spec->name);

    struct strbuf commands = {0};
    wording_commands(remote.context->profiles, remote.service, verb, &commands);
    audit(request, "sent", commands.data);
    strbuf_free(&commands);

    if (remote.member) {
        request->asked =
            remote.member->ops->restart(remote.member->owner, on_scheduler_answer, request);
        return (struct cancellation){cancel, request};
    }
    const struct manager *manager = manager_of(spec->kind);
    struct strbuf settings = {0};
    remote_include(&settings, "");
    remote_set(&settings, "verb", verb_words[verb].plain);
    remote_set(&settings, "source", spec->source);
    remote_set(&settings, "transient", remote.service->run->unit.is_transient ? "yes" : NULL);
    manager->set_variables(collector_service(remote.collector, remote.service->id.service),
                           &settings);
    request->asked = remote_script_run(remote, &(struct remote_script){
                                                   .script = manager->control_script,
                                                   .settings = settings.data,
                                                   .needs_pids = manager->has_own_commands,
                                                   .timeout_ms = CONTROL_TIMEOUT_MS,
                                                   .done = on_done,
                                                   .state = request,
                                               });
    strbuf_free(&settings);
    return (struct cancellation){cancel, request};
}
