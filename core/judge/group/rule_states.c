/* The rules that follow from the members' own states: broken, absent, unhealthy or ready. */
#include "core/judge/group/group_analysis.h"

static bool is_broken(const struct service_analysis *member)
{
    if (member->status->state == STATE_FAILED)
        return member->gpu_dead;
    if (!member->starting)
        return member->status->state == STATE_UNHEALTHY &&
               (member->gpu_dead || life_is_frozen(member));
    struct motion unblocked = {member->vitals->blocked_ms, UNKNOWN};
    return member->gpu_dead ||
           (life_is_frozen(member) && life_is_overdue(member, member->motion)) ||
           (life_is_blocked(member) &&
            life_is_overdue(member, motion_merge(member->motion, unblocked)));
}

/* Says what is wrong with the first of the set, and that the rest are in the same state. */
static void describe_alike(struct diagnosis *result, struct member_set set)
{
    const struct service_analysis *first = diagnosis_revise(result, set.members[0]);
    const char *sentence =
        arena_join(first->arena, members_names(members_of(first)), " ", verdict_predicate(first));
    if (set.count > 1)
        sentence =
            arena_printf(first->arena, "%s; so %s %s", sentence, set.count == 2 ? "is" : "are",
                         members_names((struct member_set){set.members + 1, set.count - 1}));
    diagnose(result, first->status->state, first, sentence, NULL);
}

/* A lost GPU or a suspended process is the trouble, wherever the others have got to. */
bool rule_broken(const struct group_analysis *group, struct diagnosis *result)
{
    struct member_set broken = members_where(group->unblamed, is_broken);
    bool shared =
        group->all.count > 1 && members_where(group->all, is_broken).count == group->all.count;
    if (!broken.count || shared)
        return false;
    for (size_t i = 0; i < broken.count; i++) {
        const struct service_analysis *member = broken.members[i];
        if (member->starting && life_is_overdue(member, member->motion))
            life_conclude_stuck(diagnosis_revise(result, member));
    }
    const char *why = broken.members[0]->gpu_dead ? "has a GPU fault" : "is stuck";
    describe_alike(result, broken);
    diagnosis_blame(result, broken, broken.count == 1 ? why : NULL);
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

bool rule_absence(const struct group_analysis *group, struct diagnosis *result)
{
    struct member_set absent = members_where(group->all, is_absent);
    if (!absent.count)
        return false;
    struct member_set missed = members_where(absent, is_missed);
    struct member_set leaving = members_where(absent, is_leaving);
    struct member_set named = leaving.count ? leaving : missed.count ? missed : absent;
    if (!leaving.count)
        named = members_in_state(named, named.members[0]->status->state);
    const struct service_analysis *first = named.members[0];
    enum state state = leaving.count ? STATE_STOPPING : first->status->state;
    bool certain = !leaving.count && missed.count;
    const char *what = describe_absence(named);
    const char *sentence = arena_join(group->arena, members_names(named), " ", what);
    if (state == STATE_UNKNOWN && certain)
        sentence = arena_join(group->arena, sentence, ": ", first->status->reason);
    /* An unreachable member may still be serving, so it is not counted as down. */
    const char *sequel = diagnose_waiting(group, result, members_without(group->all, named), named,
                                          what, certain && state == STATE_STOPPED);
    if (sequel && state != STATE_STOPPING)
        state = STATE_WAITING;
    else if (state == STATE_STOPPED && absent.count < group->all.count)
        state = members_without(group->all, absent).members[0]->status->state;
    diagnose(result, state, first, sentence, sequel);
    result->trouble = certain && (sequel || first->status->state == STATE_UNKNOWN);
    if (certain && sequel)
        result->culprits = missed;
    return true;
}

bool rule_serving(const struct group_analysis *group, struct diagnosis *result)
{
    struct member_set all = group->all;
    struct member_set ill = members_in_state(all, STATE_UNHEALTHY);
    struct member_set ready = members_in_state(all, STATE_READY);
    if (ill.count) {
        describe_alike(result, ill);
        if (!group->coupled && ill.count < all.count)
            result->culprits = ill;
    } else if (ready.count < all.count) {
        describe_alike(result, members_without(all, ready));
    } else {
        const char *sentence =
            all.count == 1 ? arena_join(group->arena, members_names(all), " ", "is ready")
                           : arena_join(group->arena, members_everyone(all), " ", "are ready");
        diagnose(result, STATE_READY, group->head ? group->head : all.members[0], sentence, NULL);
    }
    return true;
}
