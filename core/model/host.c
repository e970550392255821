#include "core/model/host.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/model/service.h"

struct host *host_new(const struct event *declaration)
{
    struct host *host = mem_alloc(1, sizeof *host);
    host->id = declaration->id.host;
    host->name = mem_strdup(declaration->host.name);
    host->tags = mem_copy_strings(declaration->host.tags, declaration->host.tag_count);
    host->tag_count = declaration->host.tag_count;
    host->wrapper = mem_strdup(declaration->host.wrapper);
    host->link = LINK_CONNECTING;
    host->link_changed_ms = declaration->at_ms;
    host->retry_at_ms = UNKNOWN;
    host->heard_ms = UNKNOWN;
    host->info.mtu = UNKNOWN;
    host->sample = (struct host_sample){
        .ram_used_mib = UNKNOWN,
        .ram_total_mib = UNKNOWN,
        .net_received_bytes = UNKNOWN,
        .net_sent_bytes = UNKNOWN,
        .rdma_bytes = UNKNOWN,
        .skew_ms = UNKNOWN,
    };
    host->gpus_ms = UNKNOWN;
    host->gpu_processes_ms = UNKNOWN;
    host->sockets_ms = UNKNOWN;
    return host;
}

void host_free(struct host *host, struct settings_pool *pool)
{
    for (size_t i = 0; i < host->service_count; i++)
        service_free(host->services[i], pool);
    for (size_t i = 0; i < host->kernel_line_count; i++)
        free(host->kernel_lines[i].text);
    free(host->services);
    free(host->kernel_lines);
    free(host->sockets);
    free(host->gpu_processes);
    free(host->gpu_error);
    free(host->gpus);
    free(host->link_error);
    mem_free_strings(host->tags, host->tag_count);
    free(host->wrapper);
    free(host->name);
    free(host);
}

static void set_link(struct host *host, const struct event *event)
{
    const struct link_status *link = &event->link;
    if (link->state != host->link)
        host->link_changed_ms = event->at_ms;
    host->link = link->state;
    host->link_failure = link->failure;
    mem_set_string(&host->link_error, link->error);
    bool will_retry = link->state == LINK_DOWN && is_known(link->retry_in_ms);
    host->retry_at_ms = will_retry ? event->at_ms + link->retry_in_ms : UNKNOWN;
    if (link->state == LINK_UP) {
        host->was_up = true;
        host->heard_ms = event->at_ms;
        return;
    }
    host->services_listed = false;
    for (size_t i = 0; i < host->service_count; i++) {
        host->services[i]->unit_seen = false;
        host->services[i]->log_seen = false;
    }
}

static void plot(struct series *series, int64_t at_ms, int64_t value)
{
    series_add(series, at_ms, is_known(value) ? (double)value : NAN);
}

/* The list changes when a GPU is lost or comes back; the others keep their plots. */
static void rearrange_gpus(struct host *host, const struct gpu_sample *samples, size_t count)
{
    struct gpu *gpus = mem_alloc(count, sizeof *gpus);
    for (size_t i = 0; i < count; i++)
        for (size_t old = 0; old < host->gpu_count; old++)
            if (host->gpus[old].sample.index == samples[i].index)
                gpus[i] = host->gpus[old];
    free(host->gpus);
    host->gpus = gpus;
    host->gpu_count = count;
}

static void set_gpus(struct host *host, const struct event *event)
{
    const struct gpu_sample *samples = event->gpus.items;
    size_t count = event->gpus.count < GPUS_MAX ? event->gpus.count : GPUS_MAX;
    if (count != host->gpu_count)
        rearrange_gpus(host, samples, count);
    for (size_t i = 0; i < count; i++) {
        struct gpu *gpu = &host->gpus[i];
        gpu->sample = samples[i];
        plot(&gpu->memory_mib, event->at_ms, samples[i].memory_used_mib);
        plot(&gpu->utilization, event->at_ms, samples[i].utilization);
        plot(&gpu->power_w, event->at_ms, samples[i].power_w);
    }
    mem_set_string(&host->gpu_error, event->gpus.error);
    host->gpus_ms = event->at_ms;
}

static void add_kernel_line(struct host *host, const struct kernel_event *line)
{
    if (host->kernel_line_count == KERNEL_LINES_MAX) {
        free(host->kernel_lines[0].text);
        memmove(host->kernel_lines, host->kernel_lines + 1,
                --host->kernel_line_count * sizeof *host->kernel_lines);
    }
    *ARRAY_PUSH(host->kernel_lines, host->kernel_line_count) =
        (struct kernel_line){mem_strdup(line->text), line->written_ms};
}

void host_apply(struct host *host, const struct event *event)
{
    switch (event->kind) {
    case EVENT_HOST:
        mem_set_string(&host->name, event->host.name);
        break;
    case EVENT_LINK:
        set_link(host, event);
        break;
    case EVENT_HOST_INFO:
        host->info = *event->host_info;
        break;
    case EVENT_HOST_SAMPLE:
        host->sample = event->host_sample;
        break;
    case EVENT_GPUS:
        set_gpus(host, event);
        break;
    case EVENT_GPU_PROCESSES:
        free(host->gpu_processes);
        host->gpu_process_count = event->gpu_processes.count;
        host->gpu_processes = mem_copy(event->gpu_processes.items, host->gpu_process_count,
                                       sizeof *host->gpu_processes);
        host->gpu_processes_ms = event->at_ms;
        break;
    case EVENT_SOCKETS:
        free(host->sockets);
        host->socket_count = event->sockets.count;
        host->sockets = mem_copy(event->sockets.items, host->socket_count, sizeof *host->sockets);
        host->sockets_ms = event->at_ms;
        break;
    case EVENT_KERNEL_LINE:
        add_kernel_line(host, &event->kernel);
        break;
    case EVENT_SERVICES_LISTED:
        host->services_listed = true;
        host->services_cut = event->listed.is_cut;
        break;
    default:
        break;
    }
    for (size_t i = 0; i < host->service_count; i++)
        activity_observe(host->services[i]->run->activity, host->services[i]->id.service, event);
}

void host_note_new_run(struct host *host, const struct service *service)
{
    for (size_t i = 0; i < host->service_count; i++)
        if (host->services[i] != service && host->services[i]->run->unit.activity == UNIT_ACTIVE)
            return;
    for (size_t i = 0; i < host->gpu_count; i++)
        host->gpus[i] = (struct gpu){.sample = host->gpus[i].sample};
}
