#include "core/kinds/logfile/log_process.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/base/mem.h"
#include "core/base/pattern.h"
#include "core/base/text.h"
#include "core/collect/host/process_list.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"
#include "core/kinds/logfile/log_file.h"

enum {
    SCAN_TICKS = 2,
    SLOW_SCAN_TICKS = 10,
    FULL_SCAN_TICKS = 30,
    RECENT_SECONDS = 300,
    DRAIN_MS = 3000,
    LAST_WORDS_MS = 3000,
    LAUNCH_MS = 5000, /* A script that started this shortly before the server is part of its run. */
    OVERLAP_MS = 1500,
};

/* How sure it is that a process is the server. */
enum standing { STRANGER, WRITER, MATCHING_SHELL, MATCH };

struct log_process {
    struct watched_service *service;
    struct pattern *pattern;
    bool is_scanned; /* Since the link came up. */
    int64_t pid;     /* 0 while there is none. */
    int64_t start_ticks;
    enum standing standing;
    int64_t alive_ms; /* When it was last known to live; what began before that is not a new run. */
    int64_t absent_ms; /* Since when there has been none; UNKNOWN before the first scan. */
    bool is_draining;
    bool has_leftovers;
};

struct process_finder {
    struct watched_host *host;
    struct shell_job job;
    int64_t scanned_tick;
    int64_t fully_scanned_tick;
    size_t service_count; /* Of those that the job is for. */
    bool is_full;
};

struct log_process *log_process_new(struct watched_service *service)
{
    struct log_process *process = mem_alloc(1, sizeof *process);
    process->service = service;
    process->alive_ms = process->absent_ms = UNKNOWN;
    struct error error;
    const char *source = service->spec.process;
    if (source && !(process->pattern = pattern_new(source, PATTERN_PLAIN, &error)))
        process->pattern = pattern_new(source, PATTERN_LITERAL, &error);
    return process;
}

void log_process_free(struct log_process *process)
{
    if (process)
        pattern_free(process->pattern);
    free(process);
}

void log_process_connect(struct log_process *process)
{
    process->is_scanned = false;
}

bool log_process_is_long_over(const struct log_process *process)
{
    return !process->service->run.id ||
           (!process->has_leftovers && !process->is_draining &&
            span_between(process->absent_ms, host_now(process->service->host)) > LAST_WORDS_MS);
}

void log_process_begin_file_run(struct log_process *process, const char *run_id, int64_t started_ms,
                                int64_t written_ms)
{
    struct unit_state state = unit_state_blank(process->pattern ? UNIT_VANISHED : UNIT_UNOBSERVED);
    state.run_id = run_id;
    state.started_ms = started_ms;
    state.ended_ms = process->pattern ? written_ms : UNKNOWN;
    service_report(process->service, &state);
}

static int64_t started_ms(const struct log_process *process, const struct listed_process *listed)
{
    return host_clock_from_ticks(&process->service->host->clock, listed->start_ticks);
}

static bool writes_log_of(const struct watched_service *service,
                          const struct listed_process *listed)
{
    return service->file && service->file->seen.path && *listed->output_identity &&
           text_equal(listed->output_identity, service->file->seen.identity);
}

static enum standing standing_of(const struct log_process *process,
                                 const struct listed_process *listed)
{
    const struct watched_host *host = process->service->host;
    bool writes = writes_log_of(process->service, listed);
    for (size_t i = 0; i < host->service_count && !writes; i++)
        if (writes_log_of(host->services[i], listed))
            return STRANGER;
    bool is_onlooker = process_is_onlooker(listed);
    if ((writes || !is_onlooker) && !text_equal(listed->name, "tee") &&
        pattern_matches(process->pattern, listed->command_line))
        return process_is_shell(listed) ? MATCHING_SHELL : MATCH;
    bool is_new = is_known(process->absent_ms) && started_ms(process, listed) > process->absent_ms;
    return writes && is_new && !is_onlooker ? WRITER : STRANGER;
}

