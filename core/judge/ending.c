#include "core/judge/ending.h"

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"

enum {
    LAST_WORDS_MS = 1500,        /* The journal runs up to half a second behind the unit's state. */
    TOGETHER_MS = 5 * SECOND_MS, /* An error this close to a stop is part of the stop. */
    LINGER_MS = 10 * SECOND_MS,
    LOOP_RESTARTS = 2,
    SHORT_LIFE_MS = 10 * MINUTE_MS,
};

/* The host's numbers, which need not be this machine's. */
enum { LINUX_INT = 2, LINUX_KILL = 9, LINUX_TERM = 15, SHELL_SIGNAL_BASE = 128 };

const char *ending_cause_words(enum cause cause)
{
    static const char *const words[CAUSE_COUNT] = {
        [CAUSE_GPU_OOM] = "out of GPU memory",
        [CAUSE_KV_TOO_SMALL] = "no room for the KV cache",
        [CAUSE_GPU_BUSY] = "a GPU is in use",
        [CAUSE_HOST_OOM] = "out of host memory",
        [CAUSE_PORT_IN_USE] = "its port is in use",
        [CAUSE_BAD_ARGUMENT] = "a bad argument",
        [CAUSE_BAD_CONFIG] = "a bad configuration",
        [CAUSE_MODEL_NOT_FOUND] = "model not found",
        [CAUSE_AUTH_REQUIRED] = "the model needs a login",
        [CAUSE_WEIGHTS_CORRUPT] = "corrupt weights",
        [CAUSE_DISK_FULL] = "a disk is full",
        [CAUSE_SHM_TOO_SMALL] = "/dev/shm is too small",
        [CAUSE_NCCL] = "an NCCL error",
        [CAUSE_RENDEZVOUS] = "the nodes did not meet",
        [CAUSE_PEER_LOST] = "lost a peer",
        [CAUSE_DRIVER] = "a GPU driver error",
        [CAUSE_KERNEL_UNSUPPORTED] = "no kernel for this GPU",
        [CAUSE_CUDA_ERROR] = "a CUDA error",
        [CAUSE_IMPORT_ERROR] = "an import failed",
        [CAUSE_COMPILE_ERROR] = "a compile failed",
        [CAUSE_WATCHDOG] = "a watchdog timed out",
    };
    return words[cause];
}

bool ending_is_secondhand(enum cause cause)
{
    return cause == CAUSE_PEER_LOST || cause == CAUSE_NCCL || cause == CAUSE_RENDEZVOUS ||
           cause == CAUSE_WATCHDOG;
}

bool ending_was_ordered(const struct dossier *dossier)
{
    const struct action_record *action = &dossier->service->action;
    return is_known(action->at_ms) && action->verb != ACTION_START &&
           action->stage != ACTION_FAILED && action->run_serial == dossier->run->serial;
}

static int64_t fatal_signal(const struct unit_state *unit)
{
    if (unit->exit_signal > 0)
        return unit->exit_signal;
    bool by_shell =
        unit->exit_status > SHELL_SIGNAL_BASE && unit->exit_status < SHELL_SIGNAL_BASE + 32;
    return by_shell ? unit->exit_status - SHELL_SIGNAL_BASE : UNKNOWN;
}

static const char *describe_exit(struct arena *arena, const struct unit_state *unit)
{
    static const char *const signals[] = {
        [1] = "HUP", [2] = "INT",  [3] = "QUIT",  [4] = "ILL",   [6] = "ABRT",  [7] = "BUS",
        [8] = "FPE", [9] = "KILL", [11] = "SEGV", [13] = "PIPE", [15] = "TERM",
    };
    static const struct {
        int status;
        const char *meaning;
    } statuses[] = {
        {126, "its command cannot be run"},     {127, "its command was not found"},
        {200, "its working folder is missing"}, {203, "its command is missing or cannot be run"},
        {217, "its user does not exist"},
    };
    int64_t signal = fatal_signal(unit);
    const char *name = signal > 0 && signal < (int64_t)COUNT_OF(signals) ? signals[signal] : NULL;
    if (unit->exit_signal > 0)
        return name ? arena_printf(arena, "killed by signal %d (SIG%s)", (int)signal, name)
                    : arena_printf(arena, "killed by signal %d", (int)signal);
    if (!is_known(unit->exit_status))
        return unit->activity == UNIT_VANISHED ? "its process is gone" : NULL;
    const char *text = arena_printf(arena, "exited with status %d", (int)unit->exit_status);
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        if (statuses[i].status == unit->exit_status)
            return arena_join(arena, text, ": ", statuses[i].meaning);
    return name ? arena_printf(arena, "%s (SIG%s)", text, name) : text;
}

static const char *describe_result(const char *result)
{
    if (text_equal(result, "start-limit-hit"))
        return "systemd refuses to start it so often";
    if (text_equal(result, "timeout"))
        return "systemd's timeout passed";
    if (text_equal(result, "watchdog"))
        return "systemd's watchdog ended it";
    return text_equal(result, "resources") ? "systemd could not set it up" : NULL;
}

struct failure {
    const struct run *run;
    enum cause cause;
    const char *line; /* Of the log, at the run's cause_line, unless from_kernel. */
    bool from_kernel;
    const char *text;
};

/* An error that the run outlived did not end it. */
static bool log_explains(const struct run *run)
{
    const struct summary *summary = run->summary;
    if (summary->outcome == OUTCOME_FAILED)
        return true;
    return summary->cause &&
           span_between(summary->cause_line.at_ms, run->unit.ended_ms) < MINUTE_MS &&
           (fatal_signal(&run->unit) != LINUX_KILL ||
            span_between(summary->cause_line.at_ms, run->unit.ended_ms) < 3 * TOGETHER_MS);
}

