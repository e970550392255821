/* A group in which something has failed. The loudest member is usually a victim. */
#include "core/judge/group/group_analysis.h"

#include "core/base/format.h"
#include "core/judge/service/failure.h"
#include "core/judge/service/life.h"
#include "core/judge/verdict.h"

enum {
    NEWS_MS = 3 * SECOND_MS, /* A victim's line can reach us before the news of the death. */
    SAME_EVENT_MS = 5 * SECOND_MS,
    FALLOUT_MS =
        15 * MINUTE_MS, /* Peers notice a loss at the latest when a 10 minute timeout ends. */
};

static bool is_victim(const struct service_analysis *member)
{
    return member->status->state == STATE_FAILED && failure_is_secondhand(member->status->cause) &&
           !member->gpu_fault.text;
}

static bool has_gpu_fault(const struct service_analysis *member)
{
    return member->gpu_fault.text && member->status->state != STATE_STOPPED;
}

/* An error that no profile knows may be fallout too, so it must lead clearly to count as first. */
static int64_t failure_order(const struct service_analysis *member)
{
    if (!is_known(member->failed_ms))
        return INT64_MAX;
    bool unnamed = member->status->cause == CAUSE_OTHER && !member->died_silently;
    return member->failed_ms + (unnamed ? SAME_EVENT_MS : 0);
}

static struct service_analysis *first_to_fail(struct member_set failed)
{
    struct service_analysis *first = failed.members[0];
    for (size_t i = 1; i < failed.count; i++)
        if (failure_order(failed.members[i]) < failure_order(first))
            first = failed.members[i];
    return first;
}

static const char *describe_fallout(const struct group_analysis *group_analysis,
                                    struct member_set culprits)
{
    struct member_set failed =
        members_in_state(members_without(group_analysis->all, culprits), STATE_FAILED);
    if (!failed.count)
        return NULL;
    bool victims = members_where(failed, is_victim).count == failed.count;
    return arena_printf(group_analysis->arena, "%s %s.", members_names(failed),
                        victims ? "failed as a result" : "failed too");
}

static void blame(struct group_analysis *group_analysis, struct member_set culprits,
                  const char *predicate, const char *why)
{
    struct arena *arena = group_analysis->arena;
    const char *waiting = group_make_wait(group_analysis, culprits, why, true);
    group_rule(group_analysis, STATE_FAILED, culprits.members[0],
               arena_join(arena, members_names(culprits), " ", predicate),
               arena_join(arena, describe_fallout(group_analysis, culprits), " ", waiting));
    group_blame(group_analysis, culprits);
}

static void rule_on_own_failures(struct group_analysis *group_analysis, struct member_set failed)
{
    struct service_analysis *first = first_to_fail(failed);
    bool alike = failed.count > 1 && failed.count == group_analysis->all.count &&
                 first->status->cause != CAUSE_OTHER;
    for (size_t i = 0; i < failed.count; i++)
        alike &= failed.members[i]->status->cause == first->status->cause;
    if (alike)
        group_rule(group_analysis, STATE_FAILED, first,
                   arena_join(group_analysis->arena, members_everyone(failed), " ",
                              verdict_predicate(first)),
                   "No host stands out.");
    else
        blame(group_analysis, members_of(first), verdict_predicate(first), "has failed");
}

/* A member that went away as the victims failed, though it shows no failure now. */
static const char *describe_departure(const struct service_analysis *member,
                                      const struct service_analysis *victim)
{
    const struct service_status *status = member->status;
    int64_t lost_ms = victim->failed_ms;
    if (status->state == STATE_UNKNOWN)
        return status->settled ? verdict_predicate(member) : NULL;
    if (status->state == STATE_STOPPED || status->state == STATE_STOPPING) {
        int64_t left_ms = is_known(member->vitals->stop_asked_ms) ? member->vitals->stop_asked_ms
                                                                  : member->run->unit.ended_ms;
        return span_between(lost_ms, left_ms) > SAME_EVENT_MS ? NULL : "is stopped";
    }
    bool restarted = span_between(group_joined_at(victim), member->run->started_ms) > 0 &&
                     span_between(lost_ms, member->run->started_ms) < MINUTE_MS &&
                     span_between(member->run->started_ms, lost_ms) < FALLOUT_MS;
    if (!restarted || status->state == STATE_FAILED)
        return NULL;
    return arena_join(
        member->arena,
        arena_printf(member->arena, "was restarted %s ago", format_span(status->elapsed_ms).text),
        ", after it failed: ", status->last_failure);
}

