/* A group whose members run but are not all up: who is behind, and whether any is stuck. */
#include "core/judge/group/group_analysis.h"

#include "core/base/format.h"

static bool is_starting(const struct service_analysis *member)
{
    return member->starting;
}

static bool is_alive(const struct service_analysis *member)
{
    return member->moving || member->working;
}

static bool shows_its_place(const struct service_analysis *member)
{
    return member->summary->outcome != OUTCOME_NONE;
}

/* A host is only as far as its last rank, which the milestone does not count. */
static int position(const struct service_analysis *member)
{
    return 2 * member->summary->milestone - (member->summary->behind_count > 0);
}

/* Those that cannot be shown to be past the last one. A gap in a log may hide markers. */
static struct member_set find_rear(struct member_set starting)
{
    int last = INT32_MAX;
    for (size_t i = 0; i < starting.count; i++) {
        const struct service_analysis *member = starting.members[i];
        if (!member->run->has_gap && !member->ranks_up && position(member) < last)
            last = position(member);
    }
    struct member_set rear = members_with_room(starting);
    for (size_t i = 0; i < starting.count; i++)
        if (position(starting.members[i]) <= last)
            rear.members[rear.count++] = starting.members[i];
    return rear;
}

/* When the leader went past the place where the laggard is. Until then, the laggard may have been
 * waiting for it, and its stillness was no fault of its own. */
static int64_t overtaken_at(const struct service_analysis *laggard,
                            const struct service_analysis *leader)
{
    const struct summary *behind = laggard->summary, *ahead = leader->summary;
    size_t at = behind->span_count ? behind->span_count - 1 : 0;
    int64_t at_ms = UNKNOWN;
    if (at < ahead->span_count && ahead->spans[at].phase == laggard->status->phase) {
        if (!laggard->status->phase_done)
            at_ms = ahead->spans[at].done_ms;
        if (!is_known(at_ms) && at + 1 < ahead->span_count)
            at_ms = ahead->spans[at + 1].begin_ms;
    }
    return is_known(at_ms) ? at_ms : ahead->last_progress_ms;
}

static bool all_overdue(struct member_set set, struct motion motion)
{
    for (size_t i = 0; i < set.count; i++)
        if (!life_is_overdue(set.members[i], motion))
            return false;
    return true;
}

static void blame(const struct group_analysis *group, struct diagnosis *result,
                  struct member_set culprits, const char *why)
{
    struct arena *arena = group->arena;
    const struct service_analysis *first = diagnosis_revise(result, culprits.members[0]);
    for (size_t i = 0; i < culprits.count; i++) {
        struct service_analysis *member = diagnosis_revise(result, culprits.members[i]);
        life_conclude_stuck(member);
        member->status->reason = arena_join(arena, why, "; ", member->status->reason);
    }
    const char *sentence =
        culprits.count == 1
            ? arena_join(arena, members_names(culprits), " ", verdict_predicate(first))
            : arena_printf(arena, "%s are stuck in %s for %s", members_names(culprits),
                           life_phase_name(first), format_span(first->status->still_ms).text);
    diagnose(result, STATE_STUCK, first, arena_join(arena, sentence, "; ", why), NULL);
    diagnosis_blame(result, culprits, members_says(culprits, "is stuck", "are stuck"));
}

static void diagnose_unwatched(const struct group_analysis *group, struct diagnosis *result,
                               struct member_set still)
{
    struct arena *arena = group->arena;
    const char *reason = arena_printf(arena, "waits for %s, not watched here", group->unwatched);
    for (size_t i = 0; i < still.count; i++)
        analysis_conclude(diagnosis_revise(result, still.members[i]), STATE_WAITING, reason);
    diagnose(result, STATE_WAITING, still.members[0],
             arena_printf(arena, "%s %s in %s, probably for %s: missing, or not watched here",
                          members_names(still), members_says(still, "waits", "wait"),
                          life_phase_name(still.members[0]), group->unwatched),
             NULL);
    result->trouble = all_overdue(still, members_motion(still));
}

/* Where a rank has nothing to do but wait for the others. Data-parallel nodes meet in launch. */
static bool is_at_barrier(const struct service_analysis *member)
{
    return member->status->phase_done || member->ranks_up ||
           member->status->phase == PHASE_DIST_INIT ||
           (member->memo->ranks.data_parallel && member->status->phase == PHASE_LAUNCH);
}

