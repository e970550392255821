#include "core/kinds/nodes/node_samples.h"

#include <stdlib.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/kinds/nodes/agent.h"

struct node_gpus {
    struct gpu_sample items[GPUS_MAX];
    size_t count;
    const char *error;
};

const struct agent *node_lead_agent(const struct node *node)
{
    for (size_t i = 0; i < node->member_count; i++)
        if (node->members[i]->agent->stage == AGENT_UP)
            return node->members[i]->agent;
    return NULL;
}

bool node_samples_want_gpus(const struct node *node, const struct agent *reporter)
{
    enum { GAP_MS = 900 };
    return reporter == node_lead_agent(node) ||
           placement_now(node->site->placement) - node->gpus_sent_ms >= GAP_MS;
}

static const struct gpu_sample *find_gpu(const struct node_gpus *gpus,
                                         const struct gpu_sample *wanted)
{
    for (size_t i = 0; i < gpus->count; i++)
        if (text_equal(gpus->items[i].uuid, wanted->uuid) &&
            text_equal(gpus->items[i].bus_id, wanted->bus_id))
            return &gpus->items[i];
    return NULL;
}

/* Every container counts its GPUs from 0, so a number that is taken becomes the next free one. */
static void merge_gpus(const struct node *node, struct node_gpus *gpus)
{
    int next_index = 0;
    for (size_t m = 0; m < node->member_count; m++) {
        const struct gpus_event *seen = &node->members[m]->agent->gpus;
        gpus->error = gpus->error ? gpus->error : seen->error;
        for (size_t i = 0; i < seen->count && gpus->count < GPUS_MAX; i++) {
            if (find_gpu(gpus, &seen->items[i]))
                continue;
            struct gpu_sample *gpu = &gpus->items[gpus->count++];
            *gpu = seen->items[i];
            gpu->index = gpu->index < next_index ? next_index : gpu->index;
            next_index = gpu->index + 1;
        }
    }
}

static int merged_index(const struct node_gpus *gpus, const struct agent *agent, int index)
{
    for (size_t i = 0; i < agent->gpus.count; i++)
        if (agent->gpus.items[i].index == index && find_gpu(gpus, &agent->gpus.items[i]))
            return find_gpu(gpus, &agent->gpus.items[i])->index;
    return index;
}

/* To an agent, its one service is number 0. */
static int owner_on_node(const struct agent *agent, int owner)
{
    return owner == 0 ? (int)agent->member->service.index : owner;
}

static void send_gpu_processes(struct node *node, const struct node_gpus *gpus)
{
    struct gpu_process *merged = NULL;
    size_t count = 0;
    for (size_t m = 0; m < node->member_count; m++) {
        const struct agent *agent = node->members[m]->agent;
        for (size_t i = 0; i < agent->gpu_processes.count; i++) {
            struct gpu_process process = agent->gpu_processes.items[i];
            process.gpu_index = merged_index(gpus, agent, process.gpu_index);
            process.owner = owner_on_node(agent, process.owner);
            size_t at = 0;
            while (at < count &&
                   (merged[at].pid != process.pid || merged[at].gpu_index != process.gpu_index))
                at++;
            if (at == count)
                *ARRAY_PUSH(merged, count) = process;
            else if (process.owner >= 0)
                merged[at] = process;
        }
    }
    node_send(node, (struct event){.kind = EVENT_GPU_PROCESSES, .gpu_processes = {merged, count}});
    free(merged);
}

static void send_sockets(struct node *node)
{
    struct socket_sample *merged = NULL;
    size_t count = 0;
    for (size_t m = 0; m < node->member_count; m++) {
        const struct agent *agent = node->members[m]->agent;
        for (size_t i = 0; i < agent->sockets.count; i++) {
            struct socket_sample socket = agent->sockets.items[i];
            socket.owner = owner_on_node(agent, socket.owner);
            if (socket.owner >= 0 || node->member_count == 1)
                *ARRAY_PUSH(merged, count) = socket;
        }
    }
    node_send(node, (struct event){.kind = EVENT_SOCKETS, .sockets = {merged, count}});
    free(merged);
}

static void send_info(struct node *node)
{
    const struct agent *lead = node_lead_agent(node);
    struct host_info info = lead ? lead->info : (struct host_info){.mtu = UNKNOWN};
    text_copy(info.hostname, sizeof info.hostname, node->name);
    for (size_t m = 0; m < node->member_count && info.address_count < HOST_ADDRESSES_MAX; m++) {
        const char *address = node->members[m]->address;
        size_t at = 0;
        while (at < info.address_count && !text_equal(info.addresses[at], address))
            at++;
        if (*address && at == info.address_count)
            text_copy(info.addresses[info.address_count++], ADDRESS_SIZE, address);
    }
    node_send(node, (struct event){.kind = EVENT_HOST_INFO, .host_info = &info});
}

void node_samples_send(struct node *node, enum event_kind kind)
{
    if (node->login)
        return;
    struct node_gpus *gpus = mem_alloc(1, sizeof *gpus);
    merge_gpus(node, gpus);
    node->has_told_gpus |= kind == EVENT_GPUS;
    if (kind == EVENT_HOST_INFO)
        send_info(node);
    else if (kind == EVENT_GPUS)
        node_send(node, (struct event){.kind = EVENT_GPUS,
                                       .gpus = {gpus->items, gpus->count, gpus->error}});
    else if (kind == EVENT_GPU_PROCESSES)
        send_gpu_processes(node, gpus);
    else
        send_sockets(node);
    free(gpus);
}

void node_samples_send_all(struct node *node)
{
    node_samples_send(node, EVENT_GPUS);
    node_samples_send(node, EVENT_GPU_PROCESSES);
    node_samples_send(node, EVENT_SOCKETS);
}

void node_samples_settle(struct node *node)
{
    for (size_t i = 0; i < node->member_count; i++) {
        const struct agent *agent = node->members[i]->agent;
        if (agent->stage != AGENT_NONE && !agent->has_gpus)
            return;
    }
    if (!node->has_told_gpus)
        node_samples_send(node, EVENT_GPUS);
}
