#include "core/judge/service/service_analysis.h"

#include <string.h>

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/kinds/manager.h"

enum {
    COMEBACK_SHOWN_MS = 24 * 60 * MINUTE_MS,
    LAST_WORDS_MS = 1500,        /* The journal runs up to half a second behind the unit's state. */
    TOGETHER_MS = 5 * SECOND_MS, /* An error this close to a stop is part of the stop. */
    LINGER_MS = 10 * SECOND_MS,
    LAST_LINES = 256,
    LOOP_RESTARTS = 2,
    SHORT_LIFE_MS = 10 * MINUTE_MS,
};

/* We stop or restart this run. */
static bool ending_was_ordered(const struct service_analysis *analysis)
{
    const struct action_record *action = &analysis->service->action;
    return is_known(action->at_ms) && action->verb != ACTION_START &&
           action->stage != ACTION_FAILED && action->run_serial == analysis->run->serial;
}

/* Whether the manager's lines at the end of the log show a stop job. The unit's state cannot tell:
 * a quick stop falls between two looks, and an exit passes through "stopping" too. */
static enum tristate manager_logged_stop(const struct run *run)
{
    enum tristate found = TRI_UNKNOWN;
    for (uint64_t back = 1; back <= LAST_LINES; back++) {
        const struct log_entry *entry = logring_get(run->log, logring_end(run->log) - back);
        if (!entry)
            break;
        if (entry->kind != ENTRY_MANAGER)
            continue;
        if (text_starts_with(entry->text, "Stopping ") || text_starts_with(entry->text, "Stopped "))
            return TRI_YES;
        if (strstr(entry->text, ": Deactivated successfully") || strstr(entry->text, ": Succeeded"))
            found = TRI_NO;
    }
    return found;
}

/* systemd forgets the status of a unit that has ended well, unless something refers to the unit. */
static bool may_have_exited_with_0(const struct unit_state *unit)
{
    return unit->exit_status == 0 || (!is_known(unit->exit_status) && !is_known(unit->exit_signal));
}

static void conclude_failed(struct service_analysis *analysis, const struct failure *failure,
                            const char *reason)
{
    struct service_status *status = analysis->status;
    const struct run *run = failure->run;
    analysis_conclude(analysis, STATE_FAILED, reason);
    analysis->starting = false;
    analysis->died_silently = failure->unexplained;
    analysis->failed_ms =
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
    status->advice = failure_advise(analysis, failure);
}

/* A run that is known from its first line has no count until its manager is next asked. A loop
 * must not seem to end for that second, unless it was we who broke it. */
static int64_t count_restarts(const struct service_analysis *analysis)
{
    const struct run *run = analysis->run, *previous = analysis->service->previous_run;
    const struct action_record *action = &analysis->service->action;
    if (is_known(run->unit.restarts) || !previous || previous->unit.restarts < 1 ||
        (is_known(action->at_ms) && action->run_serial == previous->serial))
        return run->unit.restarts;
    int64_t pause_ms = span_between(
        later_of(previous->unit.ended_ms, previous->summary->last_line_ms), run->started_ms);
    bool automatic = previous->unit.activity == UNIT_AWAITING_RESTART ||
                     (is_known(pause_ms) && pause_ms < LAST_WORDS_MS);
    return automatic ? previous->unit.restarts + 1 : UNKNOWN;
}

/* It lost its place, which says nothing of whether its next start will work. */
static bool was_displaced(const struct run *run)
{
    return run && (run->unit.cause == CAUSE_PREEMPTED || run->unit.cause == CAUSE_NODE_LOST);
}

static const char *describe_loop(const struct service_analysis *analysis, const char *last_failure)
{
    return arena_join(analysis->arena,
                      arena_printf(analysis->arena, "crash loop: restarted %s times",
                                   format_count(count_restarts(analysis)).text),
                      "; last failure: ", last_failure);
}