static void diagnose_standstill(const struct group_analysis *group, struct diagnosis *result,
                                struct member_set still)
{
    struct arena *arena = group->arena;
    struct outliers outliers = outliers_find(group, still);
    if (outliers.set.count && !outliers.weak) {
        blame(group, result, outliers.set, outliers.why);
        return;
    }
    for (size_t i = 0; i < still.count; i++)
        life_conclude_stuck(diagnosis_revise(result, still.members[i]));
    const struct service_analysis *first = diagnosis_revise(result, still.members[0]);
    int64_t still_ms = first->status->still_ms;
    for (size_t i = 1; i < still.count; i++)
        if (still.members[i]->status->still_ms < still_ms)
            still_ms = still.members[i]->status->still_ms;
    const char *sentence =
        still.count == 1
            ? arena_join(arena, members_names(still), " ", verdict_predicate(first))
            : arena_join(arena,
                         arena_printf(arena, "%s are stuck at the same point, in %s, for %s",
                                      still.count == group->all.count ? members_everyone(still)
                                                                      : members_names(still),
                                      life_place(first), format_span(still_ms).text),
                         ": ", life_symptoms(first));
    const char *sequel = "No host stands out; a stack dump may tell.";
    if (group->unwatched)
        sequel =
            arena_printf(arena, "The cause may lie with %s, not watched here.", group->unwatched);
    if (!group->unwatched && group->all.count == 1) {
        outliers.set = still;
        sequel = NULL;
    }
    if (outliers.why) {
        sequel = arena_printf(arena, "Only %s differs, which may be the cause: %s.",
                              members_names(outliers.set), outliers.why);
        result->mentions_drift = true;
    }
    diagnose_waiting(group, result, members_without(group->all, still), still, NULL, true);
    diagnose(result, STATE_STUCK, outliers.set.count ? outliers.set.members[0] : first, sentence,
             sequel);
    result->culprits = outliers.set;
}

/* The group is ready when its last member is. */
static void share_eta(struct diagnosis *result, struct member_set starting, struct member_set rear)
{
    int64_t eta_ms = UNKNOWN;
    for (size_t i = 0; i < rear.count; i++)
        eta_ms = later_of(eta_ms, rear.members[i]->status->eta_ms);
    for (size_t i = 0; is_known(eta_ms) && i < starting.count; i++)
        eta_ms = later_of(eta_ms, starting.members[i]->status->eta_ms);
    for (size_t i = 0; i < starting.count; i++)
        diagnosis_revise(result, starting.members[i])->status->eta_ms = eta_ms;
}

static void diagnose_under_way(const struct group_analysis *group, struct diagnosis *result,
                               struct member_set starting, struct member_set rear)
{
    struct arena *arena = group->arena;
    struct member_set alive = members_where(rear, is_alive);
    struct member_set awaited = alive.count ? alive : rear;
    const struct service_analysis *first = awaited.members[0];
    if (group->coupled)
        share_eta(result, starting, rear);
    /* One that is level with a working peer, and at no barrier, is not known to wait for it. */
    struct member_set others = members_without(starting, awaited),
                      held_up = members_with_room(others);
    for (size_t i = 0; i < others.count; i++)
        if (position(others.members[i]) > position(first) || is_at_barrier(others.members[i]))
            held_up.members[held_up.count++] = others.members[i];
    const char *sequel = diagnose_waiting(group, result, held_up, awaited, NULL, false);
    const char *sentence;
    if (sequel && first->status->phase == PHASE_WARMUP)
        sentence = arena_join(arena, members_names(awaited), " ",
                              members_says(awaited, "warms up", "warm up"));
    else if (sequel)
        sentence = arena_printf(arena, "%s %s %s, in %s", members_names(awaited),
                                members_says(awaited, "is", "are"),
                                alive.count ? "slow but working" : "behind", life_place(first));
    else if (starting.count == 1)
        sentence = arena_printf(arena, "%s is starting, in %s", members_names(starting),
                                life_place(first));
    else
        sentence = arena_printf(arena, "%zu members are starting, in %s", starting.count,
                                life_place(first));
    sentence = arena_join(arena, sentence, ": ", sequel ? first->status->reason : NULL);
    diagnose(result, STATE_STARTING, first, sentence, sequel);
}

