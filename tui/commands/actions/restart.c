/* The commands restart, stop and start. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/actions/action.h"
#include "core/actions/wording.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "tui/commands/actions/meant.h"
#include "tui/commands/actions/rolling_restart.h"
#include "tui/commands/status/waiter.h"

struct restart {
    struct prompt prompt; /* First, so that an answer finds its restart. */
    const struct options *options;
    enum action_verb verb;
    enum exit_code leaving; /* Set once it only finishes the starts. */
    struct runner *runner;  /* NULL until the hosts have answered. */
    struct plan *plan;
    struct strbuf question;
    struct action *action;
    struct prompt *granted; /* A question on the way, which --yes answers. */
    struct waiter *waiter;
    struct rolling_restart rolling;
};

static void refuse(struct restart *restart, enum exit_code code, const char *why)
{
    runner_finish(restart->runner, command_fail(code, "%s", why));
}

static void on_done(void *context, bool succeeded, const char *report)
{
    struct restart *restart = context;
    restart->action = NULL;
    if (!succeeded) {
        refuse(restart, EXIT_FAILED, report);
        return;
    }
    puts(report);
    fflush(stdout);
    if (restart->options->wait && !restart->leaving)
        restart->waiter = waiter_new(restart->options);
    else
        runner_finish(restart->runner, restart->leaving);
}

static void grant(void *context, struct prompt *prompt)
{
    struct restart *restart = context;
    restart->granted = prompt;
    printf("%s Yes, by --yes.\n", prompt->text);
}

static void forget_grant(void *context, struct prompt *prompt)
{
    (void)prompt;
    ((struct restart *)context)->granted = NULL;
}

static void on_answer(struct prompt *prompt, const char *reply)
{
    struct restart *restart = (struct restart *)prompt;
    if (!reply) {
        refuse(restart, EXIT_FAILED, "nothing was changed");
        return;
    }
    if (restart->rolling.rolling) {
        restart->rolling.is_agreed = true;
        return;
    }
    struct action_listener listener = {runner_prompter(restart->runner), on_done, restart};
    if (restart->options->yes)
        listener.prompter = (struct prompter){grant, forget_grant, restart};
    struct plan *plan = restart->plan;
    restart->plan = NULL;
    struct error error;
    restart->action = action_begin(runner_watch(restart->runner), plan, &listener, &error);
    if (!restart->action)
        refuse(restart, EXIT_FAILED, error.text);
}

static void ask(struct restart *restart)
{
    struct strbuf *question = &restart->question;
    const struct plan *plan = restart->plan;
    for (size_t i = 0; plan && i < plan->detail_count; i++)
        strbuf_printf(question, "%s\n", plan->details[i]);
    if (!plan)
        strbuf_puts(question, rolling_details(restart->rolling.rolling));
    else if (plan->rolling_helps)
        strbuf_puts(question, "To keep it serving, add --rolling.\n");
    struct prompter prompter = runner_prompter(restart->runner);
    if (restart->options->yes) {
        fputs(strbuf_text(question), stdout);
        fflush(stdout);
        on_answer(&restart->prompt, "yes");
    } else if (prompter.ask) {
        strbuf_puts(question, plan ? plan->question : rolling_question(restart->rolling.rolling));
        restart->prompt = (struct prompt){PROMPT_CONFIRM, question->data, on_answer};
        prompter.ask(prompter.context, &restart->prompt);
    } else {
        refuse(restart, EXIT_USAGE, "cannot ask on this terminal; add --yes");
    }
}

static bool refuse_if_ambiguous(struct restart *restart, const struct judgement *judgement)
{
    char *doubt = meant_describe_doubt(&restart->options->selection, judgement, restart->verb);
    bool has_doubt = doubt != NULL;
    if (has_doubt)
        refuse(restart, EXIT_USAGE, doubt);
    free(doubt);
    return has_doubt;
}

static bool refuse_if_unreachable(struct restart *restart, const struct judgement *judgement)
{
    bool unreachable = false;
    for (size_t i = 0; i < judgement->host_count; i++) {
        const struct host_status *host = &judgement->hosts[i];
        if (!host->current)
            command_fail(EXIT_UNREACHABLE, "%s is unreachable: %s", host->host->name,
                         host->error ? host->error : "it did not answer");
        unreachable |= !host->current;
    }
    if (unreachable)
        refuse(restart, EXIT_UNREACHABLE, "nothing was changed");
    return unreachable;
}

