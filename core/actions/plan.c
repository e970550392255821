#include "core/actions/plan.h"

#include <string.h>

#include "core/actions/outage.h"
#include "core/actions/wording.h"
#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"

static bool check_step(const struct judgement *judgement, const struct service_status *status,
                       enum action_verb verb, struct error *error)
{
    const struct service *service = status->service;
    const struct host_status *host = judgement_host(judgement, service->id.host);
    if (!host->current)
        return error_set(error, "%s is unreachable, so nothing was changed: %s",
                         service->host->name,
                         host->error ? host->error : "it has not answered yet");
    if (!service->unit_seen)
        return error_set(error, "the state of %s/%s is not known yet, so nothing was changed",
                         service->host->name, service->spec.name);
    if (service->run->unit.activity == UNIT_UNREADABLE)
        return error_set(error, "%s/%s: %s. Nothing was changed", service->host->name,
                         service->spec.name, status->reason ? status->reason : "it cannot be read");
    const struct manager *manager = manager_of(service->spec.kind);
    struct control control = wording_control(service, verb);
    if (manager->can_control && !manager->can_control(&control, error))
        return false;
    const char *refusal = service->spec.placed.restart_refusal;
    return !refusal || error_set(error, "%s/%s was not restarted: %s", service->host->name,
                                 service->spec.name, refusal);
}

bool plan_finds_running(const struct service *service)
{
    enum unit_activity activity = service->run->unit.activity;
    return activity == UNIT_ACTIVE || activity == UNIT_STOPPING;
}

/* Appends what the action would destroy, and gives whether the user should be asked about it. */
static bool describe_loss(const struct service_status *status, struct strbuf *out)
{
    const struct serving_figures *serving = &status->serving;
    switch (status->state) {
    case STATE_FAILED:
    case STATE_STUCK:
    case STATE_STOPPED:
    case STATE_QUEUED:
        strbuf_printf(out, "is %s", state_names[status->state]);
        return false;
    case STATE_READY:
    case STATE_UNHEALTHY:
        strbuf_puts(out, status->state == STATE_READY ? "serves" : "is unhealthy");
        if (serving->running > 0 || serving->queued > 0)
            strbuf_printf(out, ": %s running and %s queued requests would be lost",
                          format_count(serving->running).text,
                          format_count(is_known(serving->queued) ? serving->queued : 0).text);
        else if (is_known(serving->running))
            strbuf_puts(out, ": its log shows no request in flight; its cache would be lost");
        else
            strbuf_puts(out, ": any requests in flight would be lost");
        return true;
    case STATE_STARTING:
    case STATE_WAITING:
        strbuf_printf(out, "is %s: %s of this start would be lost", state_names[status->state],
                      format_span(status->elapsed_ms).text);
        return true;
    default:
        strbuf_printf(out, "is %s: whatever it does would be lost", state_names[status->state]);
        return true;
    }
}

static void add_detail(struct plan *plan, char *line)
{
    *ARRAY_PUSH(plan->details, plan->detail_count) = line;
}

/* A line for each command that is sent. */
static char *commands_of(const struct plan *plan, const struct judgement *judgement, size_t index)
{
    const struct plan_step *step = &plan->steps[index];
    const struct service *service = fleet_service(judgement->fleet, step->id);
    struct strbuf lines = {0};
    if (step->together) {
        wording_commands(judgement->fleet->profiles, service, ACTION_STOP, &lines);
        strbuf_putc(&lines, '\n');
    }
    wording_commands(judgement->fleet->profiles, service,
                     step->together ? ACTION_START : plan->verb, &lines);
    strbuf_putc(&lines, '\n');
    return strbuf_take(&lines);
}

/* Neighbours with the same commands stand together, and the commands once below them. */
static void describe_steps(struct plan *plan, const struct judgement *judgement)
{
    char *commands = commands_of(plan, judgement, 0);
    for (size_t i = 0; i < plan->step_count; i++) {
        const struct service_status *status = judgement_service(judgement, plan->steps[i].id);
        struct strbuf line = {0};
        strbuf_printf(&line, "%s/%s ", status->service->host->name, status->service->spec.name);
        plan->needs_consent |= describe_loss(status, &line);
        if (plan->verb == ACTION_STOP && status->service->run->unit.is_transient) {
            strbuf_puts(&line, "; a stop removes it, so it cannot be started again");
            plan->needs_consent = true;
        }
        add_detail(plan, strbuf_take(&line));
        char *next = i + 1 < plan->step_count ? commands_of(plan, judgement, i + 1) : NULL;
        if (!text_equal(commands, next))
            for (const char *rest = commands; *rest; rest += strcspn(rest, "\n") + 1)
                add_detail(plan, mem_printf("  $ %.*s", (int)strcspn(rest, "\n"), rest));
        free(commands);
        commands = next;
    }
    free(commands);
}

