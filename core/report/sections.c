#include "core/report/sections.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/report/markdown.h"

enum {
    ROWS_MAX = 32,
    GPU_HOSTS_MAX = 4,
    TRACEBACK_LINES_MAX = 80,
    LINES_BEFORE = 12,
    LINES_AFTER = 6,
    KERNEL_LINES_SHOWN = 12,
    LINE_BYTES = 1000,
};

void section_title(struct strbuf *out, const struct fleet *fleet)
{
    strbuf_printf(out, "# coldwatch report\n\n%zu %shost%s and %zu service%s", fleet->host_count,
                  fleet->simulated ? "simulated " : "", format_plural((int64_t)fleet->host_count),
                  fleet->service_count, format_plural((int64_t)fleet->service_count));
}

void section_name(struct strbuf *out, const struct service *service)
{
    char *name = mem_printf("%s/%s", service->host->name, service->spec.name);
    markdown_text(out, name);
    free(name);
}

void section_states(struct strbuf *out, const struct status_list *list)
{
    strbuf_puts(out, "| Host | Service | State | Phase | Elapsed | Reason |\n|-|-|-|-|-|-|\n");
    for (size_t i = 0; i < list->count && i < ROWS_MAX; i++) {
        const struct service_status *status = list->services[i];
        strbuf_putc(out, '|');
        markdown_cell(out, status->service->host->name);
        markdown_cell(out, status->service->spec.name);
        markdown_cell(out, state_names[status->state]);
        markdown_cell(out, phase_names[status->phase]);
        markdown_cell(out, format_span(status->elapsed_ms).text);
        markdown_cell(out, status->reason);
        strbuf_putc(out, '\n');
    }
    if (list->count > ROWS_MAX)
        strbuf_printf(out, "\n%zu more are left out.\n", list->count - ROWS_MAX);
    strbuf_putc(out, '\n');
}

static void add_line(struct strbuf *lines, const char *text)
{
    char cut[LINE_BYTES];
    text_copy(cut, sizeof cut, text);
    strbuf_printf(lines, "%s%s\n", cut, strlen(text) >= sizeof cut ? " [cut]" : "");
}

static bool is_overdrawn(const struct logring *log, uint64_t number)
{
    const struct log_entry *next = logring_get(log, number + 1);
    return next && next->redraw;
}

static void add_log(struct strbuf *out, const struct logring *log, uint64_t first, uint64_t end)
{
    struct strbuf lines = {0};
    for (uint64_t number = first; number < end && number < logring_end(log); number++)
        if (!is_overdrawn(log, number))
            add_line(&lines, logring_get(log, number)->text);
    if (lines.length)
        markdown_block(out, strbuf_text(&lines));
    strbuf_free(&lines);
}

static uint64_t some_lines_before(const struct logring *log, uint64_t number)
{
    for (size_t shown = 0; number > logring_first(log) && shown < LINES_BEFORE;)
        shown += !is_overdrawn(log, --number);
    return number;
}

/* Lines may share a position; the quote may have been cut at either end. */
static bool find_cause(const struct service_status *status, uint64_t *found)
{
    const struct logring *log = status->cause_run->log;
    bool seen = false;
    for (uint64_t number = logring_first(log); number < logring_end(log); number++) {
        const struct log_entry *entry = logring_get(log, number);
        if (entry->position != status->cause_position || entry->kind > ENTRY_MANAGER)
            continue;
        *found = number;
        seen = true;
        if (status->cause_line && strstr(entry->text, status->cause_line))
            break;
    }
    return seen;
}

static uint64_t traceback_start(const struct logring *log, uint64_t cause)
{
    for (uint64_t number = cause; cause - number < TRACEBACK_LINES_MAX; number--) {
        if (strstr(logring_get(log, number)->text, "Traceback (most recent call last)"))
            return number;
        if (number == logring_first(log))
            break;
    }
    return some_lines_before(log, cause);
}

static void add_cause(struct strbuf *out, const struct service_status *status)
{
    strbuf_puts(out, status->cause == CAUSE_NONE ? "### Last lines of " : "### Cause on ");
    section_name(out, status->service);
    strbuf_puts(out, "\n\n");
    if (status->cause != CAUSE_NONE) {
        strbuf_printf(out, "`%s`%s", cause_names[status->cause], status->cause_line ? ": " : "");
        markdown_text(out, status->cause_line);
        strbuf_puts(out, "\n\n");
    }
    if (status->advice) {
        strbuf_puts(out, "Advice: ");
        markdown_text(out, status->advice);
        strbuf_puts(out, "\n\n");
    }
    const struct logring *log = (status->cause_run ? status->cause_run : status->service->run)->log;
    uint64_t cause = 0;
    if (status->cause_run && find_cause(status, &cause))
        add_log(out, log, traceback_start(log, cause), cause + 1 + LINES_AFTER);
    else if (logring_first(log) < logring_end(log))
        add_log(out, log, some_lines_before(log, logring_end(log)), logring_end(log));
    else
        strbuf_puts(out, "No line of its log is at hand.\n\n");
}

