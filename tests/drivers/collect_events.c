/* collect_events SSH_CONFIG FLEET_FILE: prints the events of the first host, one a line, until it
 * gets SIGTERM. With PAGE set to "older|newer POSITION|- COUNT [TEXT]" or to "runs", it also
 * fetches that for the first service once its log is followed. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/tokens.h"
#include "core/config/selection.h"
#include "core/kinds/collector.h"

struct driver {
    struct collector *collector;
    struct transport *transport;
    char *page;
};

static const char *shown(const char *text)
{
    return text ? text : "-";
}

static int64_t figure(int64_t value)
{
    return is_known(value) ? value : -1;
}

static void print_page(void *context, const struct log_page *page)
{
    (void)context;
    for (size_t i = 0; i < page->count; i++)
        printf("page %" PRId64 " %s\n", page->lines[i].position, page->lines[i].text);
    printf("paged %d %s\n", page->exhausted, shown(page->error));
}

static void print_run(void *context, const struct earlier_run *run)
{
    (void)context;
    for (size_t i = 0; run && i < run->count; i++)
        printf("page %s %s\n", run->run_id, run->lines[i].text);
    if (!run)
        puts("paged 1 -");
}

static void fetch(struct driver *driver)
{
    char *rest = driver->page;
    driver->page = NULL;
    if (text_equal(rest, "runs")) {
        collector_fetch_earlier_runs(driver->collector, 0, 2, print_run, NULL);
        return;
    }
    struct log_request request = {.direction = text_equal(tokens_word(&rest), "older") ? LOG_OLDER
                                                                                       : LOG_NEWER};
    request.position = tokens_next_number(&rest);
    request.max_lines = (size_t)tokens_next_number(&rest);
    request.containing = *rest ? rest : NULL;
    collector_fetch_log(driver->collector, 0, &request, print_page, NULL);
}

static void print_unit(size_t service, const struct unit_state *unit)
{
    static const char *const names[] = {"unreadable", "inactive",   "active",   "stopping",
                                        "failed",     "restarting", "vanished", "unobserved"};
    printf("unit %zu %s %s exit=%" PRId64 " edited=%d %s\n", service, shown(unit->run_id),
           names[unit->activity], figure(unit->exit_status), unit->edited,
           shown(unit->problem ? unit->problem : unit->command_line));
    for (const char *rest = unit->environment; rest && *rest; rest += strcspn(rest, "\n") + 1)
        printf("variable %zu %.*s\n", service, (int)strcspn(rest, "\n"), rest);
}

static void print_samples(const struct event *event)
{
    for (size_t i = 0; event->kind == EVENT_GPUS && i < event->gpus.count; i++)
        printf("gpu %d %" PRId64 " %s\n", event->gpus.items[i].index,
               figure(event->gpus.items[i].memory_used_mib), event->gpus.items[i].fault);
    for (size_t i = 0; event->kind == EVENT_GPU_PROCESSES && i < event->gpu_processes.count; i++)
        printf("gpu_process %" PRId64 " %d\n", event->gpu_processes.items[i].pid,
               event->gpu_processes.items[i].owner);
    for (size_t i = 0; event->kind == EVENT_SOCKETS && i < event->sockets.count; i++)
        printf("socket %d %d %s\n", event->sockets.items[i].port, event->sockets.items[i].owner,
               event->sockets.items[i].name);
    for (size_t i = 0; event->kind == EVENT_PROCESSES && i < event->processes.count; i++)
        printf("process %zu %s %" PRId64 " %" PRId64 "\n", event->id.service,
               event->processes.items[i].name, event->processes.items[i].resident_kib,
               figure(event->processes.items[i].read_bytes));
}

static void print_event(void *context, const struct event *event)
{
    static const char *const gaps[] = {"not_fetched", "suppressed", "lost"};
    struct driver *driver = context;
    size_t service = event->id.service;
    print_samples(event);
    if (event->kind == EVENT_LINK)
        printf("link %s %s\n", event->link.state == LINK_UP ? "up" : "down",
               shown(event->link.error));
    else if (event->kind == EVENT_HOST_INFO)
        printf("info %s %s %" PRId64 " %s\n", event->host_info->hostname, event->host_info->login,
               figure(event->host_info->mtu), event->host_info->addresses[0]);
    else if (event->kind == EVENT_HOST_SAMPLE)
        printf("sample %" PRId64 " %" PRId64 " %" PRId64 "\n",
               figure(event->host_sample.ram_total_mib),
               figure(event->host_sample.net_received_bytes), event->host_sample.skew_ms);
    else if (event->kind == EVENT_GPUS)
        printf("gpus %zu %s\n", event->gpus.count, shown(event->gpus.error));
    else if (event->kind == EVENT_KERNEL_LINE)
        printf("kernel %s\n", event->kernel.text);
    else if (event->kind == EVENT_SERVICE)
        printf("service %zu %s %s\n", service, service_kind_names[event->service->kind],
               event->service->name);
    else if (event->kind == EVENT_UNIT)
        print_unit(service, &event->unit);
    else if (event->kind == EVENT_LOG)
        printf("%s %zu %s %" PRId64 " %s\n",
               event->log.origin == LOG_FROM_MANAGER ? "manager" : "line", service,
               shown(event->log.run_id), event->log.position, event->log.text);
    else if (event->kind == EVENT_LOG_GAP)
        printf("gap %zu %s\n", service, gaps[event->log_gap.kind]);
    else if (event->kind == EVENT_LOG_ACCESS)
        printf("access %zu %s\n", service, shown(event->log_access.problem));
    if (event->kind == EVENT_LOG_ACCESS && service == 0 && driver->page)
        fetch(driver);
}

static void quit(uv_signal_t *signal, int number)
{
    (void)number;
    struct driver *driver = signal->data;
    collector_close(driver->collector);
    transport_close(driver->transport);
    uv_close((uv_handle_t *)signal, NULL);
}

int main(int argc, char **argv)
{
    struct error error = {"usage: collect_events SSH_CONFIG FLEET_FILE"};
    struct fleet_spec fleet = {0};
    struct profiles *profiles = argc == 3 ? profiles_load(NULL, &error) : NULL;
    if (!profiles ||
        !selection_resolve(&(struct selection){.fleet_file = argv[2]}, &fleet, &error)) {
        fprintf(stderr, "%s\n", error.text);
        profiles_free(profiles);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    uv_loop_t *loop = uv_default_loop();
    char *page = mem_strdup(getenv("PAGE"));
    struct driver driver = {
        .page = page,
        .transport = transport_new(loop, &(struct transport_options){.ssh_config = argv[1]})};
    driver.collector = collector_open(&(struct collector_options){.loop = loop,
                                                                  .transport = driver.transport,
                                                                  .profiles = profiles,
                                                                  .host = &fleet.hosts[0],
                                                                  .sink = {print_event, &driver}});
    uv_signal_t signal = {.data = &driver};
    uv_signal_init(loop, &signal);
    uv_signal_start(&signal, quit, SIGTERM);
    uv_run(loop, UV_RUN_DEFAULT);
    free(page);
    fleet_spec_clear(&fleet);
    profiles_free(profiles);
    return 0;
}