/* A transient member would not outlast a stop, so each of its group gets one restart instead. */
static void form_batches(struct plan *plan, const struct judgement *judgement)
{
    size_t *members = mem_alloc(judgement->group_count, sizeof *members);
    bool *has_transient = mem_alloc(judgement->group_count, sizeof *has_transient);
    for (size_t i = 0; i < plan->step_count; i++) {
        const struct service_status *status = judgement_service(judgement, plan->steps[i].id);
        const struct group *group = status->group;
        plan->steps[i].batch = group ? (size_t)(group - judgement->groups) : 0;
        if (!group)
            continue;
        members[plan->steps[i].batch]++;
        has_transient[plan->steps[i].batch] |= status->service->run->unit.is_transient;
    }
    for (size_t i = 0; i < plan->step_count; i++) {
        struct plan_step *step = &plan->steps[i];
        step->together = plan->verb == ACTION_RESTART && !step->is_replaced &&
                         judgement_service(judgement, step->id)->group &&
                         members[step->batch] > 1 && !has_transient[step->batch];
        if (!step->together)
            step->batch = judgement->group_count + i;
    }
    free(members);
    free(has_transient);
}

static void pose_question(struct plan *plan, const struct judgement *judgement)
{
    const char *verb = verb_words[plan->verb].capital;
    const struct service_status *first = judgement_service(judgement, plan->steps[0].id);
    bool one_batch = true;
    bool any_together = false;
    for (size_t i = 0; i < plan->step_count; i++) {
        one_batch &= plan->steps[i].batch == plan->steps[0].batch ||
                     (plan->steps[i].is_replaced && first->group &&
                      judgement_service(judgement, plan->steps[i].id)->group == first->group);
        any_together |= plan->steps[i].together;
    }
    if (plan->step_count == 1)
        plan->question =
            mem_printf("%s %s/%s?", verb, first->service->host->name, first->service->spec.name);
    else if (one_batch)
        plan->question =
            mem_printf("%s %zu services of %s?", verb, plan->step_count, first->group->title);
    else
        plan->question = mem_printf("%s %zu services?", verb, plan->step_count);
    if (any_together)
        add_detail(
            plan,
            mem_strdup("A group is stopped whole, and started when its VRAM and ports are free."));
    const struct scheduler *scheduler = manager_of(first->service->spec.kind)->scheduler;
    if (scheduler && scheduler->restart_warning) {
        add_detail(plan, mem_strdup(scheduler->restart_warning));
        plan->needs_consent = true;
    }
}

static bool add_step(struct plan *plan, const struct judgement *judgement,
                     const struct service_status *status, struct error *error)
{
    const struct service *service = status->service;
    bool is_replaced = manager_of(service->spec.kind)->scheduler != NULL;
    for (size_t i = 0; is_replaced && i < plan->step_count; i++)
        if (service_id_equal(plan->steps[i].id, service->id))
            return true;
    if (!check_step(judgement, status, plan->verb, error))
        return false;
    if (plan->verb != ACTION_START || !plan_finds_running(service))
        *ARRAY_PUSH(plan->steps, plan->step_count) = (struct plan_step){
            .id = service->id, .run_serial = service->run->serial, .is_replaced = is_replaced};
    return true;
}

/* A scheduler restarts the pods of a group, or the nodes of a job, only all together. */
static bool add_peers(struct plan *plan, const struct judgement *judgement,
                      const struct service_status *status, struct error *error)
{
    const struct service_spec *spec = &status->service->spec;
    for (size_t h = 0; spec->placed.target && h < judgement->host_count; h++) {
        for (size_t s = 0; s < judgement->hosts[h].service_count; s++) {
            const struct service_status *other = &judgement->hosts[h].services[s];
            bool is_peer = text_equal(other->service->spec.placed.target, spec->placed.target) ||
                           (status->group && other->group == status->group &&
                            other->service->spec.kind == spec->kind);
            if (is_peer && !add_step(plan, judgement, other, error))
                return false;
        }
    }
    return true;
}

static bool add_steps(struct plan *plan, const struct judgement *judgement,
                      const struct service_id *ids, size_t count, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        const struct service_status *status = judgement_service(judgement, ids[i]);
        if (status && (!add_step(plan, judgement, status, error) ||
                       !add_peers(plan, judgement, status, error)))
            return false;
    }
    if (plan->step_count)
        return true;
    if (plan->verb == ACTION_START && count)
        return error_set(error, "%s already; restart instead", count > 1 ? "they run" : "it runs");
    return error_set(error, "there is no service to %s", verb_words[plan->verb].plain);
}

static struct plan *make_plan(const struct judgement *judgement, enum action_verb verb,
                              const struct service_id *ids, size_t count, struct error *error)
{
    struct plan *plan = mem_alloc(1, sizeof *plan);
    plan->verb = verb;
    if (!add_steps(plan, judgement, ids, count, error)) {
        plan_free(plan);
        return NULL;
    }
    plan->needs_consent = plan->step_count > 1;
    form_batches(plan, judgement);
    describe_steps(plan, judgement);
    pose_question(plan, judgement);
    return plan;
}

struct plan *plan_new(const struct judgement *judgement, enum action_verb verb,
                      const struct service_id *ids, size_t count, struct error *error)
{
    struct plan *plan = make_plan(judgement, verb, ids, count, error);
    struct outage outage = {0};
    if (plan && verb != ACTION_START)
        outage = outage_without(judgement, ids, count);
    if (outage.text) {
        add_detail(plan, outage.text);
        plan->rolling_helps = outage.rolling_helps && verb == ACTION_RESTART;
    }
    return plan;
}

struct plan *plan_new_rolling(const struct judgement *judgement, const struct service_id *ids,
                              size_t count, struct error *error)
{
    return make_plan(judgement, ACTION_RESTART, ids, count, error);
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    mem_free_strings(plan->details, plan->detail_count);
    free(plan->question);
    free(plan->steps);
    free(plan);
}
