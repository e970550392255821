/* A group whose members all run, and are not all up: who is behind, and whether anybody is stuck.
 */
#include "core/judge/hearing.h"

#include "core/base/format.h"
#include "core/judge/life.h"
#include "core/judge/verdict.h"

static bool is_starting(const struct dossier *member)
{
    return member->starting;
}

static bool is_alive(const struct dossier *member)
{
    return member->moving || member->working;
}

static bool shows_its_place(const struct dossier *member)
{
    return member->summary->outcome != OUTCOME_NONE;
}

/* A host is only as far as its last rank, which the milestone does not count. */
static int position(const struct dossier *member)
{
    return 2 * member->summary->milestone - (member->summary->behind_count > 0);
}

/* Those that cannot be shown to be past the last one. A gap in a log may hide markers. */
static struct party find_rear(struct party starting)
{
    int last = INT32_MAX;
    for (size_t i = 0; i < starting.count; i++) {
        const struct dossier *member = starting.members[i];
        if (!member->run->has_gap && !member->ranks_up && position(member) < last)
            last = position(member);
    }
    struct party rear = party_with_room(starting);
    for (size_t i = 0; i < starting.count; i++)
        if (position(starting.members[i]) <= last)
            rear.members[rear.count++] = starting.members[i];
    return rear;
}

/* When the leader went past the place where the laggard is. Until then, the laggard may have been
 * waiting for it, and its stillness was no fault of its own. */
static int64_t overtaken_at(const struct dossier *laggard, const struct dossier *leader)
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

static bool all_overdue(struct party party, struct motion motion)
{
    for (size_t i = 0; i < party.count; i++)
        if (!life_is_overdue(party.members[i], motion))
            return false;
    return true;
}

static void conclude_all_stuck(struct party party)
{
    for (size_t i = 0; i < party.count; i++)
        life_conclude_stuck(party.members[i]);
}

static void convict(struct hearing *hearing, struct party culprits, const char *why)
{
    struct arena *arena = hearing->arena;
    struct dossier *first = culprits.members[0];
    conclude_all_stuck(culprits);
    for (size_t i = 0; i < culprits.count; i++) {
        struct service_status *status = culprits.members[i]->status;
        status->reason = arena_join(arena, why, "; ", status->reason);
    }
    const char *sentence =
        culprits.count == 1
            ? arena_join(arena, party_names(culprits), " ", verdict_predicate(first))
            : arena_printf(arena, "%s are stuck in %s for %s", party_names(culprits),
                           life_phase_name(first), format_span(first->status->still_ms).text);
    hearing_rule(
        hearing, STATE_STUCK, first, arena_join(arena, sentence, "; ", why),
        hearing_make_wait(hearing, culprits, party_says(culprits, "is stuck", "are stuck"), true));
    hearing_blame(hearing, culprits);
}

static void rule_unwatched(struct hearing *hearing, struct party still)
{
    struct arena *arena = hearing->arena;
    const char *reason = arena_printf(arena, "waits for %s, not watched here", hearing->unwatched);
    for (size_t i = 0; i < still.count; i++)
        dossier_conclude(still.members[i], STATE_WAITING, reason);
    hearing_rule(hearing, STATE_WAITING, still.members[0],
                 arena_printf(arena, "%s %s in %s, probably for %s: missing, or not watched here",
                              party_names(still), party_says(still, "waits", "wait"),
                              life_phase_name(still.members[0]), hearing->unwatched),
                 NULL);
    hearing->verdict->trouble = all_overdue(still, party_motion(still));
}

/* Where a rank has nothing to do but wait for the others. */
static bool is_at_barrier(const struct dossier *member)
{
    return member->status->phase_done || member->ranks_up ||
           member->status->phase == PHASE_DIST_INIT;
}

static void rule_standstill(struct hearing *hearing, struct party still)
{
    struct arena *arena = hearing->arena;
    struct suspicion suspicion = hearing_suspect(hearing, still);
    if (suspicion.party.count && !suspicion.weak) {
        convict(hearing, suspicion.party, suspicion.why);
        return;
    }
    conclude_all_stuck(still);
    struct dossier *first = still.members[0];
    int64_t still_ms = first->status->still_ms;
    for (size_t i = 1; i < still.count; i++)
        if (still.members[i]->status->still_ms < still_ms)
            still_ms = still.members[i]->status->still_ms;
    const char *sentence =
        still.count == 1
            ? arena_join(arena, party_names(still), " ", verdict_predicate(first))
            : arena_join(arena,
                         arena_printf(arena, "%s are stuck at the same point, in %s, for %s",
                                      still.count == hearing->all.count ? party_everyone(still)
                                                                        : party_names(still),
                                      life_place(first), format_span(still_ms).text),
                         ": ", life_symptoms(first));
    const char *sequel = "No host stands out; a stack dump may tell.";
    if (hearing->unwatched)
        sequel =
            arena_printf(arena, "The cause may lie with %s, not watched here.", hearing->unwatched);
    if (!hearing->unwatched && hearing->all.count == 1) {
        suspicion.party = still;
        sequel = NULL;
    }
    if (suspicion.why) {
        sequel = arena_printf(arena, "Only %s differs, which may be the cause: %s.",
                              party_names(suspicion.party), suspicion.why);
        hearing->drift_told = true;
    }
    hearing_make_wait(hearing, still, NULL, true);
    hearing_rule(hearing, STATE_STUCK, suspicion.party.count ? suspicion.party.members[0] : first,
                 sentence, sequel);
    hearing_blame(hearing, suspicion.party);
}

