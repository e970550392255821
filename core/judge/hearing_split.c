/* A group of which some members were restarted, while the others belong to the start before. */
#include "core/judge/hearing.h"

#include "core/base/format.h"
#include "core/judge/life.h"

enum { MARGIN_MS = 2 * SECOND_MS }; /* For the error in mapping two hosts' clocks. */

int64_t hearing_joined_at(const struct dossier *member)
{
    const struct summary *summary = member->summary;
    for (size_t i = 0; i < summary->span_count; i++) {
        const struct phase_span *span = &summary->spans[i];
        if (span->phase == PHASE_DIST_INIT && is_known(span->done_ms))
            return span->done_ms;
        if (span->phase > PHASE_DIST_INIT)
            return span->begin_ms;
    }
    return member->ready_ms;
}

static struct party find_newcomers(struct party all)
{
    int64_t first_ms = INT64_MAX;
    for (size_t i = 0; i < all.count; i++) {
        int64_t joined_ms = hearing_joined_at(all.members[i]);
        if (is_known(joined_ms) && joined_ms < first_ms)
            first_ms = joined_ms;
    }
    struct party newcomers = party_with_room(all);
    for (size_t i = 0; i < all.count; i++) {
        struct dossier *member = all.members[i];
        if (member->starting && !member->run->has_gap && !is_known(hearing_joined_at(member)) &&
            span_between(first_ms, member->run->started_ms) > MARGIN_MS)
            newcomers.members[newcomers.count++] = member;
    }
    return newcomers;
}

static bool is_veteran(const struct dossier *member)
{
    return is_known(hearing_joined_at(member));
}

bool hearing_split(struct hearing *hearing)
{
    struct arena *arena = hearing->arena;
    struct party fresh = hearing->coupled ? find_newcomers(hearing->all) : (struct party){0};
    if (!fresh.count)
        return false;
    struct party old = party_where(hearing->all, is_veteran);
    struct party culprits = fresh.count > old.count ? old : fresh;
    struct motion motion = party_motion(fresh);
    bool overdue = true;
    int64_t age_ms = INT64_MAX;
    for (size_t i = 0; i < fresh.count; i++) {
        overdue &= life_is_overdue(fresh.members[i], motion);
        if (fresh.members[i]->status->elapsed_ms < age_ms)
            age_ms = fresh.members[i]->status->elapsed_ms;
    }
    const char *sentence =
        arena_printf(arena, "%s %s restarted %s ago, but %s still %s to the start before",
                     party_names(fresh), party_says(fresh, "was", "were"), format_span(age_ms).text,
                     party_names(old), party_says(old, "belongs", "belong"));
    /* A loop over the hosts restarts them seconds apart. */
    if (age_ms < life_quiet_after(fresh.members[0])) {
        hearing_rule(hearing, STATE_STARTING, fresh.members[0], sentence, NULL);
        return true;
    }
    hearing_make_wait(hearing, fresh, party_says(fresh, "was restarted", "were restarted"), true);
    for (size_t i = 0; i < fresh.count; i++) {
        struct dossier *member = fresh.members[i];
        if (overdue)
            life_conclude_stuck(member);
        else if (!member->moving)
            member->status->state = STATE_WAITING;
        member->status->reason = "its peers still belong to the start before";
        member->status->eta_ms = UNKNOWN;
    }
    hearing_rule(hearing, overdue ? STATE_STUCK : STATE_WAITING, culprits.members[0], sentence,
                 "Restart the whole group.");
    hearing_blame(hearing, culprits);
    return true;
}
