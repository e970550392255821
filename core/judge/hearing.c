#include "core/judge/hearing.h"

#include "core/base/format.h"
#include "core/judge/drift.h"
#include "core/judge/life.h"
#include "core/judge/readiness.h"
#include "core/judge/verdict.h"

enum { RANKS_NAMED_MAX = 4 };

void hearing_rule(struct hearing *hearing, enum state state, struct dossier *subject,
                  const char *sentence, const char *sequel)
{
    struct arena *arena = hearing->arena;
    struct verdict *verdict = hearing->verdict;
    verdict->state = state;
    verdict->subject = subject->status;
    verdict->trouble |= state_is_problem(state);
    verdict->text = arena_join(
        arena, verdict_sentence(arena, arena_join(arena, hearing->group->name, ": ", sentence)),
        " ", sequel);
}

void hearing_blame(struct hearing *hearing, struct party culprits)
{
    verdict_blame(hearing->verdict, culprits);
}

static bool serves(const struct dossier *member)
{
    return member->status->state == STATE_READY || member->status->state == STATE_UNHEALTHY;
}

const char *hearing_hold_up(struct hearing *hearing, struct party others, struct party awaited,
                            const char *why, bool dead)
{
    struct arena *arena = hearing->arena;
    const char *reason = arena_join(
        arena, arena_join(arena, "waits for", " ", party_names(awaited)), ", which ", why);
    struct party waiting = party_with_room(others);
    for (size_t i = 0; i < others.count; i++) {
        struct dossier *member = others.members[i];
        if (dead)
            member->status->eta_ms = UNKNOWN;
        bool idle = member->starting && (!member->moving || member->ranks_up);
        if (!idle && !(dead && hearing->coupled && member->status->state == STATE_READY))
            continue;
        dossier_conclude(member, STATE_WAITING, reason);
        member->status->quiet = false;
        member->status->pace = NULL;
        waiting.members[waiting.count++] = member;
    }
    if (!waiting.count)
        return NULL;
    return arena_printf(arena, "%s %s for %s.", party_names(waiting),
                        party_says(waiting, "waits", "wait"), party_says(awaited, "it", "them"));
}

const char *hearing_make_wait(struct hearing *hearing, struct party awaited, const char *why,
                              bool dead)
{
    return hearing_hold_up(hearing, party_without(hearing->all, awaited), awaited, why, dead);
}

static const char *find_unwatched(const struct hearing *hearing, int64_t node_count)
{
    struct party all = hearing->all;
    int64_t missing = node_count - (int64_t)all.count;
    if (missing <= 0)
        return !hearing->head && all.members[0]->summary->headless ? "its head" : NULL;
    const char *ranks = NULL;
    int64_t found = 0;
    size_t next = 0;
    for (int64_t rank = 0; rank < node_count && found <= RANKS_NAMED_MAX; rank++) {
        while (next < all.count && all.members[next]->status->node_rank < rank)
            next++;
        if (next < all.count && all.members[next]->status->node_rank == rank)
            continue;
        found++;
        ranks = arena_join(hearing->arena, ranks, found == missing ? " and " : ", ",
                           arena_printf(hearing->arena, "%d", (int)rank));
    }
    if (found != missing || found > RANKS_NAMED_MAX)
        return arena_printf(hearing->arena, "%d of its %d nodes", (int)missing, (int)node_count);
    return arena_printf(hearing->arena, "node rank%s %s", format_plural(missing), ranks);
}

static void find_shape(struct hearing *hearing)
{
    int64_t node_count = 0, known = 0;
    for (size_t i = 0; i < hearing->all.count; i++) {
        struct dossier *member = hearing->all.members[i];
        node_count = later_of(node_count, member->status->node_count);
        hearing->coupled |= readiness_is_worker(member);
        known += member->status->state != STATE_RUNNING;
        bool leads = !readiness_is_worker(member) && member->summary->engine;
        if (leads && (!hearing->head ||
                      (member->status->node_rank == 0 && hearing->head->status->node_rank != 0)))
            hearing->head = member;
    }
    hearing->coupled |= node_count > 1;
    hearing->has_vacancy = known < node_count;
    hearing->unwatched = find_unwatched(hearing, node_count);
}

/* A worker serves when its head does, whether its own log is ahead of that or never gets there. */
static void follow_head(const struct dossier *head, struct dossier *worker)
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
        dossier_conclude(worker, STATE_WAITING, "its ranks are up; waits for its head");
    }
}

/* Behind a wrapper script, a node shows no engine until its imports are over. Any other member
 * that shows none may still do the work that the rest wait for. */
static void admit_nameless(const struct hearing *hearing)
{
    struct party nameless = party_in_state(hearing->all, STATE_RUNNING);
    for (size_t i = 0; i < nameless.count; i++) {
        if (hearing->has_vacancy) {
            nameless.members[i]->status->phase = PHASE_LAUNCH;
            life_assess(nameless.members[i]);
        } else {
            life_measure(nameless.members[i]);
        }
    }
}

static bool is_broken(const struct dossier *member)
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

static void rule_on(struct hearing *hearing, struct party party, const char *sequel)
{
    struct dossier *first = party.members[0];
    const char *sentence =
        arena_join(hearing->arena, party_names(party_of(first)), " ", verdict_predicate(first));
    if (party.count > 1)
        sentence =
            arena_printf(hearing->arena, "%s; so %s %s", sentence, party.count == 2 ? "is" : "are",
                         party_names((struct party){party.members + 1, party.count - 1}));
    hearing_rule(hearing, first->status->state, first, sentence, sequel);
}

