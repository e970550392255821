#include "core/actions/action.h"

#include <unistd.h>

#include "core/actions/step.h"
#include "core/actions/unfinished.h"
#include "core/actions/wording.h"
#include "core/base/mem.h"
#include "core/base/timer.h"

enum { FOLLOW_EVERY_MS = 50, FREE_WITHIN_MS = 15000 };

struct action {
    struct prompt prompt; /* First, so that an answer finds its action. */
    struct watch *watch;
    struct action_listener listener;
    struct timer *timer;
    struct step *steps; /* Those of a batch are neighbours. */
    size_t step_count;
    struct batch {
        struct step *steps;
        size_t count;
    } asked; /* The batch whose question is open, if any. */
    struct strbuf question;
    bool is_unasked;
    int note; /* From unfinished_note, or -1. */
};

static size_t count_in(struct batch batch, enum step_stage stage)
{
    size_t count = 0;
    for (size_t i = 0; i < batch.count; i++)
        count += batch.steps[i].stage == stage;
    return count;
}

static void leave_stopped(struct batch batch, const char *why)
{
    char *outcome = mem_printf("stopped, and not started again: %s", why);
    for (size_t i = 0; i < batch.count; i++)
        if (batch.steps[i].stage == STEP_PARKED)
            step_finish(&batch.steps[i], false, outcome);
    free(outcome);
}

static void start_all(struct batch batch)
{
    for (size_t i = 0; i < batch.count; i++)
        if (batch.steps[i].stage == STEP_PARKED && step_service(&batch.steps[i]))
            step_send(&batch.steps[i], ACTION_START);
}

static void on_answer(struct prompt *prompt, const char *reply)
{
    struct action *action = (struct action *)prompt;
    struct batch batch = action->asked;
    action->asked = (struct batch){0};
    if (reply)
        start_all(batch);
    else
        leave_stopped(batch, "leftovers hold its VRAM or port");
}

static void ask_about(struct action *action, struct batch batch, const char *holders)
{
    if (action->asked.count)
        return;
    action->asked = batch;
    strbuf_clear(&action->question);
    strbuf_printf(&action->question,
                  "All are stopped, but these remain, and coldwatch will not kill them:\n%s"
                  "Start anyway?",
                  holders);
    action->prompt = (struct prompt){PROMPT_CONFIRM, action->question.data, on_answer};
    struct prompter prompter = action->listener.prompter;
    if (prompter.ask)
        prompter.ask(prompter.context, &action->prompt);
    else
        on_answer(&action->prompt, NULL);
}

static void start_when_free(struct action *action, struct batch batch)
{
    struct strbuf holders = {0};
    enum clearance worst = CLEARANCE_FREE;
    int64_t all_stopped_ms = INT64_MIN;
    for (size_t i = 0; i < batch.count; i++) {
        struct step *step = &batch.steps[i];
        if (step->stage != STEP_PARKED)
            continue;
        enum clearance clearance =
            leftovers_check(step_service(step), &step->footprint, step->since_ms, &holders);
        worst = clearance > worst ? clearance : worst;
        all_stopped_ms = step->since_ms > all_stopped_ms ? step->since_ms : all_stopped_ms;
        step_tell(step, "stopped; waiting for VRAM and ports to come free");
    }
    bool overdue = watch_now(action->watch) - all_stopped_ms > FREE_WITHIN_MS;
    if (worst == CLEARANCE_FREE || (overdue && (worst == CLEARANCE_UNSEEN || action->is_unasked)))
        start_all(batch);
    else if (overdue)
        ask_about(action, batch, strbuf_text(&holders));
    strbuf_free(&holders);
}

static void advance_batch(struct action *action, struct batch batch)
{
    bool awaits_link = false;
    for (struct step *step = batch.steps; step < batch.steps + batch.count; step++) {
        step_follow(step);
        awaits_link |= step_awaits_link(step);
    }
    size_t parked = count_in(batch, STEP_PARKED);
    if (!parked || awaits_link || batch.steps == action->asked.steps ||
        parked + count_in(batch, STEP_FAILED) < batch.count)
        return;
    /* Also if a member could not be stopped: those that were must not stay down. */
    start_when_free(action, batch);
}

static void advance(void *context)
{
    struct action *action = context;
    struct batch all = {action->steps, action->step_count};
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && all.steps[end].planned.batch == all.steps[first].planned.batch)
            end++;
        advance_batch(action, (struct batch){all.steps + first, end - first});
    }
    size_t done = count_in(all, STEP_DONE);
    if (done + count_in(all, STEP_FAILED) < all.count)
        return;
    char *report = action_standing(action);
    struct action_listener listener = action->listener;
    action_abandon(action);
    listener.done(listener.context, done == all.count, report);
    free(report);
}