static void fail(struct service_analysis *analysis)
{
    struct arena *arena = analysis->arena;
    const struct unit_state *unit = &analysis->run->unit;
    struct failure failure =
        failure_read(analysis, analysis->run, analysis->oom_kill, analysis->port_taken);
    const char *reason = failure.text;
    if (failure.cause == CAUSE_PORT_IN_USE)
        reason = arena_join(arena, reason, "; ", analysis->port_taken.text);
    else if (failure.cause >= CAUSE_GPU_OOM && failure.cause <= CAUSE_GPU_BUSY)
        reason = arena_join(arena, reason, "; ", analysis->vram_held.text);
    reason = arena_join(arena, analysis->gpu_fault.text, "; ", reason);
    if (count_restarts(analysis) >= LOOP_RESTARTS && !was_displaced(analysis->run) &&
        analysis->status->elapsed_ms < 3 * SHORT_LIFE_MS)
        reason = analysis->crash_loop = describe_loop(analysis, reason);
    else if (unit->activity == UNIT_AWAITING_RESTART)
        reason = arena_join(arena, reason, "; ", "it will be restarted");
    conclude_failed(analysis, &failure, reason);
    if (unit->activity == UNIT_ACTIVE && is_known(analysis->failed_ms) &&
        !analysis_is_recent(analysis, analysis->failed_ms, LINGER_MS))
        analysis->status->reason =
            arena_printf(arena, "%s; its process hangs on, %s later", reason,
                         format_span(span_between(analysis->failed_ms, analysis->now_ms)).text);
}

static bool log_says_stop(const struct summary *summary)
{
    return summary->outcome == OUTCOME_STOPPING || summary->outcome == OUTCOME_STOPPED;
}

/* Engines die noisily when they are stopped: by their own SIGKILL, or over a peer that went first.
 */
static bool error_came_with_stop(const struct service_analysis *analysis)
{
    const struct summary *summary = analysis->summary;
    const struct unit_state *unit = &analysis->run->unit;
    bool secondhand = failure_is_secondhand(summary->cause);
    int64_t asked_ms = analysis->vitals->stop_asked_ms;
    if (secondhand && ending_was_ordered(analysis))
        return true;
    /* vLLM shuts down in good order after a fatal error, so its status 0 is no sign of a stop. */
    enum tristate stop_job = manager_logged_stop(analysis->run);
    /* systemd logs a stop before the errors that it causes, but a clean exit only after a moment,
     * or once the processes that were left behind are gone too. */
    bool exit_unlogged = (unit->activity == UNIT_STOPPING && unit->exit_status == 0) ||
                         analysis_is_recent(analysis, analysis->vitals->end_seen_ms, LAST_WORDS_MS);
    if (exit_unlogged && manager_of(analysis->service->spec.kind)->logs_every_stop &&
        stop_job == TRI_UNKNOWN)
        stop_job = TRI_NO;
    if (stop_job == TRI_NO && may_have_exited_with_0(unit) && !ending_was_ordered(analysis))
        return false;
    if (!is_known(asked_ms) && secondhand && failure_exit_is_gentle(unit) &&
        (unit->exit_status != 0 || stop_job == TRI_YES))
        asked_ms = unit->ended_ms;
    if (!is_known(asked_ms) || !is_known(summary->failed_ms))
        return false;
    return asked_ms - summary->failed_ms < (secondhand ? TOGETHER_MS : 0) ||
           (cause_is_unnamed(summary->cause) && ending_was_ordered(analysis) &&
            asked_ms - summary->failed_ms < TOGETHER_MS);
}

static bool ended_on_request(const struct service_analysis *analysis)
{
    const struct unit_state *unit = &analysis->run->unit;
    if (text_equal(unit->result, "oom-kill") || text_equal(unit->result, "start-limit-hit"))
        return false;
    if (is_known(analysis->vitals->stop_asked_ms) || ending_was_ordered(analysis))
        return true;
    if (unit->activity == UNIT_AWAITING_RESTART)
        return false;
    if (unit->activity == UNIT_VANISHED && analysis->summary->outcome == OUTCOME_NONE)
        return !is_known(analysis->vitals->end_seen_ms);
    /* systemd logs every stop that it makes, so without that line a start gave up by itself. */
    bool gave_up = unit->exit_status == 0 && analysis->summary->outcome == OUTCOME_STARTING &&
                   manager_of(analysis->service->spec.kind)->logs_every_stop &&
                   !analysis->run->has_gap && is_known(analysis->vitals->end_seen_ms);
    return (failure_exit_is_gentle(unit) && !gave_up) || log_says_stop(analysis->summary);
}

