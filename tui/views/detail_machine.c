#include "tui/views/detail.h"

#include <inttypes.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "tui/widgets/charts.h"
#include "tui/widgets/gpus.h"
#include "tui/widgets/status.h"
#include "tui/widgets/timeline.h"

enum { INDEX_COLUMNS = 5, FIGURE_COLUMNS = 7, PROCESSES_LISTED = 40 };
enum metric { METRIC_MEMORY, METRIC_UTILIZATION, METRIC_POWER, METRIC_COUNT };

struct plot {
    struct timeline phases;
    struct axis axis;
    int rows; /* For each GPU. */
};

static const struct series *series_of(const struct gpu *gpu, enum metric metric)
{
    return metric == METRIC_MEMORY  ? &gpu->memory_mib
           : metric == METRIC_POWER ? &gpu->power_w
                                    : &gpu->utilization;
}

/* Its limit where that is known, else the most that was seen. */
static double full_scale(const struct gpu *gpu, enum metric metric)
{
    const int64_t limits[] = {gpu->sample.memory_total_mib, 100, gpu->sample.power_limit_w};
    return limits[metric] > 0 ? (double)limits[metric]
                              : fmax(1, series_peak(series_of(gpu, metric)));
}

static void draw_figure(struct pen *pen, const struct gpu_sample *sample, enum metric metric)
{
    if (metric == METRIC_MEMORY)
        pen_right(pen, STYLE_TEXT, "%*s", FIGURE_COLUMNS, format_mib(sample->memory_used_mib).text);
    else
        pen_right(pen, STYLE_TEXT, "%*s%s", FIGURE_COLUMNS - 1,
                  format_count(metric == METRIC_POWER ? sample->power_w : sample->utilization).text,
                  metric == METRIC_POWER ? "W" : "%");
}

static struct pen chart_part(struct pen pen)
{
    pen_skip(&pen, INDEX_COLUMNS);
    pen.right -= FIGURE_COLUMNS;
    return pen;
}

static void write_series(struct page *page, const struct plot *plot, const struct gpu *gpu,
                         enum metric metric)
{
    double scale = full_scale(gpu, metric);
    for (int row = 0; row < plot->rows; row++) {
        struct pen pen = page_line(page);
        struct pen chart = chart_part(pen);
        int columns = pen.canvas ? pen_room(&chart) : 0;
        if (row == plot->rows - 1) {
            draw_figure(&pen, &gpu->sample, metric);
            pen_printf(&pen, STYLE_MUTED, "%3d", gpu->sample.index);
        }
        for (int column = 0; column < columns; column++) {
            int64_t at_ms = plot->axis.from_ms + (plot->axis.to_ms - plot->axis.from_ms) *
                                                     (2 * column + 1) / (2 * columns);
            double share = series_at(series_of(gpu, metric), at_ms) / scale;
            chart_column(&chart, share * (1 - 1.0 / (8 * plot->rows)), row, plot->rows,
                         phase_style(timeline_phase_at(&plot->phases, at_ms)));
        }
    }
}

/* Over the run, or over as much of its end as was watched if that is the smaller part. */
static struct axis plot_axis(const struct host *host, int64_t started_ms, int64_t now_ms)
{
    const struct series *first = &host->gpus[0].memory_mib;
    int64_t watched_ms = first->count ? first->begin_ms : now_ms;
    bool covers = is_known(started_ms) && now_ms - watched_ms >= watched_ms - started_ms;
    return (struct axis){covers ? started_ms : watched_ms, now_ms};
}

static void write_plots(struct page *page, const struct host *host,
                        const struct service_status *status, int64_t now_ms)
{
    static const char *const titles[] = {"VRAM", "Utilisation", "Power"};
    int64_t started_ms = status ? status->service->run->started_ms : UNKNOWN;
    uint64_t mask = status && status->gpus ? status->gpus : UINT64_MAX;
    struct plot plot = {.axis = plot_axis(host, started_ms, now_ms)};
    int count = 0;
    for (size_t i = 0; i < host->gpu_count; i++)
        count += (int)(mask >> i & 1);
    plot.rows = int_clamp((page->area.height - 24) / (METRIC_COUNT * int_max(count, 1)), 1, 4);
    if (status)
        plot.phases = timeline_of_run(status, now_ms);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (!page_wants(page, titles[metric], NULL))
            continue;
        page_section(page, titles[metric]);
        if (plot.phases.count)
            timeline_draw(chart_part(page_line(page)), &plot.phases, plot.axis, false);
        for (size_t i = 0; i < host->gpu_count; i++)
            if (mask >> i & 1)
                write_series(page, &plot, &host->gpus[i], metric);
        axis_draw(chart_part(page_line(page)), plot.axis,
                  is_known(started_ms) && started_ms <= plot.axis.from_ms ? started_ms
                                                                          : plot.axis.from_ms);
    }
}

static void write_holders(struct page *page, const struct host_status *host, int gpu_index)
{
    for (size_t i = 0; i < host->host->gpu_process_count; i++) {
        const struct gpu_process *process = &host->host->gpu_processes[i];
        size_t owner = host_service_position(host->host, (size_t)process->owner);
        bool owned = owner < host->service_count;
        if (process->gpu_index != gpu_index || (owned && host->service_count == 1))
            continue;
        struct pen pen = page_line(page);
        pen_printf(&pen, process->owner == OWNER_OTHER ? STYLE_WARNING : STYLE_MUTED,
                   "   %s held by %s (pid %" PRId64 ")%s%s", format_mib(process->memory_mib).text,
                   process->name, process->pid, owned ? " of " : "",
                   owned ? host->services[owner].service->spec.name : "");
    }
}

