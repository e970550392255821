/* The rules for a server on Ray, whose log tells of the troubles of all its nodes. */
#include "core/judge/group/ray.h"

#include "core/base/format.h"

enum {
    RANKS_MAX = 1 << 16,
    NEWS_MS = 3 * SECOND_MS, /* A server that stops takes its ranks with it, and says so later. */
    SAME_EVENT_MS = 5 * SECOND_MS,
};

void ray_assess_node(struct service_analysis *node)
{
    const struct service_analysis *server = node->ray_server;
    struct service_status *status = node->status;
    const char *name = members_names(members_of(server));
    int ranks = node->vitals->ray_ranks;
    life_measure(node);
    if (!server->starting) {
        status->reason = arena_printf(node->arena, "a Ray node of %s", name);
        return;
    }
    status->phase = server->status->phase;
    /* Only a node that cannot run is judged by itself, since it shows no place in the start. */
    if (node->gpu_dead || life_is_frozen(node) || life_is_blocked(node))
        life_assess(node);
    else if (ranks)
        analysis_conclude(node, STATE_STARTING,
                          arena_printf(node->arena, "a Ray node with %d rank%s of %s", ranks,
                                       format_plural(ranks), name));
    else
        analysis_conclude(node, STATE_STARTING,
                          arena_printf(node->arena, "a Ray node with no rank of %s yet", name));
}

/* The node at the address, or else the server if it is there itself. */
static const struct service_analysis *member_at(const struct group_analysis *group,
                                                const char *address)
{
    for (size_t i = 0; i < group->all.count; i++)
        if (group->all.members[i]->ray_server && ray_is_at(group->all.members[i], address))
            return group->all.members[i];
    return ray_is_at(group->head, address) ? group->head : NULL;
}

/* For a loss that came before the watch began. A node that serves must hold a rank, and if just
 * one rank is missing, the node with one fewer than its peers has lost it. */
static const struct service_analysis *find_by_count(const struct group_analysis *group)
{
    const struct summary *summary = group->head->summary;
    const struct service_analysis *fewest = NULL;
    int64_t total = 0, most = 0;
    for (size_t i = 0; i < group->all.count; i++) {
        const struct service_analysis *member = group->all.members[i];
        int ranks = member->vitals->ray_ranks;
        total += ranks;
        most = later_of(most, ranks);
        if (member->ray_server && member->status->state == STATE_READY &&
            member->run->process_count && member->run->processes_ms > group->head->ready_ms &&
            (!fewest || ranks < fewest->vitals->ray_ranks))
            fewest = member;
    }
    /* With none in sight at all, this version may give its ranks another title. */
    if (!fewest || !most || is_known(fewest->vitals->ray_rank_lost_ms))
        return NULL;
    int64_t wanted = later_of(summary_fact_int(summary, "tp_size") % RANKS_MAX, 1) *
                     later_of(summary_fact_int(summary, "pp_size") % RANKS_MAX, 1);
    int ranks = fewest->vitals->ray_ranks;
    return total < wanted && (!ranks || (total == wanted - 1 && ranks == most - 1)) ? fewest : NULL;
}

/* An idle server says nothing until its next request, so the nodes' processes are evidence too. */
static const struct service_analysis *find_short_of_a_rank(const struct group_analysis *group)
{
    const struct service_analysis *server = group->head;
    if (server->status->state != STATE_READY)
        return NULL;
    for (size_t i = 0; i < group->all.count; i++) {
        const struct service_analysis *member = group->all.members[i];
        int64_t lost_ms = member->vitals->ray_rank_lost_ms;
        if (member->status->state == STATE_READY && is_known(lost_ms) &&
            lost_ms > server->ready_ms && !analysis_is_recent(member, lost_ms, NEWS_MS))
            return member;
    }
    return find_by_count(group);
}

/* Whether its own state tells more than the server's log does. A node also ends when the head of
 * its cluster has, but later. */