/* Whether it is too early to say how it ended. A restart would not leave the time to wait. */
static bool awaits_last_words(const struct service_analysis *analysis)
{
    return analysis->summary->outcome != OUTCOME_FAILED &&
           analysis->run->unit.activity != UNIT_AWAITING_RESTART &&
           analysis_is_recent(analysis, analysis->vitals->end_seen_ms, LAST_WORDS_MS);
}

static void conclude_stopped(struct service_analysis *analysis)
{
    const struct run *run = analysis->run;
    const char *reason = NULL;
    if (text_equal(run->unit.result, "timeout"))
        reason = "it did not stop in time, and was killed";
    else if (is_known(run->unit.ended_ms))
        reason = arena_printf(analysis->arena, "stopped %s ago",
                              format_span(span_between(run->unit.ended_ms, analysis->now_ms)).text);
    if (analysis->status->phase == PHASE_LAUNCH)
        analysis->status->phase = PHASE_NONE;
    analysis_conclude(analysis, STATE_STOPPED, reason);
}

static bool judge_over(struct service_analysis *analysis, bool log_failed)
{
    bool never_ran = !analysis->run->id && analysis->run->unit.activity != UNIT_FAILED;
    if (never_ran || (!log_failed && ended_on_request(analysis))) {
        conclude_stopped(analysis);
    } else if (awaits_last_words(analysis)) {
        analysis->ending = true;
        if (analysis->summary->outcome == OUTCOME_STARTING)
            analysis_conclude(analysis, STATE_STARTING, "its process has just ended");
        else
            analysis_conclude(analysis, STATE_STOPPING, "its process has just ended");
    } else {
        fail(analysis);
    }
    return true;
}

/* A headless node whose engine died says that it shuts down, and srun says nothing of an exit with
 * 0. A scheduler that had asked for the stop would have told by now. */
static bool left_unasked(const struct service_analysis *analysis)
{
    const struct summary *summary = analysis->summary;
    return scheduled_is_placed(analysis) && analysis->run->unit.activity == UNIT_ACTIVE &&
           summary->headless && log_says_stop(summary) &&
           !analysis_is_recent(analysis, summary->last_line_ms, TOGETHER_MS);
}

bool ending_judge(struct service_analysis *analysis)
{
    const struct summary *summary = analysis->summary;
    enum unit_activity activity = analysis->run->unit.activity;
    bool log_failed = summary->outcome == OUTCOME_FAILED && !error_came_with_stop(analysis);
    if (analysis->run->unit.cause) {
        fail(analysis);
        return true;
    }
    if (left_unasked(analysis)) {
        ending_fail_unasked(analysis);
        return true;
    }
    if (activity != UNIT_ACTIVE && activity != UNIT_STOPPING && activity != UNIT_UNOBSERVED) {
        if (summary->outcome == OUTCOME_FAILED && !log_failed) {
            conclude_stopped(analysis);
            return true;
        }
        return judge_over(analysis, log_failed);
    }
    bool crashed = activity == UNIT_STOPPING && !is_known(analysis->vitals->stop_asked_ms) &&
                   !ended_on_request(analysis);
    if (log_failed || saved_has_error(analysis) || (crashed && !awaits_last_words(analysis)))
        fail(analysis);
    else if (crashed)
        judge_over(analysis, false);
    else if (activity == UNIT_UNOBSERVED &&
             (summary->outcome == OUTCOME_STOPPED ||
              (ending_was_ordered(analysis) && analysis->service->action.stage == ACTION_DONE)))
        conclude_stopped(analysis);
    else if (activity == UNIT_STOPPING || log_says_stop(summary) ||
             summary->outcome == OUTCOME_FAILED)
        analysis_conclude(analysis, STATE_STOPPING, NULL);
    else
        return false;
    return true;
}

bool ending_was_unasked(const struct service_analysis *analysis)
{
    const struct unit_state *unit = &analysis->run->unit;
    if (!analysis->run->id || ending_was_ordered(analysis))
        return false;
    /* A headless node says that it shuts down whether it was told to or its engine died. */
    if (unit->activity == UNIT_VANISHED && analysis->summary->headless)
        return !is_known(analysis->vitals->stop_asked_ms);
    return may_have_exited_with_0(unit) && manager_logged_stop(analysis->run) == TRI_NO;
}

