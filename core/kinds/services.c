#include "core/kinds/services.h"

#include "core/base/mem.h"
#include "core/kinds/container/container_source.h"
#include "core/kinds/details.h"
#include "core/kinds/logfile/log_file.h"
#include "core/kinds/logfile/log_process.h"
#include "core/kinds/systemd/journal.h"

void services_add(struct watched_host *host, const struct service_spec *spec)
{
    struct watched_service *service = mem_alloc(1, sizeof *service);
    *service = (struct watched_service){.host = host,
                                        .index = host->service_count,
                                        .spec = service_spec_copy(spec),
                                        .is_busy = true,
                                        .state = unit_state_blank(UNIT_UNREADABLE),
                                        .checked_ms = UNKNOWN,
                                        .log_allowance_ms = UNKNOWN};
    *ARRAY_PUSH(host->services, host->service_count) = service;
    service->details = details_new(service);
    if (spec->kind == SERVICE_CONTAINER) {
        service->container = container_source_new(service);
    } else if (spec->kind == SERVICE_LOG) {
        service->process = log_process_new(service);
        service->file = log_file_new(service, spec->source);
    } else {
        service->unit = unit_source_new(service);
    }
    host_send(host, (struct event){.kind = EVENT_SERVICE,
                                   .id.service = service->index,
                                   .service = &service->spec});
}

void services_free(struct watched_host *host)
{
    for (size_t i = 0; i < host->service_count; i++) {
        struct watched_service *service = host->services[i];
        unit_source_free(service->unit);
        container_source_free(service->container);
        log_process_free(service->process);
        log_file_free(service->file);
        details_free(service->details);
        service_clear(service);
        free(service);
    }
    free(host->services);
}

void services_connect(struct watched_host *host)
{
    for (size_t i = 0; i < host->service_count; i++) {
        struct watched_service *service = host->services[i];
        service->is_state_sent = service->is_access_sent = false;
        service->watched_pid = service->gone_pid = 0;
        service->checked_ms = UNKNOWN;
        if (service->unit)
            unit_source_connect(service->unit);
        if (service->container)
            container_source_connect(service->container);
        if (service->process)
            log_process_connect(service->process);
        if (service->file)
            log_file_connect(service->file);
    }
}

/* The journal matters only to a unit whose output goes there. */
static void settle_log(struct watched_service *service)
{
    const struct unit_source *unit = service->unit;
    const char *problem = NULL;
    bool is_settled = service->is_state_sent;
    if (is_settled && service->state.activity == UNIT_UNREADABLE) {
        service_send_access(service, NULL, false);
        return;
    }
    bool is_behind = service_log_is_behind(service);
    if (unit) {
        is_behind |= journal_is_behind(service->host->journal) &&
                     (service_has_processes(service) || service->is_log_behind);
        problem = journal_problem(service->host->journal, unit);
        is_settled &= (unit->is_current || problem) && unit->knows_output;
    }
    if (service->file)
        is_settled &= log_file_is_settled(service->file, &problem);
    if (service->container)
        is_settled &= container_log_is_settled(service->container, &problem);
    if (is_settled && details_are_known(service->details))
        service_send_access(service, problem, is_behind);
    else if (service->is_access_sent)
        service_send_access(service, service->access_problem, is_behind);
}

void services_advance(struct watched_host *host)
{
    for (size_t i = 0; i < host->service_count; i++) {
        struct watched_service *service = host->services[i];
        if (service->unit)
            unit_source_advance(service->unit);
        if (service->container)
            container_source_advance(service->container);
        if (service->process)
            log_process_advance(service->process);
        details_advance(service->details);
        if (service->file)
            log_file_advance(service->file);
        if (service->process)
            log_process_advance(service->process); /* The file may just have been drained. */
        settle_log(service);
    }
}