static bool speaks_for_itself(const struct service_analysis *node,
                              const struct service_analysis *server)
{
    enum state state = node->status->state;
    if (state == STATE_FAILED)
        return span_between(server->failed_ms, node->failed_ms) < SAME_EVENT_MS;
    return state == STATE_UNKNOWN || state == STATE_STOPPED || state == STATE_STOPPING;
}

static void fail_node(struct service_analysis *node, const struct service_analysis *server)
{
    struct service_status *status = node->status;
    const char *reason;
    if (server->status->state == STATE_FAILED && !failure_is_secondhand(server->status->cause)) {
        status->cause = server->status->cause;
        status->advice = server->status->advice;
        reason = arena_printf(node->arena, "its rank failed, as the log of %s tells: %s",
                              members_names(members_of(server)), server->status->reason);
    } else if (node->oom_kill.text) {
        status->cause = CAUSE_HOST_OOM;
        reason =
            arena_join(node->arena, cause_kinds[CAUSE_HOST_OOM].words, ": ", node->oom_kill.text);
    } else {
        status->cause = CAUSE_WORKER_DIED;
        status->advice = "Look for its rank's last words in /tmp/ray/session_latest/logs and for "
                         "the OOM killer in `journalctl -k`, then restart the group.";
        reason = life_is_frozen(node) ? "its processes are suspended, and Ray gave its rank up"
                                      : "the process of its rank died";
    }
    analysis_conclude(node, STATE_FAILED,
                      arena_join(node->arena, node->gpu_fault.text, "; ", reason));
    status->phase = server->status->phase;
    status->cause_line = server->status->cause_line;
    node->starting = false;
    node->failed_ms =
        server->status->state == STATE_FAILED ? server->failed_ms : node->vitals->ray_rank_lost_ms;
}

bool rule_ray_rank_lost(const struct group_analysis *group, struct diagnosis *result)
{
    const struct service_analysis *server = group->head;
    if (!server || !server->ray_cluster)
        return false;
    struct arena *arena = group->arena;
    const char *name = members_names(members_of(server));
    const char *address = ray_named_address(server);
    const struct service_analysis *node =
        address ? member_at(group, address) : find_short_of_a_rank(group);
    if (address && (!node || node == server)) {
        diagnose(result, STATE_FAILED, server,
                 arena_join(arena, name, " ", verdict_predicate(server)),
                 node ? "The rank that failed is on that host."
                      : arena_printf(arena, "The cause lies with its rank at %s, not watched here.",
                                     address));
        if (node)
            diagnosis_blame(result, members_of(server), "has failed");
        return true;
    }
    if (!node)
        return false;
    const char *predicate;
    if (address && span_between(server->failed_ms, node->run->started_ms) > 0) {
        predicate = "lost its rank, and has been restarted since";
    } else {
        struct service_analysis *revised = diagnosis_revise(result, node);
        if (!speaks_for_itself(node, server))
            fail_node(revised, server);
        predicate = verdict_predicate(revised);
    }
    diagnose(result, STATE_FAILED, node,
             arena_join(arena, members_names(members_of(node)), " ", predicate),
             address ? arena_printf(arena, "%s failed as a result.", name) : NULL);
    diagnosis_blame(result, members_of(node), "has failed");
    return true;
}

bool rule_ray_too_few_nodes(const struct group_analysis *group, struct diagnosis *result)
{
    const struct service_analysis *server = group->head;
    if (!server || !server->starting || !server->summary->awaits_nodes || server->moving)
        return false;
    const char *reason = "waits for more Ray nodes: its cluster has too few free GPUs";
    struct service_analysis *revised = diagnosis_revise(result, server);
    analysis_conclude(revised, STATE_WAITING, reason);
    revised->status->quiet = false;
    revised->status->eta_ms = UNKNOWN;
    diagnose(result, STATE_WAITING, server,
             arena_join(group->arena, members_names(members_of(server)), " ", reason),
             "A node is missing, or was given another head's address.");
    result->trouble = life_is_overdue(server, server->motion);
    return true;
}
