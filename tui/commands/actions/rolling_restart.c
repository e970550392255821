#include "tui/commands/actions/rolling_restart.h"

#include <stdio.h>

#include "core/base/format.h"
#include "core/base/mem.h"
#include "tui/cli/tty_prompter.h"

static const enum exit_code exit_codes[] = {
    [ROLLING_DONE] = EXIT_DONE,          [ROLLING_STOPPED] = EXIT_FAILED,
    [ROLLING_FAILED] = EXIT_FAILED,      [ROLLING_STUCK] = EXIT_STUCK,
    [ROLLING_CHECK_FAILED] = EXIT_CHECK, [ROLLING_UNREACHABLE] = EXIT_UNREACHABLE,
};

static void erase_block(struct rolling_restart *restart)
{
    progress_block_erase(&restart->block);
    fflush(stdout);
}

static void on_told(void *context, const char *text)
{
    erase_block(context);
    printf("%s.\n", text);
    fflush(stdout);
}

static void ask(void *context, struct prompt *prompt)
{
    struct rolling_restart *restart = context;
    struct prompter terminal = runner_prompter(restart->runner);
    erase_block(restart);
    terminal.ask(terminal.context, prompt);
}

static void withdraw(void *context, struct prompt *prompt)
{
    struct prompter terminal = runner_prompter(((struct rolling_restart *)context)->runner);
    terminal.withdraw(terminal.context, prompt);
}

void rolling_restart_plan(struct rolling_restart *restart, struct runner *runner,
                          const struct options *options, const struct service_id *ids, size_t count,
                          struct error *error)
{
    struct rolling_options wanted = {.batch = is_known(options->batch) ? (size_t)options->batch : 1,
                                     .drain_ms = (int64_t)ceil(options->drain_s * 1000),
                                     .told = on_told,
                                     .context = restart};
    if (!options->yes)
        wanted.prompter = (struct prompter){ask, withdraw, restart};
    restart->runner = runner;
    restart->rolling = rolling_new(runner_watch(runner), ids, count, &wanted, error);
}

static void draw_block(struct rolling_restart *restart, const struct judgement *judgement)
{
    struct rolling_progress progress = rolling_progress(restart->rolling);
    struct strbuf heading = {0};
    strbuf_printf(&heading, "%zu of %zu done", progress.done, progress.total);
    if (is_known(progress.left_ms))
        strbuf_printf(&heading, ", about %s left", format_stopwatch(progress.left_ms).text);
    strbuf_printf(&heading, ": %s", progress.doing);
    progress_block_draw(&restart->block, judgement, heading.data);
    strbuf_free(&heading);
    free(progress.doing);
}

static void print_report(struct rolling_restart *restart, enum exit_code code)
{
    char *report = rolling_report(restart->rolling);
    fflush(stdout);
    if (code == EXIT_DONE)
        puts(report);
    else
        command_fail(code, "%s", report);
    free(report);
    restart->is_reported = true;
}

void rolling_restart_changed(struct rolling_restart *restart, enum exit_code leaving)
{
    if (!progress_block_is_possible())
        status_feed_print(&restart->feed, watch_judgement(runner_watch(restart->runner)));
    enum rolling_end end = rolling_advance(restart->rolling);
    const struct judgement *judgement = watch_judgement(runner_watch(restart->runner));
    if (end != ROLLING_UNDER_WAY) {
        erase_block(restart);
        if (end != ROLLING_DONE && end != ROLLING_STOPPED)
            status_print_verdicts(judgement, true);
        print_report(restart, exit_codes[end]);
        runner_finish(restart->runner, leaving ? leaving : exit_codes[end]);
    } else if (progress_block_is_possible() && !leaving &&
               !tty_prompter_is_asking(runner_prompter(restart->runner))) {
        draw_block(restart, judgement);
    }
}

void rolling_restart_end(struct rolling_restart *restart)
{
    erase_block(restart);
    if (restart->is_agreed && !restart->is_reported)
        print_report(restart, EXIT_FAILED);
    rolling_free(restart->rolling);
    status_feed_clear(&restart->feed);
}
