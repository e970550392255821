#include "core/judge/service/service_analysis.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"

enum { SELF_KILL_MS = 15 * SECOND_MS, EXCERPT_BYTES = 140, RAM_SHORT_PERCENT = 90 };

/* The host's numbers, which need not be this machine's. */
enum { LINUX_INT = 2, LINUX_KILL = 9, LINUX_TERM = 15, SHELL_SIGNAL_BASE = 128 };

bool failure_is_secondhand(enum cause cause)
{
    return cause_kinds[cause].is_fallout;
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

/* An error that the run outlived did not end it. SGLang kills itself seconds after one. */
static bool log_explains(const struct run *run)
{
    const struct summary *summary = run->summary;
    if (summary->outcome == OUTCOME_FAILED)
        return true;
    return summary->cause &&
           span_between(summary->cause_line.at_ms, run->unit.ended_ms) < MINUTE_MS &&
           (fatal_signal(&run->unit) != LINUX_KILL ||
            span_between(summary->cause_line.at_ms, run->unit.ended_ms) < SELF_KILL_MS);
}

static bool is_managers_line(const char *line)
{
    return strstr(line, ": Main process exited, ") || strstr(line, ": Failed with result ");
}

/* A log that only reports a SIGKILL is read as an OOM kill, which is the usual reason. On a host
 * that has much memory free, the kernel or the manager has to confirm that. */
static bool is_plain_kill(const struct host *host, const struct failure *failure)
{
    const struct host_sample *ram = &host->sample;
    if (failure->cause != CAUSE_HOST_OOM || !failure->line || ram->ram_total_mib <= 0 ||
        ram->ram_used_mib < 0)
        return false;
    return ram->ram_used_mib * 100 < ram->ram_total_mib * RAM_SHORT_PERCENT &&
           !strcasestr(failure->line, "memory") && !strcasestr(failure->line, "oom") &&
           !strcasestr(failure->line, "alloc");
}

/* A scheduler knows why it ended a run. But an engine that had failed by itself, and only hung on
 * until then, keeps its own cause. */
static bool scheduler_explains(const struct run *run, enum cause logged)
{
    bool is_own = cause_kinds[logged].rank == CAUSE_RANK_SPECIFIC && logged != CAUSE_HOST_OOM &&
                  logged < CAUSE_IMAGE_PULL;
    if (run->unit.cause == CAUSE_PEER_LOST)
        is_own |= cause_kinds[logged].is_fallout;
    return run->unit.cause && !(is_own && run->summary->outcome == OUTCOME_FAILED);
}

struct failure failure_read(const struct service_analysis *analysis, const struct run *run,
                            struct clue oom_kill, struct clue port_taken)
{
    struct arena *arena = analysis->arena;
    struct failure failure = {.run = run, .cause = CAUSE_OTHER};
    if (log_explains(run)) {
        failure.cause = run->summary->cause ? run->summary->cause : CAUSE_OTHER;
        failure.line = run->summary->cause_line.text;
    }
    if (scheduler_explains(run, failure.cause)) {
        const char *text =
            arena_join(arena, cause_kinds[run->unit.cause].words, ": ", run->unit.problem);
        bool agrees = failure.cause == run->unit.cause;
        return (struct failure){.run = run,
                                .cause = run->unit.cause,
                                .line = agrees ? failure.line : NULL,
                                .text = text ? text : "its scheduler ended it"};
    }
    const char *words = cause_kinds[failure.cause].words;
    failure.unexplained = !words && (!failure.line || is_managers_line(failure.line));
    bool vague =
        cause_kinds[failure.cause].rank < CAUSE_RANK_SPECIFIC || failure.cause == CAUSE_HOST_OOM;
    if (vague && (oom_kill.text || text_equal(run->unit.result, "oom-kill"))) {
        if (failure.cause != CAUSE_HOST_OOM) {
            failure.line = oom_kill.evidence;
            failure.from_kernel = true;
        }
        failure.cause = CAUSE_HOST_OOM;
        words = arena_join(arena, cause_kinds[CAUSE_HOST_OOM].words, ": ",
                           oom_kill.text ? oom_kill.text : "the OOM killer ended it");
    } else if (is_plain_kill(analysis->host, &failure)) {
        failure.cause = CAUSE_WORKER_DIED;
        failure.killed = true;
        words = "a process was killed by SIGKILL, with no sign of the OOM killer";
    } else if (failure.unexplained && port_taken.text && run->summary->phase != PHASE_SERVING &&
               !is_known(fatal_signal(&run->unit))) {
        /* llama.cpp can give up on its port before its logger has written a line. */
        failure.cause = CAUSE_PORT_IN_USE;
        words = "likely its port is in use";
    }
    const char *how = arena_join(arena, describe_result(run->unit.result), "; ",
                                 describe_exit(arena, &run->unit));
    /* After its own error SGLang kills itself, and that signal would only mislead. */
    bool self_killed = words && failure.line && !failure.from_kernel &&
                       run->unit.exit_signal == LINUX_KILL && !describe_result(run->unit.result);
    if (!words && failure.unexplained && how) {
        how = arena_join(arena, how, ", ", "with no error in its log");
    } else if (!words && failure.line) {
        char excerpt[EXCERPT_BYTES]; /* An error that no profile knows has no name but its line. */
        text_abridge(excerpt, sizeof excerpt, failure.line);
        words = arena_printf(arena, "%s", excerpt);
    }
    failure.text = arena_join(arena, words, ", then ", self_killed ? NULL : how);
    if (!failure.text)
        failure.text = "it ended without a word";
    return failure;
}

const char *failure_advise(const struct service_analysis *analysis, const struct failure *failure)
{
    if (analysis->gpu_fault.text && analysis->gpu_remedy)
        return analysis->gpu_remedy;
    enum cause told = failure->run->unit.cause;
    if ((told == CAUSE_OTHER || told == CAUSE_BAD_CONFIG) && !failure->line)
        return "Its engine never ran: mend what the scheduler complains of.";
    if (failure->killed)
        return "Look for who killed it, and for the OOM killer in `journalctl -k` as root.";
    if (failure->cause == CAUSE_OTHER && failure->unexplained)
        return fatal_signal(&failure->run->unit) == LINUX_KILL
                   ? "Its log names no error: look for who killed it, and for the OOM killer in "
                     "`journalctl -k`."
                   : "Its log names no error: read its last lines, and run its command by hand.";
    struct strbuf advice = {0};
    log_parser_advise(failure->run->parser, failure->cause, &advice);
    const char *text = advice.length ? arena_printf(analysis->arena, "%s", advice.data) : NULL;
    strbuf_free(&advice);
    return text;
}

bool failure_exit_is_gentle(const struct unit_state *unit)
{
    int64_t signal = fatal_signal(unit);
    if (signal == LINUX_TERM || signal == LINUX_INT)
        return !describe_result(unit->result);
    return unit->activity == UNIT_INACTIVE && !is_known(signal) && unit->exit_status <= 0;
}
