#include "core/judge/ending.h"

#include "core/base/format.h"
#include "core/base/text.h"
#include "core/judge/failure.h"

enum {
    LAST_WORDS_MS = 1500,        /* The journal runs up to half a second behind the unit's state. */
    TOGETHER_MS = 5 * SECOND_MS, /* An error this close to a stop is part of the stop. */
    LINGER_MS = 10 * SECOND_MS,
    LOOP_RESTARTS = 2,
    SHORT_LIFE_MS = 10 * MINUTE_MS,
};

/* We stop or restart this run. */
static bool ending_was_ordered(const struct dossier *dossier)
{
    const struct action_record *action = &dossier->service->action;
    return is_known(action->at_ms) && action->verb != ACTION_START &&
           action->stage != ACTION_FAILED && action->run_serial == dossier->run->serial;
}

static void conclude_failed(struct dossier *dossier, const struct failure *failure,
                            const char *reason)
{
    struct service_status *status = dossier->status;
    const struct run *run = failure->run;
    dossier_conclude(dossier, STATE_FAILED, reason);
    dossier->starting = false;
    dossier->died_silently = failure->unexplained;
    dossier->failed_ms =
        run->summary->outcome == OUTCOME_FAILED && is_known(run->summary->failed_ms)
            ? run->summary->failed_ms
            : later_of(run->unit.ended_ms, run->summary->last_line_ms);
    status->quiet = false;
    status->eta_ms = UNKNOWN;
    status->cause = failure->cause;
    status->cause_line = failure->line;
    if (failure->line && !failure->from_kernel) {
        status->cause_run = run;
        status->cause_position = run->summary->cause_line.position;
    }
    status->advice = failure_advise(dossier, failure);
}

/* A run that is known from its first line has no count until its manager is next asked. A loop
 * must not seem to end for that second, unless it was we who broke it. */
static int64_t count_restarts(const struct dossier *dossier)
{
    const struct run *run = dossier->run, *previous = dossier->service->previous_run;
    const struct action_record *action = &dossier->service->action;
    if (is_known(run->unit.restarts) || !previous || previous->unit.restarts < 1 ||
        (is_known(action->at_ms) && action->run_serial == previous->serial))
        return run->unit.restarts;
    int64_t pause_ms = span_between(
        later_of(previous->unit.ended_ms, previous->summary->last_line_ms), run->started_ms);
    bool automatic = previous->unit.activity == UNIT_AWAITING_RESTART ||
                     (is_known(pause_ms) && pause_ms < LAST_WORDS_MS);
    return automatic ? previous->unit.restarts + 1 : UNKNOWN;
}

static const char *describe_loop(const struct dossier *dossier, const char *last_failure)
{
    return arena_join(dossier->arena,
                      arena_printf(dossier->arena, "crash loop: restarted %s times",
                                   format_count(count_restarts(dossier)).text),
                      "; last failure: ", last_failure);
}

static void fail(struct dossier *dossier)
{
    struct arena *arena = dossier->arena;
    const struct unit_state *unit = &dossier->run->unit;
    struct failure failure =
        failure_read(arena, dossier->run, dossier->oom_kill, dossier->port_taken);
    const char *reason = failure.text;
    if (failure.cause == CAUSE_PORT_IN_USE)
        reason = arena_join(arena, reason, "; ", dossier->port_taken.text);
    else if (failure.cause >= CAUSE_GPU_OOM && failure.cause <= CAUSE_GPU_BUSY)
        reason = arena_join(arena, reason, "; ", dossier->vram_held.text);
    reason = arena_join(arena, dossier->gpu_fault.text, "; ", reason);
    if (count_restarts(dossier) >= LOOP_RESTARTS && dossier->status->elapsed_ms < 3 * SHORT_LIFE_MS)
        reason = dossier->crash_loop = describe_loop(dossier, reason);
    else if (unit->activity == UNIT_AWAITING_RESTART)
        reason = arena_join(arena, reason, "; ", "it will be restarted");
    conclude_failed(dossier, &failure, reason);
    if (unit->activity == UNIT_ACTIVE && is_known(dossier->failed_ms) &&
        !dossier_is_recent(dossier, dossier->failed_ms, LINGER_MS))
        dossier->status->reason =
            arena_printf(arena, "%s; its process hangs on, %s later", reason,
                         format_span(span_between(dossier->failed_ms, dossier->now_ms)).text);
}

