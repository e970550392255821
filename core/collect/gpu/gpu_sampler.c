#include "core/collect/gpu/gpu_sampler.h"

#include <stdio.h>
#include <string.h>

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/gpu/amd_gpus.h"
#include "core/collect/host/process_sampler.h"
#include "core/collect/host/vitals.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"
#include "core/engines/match/secrets.h"

enum {
    SLOW_TICKS = 6,
    LOOP_TICKS = 10,
    CALM_LOOP_TICKS = 120,
    STEADY_LOOP_S = 5, /* Between the samples of a steady host. */
    DEAR_START_MS = 2000,
    LOOP_TICKS_PER_START_SECOND = 30, /* Where a start is dear, it takes 3% of the time. */
    LOOP_MAX_TICKS = 600,
    RETRY_TICKS = 3,
    BUSY_PROCESS_TICKS = 2,
    IDLE_PROCESS_TICKS = 10,
    CALM_PROCESS_TICKS = 60,
    RECOVERY_FIELD_DRIVER = 570,
    BAD_FIELD_STATUS = 2,
};

struct gpu_sampler {
    struct watched_host *host;
    enum { BY_CALL, BY_LOOP, BY_SYSFS } method;
    bool asks_recovery;
    bool lacks_recovery;
    struct shell_job job;
    int64_t due_tick; /* Of the next job, or of the end of the loop. */
    int64_t call_ms;  /* How long the last single call took. */
    int64_t start_ms; /* And the quickest: what a start costs when nothing is wrong. */
    int64_t blamed_tick;
    int64_t sampled_ms;
    int loop_s;               /* Between the loop's samples. */
    struct strbuf rows;       /* Of its next sample. */
    char *last_rows;          /* Of the one before, from which a row takes its empty cells. */
    const char *next_in_last; /* The row there that stands for the next to come. */
    size_t row_count;
    size_t rows_per_sample;
    struct gpu_identity *known; /* The GPUs of the last answer that had any. */
    size_t known_count;
    bool has_answer;

    struct shell_job process_job;
    int64_t process_tick;
    struct gpu_process *processes;
    size_t process_count;
    int64_t unsent_ms; /* When processes came that still wait for their owners; else UNKNOWN. */
    bool are_processes_sent;
};

struct gpu_sampler *gpu_sampler_new(struct watched_host *host)
{
    struct gpu_sampler *sampler = mem_alloc(1, sizeof *sampler);
    sampler->host = host;
    return sampler;
}

void gpu_sampler_free(struct gpu_sampler *sampler)
{
    strbuf_free(&sampler->rows);
    free(sampler->last_rows);
    free(sampler->known);
    free(sampler->processes);
    free(sampler);
}

void gpu_sampler_connect(struct gpu_sampler *sampler, bool has_booted)
{
    sampler->method = BY_CALL;
    sampler->due_tick = 0;
    sampler->process_tick = INT32_MIN;
    sampler->process_count = 0;
    sampler->sampled_ms = host_now(sampler->host);
    sampler->unsent_ms = UNKNOWN;
    sampler->has_answer = sampler->are_processes_sent = sampler->asks_recovery = false;
    if (has_booted)
        sampler->known_count = 0;
}

static bool is_same_gpu(const struct gpu_identity *known, const struct gpu_sample *gpu)
{
    return *known->uuid && *gpu->uuid ? text_equal(known->uuid, gpu->uuid)
                                      : known->index == gpu->index;
}

static const struct gpu_identity *find_known(const struct gpu_sampler *sampler,
                                             const struct gpu_sample *gpu)
{
    for (size_t i = 0; i < sampler->known_count; i++)
        if (is_same_gpu(&sampler->known[i], gpu))
            return &sampler->known[i];
    return NULL;
}

static bool is_reported(const struct gpu_report *report, const struct gpu_identity *known)
{
    for (size_t i = 0; i < report->count; i++)
        if (is_same_gpu(known, &report->items[i]))
            return true;
    return false;
}