void ending_fail_unasked(struct service_analysis *analysis)
{
    fail(analysis);
    bool says_nothing = analysis->died_silently && !is_known(analysis->run->unit.exit_status);
    analysis->status->reason = arena_join(analysis->arena, "it ended unasked while its group ran",
                                          ": ", says_nothing ? NULL : analysis->status->reason);
}

int64_t ending_began_at(const struct run *run)
{
    const struct vitals *vitals = activity_vitals(run->activity);
    bool failed = run->summary->outcome == OUTCOME_FAILED;
    const int64_t times[] = {vitals->stop_asked_ms, failed ? run->summary->failed_ms : UNKNOWN,
                             run->unit.ended_ms, vitals->end_seen_ms};
    int64_t first_ms = INT64_MAX;
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (is_known(times[i]) && times[i] < first_ms)
            first_ms = times[i];
    bool goes_on = run->unit.activity == UNIT_ACTIVE || run->unit.activity == UNIT_UNOBSERVED;
    return first_ms < INT64_MAX || goes_on ? first_ms : run->summary->last_line_ms;
}

/* How long the run before this one lasted, or UNKNOWN. */
static int64_t previous_life(const struct service_analysis *analysis, bool *was_ready)
{
    const struct service *service = analysis->service;
    const struct run *previous = service->previous_run;
    if (previous) {
        *was_ready = previous->summary->phase == PHASE_SERVING;
        int64_t end_ms = previous->unit.ended_ms;
        return span_between(previous->started_ms,
                            is_known(end_ms) ? end_ms : analysis->run->started_ms);
    }
    for (size_t i = service->past_start_count; i-- > 0;) {
        const struct past_start *start = &service->past_starts[i];
        if (text_equal(start->run_id, analysis->run->id))
            continue;
        *was_ready = start->ready;
        if (!start->ready || !is_known(analysis->run->started_ms))
            return start->duration_ms;
        return span_between(start->started_wall_ms,
                            analysis->run->started_ms + analysis->fleet->wall_offset_ms);
    }
    return UNKNOWN;
}

bool ending_was_stop(const struct run *run)
{
    return !run->unit.cause &&
           (is_known(activity_vitals(run->activity)->stop_asked_ms) || log_says_stop(run->summary));
}

void ending_recall(struct service_analysis *analysis)
{
    const struct run *previous = analysis->service->previous_run;
    struct service_status *status = analysis->status;
    int64_t restarts = count_restarts(analysis);
    /* A job counts the requeues that were asked for too. */
    if (restarts < 1 || (previous ? ending_was_stop(previous) : scheduled_is_placed(analysis)))
        return;
    struct failure failure = {.run = analysis->run, .cause = CAUSE_OTHER, .unexplained = true};
    if (previous)
        failure = failure_read(analysis, previous, (struct clue){0}, (struct clue){0});
    status->last_failure = previous ? failure.text : "the run before this one ended by itself";

    /* The count goes back to the last start by hand, which may be months ago. */
    bool was_ready = false;
    int64_t life_ms = previous_life(analysis, &was_ready);
    bool looping = restarts >= LOOP_RESTARTS && !was_displaced(previous) &&
                   (!was_ready || life_ms < SHORT_LIFE_MS);
    int64_t proven_ms = is_known(life_ms) ? life_ms + life_ms / 2 + LINGER_MS : MINUTE_MS;
    if (looping && status->elapsed_ms < later_of(proven_ms, SHORT_LIFE_MS))
        analysis->crash_loop = describe_loop(analysis, failure.text);
    bool unproven = analysis->starting || status->state == STATE_RUNNING;
    if (scheduled_is_held(analysis))
        return;
    if (analysis->crash_loop && unproven && status->elapsed_ms < proven_ms)
        conclude_failed(analysis, &failure, analysis->crash_loop);
    else if (analysis->starting && !status->reason)
        status->reason =
            arena_join(analysis->arena, "restarted after a failure", ": ", failure.text);
    else if (!unproven && !analysis->crash_loop && status->elapsed_ms < COMEBACK_SHOWN_MS)
        status->comeback =
            arena_join(analysis->arena,
                       arena_printf(analysis->arena, "%s and came back %s ago (%s restart%s)",
                                    previous ? "crashed" : "ended by itself",
                                    format_span(status->elapsed_ms).text,
                                    format_count(restarts).text, format_plural(restarts)),
                       ": ", previous ? failure.text : NULL);
}
