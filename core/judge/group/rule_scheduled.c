/* Groups that a scheduler places, and may make anew. */
#include "core/base/format.h"
#include "core/judge/group/group_analysis.h"

enum { RECALLED_MS = 24 * 60 * MINUTE_MS, SAME_DEATH_MS = 15 * MINUTE_MS };

bool rule_held(const struct group_analysis *group, struct diagnosis *result)
{
    struct member_set held = members_in_state(group->all, STATE_QUEUED);
    if (!held.count)
        held = members_where(group->all, scheduled_is_held);
    if (!held.count)
        return false;
    const struct service_status *first = held.members[0]->status;
    const char *what = first->state == STATE_QUEUED
                           ? members_says(held, "is queued", "are queued")
                           : members_says(held, "is being set up", "are being set up");
    const char *sentence =
        arena_join(group->arena, arena_join(group->arena, members_names(held), " ", what), ": ",
                   held.members[0]->run->unit.problem);
    const char *sequel =
        diagnose_waiting(group, result, members_without(group->all, held), held, what, false);
    diagnose(result, first->state, held.members[0], sentence, sequel);
    return true;
}

/* A scheduler's own times have whole seconds, so the log's are better. */
static int64_t death_time(const struct run *run)
{
    return run->summary->outcome == OUTCOME_FAILED && is_known(run->summary->failed_ms)
               ? run->summary->failed_ms
               : ending_began_at(run);
}

/* Its operator may have deleted it between its fatal line and its exit. */
static bool died_before(const struct service_analysis *member)
{
    const struct run *run = member->service->previous_run;
    if (!run || !scheduled_is_placed(member) ||
        !analysis_is_recent(member, death_time(run), RECALLED_MS))
        return false;
    if (run->summary->outcome == OUTCOME_FAILED &&
        death_time(run) < activity_vitals(run->activity)->stop_asked_ms)
        return true;
    return (run->unit.activity == UNIT_FAILED || run->unit.activity == UNIT_AWAITING_RESTART ||
            run->summary->outcome == OUTCOME_FAILED) &&
           !ending_was_stop(run);
}

const char *describe_first_death(const struct group_analysis *group)
{
    const struct service_analysis *first = NULL;
    struct failure failure = {0};
    struct member_set dead = members_where(group->all, died_before);
    int64_t last_ms = UNKNOWN;
    for (size_t i = 0; i < dead.count; i++)
        last_ms = later_of(last_ms, death_time(dead.members[i]->service->previous_run));
    for (size_t i = 0; i < dead.count; i++) {
        const struct run *run = dead.members[i]->service->previous_run;
        struct failure own = failure_read(dead.members[i], run, (struct clue){0}, (struct clue){0});
        if (failure_is_secondhand(own.cause) || death_time(run) < last_ms - SAME_DEATH_MS ||
            (first && death_time(run) >= death_time(failure.run)))
            continue;
        first = dead.members[i];
        failure = own;
    }
    if (!first || group->all.count < 2)
        return NULL;
    const char *place = failure.run->place ? failure.run->place
                                           : arena_join(group->arena, first->host->name, "/",
                                                        first->service->spec.name);
    return verdict_sentence(
        group->arena,
        arena_printf(group->arena, "Before this start, %s died first, %s ago: %s", place,
                     format_span(span_between(death_time(failure.run), first->now_ms)).text,
                     failure.text));
}
