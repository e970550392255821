/* What the judgement says of one replica in a rolling restart. */
#include "core/actions/rolling_state.h"

#include "core/base/mem.h"

enum { SEEN_AGAIN_WITHIN_MS = 120000 };

const struct replica *rolling_replica_status(const struct rolling_replica *replica)
{
    const struct judgement *judgement = watch_judgement(replica->rolling->watch);
    const struct service_status *head =
        judgement_service(judgement, fleet_follow(judgement->fleet, replica->members[0]));
    return head ? head->replica : NULL;
}

bool rolling_replica_serves(const struct rolling_replica *replica)
{
    const struct replica *status = rolling_replica_status(replica);
    if (!status || !status->serves)
        return false;
    /* Another action may be about to take it down. */
    for (size_t i = 0; i < status->member_count; i++) {
        const struct action_record *action = &status->members[i]->service->action;
        if (is_known(action->at_ms) && action->stage == ACTION_RUNNING)
            return false;
    }
    return true;
}

int64_t rolling_replica_in_flight(const struct rolling_replica *replica)
{
    const struct replica *status = rolling_replica_status(replica);
    return status && status->serves && is_known(status->in_flight) ? status->in_flight : 0;
}

/* A verdict names the culprit, where a member's own reason may only say that it lost a peer. */
static char *describe_trouble(const struct judgement *judgement,
                              const struct service_status *member)
{
    for (size_t i = 0; i < judgement->verdict_count; i++) {
        const struct verdict *verdict = &judgement->verdicts[i];
        if (verdict->trouble && !verdict->deployment &&
            (member->group ? verdict->group == member->group : verdict->subject == member))
            return mem_strdup(verdict->text);
    }
    return mem_printf("%s/%s is %s%s%s", member->service->host->name, member->service->spec.name,
                      state_names[member->state], member->reason ? ": " : "",
                      member->reason ? member->reason : "");
}

static bool passes_checks(struct rolling_replica *replica, const struct service_status *member)
{
    for (const struct check *check = member->checks; check < member->checks + member->check_count;
         check++) {
        if (check->status == CHECK_PASS)
            continue;
        rolling_halt(
            replica, ROLLING_CHECK_FAILED,
            mem_printf("%s/%s is ready, but %s was expected to be %s, and %s%s",
                       member->service->host->name, member->service->spec.name,
                       check->expected->key, check->expected->value, check->actual ? "is " : "",
                       check->actual ? check->actual->value : "that could not be decided"));
        return false;
    }
    return true;
}

static bool is_member_ready(struct rolling_replica *replica, const struct service_status *member,
                            uint64_t new_run)
{
    const struct judgement *judgement = watch_judgement(replica->rolling->watch);
    const struct service *service = member->service;
    if (member->last_failure && service->run->serial != new_run) {
        rolling_halt(replica, ROLLING_FAILED,
                     mem_printf("%s/%s failed, and was started again: %s", service->host->name,
                                service->spec.name, member->last_failure));
        return false;
    }
    switch (member->state) {
    case STATE_READY:
        return member->settled && passes_checks(replica, member);
    case STATE_STUCK:
        rolling_halt(replica, ROLLING_STUCK, describe_trouble(judgement, member));
        return false;
    case STATE_FAILED:
    case STATE_UNHEALTHY:
    case STATE_STOPPED:
        /* Its cause is worth the few seconds that its log is behind. */
        if (member->settled || !service->is_log_behind)
            rolling_halt(replica, ROLLING_FAILED, describe_trouble(judgement, member));
        return false;
    default:
        return false;
    }
}

/* A requeued job keeps one of its members while it waits, and gets others with its new nodes. */
static void follow_job(struct rolling_replica *replica, const struct judgement *judgement)
{
    const struct service_status *kept = NULL;
    uint64_t kept_run = 0;
    for (size_t i = 0; i < replica->member_count && !kept; i++) {
        kept = judgement_service(judgement, fleet_follow(judgement->fleet, replica->members[i]));
        kept_run = replica->new_runs[i];
    }
    const struct replica *now =
        kept && kept->service->spec.placed.restart_id ? kept->replica : NULL;
    if (!now)
        return;
    replica->member_count = now->member_count;
    replica->members = mem_resize(replica->members, now->member_count, sizeof *replica->members);
    replica->new_runs = mem_resize(replica->new_runs, now->member_count, sizeof *replica->new_runs);
    for (size_t i = 0; i < now->member_count; i++) {
        const struct service *service = now->members[i]->service;
        replica->members[i] = service->id;
        replica->new_runs[i] = service == kept->service ? kept_run : service->run->serial;
    }
}

bool rolling_replica_is_seen(struct rolling_replica *replica)
{
    const struct judgement *judgement = watch_judgement(replica->rolling->watch);
    if (replica->stage == REPLICA_STARTING)
        follow_job(replica, judgement);
    for (size_t i = 0; i < replica->member_count; i++) {
        replica->members[i] = fleet_follow(judgement->fleet, replica->members[i]);
        const struct service_status *member = judgement_service(judgement, replica->members[i]);
        if (!member) {
            rolling_halt(replica, ROLLING_FAILED,
                         mem_printf("%s was removed meanwhile", replica->name));
            return false;
        }
        if (member->state != STATE_UNKNOWN)
            continue;
        if (!is_known(replica->unseen_ms))
            replica->unseen_ms = judgement->now_ms;
        if (judgement->now_ms - replica->unseen_ms > SEEN_AGAIN_WITHIN_MS)
            rolling_halt(replica, ROLLING_UNREACHABLE, describe_trouble(judgement, member));
        return false;
    }
    replica->unseen_ms = UNKNOWN;
    return true;
}

bool rolling_replica_is_ready(struct rolling_replica *replica)
{
    if (!rolling_replica_is_seen(replica))
        return false;
    const struct judgement *judgement = watch_judgement(replica->rolling->watch);
    bool is_ready = true;
    for (size_t i = 0; i < replica->member_count; i++)
        is_ready &= is_member_ready(replica, judgement_service(judgement, replica->members[i]),
                                    replica->new_runs[i]);
    return is_ready;
}
