#include <stdio.h>

#include "core/base/mem.h"
#include "core/base/pattern.h"
#include "core/base/timer.h"
#include "tui/commands/logs/log_merger.h"
#include "tui/commands/logs/previous_logs.h"
#include "tui/commands/runner.h"
#include "tui/commands/status/outcome.h"
#include "tui/commands/status/status_text.h"

enum {
    DEFAULT_LINES = 1000,
    SEARCHED_LINES = 100000, /* How far back --grep looks, unless --lines is larger. */
    REORDER_MS = 750,        /* journald takes up to half a second to pass a line on. */
    FLUSH_EVERY_MS = 100,
    MERGE_EVERY_MS = 250,
};

struct stream {
    uint64_t run_serial;
    bool was_in_trouble;
};

struct logs {
    const struct options *options;
    size_t lines;
    struct pattern *grep;
    struct log_merger *merger;
    struct per_service streams;
    struct runner *runner;
    struct timer *flush; /* NULL until the backlog has been printed. */
    int label_width;     /* 0 for a single service. */
};

static void take_gap(struct logs *logs, const struct service *service, const struct log_gap *gap)
{
    bool in_backlog = !service->log_seen && !logs->flush;
    if (in_backlog && gap->kind == GAP_NOT_FETCHED && !logs->grep) {
        log_merger_forget(logs->merger, service->id); /* What came before is the run's head. */
        return;
    }
    struct strbuf text = {0};
    log_gap_describe(gap, &text);
    struct log_entry mark = {.text = text.data, .length = text.length, .written_ms = UNKNOWN};
    if (logs->grep)
        command_fail(EXIT_DONE, "%s/%s: not searched: %s", service->host->name, service->spec.name,
                     text.data);
    else
        log_merger_add(logs->merger, service->id, &mark, logs->flush ? SIZE_MAX : logs->lines);
    strbuf_free(&text);
}

static void on_event(struct runner *runner, void *context, const struct event *event)
{
    struct logs *logs = context;
    if (event_removes(event, event->id) && logs->flush) /* Its last lines are not held back. */
        log_merger_print(logs->merger, watch_fleet(runner_watch(runner)), INT64_MAX,
                         logs->label_width);
    per_service_follow(&logs->streams, event, NULL);
    if (event->kind != EVENT_LOG && event->kind != EVENT_LOG_GAP && event->kind != EVENT_UNIT)
        return;
    const struct service *service = fleet_service(watch_fleet(runner_watch(runner)), event->id);
    if (!service)
        return;
    struct stream *stream = per_service_get(&logs->streams, event->id, sizeof *stream);
    if (stream->run_serial != service->run->serial && !logs->flush)
        log_merger_forget(logs->merger, event->id);
    stream->run_serial = service->run->serial;
    if (event->kind == EVENT_LOG_GAP)
        take_gap(logs, service, &event->log_gap);
    if (event->kind != EVENT_LOG)
        return;
    const struct log_line *line = &event->log;
    if (!logs->flush && !service_is_current_run(service, line->run_id))
        return;
    if (logs->grep && !pattern_find(logs->grep, line->text, line->length, 0))
        return;
    struct log_entry entry = log_entry_of_line(line);
    if (entry.written_ms > event->at_ms)
        entry.written_ms = event->at_ms;
    log_merger_add(logs->merger, event->id, &entry, logs->flush ? SIZE_MAX : logs->lines);
}

static void flush(void *context)
{
    struct logs *logs = context;
    struct watch *watch = runner_watch(logs->runner);
    log_merger_print(logs->merger, watch_fleet(watch),
                     logs->label_width ? watch_now(watch) - REORDER_MS : INT64_MAX,
                     logs->label_width);
    if (ferror(stdout) || command_reader_has_left())
        runner_finish(logs->runner, EXIT_DONE);
}

/* Why the service's log is not being followed, or NULL. */
static const char *log_trouble(const struct host_status *host, const struct service *service)
{
    if (!host->current)
        return host->error ? host->error : "the host does not answer";
    if (service->unit_seen && service->run->unit.activity == UNIT_UNREADABLE)
        return service->run->unit.problem;
    return service->log_problem;
}

