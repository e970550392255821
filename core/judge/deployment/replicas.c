/* Finds the replicas, and what ties each to a deployment. */
#include "core/judge/deployment/deployment_analysis.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "core/kinds/manager.h"

static const char *lone_name(const struct service_analysis *analysis)
{
    const struct host *host = analysis->host;
    return host->service_count > 1
               ? arena_join(analysis->arena, host->name, "/", analysis->service->spec.name)
               : host->name;
}

static struct replica_analysis *add_replica(struct arena *arena, struct replica_set *all,
                                            struct service_analysis **members, size_t count)
{
    struct replica_analysis *found = arena_alloc(arena, sizeof *found);
    const struct service_status **statuses;
    ARENA_ARRAY(arena, statuses, count);
    found->members = members;
    for (size_t i = 0; i < count; i++) {
        statuses[i] = members[i]->status;
        if (!found->head && members[i]->summary->engine && !readiness_is_worker(members[i]))
            found->head = members[i];
        if (!found->replica.role)
            found->replica.role = members[i]->status->role;
        if (!found->model)
            found->model = members[i]->memo->served_model;
    }
    found->subject = found->head = found->head ? found->head : members[0];
    /* A headless node is not told the name under which its head serves the model. */
    if (found->head->memo->served_model)
        found->model = found->head->memo->served_model;
    const struct service_status *head = found->head->status;
    found->replica =
        (struct replica){.role = found->replica.role,
                         .name = head->group ? head->group->title : lone_name(found->head),
                         .group = head->group,
                         .members = statuses,
                         .member_count = count,
                         .head = head,
                         .state = head->state};
    return all->items[all->count++] = found;
}

struct replica_set replicas_find(struct arena *arena, struct service_analysis *analyses,
                                 size_t count, const struct grouping *grouping,
                                 const struct verdict *verdicts, size_t verdict_count)
{
    struct replica_set all = {0};
    ARENA_ARRAY(arena, all.items, count);
    for (size_t i = 0; i < grouping->count; i++) {
        struct replica_analysis *found =
            add_replica(arena, &all, grouping->members[i], grouping->groups[i].member_count);
        found->verdict = &verdicts[i];
        found->replica.state = verdicts[i].state;
        found->subject = &analyses[verdicts[i].subject - analyses->status];
    }
    struct service_analysis **lone;
    ARENA_ARRAY(arena, lone, count);
    for (size_t i = 0, next = grouping->count; i < count; i++) {
        const struct service_status *status = analyses[i].status;
        bool has_verdict = next < verdict_count && verdicts[next].subject == status;
        next += has_verdict;
        if (status->group || !status->counts || analyses[i].summary->ray_node)
            continue;
        lone[i] = &analyses[i];
        add_replica(arena, &all, &lone[i], 1)->verdict = has_verdict ? &verdicts[next - 1] : NULL;
    }
    return all;
}

int tie_compare(struct tie a, struct tie b)
{
    return a.kind != b.kind ? (int)b.kind - (int)a.kind : a.kind ? strcmp(a.key, b.key) : 0;
}

static const char *declared_name(const struct replica_analysis *replica)
{
    const char *group = NULL;
    for (size_t i = 0; i < replica->replica.member_count; i++) {
        const struct service_analysis *member = replica->members[i];
        if (member->service->spec.deployment)
            return member->service->spec.deployment;
        group = member->is_told_apart && !group ? member->service->spec.group : group;
    }
    const struct service_analysis *head = replica->head;
    return head->is_told_apart && head->run->unit.is_saved ? SAVED_GROUP_NAME : group;
}

/* A server that does both halves of a request is no part of a split deployment of its model. */
static struct tie own_tie(const struct replica_analysis *replica)
{
    const char *declared = declared_name(replica);
    if (declared)
        return (struct tie){TIE_DECLARED, declared};
    if (!replica->model || replica->replica.role == ROLE_ROUTER)
        return (struct tie){TIE_NONE, NULL};
    return (struct tie){replica->replica.role ? TIE_SPLIT_MODEL : TIE_MODEL, replica->model};
}

static int compare_service_names(const void *left, const void *right)
{
    const struct replica_analysis *const *a = left, *const *b = right;
    return strcmp((*a)->head->service->spec.name, (*b)->head->service->spec.name);
}

/* A service that has shown nothing of itself, such as one on a host that is down, goes with the
 * services of its name on other hosts, if they are all of one deployment and role. */
static void adopt_namesakes(struct replica_analysis **first, struct replica_analysis **end)
{
    const struct replica_analysis *known = NULL;
    for (struct replica_analysis **at = first; at < end; at++) {
        if (!(*at)->tie.kind)
            continue;
        if (known &&
            (tie_compare(known->tie, (*at)->tie) || known->replica.role != (*at)->replica.role))
            return;
        known = *at;
    }
    for (struct replica_analysis **at = first; known && at < end; at++) {
        struct replica_analysis *replica = *at;
        const struct service_spec *spec = &replica->head->service->spec;
        if (replica->tie.kind || replica->replica.role || replica->replica.serves ||
            replica->replica.state == STATE_RUNNING || spec->group ||
            manager_of(spec->kind)->source_is_path)
            continue;
        replica->tie = known->tie;
        replica->replica.role = known->replica.role;
    }
}

void replicas_tie(struct replica_set all)
{
    bool has_untied = false;
    for (size_t i = 0; i < all.count; i++) {
        all.items[i]->replica.serves = all.items[i]->replica.state == STATE_READY;
        all.items[i]->tie = own_tie(all.items[i]);
        has_untied |= !all.items[i]->tie.kind;
    }
    routers_tie(all);
    if (!has_untied)
        return;
    qsort(all.items, all.count, sizeof(void *), compare_service_names);
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && !compare_service_names(&all.items[first], &all.items[end]))
            end++;
        adopt_namesakes(all.items + first, all.items + end);
    }
}
