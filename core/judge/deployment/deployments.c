/* Gathers replicas into roles and deployments, and names those. */
#include "core/judge/deployment/deployment_analysis.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"

static int compare_replicas(const void *left, const void *right)
{
    const struct replica_analysis *a = *(void *const *)left, *b = *(void *const *)right;
    int order = tie_compare(a->tie, b->tie);
    if (order || a->replica.role != b->replica.role)
        return order ? order : (int)a->replica.role - (int)b->replica.role;
    return (a->head > b->head) - (a->head < b->head);
}

/* The first of the replicas from there on that belongs to another deployment. */
static size_t deployment_end(struct replica_set all, size_t first)
{
    size_t end = first + 1;
    while (end < all.count && all.items[first]->tie.kind &&
           !tie_compare(all.items[first]->tie, all.items[end]->tie))
        end++;
    return end;
}

static const char *choose_name(struct arena *arena, struct replica_set set)
{
    const struct replica_analysis *first = set.items[0];
    if (first->tie.kind == TIE_DECLARED)
        return first->tie.key;
    if (set.count == 1 && first->head->service->spec.group)
        return first->head->service->spec.group;
    for (size_t i = 0; i < set.count; i++)
        if (set.items[i]->model)
            return settings_short_model_name(arena, set.items[i]->model);
    return first->head->service->spec.name;
}

static int compare_names(const void *left, const void *right)
{
    const struct deployment_analysis *a = left, *b = right;
    int order = strcmp(a->deployment->name, b->deployment->name);
    return order ? order : (a->deployment > b->deployment) - (a->deployment < b->deployment);
}

/* Deployments that would share a name each add a host to it, unless the fleet file gave it. */
static void make_names_unique(struct deployment_analysis *analyses, size_t count)
{
    qsort(analyses, count, sizeof *analyses, compare_names);
    for (size_t first = 0, end = 0; first < count; first = end) {
        const char *name = analyses[first].deployment->name;
        while (end < count && text_equal(name, analyses[end].deployment->name))
            end++;
        for (size_t i = first; end - first > 1 && i < end; i++) {
            const struct service_analysis *head = analyses[i].all.items[0]->head;
            const char *place = head->host->name, *service = head->service->spec.name;
            if (head->host->service_count > 1 && !text_equal(name, service))
                place = arena_join(head->arena, place, "-", service);
            if (!analyses[i].deployment->is_declared)
                analyses[i].deployment->name = arena_join(head->arena, name, "-on-", place);
        }
    }
}

static int64_t requests_in_flight(const struct serving_figures *figures)
{
    if (!is_known(figures->running) && !is_known(figures->queued))
        return UNKNOWN;
    return later_of(figures->running, 0) + later_of(figures->queued, 0);
}

void deployment_add_up(struct deployment *deployment)
{
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        deployment->roles[role].tokens_per_s = NAN;
        deployment->roles[role].queued = UNKNOWN;
    }
    for (size_t i = 0; i < deployment->replica_count; i++) {
        struct replica *replica = (struct replica *)&deployment->replicas[i]; /* It is ours. */
        struct role_status *role = &deployment->roles[replica->role];
        const struct serving_figures *figures = &replica->head->serving;
        replica->in_flight = requests_in_flight(figures);
        if (!isnan(figures->tokens_per_s))
            role->tokens_per_s = fmax(role->tokens_per_s, 0) + figures->tokens_per_s;
        if (is_known(figures->queued))
            role->queued = later_of(role->queued, 0) + figures->queued;
    }
}

static void publish(struct deployment_analysis *analysis)
{
    struct deployment *deployment = analysis->deployment;
    struct replica *replicas;
    deployment->replicas = ARENA_ARRAY(analysis->arena, replicas, analysis->all.count);
    deployment->replica_count = analysis->all.count;
    for (size_t i = 0; i < analysis->all.count; i++) {
        const struct replica_analysis *found = analysis->all.items[i];
        struct role_status *role = &deployment->roles[found->replica.role];
        replicas[i] = found->replica;
        replicas[i].deployment = deployment;
        role->replicas = role->replicas ? role->replicas : &replicas[i];
        role->replica_count++;
        role->serving_count += replicas[i].serves;
        for (size_t m = 0; m < found->replica.member_count; m++) {
            struct service_analysis *member = found->members[m];
            member->status->replica = &replicas[i];
            member->status->role = found->replica.role;
            deployment->is_group |= member->is_told_apart &&
                                    (member->run->unit.is_saved ||
                                     text_equal(member->service->spec.group, deployment->name));
        }
    }
    deployment_add_up(deployment);
    deployment->serves = true;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        deployment->serves &=
            deployment->roles[role].serving_count || !deployment->roles[role].replica_count;
}

static struct deployment_analysis gather(struct arena *arena, struct deployment *deployment,
                                         struct replica_set set)
{
    struct deployment_analysis analysis = {.arena = arena, .deployment = deployment, .all = set};
    deployment->name = choose_name(arena, set);
    deployment->is_declared = set.items[0]->tie.kind == TIE_DECLARED;
    for (size_t i = 0; i < set.count; i++) {
        struct replica_set *role = &analysis.roles[set.items[i]->replica.role];
        role->items = role->count++ ? role->items : &set.items[i];
    }
    return analysis;
}

size_t deployments_judge(struct judgement *judgement, struct arena *arena,
                         struct service_analysis *analyses, const struct grouping *grouping,
                         struct verdict *verdicts, size_t verdict_count)
{
    struct replica_set all = replicas_find(arena, analyses, judgement->fleet->service_count,
                                           grouping, verdicts, verdict_count);
    replicas_tie(all);
    qsort(all.items, all.count, sizeof(void *), compare_replicas);
    size_t count = 0, added = 0;
    for (size_t first = 0; first < all.count; first = deployment_end(all, first))
        count++;
    struct deployment *deployments;
    struct deployment_analysis *found;
    judgement->deployments = ARENA_ARRAY(arena, deployments, count);
    judgement->deployment_count = count;
    ARENA_ARRAY(arena, found, count);
    for (size_t i = 0, first = 0, end; i < count; i++, first = end) {
        end = deployment_end(all, first);
        found[i] =
            gather(arena, &deployments[i], (struct replica_set){all.items + first, end - first});
    }
    make_names_unique(found, count);
    for (size_t i = 0; i < count; i++) {
        routers_judge(&found[i]);
        roles_compare(&found[i]);
        publish(&found[i]);
        if (found[i].all.count > 1)
            verdicts[verdict_count + added++] = deployment_verdict(&found[i]);
    }
    return added;
}