static bool blame_departed(struct group_analysis *group_analysis,
                           const struct service_analysis *victim)
{
    struct member_set departed = members_with_room(group_analysis->all);
    const char *predicate = NULL;
    for (size_t i = 0; i < group_analysis->all.count; i++) {
        const char *found = describe_departure(group_analysis->all.members[i], victim);
        if (!found)
            continue;
        predicate = predicate ? predicate : found;
        departed.members[departed.count++] = group_analysis->all.members[i];
    }
    if (departed.count)
        blame(group_analysis, departed, departed.count == 1 ? predicate : "went away", NULL);
    return departed.count > 0;
}

static bool is_present(const struct service_analysis *member)
{
    return member->starting || member->status->state == STATE_READY ||
           member->status->state == STATE_UNHEALTHY;
}

static bool complains_of_its_own_link(const struct service_analysis *member)
{
    return member->status->cause == CAUSE_NCCL ||
           (member->status->cause == CAUSE_RENDEZVOUS && member->status->node_rank > 0);
}

/* Those who gave up were waiting for somebody: a member that said nothing is the suspect. */
static bool blame_silent(struct group_analysis *group_analysis, struct member_set victims)
{
    struct member_set silent = members_where(group_analysis->all, is_present);
    struct suspicion suspicion = group_cut_off(group_analysis, silent);
    if (!suspicion.set.count)
        suspicion = group_suspect(group_analysis, silent);
    bool outvoted = silent.count == 1 && (victims.count > 1 || life_is_frozen(silent.members[0]) ||
                                          !complains_of_its_own_link(victims.members[0]));
    if (outvoted && !suspicion.set.count)
        suspicion = (struct suspicion){.set = silent};
    if (!suspicion.set.count || suspicion.weak)
        return false;
    struct service_analysis *first = suspicion.set.members[0];
    if (first->starting && life_is_overdue(first, first->motion))
        life_conclude_stuck(first);
    const char *predicate =
        members_says(suspicion.set, "is the suspect: it said nothing while its peers gave up",
                     "are the suspects: they said nothing while their peers gave up");
    predicate = arena_join(group_analysis->arena, predicate, "; ",
                           suspicion.why ? suspicion.why : life_symptoms(first));
    blame(group_analysis, suspicion.set, predicate, NULL);
    return true;
}

static void rule_on_victims(struct group_analysis *group_analysis, struct member_set victims)
{
    struct service_analysis *first = first_to_fail(victims);
    if (blame_departed(group_analysis, first))
        return;
    if (group_analysis->all.count > 1 && analysis_is_recent(first, first->failed_ms, NEWS_MS) &&
        !first->crash_loop && first->run->unit.activity != UNIT_AWAITING_RESTART) {
        for (size_t i = 0; i < victims.count; i++) {
            analysis_conclude(victims.members[i], STATE_WAITING, "lost a peer; finding out which");
            victims.members[i]->ending = true;
        }
        group_rule(group_analysis, STATE_WAITING, first,
                   arena_join(group_analysis->arena, members_names(victims), " ", "lost a peer"),
                   NULL);
        return;
    }
    if (blame_silent(group_analysis, victims))
        return;
    struct member_set complaining = members_where(victims, complains_of_its_own_link);
    struct suspicion odd = group_suspect(group_analysis, group_analysis->all);
    if (odd.set.count && odd.weak) {
        group_analysis->drift_told = true;
        blame(group_analysis, odd.set,
              arena_join(group_analysis->arena, "differs from the rest, which may be the cause",
                         ": ", odd.why),
              NULL);
    } else if (complaining.count == 1 && !group_analysis->unwatched) {
        blame(group_analysis, complaining, verdict_predicate(complaining.members[0]), "has failed");
    } else {
        const char *sequel = group_analysis->unwatched
                                 ? arena_printf(group_analysis->arena,
                                                "The cause may lie with %s, not watched here.",
                                                group_analysis->unwatched)
                                 : "No member shows a cause of its own.";
        group_make_wait(group_analysis, victims, NULL, true);
        group_rule(group_analysis, STATE_FAILED, first,
                   arena_join(group_analysis->arena, members_names(victims), " ",
                              verdict_predicate(first)),
                   sequel);
    }
}

bool group_failure(struct group_analysis *group_analysis)
{
    struct member_set failed = members_in_state(group_analysis->all, STATE_FAILED);
    if (!failed.count)
        return false;
    struct member_set faulty = members_where(group_analysis->all, has_gpu_fault);
    struct member_set victims = members_where(failed, is_victim);
    if (faulty.count && faulty.count < group_analysis->all.count) {
        struct member_set first = members_of(first_to_fail(faulty));
        blame(group_analysis, first, verdict_predicate(first.members[0]), "has a GPU fault");
    } else if (victims.count < failed.count) {
        rule_on_own_failures(group_analysis, members_without(failed, victims));
    } else {
        rule_on_victims(group_analysis, victims);
    }
    return true;
}
