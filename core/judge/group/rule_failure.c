/* A group in which something has failed. Most errors are only the result of another member's
 * failure. */
#include <string.h>

#include "core/judge/group/group_analysis.h"

#include "core/base/format.h"

enum {
    NEWS_MS = 3 * SECOND_MS, /* A victim's line can reach us before the news of the death. */
    DESCRIBED_MAX = 2,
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
    bool unnamed = cause_is_unnamed(member->status->cause) && !member->died_silently;
    return member->failed_ms + (unnamed ? SAME_EVENT_MS : 0);
}

static const struct service_analysis *first_to_fail(struct member_set failed)
{
    const struct service_analysis *first = failed.members[0];
    for (size_t i = 1; i < failed.count; i++)
        if (failure_order(failed.members[i]) < failure_order(first))
            first = failed.members[i];
    return first;
}

static const char *describe_fallout(const struct group_analysis *group, struct member_set culprits)
{
    struct member_set failed =
        members_in_state(members_without(group->all, culprits), STATE_FAILED);
    if (!failed.count)
        return NULL;
    bool victims = members_where(failed, is_victim).count == failed.count;
    return arena_printf(group->arena, "%s %s.", members_names(failed),
                        victims ? "failed as a result" : "failed too");
}

static void blame(const struct group_analysis *group, struct diagnosis *result,
                  struct member_set culprits, const char *predicate, const char *why)
{
    struct arena *arena = group->arena;

    diagnose(result, STATE_FAILED, culprits.members[0],
             arena_join(arena, members_names(culprits), " ", predicate),
             describe_fallout(group, culprits));
    diagnosis_blame(result, culprits, why);
}

/* After the first failure, an error that no profile knows or a silent exit may be its result. */
static struct member_set with_own_cause(struct member_set failed,
                                        const struct service_analysis *first)
{
    struct member_set found = members_with_room(failed);
    for (size_t i = 0; i < failed.count; i++) {
        const struct service_analysis *member = failed.members[i];
        if (member == first || cause_kinds[member->status->cause].rank >= CAUSE_RANK_SPECIFIC)
            found.members[found.count++] = member;
    }
    return found;
}

/* Names the first of them to fail as the subject, and says of each what happened to it. */
static void blame_each(const struct group_analysis *group, struct diagnosis *result,
                       struct member_set culprits, const char *why)
{
    struct arena *arena = group->arena;
    const struct service_analysis *first = first_to_fail(culprits);
    struct member_set rest = members_without(culprits, members_of(first));
    const char *sentence =
        arena_join(arena, members_names(members_of(first)), " ", verdict_predicate(first));
    for (size_t i = 0; i < rest.count && i < DESCRIBED_MAX; i++)
        sentence = arena_printf(arena, "%s %s %s", verdict_sentence(arena, sentence),
                                members_names(members_of(rest.members[i])),
                                verdict_predicate(rest.members[i]));
    if (rest.count > DESCRIBED_MAX)
        sentence = arena_printf(arena, "%s %zu more had trouble of their own",
                                verdict_sentence(arena, sentence), rest.count - DESCRIBED_MAX);
    diagnose(result, STATE_FAILED, first, sentence, describe_fallout(group, culprits));
    diagnosis_blame(result, culprits, rest.count ? NULL : why);
}

static void diagnose_own_failures(const struct group_analysis *group, struct diagnosis *result,
                                  struct member_set failed)
{
    const struct service_analysis *first = first_to_fail(failed);
    bool alike = failed.count > 1 && failed.count == group->all.count &&
                 !cause_is_unnamed(first->status->cause);
    for (size_t i = 0; i < failed.count; i++)
        alike &= failed.members[i]->status->cause == first->status->cause;
    if (alike)
        diagnose(result, STATE_FAILED, first,
                 arena_join(group->arena, members_everyone(failed), " ", verdict_predicate(first)),
                 "No host stands out.");
    else
        blame_each(group, result, with_own_cause(failed, first), "has failed");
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
    bool restarted = span_between(analysis_joined_at(victim), member->run->started_ms) > 0 &&
                     span_between(lost_ms, member->run->started_ms) < MINUTE_MS &&
                     span_between(member->run->started_ms, lost_ms) < FALLOUT_MS;
    if (!restarted || status->state == STATE_FAILED)
        return NULL;
    return arena_join(
        member->arena,
        arena_printf(member->arena, "was restarted %s ago", format_span(status->elapsed_ms).text),
        ", after it failed: ", status->last_failure);
}

