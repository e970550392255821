#include "tui/notify/notifier.h"

#include <inttypes.h>

#include "core/base/mem.h"
#include "core/model/per_service.h"
#include "tui/notify/hook.h"

struct seen {
    enum state state; /* The last that was known; STATE_UNKNOWN before the first. */
    uint64_t run_serial;
};

struct notifier {
    struct watch *watch;
    struct notifier_options options;
    struct hook *hook;
    struct per_service seen;
};

/* A new run in the same state is news, but for each further turn of a crash loop. */
static bool is_news(const struct seen *seen, const struct service_status *status)
{
    const struct run *run = status->service->run;
    if (seen->state == STATE_UNKNOWN ||
        (status->state != STATE_READY && status->state != STATE_FAILED &&
         status->state != STATE_STUCK))
        return false;
    if (status->state != seen->state)
        return true;
    return run->serial != seen->run_serial &&
           (status->state != STATE_FAILED || run->unit.restarts <= 0);
}

static const char *verdict_on(const struct judgement *judgement,
                              const struct service_status *status)
{
    for (size_t i = 0; i < judgement->verdict_count; i++) {
        const struct verdict *verdict = &judgement->verdicts[i];
        if (verdict->subject == status || (verdict->group && verdict->group == status->group))
            return verdict->text;
    }
    return NULL;
}

static void run_command(struct hook *hook, const struct judgement *judgement,
                        const struct service_status *status, enum state before)
{
    char *elapsed =
        is_known(status->elapsed_ms) ? mem_printf("%" PRId64, status->elapsed_ms / 1000) : NULL;
    const char *const facts[][2] = {
        {"HOST", status->service->host->name},
        {"SERVICE", status->service->spec.name},
        {"GROUP", status->group ? status->group->name : NULL},
        {"ENGINE", status->engine ? status->engine->name : NULL},
        {"STATE", state_names[status->state]},
        {"PREVIOUS_STATE", state_names[before]},
        {"PHASE", phase_names[status->phase]},
        {"ELAPSED_S", elapsed},
        {"REASON", status->reason},
        {"CAUSE", cause_names[status->cause]},
        {"CAUSE_LINE", status->cause_line},
        {"ADVICE", status->advice},
        {"VERDICT", verdict_on(judgement, status)},
        {"SIMULATED", judgement->fleet->simulated ? "1" : NULL},
    };
    char **variables = mem_alloc(COUNT_OF(facts), sizeof *variables);
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        variables[i] = mem_printf("COLDWATCH_%s=%s", facts[i][0], facts[i][1] ? facts[i][1] : "");
    hook_run(hook, variables, COUNT_OF(facts));
    free(elapsed);
}

static void announce(const struct notifier *notifier, const struct service_status *worst,
                     size_t count)
{
    struct strbuf text = {0};
    strbuf_printf(&text, "%s/%s %s%s", worst->service->host->name, worst->service->spec.name,
                  worst->state == STATE_FAILED ? "" : "is ", state_names[worst->state]);
    if (count > 1)
        strbuf_printf(&text, " (and %zu more changed)", count - 1);
    if (worst->state != STATE_READY && worst->reason)
        strbuf_printf(&text, ": %s", worst->reason);
    notifier->options.announce(notifier->options.context, strbuf_text(&text),
                               worst->state == STATE_READY);
    strbuf_free(&text);
}

static void look(void *context)
{
    struct notifier *notifier = context;
    const struct judgement *judgement = watch_judgement(notifier->watch);
    const struct service_status *worst = NULL;
    size_t count = 0;
    per_service_prune(&notifier->seen, judgement->fleet, NULL);
    for (size_t h = 0; h < judgement->host_count; h++) {
        for (size_t s = 0; s < judgement->hosts[h].service_count; s++) {
            const struct service_status *status = &judgement->hosts[h].services[s];
            struct seen *seen = per_service_get(&notifier->seen, status->service->id, sizeof *seen);
            if (status->state == STATE_UNKNOWN ||
                (seen->state == STATE_UNKNOWN && !status->settled))
                continue;
            if (is_news(seen, status)) {
                if (notifier->hook)
                    run_command(notifier->hook, judgement, status, seen->state);
                if (!worst || state_urgency(status->state) > state_urgency(worst->state))
                    worst = status;
                count++;
            }
            *seen = (struct seen){status->state, status->service->run->serial};
        }
    }
    if (worst && notifier->options.announce)
        announce(notifier, worst, count);
}

struct notifier *notifier_open(struct watch *watch, const struct notifier_options *options)
{
    struct notifier *notifier = mem_alloc(1, sizeof *notifier);
    notifier->watch = watch;
    notifier->options = *options;
    if (options->command)
        notifier->hook =
            hook_open(watch_loop(watch), options->command, options->warn, options->context);
    watch_listen(watch, &(struct watch_listener){.changed = look, .context = notifier});
    return notifier;
}

void notifier_close(struct notifier *notifier)
{
    if (!notifier)
        return;
    look(notifier);
    watch_unlisten(notifier->watch, notifier);
    hook_close(notifier->hook);
    per_service_free(&notifier->seen, NULL);
    free(notifier);
}