/* The workers that a dead server leaves behind share its command line, and are no new run. */
static const struct listed_process *choose(const struct log_process *process,
                                           const struct process_list *list, enum standing *standing)
{
    const struct listed_process *best = NULL;
    int best_merit = 0;
    for (const struct listed_process *listed = list->items; listed < list->items + list->count;
         listed++) {
        enum standing own = standing_of(process, listed);
        bool is_current =
            listed->pid == process->pid && listed->start_ticks == process->start_ticks;
        bool is_heir = process->standing < MATCH && own == MATCH &&
                       listed->start_ticks >= process->start_ticks;
        if (own == STRANGER || (!is_current && !is_heir && is_known(process->alive_ms) &&
                                started_ms(process, listed) < process->alive_ms - OVERLAP_MS))
            continue;
        int merit =
            (int)own + (own > WRITER && writes_log_of(process->service, listed) ? MATCH : 0);
        if (merit > best_merit ||
            (best && merit == best_merit && listed->start_ticks < best->start_ticks)) {
            best = listed;
            best_merit = merit;
            *standing = own;
        }
    }
    return best;
}

static void set_root(struct watched_service *service, int slot, const struct listed_process *listed)
{
    service_set_scope(service, slot, listed ? "root" : NULL,
                      listed ? mem_printf("%" PRId64 ":%" PRId64, listed->pid, listed->start_ticks)
                             : NULL);
}

static void end_run(struct log_process *process)
{
    struct unit_state state =
        unit_state_blank(process->service->run.id ? UNIT_VANISHED : UNIT_INACTIVE);
    state.ended_ms = process->is_draining ? process->absent_ms : process->service->state.ended_ms;
    process->is_draining = false;
    service_report(process->service, &state);
}

static void take_server(struct log_process *process, const struct process_list *list,
                        const struct listed_process *server, enum standing standing)
{
    struct watched_service *service = process->service;
    const struct listed_process *launcher = process_list_find(list, server->parent);
    if (launcher &&
        (!process_is_shell(launcher) ||
         started_ms(process, server) - started_ms(process, launcher) > LAUNCH_MS ||
         started_ms(process, launcher) < process->alive_ms ||
         (standing_of(process, launcher) == STRANGER && !writes_log_of(service, launcher))))
        launcher = NULL;
    bool is_same = server->pid == process->pid && server->start_ticks == process->start_ticks;
    bool continues = process->pid && process->standing < standing &&
                     (process->standing == WRITER || process_list_find(list, process->pid) ||
                      started_ms(process, server) - service->state.started_ms < LAUNCH_MS);
    struct unit_state state = unit_state_blank(UNIT_ACTIVE);
    char run_id[64];
    if (!is_same && !continues) {
        if (service_has_processes(service))
            end_run(process);
        snprintf(run_id, sizeof run_id, "%.8s-%" PRId64 "-%" PRId64, service->host->boot_id,
                 server->pid, server->start_ticks);
        state.run_id = run_id;
        state.started_ms = started_ms(process, launcher ? launcher : server);
        set_root(service, SCOPE_EXTRA,
                 launcher && writes_log_of(service, launcher) ? launcher : NULL);
    } else if (!is_same) {
        service_set_scope(service, SCOPE_EXTRA, "root",
                          mem_strdup(service->scopes[SCOPE_OWN].value));
    }
    set_root(service, SCOPE_OWN, server);
    process->pid = state.main_pid = server->pid;
    process->start_ticks = server->start_ticks;
    process->standing = standing;
    process->is_draining = false;
    state.command_line = server->command_line;
    service_report(service, &state);
    if (continues)
        service_describe(service, server->command_line, NULL);
    service->gone_pid = 0;
    service_watch_pid(service, server->pid);
}

static void take_absence(struct log_process *process, const struct process_list *list)
{
    struct watched_service *service = process->service;
    process->has_leftovers = false;
    for (size_t i = 0; i < list->count; i++)
        process->has_leftovers |=
            writes_log_of(service, &list->items[i]) && !process_is_onlooker(&list->items[i]);
    if (process->pid || !is_known(process->absent_ms))
        process->absent_ms = host_now(service->host);
    if (process->pid) {
        process->pid = 0;
        process->standing = MATCH;
        process->is_draining = true;
        service_watch_pid(service, 0);
        for (int slot = 0; slot < SCOPE_COUNT; slot++)
            set_root(service, slot, NULL);
        file_poller_hurry(service->host->files);
    }
    if (!service->is_state_sent ||
        (!process->is_draining && service->state.activity == UNIT_UNREADABLE))
        end_run(process);
}

