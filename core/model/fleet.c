#include "core/model/fleet.h"

#include "core/base/mem.h"
#include "core/model/host.h"
#include "core/model/service.h"
#include "core/model/settings_pool.h"

struct fleet *fleet_new(const struct profiles *profiles)
{
    struct fleet *fleet = mem_alloc(1, sizeof *fleet);
    fleet->profiles = profiles;
    fleet->settings_pool = settings_pool_new();
    return fleet;
}

void fleet_free(struct fleet *fleet)
{
    if (!fleet)
        return;
    for (size_t i = 0; i < fleet->host_count; i++)
        host_free(fleet->hosts[i], fleet->settings_pool);
    settings_pool_free(fleet->settings_pool);
    free(fleet->hosts);
    free(fleet);
}

static void set_clock(struct fleet *fleet, const struct event *event)
{
    fleet->wall_offset_ms = event->clock.wall_ms - event->at_ms;
    if (event->clock.blind_ms <= 0)
        return;
    for (size_t i = 0; i < fleet->host_count; i++) {
        struct host *host = fleet->hosts[i];
        if (is_known(host->heard_ms)) {
            int64_t excused_ms = host->heard_ms + event->clock.blind_ms;
            host->heard_ms = excused_ms < event->at_ms ? excused_ms : event->at_ms;
        }
        host_apply(host, event);
    }
}

static bool comes_from_host(enum event_kind kind)
{
    return kind != EVENT_LINK && kind != EVENT_SERVICE && kind != EVENT_PROBE &&
           kind != EVENT_PAST_START && kind != EVENT_ACTION;
}

static void apply_to_service(struct fleet *fleet, struct host *host, const struct event *event)
{
    if (event->kind == EVENT_SERVICE && event->id.service == host->service_count) {
        *ARRAY_PUSH(host->services, host->service_count) = service_new(fleet, event);
        fleet->service_count++;
    } else if (event->id.service < host->service_count) {
        struct service *service = host->services[event->id.service];
        uint64_t serial = service->run->serial;
        service_apply(service, fleet, event);
        if (event->kind == EVENT_LOG_ACCESS)
            service->is_log_behind = event->log_access.is_behind;
        activity_observe(service->run->activity, event->id.service, event);
        if (service->run->serial != serial)
            host_note_new_run(host, service);
    }
}

void fleet_apply(struct fleet *fleet, const struct event *event)
{
    if (event->kind == EVENT_CLOCK) {
        set_clock(fleet, event);
    } else if (event->kind == EVENT_HOST && event->id.host == fleet->host_count) {
        *ARRAY_PUSH(fleet->hosts, fleet->host_count) = host_new(event);
        fleet->simulated |= event->host.simulated;
    } else if (event->id.host < fleet->host_count) {
        struct host *host = fleet->hosts[event->id.host];
        if (comes_from_host(event->kind))
            host->heard_ms = event->at_ms;
        if (event->kind < EVENT_SERVICE)
            host_apply(host, event);
        else
            apply_to_service(fleet, host, event);
    }
}

const struct service *fleet_service(const struct fleet *fleet, struct service_id id)
{
    if (id.host >= fleet->host_count || id.service >= fleet->hosts[id.host]->service_count)
        return NULL;
    return fleet->hosts[id.host]->services[id.service];
}