/* A lost GPU or a suspended process is the trouble, wherever the others have got to. */
static bool hear_broken(struct hearing *hearing)
{
    struct party broken = party_where(hearing->all, is_broken);
    if (!broken.count || (broken.count == hearing->all.count && broken.count > 1))
        return false;
    for (size_t i = 0; i < broken.count; i++) {
        struct dossier *member = broken.members[i];
        if (member->starting && life_is_overdue(member, member->motion))
            life_conclude_stuck(member);
    }
    const char *why = broken.members[0]->gpu_dead ? "has a GPU fault" : "is stuck";
    rule_on(hearing, broken,
            hearing_make_wait(hearing, broken, broken.count == 1 ? why : NULL, true));
    hearing_blame(hearing, broken);
    return true;
}

static bool is_leaving(const struct dossier *member)
{
    return member->status->state == STATE_STOPPING || member->ending;
}

static bool is_handled(const struct dossier *member)
{
    const struct action_record *action = &member->service->action;
    return is_known(action->at_ms) && action->stage == ACTION_RUNNING;
}

static bool is_absent(const struct dossier *member)
{
    return member->status->state == STATE_STOPPED || member->status->state == STATE_UNKNOWN ||
           is_leaving(member);
}

/* Members are stopped and started seconds apart, and links come up one by one. */
static bool is_missed(const struct dossier *member)
{
    if (member->status->state == STATE_UNKNOWN)
        return member->status->settled;
    int64_t ended_ms = later_of(member->run->unit.ended_ms, member->vitals->end_seen_ms);
    return member->status->state == STATE_STOPPED && !is_handled(member) &&
           !dossier_is_recent(member, ended_ms, life_quiet_after(member));
}

static const char *describe_absence(struct party absent)
{
    const struct dossier *first = absent.members[0];
    if (first->status->state != STATE_UNKNOWN)
        return is_leaving(first) ? party_says(absent, "is stopping", "are stopping")
                                 : party_says(absent, "is stopped", "are stopped");
    if (!first->status->settled)
        return party_says(absent, "has not answered yet", "have not answered yet");
    if (!first->host_status->current)
        return party_says(absent, "is unreachable", "are unreachable");
    return "cannot be read";
}

static bool hear_absence(struct hearing *hearing)
{
    struct party absent = party_where(hearing->all, is_absent);
    if (!absent.count)
        return false;
    struct party missed = party_where(absent, is_missed);
    struct party leaving = party_where(absent, is_leaving);
    struct party named = leaving.count ? leaving : missed.count ? missed : absent;
    if (!leaving.count)
        named = party_in_state(named, named.members[0]->status->state);
    struct dossier *first = named.members[0];
    enum state state = leaving.count ? STATE_STOPPING : first->status->state;
    bool certain = !leaving.count && missed.count;
    const char *what = describe_absence(named);
    const char *sentence = arena_join(hearing->arena, party_names(named), " ", what);
    if (state == STATE_UNKNOWN && certain)
        sentence = arena_join(hearing->arena, sentence, ": ", first->status->reason);
    /* Out of our sight, it may be serving all the same. */
    const char *sequel = hearing_make_wait(hearing, named, what, certain && state == STATE_STOPPED);
    if (sequel && state != STATE_STOPPING)
        state = STATE_WAITING;
    else if (state == STATE_STOPPED && absent.count < hearing->all.count)
        state = party_without(hearing->all, absent).members[0]->status->state;
    hearing_rule(hearing, state, first, sentence, sequel);
    hearing->verdict->trouble = certain && (sequel || first->status->state == STATE_UNKNOWN);
    if (certain && sequel)
        hearing_blame(hearing, missed);
    return true;
}

static void hear_serving(struct hearing *hearing)
{
    struct party all = hearing->all;
    struct party ill = party_in_state(all, STATE_UNHEALTHY);
    struct party ready = party_in_state(all, STATE_READY);
    if (ill.count) {
        rule_on(hearing, ill, NULL);
        if (!hearing->coupled && ill.count < all.count)
            hearing_blame(hearing, ill);
    } else if (ready.count < all.count) {
        rule_on(hearing, party_without(all, ready), NULL);
    } else {
        const char *sentence =
            all.count == 1 ? arena_join(hearing->arena, party_names(all), " ", "is ready")
                           : arena_join(hearing->arena, party_everyone(all), " ", "are ready");
        hearing_rule(hearing, STATE_READY, hearing->head ? hearing->head : all.members[0], sentence,
                     NULL);
    }
}

static void mention_drift(struct hearing *hearing)
{
    struct party drifted = party_where(hearing->all, drift_was_found);
    struct verdict *verdict = hearing->verdict;
    if (!drifted.count || hearing->drift_told)
        return;
    if (!verdict->trouble)
        verdict->subject = drifted.members[0]->status;
    verdict->trouble = true;
    verdict->text = arena_printf(hearing->arena, "%s %s %s from the rest: %s.", verdict->text,
                                 party_names(drifted), party_says(drifted, "differs", "differ"),
                                 drifted.members[0]->drift.text);
}

void hearing_hold(struct hearing *hearing)
{
    *hearing->verdict = (struct verdict){.group = hearing->group};
    find_shape(hearing);
    for (size_t i = 0; hearing->head && i < hearing->all.count; i++)
        if (readiness_is_worker(hearing->all.members[i]) ||
            hearing->all.members[i]->status->state == STATE_RUNNING)
            follow_head(hearing->head, hearing->all.members[i]);
    admit_nameless(hearing);
    drift_find(hearing->all);
    if (!hearing_failure(hearing) && !hear_broken(hearing) && !hear_absence(hearing) &&
        !hearing_split(hearing) && !hearing_start(hearing))
        hear_serving(hearing);
    mention_drift(hearing);
    if (hearing->verdict->state != STATE_READY || hearing->verdict->trouble)
        verdict_add_evidence(hearing->verdict, hearing->all);
}
