#include "core/judge/group/group_analysis.h"

#include "core/base/format.h"
#include "core/judge/group/drift.h"
#include "core/judge/service/life.h"
#include "core/judge/service/readiness.h"
#include "core/judge/verdict.h"

enum { RANKS_NAMED_MAX = 4 };

void group_rule(struct group_analysis *group_analysis, enum state state,
                struct service_analysis *subject, const char *sentence, const char *sequel)
{
    struct arena *arena = group_analysis->arena;
    struct verdict *verdict = group_analysis->verdict;
    verdict->state = state;
    verdict->subject = subject->status;
    verdict->trouble |= state_is_problem(state);
    verdict->text = arena_join(
        arena,
        verdict_sentence(arena, arena_join(arena, group_analysis->group->name, ": ", sentence)),
        " ", sequel);
}

void group_blame(struct group_analysis *group_analysis, struct member_set culprits)
{
    verdict_blame(group_analysis->verdict, culprits);
}

static bool serves(const struct service_analysis *member)
{
    return member->status->state == STATE_READY || member->status->state == STATE_UNHEALTHY;
}

const char *group_hold_up(struct group_analysis *group_analysis, struct member_set others,
                          struct member_set awaited, const char *why, bool dead)
{
    struct arena *arena = group_analysis->arena;
    const char *reason = arena_join(
        arena, arena_join(arena, "waits for", " ", members_names(awaited)), ", which ", why);
    struct member_set waiting = members_with_room(others);
    for (size_t i = 0; i < others.count; i++) {
        struct service_analysis *member = others.members[i];
        if (dead)
            member->status->eta_ms = UNKNOWN;
        bool idle = member->starting && (!member->moving || member->ranks_up);
        if (!idle && !(dead && group_analysis->coupled && member->status->state == STATE_READY))
            continue;
        analysis_conclude(member, STATE_WAITING, reason);
        member->status->quiet = false;
        member->status->pace = NULL;
        waiting.members[waiting.count++] = member;
    }
    if (!waiting.count)
        return NULL;
    return arena_printf(arena, "%s %s for %s.", members_names(waiting),
                        members_says(waiting, "waits", "wait"),
                        members_says(awaited, "it", "them"));
}

const char *group_make_wait(struct group_analysis *group_analysis, struct member_set awaited,
                            const char *why, bool dead)
{
    return group_hold_up(group_analysis, members_without(group_analysis->all, awaited), awaited,
                         why, dead);
}

static const char *find_unwatched(const struct group_analysis *group_analysis, int64_t node_count)
{
    struct member_set all = group_analysis->all;
    int64_t missing = node_count - (int64_t)all.count;
    if (missing <= 0)
        return !group_analysis->head && all.members[0]->summary->headless ? "its head" : NULL;
    const char *ranks = NULL;
    int64_t found = 0;
    size_t next = 0;
    for (int64_t rank = 0; rank < node_count && found <= RANKS_NAMED_MAX; rank++) {
        while (next < all.count && all.members[next]->status->node_rank < rank)
            next++;
        if (next < all.count && all.members[next]->status->node_rank == rank)
            continue;
        found++;
        ranks = arena_join(group_analysis->arena, ranks, found == missing ? " and " : ", ",
                           arena_printf(group_analysis->arena, "%d", (int)rank));
    }
    if (found != missing || found > RANKS_NAMED_MAX)
        return arena_printf(group_analysis->arena, "%d of its %d nodes", (int)missing,
                            (int)node_count);
    return arena_printf(group_analysis->arena, "node rank%s %s", format_plural(missing), ranks);
}

static void find_shape(struct group_analysis *group_analysis)
{
    int64_t node_count = 0, known = 0;
    for (size_t i = 0; i < group_analysis->all.count; i++) {
        struct service_analysis *member = group_analysis->all.members[i];
        node_count = later_of(node_count, member->status->node_count);
        group_analysis->coupled |= readiness_is_worker(member);
        known += member->status->state != STATE_RUNNING;
        bool leads = !readiness_is_worker(member) && member->summary->engine;
        if (leads && (!group_analysis->head || (member->status->node_rank == 0 &&
                                                group_analysis->head->status->node_rank != 0)))
            group_analysis->head = member;
    }
    group_analysis->coupled |= node_count > 1;
    group_analysis->has_vacancy = known < node_count;
    group_analysis->unwatched = find_unwatched(group_analysis, node_count);
}