static bool check_plan(struct watch *watch, const struct plan *plan, struct error *error)
{
    if (watch_is_readonly(watch))
        return error_set(error, "actions are turned off: this is read-only");
    const struct judgement *judgement = watch_judgement(watch);
    for (size_t i = 0; i < plan->step_count; i++) {
        const struct service *service = fleet_service(judgement->fleet, plan->steps[i].id);
        if (!service)
            return error_set(error, "a service was removed meanwhile, so nothing was changed");
        const char *host = service->host->name;
        if (is_known(service->action.at_ms) && service->action.stage == ACTION_RUNNING)
            return error_set(error, "%s/%s is being %s already", host, service->spec.name,
                             verb_words[service->action.verb].past);
        if (!judgement_host(judgement, service->id.host)->current)
            return error_set(error, "%s is unreachable, so nothing was changed", host);
        /* Consent was for the run that the user saw. One that still fails may be replaced. */
        if (service->run->serial != plan->steps[i].run_serial &&
            !judgement_service(judgement, service->id)->last_failure)
            return error_set(error, "%s/%s has begun a new run meanwhile, so nothing was changed",
                             host, service->spec.name);
    }
    return true;
}

static int by_batch(const void *left, const void *right)
{
    const struct plan_step *a = left;
    const struct plan_step *b = right;
    if (a->batch != b->batch)
        return a->batch < b->batch ? -1 : 1;
    return (a->id.host > b->id.host) - (a->id.host < b->id.host);
}

/* Of the members of groups: all of them, or only those that are down. */
static void add_start_command(const struct action *action, bool only_down, struct strbuf *out)
{
    strbuf_printf(out, "coldwatch start%s", watch_fleet_flags(action->watch));
    for (const struct step *step = action->steps; step < action->steps + action->step_count;
         step++) {
        if (only_down ? step->is_down : step->planned.together) {
            strbuf_putc(out, ' ');
            strbuf_shell_word(out, step->target);
        }
    }
}

static int note_restart(const struct action *action)
{
    const char **names = NULL;
    size_t count = 0;
    for (size_t i = 0; i < action->step_count; i++)
        if (action->steps[i].planned.together && !watch_fleet(action->watch)->simulated)
            *ARRAY_PUSH(names, count) = action->steps[i].name;
    struct strbuf command = {0};
    add_start_command(action, false, &command);
    int note = count ? unfinished_note(names, count, command.data) : -1;
    strbuf_free(&command);
    free(names);
    return note;
}

struct action *action_begin(struct watch *watch, struct plan *plan,
                            const struct action_listener *listener, struct error *error)
{
    if (!check_plan(watch, plan, error)) {
        plan_free(plan);
        return NULL;
    }
    qsort(plan->steps, plan->step_count, sizeof *plan->steps, by_batch);
    struct action *action = mem_alloc(1, sizeof *action);
    action->watch = watch;
    action->listener = *listener;
    action->step_count = plan->step_count;
    action->steps = mem_alloc(plan->step_count, sizeof *action->steps);
    const struct judgement *judgement = watch_judgement(watch);
    for (size_t i = 0; i < plan->step_count; i++) {
        const struct service_status *status = judgement_service(judgement, plan->steps[i].id);
        action->steps[i] = (struct step){
            .watch = watch,
            .name = mem_printf("%s/%s", status->service->host->name, status->service->spec.name),
            .planned = plan->steps[i],
            .target = wording_target(status->service),
            .goal = plan->verb,
            .command = plan->steps[i].together ? ACTION_STOP : plan->verb,
            .link_lost_ms = UNKNOWN,
            .footprint = leftovers_footprint(status)};
    }
    /* Marked at once, so that a second key press finds them taken. */
    for (size_t i = 0; i < action->step_count; i++)
        step_tell(&action->steps[i], verb_words[plan->verb].ongoing);
    plan_free(plan);
    action->note = note_restart(action);
    action->timer = timer_new(watch_loop(watch), advance, action);
    timer_set(action->timer, 0, FOLLOW_EVERY_MS);
    return action;
}

char *action_standing(const struct action *action)
{
    struct strbuf report = {0};
    for (size_t i = 0; i < action->step_count; i++)
        strbuf_printf(&report, "%s%s %s", i ? "\n" : "", action->steps[i].name,
                      action->steps[i].standing);
    for (size_t i = 0; i < action->step_count; i++) {
        if (action->steps[i].is_down) {
            strbuf_puts(&report, "\nTo start what stays down: ");
            add_start_command(action, true, &report);
            break;
        }
    }
    return strbuf_take(&report);
}

bool action_is_midway(const struct action *action)
{
    /* A lone restart is one command, which may stop and then start while it runs. */
    for (const struct step *step = action->steps; step < action->steps + action->step_count; step++)
        if ((step->is_down && step->stage < STEP_DONE) ||
            (step->command == ACTION_RESTART && step->stage == STEP_SENT))
            return true;
    return false;
}

static void withdraw_question(struct action *action)
{
    struct prompter prompter = action->listener.prompter;
    if (action->asked.count && prompter.withdraw)
        prompter.withdraw(prompter.context, &action->prompt);
    action->asked = (struct batch){0};
}

void action_finish_unasked(struct action *action)
{
    withdraw_question(action);
    action->is_unasked = true;
}

void action_abandon(struct action *action)
{
    withdraw_question(action);
    if (action->note >= 0)
        close(action->note);
    for (size_t i = 0; i < action->step_count; i++)
        step_clear(&action->steps[i]);
    timer_free(action->timer);
    strbuf_free(&action->question);
    free(action->steps);
    free(action);
}