static void write_gpus(struct page *page, const struct host_status *host)
{
    page_section(page, "GPUs");
    page_text(page, "", STYLE_MUTED, gpus_absence(host));
    for (size_t i = 0; !gpus_absence(host) && i < host->host->gpu_count; i++) {
        const struct gpu_sample *gpu = &host->host->gpus[i].sample;
        if (!page_wants(page, "GPUs", gpu->name))
            continue;
        if (i == 0 || !text_equal(gpu->name, host->host->gpus[i - 1].sample.name))
            page_text(page, "", STYLE_MUTED, gpu->name[0] ? gpu->name : NULL);
        gpus_draw_one(page_line(page), host, i);
        page_text(page, "   ▲ ", STYLE_WARNING, gpu->warning[0] ? gpu->warning : NULL);
        page_text(page, "   ", STYLE_MUTED,
                  gpu->unified ? "it shares the host's memory"
                  : gpu->mig   ? "split by MIG"
                               : NULL);
        write_holders(page, host, gpu->index);
    }
    if (host->host->gpu_process_count >= GPU_PROCESSES_MAX)
        page_text(page, "", STYLE_MUTED, GPU_PROCESSES_CUT_NOTE);
}

static void write_host(struct page *page, const struct host_status *status)
{
    const struct host *host = status->host;
    struct strbuf text = {0};
    page_section(page, "Host");
    if (page_wants(page, "RAM", NULL)) {
        struct pen pen = page_line(page);
        pen_cell(&pen, DETAIL_LABEL_COLUMNS, STYLE_MUTED, "RAM");
        pen_right(&pen, STYLE_TEXT, " %s of %s", format_mib(host->sample.ram_used_mib).text,
                  format_mib(host->sample.ram_total_mib).text);
        chart_slim_gauge(&pen, pen_room(&pen),
                         chart_share(host->sample.ram_used_mib, host->sample.ram_total_mib),
                         STYLE_GAUGE);
    }
    strbuf_printf(&text, "%s%s%s", host->info.login, host->info.login[0] ? "@" : "",
                  host->info.hostname[0] ? host->info.hostname : host->name);
    if (host->info.gpu_driver[0])
        strbuf_printf(&text, ", driver %s", host->info.gpu_driver);
    if (host->info.mtu > 0)
        strbuf_printf(&text, ", MTU %" PRId64, host->info.mtu);
    if (is_known(host->sample.skew_ms) && llabs(host->sample.skew_ms) >= 1000)
        strbuf_printf(&text, ", its clock %s %s", format_span(llabs(host->sample.skew_ms)).text,
                      host->sample.skew_ms > 0 ? "ahead" : "behind");
    for (size_t i = 0; i < host->tag_count; i++)
        strbuf_printf(&text, ", @%s", host->tags[i]);
    page_pair(page, "machine", DETAIL_LABEL_COLUMNS, STYLE_TEXT, text.data);
    strbuf_free(&text);
}

static void write_process(struct page *page, const struct process_sample *process)
{
    struct pen pen = page_line(page);
    bool held = process->state == 'D' || process->state == 'T' || process->state == 'Z';
    pen_printf(&pen, STYLE_MUTED, "%8" PRId64 "  ", process->pid);
    pen_printf(&pen, held ? STYLE_WARNING | STYLE_BOLD : STYLE_TEXT, "%c  ",
               process->state ? process->state : '?');
    pen_cell_right(&pen, 6, STYLE_TEXT, format_stopwatch(process->cpu_ms).text);
    pen_cell_right(
        &pen, 6, STYLE_TEXT,
        format_mib(is_known(process->resident_kib) ? process->resident_kib / 1024 : UNKNOWN).text);
    pen_cell_right(&pen, 7, STYLE_TEXT, format_bytes(process->read_bytes).text);
    pen_cell_right(&pen, 7, STYLE_TEXT, format_bytes(process->written_bytes).text);
    pen_text(&pen, process->role == PROCESS_OTHER ? STYLE_TEXT : STYLE_ACCENT, process->name);
}

static void write_processes(struct page *page, const struct run *run)
{
    page_section(page, "Processes");
    page_text(page, "▲ ", STYLE_WARNING, run->processes_problem);
    if (run->process_count && !*page->filter) {
        struct pen pen = page_line(page);
        pen_text(&pen, STYLE_MUTED, "     PID  S     CPU     RSS     READ  WRITTEN  NAME");
    }
    for (size_t i = 0; i < run->process_count && (i < PROCESSES_LISTED || *page->filter); i++)
        if (page_wants(page, run->processes[i].name, "Processes"))
            write_process(page, &run->processes[i]);
    if (run->process_count > PROCESSES_LISTED && !*page->filter) {
        struct pen pen = page_line(page);
        pen_printf(&pen, STYLE_MUTED, "and %zu more: /processes lists all",
                   run->process_count - PROCESSES_LISTED);
    }
}

void detail_write_machine(struct page *page, const struct host_status *host,
                          const struct service_status *status, int64_t now_ms)
{
    if (!host->current)
        return;
    write_host(page, host);
    write_gpus(page, host);
    if (!gpus_absence(host))
        write_plots(page, host->host, status, now_ms);
    if (status && status->state != STATE_STOPPED)
        write_processes(page, status->service->run);
    page_section(page, "Kernel");
    for (size_t i = 0; i < host->host->kernel_line_count; i++) {
        const struct kernel_line *line = &host->host->kernel_lines[i];
        char *age = mem_printf("%s ago", format_span(span_between(line->written_ms, now_ms)).text);
        page_pair(page, age, DETAIL_LABEL_COLUMNS, STYLE_TEXT, line->text);
        free(age);
    }
}
