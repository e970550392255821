#include "core/collect/survey.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/details.h"
#include "core/collect/process_table.h"
#include "core/collect/remote.h"
#include "core/collect/socket_owners.h"
#include "core/collect/tokens.h"
#include "core/collect/watched_service.h"

enum { BUSY_TICKS = 2, IDLE_TICKS = 10, HOLDER_PIDS_MAX = 400 };

struct member {
    int64_t pid;
    int service;
};

struct survey {
    struct watched_host *host;
    struct job job;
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

struct survey *survey_new(struct watched_host *host)
{
    struct survey *survey = mem_alloc(1, sizeof *survey);
    survey->host = host;
    return survey;
}

void survey_free(struct survey *survey)
{
    free(survey->members);
    free(survey->sockets.items);
    free(survey);
}

void survey_connect(struct survey *survey)
{
    free(survey->members);
    free(survey->sockets.items);
    *survey = (struct survey){.host = survey->host, .taken_ms = UNKNOWN, .is_hurried = true};
}

void survey_hurry(struct survey *survey)
{
    survey->is_hurried = true;
}

int64_t survey_taken_ms(const struct survey *survey)
{
    return survey->taken_ms;
}

int survey_owner(const struct survey *survey, int64_t pid)
{
    for (size_t i = 0; i < survey->member_count; i++)
        if (survey->members[i].pid == pid)
            return survey->members[i].service;
    for (size_t i = 0; i < survey->host->service_count; i++) {
        const struct watched_service *service = survey->host->services[i];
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
    for (size_t i = 0; i < tree->count; i++)
        if (is_known(tree->items[i].read_bytes))
            return NULL;
    return "its processes are another user's, so what they read and write cannot be seen";
}

static void take_tree(struct survey *survey, const struct watched_service *service,
                      const struct tree *tree)
{
    for (size_t i = 0; i < tree->count; i++) {
        *ARRAY_PUSH(survey->members, survey->member_count) =
            (struct member){tree->items[i].pid, (int)service->index};
        survey->sees_all &= is_known(tree->items[i].read_bytes) || tree->items[i].state == 'Z';
    }
    bool has_processes = service_has_processes(service);
    survey->sees_all &= tree->count > 0 || !has_processes;
    if (survey->is_confirming)
        return;
    const char *problem = has_processes ? tree_problem(service, tree) : NULL;
    if (service->state.activity == UNIT_UNOBSERVED)
        problem = "its processes are not known: give it a `process` pattern in the fleet file";
    host_send(survey->host, (struct event){.kind = EVENT_PROCESSES,
                                           .id.service = service->index,
                                           .processes = {tree->items, tree->count, problem}});
}

static void read_survey(struct survey *survey, char *output)
{
    struct watched_host *host = survey->host;
    size_t tree_count = host->service_count;
    struct tree *trees = mem_alloc(tree_count + 1, sizeof *trees);
    struct socket_table sockets = {0};
    for (char *line; (line = tokens_line(&output));) {
        struct process_sample sample;
        int64_t service;
        if (tokens_skip(&line, "socket "))
            socket_table_add(&sockets, &survey->sockets, host, line);
        else if (tokens_skip(&line, "sample ") && process_table_sample(line, &service, &sample) &&
                 (size_t)service < tree_count)
            *ARRAY_PUSH(trees[service].items, trees[service].count) = sample;
    }
    free(survey->sockets.items);
    survey->sockets = sockets;
    free(survey->members);
    survey->members = NULL;
    survey->member_count = 0;
    survey->sees_all = true;
    for (size_t i = 0; i < tree_count; i++) {
        take_tree(survey, host->services[i], &trees[i]);
        free(trees[i].items);
    }
    free(trees);
    survey->taken_ms = survey->job.started_ms;
}

static bool has_strange_holder(const struct survey *survey)
{
    for (size_t i = 0; i < survey->sockets.count; i++)
        if (survey->sockets.items[i].sample.owner == OWNER_UNKNOWN &&
            is_known(survey->sockets.items[i].sample.pid))
            return survey->member_count > 0;
    return false;
}

static void start_survey(struct survey *survey);

/* A holder that is in no tree may be a service's newest child: another look settles that. */
static void take_holders(void *context, char *output, int status)
{
    (void)status;
    struct survey *survey = context;
    socket_table_take_holders(&survey->sockets, survey->host, output);
    survey->is_confirming = has_strange_holder(survey);
    if (survey->fingerprint != fingerprint(survey->host))
        survey->is_confirming = false;
    else if (survey->is_confirming)
        start_survey(survey);
    else
        socket_table_send(&survey->sockets, survey->host, survey->sees_all);
}

static void take_survey(void *context, char *output, int status)
{
    static const struct job_handlers handlers = {.done = take_holders};
    struct survey *survey = context;
    struct watched_host *host = survey->host;
    bool is_sound = status == 0 && survey->fingerprint == fingerprint(host);
    if (is_sound)
        read_survey(survey, output);
    struct strbuf arguments = {0};
    if (is_sound && !survey->is_confirming && socket_table_ask(&survey->sockets, &arguments)) {
        for (size_t i = 0; i < survey->member_count && i < HOLDER_PIDS_MAX; i++)
            remote_number(&arguments, survey->members[i].pid);
        strbuf_puts(channel_job(&host->channel, &survey->job, &handlers, survey, "holders"),
                    arguments.data);
    } else if (is_sound || (status != 0 && survey->rounds > 1 && !is_known(survey->taken_ms))) {
        socket_table_send(&survey->sockets, host, survey->sees_all);
    }
    strbuf_free(&arguments);
    survey->is_confirming = false;
}

static void start_survey(struct survey *survey)
{
    static const struct job_handlers handlers = {.done = take_survey};
    struct watched_host *host = survey->host;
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
    struct strbuf *request = channel_job(&host->channel, &survey->job, &handlers, survey, "survey");
    remote_wordf(request, "%d%s", host_is_busy(host), strbuf_text(&networks));
    strbuf_puts(request, strbuf_text(&scopes));
    strbuf_free(&networks);
    strbuf_free(&scopes);
}

/* Until it is known where each service's processes are, they would pass for strangers. */
static bool are_services_placed(const struct watched_host *host)
{
    for (size_t i = 0; i < host->service_count; i++)
        if (!host->services[i]->is_state_sent || !details_are_known(host->services[i]->details))
            return false;
    return host->are_services_listed;
}

void survey_advance(struct survey *survey)
{
    struct watched_host *host = survey->host;
    int64_t pause = survey->rounds < 3 ? 1 : host_is_busy(host) ? BUSY_TICKS : IDLE_TICKS;
    bool is_due = survey->is_hurried || host->tick >= survey->started_tick + pause ||
                  survey->fingerprint != fingerprint(host);
    if (job_runs(&survey->job) || !is_due || !are_services_placed(host))
        return;
    survey->is_hurried = false;
    survey->started_tick = host->tick;
    survey->rounds += survey->rounds < 3;
    survey->fingerprint = fingerprint(host);
    start_survey(survey);
}