/* The group is ready when its last member is. */
static void share_eta(struct party starting, struct party rear)
{
    int64_t eta_ms = UNKNOWN;
    for (size_t i = 0; i < rear.count; i++)
        eta_ms = later_of(eta_ms, rear.members[i]->status->eta_ms);
    for (size_t i = 0; is_known(eta_ms) && i < starting.count; i++)
        eta_ms = later_of(eta_ms, starting.members[i]->status->eta_ms);
    for (size_t i = 0; i < starting.count; i++)
        starting.members[i]->status->eta_ms = eta_ms;
}

static void rule_under_way(struct hearing *hearing, struct party starting, struct party rear)
{
    struct arena *arena = hearing->arena;
    struct party alive = party_where(rear, is_alive);
    struct party awaited = alive.count ? alive : rear;
    struct dossier *first = awaited.members[0];
    if (hearing->coupled)
        share_eta(starting, rear);
    /* One that is level with a working peer, and at no barrier, is not known to wait for it. */
    struct party others = party_without(starting, awaited), held_up = party_with_room(others);
    for (size_t i = 0; i < others.count; i++)
        if (position(others.members[i]) > position(first) || is_at_barrier(others.members[i]))
            held_up.members[held_up.count++] = others.members[i];
    const char *sequel = hearing_hold_up(hearing, held_up, awaited, NULL, false);
    const char *sentence;
    if (sequel && first->status->phase == PHASE_WARMUP)
        sentence = arena_join(arena, party_names(awaited), " ",
                              party_says(awaited, "warms up", "warm up"));
    else if (sequel)
        sentence = arena_printf(arena, "%s %s %s, in %s", party_names(awaited),
                                party_says(awaited, "is", "are"),
                                alive.count ? "slow but working" : "behind", life_place(first));
    else if (starting.count == 1)
        sentence =
            arena_printf(arena, "%s is starting, in %s", party_names(starting), life_place(first));
    else
        sentence = arena_printf(arena, "%zu members are starting, in %s", starting.count,
                                life_place(first));
    sentence = arena_join(arena, sentence, ": ", sequel ? first->status->reason : NULL);
    hearing_rule(hearing, STATE_STARTING, first, sentence, sequel);
}

/* Whether the rear is held to account by itself, and then the motion that it is judged by. */
static bool rear_stands_out(const struct hearing *hearing, struct party rear, struct motion *motion)
{
    struct party leaders = party_where(party_without(hearing->all, rear), shows_its_place);
    if (!leaders.count || (rear.count > 2 && rear.count > leaders.count))
        return false;
    int64_t overtaken_ms = INT64_MAX;
    for (size_t i = 0; i < leaders.count; i++) {
        int64_t at_ms = overtaken_at(rear.members[0], leaders.members[i]);
        overtaken_ms = at_ms < overtaken_ms ? at_ms : overtaken_ms;
    }
    *motion = motion_merge(party_motion(rear), (struct motion){overtaken_ms, UNKNOWN});
    for (size_t i = 0; i < rear.count; i++) {
        const struct dossier *member = rear.members[i];
        if (member->run->has_gap)
            return false;
        /* A worker prints less than its head, so it may only seem behind while that one works. */
        if (member->summary->headless || member->status->phase_done)
            *motion = motion_merge(*motion, party_motion(leaders));
    }
    return true;
}

bool hearing_start(struct hearing *hearing)
{
    struct party starting = party_where(hearing->all, is_starting);
    if (!starting.count)
        return false;
    struct party rear = find_rear(starting);
    struct suspicion cut_off = hearing_cut_off(hearing, starting);
    struct motion motion;
    bool stands_out = rear_stands_out(hearing, rear, &motion);
    if (cut_off.party.count &&
        cut_off.party.count < hearing->all.count + (hearing->unwatched != NULL)) {
        if (all_overdue(cut_off.party, party_motion(cut_off.party))) {
            convict(hearing, cut_off.party, cut_off.why);
            return true;
        }
        for (size_t i = 0; i < cut_off.party.count; i++)
            cut_off.party.members[i]->status->reason = cut_off.why;
        hearing_rule(hearing, STATE_STARTING, cut_off.party.members[0],
                     arena_join(hearing->arena, party_names(cut_off.party), ": ", cut_off.why),
                     hearing_make_wait(hearing, cut_off.party, NULL, true));
        hearing_blame(hearing, cut_off.party);
    } else if (stands_out && all_overdue(rear, motion)) {
        struct suspicion narrowed = hearing_suspect(hearing, rear);
        if (narrowed.party.count && !narrowed.weak)
            convict(hearing, narrowed.party, narrowed.why);
        else
            convict(hearing, rear, NULL);
    } else if (hearing->unwatched && !party_where(starting, is_alive).count &&
               party_where(starting, is_at_barrier).count == starting.count) {
        rule_unwatched(hearing, starting);
    } else if (!stands_out && all_overdue(starting, party_motion(hearing->all))) {
        rule_standstill(hearing, starting);
    } else {
        rule_under_way(hearing, starting, rear);
    }
    return true;
}
