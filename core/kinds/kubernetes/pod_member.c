/* A pod as a service: where it stands, its runs, and their logs. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/kinds/kubernetes/api_json.h"
#include "core/kinds/kubernetes/cluster.h"

enum { CUT_SHORT_MS = 120000, LAST_LINES_WITHIN_MS = 4000 };

static char *run_id_of(const struct pod *pod, int64_t restart_count)
{
    return mem_printf("%s/%" PRId64, pod->uid, restart_count);
}

/* An operator replaces a group only once the kubelet has restarted its dead container in place. The
 * run that this begins is deleted within moments, and the death before it is what counts. */
static bool was_cut_short(const struct pod *pod)
{
    const struct unit_state *unit = &pod->state.run.unit;
    int64_t age_ms = span_between(
        api_proxy_local_ms(pod->set->cluster->proxy, pod->state.last_run.unit.ended_ms),
        pod->left_ms);
    return pod->state.has_last_run && !pod->is_restarted && age_ms < CUT_SHORT_MS && !unit->cause &&
           unit->activity != UNIT_FAILED && unit->activity != UNIT_AWAITING_RESTART;
}

bool pod_died(const struct pod *pod)
{
    const struct unit_state *unit = &pod->state.run.unit;
    return unit->cause || unit->activity == UNIT_FAILED ||
           unit->activity == UNIT_AWAITING_RESTART || was_cut_short(pod);
}

static void adopt_name(char **slot, const struct pod *pod, const char *name)
{
    if (*slot || !name)
        return;
    const struct cluster *cluster = pod->set->cluster;
    const char *context = cluster->access.context;
    *slot = cluster->qualifies_names ? mem_printf("%s.%s%s%s", name, pod->set->name,
                                                  context ? "." : "", context ? context : "")
                                     : mem_strdup(name);
}

static struct service_spec spec_of(const struct pod *pod)
{
    const struct membership *membership = &pod->membership;
    struct service_spec spec = service_spec_copy(pod->wanted);
    mem_set_string(&spec.name, pod->name);
    mem_set_string(&spec.source, membership->workload);
    adopt_name(&spec.group, pod, membership->group);
    adopt_name(&spec.deployment, pod, membership->deployment);
    if (!spec.engine && pod->command.engine && !pod->command.command_line)
        spec.engine = mem_strdup(pod->command.engine->name);
    spec.role = spec.role ? spec.role : membership->role;
    spec.discovered = true;
    spec.placed = (struct placed_spec){
        .home = mem_strdup(pod->set->host->name),
        .target = mem_printf("%s/%s", pod->set->host->name, pod->name),
        .history_name = mem_strdup(membership->history_name),
        .restart_refusal = mem_strdup(membership->restart_refusal),
        .node_rank = is_known(membership->rank) ? (int)membership->rank + 1 : 0,
        .node_count = is_known(membership->size) ? (int)membership->size : 0,
    };
    return spec;
}

static struct member *take_member(struct pod *pod, struct pod *predecessor)
{
    predecessor->is_replaced = true;
    pod_report(predecessor);
    pod_drop_logs(predecessor);
    if (pod_died(predecessor) && !predecessor->is_restarted)
        pod->earlier_restarts = predecessor->earlier_restarts + predecessor->state.restart_count +
                                !was_cut_short(predecessor);
    pod->skips_last_run = was_cut_short(predecessor);
    pod->wanted = pod->wanted ? pod->wanted : predecessor->wanted;
    struct member *member = predecessor->member;
    predecessor->member = NULL;
    return member;
}

void pod_place(struct pod *pod, struct pod *predecessor)
{
    struct pod_set *set = pod->set;
    const char *node_name = api_text(pod->object, "spec.nodeName");
    bool has_node = node_name && names_check(node_name, "a name", &(struct error){""});
    if (pod->member && has_node == (pod->member->node->site == &set->cluster->nodes))
        return;
    struct member *former = predecessor ? take_member(pod, predecessor) : pod->member;
    struct node *node = has_node ? site_hold_node(&set->cluster->nodes, node_name)
                                 : site_hold_node(&set->home_site, set->host->name);
    struct service_spec spec = spec_of(pod);
    pod->member = member_new(node, &spec, &pod_requests, pod, former);
    service_spec_clear(&spec);
}

static void report_run(struct pod *pod, const struct pod_run *run, int64_t restart_count)
{
    const struct api_proxy *proxy = pod->set->cluster->proxy;
    struct unit_state unit = run->unit;
    char *run_id = run_id_of(pod, restart_count);
    const struct pod_log *setup =
        unit.stage && unit.cause && pod->log_count ? pod->logs[pod->log_count - 1] : NULL;
    char *problem = setup && *setup->last_line && pod->state.log_container
                        ? mem_printf("%s: %s", run->problem, setup->last_line)
                        : mem_strdup(run->problem);
    unit.run_id = run_id;
    unit.problem = problem;
    unit.started_ms = api_proxy_local_ms(proxy, unit.started_ms);
    unit.ended_ms = api_proxy_local_ms(proxy, unit.ended_ms);
    unit.restarts = pod->earlier_restarts + restart_count;
    unit.skips_last_run = pod->skips_last_run && !restart_count;
    unit.command_line = pod->command.command_line;
    unit.environment = *pod->command.environment ? pod->command.environment : NULL;
    if ((is_known(pod->gone_ms) || pod->is_replaced) && !unit.cause && !is_known(unit.ended_ms)) {
        unit.activity = UNIT_INACTIVE;
        unit.ended_ms = pod->left_ms;
    }
    member_report(pod->member, &unit);
    free(run_id);
    free(problem);
}

