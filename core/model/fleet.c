#include "core/model/fleet.h"

#include <limits.h>
#include <string.h>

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
    size_t at = host_service_position(host, event->id.service);
    if (event->kind == EVENT_SERVICE && event->id.service >= host->next_service_id &&
        event->id.service < INT_MAX) {
        host->next_service_id = event->id.service + 1;
        *ARRAY_PUSH(host->services, host->service_count) = service_new(fleet, event);
        fleet->service_count++;
    } else if (at < host->service_count && event->kind == EVENT_SERVICE_REMOVED) {
        service_free(host->services[at], fleet->settings_pool);
        memmove(host->services + at, host->services + at + 1,
                (--host->service_count - at) * sizeof *host->services);
        fleet->service_count--;
        fleet->removals++;
    } else if (at < host->service_count && event->kind == EVENT_SUCCESSION) {
        struct service_id former = event_replaced(event);
        if (fleet_service(fleet, former) && !service_id_equal(former, event->id))
            service_succeed(host->services[at], (struct service *)fleet_service(fleet, former));
    } else if (at < host->service_count) {
        struct service *service = host->services[at];
        uint64_t serial = service->run->serial;
        service_apply(service, fleet, event);
        activity_observe(service->run->activity, event->id.service, event);
        if (service->run->serial != serial)
            host_note_new_run(host, service);
    }
}

void fleet_apply(struct fleet *fleet, const struct event *event)
{
    size_t at = fleet_host_position(fleet, event->id.host);
    if (event->kind == EVENT_CLOCK) {
        set_clock(fleet, event);
    } else if (event->kind == EVENT_HOST && event->id.host == fleet->next_host_id) {
        fleet->next_host_id++;
        *ARRAY_PUSH(fleet->hosts, fleet->host_count) = host_new(event);
        fleet->simulated |= event->host.simulated;
    } else if (at < fleet->host_count && event->kind == EVENT_HOST_REMOVED) {
        fleet->service_count -= fleet->hosts[at]->service_count;
        fleet->removals++;
        host_free(fleet->hosts[at], fleet->settings_pool);
        memmove(fleet->hosts + at, fleet->hosts + at + 1,
                (--fleet->host_count - at) * sizeof *fleet->hosts);
    } else if (at < fleet->host_count) {
        struct host *host = fleet->hosts[at];
        if (comes_from_host(event->kind))
            host->heard_ms = event->at_ms;
        if (event->kind < EVENT_SERVICE)
            host_apply(host, event);
        else
            apply_to_service(fleet, host, event);
    }
}

static int compare_host_id(const void *id, const void *item)
{
    size_t wanted = *(const size_t *)id, found = (*(struct host *const *)item)->id;
    return (wanted > found) - (wanted < found);
}

size_t fleet_host_position(const struct fleet *fleet, size_t host_id)
{
    if (!fleet->host_count)
        return 0;
    if (host_id < fleet->host_count && fleet->hosts[host_id]->id == host_id)
        return host_id; /* As until a host is removed. */
    struct host **found =
        bsearch(&host_id, fleet->hosts, fleet->host_count, sizeof *fleet->hosts, compare_host_id);
    return found ? (size_t)(found - fleet->hosts) : fleet->host_count;
}

size_t host_service_position(const struct host *host, size_t service_id)
{
    size_t at = 0;
    while (at < host->service_count && host->services[at]->id.service != service_id)
        at++;
    return at;
}

const struct host *fleet_host(const struct fleet *fleet, size_t host_id)
{
    size_t at = fleet_host_position(fleet, host_id);
    return at < fleet->host_count ? fleet->hosts[at] : NULL;
}

const struct service *fleet_service(const struct fleet *fleet, struct service_id id)
{
    const struct host *host = fleet_host(fleet, id.host);
    size_t at = host ? host_service_position(host, id.service) : 0;
    return host && at < host->service_count ? host->services[at] : NULL;
}

struct service_id fleet_follow(const struct fleet *fleet, struct service_id id)
{
    if (id.service == NO_SERVICE || fleet_service(fleet, id))
        return id;
    for (size_t h = 0; h < fleet->host_count; h++) {
        for (size_t s = 0; s < fleet->hosts[h]->service_count; s++) {
            const struct service *service = fleet->hosts[h]->services[s];
            for (size_t i = 0; i < service->former_id_count; i++)
                if (service_id_equal(service->former_ids[i], id))
                    return service->id;
        }
    }
    return id;
}
