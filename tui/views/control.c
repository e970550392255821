#include "tui/views/control.h"

#include "core/actions/action.h"
#include "core/base/mem.h"

/* A plan that waits for its answer, or the action that came of it. */
struct errand {
    struct prompt prompt;
    struct errand *next;
    struct control *control;
    char *question;
    struct plan *plan;
    struct action *action;
    size_t step_count;
};

static void finish(struct errand *errand)
{
    struct errand **link = &errand->control->errands;
    while (*link != errand)
        link = &(*link)->next;
    *link = errand->next;
    plan_free(errand->plan);
    free(errand->question);
    free(errand);
}

static void on_done(void *context, bool succeeded, const char *report)
{
    struct errand *errand = context;
    ui_say(errand->control->ui, succeeded ? TONE_GOOD : TONE_BAD, "%s", report);
    finish(errand);
}

static void begin(struct errand *errand)
{
    struct ui *ui = errand->control->ui;
    struct action_listener listener = {ui_prompter(ui), on_done, errand};
    struct error error;
    errand->action = action_begin(ui_watch(ui), errand->plan, &listener, &error);
    errand->plan = NULL;
    if (!errand->action)
        on_done(errand, false, error.text);
}

static void on_answer(struct prompt *prompt, const char *reply)
{
    struct errand *errand = (struct errand *)prompt;
    if (reply)
        begin(errand);
    else
        finish(errand);
}

static void ask(struct errand *errand)
{
    struct strbuf text = {0};
    strbuf_printf(&text, "%s\n", errand->plan->question);
    for (size_t i = 0; i < errand->plan->detail_count; i++)
        strbuf_printf(&text, "\n%s", errand->plan->details[i]);
    errand->question = strbuf_take(&text);
    errand->prompt = (struct prompt){PROMPT_CONFIRM, errand->question, on_answer};
    dialogs_ask(errand->control->dialogs, &errand->prompt, true);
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
    struct errand *errand = mem_alloc(1, sizeof *errand);
    *errand = (struct errand){
        .next = control->errands, .control = control, .plan = plan, .step_count = plan->step_count};
    control->errands = errand;
    if (plan->needs_consent || always_ask)
        ask(errand);
    else
        begin(errand);
}

bool control_is_midway(const struct control *control)
{
    for (const struct errand *errand = control->errands; errand; errand = errand->next)
        if (errand->action && errand->step_count > 1)
            return true;
    return false;
}

void control_abandon(struct control *control)
{
    for (struct errand *errand = control->errands, *next; errand; errand = next) {
        next = errand->next;
        if (errand->action)
            action_abandon(errand->action);
        else
            dialogs_withdraw(control->dialogs, &errand->prompt);
        finish(errand);
    }
}