/* Takes the text over. */
static void add_remark(struct strbuf *out, const struct service_status *status, char *text)
{
    strbuf_puts(out, "- On ");
    section_name(out, status->service);
    strbuf_puts(out, ", ");
    markdown_text(out, text);
    strbuf_putc(out, '\n');
    free(text);
}

static bool add_differences(struct strbuf *out, const struct service_status *status)
{
    size_t before = out->length;
    for (size_t i = 0; i < status->check_count; i++) {
        const struct check *check = &status->checks[i];
        if (check->status == CHECK_FAIL)
            add_remark(out, status,
                       mem_printf("a check failed: %s is %s, expected %s", check->expected->key,
                                  check->actual->value, check->expected->value));
    }
    for (size_t i = 0; i < status->finding_count; i++)
        add_remark(
            out, status,
            mem_printf("%s: %s", finding_names[status->findings[i].id], status->findings[i].text));
    for (size_t i = 0; i < status->change_count; i++)
        add_remark(out, status, mem_printf("since the last good start: %s", status->changes[i]));
    return out->length > before;
}

static void add_setup(struct strbuf *out, const struct service *service)
{
    const struct run *run = service->run;
    struct strbuf lines = {0};
    if (run->unit.command_line)
        add_line(&lines, run->unit.command_line);
    if (run->unit.environment)
        strbuf_printf(&lines, "%s%s", run->unit.environment,
                      text_ends_with(run->unit.environment, "\n") ? "" : "\n");
    for (size_t i = 0; i < run->summary->fact_count; i++) {
        const struct setting *fact = &run->summary->facts[i];
        strbuf_printf(&lines, "%s: %s%s%s\n", fact->key, fact->requested ? fact->requested : "",
                      fact->requested ? " -> " : "", fact->value);
    }
    if (lines.length) {
        strbuf_puts(out, "How ");
        section_name(out, service);
        strbuf_puts(out, " was started, and what that resolved to:\n\n");
        markdown_block(out, strbuf_text(&lines));
    }
    strbuf_free(&lines);
}

void section_configuration(struct strbuf *out, const struct status_list *list)
{
    strbuf_puts(out, "### Configuration differences\n\n");
    size_t differing = 0, compared = 0;
    while (compared < list->count && differing < ROWS_MAX)
        differing += add_differences(out, list->services[compared++]);
    if (compared < list->count)
        strbuf_printf(out, "\n%zu more services are left out.\n", list->count - compared);
    strbuf_puts(out, differing ? "\n"
                               : "None was seen: from what was expected, within a group, or from "
                                 "the last good start.\n\n");
    if (list->count)
        add_setup(out, list->services[0]->service);
}

void section_slowdowns(struct strbuf *out, const struct status_list *list)
{
    size_t shown = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct service_status *status = list->services[i];
        for (size_t s = 0; s < status->slowdown_count && shown < ROWS_MAX; s++) {
            strbuf_puts(out, shown++ ? "" : "### Slowdowns\n\n");
            add_remark(
                out, status,
                mem_printf("%s. %s", status->slowdowns[s].text, status->slowdowns[s].advice));
        }
    }
    strbuf_puts(out, shown == ROWS_MAX ? "\nAny further ones are left out.\n\n"
                     : shown           ? "\n"
                                       : "");
}

static void add_figure(struct strbuf *out, int64_t value, const char *unit)
{
    strbuf_printf(out, " %s%s |", format_count(value).text, is_known(value) ? unit : "");
}

/* After a crash the memory is free again, and this is what is left to tell. */
static int64_t peak_mib(const struct gpu *gpu)
{
    double peak = is_known(gpu->sample.memory_used_mib) ? (double)gpu->sample.memory_used_mib : NAN;
    peak = fmax(peak, series_peak(&gpu->memory_mib));
    return isnan(peak) ? UNKNOWN : (int64_t)peak;
}

static void add_gpu_row(struct strbuf *out, const struct host *host, size_t index)
{
    const struct gpu_sample *gpu = &host->gpus[index].sample;
    struct strbuf remarks = {0};
    strbuf_printf(&remarks, "%s %s", gpu->fault, gpu->warning);
    for (size_t i = 0; i < host->gpu_process_count; i++) {
        const struct gpu_process *process = &host->gpu_processes[i];
        if (process->gpu_index == gpu->index && process->owner == OWNER_OTHER)
            strbuf_printf(&remarks, " %s (pid %" PRId64 ") holds %s.", process->name, process->pid,
                          format_mib(process->memory_mib).text);
    }
    strbuf_printf(out, "| %d |", gpu->index);
    markdown_cell(out, gpu->name);
    strbuf_printf(out, " %s of %s |", format_mib(gpu->memory_used_mib).text,
                  format_mib(gpu->memory_total_mib).text);
    markdown_cell(out, format_mib(peak_mib(&host->gpus[index])).text);
    add_figure(out, gpu->utilization, "%");
    add_figure(out, gpu->power_w, " W");
    add_figure(out, gpu->temperature_c, " °C");
    markdown_cell(out, strbuf_text(&remarks));
    strbuf_putc(out, '\n');
    strbuf_free(&remarks);
}

