/* A group of which some members were restarted, while the others belong to the start before. */
#include "core/judge/group/group_analysis.h"

#include "core/base/format.h"

enum { MARGIN_MS = 2 * SECOND_MS }; /* For the error in mapping two hosts' clocks. */

static struct member_set find_newcomers(struct member_set all)
{
    int64_t first_ms = INT64_MAX;
    for (size_t i = 0; i < all.count; i++) {
        int64_t joined_ms = analysis_joined_at(all.members[i]);
        if (is_known(joined_ms) && joined_ms < first_ms)
            first_ms = joined_ms;
    }
    struct member_set newcomers = members_with_room(all);
    for (size_t i = 0; i < all.count; i++) {
        const struct service_analysis *member = all.members[i];
        if (member->starting && !member->run->has_gap && !is_known(analysis_joined_at(member)) &&
            span_between(first_ms, member->run->started_ms) > MARGIN_MS)
            newcomers.members[newcomers.count++] = member;
    }
    return newcomers;
}

static bool has_joined(const struct service_analysis *member)
{
    return is_known(analysis_joined_at(member));
}

bool rule_split(const struct group_analysis *group, struct diagnosis *result)
{
    struct arena *arena = group->arena;
    struct member_set fresh = group->coupled ? find_newcomers(group->all) : (struct member_set){0};
    if (!fresh.count)
        return false;
    struct member_set old = members_where(group->all, has_joined);
    struct member_set culprits = fresh.count > old.count ? old : fresh;
    struct motion motion = members_motion(fresh);
    bool overdue = true;
    int64_t age_ms = INT64_MAX;
    for (size_t i = 0; i < fresh.count; i++) {
        overdue &= life_is_overdue(fresh.members[i], motion);
        if (fresh.members[i]->status->elapsed_ms < age_ms)
            age_ms = fresh.members[i]->status->elapsed_ms;
    }
    const char *sentence = arena_printf(
        arena, "%s %s restarted %s ago, but %s still %s to the start before", members_names(fresh),
        members_says(fresh, "was", "were"), format_span(age_ms).text, members_names(old),
        members_says(old, "belongs", "belong"));
    /* A loop over the hosts restarts them seconds apart. */
    if (age_ms < life_quiet_after(fresh.members[0])) {
        diagnose(result, STATE_STARTING, fresh.members[0], sentence, NULL);
        return true;
    }
    diagnose_waiting(group, result, members_without(group->all, fresh), fresh,
                     members_says(fresh, "was restarted", "were restarted"), true);
    for (size_t i = 0; i < fresh.count; i++) {
        struct service_analysis *member = diagnosis_revise(result, fresh.members[i]);
        if (overdue)
            life_conclude_stuck(member);
        else if (!member->moving)
            member->status->state = STATE_WAITING;
        member->status->reason = "its peers still belong to the start before";
        member->status->eta_ms = UNKNOWN;
    }
    diagnose(result, overdue ? STATE_STUCK : STATE_WAITING, culprits.members[0], sentence,
             "Restart the whole group.");
    result->culprits = culprits;
    return true;
}
