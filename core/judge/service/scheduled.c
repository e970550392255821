/* What only a pod or a job knows: that it is held before its engine runs, and its deadline. */
#include "core/base/format.h"
#include "core/judge/service/service_analysis.h"
#include "core/kinds/manager.h"

bool scheduled_is_placed(const struct service_analysis *analysis)
{
    return manager_of(analysis->service->spec.kind)->scheduler != NULL;
}

bool scheduled_is_held(const struct service_analysis *analysis)
{
    enum state state = analysis->status->state;
    return state == STATE_QUEUED || (state == STATE_STARTING && analysis->run->unit.stage);
}

bool scheduled_judge_held(struct service_analysis *analysis)
{
    const struct unit_state *unit = &analysis->run->unit;
    struct service_status *status = analysis->status;
    if (unit->activity != UNIT_QUEUED && !(unit->activity == UNIT_ACTIVE && unit->stage))
        return false;
    analysis_conclude(analysis, unit->activity == UNIT_QUEUED ? STATE_QUEUED : STATE_STARTING,
                      unit->problem);
    status->phase = unit->stage;
    status->elapsed_ms = span_between(analysis->run->started_ms, analysis->now_ms);
    status->silent_ms = UNKNOWN;
    ending_recall(analysis);
    if (status->last_failure)
        status->reason = arena_join(analysis->arena, status->reason,
                                    "; its last run failed: ", status->last_failure);
    return true;
}

/* How long the last good start took, unless this one is known to be of another model. */
static int64_t usual_duration(const struct service_analysis *analysis)
{
    const struct past_start *start = analysis->status->previous_start;
    bool is_like = analysis->memo->like_starts || !analysis->summary->arg_count;
    return start && is_like ? start->duration_ms : UNKNOWN;
}

static const char *describe_need(const struct service_analysis *analysis, int64_t limit_ms)
{
    const struct run *previous = analysis->service->previous_run;
    int64_t usual_ms = usual_duration(analysis), bar_ms = forecast_bar_left(analysis);
    if (usual_ms > limit_ms)
        return arena_printf(analysis->arena, "this start usually takes %s",
                            format_stopwatch(usual_ms).text);
    if (analysis->starting && is_known(bar_ms) && analysis->status->elapsed_ms + bar_ms > limit_ms)
        return "by its progress bar this start needs longer";
    bool was_cut_off =
        previous && previous->unit.limit_ms >= limit_ms &&
        previous->summary->phase != PHASE_SERVING &&
        (previous->unit.cause == CAUSE_PROBE_KILLED || previous->unit.cause == CAUSE_TIME_LIMIT);
    return was_cut_off ? "its last start was killed before it was ready" : NULL;
}

struct finding scheduled_check_limit(const struct service_analysis *analysis)
{
    int64_t limit_ms = analysis->run->unit.limit_ms;
    if (limit_ms <= 0 || !scheduled_is_placed(analysis) || analysis->status->phase == PHASE_SERVING)
        return (struct finding){0};
    enum finding_id id = manager_of(analysis->service->spec.kind)->scheduler->limit_finding;
    const char *need = describe_need(analysis, limit_ms);
    if (!need)
        return (struct finding){0};
    bool is_probe = id == FINDING_PROBE_TOO_SHORT;
    return (struct finding){
        .id = id,
        .text =
            arena_printf(analysis->arena, "its %s allows %s, but %s: %s",
                         is_probe ? "probe" : "time limit", format_stopwatch(limit_ms).text, need,
                         is_probe ? "give it a startup probe with a higher failureThreshold"
                                  : "submit it with a longer --time")};
}