static void name_gpu(struct gpu_sample *gpu, const struct gpu_identity *known)
{
    memcpy(gpu->uuid, known->uuid, sizeof gpu->uuid);
    memcpy(gpu->name, known->name, sizeof gpu->name);
    memcpy(gpu->bus_id, known->bus_id, sizeof gpu->bus_id);
}

/* A lost GPU cannot say its name, and one can leave the list without a word. */
static void recall(struct gpu_sampler *sampler, struct gpu_report *report)
{
    int last_index = 0;
    for (struct gpu_sample *gpu = report->items; gpu < report->items + report->count; gpu++) {
        const struct gpu_identity *known = find_known(sampler, gpu);
        if (!known)
            return;
        last_index = gpu->index;
        if (!*gpu->uuid)
            name_gpu(gpu, known);
    }
    for (size_t i = 0; i < sampler->known_count && report->count < sampler->known_count; i++) {
        if (is_reported(report, &sampler->known[i]))
            continue;
        struct gpu_sample *gone = &report->items[report->count++];
        *gone = gpu_sample_unknown(++last_index);
        name_gpu(gone, &sampler->known[i]);
        text_copy(gone->fault, sizeof gone->fault, "it is lost: the driver no longer lists it");
    }
}

static void send_report(struct gpu_sampler *sampler, struct gpu_report *report)
{
    struct watched_host *host = sampler->host;
    sampler->sampled_ms = host_now(host);
    sampler->has_answer = report->count > 0;
    if (report->count) {
        recall(sampler, report);
        sampler->known = mem_resize(sampler->known, report->count, sizeof *sampler->known);
        gpu_report_identify(report, sampler->known);
        sampler->known_count = report->count;
    }
    vitals_set_driver(host->vitals, report->driver);
    gpu_report_share_ram(report, sampler->processes, sampler->process_count, host->ram_total_mib);
    host_send(host, (struct event){.kind = EVENT_GPUS,
                                   .gpus = {report->items, report->count,
                                            *report->error ? report->error : NULL}});
}

static bool is_healthy(const struct gpu_report *report, size_t rows)
{
    for (size_t i = 0; i < report->count; i++)
        if (*report->items[i].fault)
            return false;
    return report->count > 0 && report->count == rows;
}

static void take_sysfs(void *context, char *output, int status)
{
    (void)status;
    struct gpu_sampler *sampler = context;
    struct gpu_report report;
    amd_gpus_parse(output, &report);
    if (report.count == 0) {
        nvidia_smi_parse_gpus("", NVIDIA_SMI_MISSING, &report);
        sampler->method = BY_CALL;
        sampler->due_tick =
            sampler->host->tick + host_pause(sampler->host, IDLE_PROCESS_TICKS, CALM_PROCESS_TICKS);
    }
    send_report(sampler, &report);
}

static void take_call(void *context, char *output, int status)
{
    struct gpu_sampler *sampler = context;
    sampler->call_ms = host_now(sampler->host) - sampler->job.started_ms;
    if (status == 0 && (!sampler->start_ms || sampler->call_ms < sampler->start_ms))
        sampler->start_ms = sampler->call_ms;
    sampler->due_tick = 0;
    if (status == NVIDIA_SMI_MISSING) {
        sampler->method = BY_SYSFS;
        return;
    }
    if (status == BAD_FIELD_STATUS && sampler->asks_recovery) {
        sampler->asks_recovery = false;
        sampler->lacks_recovery = true;
        return;
    }
    struct gpu_report report;
    nvidia_smi_parse_gpus(output, status, &report);
    sampler->asks_recovery =
        !sampler->lacks_recovery && strtol(report.driver, NULL, 10) >= RECOVERY_FIELD_DRIVER;
    sampler->rows_per_sample = 0;
    while (tokens_line(&output))
        sampler->rows_per_sample++;
    if (status == 0 && is_healthy(&report, sampler->rows_per_sample))
        sampler->method = BY_LOOP;
    else
        sampler->due_tick = sampler->host->tick + (report.count ? 1 : RETRY_TICKS);
    send_report(sampler, &report);
}