/* Whether the hindmost members are few enough to be blamed. If so, gives their last motion. */
static bool rear_stands_out(const struct group_analysis *group, struct member_set rear,
                            struct motion *motion)
{
    struct member_set leaders = members_where(members_without(group->all, rear), shows_its_place);
    if (!leaders.count || (rear.count > 2 && rear.count > leaders.count))
        return false;
    int64_t overtaken_ms = INT64_MAX;
    for (size_t i = 0; i < leaders.count; i++) {
        int64_t at_ms = overtaken_at(rear.members[0], leaders.members[i]);
        overtaken_ms = at_ms < overtaken_ms ? at_ms : overtaken_ms;
    }
    *motion = motion_merge(members_motion(rear), (struct motion){overtaken_ms, UNKNOWN});
    for (size_t i = 0; i < rear.count; i++) {
        const struct service_analysis *member = rear.members[i];
        if (member->run->has_gap)
            return false;
        /* A worker prints less than its head, so it may only seem behind while that one works. */
        if (member->summary->headless || member->status->phase_done)
            *motion = motion_merge(*motion, members_motion(leaders));
    }
    return true;
}

/* A failure leaves every other member still. One that was behind, and had used up its allowance
 * by then, has a trouble of its own. */
bool rule_stuck_before_failure(const struct group_analysis *group, struct diagnosis *result)
{
    struct member_set failed = members_in_state(group->all, STATE_FAILED);
    if (!failed.count)
        return false;
    int64_t since_ms = 0;
    for (size_t i = 0; i < failed.count; i++)
        since_ms = later_of(since_ms,
                            span_between(failed.members[i]->failed_ms, failed.members[i]->now_ms));
    struct member_set rear = find_rear(members_where(group->unblamed, is_starting));
    struct motion motion;
    if (!rear.count || !rear_stands_out(group, rear, &motion))
        return false;
    for (size_t i = 0; i < failed.count; i++)
        if (position(failed.members[i]) <= position(rear.members[0]))
            return false;
    /* Moving its last motion forward leaves out the stillness since the failure. */
    motion.progress_ms += is_known(motion.progress_ms) ? since_ms : 0;
    motion.effort_ms += is_known(motion.effort_ms) ? since_ms : 0;
    if (!all_overdue(rear, motion))
        return false;
    blame(group, result, rear, NULL);
    return true;
}

bool rule_start(const struct group_analysis *group, struct diagnosis *result)
{
    struct member_set starting = members_where(group->all, is_starting);
    if (!starting.count)
        return false;
    struct member_set rear = find_rear(starting);
    struct outliers cut_off = outliers_cut_off(group, starting);
    struct motion motion;
    bool stands_out = rear_stands_out(group, rear, &motion);
    if (cut_off.set.count && cut_off.set.count < group->all.count + (group->unwatched != NULL)) {
        if (all_overdue(cut_off.set, members_motion(cut_off.set))) {
            blame(group, result, cut_off.set, cut_off.why);
            return true;
        }
        for (size_t i = 0; i < cut_off.set.count; i++)
            diagnosis_revise(result, cut_off.set.members[i])->status->reason = cut_off.why;
        diagnose(result, STATE_STARTING, cut_off.set.members[0],
                 arena_join(group->arena, members_names(cut_off.set), ": ", cut_off.why), NULL);
        diagnosis_blame(result, cut_off.set, NULL);
    } else if (stands_out && all_overdue(rear, motion)) {
        struct outliers narrowed = outliers_find(group, rear);
        if (narrowed.set.count && !narrowed.weak)
            blame(group, result, narrowed.set, narrowed.why);
        else
            blame(group, result, rear, NULL);
    } else if (group->unwatched && !members_where(starting, is_alive).count &&
               members_where(starting, is_at_barrier).count == starting.count) {
        diagnose_unwatched(group, result, starting);
    } else if (!stands_out && all_overdue(starting, members_motion(group->all))) {
        diagnose_standstill(group, result, starting);
    } else {
        diagnose_under_way(group, result, starting, rear);
    }
    return true;
}