static bool blame_departed(const struct group_analysis *group, struct diagnosis *result,
                           const struct service_analysis *victim)
{
    struct member_set departed = members_with_room(group->all);
    const char *predicate = NULL;
    for (size_t i = 0; i < group->all.count; i++) {
        const char *found = describe_departure(group->all.members[i], victim);
        if (!found)
            continue;
        predicate = predicate ? predicate : found;
        departed.members[departed.count++] = group->all.members[i];
    }
    if (departed.count)
        blame(group, result, departed, departed.count == 1 ? predicate : "went away", NULL);
    return departed.count > 0;
}

/* Whether a member runs anew since the victim failed. */
static bool restarted_since(const struct service_analysis *member,
                            const struct service_analysis *victim)
{
    return member->starting && span_between(victim->failed_ms, member->run->started_ms) > 0;
}

/* Whether its last run is what the victim lost: it was stopped then, or crashed and came back. */
static bool restart_caused(const struct service_analysis *member,
                           const struct service_analysis *victim)
{
    const struct run *previous = member->service->previous_run;
    if (!previous)
        return span_between(victim->failed_ms, member->run->started_ms) < SAME_EVENT_MS;
    bool failed =
        previous->summary->outcome == OUTCOME_FAILED || previous->unit.activity == UNIT_FAILED;
    return ending_began_at(previous) <= victim->failed_ms + NEWS_MS &&
           (!failed || member->status->last_failure);
}

/* After a failure some members were started again. Whatever began it, the rest now hold them up. */
static bool blame_left_down(const struct group_analysis *group, struct diagnosis *result,
                            struct member_set victims)
{
    const struct service_analysis *first = first_to_fail(victims);
    struct member_set fresh = members_with_room(group->all);
    size_t causes = 0;
    for (size_t i = 0; i < group->all.count; i++) {
        const struct service_analysis *member = group->all.members[i];
        if (!restarted_since(member, first))
            continue;
        fresh.members[fresh.count++] = member;
        causes += restart_caused(member, first);
    }
    if (!fresh.count || first->crash_loop || first->run->unit.activity == UNIT_AWAITING_RESTART ||
        fresh.count + victims.count < group->all.count || (causes && fresh.count <= victims.count))
        return false;
    const char *why = members_says(victims, "is still down", "are still down");
    diagnose_waiting(group, result, fresh, victims, why, true);
    diagnose(
        result, STATE_FAILED, first,
        arena_printf(group->arena, "%s %s for %s, which %s", members_names(fresh),
                     members_says(fresh, "waits", "wait"), members_names(victims), why),
        verdict_sentence(group->arena, arena_join(group->arena, members_names(members_of(first)),
                                                  " ", verdict_predicate(first))));
    result->culprits = victims;
    return true;
}

static bool is_present(const struct service_analysis *member)
{
    return member->starting || member->status->state == STATE_READY ||
           member->status->state == STATE_UNHEALTHY;
}

static bool reports_own_link(const struct service_analysis *member)
{
    return member->status->cause == CAUSE_NCCL ||
           (member->status->cause == CAUSE_RENDEZVOUS && member->status->node_rank > 0);
}

/* Those that gave up were waiting for a peer, most likely for one that reported nothing. */
static bool blame_silent(const struct group_analysis *group, struct diagnosis *result,
                         struct member_set victims)
{
    struct member_set silent = members_where(group->all, is_present);
    struct outliers outliers = outliers_cut_off(group, silent);
    if (!outliers.set.count)
        outliers = outliers_find(group, silent);
    bool stands_alone =
        silent.count == 1 && (victims.count > 1 || life_is_frozen(silent.members[0]) ||
                              !reports_own_link(victims.members[0]));
    if (stands_alone && !outliers.set.count)
        outliers = (struct outliers){.set = silent};
    if (!outliers.set.count || outliers.weak)
        return false;
    const struct service_analysis *first = outliers.set.members[0];
    if (first->starting && life_is_overdue(first, first->motion))
        life_conclude_stuck(diagnosis_revise(result, first));
    const char *predicate =
        members_says(outliers.set, "is the suspect: it said nothing while its peers gave up",
                     "are the suspects: they said nothing while their peers gave up");
    predicate = arena_join(group->arena, predicate, "; ",
                           outliers.why ? outliers.why : life_symptoms(first));
    blame(group, result, outliers.set, predicate, NULL);
    return true;
}