static void take_row(void *context, char *text, size_t length)
{
    (void)length;
    struct gpu_sampler *sampler = context;
    if (sampler->method != BY_LOOP)
        return;
    nvidia_smi_fill_row(&sampler->rows, text, &sampler->next_in_last);
    if (++sampler->row_count < sampler->rows_per_sample)
        return;
    struct gpu_report report;
    nvidia_smi_parse_gpus(sampler->rows.data, 0, &report);
    mem_set_string(&sampler->last_rows, sampler->rows.data);
    sampler->next_in_last = sampler->last_rows;
    strbuf_free(&sampler->rows);
    sampler->row_count = 0;
    if (is_healthy(&report, sampler->rows_per_sample)) {
        send_report(sampler, &report);
    } else {
        sampler->method = BY_CALL;
        mux_interrupt(&sampler->host->mux, &sampler->job);
    }
}

static void end_loop(void *context, int status)
{
    struct gpu_sampler *sampler = context;
    bool is_planned = sampler->host->tick >= sampler->due_tick;
    if (!is_planned || sampler->row_count)
        sampler->method = BY_CALL;
    sampler->due_tick = is_planned || status != 0 ? 0 : sampler->host->tick + 1;
}

/* A change of rate takes a new start. */
static int wanted_loop_s(const struct gpu_sampler *sampler)
{
    return sampler->host->pace.is_steady && sampler->start_ms < DEAR_START_MS ? STEADY_LOOP_S : 1;
}

static void start_sampling(struct gpu_sampler *sampler)
{
    static const struct job_handlers sysfs = {.done = take_sysfs};
    static const struct job_handlers call = {.done = take_call};
    static const struct job_handlers loop = {.line = take_row, .ended = end_loop};
    struct watched_host *host = sampler->host;
    sampler->due_tick = host->tick + 1;
    if (sampler->method == BY_SYSFS) {
        mux_job(&host->mux, &sampler->job, &sysfs, sampler, "amd_gpus");
        return;
    }
    if (sampler->method == BY_CALL) {
        mux_job(&host->mux, &sampler->job, &call, sampler, "smi_all");
    } else {
        int64_t ticks = sampler->start_ms * LOOP_TICKS_PER_START_SECOND / 1000;
        ticks = ticks > LOOP_MAX_TICKS ? LOOP_MAX_TICKS : ticks;
        int64_t least = sampler->start_ms < DEAR_START_MS ? LOOP_TICKS : ticks;
        sampler->due_tick = host->tick + host_pause(host, least, CALM_LOOP_TICKS);
        sampler->loop_s = wanted_loop_s(sampler);
        sampler->next_in_last = "";
        strbuf_clear(&sampler->rows);
        sampler->row_count = 0;
        remote_number(mux_stream(&host->mux, &sampler->job, &loop, sampler,
                                 sampler->rows_per_sample, 0, "smi_loop"),
                      sampler->loop_s);
    }
    strbuf_puts(&host->mux.requests,
                sampler->asks_recovery
                    ? " --query-gpu=" NVIDIA_SMI_GPU_FIELDS("gpu_recovery_action")
                    : " --query-gpu=" NVIDIA_SMI_GPU_FIELDS("pstate"));
}

static bool is_overdue(const struct gpu_sampler *sampler)
{
    return job_runs(&sampler->job) && sampler->known_count &&
           host_now(sampler->host) - sampler->sampled_ms > INT64_C(1000) * (STEADY_LOOP_S + 2);
}

static void blame_silence(struct gpu_sampler *sampler)
{
    struct watched_host *host = sampler->host;
    int64_t usual_ticks = sampler->has_answer ? sampler->call_ms / 1000 : 0;
    if (is_overdue(sampler)) /* The ticks that tell whether it hangs must then be seconds. */
        pace_hold(&host->pace, host_now(host));
    if (!job_hangs(&sampler->job, SLOW_TICKS + (int)(usual_ticks < 30 ? usual_ticks : 30)) ||
        sampler->blamed_tick == host->tick)
        return;
    sampler->blamed_tick = host->tick;
    sampler->has_answer = false;
    char error[120];
    snprintf(error, sizeof error, "%s has not answered for %s: the GPU driver may be hung",
             sampler->method == BY_SYSFS ? "sysfs" : "nvidia-smi",
             format_span(host_now(host) - sampler->sampled_ms).text);
    host_send(host, (struct event){.kind = EVENT_GPUS, .gpus = {.error = error}});
}

