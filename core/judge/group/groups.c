#include "core/judge/group/group_analysis.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"

struct candidate {
    const char *name;
    bool named; /* By the fleet file, not by an address. */
    struct service_analysis *analysis;
};

static bool is_local_address(const char *address)
{
    return text_starts_with(address, "127.0.") || text_starts_with(address, "localhost:") ||
           text_starts_with(address, "0.0.0.0:") || text_starts_with(address, "[::");
}

static const char *rendezvous_name(struct service_analysis *analysis)
{
    const struct run *previous = analysis->service->previous_run;
    const char *address = analysis->memo->rendezvous;
    struct service_status *status = analysis->status;
    /* Behind a wrapper script, a new run names its peers only with its first lines. */
    if (!address && previous && !analysis->summary->arg_count) {
        const struct setting *fact = summary_fact(previous->summary, "rendezvous");
        address = fact ? fact->value : NULL;
        status->node_rank = summary_fact_int(previous->summary, "node_rank");
        status->node_count = summary_fact_int(previous->summary, "nnodes");
    }
    if (!analysis->summary->headless &&
        (status->node_count == 1 || (!address && status->node_count < 2)))
        return NULL;
    if (!address)
        return arena_join(analysis->arena, analysis->host->name, "/", analysis->service->spec.name);
    return is_local_address(address)
               ? arena_join(analysis->arena, analysis->host->name, "/", address)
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
    uint64_t a_rank = (uint64_t)a->analysis->status->node_rank;
    uint64_t b_rank = (uint64_t)b->analysis->status->node_rank;
    if (order || a_rank != b_rank)
        return order ? order : a_rank < b_rank ? -1 : 1;
    return (a->analysis > b->analysis) - (a->analysis < b->analysis);
}

static bool is_over(const struct service_analysis *analysis)
{
    enum unit_activity activity = analysis->run->unit.activity;
    return activity == UNIT_INACTIVE || activity == UNIT_FAILED || activity == UNIT_VANISHED;
}

/* An older deployment may have used the same address, and left its units on the same hosts. */
static bool is_superseded(const struct service_analysis *analysis, const struct candidate *first,
                          const struct candidate *member, const struct candidate *end)
{
    const size_t reach = analysis->host->service_count;
    const struct candidate *other = (size_t)(member - first) > reach ? member - reach : first;
    for (; is_over(analysis) && other < end && other <= member + reach; other++) {
        const struct service_analysis *rival = other->analysis;
        if (rival->host == analysis->host &&
            rival->status->node_rank == analysis->status->node_rank &&
            (!is_over(rival) || rival->run->started_ms > analysis->run->started_ms))
            return true;
    }
    return false;
}

static void add_group(struct arena *arena, struct grouping *grouping, const struct candidate *first,
                      const struct candidate *end)
{
    struct group *group = &grouping->groups[grouping->count];
    struct service_analysis **members;
    size_t count = 0;
    const struct service_status **statuses;
    ARENA_ARRAY(arena, statuses, (size_t)(end - first));
    grouping->members[grouping->count++] = ARENA_ARRAY(arena, members, (size_t)(end - first));
    for (const struct candidate *member = first; member < end; member++) {
        if (!member->named && is_superseded(member->analysis, first, member, end))
            continue;
        member->analysis->status->group = group;
        member->analysis->member_index = count;
        statuses[count] = member->analysis->status;
        members[count++] = member->analysis;
    }
    *group = (struct group){first->name, statuses, count};
}

struct grouping groups_form(struct arena *arena, struct service_analysis *analyses, size_t count)
{
    struct candidate *candidates;
    ARENA_ARRAY(arena, candidates, count);
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        struct service_analysis *analysis = &analyses[i];
        const char *named = analysis->service->spec.group;
        const char *name = named ? named : rendezvous_name(analysis);
        if (name && analysis->status->counts)
            candidates[found++] = (struct candidate){name, named != NULL, analysis};
    }
    qsort(candidates, found, sizeof *candidates, compare_candidates);
    struct grouping grouping = {0};
    ARENA_ARRAY(arena, grouping.groups, found);
    ARENA_ARRAY(arena, grouping.members, found);
    for (size_t first = 0, end = 0; first < found; first = end) {
        while (end < found && compare_groups(&candidates[first], &candidates[end]) == 0)
            end++;
        add_group(arena, &grouping, &candidates[first], &candidates[end]);
    }
    return grouping;
}
