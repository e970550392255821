/* Which replicas a rolling restart takes, and the question that says so. */
#include "core/actions/rolling_state.h"

#include "core/actions/outage.h"
#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"

enum { DEFAULT_DRAIN_MS = 30000 };

static void add_replica(struct rolling *rolling, const struct replica *status, bool is_chosen)
{
    struct rolling_replica *replica = ARRAY_PUSH(rolling->replicas, rolling->replica_count);
    *replica = (struct rolling_replica){
        .rolling = rolling,
        .name = mem_strdup(status->name),
        .new_runs = mem_alloc(status->member_count, sizeof *replica->new_runs),
        .role = rolling->role_count - 1,
        .stage = is_chosen ? REPLICA_PENDING : REPLICA_NOT_CHOSEN,
        .unseen_ms = UNKNOWN};
    *ARRAY_PUSH(replica->members, replica->member_count) = status->head->service->id;
    for (size_t i = 0; i < status->member_count; i++)
        if (status->members[i] != status->head)
            *ARRAY_PUSH(replica->members, replica->member_count) = status->members[i]->service->id;
}

static void add_role(struct rolling *rolling, const struct role_status *role,
                     struct replica_list chosen)
{
    size_t chosen_count = 0;
    size_t others_serving = 0;
    for (size_t i = 0; i < role->replica_count; i++) {
        bool is_chosen = replica_list_has(chosen, &role->replicas[i]);
        chosen_count += is_chosen;
        others_serving += !is_chosen && role->replicas[i].serves;
    }
    if (!chosen_count)
        return;
    char *title = replica_role_title(role->replicas);
    *ARRAY_PUSH(rolling->role_titles, rolling->role_count) = title;
    for (size_t i = 0; i < role->replica_count; i++) {
        bool is_chosen = replica_list_has(chosen, &role->replicas[i]);
        add_replica(rolling, &role->replicas[i], is_chosen);
        if (!is_chosen || chosen_count > 1 || others_serving)
            continue;
        rolling->replicas[rolling->replica_count - 1].may_be_last = true;
        strbuf_printf(&rolling->details,
                      "No other %s is seen to serve, so none will while %s restarts.\n", title,
                      role->replicas[i].name);
    }
}

static void add_roles(struct rolling *rolling, const struct judgement *judgement,
                      struct replica_list chosen)
{
    for (size_t d = 0; d < judgement->deployment_count; d++)
        for (size_t role = 0; role < ROLE_COUNT; role++)
            if (role != ROLE_ROUTER)
                add_role(rolling, &judgement->deployments[d].roles[role], chosen);
    for (size_t d = 0; d < judgement->deployment_count; d++)
        add_role(rolling, &judgement->deployments[d].roles[ROLE_ROUTER], chosen);
}

static bool check_replica(const struct replica *replica, struct error *error)
{
    for (size_t i = 0; i < replica->member_count; i++) {
        const struct service_status *member = replica->members[i];
        const char *host = member->service->host->name;
        if (member->node_count > (int64_t)replica->member_count)
            return error_set(error,
                             "%s/%s is one of %s nodes that must restart together, and only %zu "
                             "can be seen, so nothing was changed; name them all",
                             host, member->service->spec.name,
                             format_count(member->node_count).text, replica->member_count);
        if (member->state == STATE_RUNNING)
            return error_set(error,
                             "nothing tells when %s/%s is ready, so nothing was changed; give it "
                             "\"ready\" or \"probe\" in the fleet file",
                             host, member->service->spec.name);
    }
    return true;
}

/* A job can hold several replicas, and its scheduler restarts it only whole. */
static bool check_restarts_alone(const struct replica *replica, const struct judgement *judgement,
                                 struct error *error)
{
    const char *target = replica->head->service->spec.placed.target;
    for (size_t h = 0; target && h < judgement->host_count; h++) {
        for (size_t s = 0; s < judgement->hosts[h].service_count; s++) {
            const struct service_status *other = &judgement->hosts[h].services[s];
            if (other->replica && other->replica != replica &&
                text_equal(other->service->spec.placed.target, target))
                return error_set(error,
                                 "%s holds several replicas, which restart only all at once, so "
                                 "nothing was changed; restart it without --rolling",
                                 target);
        }
    }
    return true;
}

static bool check_replicas(struct replica_list chosen, const struct judgement *judgement,
                           struct error *error)
{
    for (size_t i = 0; i < chosen.count; i++)
        if (!check_replica(chosen.items[i], error) ||
            !check_restarts_alone(chosen.items[i], judgement, error))
            return false;
    return chosen.count || error_set(error, "there is no replica to restart");
}

/* Lists the members in the order of their restarts. That also shows that each can be restarted. */
static bool describe_members(struct rolling *rolling, struct error *error)
{
    struct service_id *ids = NULL;
    size_t count = 0;
    for (int serving = 0; serving <= 1; serving++) {
        for (size_t i = 0; i < rolling->replica_count; i++) {
            const struct rolling_replica *replica = &rolling->replicas[i];
            if (replica->stage == REPLICA_PENDING && rolling_replica_serves(replica) == serving)
                for (size_t m = 0; m < replica->member_count; m++)
                    *ARRAY_PUSH(ids, count) = replica->members[m];
        }
    }
    struct plan *plan = plan_new_rolling(watch_judgement(rolling->watch), ids, count, error);
    free(ids);
    if (!plan)
        return false;
    for (size_t i = 0; i < plan->detail_count; i++)
        strbuf_printf(&rolling->details, "%s\n", plan->details[i]);
    plan_free(plan);
    return true;
}

static void pose_question(struct rolling *rolling, struct replica_list chosen)
{
    const struct deployment *deployment = chosen.items[0]->deployment;
    bool is_one_deployment = true;
    for (size_t i = 0; i < chosen.count; i++)
        is_one_deployment &= chosen.items[i]->deployment == deployment;
    size_t batch = rolling->options.batch;
    if (chosen.count == 1)
        rolling->question = mem_printf("Restart %s?", chosen.items[0]->name);
    else
        rolling->question = mem_printf(
            "Restart %zu replicas%s%s, %s%s at a time?", chosen.count,
            is_one_deployment ? " of " : "", is_one_deployment ? deployment->name : "",
            batch > 1 ? "up to " : "", batch > 1 ? format_count((int64_t)batch).text : "one");
}

struct rolling *rolling_new(struct watch *watch, const struct service_id *ids, size_t count,
                            const struct rolling_options *options, struct error *error)
{
    const struct judgement *judgement = watch_judgement(watch);
    struct rolling *rolling = mem_alloc(1, sizeof *rolling);
    *rolling = (struct rolling){.watch = watch, .options = *options, .draining_ms = UNKNOWN};
    rolling->options.batch = options->batch ? options->batch : 1;
    rolling->options.drain_ms = options->drain_ms ? options->drain_ms : DEFAULT_DRAIN_MS;
    struct replica_list chosen = replica_list_of(judgement, ids, count);
    add_roles(rolling, judgement, chosen);
    strbuf_printf(&rolling->details,
                  "Each gets up to %s to finish its requests, and must come back ready, with its "
                  "checks passed. The first failure halts the rest.\n",
                  format_span(rolling->options.drain_ms).text);
    if (check_replicas(chosen, judgement, error) && describe_members(rolling, error)) {
        pose_question(rolling, chosen);
    } else {
        rolling_free(rolling);
        rolling = NULL;
    }
    free(chosen.items);
    return rolling;
}

const char *rolling_question(const struct rolling *rolling)
{
    return rolling->question;
}

const char *rolling_details(const struct rolling *rolling)
{
    return strbuf_text(&rolling->details);
}
