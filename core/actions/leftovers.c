#include "core/actions/leftovers.h"

#include <inttypes.h>

#include "core/base/format.h"
#include "core/kinds/manager.h"

enum {
    HOLDER_MIN_MIB = 256,       /* A display server or a monitor takes less. */
    UNEXPLAINED_MAX_MIB = 2048, /* The driver's own share. */
};

struct footprint leftovers_footprint(const struct service_status *status)
{
    const struct host *host = status->service->host;
    struct footprint footprint = {
        .gpus = status->gpus ? status->gpus : UINT64_MAX,
        /* A container's port is its own, not the host's. */
        .port = manager_of(status->service->spec.kind)->has_own_ports
                    ? 0
                    : service_port(status->service),
    };
    for (size_t i = 0; status->state == STATE_READY && i < host->gpu_process_count; i++)
        if (host->gpu_processes[i].owner == OWNER_OTHER &&
            footprint.neighbour_count < NEIGHBOURS_MAX)
            footprint.neighbours[footprint.neighbour_count++] = host->gpu_processes[i].pid;
    return footprint;
}

static bool is_obstacle(const struct service *service, const struct footprint *footprint,
                        const struct gpu_process *process)
{
    if (process->owner >= 0 && (size_t)process->owner != service->id.service)
        return false;
    for (size_t i = 0; i < footprint->neighbour_count; i++)
        if (footprint->neighbours[i] == process->pid)
            return false;
    return !is_known(process->memory_mib) || process->memory_mib >= HOLDER_MIN_MIB;
}

static enum clearance check_gpu(const struct service *service, const struct footprint *footprint,
                                const struct gpu_sample *gpu, struct strbuf *holders)
{
    const struct host *host = service->host;
    enum clearance clearance = CLEARANCE_FREE;
    int64_t explained_mib = 0;
    for (size_t i = 0; i < host->gpu_process_count; i++) {
        const struct gpu_process *process = &host->gpu_processes[i];
        if (process->gpu_index != gpu->index)
            continue;
        explained_mib += is_known(process->memory_mib) ? process->memory_mib : 0;
        if (!is_obstacle(service, footprint, process))
            continue;
        strbuf_printf(holders, "%s: pid %" PRId64 " (%s) holds %s on GPU %d\n", host->name,
                      process->pid, process->name, format_mib(process->memory_mib).text,
                      gpu->index);
        clearance = CLEARANCE_HELD;
    }
    if (clearance == CLEARANCE_FREE && gpu->memory_used_mib > explained_mib + UNEXPLAINED_MAX_MIB)
        return CLEARANCE_UNSEEN;
    return clearance;
}

static enum clearance check_port(const struct host *host, int port, struct strbuf *holders)
{
    for (size_t i = 0; i < host->socket_count; i++) {
        const struct socket_sample *socket = &host->sockets[i];
        if (socket->state != SOCKET_LISTENING || socket->port != port)
            continue;
        if (socket->pid > 0)
            strbuf_printf(holders, "%s: pid %" PRId64 " (%s) holds port %d\n", host->name,
                          socket->pid, socket->name, port);
        else
            strbuf_printf(holders, "%s: some process holds port %d\n", host->name, port);
        return CLEARANCE_HELD;
    }
    return CLEARANCE_FREE;
}

enum clearance leftovers_check(const struct service *service, const struct footprint *footprint,
                               int64_t stopped_ms, struct strbuf *holders)
{
    const struct host *host = service->host;
    if (host->sockets_ms < stopped_ms || (host->gpu_count && host->gpu_processes_ms < stopped_ms))
        return CLEARANCE_UNSEEN;
    enum clearance worst = check_port(host, footprint->port, holders);
    for (size_t i = 0; i < host->gpu_count; i++) {
        if (!(footprint->gpus >> i & 1))
            continue;
        enum clearance clearance = check_gpu(service, footprint, &host->gpus[i].sample, holders);
        worst = clearance > worst ? clearance : worst;
    }
    return worst;
}
