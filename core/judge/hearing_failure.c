/* A group in which something has failed. The loudest member is usually a victim. */
#include "core/judge/hearing.h"

#include "core/base/format.h"
#include "core/judge/failure.h"
#include "core/judge/life.h"
#include "core/judge/verdict.h"

enum {
    NEWS_MS = 3 * SECOND_MS, /* A victim's line can reach us before the news of the death. */
    SAME_EVENT_MS = 5 * SECOND_MS,
    FALLOUT_MS =
        15 * MINUTE_MS, /* Peers notice a loss at the latest when a 10 minute timeout ends. */
};

static bool is_victim(const struct dossier *member)
{
    return member->status->state == STATE_FAILED && failure_is_secondhand(member->status->cause) &&
           !member->gpu_fault.text;
}

static bool has_gpu_fault(const struct dossier *member)
{
    return member->gpu_fault.text && member->status->state != STATE_STOPPED;
}

/* An error that no profile knows may be fallout too, so it must lead clearly to count as first. */
static int64_t failure_order(const struct dossier *member)
{
    if (!is_known(member->failed_ms))
        return INT64_MAX;
    bool unnamed = member->status->cause == CAUSE_OTHER && !member->died_silently;
    return member->failed_ms + (unnamed ? SAME_EVENT_MS : 0);
}

static struct dossier *first_to_fail(struct party failed)
{
    struct dossier *first = failed.members[0];
    for (size_t i = 1; i < failed.count; i++)
        if (failure_order(failed.members[i]) < failure_order(first))
            first = failed.members[i];
    return first;
}

static const char *describe_fallout(const struct hearing *hearing, struct party culprits)
{
    struct party failed = party_in_state(party_without(hearing->all, culprits), STATE_FAILED);
    if (!failed.count)
        return NULL;
    bool victims = party_where(failed, is_victim).count == failed.count;
    return arena_printf(hearing->arena, "%s %s.", party_names(failed),
                        victims ? "failed as a result" : "failed too");
}

static void convict(struct hearing *hearing, struct party culprits, const char *predicate,
                    const char *why)
{
    struct arena *arena = hearing->arena;
    const char *waiting = hearing_make_wait(hearing, culprits, why, true);
    hearing_rule(hearing, STATE_FAILED, culprits.members[0],
                 arena_join(arena, party_names(culprits), " ", predicate),
                 arena_join(arena, describe_fallout(hearing, culprits), " ", waiting));
    hearing_blame(hearing, culprits);
}

static void rule_on_own_failures(struct hearing *hearing, struct party failed)
{
    struct dossier *first = first_to_fail(failed);
    bool alike = failed.count > 1 && failed.count == hearing->all.count &&
                 first->status->cause != CAUSE_OTHER;
    for (size_t i = 0; i < failed.count; i++)
        alike &= failed.members[i]->status->cause == first->status->cause;
    if (alike)
        hearing_rule(
            hearing, STATE_FAILED, first,
            arena_join(hearing->arena, party_everyone(failed), " ", verdict_predicate(first)),
            "No host stands out.");
    else
        convict(hearing, party_of(first), verdict_predicate(first), "has failed");
}

/* A member that went away as the victims failed, though it shows no failure now. */
static const char *describe_departure(const struct dossier *member, const struct dossier *victim)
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
    bool restarted = span_between(hearing_joined_at(victim), member->run->started_ms) > 0 &&
                     span_between(lost_ms, member->run->started_ms) < MINUTE_MS &&
                     span_between(member->run->started_ms, lost_ms) < FALLOUT_MS;
    if (!restarted || status->state == STATE_FAILED)
        return NULL;
    return arena_join(
        member->arena,
        arena_printf(member->arena, "was restarted %s ago", format_span(status->elapsed_ms).text),
        ", after it failed: ", status->last_failure);
}

static bool convict_departed(struct hearing *hearing, const struct dossier *victim)
{
    struct party departed = party_with_room(hearing->all);
    const char *predicate = NULL;
    for (size_t i = 0; i < hearing->all.count; i++) {
        const char *found = describe_departure(hearing->all.members[i], victim);
        if (!found)
            continue;
        predicate = predicate ? predicate : found;
        departed.members[departed.count++] = hearing->all.members[i];
    }
    if (departed.count)
        convict(hearing, departed, departed.count == 1 ? predicate : "went away", NULL);
    return departed.count > 0;
}

