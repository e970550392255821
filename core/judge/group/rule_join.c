/* A member whose own arguments keep it from joining its group. It usually waits in silence. */
#include "core/judge/group/group_analysis.h"

#include <string.h>

#include "core/base/text.h"

static bool is_text(const char *text, size_t length, const char *other)
{
    return strlen(other) == length && strncmp(text, other, length) == 0;
}

/* Whether HOST:PORT names that host, by an address or by a name. */
static bool names_host(const char *address, const struct host *host)
{
    const char *port = strrchr(address, ':');
    size_t length = port ? (size_t)(port - address) : strlen(address);
    for (size_t i = 0; i < host->info.address_count; i++)
        if (is_text(address, length, host->info.addresses[i]))
            return true;
    return is_text(address, length, host->info.hostname) || is_text(address, length, host->name);
}

bool group_dials_head(const struct service_analysis *member, const struct service_analysis *head)
{
    const char *dialled = member->memo->rendezvous, *own = head->memo->rendezvous;
    return dialled && own &&
           (text_equal(dialled, own) || (text_equal(strrchr(dialled, ':'), strrchr(own, ':')) &&
                                         names_host(dialled, head->host)));
}

/* It has not met its peers: it still tries to, or has failed in the attempt. */
static bool is_outside(const struct service_analysis *member)
{
    return (member->starting || member->status->state == STATE_FAILED) && !member->run->has_gap &&
           !is_known(analysis_joined_at(member));
}

/* A failure that a bad join cannot explain is left to the rule for failures. */
static bool failed_otherwise(const struct service_analysis *member)
{
    enum cause cause = member->status->cause;
    return member->status->state == STATE_FAILED && cause != CAUSE_BAD_CONFIG &&
           cause != CAUSE_BAD_ARGUMENT && cause_kinds[cause].rank >= CAUSE_RANK_SPECIFIC;
}

static bool blame(const struct group_analysis *group, struct diagnosis *result,
                  struct member_set culprits, const char *fault)
{
    if (members_where(group->all, failed_otherwise).count)
        return false;
    struct arena *arena = group->arena;
    enum state state = STATE_STARTING;
    for (size_t i = 0; i < culprits.count; i++) {
        struct service_analysis *member = diagnosis_revise(result, culprits.members[i]);
        if (member->starting && life_is_overdue(member, member->motion)) {
            life_conclude_stuck(member);
            state = STATE_STUCK;
        }
        member->status->reason = arena_join(arena, i ? NULL : fault, "; ", member->status->reason);
        member->status->eta_ms = UNKNOWN;
    }
    struct member_set failed = members_in_state(group->all, STATE_FAILED);
    struct member_set others =
        members_in_state(members_without(group->all, culprits), STATE_FAILED);
    diagnose(result, failed.count ? STATE_FAILED : state, culprits.members[0],
             arena_join(arena, members_names(members_of(culprits.members[0])), " ", fault),
             others.count ? arena_printf(arena, "%s failed as a result.", members_names(others))
                          : NULL);
    if (culprits.count > 1)
        result->sentence = arena_printf(
            arena, "%s; %s cannot join either", result->sentence,
            members_names((struct member_set){culprits.members + 1, culprits.count - 1}));
    diagnosis_blame(result, culprits, "cannot join");
    result->explains_all = true;
    return true;
}

/* A head has the right to its ranks, most of all the one on the host where the group meets. */
static int precedence(const struct service_analysis *member)
{
    return readiness_is_worker(member) ? 0 : 1 + names_host(member->memo->rendezvous, member->host);
}

/* Members are sorted by rank, so two that claim the same one are neighbours. */
bool rule_rank_taken(const struct group_analysis *group, struct diagnosis *result)
{
    for (size_t i = 1; i < group->all.count; i++) {
        const struct service_analysis *a = group->all.members[i - 1], *b = group->all.members[i];
        if (!ranks_overlap(a->memo->ranks, b->memo->ranks) || !a->memo->rendezvous ||
            !text_equal(a->memo->rendezvous, b->memo->rendezvous) ||
            ending_began_at(a->run) < b->run->started_ms ||
            ending_began_at(b->run) < a->run->started_ms)
            continue;
        bool a_holds = precedence(a) != precedence(b) ? precedence(a) > precedence(b)
                                                      : a->run->started_ms <= b->run->started_ms;
        const struct service_analysis *holder = a_holds ? a : b, *claimant = a_holds ? b : a;
        if (!is_outside(claimant) || holder->status->state == STATE_STOPPED ||
            holder->status->state == STATE_UNKNOWN)
            continue;
        return blame(group, result, members_of(claimant),
                     arena_printf(group->arena, "claims %s rank %d, which %s has",
                                  b->memo->ranks.data_parallel ? "data-parallel" : "node",
                                  (int)b->memo->ranks.first, members_names(members_of(holder))));
    }
    return false;
}

static bool is_head(const struct service_analysis *member)
{
    return member->memo->rendezvous && !readiness_is_worker(member);
}

/* A name that we cannot resolve may lead to the head too, so a member that moves is not blamed. */
bool rule_wrong_address(const struct group_analysis *group, struct diagnosis *result)
{
    const struct service_analysis *head = group->head;
    /* A group of the fleet file may hold several replicas, each with an address of its own. */
    if (!head || !is_head(head) || !is_outside(head) ||
        members_where(group->all, is_head).count > 1)
        return false;
    struct member_set astray = members_with_room(group->all);
    bool agree = true;
    for (size_t i = 0; i < group->all.count; i++) {
        const struct service_analysis *member = group->all.members[i];
        if (!member->memo->rendezvous || group_dials_head(member, head) || !is_outside(member))
            continue;
        if (member->moving || head->moving)
            return false;
        astray.members[astray.count++] = member;
        agree &= text_equal(member->memo->rendezvous, astray.members[0]->memo->rendezvous);
    }
    if (!astray.count)
        return false;
    const char *dialled = astray.members[0]->memo->rendezvous, *own = head->memo->rendezvous;
    if (agree && astray.count > 1 && astray.count + 1 == group->all.count)
        return blame(
            group, result, members_of(head),
            arena_printf(group->arena, "listens at %s, but its group dials %s", own, dialled));
    return blame(group, result, astray,
                 arena_printf(group->arena, "dials %s, but its group meets at %s", dialled, own));
}
