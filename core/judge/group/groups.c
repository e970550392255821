#include "core/judge/group/group_analysis.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/judge/group/ray.h"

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

/* A head comes before a headless node that begins with the same rank. */
static uint64_t data_parallel_order(const struct service_analysis *analysis)
{
    struct rank_range ranks = analysis->memo->ranks;
    return (ranks.data_parallel ? 2 * (uint64_t)ranks.first : 0) + analysis->summary->headless;
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int order = compare_groups(a, b);
    /* As unsigned, an unknown rank sorts last. */
    uint64_t a_rank = (uint64_t)a->analysis->status->node_rank;
    uint64_t b_rank = (uint64_t)b->analysis->status->node_rank;
    if (a_rank == b_rank) {
        a_rank = data_parallel_order(a->analysis);
        b_rank = data_parallel_order(b->analysis);
    }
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
            data_parallel_order(rival) == data_parallel_order(analysis) &&
            (!is_over(rival) || rival->run->started_ms > analysis->run->started_ms))
            return true;
    }
    return false;
}

/* The earliest start among the members that count, or INT64_MAX if none does. */
static int64_t first_start(const struct candidate *member, const struct candidate *end)
{
    int64_t first_ms = INT64_MAX;
    for (; member < end; member++)
        if (member->analysis->status->counts && member->analysis->run->started_ms < first_ms)
            first_ms = member->analysis->run->started_ms;
    return first_ms;
}

/* A discovered service that is stopped is hidden, unless peers that it ran with still need it. */
static bool belongs(const struct service_analysis *analysis, int64_t first_start_ms)
{
    return analysis->status->counts || (analysis->status->state == STATE_STOPPED &&
                                        ending_began_at(analysis->run) >= first_start_ms);
}

static const char *title_of(const struct service_analysis *head)
{
    const char *model = head->memo->served_model, *place = head->host->name;
    if (head->run->unit.is_saved)
        return place;
    if (head->host->service_count > 1)
        place = arena_join(head->arena, place, "-", head->service->spec.name);
    return arena_join(head->arena, model ? settings_short_model_name(head->arena, model) : "group",
                      "-on-", place);
}

static void add_group(struct arena *arena, struct grouping *grouping, const struct candidate *first,
                      const struct candidate *end)
{
    struct group *group = &grouping->groups[grouping->count];
    struct service_analysis **members;
    size_t count = 0;
    const struct service_status **statuses;
    int64_t first_start_ms = first_start(first, end);
    ARENA_ARRAY(arena, statuses, (size_t)(end - first));
    grouping->members[grouping->count] = ARENA_ARRAY(arena, members, (size_t)(end - first));
    for (const struct candidate *member = first; member < end; member++) {
        if (!belongs(member->analysis, first_start_ms) ||
            (!member->named && is_superseded(member->analysis, first, member, end)))
            continue;
        member->analysis->status->counts = true;
        member->analysis->status->group = group;
        member->analysis->member_index = count;
        statuses[count] = member->analysis->status;
        members[count++] = member->analysis;
    }
    *group = (struct group){
        first->name, first->named || !count ? first->name : title_of(members[0]), statuses, count};
    grouping->count += count > 0;
}

/* The end of the run of sorted candidates that share the first one's group. */
static struct candidate *group_end(struct candidate *first, struct candidate *end)
{
    struct candidate *next = first;
    while (next < end && compare_groups(first, next) == 0)
        next++;
    return next;
}

static const char *model_of(const struct service_analysis *analysis)
{
    const struct setting *fact = summary_fact(analysis->summary, "model");
    return fact ? fact->value : NULL;
}

/* Whether a group has a head, and room for this worker's ranks of the same model. Once either has
 * met its peers, only an address that leads to the head ties them together. */
static bool has_room_for(const struct candidate *first, const struct candidate *end,
                         const struct service_analysis *worker)
{
    const struct service_analysis *head = first->analysis;
    struct rank_range wanted = worker->memo->ranks;
    if (first->named || readiness_is_worker(head) || !head->status->counts ||
        head->memo->ranks.total != wanted.total ||
        head->memo->ranks.data_parallel != wanted.data_parallel ||
        !text_equal(model_of(head), model_of(worker)) ||
        ending_began_at(head->run) < worker->run->started_ms ||
        ending_began_at(worker->run) < head->run->started_ms)
        return false;
    for (const struct candidate *member = first; member < end; member++) {
        struct rank_range taken = member->analysis->memo->ranks;
        if (member->analysis->status->counts && ranks_overlap(taken, wanted))
            return false;
    }
    return group_dials_head(worker, head) ||
           (!is_known(analysis_joined_at(head)) && !is_known(analysis_joined_at(worker)));
}

/* Workers whose address has no head are moved to the one group that lacks them, if there is one. */
static void adopt_stray_workers(struct candidate *candidates, struct candidate *end)
{
    const char **homes = mem_alloc((size_t)(end - candidates) + 1, sizeof *homes);
    for (struct candidate *stray = candidates; stray < end; stray = group_end(stray, end)) {
        const struct service_analysis *worker = stray->analysis;
        if (stray->named || !readiness_is_worker(worker) || !worker->memo->ranks.total ||
            !worker->status->counts)
            continue;
        size_t fits = 0;
        for (struct candidate *first = candidates, *next; first < end && fits < 2; first = next) {
            next = group_end(first, end);
            if (has_room_for(first, next, worker))
                homes[stray - candidates] = fits++ ? NULL : first->name;
        }
    }
    for (struct candidate *first = candidates, *next; first < end; first = next) {
        next = group_end(first, end);
        for (const char *home = homes[first - candidates]; home && first < next; first++)
            first->name = home;
    }
    free(homes);
}

