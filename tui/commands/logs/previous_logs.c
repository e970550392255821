#include "tui/commands/logs/previous_logs.h"

#include "core/base/mem.h"
#include "tui/commands/logs/log_merger.h"
#include "tui/commands/runner.h"
#include "tui/commands/status/outcome.h"
#include "tui/commands/status/status_text.h"

struct previous_logs {
    const struct pattern *grep;
    size_t lines;
    size_t reach;
    struct log_merger *merger;
    struct runner *runner;
    struct per_service requests;
    size_t pending;
    enum exit_code code;
};

struct request {
    struct previous_logs *logs;
    struct service_id id;
    struct watch_request *open;
};

static void finish(struct previous_logs *logs)
{
    const struct judgement *judgement = watch_judgement(runner_watch(logs->runner));
    log_merger_print(logs->merger, judgement->fleet, INT64_MAX,
                     logs->requests.count > 1 ? status_label_width(judgement) : 0);
    runner_finish(logs->runner, logs->code);
}

static void take_page(void *context, const struct log_page *page)
{
    struct request *request = context;
    struct previous_logs *logs = request->logs;
    const struct service *service =
        fleet_service(watch_fleet(runner_watch(logs->runner)), request->id);
    request->open = NULL;
    if (service && !page->count)
        logs->code = outcome_merge(
            logs->code,
            command_fail(EXIT_FAILED, "%s/%s: %s", service->host->name, service->spec.name,
                         page->error ? page->error : "its log holds no run before this one"));
    for (const struct log_line *line = page->lines; service && line < page->lines + page->count;
         line++) {
        struct log_entry entry = log_entry_of_line(line);
        if (!logs->grep || pattern_find(logs->grep, line->text, line->length, 0))
            log_merger_add(logs->merger, request->id, &entry, logs->lines);
    }
    if (!--logs->pending)
        finish(logs);
}

static void ask_host(struct previous_logs *logs, const struct host_status *host)
{
    struct log_request wanted = {
        .position = UNKNOWN, .max_lines = logs->reach, .is_previous = true};
    if (!host->current)
        logs->code = outcome_merge(
            logs->code, command_fail(EXIT_UNREACHABLE, "%s: %s", host->host->name, host->error));
    for (size_t i = 0; host->current && i < host->service_count; i++) {
        struct service_id id = host->services[i].service->id;
        if (!host->services[i].counts && host->service_count > 1)
            continue;
        struct request *request = per_service_get(&logs->requests, id, sizeof *request);
        *request = (struct request){.logs = logs, .id = id};
        request->open =
            watch_fetch_log(runner_watch(logs->runner), id, &wanted, take_page, request);
        logs->pending += request->open != NULL;
    }
}

static void changed(struct runner *runner, void *context)
{
    struct previous_logs *logs = context;
    if (logs->runner || !runner_has_answers(runner))
        return;
    const struct judgement *judgement = watch_judgement(runner_watch(runner));
    logs->runner = runner;
    for (size_t i = 0; i < judgement->host_count; i++)
        ask_host(logs, &judgement->hosts[i]);
    if (!logs->pending && !logs->code)
        logs->code =
            command_fail(EXIT_USAGE, "no inference server runs there; name one as HOST/UNIT");
    if (!logs->pending)
        finish(logs);
}

static void cancel_request(void *record)
{
    watch_cancel(((struct request *)record)->open);
}

static void end(struct runner *runner, void *context)
{
    (void)runner;
    per_service_free(&((struct previous_logs *)context)->requests, cancel_request);
}

enum exit_code previous_logs_print(const struct options *options, const struct profiles *profiles,
                                   const struct pattern *grep, size_t lines, size_t reach)
{
    if (options->follow)
        return command_fail(EXIT_USAGE,
                            "the previous run has ended, so --follow does not go with --previous");
    struct previous_logs logs = {
        .grep = grep, .lines = lines, .reach = reach, .merger = log_merger_new()};
    enum exit_code code = runner_run(
        options, profiles, &(struct task){.changed = changed, .end = end, .context = &logs});
    log_merger_free(logs.merger);
    return code;
}
