#include "core/kinds/services.h"

#include "core/base/mem.h"
#include "core/collect/details.h"
#include "core/collect/shell/remote.h"
#include "core/kinds/manager.h"

/* It only says which jobs to ask a scheduler for, and is not declared itself. */
static bool is_query(const struct watched_service *service)
{
    return !service->is_removed && manager_of(service->spec.kind)->scheduler &&
           !service->spec.placed.home;
}

static struct watched_service placeholder(struct watched_host *host, size_t index)
{
    return (struct watched_service){.host = host,
                                    .index = index,
                                    .spec.kind = SERVICE_KIND_COUNT,
                                    .is_removed = true,
                                    .state = unit_state_blank(UNIT_INACTIVE)};
}

size_t services_reserve(struct watched_host *host)
{
    struct watched_service reserved = placeholder(host, host->service_count);
    *ARRAY_PUSH(host->services, host->service_count) = mem_copy(&reserved, 1, sizeof reserved);
    return reserved.index;
}

void services_add(struct watched_host *host, const struct service_spec *spec)
{
    struct watched_service *service = mem_alloc(1, sizeof *service);
    *service = service_blank(host, host->service_count, spec);
    *ARRAY_PUSH(host->services, host->service_count) = service;
    service->details = details_new(service);
    manager_of(spec->kind)->add_parts(service);
    if (is_query(service)) {
        service->is_busy = false;      /* A login host is not sampled closely for its jobs. */
        service->is_state_sent = true; /* It has none, and so nothing may wait for one. */
        return;
    }
    host_send(host, (struct event){.kind = EVENT_SERVICE,
                                   .id.service = service->index,
                                   .service = &service->spec});
}

void services_remove(struct watched_service *service)
{
    struct watched_host *host = service->host;
    host_send(host, (struct event){.kind = EVENT_SERVICE_REMOVED, .id.service = service->index});
    parts_free(&service->parts);
    details_free(service->details);
    service_clear(service);
    *service = placeholder(host, service->index);
}

void services_free(struct watched_host *host)
{
    for (size_t i = 0; i < host->service_count; i++) {
        struct watched_service *service = host->services[i];
        parts_free(&service->parts);
        details_free(service->details);
        service_clear(service);
        free(service);
    }
    free(host->services);
    parts_free(&host->parts);
}

void services_connect(struct watched_host *host)
{
    for (size_t i = 0; i < host->service_count; i++) {
        struct watched_service *service = host->services[i];
        service->is_state_sent = is_query(service);
        service->is_access_sent = false;
        service->watched_pid = service->gone_pid = 0;
        service->checked_ms = UNKNOWN;
        parts_connect(&service->parts);
    }
    parts_connect(&host->parts);
}

/* A later log's problem replaces an earlier one's: a unit that logs to a file needs no journal. */
static void settle_log(struct watched_service *service)
{
    const char *problem = NULL;
    bool is_settled = service->is_state_sent;
    if (is_settled && service->state.activity == UNIT_UNREADABLE) {
        service_send_access(service, NULL, false);
        return;
    }
    bool is_behind = service_log_is_behind(service);
    for (size_t i = 0; i < service->parts.count; i++) {
        const struct part *part = &service->parts.items[i];
        const struct log_ops *log = part->ops->log;
        is_settled &= !log || log->is_settled(part->state, &problem);
        is_behind |= log && log->is_behind && log->is_behind(part->state);
    }
    if (is_settled && details_are_known(service->details))
        service_send_access(service, problem, is_behind);
    else if (service->is_access_sent)
        service_send_access(service, service->access_problem, is_behind);
}

void services_advance(struct watched_host *host)
{
    for (size_t i = 0; i < host->service_count; i++) {
        struct watched_service *service = host->services[i];
        if (service->is_removed || is_query(service))
            continue;
        parts_advance(&service->parts);
        details_advance(service->details);
        settle_log(service);
    }
    parts_advance(&host->parts);
}

void services_open(struct watched_host *host)
{
    for (enum service_kind kind = 0; kind < SERVICE_KIND_COUNT; kind++)
        if (manager_of(kind)->add_host_parts)
            manager_of(kind)->add_host_parts(host);
    for (size_t i = 0; i < host->spec->service_count; i++)
        services_add(host, &host->spec->services[i]);
}

const char *services_agent(void)
{
    static struct strbuf script; /* It is the same for every login. */
    if (script.length)
        return script.data;
    struct strbuf names = {0};
    strbuf_puts(&names, "discover.sh");
    for (enum service_kind kind = 0; kind < SERVICE_KIND_COUNT; kind++)
        if (manager_of(kind)->scripts)
            strbuf_printf(&names, " %s", manager_of(kind)->scripts);
    remote_agent(&script, names.data);
    strbuf_free(&names);
    return script.data;
}