static bool log_says_stop(const struct summary *summary)
{
    return summary->outcome == OUTCOME_STOPPING || summary->outcome == OUTCOME_STOPPED;
}

/* Engines die noisily when they are stopped: by their own SIGKILL, or over a peer that went first.
 */
static bool error_came_with_stop(const struct dossier *dossier)
{
    const struct summary *summary = dossier->summary;
    const struct unit_state *unit = &dossier->run->unit;
    bool secondhand = failure_is_secondhand(summary->cause);
    int64_t asked_ms = dossier->vitals->stop_asked_ms;
    if (secondhand && ending_was_ordered(dossier))
        return true;
    if (!is_known(asked_ms) && secondhand && failure_exit_is_gentle(unit))
        asked_ms = unit->ended_ms;
    if (!is_known(asked_ms) || !is_known(summary->failed_ms))
        return false;
    return asked_ms - summary->failed_ms < (secondhand ? TOGETHER_MS : 0) ||
           (summary->cause == CAUSE_OTHER && ending_was_ordered(dossier) &&
            asked_ms - summary->failed_ms < TOGETHER_MS);
}

static bool ended_on_request(const struct dossier *dossier)
{
    const struct unit_state *unit = &dossier->run->unit;
    if (text_equal(unit->result, "oom-kill") || text_equal(unit->result, "start-limit-hit"))
        return false;
    if (is_known(dossier->vitals->stop_asked_ms) || ending_was_ordered(dossier))
        return true;
    if (unit->activity == UNIT_AWAITING_RESTART)
        return false;
    if (unit->activity == UNIT_VANISHED && dossier->summary->outcome == OUTCOME_NONE)
        return !is_known(dossier->vitals->end_seen_ms);
    /* systemd logs every stop that it makes, so without that line a start gave up by itself. */
    bool gave_up = unit->exit_status == 0 && dossier->summary->outcome == OUTCOME_STARTING &&
                   dossier->service->spec.kind == SERVICE_UNIT && !dossier->run->has_gap &&
                   is_known(dossier->vitals->end_seen_ms);
    return (failure_exit_is_gentle(unit) && !gave_up) || log_says_stop(dossier->summary);
}

/* Whether it is too early to say how it ended. A restart would not leave the time to wait. */
static bool awaits_last_words(const struct dossier *dossier)
{
    return dossier->summary->outcome != OUTCOME_FAILED &&
           dossier->run->unit.activity != UNIT_AWAITING_RESTART &&
           dossier_is_recent(dossier, dossier->vitals->end_seen_ms, LAST_WORDS_MS);
}

static void conclude_stopped(struct dossier *dossier)
{
    const struct run *run = dossier->run;
    const char *reason = NULL;
    if (text_equal(run->unit.result, "timeout"))
        reason = "it did not stop in time, and was killed";
    else if (is_known(run->unit.ended_ms))
        reason = arena_printf(dossier->arena, "stopped %s ago",
                              format_span(span_between(run->unit.ended_ms, dossier->now_ms)).text);
    if (dossier->status->phase == PHASE_LAUNCH)
        dossier->status->phase = PHASE_NONE;
    dossier_conclude(dossier, STATE_STOPPED, reason);
}

static bool judge_over(struct dossier *dossier, bool log_failed)
{
    bool never_ran = !dossier->run->id && dossier->run->unit.activity != UNIT_FAILED;
    if (never_ran || (!log_failed && ended_on_request(dossier))) {
        conclude_stopped(dossier);
    } else if (awaits_last_words(dossier)) {
        dossier->ending = true;
        if (dossier->summary->outcome == OUTCOME_STARTING)
            dossier_conclude(dossier, STATE_STARTING, "its process has just ended");
        else
            dossier_conclude(dossier, STATE_STOPPING, "its process has just ended");
    } else {
        fail(dossier);
    }
    return true;
}