static void add_kernel_lines(struct strbuf *out, const struct host *host, int64_t now_ms)
{
    struct strbuf lines = {0};
    size_t count = host->kernel_line_count;
    for (size_t i = count > KERNEL_LINES_SHOWN ? count - KERNEL_LINES_SHOWN : 0; i < count; i++) {
        strbuf_printf(&lines, "%s before: ",
                      format_span(span_between(host->kernel_lines[i].written_ms, now_ms)).text);
        add_line(&lines, host->kernel_lines[i].text);
    }
    if (count) {
        strbuf_puts(out, "From its kernel:\n\n");
        markdown_block(out, strbuf_text(&lines));
    }
    strbuf_free(&lines);
}

static void add_host(struct strbuf *out, const struct host_status *status, int64_t now_ms)
{
    const struct host *host = status->host;
    const char *problem = status->current ? status->gpu_error : status->error;
    char *title = mem_printf("On %s: driver %s, RAM %s of %s. %s", host->name,
                             *host->info.gpu_driver ? host->info.gpu_driver : "?",
                             format_mib(host->sample.ram_used_mib).text,
                             format_mib(host->sample.ram_total_mib).text, problem ? problem : "");
    markdown_text(out, title);
    free(title);
    if (host->gpu_count && !status->gpus_current)
        strbuf_printf(out, " (These figures are %s old.)",
                      format_span(span_between(host->gpus_ms, now_ms)).text);
    strbuf_puts(out, "\n\n");
    if (host->gpu_count)
        strbuf_puts(out, "| GPU | Name | Memory | Peak | Busy | Power | Temperature | Remarks |\n"
                         "|-|-|-|-|-|-|-|-|\n");
    for (size_t i = 0; i < host->gpu_count; i++)
        add_gpu_row(out, host, i);
    strbuf_puts(out, host->gpu_count ? "\n" : "No GPU was seen.\n\n");
    if (host->gpu_process_count >= GPU_PROCESSES_MAX)
        strbuf_puts(out, GPU_PROCESSES_CUT_NOTE "\n\n");
    add_kernel_lines(out, host, now_ms);
}

void section_gpus(struct strbuf *out, const struct status_list *list)
{
    strbuf_puts(out, "### GPU state\n\n");
    size_t shown[GPU_HOSTS_MAX];
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        size_t host = list->services[i]->service->id.host;
        size_t same = 0;
        while (same < count && shown[same] != host)
            same++;
        if (same == GPU_HOSTS_MAX) {
            strbuf_puts(out, "The other hosts are left out.\n\n");
            return;
        }
        if (same == count) {
            shown[count++] = host;
            add_host(out, judgement_host(list->judgement, host), list->judgement->now_ms);
        }
    }
}

static void add_evidence(struct strbuf *out, const struct verdict *verdict)
{
    struct strbuf lines = {0};
    for (size_t i = 0; i < verdict->evidence_count; i++)
        strbuf_printf(&lines, "%s\n", verdict->evidence[i]);
    if (lines.length) {
        strbuf_puts(out, "### Evidence\n\n");
        markdown_block(out, strbuf_text(&lines));
    }
    strbuf_free(&lines);
}

void section_trouble(struct strbuf *out, const struct judgement *judgement,
                     const struct verdict *verdict)
{
    struct status_list list = {.judgement = judgement};
    *ARRAY_PUSH(list.services, list.count) = verdict->subject;
    for (size_t i = 0; verdict->group && i < verdict->group->member_count; i++)
        if (verdict->group->members[i] != verdict->subject)
            *ARRAY_PUSH(list.services, list.count) = verdict->group->members[i];
    section_states(out, &list);
    add_evidence(out, verdict);
    add_cause(out, verdict->subject);
    section_configuration(out, &list);
    section_gpus(out, &list);
    free(list.services);
}

static int most_urgent_first(const void *a, const void *b)
{
    const struct service_status *left = *(const struct service_status *const *)a;
    const struct service_status *right = *(const struct service_status *const *)b;
    int order = state_urgency(right->state) - state_urgency(left->state);
    struct service_id first = left->service->id;
    struct service_id second = right->service->id;
    if (order)
        return order;
    return first.host != second.host ? (int)first.host - (int)second.host
                                     : (int)first.service - (int)second.service;
}

struct status_list status_list_of_fleet(const struct judgement *judgement)
{
    struct status_list list = {.judgement = judgement};
    for (size_t i = 0; i < judgement->host_count; i++)
        for (size_t j = 0; j < judgement->hosts[i].service_count; j++)
            *ARRAY_PUSH(list.services, list.count) = &judgement->hosts[i].services[j];
    if (list.count)
        qsort(list.services, list.count, sizeof *list.services, most_urgent_first);
    return list;
}