static void queue_log(struct pod *pod, const char *container, int64_t restart_count,
                      const struct pod_run *run)
{
    const struct pod_log *last = pod->log_count ? pod->logs[pod->log_count - 1] : NULL;
    if (last && text_equal(last->container, container) && last->restart_count >= restart_count)
        return;
    bool is_server = text_equal(container, pod->command.container);
    struct cluster *cluster = pod->set->cluster;
    struct pod_log *log = pod_log_new((struct pod_log){
        .proxy = cluster->proxy,
        .member = &pod->member,
        .pod_path = pod->path,
        .container = mem_strdup(container),
        .run_id = run_id_of(pod, is_server ? restart_count : 0),
        .restart_count = restart_count,
        .started_ms =
            is_server ? api_proxy_local_ms(cluster->proxy, run->unit.started_ms) : UNKNOWN,
        .origin = is_server ? LOG_FROM_SERVICE : LOG_FROM_SETUP,
        .changed = cluster_hurry,
        .context = cluster,
    });
    *ARRAY_PUSH(pod->logs, pod->log_count) = log;
}

void pod_drop_logs(struct pod *pod)
{
    while (pod->log_count)
        pod_log_free(pod->logs[--pod->log_count]);
}

/* Reads the logs in turn, so that their lines come in order. Gives the one that is being read. */
static const struct pod_log *advance_logs(struct pod *pod)
{
    const struct pod_state *state = &pod->state;
    while (pod->log_count) {
        struct pod_log *log = pod->logs[0];
        bool is_newest = text_equal(log->container, state->log_container);
        log->runs_since = is_newest ? state->log_restart_count - log->restart_count : 0;
        /* While the next run waits to be restarted too, that is the one that `previous` gives. */
        log->is_lost =
            log->runs_since > 1 ||
            (log->runs_since == 1 && log->origin == LOG_FROM_SERVICE && !state->has_last_run);
        log->is_over = pod->log_count > 1 || state->is_log_over ||
                       (!is_newest && log->origin == LOG_FROM_SETUP);
        pod_log_advance(log);
        if (!log->is_done || pod->log_count == 1)
            return log;
        ARRAY_REMOVE(pod->logs, pod->log_count, log);
        pod_log_free(log);
    }
    return NULL;
}

/* Where rotation may have taken the ready line, the pod's own probe stands in for it. */
static void tell_readiness(struct pod *pod, const struct pod_log *log)
{
    bool passes = log->has_gap && pod->log_count == 1 && pod->state.passes_readiness;
    if (passes && !pod->has_told_readiness)
        node_send(pod->member->node,
                  (struct event){.kind = EVENT_PROBE,
                                 .id.service = pod->member->service.index,
                                 .probe = {log->run_id, PROBE_HEALTH, PROBE_PASSED,
                                           "its readiness probe passes"}});
    pod->has_told_readiness = passes;
}

/* Told of an end before the run's last lines, the judge would find no error in its log. */
static bool awaits_last_lines(struct pod *pod)
{
    const struct pod_state *state = &pod->state;
    int64_t now_ms = placement_now(pod->set->cluster->placement);
    if (!state->is_log_over || !pod->log_count || state->run.unit.cause || state->is_leaving ||
        is_known(pod->gone_ms))
        return false;
    if (pod->ended_run != state->restart_count)
        pod->end_seen_ms = now_ms;
    pod->ended_run = state->restart_count;
    return !pod->logs[pod->log_count - 1]->is_done &&
           now_ms - pod->end_seen_ms < LAST_LINES_WITHIN_MS;
}

static void report_current_run(struct pod *pod)
{
    const struct watched_service *service = &pod->member->service;
    struct pod_run run = pod->state.run;
    if (awaits_last_lines(pod)) {
        run.unit.activity = UNIT_ACTIVE;
        run.unit.ended_ms = run.unit.exit_status = UNKNOWN;
    }
    bool was_living = service->is_state_sent && service->state.activity == UNIT_ACTIVE;
    if (was_living && run.unit.activity == UNIT_FAILED)
        pod->died_ms = placement_now(pod->set->cluster->placement);
    report_run(pod, &run, pod->state.restart_count);
}

void pod_report(struct pod *pod)
{
    const struct pod_state *state = &pod->state;
    struct watched_service *service = &pod->member->service;
    char *run_id = run_id_of(pod, state->restart_count);
    if (!is_known(pod->left_ms) && (state->is_leaving || is_known(pod->gone_ms)))
        pod->left_ms = placement_now(pod->set->cluster->placement);
    if (state->has_last_run && !text_equal(service->run.id, run_id)) {
        report_run(pod, &state->last_run, state->restart_count - 1);
        if (!pod->set->cluster->placement->options.scope.logs_only)
            queue_log(pod, pod->command.container, state->restart_count - 1, &state->last_run);
    }
    free(run_id);
    if (state->log_container)
        queue_log(pod, state->log_container, state->log_restart_count, &state->run);
    report_current_run(pod);
    member_set_address(pod->member, api_text(pod->object, "status.podIP"));
    bool is_readable = !is_known(pod->gone_ms) && state->run.unit.cause != CAUSE_NODE_LOST;
    const struct pod_log *log = is_readable ? advance_logs(pod) : NULL;
    if (!is_readable && state->run.unit.cause)
        pod_pause(pod);
    if (log)
        tell_readiness(pod, log);
    if (!log || (log->has_backlog && pod->log_count == 1))
        service_send_access(service, log ? log->problem : NULL, false);
}
