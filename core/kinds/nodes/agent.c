#include "core/kinds/nodes/agent.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/clamp.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/base/timer.h"
#include "core/kinds/nodes/node_samples.h"

enum {
    CLOSE_AFTER_MS = 20, /* The commands on a link that is down have been answered by then. */
    REATTACH_MS = 5000,
    FIRST_PAUSE_MS = 30000,
    LONGEST_PAUSE_MS = 600000,
};

static void forget_samples(struct agent *agent)
{
    free((void *)agent->gpus.items);
    free((char *)agent->gpus.error);
    free((void *)agent->gpu_processes.items);
    free((void *)agent->sockets.items);
    agent->has_gpus = false;
    agent->gpus = (struct gpus_event){0};
    agent->gpu_processes = (struct gpu_processes_event){0};
    agent->sockets = (struct sockets_event){0};
}

static void close_collector(struct agent *agent)
{
    if (agent->collector)
        collector_close(agent->collector);
    agent->collector = NULL;
    host_spec_clear(&agent->route.host);
}

/* The advice that follows a link's error is for a host in the fleet file, and is left out. */
static void say_unseen(const struct agent *agent, const char *why)
{
    char *problem = mem_printf("its processes cannot be seen: %.*s", (int)strcspn(why, ";"), why);
    node_send(agent->member->node, (struct event){.kind = EVENT_PROCESSES,
                                                  .id.service = agent->member->service.index,
                                                  .processes = {.problem = problem}});
    free(problem);
}

static void attach(void *context);

static void after_retiring(void *context)
{
    struct agent *agent = context;
    close_collector(agent);
    if (agent->run_serial)
        timer_call(agent->timer, attach, agent->stage == AGENT_CONNECTING ? 0 : agent->pause_ms);
}

static void retire(struct agent *agent, enum agent_stage next)
{
    bool was_up = agent->stage == AGENT_UP;
    agent->stage = next;
    forget_samples(agent);
    if (agent->collector)
        link_fail(collector_link(agent->collector), LINK_FAILURE_LOST, "it is no longer needed");
    timer_call(agent->timer, after_retiring, CLOSE_AFTER_MS);
    if (was_up)
        node_samples_send_all(agent->member->node);
}

static void take_link(struct agent *agent, const struct link_status *link)
{
    if (link->state == LINK_UP) {
        agent->stage = AGENT_UP;
    } else if (agent->stage == AGENT_UP) {
        agent->pause_ms = agent->route.is_costly ? FIRST_PAUSE_MS : REATTACH_MS;
        say_unseen(agent, link->error);
        retire(agent, AGENT_NONE);
    } else {
        agent->attempt++;
        mem_set_string(&agent->refusal, link->error);
        retire(agent, AGENT_CONNECTING);
    }
}

static void keep_sample(struct agent *agent, const struct event *event)
{
    if (event->kind == EVENT_HOST_INFO) {
        agent->info = *event->host_info;
    } else if (event->kind == EVENT_GPUS) {
        free((void *)agent->gpus.items);
        free((char *)agent->gpus.error);
        agent->has_gpus = true;
        agent->gpus = (struct gpus_event){
            mem_copy(event->gpus.items, event->gpus.count, sizeof *event->gpus.items),
            event->gpus.count, mem_strdup(event->gpus.error)};
    } else if (event->kind == EVENT_GPU_PROCESSES) {
        free((void *)agent->gpu_processes.items);
        agent->gpu_processes = event->gpu_processes;
        agent->gpu_processes.items =
            mem_copy(event->gpu_processes.items, event->gpu_processes.count,
                     sizeof *event->gpu_processes.items);
    } else {
        free((void *)agent->sockets.items);
        agent->sockets = event->sockets;
        agent->sockets.items =
            mem_copy(event->sockets.items, event->sockets.count, sizeof *event->sockets.items);
    }
}

static void take_event(void *context, const struct event *event)
{
    struct agent *agent = context;
    struct member *member = agent->member;
    struct event passed = *event;
    passed.id.service = member->service.index;
    if (timer_is_set(agent->timer))
        return; /* It is retiring. */
    switch (event->kind) {
    case EVENT_LINK:
        take_link(agent, &event->link);
        break;
    case EVENT_HOST_INFO:
    case EVENT_GPUS:
    case EVENT_GPU_PROCESSES:
    case EVENT_SOCKETS:
        keep_sample(agent, event);
        if (event->kind != EVENT_GPUS || node_samples_want_gpus(member->node, agent))
            node_samples_send(member->node, event->kind);
        break;
    case EVENT_HOST_SAMPLE:
    case EVENT_KERNEL_LINE:
        if (node_lead_agent(member->node) == agent)
            node_send(member->node, *event);
        break;
    case EVENT_PROCESSES:
        node_send(member->node, passed);
        break;
    case EVENT_UNIT:
        if (event->unit.command_line &&
            profiles_detect(member->node->host.profiles, event->unit.command_line))
            service_describe(&member->service, event->unit.command_line, event->unit.environment);
        if (event->unit.network_mounts)
            service_set_mounts(&member->service, event->unit.network_mounts);
        break;
    default:
        break;
    }
}

static void attach(void *context)
{
    struct agent *agent = context;
    struct member *member = agent->member;
    const struct placement_options *options = &member->node->site->placement->options;
    if (agent->stage == AGENT_NONE)
        agent->attempt = 0;
    agent->route = (struct agent_route){0};
    if (!member->ops->route(member->owner, agent->attempt, &agent->route)) {
        agent->stage = AGENT_NONE;
        agent->pause_ms = clamp(agent->pause_ms * 2, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
        timer_call(agent->timer, attach, agent->pause_ms);
        say_unseen(agent, agent->refusal ? agent->refusal : "its node cannot be reached");
        node_samples_settle(member->node);
        return;
    }
    struct host_spec *host = &agent->route.host;
    host_spec_clear_services(host);
    host->discover = false;
    *ARRAY_PUSH(host->services, host->service_count) = service_spec_copy(&member->service.spec);
    agent->stage = AGENT_CONNECTING;
    agent->collector = collector_open(&(struct collector_options){
        .loop = options->loop,
        .transport = options->transport,
        .profiles = options->profiles,
        .host = host,
        .sink = {take_event, agent},
        .connection = agent->route.connection,
    });
}

struct agent *agent_new(struct member *member)
{
    struct agent *agent = mem_alloc(1, sizeof *agent);
    agent->member = member;
    agent->timer = timer_new(member->node->site->placement->options.loop, NULL, agent);
    return agent;
}

void agent_free(struct agent *agent)
{
    close_collector(agent);
    forget_samples(agent);
    timer_free(agent->timer);
    free(agent->refusal);
    free(agent);
}

void agent_follow(struct agent *agent)
{
    const struct watched_service *service = &agent->member->service;
    const struct node *node = agent->member->node;
    if (service->state.activity == UNIT_UNREADABLE)
        return;
    bool is_wanted = service_has_processes(service) && !service->state.stage && !node->login &&
                     !node->site->placement->options.scope.logs_only;
    uint64_t run_serial = is_wanted ? service->run_serial : 0;
    if (run_serial == agent->run_serial || (is_wanted && service->state.activity == UNIT_STOPPING))
        return;
    agent->run_serial = run_serial;
    agent->attempt = 0;
    agent->pause_ms = 0;
    retire(agent, is_wanted ? AGENT_CONNECTING : AGENT_NONE);
}