static struct failure read_failure(struct arena *arena, const struct run *run, struct clue oom_kill)
{
    struct failure failure = {.run = run, .cause = CAUSE_OTHER};
    if (log_explains(run)) {
        failure.cause = run->summary->cause ? run->summary->cause : CAUSE_OTHER;
        failure.line = run->summary->cause_line.text;
    }
    const char *words = ending_cause_words(failure.cause);
    bool vague = failure.cause == CAUSE_OTHER || failure.cause == CAUSE_HOST_OOM ||
                 ending_is_secondhand(failure.cause);
    if (vague && (oom_kill.text || text_equal(run->unit.result, "oom-kill"))) {
        if (failure.cause != CAUSE_HOST_OOM) {
            failure.line = oom_kill.evidence;
            failure.from_kernel = true;
        }
        failure.cause = CAUSE_HOST_OOM;
        words = arena_join(arena, ending_cause_words(CAUSE_HOST_OOM), ": ",
                           oom_kill.text ? oom_kill.text : "the OOM killer ended it");
    }
    const char *how = arena_join(arena, describe_result(run->unit.result), "; ",
                                 describe_exit(arena, &run->unit));
    failure.text = arena_join(arena, words, ", then ", how);
    if (!failure.text)
        failure.text = failure.line ? "a fatal error" : "it ended without a word";
    return failure;
}

static const char *advise(const struct dossier *dossier, const struct failure *failure)
{
    if (dossier->gpu_fault.text && dossier->gpu_remedy)
        return dossier->gpu_remedy;
    if (failure->cause == CAUSE_OTHER && !failure->line)
        return fatal_signal(&failure->run->unit) == LINUX_KILL
                   ? "Its log names no error: look for who killed it, and for the OOM killer in "
                     "`journalctl -k`."
                   : "Its log names no error: read its last lines, and run its command by hand.";
    struct strbuf advice = {0};
    reading_advise(failure->run->reading, failure->cause, &advice);
    const char *text = advice.length ? arena_printf(dossier->arena, "%s", advice.data) : NULL;
    strbuf_free(&advice);
    return text;
}

static void conclude_failed(struct dossier *dossier, const struct failure *failure,
                            const char *reason)
{
    struct service_status *status = dossier->status;
    const struct run *run = failure->run;
    dossier_conclude(dossier, STATE_FAILED, reason);
    dossier->starting = false;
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
    status->advice = advise(dossier, failure);
}

static const char *describe_loop(const struct dossier *dossier, const char *last_failure)
{
    return arena_join(dossier->arena,
                      arena_printf(dossier->arena, "crash loop: restarted %s times",
                                   format_count(dossier->run->unit.restarts).text),
                      "; last failure: ", last_failure);
}

static void fail(struct dossier *dossier)
{
    struct arena *arena = dossier->arena;
    const struct unit_state *unit = &dossier->run->unit;
    struct failure failure = read_failure(arena, dossier->run, dossier->oom_kill);
    const char *reason = failure.text;
    if (failure.cause == CAUSE_PORT_IN_USE)
        reason = arena_join(arena, reason, "; ", dossier->port_taken.text);
    else if (failure.cause >= CAUSE_GPU_OOM && failure.cause <= CAUSE_GPU_BUSY)
        reason = arena_join(arena, reason, "; ", dossier->vram_held.text);
    reason = arena_join(arena, dossier->gpu_fault.text, "; ", reason);
    if (unit->restarts >= LOOP_RESTARTS && dossier->status->elapsed_ms < 3 * SHORT_LIFE_MS)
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

static bool ended_gently(const struct unit_state *unit)
{
    int64_t signal = fatal_signal(unit);
    if (signal == LINUX_TERM || signal == LINUX_INT)
        return !describe_result(unit->result);
    return unit->activity == UNIT_INACTIVE && !is_known(signal) && unit->exit_status <= 0;
}

/* Engines die noisily when they are stopped: by their own SIGKILL, or over a peer that went first.
 */
static bool error_came_with_stop(const struct dossier *dossier)
{
    const struct summary *summary = dossier->summary;
    const struct unit_state *unit = &dossier->run->unit;
    bool secondhand = ending_is_secondhand(summary->cause);
    int64_t asked_ms = dossier->vitals->stop_asked_ms;
    if (secondhand && ending_was_ordered(dossier))
        return true;
    if (!is_known(asked_ms) && secondhand && ended_gently(unit))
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
    return (ended_gently(unit) && !gave_up) || log_says_stop(dossier->summary);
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
    dossier_conclude(dossier, STATE_STOPPED, reason);
}

static bool judge_over(struct dossier *dossier, bool log_failed)
{
    if (!log_failed && ended_on_request(dossier)) {
        conclude_stopped(dossier);
    } else if (!dossier->run->id && dossier->run->unit.activity != UNIT_FAILED) {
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

void ending_recall(struct dossier *dossier)
{
    const struct run *previous = dossier->service->previous_run;
    struct service_status *status = dossier->status;
    int64_t restarts = dossier->run->unit.restarts;
    if (restarts < 1 || (previous && previous->unit.restarts >= restarts))
        return;
    struct failure failure = {.run = dossier->run, .cause = CAUSE_OTHER};
    if (previous)
        failure = read_failure(dossier->arena, previous, (struct clue){0});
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