/* A worker serves when its head does, whether its own log is ahead of that or never gets there. */
static void follow_head(const struct service_analysis *head, struct service_analysis *worker)
{
    bool mute =
        worker->summary->headless || worker->run->has_gap || worker->status->phase == PHASE_LAUNCH;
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

/* Behind a wrapper script, a node shows no engine until its imports are over. Any other member
 * that shows none may still do the work that the rest wait for. */
static void admit_nameless(const struct group_analysis *group_analysis)
{
    struct member_set nameless = members_in_state(group_analysis->all, STATE_RUNNING);
    for (size_t i = 0; i < nameless.count; i++) {
        if (group_analysis->has_vacancy) {
            nameless.members[i]->status->phase = PHASE_LAUNCH;
            life_assess(nameless.members[i]);
        } else {
            life_measure(nameless.members[i]);
        }
    }
}

static bool is_broken(const struct service_analysis *member)
{
    if (!member->starting)
        return member->status->state == STATE_UNHEALTHY &&
               (member->gpu_dead || life_is_frozen(member));
    struct motion unblocked = {member->vitals->blocked_ms, UNKNOWN};
    return member->gpu_dead ||
           (life_is_frozen(member) && life_is_overdue(member, member->motion)) ||
           (life_is_blocked(member) &&
            life_is_overdue(member, motion_merge(member->motion, unblocked)));
}

static void rule_on(struct group_analysis *group_analysis, struct member_set set,
                    const char *sequel)
{
    struct service_analysis *first = set.members[0];
    const char *sentence = arena_join(group_analysis->arena, members_names(members_of(first)), " ",
                                      verdict_predicate(first));
    if (set.count > 1)
        sentence = arena_printf(group_analysis->arena, "%s; so %s %s", sentence,
                                set.count == 2 ? "is" : "are",
                                members_names((struct member_set){set.members + 1, set.count - 1}));
    group_rule(group_analysis, first->status->state, first, sentence, sequel);
}

/* A lost GPU or a suspended process is the trouble, wherever the others have got to. */
static bool hear_broken(struct group_analysis *group_analysis)
{
    struct member_set broken = members_where(group_analysis->all, is_broken);
    if (!broken.count || (broken.count == group_analysis->all.count && broken.count > 1))
        return false;
    for (size_t i = 0; i < broken.count; i++) {
        struct service_analysis *member = broken.members[i];
        if (member->starting && life_is_overdue(member, member->motion))
            life_conclude_stuck(member);
    }
    const char *why = broken.members[0]->gpu_dead ? "has a GPU fault" : "is stuck";
    rule_on(group_analysis, broken,
            group_make_wait(group_analysis, broken, broken.count == 1 ? why : NULL, true));
    group_blame(group_analysis, broken);
    return true;
}

static bool is_leaving(const struct service_analysis *member)
{
    return member->status->state == STATE_STOPPING || member->ending;
}

static bool is_handled(const struct service_analysis *member)
{
    const struct action_record *action = &member->service->action;
    return is_known(action->at_ms) && action->stage == ACTION_RUNNING;
}

static bool is_absent(const struct service_analysis *member)
{
    return member->status->state == STATE_STOPPED || member->status->state == STATE_UNKNOWN ||
           is_leaving(member);
}

/* Members are stopped and started seconds apart, and links come up one by one. */
static bool is_missed(const struct service_analysis *member)
{
    if (member->status->state == STATE_UNKNOWN)
        return member->status->settled;
    int64_t ended_ms = later_of(member->run->unit.ended_ms, member->vitals->end_seen_ms);
    return member->status->state == STATE_STOPPED && !is_handled(member) &&
           !analysis_is_recent(member, ended_ms, life_quiet_after(member));
}

static const char *describe_absence(struct member_set absent)
{
    const struct service_analysis *first = absent.members[0];
    if (first->status->state != STATE_UNKNOWN)
        return is_leaving(first) ? members_says(absent, "is stopping", "are stopping")
                                 : members_says(absent, "is stopped", "are stopped");
    if (!first->status->settled)
        return members_says(absent, "has not answered yet", "have not answered yet");
    if (!first->host_status->current)
        return members_says(absent, "is unreachable", "are unreachable");
    return "cannot be read";
}

static bool hear_absence(struct group_analysis *group_analysis)
{
    struct member_set absent = members_where(group_analysis->all, is_absent);
    if (!absent.count)
        return false;
    struct member_set missed = members_where(absent, is_missed);
    struct member_set leaving = members_where(absent, is_leaving);
    struct member_set named = leaving.count ? leaving : missed.count ? missed : absent;
    if (!leaving.count)
        named = members_in_state(named, named.members[0]->status->state);
    struct service_analysis *first = named.members[0];
    enum state state = leaving.count ? STATE_STOPPING : first->status->state;
    bool certain = !leaving.count && missed.count;
    const char *what = describe_absence(named);
    const char *sentence = arena_join(group_analysis->arena, members_names(named), " ", what);
    if (state == STATE_UNKNOWN && certain)
        sentence = arena_join(group_analysis->arena, sentence, ": ", first->status->reason);
    /* Out of our sight, it may be serving all the same. */
    const char *sequel =
        group_make_wait(group_analysis, named, what, certain && state == STATE_STOPPED);
    if (sequel && state != STATE_STOPPING)
        state = STATE_WAITING;
    else if (state == STATE_STOPPED && absent.count < group_analysis->all.count)
        state = members_without(group_analysis->all, absent).members[0]->status->state;
    group_rule(group_analysis, state, first, sentence, sequel);
    group_analysis->verdict->trouble = certain && (sequel || first->status->state == STATE_UNKNOWN);
    if (certain && sequel)
        group_blame(group_analysis, missed);
    return true;
}

static void hear_serving(struct group_analysis *group_analysis)
{
    struct member_set all = group_analysis->all;
    struct member_set ill = members_in_state(all, STATE_UNHEALTHY);
    struct member_set ready = members_in_state(all, STATE_READY);
    if (ill.count) {
        rule_on(group_analysis, ill, NULL);
        if (!group_analysis->coupled && ill.count < all.count)
            group_blame(group_analysis, ill);
    } else if (ready.count < all.count) {
        rule_on(group_analysis, members_without(all, ready), NULL);
    } else {
        const char *sentence =
            all.count == 1
                ? arena_join(group_analysis->arena, members_names(all), " ", "is ready")
                : arena_join(group_analysis->arena, members_everyone(all), " ", "are ready");
        group_rule(group_analysis, STATE_READY,
                   group_analysis->head ? group_analysis->head : all.members[0], sentence, NULL);
    }
}

static void mention_drift(struct group_analysis *group_analysis)
{
    struct member_set drifted = members_where(group_analysis->all, drift_was_found);
    struct verdict *verdict = group_analysis->verdict;
    if (!drifted.count || group_analysis->drift_told)
        return;
    if (!verdict->trouble)
        verdict->subject = drifted.members[0]->status;
    verdict->trouble = true;
    verdict->text = arena_printf(
        group_analysis->arena, "%s %s %s from the rest: %s.", verdict->text, members_names(drifted),
        members_says(drifted, "differs", "differ"), drifted.members[0]->drift.text);
}

void group_hold(struct group_analysis *group_analysis)
{
    *group_analysis->verdict = (struct verdict){.group = group_analysis->group};
    find_shape(group_analysis);
    for (size_t i = 0; group_analysis->head && i < group_analysis->all.count; i++)
        if (readiness_is_worker(group_analysis->all.members[i]) ||
            group_analysis->all.members[i]->status->state == STATE_RUNNING)
            follow_head(group_analysis->head, group_analysis->all.members[i]);
    admit_nameless(group_analysis);
    drift_find(group_analysis->all);
    if (!group_failure(group_analysis) && !hear_broken(group_analysis) &&
        !hear_absence(group_analysis) && !group_split(group_analysis) &&
        !group_start(group_analysis))
        hear_serving(group_analysis);
    mention_drift(group_analysis);
    if (group_analysis->verdict->state != STATE_READY || group_analysis->verdict->trouble)
        verdict_add_evidence(group_analysis->verdict, group_analysis->all);
}
