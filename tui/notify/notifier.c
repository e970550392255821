#include "tui/notify/notifier.h"

#include <inttypes.h>

#include "core/base/mem.h"
#include "core/model/per_service.h"
#include "tui/notify/hook.h"

enum {
    LOOP_GAP_MS = 60000,   /* A service that stays ready this long is out of its crash loop. */
    LINK_GRACE_MS = 20000, /* A link that is back within this time is no outage. */
    STOP_GRACE_MS = 5000,  /* Nor is the stop in the middle of a restart. */
};

struct seen {
    bool is_known;
    enum state state;   /* The last that counted. */
    enum state doubted; /* Unknown or stopped, while it has not lasted long enough to count. */
    int64_t doubted_ms; /* Since when, if is_in_doubt. */
    bool is_in_doubt;
    enum state told;     /* The last that was news, or that it had at first sight. */
    uint64_t run_serial; /* Of that. */
    int64_t since_ms;    /* When it entered its state. */
    int64_t failed_ms;   /* When it was last seen failed, if `failures` is not 0. */
    int failures;        /* Those that were told of, in this crash loop. */
};

struct notifier {
    struct watch *watch;
    struct notifier_options options;
    struct hook *hook;
    struct per_service seen;
};

static bool is_failure(enum state state)
{
    return state == STATE_FAILED || state == STATE_UNHEALTHY;
}

/* Whether its manager or a wrapper began this run, and not a person. Where no manager counts
 * restarts, a run that follows a failure closely is taken for that. */
static bool is_automatic_restart(const struct seen *seen, const struct service *service,
                                 int64_t now_ms)
{
    const struct run *run = service->run;
    if (run->unit.restarts > 0 || run->invocation != run->serial)
        return true;
    bool was_ordered = is_known(service->action.at_ms) && service->action.at_ms >= seen->failed_ms;
    return !is_known(run->unit.restarts) && !was_ordered && now_ms - seen->failed_ms < LOOP_GAP_MS;
}

/* A new run in the same state is news, but for each further turn of a crash loop. A service that
 * crashes again after it was told to be ready is next told to be ready once that has lasted. */
static bool is_news(struct seen *seen, const struct service_status *status, unsigned states,
                    int64_t now_ms)
{
    enum state state = status->state;
    bool is_new_run = status->service->run->serial != seen->run_serial;
    bool has_lasted = state == STATE_READY && now_ms - seen->since_ms >= LOOP_GAP_MS;
    if (!(states >> state & 1) && state != STATE_READY)
        return false;
    if (has_lasted || (is_new_run && !is_automatic_restart(seen, status->service, now_ms)))
        seen->failures = 0;
    if (seen->failures && is_failure(state) && is_failure(seen->told) &&
        (state == seen->told || seen->failures > 1))
        return false;
    if (seen->failures > 1 && !state_is_problem(state) && state != STATE_STOPPED)
        return false;
    return state != seen->told || state != seen->state || is_new_run;
}

/* Takes the service's present state in, and gives whether that is to be told. */
static bool take_state(struct seen *seen, const struct service_status *status, unsigned states,
                       int64_t now_ms)
{
    if (status->state != seen->state)
        seen->since_ms = now_ms;
    bool news = seen->is_known && is_news(seen, status, states, now_ms);
    if (news || !seen->is_known) {
        seen->told = status->state;
        seen->run_serial = status->service->run->serial;
        seen->failures += is_failure(status->state) && states >> status->state & 1;
    }
    if (is_failure(status->state))
        seen->failed_ms = now_ms;
    seen->is_known = true;
    seen->state = status->state;
    return news && states >> status->state & 1;
}

static bool is_in_doubt(struct seen *seen, const struct service_status *status, unsigned states,
                        int64_t now_ms)
{
    enum state state = status->state;
    const struct action_record *action = &status->service->action;
    if (!seen->is_known)
        return !status->settled || state == STATE_UNKNOWN;
    if (!seen->is_in_doubt || seen->doubted != state)
        seen->doubted_ms = now_ms;
    seen->doubted = state;
    seen->is_in_doubt = state == STATE_UNKNOWN || (state == STATE_STOPPED && states >> state & 1);
    if (state == STATE_UNKNOWN)
        return !(states >> state & 1) || now_ms - seen->doubted_ms < LINK_GRACE_MS;
    return seen->is_in_doubt && (now_ms - seen->doubted_ms < STOP_GRACE_MS ||
                                 (is_known(action->at_ms) && action->stage == ACTION_RUNNING));
}

static const char *verdict_on(const struct judgement *judgement,
                              const struct service_status *status)
{
    for (size_t i = 0; i < judgement->verdict_count; i++) {
        const struct verdict *verdict = &judgement->verdicts[i];
        if (!verdict->deployment &&
            (verdict->subject == status || (verdict->group && verdict->group == status->group)))
            return verdict->text;
    }
    for (size_t i = 0; status->replica && i < judgement->verdict_count; i++)
        if (judgement->verdicts[i].deployment == status->replica->deployment)
            return judgement->verdicts[i].text;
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
        {"GROUP", service_group_name(status)},
        {"DEPLOYMENT", status->replica ? status->replica->deployment->name : NULL},
        {"ROLE", role_names[status->role]},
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
    unsigned states = notifier->options.states ? notifier->options.states : NOTIFIER_USUAL_STATES;
    for (size_t h = 0; h < judgement->host_count; h++) {
        for (size_t s = 0; s < judgement->hosts[h].service_count; s++) {
            const struct service_status *status = &judgement->hosts[h].services[s];
            struct seen *seen = per_service_get(&notifier->seen, status->service->id, sizeof *seen);
            if (is_in_doubt(seen, status, states, judgement->now_ms))
                continue;
            enum state before = seen->state == status->state ? seen->told : seen->state;
            if (take_state(seen, status, states, judgement->now_ms)) {
                if (notifier->hook)
                    run_command(notifier->hook, judgement, status, before);
                if (!worst || state_urgency(status->state) > state_urgency(worst->state))
                    worst = status;
                count++;
            }
        }
    }
    if (worst && notifier->options.announce)
        announce(notifier, worst, count);
}

static void on_event(void *context, const struct event *event)
{
    per_service_succeed(&((struct notifier *)context)->seen, event, sizeof(struct seen));
}

struct notifier *notifier_open(struct watch *watch, const struct notifier_options *options)
{
    struct notifier *notifier = mem_alloc(1, sizeof *notifier);
    notifier->watch = watch;
    notifier->options = *options;
    if (options->command)
        notifier->hook =
            hook_open(watch_loop(watch), options->command, options->warn, options->context);
    watch_listen(watch,
                 &(struct watch_listener){.changed = look, .event = on_event, .context = notifier});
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