static void send_processes(struct gpu_sampler *sampler)
{
    for (size_t i = 0; i < sampler->process_count; i++) {
        struct gpu_process *process = &sampler->processes[i];
        int owner = process_sampler_owner(sampler->host->process_sampler, process->pid);
        if (owner != OWNER_OTHER)
            process->owner = owner;
    }
    sampler->unsent_ms = UNKNOWN;
    sampler->are_processes_sent = true;
    host_send(sampler->host,
              (struct event){.kind = EVENT_GPU_PROCESSES,
                             .gpu_processes = {sampler->processes, sampler->process_count}});
}

static bool is_familiar(const struct gpu_sampler *sampler, int64_t pid)
{
    for (size_t i = 0; i < sampler->process_count && sampler->are_processes_sent; i++)
        if (sampler->processes[i].pid == pid)
            return true;
    return process_sampler_owner(sampler->host->process_sampler, pid) >= 0;
}

/* A new process may be a service's newest child, so only a later survey can call it a stranger. */
static void take_processes(void *context, char *output, int status)
{
    struct gpu_sampler *sampler = context;
    struct gpu_process items[GPU_PROCESSES_MAX];
    size_t count = nvidia_smi_parse_processes(output, sampler->known, sampler->known_count, items);
    if (count == 0 && status != 0 && sampler->are_processes_sent)
        return;
    bool are_familiar = true;
    for (size_t i = 0; i < count; i++) {
        char *name = secrets_safe_text(sampler->host->profiles, items[i].name);
        text_copy(items[i].name, sizeof items[i].name, name);
        free(name);
        are_familiar &= is_familiar(sampler, items[i].pid);
    }
    free(sampler->processes);
    sampler->processes = mem_copy(items, count, sizeof *items);
    sampler->process_count = count;
    if (are_familiar) {
        send_processes(sampler);
    } else {
        sampler->unsent_ms = host_now(sampler->host);
        process_sampler_hurry(sampler->host->process_sampler);
    }
}

static void advance_processes(struct gpu_sampler *sampler)
{
    static const struct job_handlers handlers = {.done = take_processes};
    struct watched_host *host = sampler->host;
    if (is_known(sampler->unsent_ms)) {
        if (process_sampler_taken_ms(host->process_sampler) >= sampler->unsent_ms)
            send_processes(sampler);
        return;
    }
    if (sampler->has_answer && sampler->method == BY_SYSFS && !sampler->are_processes_sent)
        send_processes(sampler);
    bool is_due = host_is_busy(host) ? host->tick >= sampler->process_tick + BUSY_PROCESS_TICKS
                                     : host_poll_is_due(host, sampler->process_tick,
                                                        IDLE_PROCESS_TICKS, CALM_PROCESS_TICKS);
    if (!sampler->has_answer || sampler->method == BY_SYSFS || job_runs(&sampler->process_job) ||
        !is_due)
        return;
    sampler->process_tick = host->tick;
    mux_job(&host->mux, &sampler->process_job, &handlers, sampler,
            "smi_all --query-compute-apps=" NVIDIA_SMI_PROCESS_FIELDS);
}

void gpu_sampler_advance(struct gpu_sampler *sampler)
{
    struct watched_host *host = sampler->host;
    bool loops = sampler->method == BY_LOOP && job_runs(&sampler->job);
    if (loops && sampler->loop_s != wanted_loop_s(sampler))
        sampler->due_tick = 0;
    bool is_due = host->tick >= sampler->due_tick;
    /* A loop is ended just after a sample, so that none is missed; but a slow one at once. */
    bool may_end =
        sampler->sampled_ms == host_now(host) || sampler->loop_s > wanted_loop_s(sampler);
    if (is_due && !job_runs(&sampler->job))
        start_sampling(sampler);
    else if (is_due && loops && may_end && !is_overdue(sampler))
        mux_interrupt(&host->mux, &sampler->job);
    blame_silence(sampler);
    advance_processes(sampler);
}
