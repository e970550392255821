#include "core/actions/step.h"

#include "core/actions/unfinished.h"
#include "core/actions/wording.h"
#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"

enum { EFFECT_WITHIN_MS = 30000, DOUBTED_EFFECT_WITHIN_MS = 8000 };

/* For the members of a group, whose peers are down meanwhile. */
enum {
    LINK_RETURN_WITHIN_MS = 120000,
    REDIAL_MS = 3000,
    RESEND_AFTER_MS = 10000,
    ATTEMPTS_MAX = 3
};

static void enter(struct step *step, enum step_stage stage)
{
    step->stage = stage;
    step->since_ms = watch_now(step->watch);
}

const struct service *step_service(const struct step *step)
{
    const struct fleet *fleet = watch_fleet(step->watch);
    return fleet_service(fleet, fleet_follow(fleet, step->planned.id));
}

static void send_stage(struct step *step, enum action_stage stage, const char *text)
{
    mem_set_string(&step->standing, text);
    watch_send(step->watch,
               (struct event){.kind = EVENT_ACTION,
                              .id = fleet_follow(watch_fleet(step->watch), step->planned.id),
                              .action = {step->goal, stage, text}});
}

void step_tell(struct step *step, const char *text)
{
    if (!text_equal(step->standing, text))
        send_stage(step, ACTION_RUNNING, text);
}

void step_finish(struct step *step, bool succeeded, const char *outcome)
{
    enter(step, succeeded ? STEP_DONE : STEP_FAILED);
    step->is_down &= !succeeded && step_service(step);
    if ((succeeded || step->planned.together) && !step->is_down &&
        !watch_fleet(step->watch)->simulated)
        unfinished_clear(step->name);
    send_stage(step, succeeded ? ACTION_DONE : ACTION_FAILED, outcome);
}

static void fail_because(struct step *step, const char *why)
{
    const char *standing = "";
    step->is_down &= step->command == ACTION_START;
    if (step->planned.together)
        standing = step->command == ACTION_START ? "stopped, but " : "left as it was, ";
    char *outcome = mem_printf("%snot %s: %s", standing, verb_words[step->command].past, why);
    step_finish(step, false, outcome);
    free(outcome);
}

static void on_answer(void *context, const struct control_result *result)
{
    struct step *step = context;
    step->request = NULL;
    if (result->end == CONTROL_UNSENT && step->planned.together && step->attempts < ATTEMPTS_MAX) {
        enter(step, STEP_UNSENT);
        return;
    }
    if (result->end == CONTROL_FAILED || result->end == CONTROL_UNSENT) {
        fail_because(step, result->text);
        return;
    }
    step->may_not_have_run = result->end == CONTROL_UNCERTAIN;
    mem_set_string(&step->doubt, result->text);
    enter(step, STEP_ACCEPTED);
    if (step->may_not_have_run)
        step_tell(step, "the link broke; looking whether the command ran");
}

void step_send(struct step *step, enum action_verb command)
{
    step->attempts = command == step->command ? step->attempts + 1 : 1;
    step->command = command;
    step->is_down = step->planned.together;
    step->invocation = step_service(step)->run->invocation;
    enter(step, STEP_SENT);
    step->request = watch_control(step->watch, step->planned.id, command, on_answer, step);
    if (step->request)
        step_tell(step, verb_words[command].ongoing);
    else
        fail_because(step, "its source takes no commands");
}

/* A start command that left at once may have put the server in the background, or done nothing. */
static bool is_doubted(const struct step *step)
{
    return step->doubt && !step->may_not_have_run;
}

static bool took_effect(const struct step *step)
{
    const struct service *service = step_service(step);
    if (!service->unit_seen)
        return false;
    if (step->command == ACTION_STOP)
        return !plan_finds_running(service) && service->run->unit.activity != UNIT_AWAITING_RESTART;
    if (is_doubted(step) && service->run->unit.activity == UNIT_VANISHED)
        return false;
    return service->run->invocation != step->invocation;
}

