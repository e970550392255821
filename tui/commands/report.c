#include "core/report/report.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "core/report/live_report.h"
#include "tui/commands/commands.h"
#include "tui/commands/runner.h"

static enum exit_code report_recording(const struct options *options,
                                       const struct profiles *profiles)
{
    struct error error;
    struct recording *recording = recording_open(options->selection.targets[0], &error);
    if (!recording)
        return command_fail(EXIT_USAGE, "%s", error.text);
    struct strbuf text = {0};
    report_write(recording, profiles, &text);
    recording_close(recording);
    bool written = fputs(strbuf_text(&text), stdout) != EOF && fflush(stdout) == 0;
    int failure = errno;
    strbuf_free(&text);
    return written ? EXIT_DONE
                   : command_fail(EXIT_FAILED, "cannot write the report: %s", strerror(failure));
}

/* Only stillness that was observed makes a service stuck, so one that is still is given time. */
enum { WATCH_STILL_MS = 15000 };

struct live {
    struct runner *runner;
    struct live_report *report;
    int64_t answered_ms;
};

static void print_report(void *context, const char *text)
{
    struct live *live = context;
    live->report = NULL;
    fputs(text, stdout);
    runner_finish(live->runner, EXIT_DONE);
}

static bool has_still_start(const struct judgement *judgement)
{
    for (size_t h = 0; h < judgement->host_count; h++)
        for (size_t s = 0; s < judgement->hosts[h].service_count; s++)
            if (judgement->hosts[h].services[s].state == STATE_STARTING &&
                judgement->hosts[h].services[s].quiet)
                return true;
    return false;
}

static void changed(struct runner *runner, void *context)
{
    struct live *live = context;
    struct watch *watch = runner_watch(runner);
    if (live->runner || !runner_has_answers(runner))
        return;
    if (!is_known(live->answered_ms))
        live->answered_ms = watch_now(watch);
    if (has_still_start(watch_judgement(watch)) &&
        watch_now(watch) - live->answered_ms < WATCH_STILL_MS)
        return;
    live->runner = runner;
    live->report = live_report_begin(watch, NULL, print_report, live);
}

static void end(struct runner *runner, void *context)
{
    (void)runner;
    live_report_cancel(((struct live *)context)->report);
}

enum exit_code command_report(const struct options *options, const struct profiles *profiles)
{
    struct live live = {.answered_ms = UNKNOWN};
    if (options->live)
        return runner_run(options, profiles,
                          &(struct task){.changed = changed, .end = end, .context = &live});
    return report_recording(options, profiles);
}
