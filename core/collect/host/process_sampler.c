#include "core/collect/host/process_sampler.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/details.h"
#include "core/collect/host/process_table.h"
#include "core/collect/host/socket_owners.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"
#include "core/collect/watched_service.h"

enum { BUSY_TICKS = 2, IDLE_TICKS = 10, CALM_TICKS = 24, HOLDER_PIDS_MAX = 400 };
enum { NEW_PROCESS_MS = 3000 };
enum { TREE_PROCESSES_MAX = 2000 }; /* Where trees.awk stops. */

struct member {
    int64_t pid;
    int service;
};

struct process_sampler {
    struct watched_host *host;
    struct shell_job job;
    int64_t started_tick;
    int64_t taken_ms;
    int rounds;
    bool is_hurried;
    bool is_confirming;   /* This one follows a search for holders, and is for their sake. */
    uint64_t fingerprint; /* Of the runs and scopes that it was begun for. */
    struct member *members;
    size_t member_count;
    bool sees_all;
    struct socket_table sockets;
};

struct process_sampler *process_sampler_new(struct watched_host *host)
{
    struct process_sampler *sampler = mem_alloc(1, sizeof *sampler);
    sampler->host = host;
    return sampler;
}

void process_sampler_free(struct process_sampler *sampler)
{
    free(sampler->members);
    free(sampler->sockets.items);
    free(sampler);
}

void process_sampler_connect(struct process_sampler *sampler)
{
    free(sampler->members);
    free(sampler->sockets.items);
    *sampler =
        (struct process_sampler){.host = sampler->host, .taken_ms = UNKNOWN, .is_hurried = true};
}

void process_sampler_hurry(struct process_sampler *sampler)
{
    sampler->is_hurried = true;
}

int64_t process_sampler_taken_ms(const struct process_sampler *sampler)
{
    return sampler->taken_ms;
}

int process_sampler_owner(const struct process_sampler *sampler, int64_t pid)
{
    for (size_t i = 0; i < sampler->member_count; i++)
        if (sampler->members[i].pid == pid)
            return sampler->members[i].service;
    for (size_t i = 0; i < sampler->host->service_count; i++) {
        const struct watched_service *service = sampler->host->services[i];
        if (service->state.activity == UNIT_UNOBSERVED ||
            (service->hidden_processes && service_has_processes(service)))
            return OWNER_UNKNOWN;
    }
    return OWNER_OTHER;
}

static uint64_t fingerprint(const struct watched_host *host)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < host->service_count; i++) {
        const struct watched_service *service = host->services[i];
        sum = sum * 31 + service->run_serial * 8 + (service->scopes[SCOPE_OWN].kind ? 4 : 0) +
              (service->scopes[SCOPE_EXTRA].kind ? 2 : 0) + service_has_processes(service);
    }
    return sum;
}

struct tree {
    struct process_sample *items;
    size_t count;
};

static const char *tree_problem(const struct watched_service *service, const struct tree *tree)
{
    if (service->hidden_processes)
        return service->hidden_processes;
    if (tree->count == 0)
        return "none of its processes can be seen from this login";
    if (tree->count >= TREE_PROCESSES_MAX)
        return "only its first 2,000 processes are sampled, so the work of others is not seen";
    for (size_t i = 0; i < tree->count; i++)
        if (is_known(tree->items[i].read_bytes))
            return NULL;
    return "its processes are another user's, so what they read and write cannot be seen";
}

static void take_tree(struct process_sampler *sampler, const struct watched_service *service,
                      const struct tree *tree)
{
    for (size_t i = 0; i < tree->count; i++) {
        *ARRAY_PUSH(sampler->members, sampler->member_count) =
            (struct member){tree->items[i].pid, (int)service->index};
        sampler->sees_all &= is_known(tree->items[i].read_bytes) || tree->items[i].state == 'Z';
    }
    bool has_processes = service_has_processes(service);
    sampler->sees_all &= tree->count > 0 || !has_processes;
    if (sampler->is_confirming)
        return;
    const char *problem = has_processes ? tree_problem(service, tree) : NULL;
    if (service->state.activity == UNIT_UNOBSERVED)
        problem = "its processes are not known: none can be seen to write its log";
    host_send(sampler->host, (struct event){.kind = EVENT_PROCESSES,
                                            .id.service = service->index,
                                            .processes = {tree->items, tree->count, problem}});
}