static void give_up(struct step *step)
{
    char *text = NULL;
    if (step->may_not_have_run || step_service(step)->host->link != LINK_UP) {
        text = mem_printf("unknown: %s", step->may_not_have_run
                                             ? step->doubt
                                             : "the host was lost after it accepted the command");
        step_finish(step, false, text);
    } else if (step->doubt) {
        fail_because(step, step->doubt);
    } else {
        text = mem_printf("the command was accepted, but after %s %s",
                          format_span(EFFECT_WITHIN_MS).text,
                          step->command == ACTION_STOP ? "it still runs" : "there is no new run");
        fail_because(step, text);
    }
    free(text);
}

static bool is_overdue(const struct step *step)
{
    return watch_now(step->watch) - step->since_ms >
           (is_doubted(step) ? DOUBTED_EFFECT_WITHIN_MS : EFFECT_WITHIN_MS);
}

bool step_awaits_link(const struct step *step)
{
    return step->stage < STEP_DONE && is_known(step->link_lost_ms);
}

/* No time limit runs while a member's link is away, other than the one for the link itself. */
static void follow_link(struct step *step, const struct service *service)
{
    int64_t now_ms = watch_now(step->watch);
    bool is_heard = service->host->link == LINK_UP && service->unit_seen;
    if (is_known(step->link_lost_ms))
        step->since_ms = now_ms;
    if (is_heard || !is_known(step->link_lost_ms))
        step->link_lost_ms = is_heard ? UNKNOWN : now_ms;
    if (is_heard)
        return;
    if (now_ms - step->link_lost_ms > LINK_RETURN_WITHIN_MS) {
        watch_cancel(step->request);
        step->request = NULL;
        step_finish(step, false,
                    step->stage == STEP_PARKED
                        ? "stopped, and not started again: its host did not come back"
                        : "unknown: its host did not come back");
        return;
    }
    step_tell(step, "waiting for the link to its host to come back");
    if (service->host->link == LINK_DOWN && is_known(service->host->retry_at_ms) &&
        now_ms >= step->redial_ms) {
        step->redial_ms = now_ms + REDIAL_MS;
        watch_reconnect(step->watch, service->id.host);
    }
}

/* The link broke under a member's command, and its host now shows that the command never ran. */
static bool was_not_delivered(const struct step *step)
{
    return step->planned.together && step->may_not_have_run && step->attempts < ATTEMPTS_MAX &&
           step_service(step)->run->invocation == step->invocation &&
           watch_now(step->watch) - step->since_ms > RESEND_AFTER_MS;
}

void step_follow(struct step *step)
{
    const struct service *service = step_service(step);
    if (step->stage >= STEP_DONE)
        return;
    if (!service) {
        bool was_let_go = step->planned.is_replaced && step->stage == STEP_ACCEPTED;
        step_finish(step, was_let_go || step->goal == ACTION_STOP,
                    was_let_go ? "has ended, and is to be placed anew" : "was removed meanwhile");
        return;
    }
    step->planned.id = service->id;
    if (step->planned.together)
        follow_link(step, service);
    if (step_awaits_link(step))
        return;
    if (step->stage == STEP_UNSENT &&
        (!step->attempts || watch_now(step->watch) - step->since_ms > REDIAL_MS))
        step_send(step, step->command);
    if (step->stage != STEP_ACCEPTED)
        return;
    if (took_effect(step)) {
        if (step->command == ACTION_STOP && step->goal == ACTION_RESTART) {
            enter(step, STEP_PARKED);
            step_tell(step, "stopped; waiting for the rest of its group");
        } else {
            step_finish(step, true, verb_words[step->goal].past);
        }
    } else if (service->unit_seen &&
               (service->run->unit.activity == UNIT_STOPPING ||
                (step->planned.is_replaced && service->run->unit.activity == UNIT_INACTIVE))) {
        enter(step, STEP_ACCEPTED); /* Its manager decides how long a stop may take. */
    } else if (was_not_delivered(step)) {
        step_send(step, step->command);
    } else if (is_overdue(step)) {
        give_up(step);
    }
}

void step_clear(struct step *step)
{
    watch_cancel(step->request);
    free(step->name);
    free(step->target);
    free(step->standing);
    free(step->doubt);
}