/* Says on stderr which logs cannot be read, or can again, and gives the exit code for that. */
static enum exit_code report_trouble(struct logs *logs, const struct host_status *host)
{
    enum exit_code code = host->current ? EXIT_DONE : EXIT_UNREACHABLE;
    if (!host->current && !host->service_count && !logs->flush)
        command_fail(code, "%s: %s", host->host->name, host->error ? host->error : "no answer");
    for (size_t i = 0; i < host->service_count; i++) {
        const struct service *service = host->services[i].service;
        struct stream *stream = per_service_get(&logs->streams, service->id, sizeof *stream);
        const char *trouble = log_trouble(host, service);
        if (trouble && host->current)
            code = outcome_merge(code, EXIT_FAILED);
        if ((trouble != NULL) != stream->was_in_trouble)
            command_fail(code, "%s/%s: %s", host->host->name, service->spec.name,
                         trouble ? trouble : "its log is followed again");
        stream->was_in_trouble = trouble != NULL;
    }
    return code;
}

static void print_backlog(struct logs *logs, const struct judgement *judgement)
{
    enum exit_code code = EXIT_DONE;
    size_t counted = 0;
    size_t readable = 0;
    for (size_t h = 0; h < judgement->host_count; h++) {
        const struct host_status *host = &judgement->hosts[h];
        code = outcome_merge(code, report_trouble(logs, host));
        for (size_t s = 0; s < host->service_count; s++) {
            const struct service_status *status = &host->services[s];
            counted += status->counts;
            readable += status->counts && !log_trouble(host, status->service);
            if (!status->counts)
                log_merger_forget(logs->merger, status->service->id);
        }
    }
    if (!counted && code == EXIT_DONE)
        code = command_fail(EXIT_USAGE, "no inference server runs there; name one as HOST/UNIT");
    logs->label_width =
        counted > 1 || judgement->host_count > 1 ? status_label_width(judgement) : 0;
    if (!logs->options->follow || !readable) {
        log_merger_print(logs->merger, judgement->fleet, INT64_MAX, logs->label_width);
        runner_finish(logs->runner, code);
        return;
    }
    logs->flush = timer_new(uv_default_loop(), flush, logs);
    timer_set(logs->flush, 0, logs->label_width ? MERGE_EVERY_MS : FLUSH_EVERY_MS);
    if (logs->label_width)
        watch_notice_rarely(runner_watch(logs->runner));
}

/* Unlike status, this need not wait for GPUs, probes or a second sample. */
static bool has_every_backlog(const struct fleet *fleet)
{
    for (size_t h = 0; h < fleet->host_count; h++) {
        const struct host *host = fleet->hosts[h];
        if (host->link == LINK_DOWN)
            continue;
        if (!host->services_listed)
            return false;
        for (size_t s = 0; s < host->service_count; s++)
            if (!host->services[s]->log_seen || !host->services[s]->unit_seen)
                return false;
    }
    return true;
}

static void changed(struct runner *runner, void *context)
{
    struct logs *logs = context;
    const struct judgement *judgement = watch_judgement(runner_watch(runner));
    logs->runner = runner;
    if (logs->flush) {
        flush(logs);
        for (size_t i = 0; i < judgement->host_count; i++)
            report_trouble(logs, &judgement->hosts[i]);
    } else if (runner_has_answers(runner) || has_every_backlog(judgement->fleet)) {
        print_backlog(logs, judgement);
    }
}

static void end(struct runner *runner, void *context)
{
    struct logs *logs = context;
    if (logs->flush)
        log_merger_print(logs->merger, watch_fleet(runner_watch(runner)), INT64_MAX,
                         logs->label_width);
    timer_free(logs->flush);
}

enum exit_code command_logs(const struct options *options, const struct profiles *profiles)
{
    struct logs logs = {
        .options = options,
        .lines = is_known(options->lines) ? (size_t)options->lines : DEFAULT_LINES,
    };
    struct error error;
    if (options->grep && !(logs.grep = pattern_new(options->grep, PATTERN_PLAIN, &error)))
        return command_fail(EXIT_USAGE, "--grep: %s", error.text);
    size_t reach = logs.grep && logs.lines < SEARCHED_LINES ? SEARCHED_LINES : logs.lines;
    if (options->previous) {
        enum exit_code code =
            previous_logs_print(options, profiles, logs.grep, logs.lines, reach ? reach : 1);
        pattern_free(logs.grep);
        return code;
    }
    logs.merger = log_merger_new();
    enum exit_code code = runner_run(options, profiles,
                                     &(struct task){.scope = {reach ? reach : 1, .logs_only = true},
                                                    .changed = changed,
                                                    .event = on_event,
                                                    .end = end,
                                                    .context = &logs});
    log_merger_free(logs.merger);
    per_service_free(&logs.streams, NULL);
    pattern_free(logs.grep);
    return code;
}
