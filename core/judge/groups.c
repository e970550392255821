#include "core/judge/groups.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"

struct candidate {
    const char *name;
    bool named; /* By the fleet file, not by an address. */
    struct dossier *dossier;
};

static bool is_local_address(const char *address)
{
    return text_starts_with(address, "127.0.") || text_starts_with(address, "localhost:") ||
           text_starts_with(address, "0.0.0.0:") || text_starts_with(address, "[::");
}

static const char *rendezvous_name(struct dossier *dossier)
{
    const struct run *previous = dossier->service->previous_run;
    const char *address = dossier->memo->rendezvous;
    struct service_status *status = dossier->status;
    /* Behind a wrapper script, a new run names its peers only with its first lines. */
    if (!address && previous && !dossier->summary->arg_count) {
        const struct setting *fact = summary_fact(previous->summary, "rendezvous");
        address = fact ? fact->value : NULL;
        status->node_rank = summary_fact_int(previous->summary, "node_rank");
        status->node_count = summary_fact_int(previous->summary, "nnodes");
    }
    if (!dossier->summary->headless &&
        (status->node_count == 1 || (!address && status->node_count < 2)))
        return NULL;
    if (!address)
        return arena_join(dossier->arena, dossier->host->name, "/", dossier->service->spec.name);
    return is_local_address(address) ? arena_join(dossier->arena, dossier->host->name, "/", address)
                                     : address;
}

static int compare_groups(const struct candidate *a, const struct candidate *b)
{
    return a->named != b->named ? b->named - a->named : strcmp(a->name, b->name);
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int order = compare_groups(a, b);
    /* As unsigned, an unknown rank sorts last. */
    uint64_t a_rank = (uint64_t)a->dossier->status->node_rank;
    uint64_t b_rank = (uint64_t)b->dossier->status->node_rank;
    if (order || a_rank != b_rank)
        return order ? order : a_rank < b_rank ? -1 : 1;
    return (a->dossier > b->dossier) - (a->dossier < b->dossier);
}

static bool is_over(const struct dossier *dossier)
{
    enum unit_activity activity = dossier->run->unit.activity;
    return activity == UNIT_INACTIVE || activity == UNIT_FAILED || activity == UNIT_VANISHED;
}

/* Yesterday's deployment used the same address, and its units are still on the same hosts. */
static bool is_superseded(const struct dossier *dossier, const struct candidate *first,
                          const struct candidate *member, const struct candidate *end)
{
    const size_t reach = dossier->host->service_count;
    const struct candidate *other = (size_t)(member - first) > reach ? member - reach : first;
    for (; is_over(dossier) && other < end && other <= member + reach; other++) {
        const struct dossier *rival = other->dossier;
        if (rival->host == dossier->host &&
            rival->status->node_rank == dossier->status->node_rank &&
            (!is_over(rival) || rival->run->started_ms > dossier->run->started_ms))
            return true;
    }
    return false;
}

static void add_group(struct arena *arena, struct grouping *grouping, const struct candidate *first,
                      const struct candidate *end)
{
    struct group *group = &grouping->groups[grouping->count];
    struct party *party = &grouping->parties[grouping->count++];
    const struct service_status **statuses;
    ARENA_ARRAY(arena, statuses, (size_t)(end - first));
    ARENA_ARRAY(arena, party->members, (size_t)(end - first));
    for (const struct candidate *member = first; member < end; member++) {
        if (!member->named && is_superseded(member->dossier, first, member, end))
            continue;
        member->dossier->status->group = group;
        statuses[party->count] = member->dossier->status;
        party->members[party->count++] = member->dossier;
    }
    *group = (struct group){first->name, statuses, party->count};
}

struct grouping groups_form(struct arena *arena, struct dossier *dossiers, size_t count)
{
    struct candidate *candidates;
    ARENA_ARRAY(arena, candidates, count);
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        struct dossier *dossier = &dossiers[i];
        const char *named = dossier->service->spec.group;
        const char *name = named ? named : rendezvous_name(dossier);
        if (name && dossier->status->counts)
            candidates[found++] = (struct candidate){name, named != NULL, dossier};
    }
    qsort(candidates, found, sizeof *candidates, compare_candidates);
    struct grouping grouping = {0};
    ARENA_ARRAY(arena, grouping.groups, found);
    ARENA_ARRAY(arena, grouping.parties, found);
    for (size_t first = 0, end = 0; first < found; first = end) {
        while (end < found && compare_groups(&candidates[first], &candidates[end]) == 0)
            end++;
        add_group(arena, &grouping, &candidates[first], &candidates[end]);
    }
    return grouping;
}