static void read_survey(struct process_sampler *sampler, char *output)
{
    struct watched_host *host = sampler->host;
    size_t tree_count = host->service_count;
    struct tree *trees = mem_alloc(tree_count + 1, sizeof *trees);
    struct socket_table sockets = {0};
    for (char *line; (line = tokens_line(&output));) {
        struct process_sample sample;
        int64_t service;
        if (tokens_skip(&line, "socket "))
            socket_table_add(&sockets, &sampler->sockets, host, line);
        else if (tokens_skip(&line, "sample ") && process_table_sample(line, &service, &sample) &&
                 (size_t)service < tree_count)
            *ARRAY_PUSH(trees[service].items, trees[service].count) = sample;
    }
    free(sampler->sockets.items);
    sampler->sockets = sockets;
    free(sampler->members);
    sampler->members = NULL;
    sampler->member_count = 0;
    sampler->sees_all = true;
    for (size_t i = 0; i < tree_count; i++) {
        take_tree(sampler, host->services[i], &trees[i]);
        free(trees[i].items);
    }
    free(trees);
    sampler->taken_ms = sampler->job.started_ms;
}

static bool has_new_strange_holder(const struct process_sampler *sampler)
{
    for (size_t i = 0; i < sampler->sockets.count; i++) {
        const struct known_socket *socket = &sampler->sockets.items[i];
        if (socket->sample.owner == OWNER_UNKNOWN && is_known(socket->sample.pid) &&
            socket->holder_started_ms > sampler->taken_ms - NEW_PROCESS_MS)
            return sampler->member_count > 0;
    }
    return false;
}

static void start_survey(struct process_sampler *sampler);

/* A new holder that is in no tree may be a service's newest child: another look settles that. */
static void take_holders(void *context, char *output, int status)
{
    (void)status;
    struct process_sampler *sampler = context;
    socket_table_take_holders(&sampler->sockets, sampler->host, output);
    sampler->is_confirming = has_new_strange_holder(sampler);
    if (sampler->fingerprint != fingerprint(sampler->host))
        sampler->is_confirming = false;
    else if (sampler->is_confirming)
        start_survey(sampler);
    else
        socket_table_send(&sampler->sockets, sampler->host, sampler->sees_all);
}

static void take_survey(void *context, char *output, int status)
{
    static const struct job_handlers handlers = {.done = take_holders};
    struct process_sampler *sampler = context;
    struct watched_host *host = sampler->host;
    bool is_sound = status == 0 && sampler->fingerprint == fingerprint(host);
    if (is_sound)
        read_survey(sampler, output);
    struct strbuf arguments = {0};
    if (is_sound && !sampler->is_confirming && socket_table_ask(&sampler->sockets, &arguments)) {
        for (size_t i = 0; i < sampler->member_count && i < HOLDER_PIDS_MAX; i++)
            remote_number(&arguments, sampler->members[i].pid);
        strbuf_puts(mux_job(&host->mux, &sampler->job, &handlers, sampler, "holders"),
                    arguments.data);
    } else if (is_sound || (status != 0 && sampler->rounds > 1 && !is_known(sampler->taken_ms))) {
        socket_table_send(&sampler->sockets, host, sampler->sees_all);
    }
    strbuf_free(&arguments);
    sampler->is_confirming = false;
}

static void start_survey(struct process_sampler *sampler)
{
    static const struct job_handlers handlers = {.done = take_survey};
    struct watched_host *host = sampler->host;
    struct strbuf networks = {0};
    struct strbuf scopes = {0};
    for (size_t i = 0; i < host->service_count; i++) {
        const struct watched_service *service = host->services[i];
        service_add_scopes(service, &scopes);
        for (size_t slot = 0; slot < SCOPE_COUNT; slot++)
            if (text_equal(service->scopes[slot].kind, "container"))
                strbuf_printf(&networks, " %zu %ld", i,
                              strtol(service->scopes[slot].value, NULL, 10));
    }
    struct strbuf *request = mux_job(&host->mux, &sampler->job, &handlers, sampler, "survey");
    remote_wordf(request, "%d%s", host_is_busy(host), strbuf_text(&networks));
    strbuf_puts(request, strbuf_text(&scopes));
    strbuf_free(&networks);
    strbuf_free(&scopes);
}

/* Until it is known where each service's processes are, they would pass for strangers. */
static bool are_services_placed(const struct watched_host *host)
{
    for (size_t i = 0; i < host->service_count; i++)
        if (!host->services[i]->is_removed &&
            (!host->services[i]->is_state_sent || !details_are_known(host->services[i]->details)))
            return false;
    return host->are_services_listed;
}

void process_sampler_advance(struct process_sampler *sampler)
{
    struct watched_host *host = sampler->host;
    bool is_late = sampler->rounds < 3 ? host->tick > sampler->started_tick
                   : host_is_busy(host)
                       ? host->tick >= sampler->started_tick + BUSY_TICKS
                       : host_poll_is_due(host, sampler->started_tick, IDLE_TICKS, CALM_TICKS);
    bool is_due = sampler->is_hurried || is_late || sampler->fingerprint != fingerprint(host);
    if (job_runs(&sampler->job) || !is_due || !are_services_placed(host))
        return;
    sampler->is_hurried = false;
    sampler->started_tick = host->tick;
    sampler->rounds += sampler->rounds < 3;
    sampler->fingerprint = fingerprint(host);
    start_survey(sampler);
}
