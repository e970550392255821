#include "core/judge/group/group_analysis.h"

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/judge/group/ray.h"

enum { RANKS_NAMED_MAX = 4, TOGETHER_MS = 5 * SECOND_MS };

static const struct {
    group_rule *apply;
    bool independent; /* It finds a trouble of a member's own, so it also runs after a match. */
} rules[] = {
    {rule_rank_taken, false},          /* Two members claim one rank. */
    {rule_wrong_address, false},       /* A member dials another address than its group. */
    {rule_ray_rank_lost, false},       /* A server on Ray has lost a rank. */
    {rule_failure, false},             /* A member has failed. */
    {rule_broken, true},               /* A member has lost a GPU, or is suspended. */
    {rule_stuck_before_failure, true}, /* A member was stuck before another failed. */
    {rule_held, false},                /* A scheduler holds a member back. */
    {rule_absence, false},             /* A member is stopped or unreachable. */
    {rule_ray_too_few_nodes, false},   /* Its Ray cluster is too small. */
    {rule_split, false},               /* Only some members were restarted. */
    {rule_start, false},               /* Some members are starting. */
    {rule_serving, false},             /* This one always applies. */
};

void diagnose(struct diagnosis *result, enum state state, const struct service_analysis *subject,
              const char *sentence, const char *sequel)
{
    result->state = state;
    result->subject = subject;
    result->trouble = state_is_problem(state);
    result->sentence = sentence;
    result->sequel = sequel;
}

void diagnosis_blame(struct diagnosis *result, struct member_set culprits, const char *why)
{
    result->culprits = culprits;
    result->blocks = true;
    result->why = why;
}

struct service_analysis *diagnosis_revise(struct diagnosis *result,
                                          const struct service_analysis *member)
{
    struct service_analysis **copy = &result->revised[member->member_index];
    if (!*copy) {
        *ARENA_ARRAY(&result->scratch, *copy, 1) = *member;
        *ARENA_ARRAY(&result->scratch, (*copy)->status, 1) = *member->status;
    }
    return *copy;
}

static bool serves(const struct service_analysis *member)
{
    return member->status->state == STATE_READY || member->status->state == STATE_UNHEALTHY;
}

const char *diagnose_waiting(const struct group_analysis *group, struct diagnosis *result,
                             struct member_set others, struct member_set awaited, const char *why,
                             bool dead)
{
    struct arena *arena = group->arena;
    const char *reason = arena_join(
        arena, arena_join(arena, "waits for", " ", members_names(awaited)), ", which ", why);
    struct member_set waiting = members_with_room(others);
    for (size_t i = 0; i < others.count; i++) {
        const struct service_analysis *member = others.members[i];
        if (dead)
            diagnosis_revise(result, member)->status->eta_ms = UNKNOWN;
        bool idle = member->starting && (!member->moving || member->ranks_up);
        if (!idle && !(dead && group->coupled && member->status->state == STATE_READY))
            continue;
        struct service_analysis *revised = diagnosis_revise(result, member);
        analysis_conclude(revised, STATE_WAITING, reason);
        revised->status->quiet = false;
        revised->status->pace = NULL;
        waiting.members[waiting.count++] = member;
    }
    if (!waiting.count)
        return NULL;
    return arena_printf(arena, "%s %s for %s.", members_names(waiting),
                        members_says(waiting, "waits", "wait"),
                        members_says(awaited, "it", "them"));
}

/* The data-parallel ranks that no member takes, if every member's are known. */
static const char *find_missing_ranks(const struct group_analysis *group)
{
    int64_t next = 0, total = group->all.members[0]->memo->ranks.total, end = total;
    for (size_t i = 0; i < group->all.count; i++) {
        struct rank_range ranks = group->all.members[i]->memo->ranks;
        if (!ranks.data_parallel)
            return NULL;
        if (ranks.first <= next)
            next = later_of(next, ranks.first + ranks.count);
        else if (ranks.first < end)
            end = ranks.first;
    }
    if (next >= end)
        return NULL;
    if (next + 1 == end)
        return arena_printf(group->arena, "data-parallel rank %d", (int)next);
    return arena_printf(group->arena, "data-parallel ranks %d to %d", (int)next, (int)end - 1);
}