bool ending_judge(struct dossier *dossier)
{
    const struct summary *summary = dossier->summary;
    enum unit_activity activity = dossier->run->unit.activity;
    bool log_failed = summary->outcome == OUTCOME_FAILED && !error_came_with_stop(dossier);
    if (activity != UNIT_ACTIVE && activity != UNIT_STOPPING && activity != UNIT_UNOBSERVED) {
        if (summary->outcome == OUTCOME_FAILED && !log_failed) {
            conclude_stopped(dossier);
            return true;
        }
        return judge_over(dossier, log_failed);
    }
    bool crashed = activity == UNIT_STOPPING && !is_known(dossier->vitals->stop_asked_ms) &&
                   !ended_on_request(dossier);
    if (log_failed || (crashed && !awaits_last_words(dossier)))
        fail(dossier);
    else if (crashed)
        judge_over(dossier, false);
    else if (activity == UNIT_UNOBSERVED &&
             (summary->outcome == OUTCOME_STOPPED ||
              (ending_was_ordered(dossier) && dossier->service->action.stage == ACTION_DONE)))
        conclude_stopped(dossier);
    else if (activity == UNIT_STOPPING || log_says_stop(summary) ||
             summary->outcome == OUTCOME_FAILED)
        dossier_conclude(dossier, STATE_STOPPING, NULL);
    else
        return false;
    return true;
}

/* How long the run before this one lasted, or UNKNOWN. */
static int64_t previous_life(const struct dossier *dossier, bool *was_ready)
{
    const struct service *service = dossier->service;
    const struct run *previous = service->previous_run;
    if (previous) {
        *was_ready = previous->summary->phase == PHASE_SERVING;
        int64_t end_ms = previous->unit.ended_ms;
        return span_between(previous->started_ms,
                            is_known(end_ms) ? end_ms : dossier->run->started_ms);
    }
    for (size_t i = service->past_start_count; i-- > 0;) {
        const struct past_start *start = &service->past_starts[i];
        if (text_equal(start->run_id, dossier->run->id))
            continue;
        *was_ready = start->ready;
        if (!start->ready || !is_known(dossier->run->started_ms))
            return start->duration_ms;
        return span_between(start->started_wall_ms,
                            dossier->run->started_ms + dossier->fleet->wall_offset_ms);
    }
    return UNKNOWN;
}

static bool was_stopped(const struct run *run)
{
    return is_known(activity_vitals(run->activity)->stop_asked_ms) || log_says_stop(run->summary);
}

void ending_recall(struct dossier *dossier)
{
    const struct run *previous = dossier->service->previous_run;
    struct service_status *status = dossier->status;
    int64_t restarts = count_restarts(dossier);
    if (restarts < 1 || (previous && was_stopped(previous)))
        return;
    struct failure failure = {.run = dossier->run, .cause = CAUSE_OTHER, .unexplained = true};
    if (previous)
        failure = failure_read(dossier->arena, previous, (struct clue){0}, (struct clue){0});
    status->last_failure = previous ? failure.text : "the run before this one ended by itself";

    /* The count goes back to the last start by hand, which may be months ago. */
    bool was_ready = false;
    int64_t life_ms = previous_life(dossier, &was_ready);
    bool looping = restarts >= LOOP_RESTARTS && (!was_ready || life_ms < SHORT_LIFE_MS);
    int64_t proven_ms = is_known(life_ms) ? life_ms + life_ms / 2 + LINGER_MS : MINUTE_MS;
    if (looping && status->elapsed_ms < later_of(proven_ms, SHORT_LIFE_MS))
        dossier->crash_loop = describe_loop(dossier, failure.text);
    bool unproven = dossier->starting || status->state == STATE_RUNNING;
    if (dossier->crash_loop && unproven && status->elapsed_ms < proven_ms)
        conclude_failed(dossier, &failure, dossier->crash_loop);
    else if (dossier->starting && !status->reason)
        status->reason =
            arena_join(dossier->arena, "restarted after a failure", ": ", failure.text);
}
