#include "core/kinds/logfile/process_finder.h"

#include <inttypes.h>

#include "core/base/mem.h"
#include "core/collect/shell/remote.h"
#include "core/kinds/logfile/log_file.h"
#include "core/kinds/logfile/log_process.h"

enum {
    FULL_SCAN_TICKS = 120,
    CALM_FULL_SCAN_TICKS = 600,
    PROMPTED_FULL_SCAN_TICKS = 10, /* When a log has changed, an old process may have opened it. */
    NEW_TICKS = 15,                /* A process is new for this long at least. */
    KNOWN_PIDS_MAX = 512,
};

struct process_finder {
    struct watched_host *host;
    struct shell_job job;
    bool is_full;
    size_t late_logs; /* How many were left out of the job because their disks do not answer. */
    int64_t scanned_tick;
    int64_t fully_scanned_tick;
    int64_t since_pid; /* Later pids are new. */
    int64_t next_since_pid;
    int64_t next_since_tick;
    struct strbuf tied_pids;
};

static void process_finder_free(void *part)
{
    struct process_finder *finder = part;
    strbuf_free(&finder->tied_pids);
    free(finder);
}

static void remember(struct process_finder *finder, const struct log_writers *writers)
{
    int64_t tick = finder->host->tick;
    if (!finder->since_pid || tick >= finder->next_since_tick + NEW_TICKS) {
        finder->since_pid = finder->since_pid ? finder->next_since_pid : writers->last_pid;
        finder->next_since_pid = writers->last_pid;
        finder->next_since_tick = tick;
    }
    strbuf_free(&finder->tied_pids);
    for (size_t i = 0, count = 0; i < writers->tie_count && count < KNOWN_PIDS_MAX; i++) {
        if (writers->ties[i].tie > TIE_POSSIBLE) {
            strbuf_printf(&finder->tied_pids, " %" PRId64, writers->ties[i].pid);
            count++;
        }
    }
}

static void take_scan(void *context, char *output, int status)
{
    struct process_finder *finder = context;
    struct watched_host *host = finder->host;
    struct log_writers writers = log_writers_parse(output, host->service_count);
    if (status == 0)
        remember(finder, &writers);
    else
        finder->since_pid = 0;
    for (size_t i = 0; i < host->service_count; i++) {
        struct watched_service *service = host->services[i];
        if (!log_process_of(service))
            continue;
        if (status == 0 && writers.logs[i].is_scanned) {
            log_process_take_scan(log_process_of(service), &writers, finder->is_full);
            service->checked_ms = finder->job.started_ms;
        } else if (!service->is_state_sent && !file_is_late(log_file_of(service)) &&
                   (status != 0 || !writers.last_pid)) {
            service_report_problem(service, "the host's processes cannot be listed");
        }
    }
    log_writers_clear(&writers);
}

static bool can_scan(const struct watched_service *service)
{
    return log_process_of(service) && log_file_of(service)->seen.path &&
           !file_is_late(log_file_of(service));
}

static void start_scan(struct process_finder *finder)
{
    static const struct job_handlers handlers = {.done = take_scan};
    struct watched_host *host = finder->host;
    struct strbuf known = {0};
    struct strbuf logs = {0};
    for (size_t i = 0; i < host->service_count; i++) {
        struct watched_service *service = host->services[i];
        if (!can_scan(service))
            continue;
        service->wants_check = false;
        strbuf_printf(&known, " %" PRId64, log_process_pid(log_process_of(service)));
        remote_number(&logs, (int64_t)i);
        remote_word(&logs, service->spec.source);
        remote_word(&logs, log_file_of(service)->seen.path);
    }
    finder->scanned_tick = host->tick;
    if (finder->is_full)
        finder->fully_scanned_tick = host->tick;
    struct strbuf *request = mux_job(&host->mux, &finder->job, &handlers, finder, "writers");
    remote_number(request, finder->is_full ? 0 : finder->since_pid);
    remote_wordf(request, "%s%s", strbuf_text(&known), strbuf_text(&finder->tied_pids));
    strbuf_puts(request, strbuf_text(&logs));
    strbuf_free(&known);
    strbuf_free(&logs);
}

static void process_finder_advance(void *part)
{
    struct process_finder *finder = part;
    struct watched_host *host = finder->host;
    int64_t since_full = host->tick - finder->fully_scanned_tick;
    bool is_due = false;
    bool is_full =
        !finder->since_pid || since_full >= host_pause(host, FULL_SCAN_TICKS, CALM_FULL_SCAN_TICKS);
    size_t late_logs = 0;
    for (size_t i = 0; i < host->service_count; i++) {
        struct watched_service *service = host->services[i];
        late_logs += log_process_of(service) && file_is_late(log_file_of(service));
        if (!can_scan(service))
            continue;
        if (job_hangs(&finder->job, HANG_TICKS) && !service->watched_pid)
            service_report_problem(
                service,
                "the host's processes cannot be listed: one of them may be hung in the kernel");
        is_due |=
            log_process_wants_scan(log_process_of(service), host->tick - finder->scanned_tick);
        is_full |= !log_process_is_scanned(log_process_of(service)) ||
                   (service->wants_check && since_full >= PROMPTED_FULL_SCAN_TICKS);
    }
    if (job_runs(&finder->job) && late_logs > finder->late_logs) {
        mux_stop(&host->mux, &finder->job); /* It may be waiting for that disk too. */
        is_due = true;
    }
    if (!is_due || job_runs(&finder->job))
        return;
    finder->is_full = is_full;
    finder->late_logs = late_logs;
    start_scan(finder);
}

static const struct part_ops ops = {
    .free = process_finder_free,
    .advance = process_finder_advance,
};

void process_finder_add(struct watched_host *host)
{
    struct process_finder *finder = mem_alloc(1, sizeof *finder);
    finder->host = host;
    parts_add(&host->parts, &ops, finder);
}