static const char *find_unwatched(const struct group_analysis *group, int64_t node_count)
{
    struct member_set all = group->all;
    int64_t missing = node_count - (int64_t)all.count;
    if (missing <= 0)
        return !group->head && all.members[0]->summary->headless ? "its head"
                                                                 : find_missing_ranks(group);
    const char *ranks = NULL;
    int64_t found = 0;
    size_t next = 0;
    for (int64_t rank = 0; rank < node_count && found <= RANKS_NAMED_MAX; rank++) {
        while (next < all.count && all.members[next]->status->node_rank < rank)
            next++;
        if (next < all.count && all.members[next]->status->node_rank == rank)
            continue;
        found++;
        ranks = arena_join(group->arena, ranks, found == missing ? " and " : ", ",
                           arena_printf(group->arena, "%d", (int)rank));
    }
    if (found != missing || found > RANKS_NAMED_MAX)
        return arena_printf(group->arena, "%d of its %d nodes", (int)missing, (int)node_count);
    return arena_printf(group->arena, "node rank%s %s", format_plural(missing), ranks);
}

static void find_shape(struct group_analysis *group)
{
    int64_t node_count = 0, known = 0;
    for (size_t i = 0; i < group->all.count; i++) {
        const struct service_analysis *member = group->all.members[i];
        node_count = later_of(node_count, member->status->node_count);
        group->coupled |= readiness_is_worker(member);
        known += member->status->state != STATE_RUNNING;
        bool leads = !readiness_is_worker(member) && member->summary->engine;
        if (leads && (!group->head ||
                      (member->status->node_rank == 0 && group->head->status->node_rank != 0)))
            group->head = member;
    }
    group->coupled |= node_count > 1;
    group->has_vacancy = known < node_count;
    group->unwatched = find_unwatched(group, node_count);
}

/* A worker serves when its head does, whether its own log is ahead of that or never gets there. */
static void follow_head(const struct service_analysis *head, struct service_analysis *worker)
{
    bool mute =
        worker->summary->headless || worker->run->has_gap ||
        worker->status->phase == PHASE_LAUNCH ||
        scheduled_is_placed(worker); /* Its last lines may have gone to a file that it shares. */
    bool same_start = !is_known(head->ready_ms) || worker->run->started_ms <= head->ready_ms;
    /* One that shows no engine at all is a Ray worker, which logs on its head. */
    bool pending = worker->status->state == STATE_RUNNING || (worker->starting && mute);
    if (serves(head) && pending && same_start) {
        readiness_accept(worker, head->ready_ms);
    } else if (!serves(head) && head->status->state != STATE_UNKNOWN &&
               worker->status->state == STATE_READY &&
               (head->starting || !is_known(head->ready_ms))) {
        life_assess(worker);
        worker->ranks_up = true;
        analysis_conclude(worker, STATE_WAITING, "its ranks are up; waits for its head");
    }
}

/* Whether a peer's run went on after that moment, or ended only because it lost a peer. */
static bool outlived(const struct run *run, int64_t ended_ms)
{
    if (!run || !run->id || run->started_ms > ended_ms)
        return false;
    bool lost_peer =
        run->summary->outcome == OUTCOME_FAILED && failure_is_secondhand(run->summary->cause);
    return ending_began_at(run) > ended_ms + (lost_peer ? -TOGETHER_MS : TOGETHER_MS);
}

static bool left_its_group(const struct group_analysis *group,
                           const struct service_analysis *member)
{
    if (member->status->state != STATE_STOPPED || !group->coupled || !ending_was_unasked(member))
        return false;
    int64_t ended_ms = ending_began_at(member->run);
    for (size_t i = 0; is_known(ended_ms) && i < group->all.count; i++) {
        const struct service *peer = group->all.members[i]->service;
        if (peer != member->service &&
            (outlived(peer->run, ended_ms) || outlived(peer->previous_run, ended_ms)))
            return true;
    }
    return false;
}

static void assess_member(const struct group_analysis *group, struct service_analysis *member)
{
    if (left_its_group(group, member)) {
        ending_fail_unasked(member);
        /* A headless node's log never says that it serves. */
        int64_t ready_ms = group->head ? group->head->ready_ms : UNKNOWN;
        if (is_known(ready_ms) && ready_ms < ending_began_at(member->run))
            member->status->phase = PHASE_SERVING;
    }
    if (group->head && (readiness_is_worker(member) || member->status->state == STATE_RUNNING))
        follow_head(group->head, member);
    /* Behind a wrapper script, a node shows no engine until its imports are over. Any other member
     * that shows none may still do the work that the rest wait for. */
    if (member->status->state == STATE_RUNNING && member->ray_server) {
        ray_assess_node(member);
    } else if (member->status->state == STATE_RUNNING && group->has_vacancy) {
        member->status->phase = PHASE_LAUNCH;
        life_assess(member);
    } else if (member->status->state == STATE_RUNNING) {
        life_measure(member);
    }
}

static void adopt_revisions(struct diagnosis *result, struct service_analysis **members,
                            size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct service_status *status = members[i]->status;
        if (!result->revised[i])
            continue;
        *status = *result->revised[i]->status;
        *members[i] = *result->revised[i];
        members[i]->status = status;
        result->revised[i] = NULL;
    }
    arena_free(&result->scratch);
}