/* If every member lost a peer through NCCL, none was lost: the trouble lies between them. */
static bool diagnose_link(const struct group_analysis *group, struct diagnosis *result,
                          struct member_set victims)
{
    if (group->unwatched || victims.count < 2 || victims.count < group->all.count)
        return false;
    for (size_t i = 0; i < victims.count; i++) {
        const struct service_status *status = victims.members[i]->status;
        if (status->cause != CAUSE_PEER_LOST || !status->cause_line ||
            !strcasestr(status->cause_line, "nccl"))
            return false;
    }
    for (size_t i = 0; i < victims.count; i++)
        diagnosis_revise(result, victims.members[i])->status->cause = CAUSE_NCCL;
    diagnose(result, STATE_FAILED, first_to_fail(victims),
             arena_join(group->arena, members_everyone(victims), " ", "lost each other in NCCL"),
             "No member shows a cause of its own: check the network between them, and that they "
             "run the same NCCL build.");
    return true;
}

static void diagnose_victims(const struct group_analysis *group, struct diagnosis *result,
                             struct member_set victims)
{
    const struct service_analysis *first = first_to_fail(victims);
    if (blame_left_down(group, result, victims) || blame_departed(group, result, first))
        return;
    if (group->all.count > 1 && analysis_is_recent(first, first->failed_ms, NEWS_MS) &&
        !first->crash_loop && first->run->unit.activity != UNIT_AWAITING_RESTART) {
        for (size_t i = 0; i < victims.count; i++) {
            struct service_analysis *victim = diagnosis_revise(result, victims.members[i]);
            analysis_conclude(victim, STATE_WAITING, "lost a peer; finding out which");
            victim->ending = true;
        }
        diagnose(result, STATE_WAITING, first,
                 arena_join(group->arena, members_names(victims), " ", "lost a peer"), NULL);
        return;
    }
    if (blame_silent(group, result, victims))
        return;
    struct member_set reporting = members_where(victims, reports_own_link);
    struct outliers odd = outliers_find(group, group->all);
    if (odd.set.count && odd.weak) {
        result->mentions_drift = true;
        blame(group, result, odd.set,
              arena_join(group->arena, "differs from the rest, which may be the cause", ": ",
                         odd.why),
              NULL);
    } else if (reporting.count == 1 && !group->unwatched) {
        blame(group, result, reporting, verdict_predicate(reporting.members[0]), "has failed");
    } else if (!diagnose_link(group, result, victims)) {
        const char *sequel =
            group->unwatched
                ? arena_printf(group->arena, "The cause may lie with %s, not watched here.",
                               group->unwatched)
                : "No member shows a cause of its own.";
        diagnose_waiting(group, result, members_without(group->all, victims), victims, NULL, true);
        diagnose(result, STATE_FAILED, first,
                 arena_join(group->arena, members_names(victims), " ", verdict_predicate(first)),
                 sequel);
    }
}

bool rule_failure(const struct group_analysis *group, struct diagnosis *result)
{
    struct member_set failed = members_in_state(group->all, STATE_FAILED);
    if (!failed.count)
        return false;
    struct member_set faulty = members_where(group->all, has_gpu_fault);
    struct member_set victims = members_where(failed, is_victim);
    if (faulty.count && faulty.count < group->all.count) {
        blame_each(group, result, faulty, "has a GPU fault");
    } else if (victims.count < failed.count) {
        diagnose_own_failures(group, result, members_without(failed, victims));
    } else {
        diagnose_victims(group, result, victims);
    }
    return true;
}