static void make_plan(struct restart *restart)
{
    const struct judgement *judgement = watch_judgement(runner_watch(restart->runner));
    if (refuse_if_ambiguous(restart, judgement) || refuse_if_unreachable(restart, judgement))
        return;
    struct service_id *ids = NULL;
    size_t count = 0;
    size_t running = 0;
    for (size_t h = 0; h < judgement->host_count; h++) {
        for (size_t s = 0; s < judgement->hosts[h].service_count; s++) {
            const struct service *service = judgement->hosts[h].services[s].service;
            if (!is_meant(&judgement->hosts[h], s, restart->verb))
                continue;
            *ARRAY_PUSH(ids, count) = service->id;
            running += service->run->unit.activity == UNIT_ACTIVE;
        }
    }
    struct error error;
    if (restart->options->rolling)
        rolling_restart_plan(&restart->rolling, restart->runner, restart->options, ids, count,
                             &error);
    else
        restart->plan = plan_new(judgement, restart->verb, ids, count, &error);
    free(ids);
    if (restart->plan || restart->rolling.rolling)
        ask(restart);
    else if (restart->verb == ACTION_START && count && running == count)
        on_done(restart, true, count > 1 ? "They run already." : "It runs already.");
    else
        refuse(restart, EXIT_FAILED, error.text);
}

static void changed(struct runner *runner, void *context)
{
    struct restart *restart = context;
    struct prompt *granted = restart->granted;
    restart->granted = NULL;
    if (granted) {
        granted->answer(granted, "yes");
    } else if (restart->rolling.is_agreed) {
        rolling_restart_changed(&restart->rolling, restart->leaving);
    } else if (restart->waiter) {
        waiter_changed(restart->waiter, runner);
    } else if (!restart->runner && runner_has_answers(runner)) {
        restart->runner = runner;
        make_plan(restart);
    }
}

static void timed_out(struct runner *runner, void *context)
{
    struct restart *restart = context;
    if (restart->waiter)
        waiter_timed_out(restart->waiter, runner);
    else
        command_fail(EXIT_TIMEOUT, "timed out%s",
                     restart->action || restart->rolling.is_agreed ? "" : "; nothing was changed");
}

static bool delays_end(void *context, bool timed_out)
{
    struct restart *restart = context;
    if (restart->rolling.is_agreed ? !rolling_leave(restart->rolling.rolling)
                                   : !restart->action || !action_is_midway(restart->action))
        return false;
    if (restart->action)
        action_finish_unasked(restart->action);
    restart->leaving = timed_out ? EXIT_TIMEOUT : EXIT_FAILED;
    command_fail(restart->leaving,
                 "%s; finishing the restart before leaving, so that nothing stays down. A second "
                 "Ctrl-C leaves at once",
                 timed_out ? "timed out" : "interrupted");
    return true;
}

static void end(struct runner *runner, void *context)
{
    struct restart *restart = context;
    struct prompter prompter = runner_prompter(runner);
    if ((restart->plan || (restart->rolling.rolling && !restart->rolling.is_agreed)) &&
        prompter.withdraw)
        prompter.withdraw(prompter.context, &restart->prompt);
    if (restart->action) {
        char *standing = action_standing(restart->action);
        command_fail(EXIT_FAILED, "no further command is sent. Where each stands:\n%s", standing);
        free(standing);
        action_abandon(restart->action);
    }
    rolling_restart_end(&restart->rolling);
    waiter_free(restart->waiter);
    plan_free(restart->plan);
    strbuf_free(&restart->question);
}

static enum exit_code run(const struct options *options, const struct profiles *profiles,
                          enum action_verb verb)
{
    if (options->readonly)
        return command_fail(EXIT_USAGE, "--readonly turns %s off; nothing was changed",
                            verb_words[verb].plain);
    if (!options->yes && !isatty(STDIN_FILENO))
        return command_fail(EXIT_USAGE, "there is no terminal to ask on; add --yes to %s",
                            verb_words[verb].plain);
    struct restart restart = {.options = options, .verb = verb};
    return runner_run(options, profiles,
                      &(struct task){.changed = changed,
                                     .timed_out = timed_out,
                                     .delays_end = delays_end,
                                     .end = end,
                                     .context = &restart});
}

enum exit_code command_restart(const struct options *options, const struct profiles *profiles)
{
    return run(options, profiles, ACTION_RESTART);
}

enum exit_code command_stop(const struct options *options, const struct profiles *profiles)
{
    return run(options, profiles, ACTION_STOP);
}

enum exit_code command_start(const struct options *options, const struct profiles *profiles)
{
    return run(options, profiles, ACTION_START);
}