static void take_scan(void *context, char *output, int status)
{
    struct process_finder *finder = context;
    struct process_list list = {0};
    for (char *line; (line = tokens_line(&output));)
        process_list_add(&list, line);
    for (size_t i = 0; i < finder->service_count; i++) {
        struct watched_service *service = finder->host->services[i];
        struct log_process *process = service->process;
        if (!process || !process->pattern ||
            (!finder->is_full && process->pid && !process_list_find(&list, process->pid) &&
             service->watched_pid))
            continue;
        if (status != 0) {
            finder->fully_scanned_tick = 0;
            if (!service->is_state_sent)
                service_report_problem(service, "the host's processes cannot be listed");
            continue;
        }
        enum standing standing = STRANGER;
        const struct listed_process *server = choose(process, &list, &standing);
        if (server)
            take_server(process, &list, server, standing);
        else
            take_absence(process, &list);
        process->is_scanned = true;
        service->checked_ms = finder->job.started_ms;
    }
    free(list.items);
}

void log_process_advance(struct log_process *process)
{
    struct watched_service *service = process->service;
    int64_t now = host_now(service->host);
    if (!process->pattern) {
        service->checked_ms = now;
        service->wants_check = false;
        bool has_log = service->run.id || service->file->seen.verdict == FILE_READABLE;
        struct unit_state state = unit_state_blank(has_log ? UNIT_UNOBSERVED : UNIT_INACTIVE);
        if (service->file->seen.path || file_poller_hangs(service->host->files))
            service_report(service, &state);
    } else if (service->watched_pid && process->is_scanned) {
        process->alive_ms = now;
    } else if (process->is_draining && (log_file_is_drained(service->file, process->absent_ms) ||
                                        now > process->absent_ms + DRAIN_MS)) {
        end_run(process);
    }
}

struct process_finder *process_finder_new(struct watched_host *host)
{
    struct process_finder *finder = mem_alloc(1, sizeof *finder);
    finder->host = host;
    return finder;
}

void process_finder_free(struct process_finder *finder)
{
    free(finder);
}

/* A shell that matches may yet start the server proper. */
static bool wants_scan(const struct process_finder *finder, const struct log_process *process)
{
    const struct watched_host *host = finder->host;
    const struct watched_service *service = process->service;
    bool is_young =
        span_between(service->state.started_ms, host_now(host)) < 1000 * FULL_SCAN_TICKS;
    int64_t pause = !process->pid || is_young ? SCAN_TICKS : SLOW_SCAN_TICKS;
    return service->wants_check || (!process->is_scanned && !service->is_state_sent) ||
           ((!process->pid || process->standing < MATCH) &&
            host->tick >= finder->scanned_tick + pause);
}

void process_finder_advance(struct process_finder *finder)
{
    static const struct job_handlers handlers = {.done = take_scan};
    struct watched_host *host = finder->host;
    bool is_due = false;
    bool is_full = host->tick >= finder->fully_scanned_tick + FULL_SCAN_TICKS;
    for (size_t i = 0; i < host->service_count; i++) {
        struct watched_service *service = host->services[i];
        if (!service->process || !service->process->pattern)
            continue;
        if (job_hangs(&finder->job, HANG_TICKS) && !service->watched_pid)
            service_report_problem(
                service,
                "the host's processes cannot be listed: one of them may be hung in the kernel");
        if (!service->file->seen.path && !file_poller_hangs(host->files))
            return; /* Whose output goes where is part of the choice. */
        is_due |= wants_scan(finder, service->process);
        is_full |= !service->process->is_scanned || (service->wants_check && service->process->pid);
    }
    if (!is_due || job_runs(&finder->job))
        return;
    for (size_t i = 0; i < host->service_count; i++)
        if (host->services[i]->process)
            host->services[i]->wants_check = false;
    finder->is_full = is_full;
    finder->service_count = host->service_count;
    finder->scanned_tick = host->tick;
    struct strbuf *request = mux_job(&host->mux, &finder->job, &handlers, finder, "scan");
    if (is_full)
        finder->fully_scanned_tick = host->tick;
    else
        remote_number(request, RECENT_SECONDS);
}
