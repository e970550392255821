#include "tui/widgets/gpus.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/base/format.h"
#include "tui/widgets/charts.h"

/* Power never holds still, so it is kept from the narrow cards of which a screen has many. */
enum {
    UTILIZATION_FROM = 24,
    TOTAL_FROM = 38,
    POWER_FROM = 60,
    MEAN_COLUMNS = 6,
    SHORT_MEAN_COLUMNS = 4
};
enum { GAUGE_FROM = 3 }; /* A narrower bar shows its share better by its height. */
static const double ALIKE_SHARE = 0.04;

bool gpus_are_shared_out(const struct host_status *host)
{
    size_t owners = 0;
    for (size_t i = 0; i < host->service_count; i++)
        owners += host->services[i].gpus != 0;
    return owners > 0 && host->service_count > 1;
}

/* The index of the one service that has this GPU; -1 if that is unknown, shared, or plain. */
static int gpus_owner(const struct host_status *host, size_t gpu)
{
    int owner = -1;
    for (size_t i = 0; host->service_count > 1 && i < host->service_count; i++) {
        if (!(host->services[i].gpus >> gpu & 1))
            continue;
        if (owner >= 0)
            return -1;
        owner = (int)i;
    }
    return owner;
}

char gpus_owner_letter(size_t service)
{
    return (char)(service < 26 ? 'a' + (int)service : '+');
}

const char *gpus_absence(const struct host_status *host)
{
    bool is_placed = host->service_count && host->services[0].service->spec.placed.home;
    if (!host->current ||
        (is_placed && !host->host->gpu_count && host->services[0].state == STATE_QUEUED))
        return "";
    if (host->gpu_error)
        return host->gpu_error;
    if (!host->gpus_current)
        return "reading the GPUs...";
    return host->host->gpu_count ? NULL : is_placed ? "no GPU can be seen" : "no GPU";
}

static unsigned gauge_style(const struct host_status *host, size_t gpu)
{
    int owner = gpus_owner(host, gpu);
    if (host->host->gpus[gpu].sample.warning[0])
        return STYLE_WARNING;
    return owner < 0 ? STYLE_GAUGE : style_series((size_t)owner);
}

static double memory_share(const struct gpu_sample *sample)
{
    return chart_share(sample->memory_used_mib, sample->memory_total_mib);
}

/* `label` stands in place of its index, unless it is NULL. */
static void draw_bar(struct pen pen, const struct host_status *host, size_t gpu, const char *label,
                     unsigned style)
{
    const struct gpu_sample *sample = &host->host->gpus[gpu].sample;
    int room = pen_room(&pen);
    int owner = gpus_owner(host, gpu);
    if (label)
        pen_text(&pen, style == STYLE_WARNING ? style : STYLE_MUTED, label);
    else
        pen_printf(&pen, STYLE_MUTED, "%*d", host->host->gpu_count > 10 ? 2 : 1, sample->index);
    if (gpus_are_shared_out(host))
        pen_printf(&pen, gauge_style(host, gpu), "%c",
                   owner < 0 ? ' ' : gpus_owner_letter((size_t)owner));
    pen_text(&pen, STYLE_WARNING, sample->warning[0] ? "▲" : " ");
    if (sample->fault[0]) {
        pen_printf(&pen, STYLE_BAD, "✖ %s", sample->fault);
        return;
    }
    if (room >= POWER_FROM)
        pen_right(&pen, STYLE_MUTED, " %4sW %2s°", format_count(sample->power_w).text,
                  format_count(sample->temperature_c).text);
    if (room >= UTILIZATION_FROM)
        pen_right(&pen, sample->utilization > 0 ? STYLE_TEXT : STYLE_MUTED, " %3s%%",
                  format_count(sample->utilization).text);
    if (room >= TOTAL_FROM)
        pen_right(&pen, STYLE_MUTED, "/%-5s", format_mib(sample->memory_total_mib).text);
    pen_right(&pen, STYLE_TEXT, " %5s", format_mib(sample->memory_used_mib).text);
    chart_slim_gauge(&pen, pen_room(&pen), memory_share(sample), style);
}

void gpus_draw_one(struct pen pen, const struct host_status *host, size_t gpu)
{
    draw_bar(pen, host, gpu, NULL, gauge_style(host, gpu));
}

