/* The sentence about one service in trouble, and the evidence under any verdict. */
#include "core/judge/group/group_analysis.h"

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"

enum { LISTED_MAX = 16, LINES_PER_MEMBER = 9 };

const char *verdict_sentence(struct arena *arena, const char *text)
{
    return text_ends_with(text, ".") ? text : arena_join(arena, text, "", ".");
}

static const char *describe_failure(const struct service_analysis *analysis)
{
    struct arena *arena = analysis->arena;
    const struct service_status *status = analysis->status;
    const char *text = "failed";
    if (status->phase == PHASE_SERVING)
        text = "failed while serving";
    else if (status->phase && !analysis->crash_loop && status->cause != CAUSE_IMAGE_PULL)
        text = arena_join(arena, "failed", " in ", phase_names[status->phase]);
    return arena_join(arena, text, ": ", status->reason);
}

const char *verdict_predicate(const struct service_analysis *analysis)
{
    struct arena *arena = analysis->arena;
    const struct service_status *status = analysis->status;
    switch (status->state) {
    case STATE_FAILED:
        return describe_failure(analysis);
    case STATE_STUCK: {
        const char *text =
            arena_printf(arena, "is stuck %s %s for %s", status->phase_done ? "after" : "in",
                         life_phase_name(analysis), format_span(status->still_ms).text);
        return arena_join(arena, text, ": ",
                          arena_join(arena, life_step(analysis), ", ", life_symptoms(analysis)));
    }
    case STATE_UNKNOWN:
        return arena_join(arena, "cannot be seen", ": ", status->reason);
    case STATE_UNHEALTHY:
        return arena_join(arena, "is unhealthy", ": ", status->reason);
    default:
        return arena_join(arena, arena_join(arena, "is", " ", state_names[status->state]), ": ",
                          analysis->gpu_fault.text ? analysis->gpu_fault.text : status->reason);
    }
}

static const char *describe_member(const struct service_analysis *member)
{
    struct arena *arena = member->arena;
    const struct service_status *status = member->status;
    const char *text = state_names[status->state];
    if (member->starting)
        text =
            arena_printf(arena, "%s (%s; log silent %s, all still %s)", text, life_place(member),
                         format_span(status->silent_ms).text, format_span(status->still_ms).text);
    else if (status->state == STATE_FAILED && is_known(member->failed_ms))
        text = arena_printf(arena, "failed %s ago",
                            format_span(span_between(member->failed_ms, member->now_ms)).text);
    return arena_join(arena, text, ": ", status->reason);
}

static size_t list_evidence(const struct service_analysis *member, bool is_subject,
                            const char **lines)
{
    const struct service_status *status = member->status;
    const char *cause_line = status->cause_line;
    const char *parts[LINES_PER_MEMBER] = {
        describe_member(member),
        cause_line || status->state == STATE_UNKNOWN ? cause_line : member->summary->last_line,
        member->gpu_fault.evidence,
        member->oom_kill.evidence == cause_line ? NULL : member->oom_kill.evidence,
        member->kernel_note.evidence,
        member->vram_held.text,
        member->drift.text,
        member->starting ? member->run->processes_problem : NULL,
        is_subject ? status->advice : NULL,
    };
    const char *name = members_names(members_of(member));
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i])
            lines[count++] = arena_join(member->arena, name, ": ", parts[i]);
    return count;
}

void verdict_add_evidence(struct verdict *verdict, struct member_set set)
{
    struct arena *arena = set.members[0]->arena;
    size_t limit = set.count < LISTED_MAX ? set.count : LISTED_MAX;
    const char **lines;
    ARENA_ARRAY(arena, lines, limit * LINES_PER_MEMBER + 1);
    size_t count = 0, listed = 0;
    /* The subject, then others in trouble, then the rest. */
    for (int turn = 0; turn < 3; turn++) {
        for (size_t i = 0; i < set.count && listed < limit; i++) {
            const struct service_analysis *member = set.members[i];
            bool is_subject = member->status == verdict->subject;
            bool notable = state_is_problem(member->status->state) || member->drift.text;
            if (turn != (is_subject ? 0 : notable ? 1 : 2))
                continue;
            count += list_evidence(member, is_subject, lines + count);
            listed++;
        }
    }
    if (listed < set.count)
        lines[count++] = arena_printf(arena, "and %zu more members", set.count - listed);
    verdict->evidence = lines;
    verdict->evidence_count = count;
}

void verdict_blame(struct verdict *verdict, struct member_set culprits)
{
    if (!culprits.count)
        return;
    const struct host **hosts;
    ARENA_ARRAY(culprits.members[0]->arena, hosts, culprits.count);
    size_t count = 0;
    for (size_t i = 0; i < culprits.count; i++)
        if (!count || hosts[count - 1] != culprits.members[i]->host)
            hosts[count++] = culprits.members[i]->host;
    verdict->culprits = hosts;
    verdict->culprit_count = count;
    verdict->trouble = true;
}

bool verdict_for_lone(struct service_analysis *analysis, struct verdict *verdict)
{
    struct service_status *status = analysis->status;
    if (analysis->starting && life_is_overdue(analysis, analysis->motion))
        life_conclude_stuck(analysis);
    bool doomed = analysis->starting && analysis->gpu_dead;
    if (!status->counts || !(state_is_problem(status->state) || doomed) ||
        (status->state == STATE_UNKNOWN && !status->settled))
        return false;
    struct member_set set = members_of(analysis);
    *verdict = (struct verdict){.subject = status, .state = status->state, .trouble = true};
    verdict->text = verdict_sentence(
        analysis->arena, arena_printf(analysis->arena, "%s/%s %s", analysis->host->name,
                                      analysis->service->spec.name, verdict_predicate(analysis)));
    verdict_blame(verdict, set);
    verdict_add_evidence(verdict, set);
    return true;
}