static bool has_arguments(const struct service_analysis *analysis)
{
    const struct run *previous = analysis->service->previous_run;
    return analysis->summary->arg_count || analysis->memo->served_model ||
           (previous && previous->summary->arg_count);
}

/* It is known to run a server of its own: on its host alone, or as the head of a rendezvous. */
static bool leads_a_replica(const struct service_analysis *analysis, const char *rendezvous)
{
    if (!analysis->summary->engine || !has_arguments(analysis) || readiness_is_worker(analysis))
        return false;
    int64_t gpus = (int64_t)analysis->host->gpu_count;
    return rendezvous ? analysis->status->node_rank <= 0
                      : !gpus || analysis->memo->local_ranks <= gpus;
}

static const char *found_name(struct service_analysis *analysis)
{
    struct service_analysis *leader = analysis->ray_server ? analysis->ray_server : analysis;
    const char *name = rendezvous_name(leader);
    /* The end of a log does not say whose peer it is, so those of one role go together. */
    if (analysis->run->unit.is_saved && !has_arguments(analysis) &&
        analysis->status->role != ROLE_ROUTER)
        return role_names[analysis->status->role];
    return name ? name : leader->ray_cluster;
}

/* Whether the members of a named group are several servers. In doubt they are one, as named: a
 * member with a wrong rank or address must be judged with the peers that it was meant to join. */
static bool holds_several_replicas(const struct candidate *first, const struct candidate *end)
{
    const char *first_rendezvous = NULL;
    size_t heads = 0, serving_alone = 0, dependents = 0;
    int64_t node_count = 0;
    enum role role = ROLE_NONE;
    for (const struct candidate *member = first; member < end; member++) {
        struct service_analysis *analysis = member->analysis;
        const struct service_status *status = analysis->status;
        if (status->role == ROLE_ROUTER || (role && status->role && status->role != role))
            return end - first > 1;
        role = status->role ? status->role : role;
        const char *rendezvous = found_name(analysis);
        node_count = later_of(node_count, status->node_count);
        if (!leads_a_replica(analysis, rendezvous)) {
            dependents += rendezvous || status->state == STATE_RUNNING;
        } else if (!rendezvous || !text_equal(rendezvous, first_rendezvous)) {
            heads++;
            serving_alone += !rendezvous && is_known(analysis->ready_ms);
            first_rendezvous = first_rendezvous ? first_rendezvous : rendezvous;
        }
    }
    return end - first > later_of(node_count, 1) && (heads > 1 || (serving_alone && !dependents));
}

/* The members of such a group are grouped as if it had no name. Gives the number that remain. */
static size_t tell_replicas_apart(struct candidate *candidates, struct candidate *end)
{
    struct candidate *kept = candidates;
    for (struct candidate *first = candidates, *next; first < end; first = next) {
        next = group_end(first, end);
        bool several = first->named && holds_several_replicas(first, next);
        for (; first < next; first++) {
            first->analysis->is_told_apart = several;
            *kept = several
                        ? (struct candidate){found_name(first->analysis), false, first->analysis}
                        : *first;
            kept += kept->name != NULL;
        }
    }
    return (size_t)(kept - candidates);
}

struct grouping groups_form(struct arena *arena, struct service_analysis *analyses, size_t count)
{
    struct candidate *candidates;
    ARENA_ARRAY(arena, candidates, count);
    size_t found = 0;
    ray_tie_nodes(analyses, count);
    for (size_t i = 0; i < count; i++) {
        struct service_analysis *analysis = &analyses[i];
        struct service_analysis *leader = analysis->ray_server ? analysis->ray_server : analysis;
        const char *named = analysis->service->spec.group;
        named = named ? named : leader->service->spec.group;
        if (analysis->run->unit.is_saved && count > 1)
            named = SAVED_GROUP_NAME;
        const char *name = named ? named : found_name(analysis);
        if (name && (named || !analysis->run->unit.is_saved) &&
            (analysis->status->counts || analysis->run->id))
            candidates[found++] = (struct candidate){name, named != NULL, analysis};
    }
    qsort(candidates, found, sizeof *candidates, compare_candidates);
    found = tell_replicas_apart(candidates, candidates + found);
    qsort(candidates, found, sizeof *candidates, compare_candidates);
    adopt_stray_workers(candidates, candidates + found);
    qsort(candidates, found, sizeof *candidates, compare_candidates);
    struct grouping grouping = {0};
    ARENA_ARRAY(arena, grouping.groups, found);
    ARENA_ARRAY(arena, grouping.members, found);
    for (struct candidate *first = candidates, *next; first < candidates + found; first = next) {
        next = group_end(first, candidates + found);
        add_group(arena, &grouping, first, next);
    }
    return grouping;
}