static bool are_alike(const struct host_status *host, size_t a, size_t b)
{
    const struct gpu_sample *first = &host->host->gpus[a].sample,
                            *second = &host->host->gpus[b].sample;
    return !*first->fault && !*second->fault && !*first->warning == !*second->warning &&
           gpus_owner(host, a) == gpus_owner(host, b) &&
           fabs(memory_share(first) - memory_share(second)) <= ALIKE_SHARE;
}

/* The GPUs that are like the one which most others are like. */
static uint64_t find_usual(const struct host_status *host)
{
    uint64_t most = 0;
    for (size_t a = 0; a < host->host->gpu_count; a++) {
        uint64_t alike = 0;
        for (size_t b = 0; b < host->host->gpu_count; b++)
            alike |= (uint64_t)are_alike(host, a, b) << b;
        most = __builtin_popcountll(alike) > __builtin_popcountll(most) ? alike : most;
    }
    return most;
}

void gpus_draw_folded(struct canvas *canvas, struct rect *area, int max_rows,
                      const struct host_status *host)
{
    uint64_t usual = find_usual(host);
    int usual_count = __builtin_popcountll(usual),
        odd_count = (int)host->host->gpu_count - usual_count;
    char label[16];
    if (usual_count < 2 || odd_count >= max_rows || odd_count >= usual_count) {
        gpus_draw_strip(pen_next(canvas, area), host, 0);
        return;
    }
    size_t first = (size_t)__builtin_ctzll(usual);
    snprintf(label, sizeof label, "%d GPUs", usual_count);
    int label_columns = columns_of(label);
    draw_bar(pen_next(canvas, area), host, first, label, gauge_style(host, first));
    for (size_t i = 0; i < host->host->gpu_count; i++) {
        snprintf(label, sizeof label, "GPU %-*d", label_columns - columns_of("GPU "),
                 host->host->gpus[i].sample.index);
        if (!(usual >> i & 1))
            draw_bar(pen_next(canvas, area), host, i, label, STYLE_WARNING);
    }
}

/* It loses its decimal where that makes the room for gauges. */
static void draw_mean(struct pen *pen, int count, int64_t mib)
{
    int beside_gauges = pen_room(pen) + 1 - count * (GAUGE_FROM + 1);
    if (beside_gauges < SHORT_MEAN_COLUMNS || beside_gauges >= MEAN_COLUMNS) {
        if (pen_room(pen) >= count + MEAN_COLUMNS)
            pen_right(pen, STYLE_TEXT, " %5s", format_mib(mib).text);
    } else if (mib >= 1000) {
        pen_right(pen, STYLE_TEXT, "%3.0fG", (double)mib / 1024);
    } else {
        pen_right(pen, STYLE_TEXT, "%4s", format_mib(mib).text);
    }
}

void gpus_draw_strip(struct pen pen, const struct host_status *host, uint64_t mask)
{
    if (gpus_absence(host)) {
        pen_text(&pen, STYLE_MUTED, gpus_absence(host));
        return;
    }
    int count = 0;
    int64_t measured = 0;
    int64_t used_mib = 0;
    mask = mask ? mask : UINT64_MAX;
    for (size_t i = 0; i < host->host->gpu_count; i++) {
        int64_t used = host->host->gpus[i].sample.memory_used_mib;
        count += (int)(mask >> i & 1);
        if ((mask >> i & 1) && is_known(used)) {
            measured++;
            used_mib += used;
        }
    }
    draw_mean(&pen, count, measured ? used_mib / measured : UNKNOWN);
    int each = (pen_room(&pen) + 1) / int_max(count, 1) - 1;
    for (size_t i = 0; i < host->host->gpu_count; i++) {
        const struct gpu_sample *sample = &host->host->gpus[i].sample;
        if (!(mask >> i & 1))
            continue;
        struct pen cell = pen_split(&pen, each >= 2 ? each + 1 : 1);
        if (sample->fault[0])
            pen_text(&cell, STYLE_BAD, "✖");
        else if (each >= GAUGE_FROM)
            chart_slim_gauge(&cell, each, memory_share(sample), gauge_style(host, i));
        else if (isnan(memory_share(sample)))
            pen_text(&cell, STYLE_MUTED, "?");
        else
            for (int column = 0; column < int_max(each, 1); column++)
                chart_column(&cell, memory_share(sample) * 7 / 8, 0, 1, gauge_style(host, i));
    }
}