static bool is_present(const struct dossier *member)
{
    return member->starting || member->status->state == STATE_READY ||
           member->status->state == STATE_UNHEALTHY;
}

static bool complains_of_its_own_link(const struct dossier *member)
{
    return member->status->cause == CAUSE_NCCL ||
           (member->status->cause == CAUSE_RENDEZVOUS && member->status->node_rank > 0);
}

/* Those who gave up were waiting for somebody: a member that said nothing is the suspect. */
static bool convict_silent(struct hearing *hearing, struct party victims)
{
    struct party silent = party_where(hearing->all, is_present);
    struct suspicion suspicion = hearing_cut_off(hearing, silent);
    if (!suspicion.party.count)
        suspicion = hearing_suspect(hearing, silent);
    bool outvoted = silent.count == 1 && (victims.count > 1 || life_is_frozen(silent.members[0]) ||
                                          !complains_of_its_own_link(victims.members[0]));
    if (outvoted && !suspicion.party.count)
        suspicion = (struct suspicion){.party = silent};
    if (!suspicion.party.count || suspicion.weak)
        return false;
    struct dossier *first = suspicion.party.members[0];
    if (first->starting && life_is_overdue(first, first->motion))
        life_conclude_stuck(first);
    const char *predicate =
        party_says(suspicion.party, "is the suspect: it said nothing while its peers gave up",
                   "are the suspects: they said nothing while their peers gave up");
    predicate = arena_join(hearing->arena, predicate, "; ",
                           suspicion.why ? suspicion.why : life_symptoms(first));
    convict(hearing, suspicion.party, predicate, NULL);
    return true;
}

static void rule_on_victims(struct hearing *hearing, struct party victims)
{
    struct dossier *first = first_to_fail(victims);
    if (convict_departed(hearing, first))
        return;
    if (hearing->all.count > 1 && dossier_is_recent(first, first->failed_ms, NEWS_MS) &&
        !first->crash_loop && first->run->unit.activity != UNIT_AWAITING_RESTART) {
        for (size_t i = 0; i < victims.count; i++) {
            dossier_conclude(victims.members[i], STATE_WAITING, "lost a peer; finding out which");
            victims.members[i]->ending = true;
        }
        hearing_rule(hearing, STATE_WAITING, first,
                     arena_join(hearing->arena, party_names(victims), " ", "lost a peer"), NULL);
        return;
    }
    if (convict_silent(hearing, victims))
        return;
    struct party complaining = party_where(victims, complains_of_its_own_link);
    struct suspicion odd = hearing_suspect(hearing, hearing->all);
    if (odd.party.count && odd.weak) {
        hearing->drift_told = true;
        convict(hearing, odd.party,
                arena_join(hearing->arena, "differs from the rest, which may be the cause", ": ",
                           odd.why),
                NULL);
    } else if (complaining.count == 1 && !hearing->unwatched) {
        convict(hearing, complaining, verdict_predicate(complaining.members[0]), "has failed");
    } else {
        const char *sequel =
            hearing->unwatched
                ? arena_printf(hearing->arena, "The cause may lie with %s, not watched here.",
                               hearing->unwatched)
                : "No member shows a cause of its own.";
        hearing_make_wait(hearing, victims, NULL, true);
        hearing_rule(
            hearing, STATE_FAILED, first,
            arena_join(hearing->arena, party_names(victims), " ", verdict_predicate(first)),
            sequel);
    }
}

bool hearing_failure(struct hearing *hearing)
{
    struct party failed = party_in_state(hearing->all, STATE_FAILED);
    if (!failed.count)
        return false;
    struct party faulty = party_where(hearing->all, has_gpu_fault);
    struct party victims = party_where(failed, is_victim);
    if (faulty.count && faulty.count < hearing->all.count) {
        struct party first = party_of(first_to_fail(faulty));
        convict(hearing, first, verdict_predicate(first.members[0]), "has a GPU fault");
    } else if (victims.count < failed.count) {
        rule_on_own_failures(hearing, party_without(failed, victims));
    } else {
        rule_on_victims(hearing, victims);
    }
    return true;
}
