#include "tui/views/control.h"

#include "core/actions/action.h"
#include "core/base/mem.h"

/* A plan that waits for its answer, or the action that came of it. */
struct pending_action {
    struct prompt prompt;
    struct pending_action *next;
    struct control *control;
    char *question;
    struct plan *plan;
    struct action *action;
    size_t step_count;
};

static void finish(struct pending_action *pending)
{
    struct pending_action **link = &pending->control->pendings;
    while (*link != pending)
        link = &(*link)->next;
    *link = pending->next;
    plan_free(pending->plan);
    free(pending->question);
    free(pending);
}

static void on_done(void *context, bool succeeded, const char *report)
{
    struct pending_action *pending = context;
    struct control *control = pending->control;
    if (control->reports) {
        strbuf_printf(control->reports, "%s\n", report);
        control->has_failed |= !succeeded;
    }
    finish(pending); /* First, as the message leads to a look at what is still pending. */
    ui_say(control->ui, succeeded ? TONE_GOOD : TONE_BAD, "%s", report);
}

static void begin(struct pending_action *pending)
{
    struct ui *ui = pending->control->ui;
    struct action_listener listener = {ui_prompter(ui), on_done, pending};
    struct error error;
    pending->action = action_begin(ui_watch(ui), pending->plan, &listener, &error);
    pending->plan = NULL;
    if (!pending->action)
        on_done(pending, false, error.text);
}

static void on_answer(struct prompt *prompt, const char *reply)
{
    struct pending_action *pending = (struct pending_action *)prompt;
    if (reply)
        begin(pending);
    else
        finish(pending);
}

static void ask(struct pending_action *pending)
{
    struct strbuf text = {0};
    strbuf_printf(&text, "%s\n", pending->plan->question);
    for (size_t i = 0; i < pending->plan->detail_count; i++)
        strbuf_printf(&text, "\n%s", pending->plan->details[i]);
    if (pending->plan->rolling_helps)
        strbuf_printf(&text, "\nTo keep it serving, answer no and press %s for a rolling restart.",
                      keys_name(keys_binding(DO_ROLLING_RESTART)->keys[0]).text);
    pending->question = strbuf_take(&text);
    pending->prompt = (struct prompt){PROMPT_CONFIRM, pending->question, on_answer};
    dialogs_ask(pending->control->dialogs, &pending->prompt, true);
}

void control_request(struct control *control, const struct frame *frame, enum action_verb verb,
                     const struct targets *targets, bool always_ask)
{
    struct error error;
    struct plan *plan = plan_new(frame->judgement, verb, targets->ids, targets->count, &error);
    if (!plan) {
        ui_say(control->ui, TONE_BAD, "%s", error.text);
        return;
    }
    struct pending_action *pending = mem_alloc(1, sizeof *pending);
    *pending = (struct pending_action){.next = control->pendings,
                                       .control = control,
                                       .plan = plan,
                                       .step_count = plan->step_count};
    control->pendings = pending;
    if (plan->needs_consent || always_ask)
        ask(pending);
    else
        begin(pending);
}

bool control_is_midway(const struct control *control)
{
    for (const struct pending_action *pending = control->pendings; pending; pending = pending->next)
        if (pending->action && pending->step_count > 1)
            return true;
    return rolling_control_is_under_way(control);
}

bool control_finish_restarts(struct control *control, struct strbuf *reports)
{
    control->reports = reports;
    bool is_midway =
        rolling_control_is_under_way(control) && rolling_leave(control->rolling.rolling);
    for (struct pending_action *pending = control->pendings; pending; pending = pending->next) {
        if (pending->action) {
            action_finish_unasked(pending->action);
            is_midway |= action_is_midway(pending->action);
        }
    }
    return is_midway;
}

void control_abandon(struct control *control)
{
    rolling_control_abandon(control);
    for (struct pending_action *pending = control->pendings, *next; pending; pending = next) {
        next = pending->next;
        if (pending->action && control->reports) {
            char *standing = action_standing(pending->action);
            strbuf_printf(control->reports, "No further command is sent. Where each stands:\n%s\n",
                          standing);
            free(standing);
            control->has_failed |= action_is_midway(pending->action);
        }
        if (pending->action)
            action_abandon(pending->action);
        else
            dialogs_withdraw(control->dialogs, &pending->prompt);
        finish(pending);
    }
}