/* The first rule that applies gives the state and the subject. Later ones add their culprits. */
static struct diagnosis apply_rules(struct group_analysis *group, struct service_analysis **members)
{
    struct arena *arena = group->arena;
    struct diagnosis whole = {0};
    ARENA_ARRAY(arena, whole.revised, group->all.count);
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        struct diagnosis result = {.revised = whole.revised};
        if ((whole.subject && !rules[i].independent) || !rules[i].apply(group, &result))
            continue;
        if (!whole.subject)
            diagnose(&whole, result.state, members[result.subject->member_index], NULL, NULL);
        whole.trouble = result.trouble || whole.sentence;
        whole.why = whole.sentence ? NULL : result.why;
        whole.blocks |= result.blocks;
        whole.mentions_drift |= result.mentions_drift;
        whole.sentence = arena_join(
            arena, whole.sentence, " ",
            arena_join(arena, verdict_sentence(arena, result.sentence), " ", result.sequel));
        group->unblamed = members_without(group->unblamed, result.culprits);
        adopt_revisions(&result, members, group->all.count);
        if (result.explains_all)
            break;
    }
    whole.culprits = members_without(group->all, group->unblamed);
    if (whole.blocks)
        whole.sequel =
            diagnose_waiting(group, &whole, group->unblamed, whole.culprits, whole.why, true);
    adopt_revisions(&whole, members, group->all.count);
    return whole;
}

static void mention_drift(const struct group_analysis *group, struct verdict *verdict)
{
    struct member_set drifted = members_where(group->all, drift_was_found);
    if (!drifted.count)
        return;
    if (drifted.count == group->all.count && drifted.count == 2) {
        verdict->text = arena_printf(group->arena, "%s The two differ: %s.", verdict->text,
                                     drifted.members[0]->drift.text);
        return;
    }
    if (!verdict->trouble)
        verdict->subject = drifted.members[0]->status;
    verdict->trouble = true;
    verdict->text = arena_printf(group->arena, "%s %s %s from the rest: %s.", verdict->text,
                                 members_names(drifted), members_says(drifted, "differs", "differ"),
                                 drifted.members[0]->drift.text);
}

/* Each host times its own weights, so clocks that differ do not matter. */
static void find_straggler(struct service_analysis **members, size_t count)
{
    struct service_analysis *slowest = members[0];
    int64_t slowest_ms = UNKNOWN, next_ms = UNKNOWN;
    for (size_t i = 0; i < count; i++) {
        int64_t own_ms = start_costs_time_in(members[i], PHASE_WEIGHTS);
        if (!is_known(own_ms))
            return;
        next_ms = later_of(next_ms, own_ms < slowest_ms ? own_ms : slowest_ms);
        slowest = own_ms > slowest_ms ? members[i] : slowest;
        slowest_ms = later_of(slowest_ms, own_ms);
    }
    bool peers_got_through = true;
    for (size_t i = 0; i < count; i++)
        peers_got_through &= members[i] == slowest || members[i]->status->phase > PHASE_WEIGHTS ||
                             members[i]->status->phase_done;
    if (count > 1 && peers_got_through && slowest_ms > next_ms + next_ms / 4)
        slowest->late_ms = slowest_ms - next_ms;
}

struct verdict group_judge(const struct group *named, struct service_analysis **members)
{
    struct arena *arena = members[0]->arena;
    struct member_set all = {(const struct service_analysis **)members, named->member_count};
    struct group_analysis group = {.arena = arena, .all = all, .unblamed = all};
    find_shape(&group);
    for (size_t i = 0; i < all.count; i++)
        assess_member(&group, members[i]);
    drift_find(members, all.count, group.coupled);

    struct diagnosis found = apply_rules(&group, members);
    struct verdict verdict = {.group = named,
                              .subject = found.subject->status,
                              .state = found.state,
                              .trouble = found.trouble};
    verdict.text =
        arena_join(arena, arena_join(arena, named->title, ": ", found.sentence), " ", found.sequel);
    verdict_blame(&verdict, found.culprits);
    if (!found.mentions_drift)
        mention_drift(&group, &verdict);
    if (verdict.state != STATE_FAILED)
        verdict.text = arena_join(arena, verdict.text, " ", describe_first_death(&group));
    if (verdict.state != STATE_READY || verdict.trouble)
        verdict_add_evidence(&verdict, all);

    if (group.coupled)
        find_straggler(members, all.count);
    for (size_t i = 0; i < all.count; i++)
        service_finish(members[i]);
    for (size_t i = 0; group.head && i < all.count; i++)
        if (readiness_is_worker(members[i]) && members[i]->status->state > STATE_STOPPED)
            settings_borrow_checks(members[i], group.head->status);
    return verdict;
}
