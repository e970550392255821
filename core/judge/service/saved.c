/* A saved log is judged as any log with no process to ask. It has no present, though, so its
 * status tells of the log's end and not of how long ago something happened. */
#include "core/judge/service/service_analysis.h"

#include "core/base/format.h"

enum { CRASH_LOOP_FAILURES = 3 };

const char *saved_describe_nothing(const struct service_analysis *analysis)
{
    const struct summary *summary = analysis->summary;
    const struct profiles *profiles = analysis->fleet->profiles;
    int64_t lines = analysis->run->last_position;
    if (summary->recognised && (summary->outcome != OUTCOME_NONE || saved_has_error(analysis)))
        return NULL;
    if (lines == 0)
        return "nothing recognised: the log is empty";
    const char *names = NULL;
    for (size_t i = 0, count = profiles_count(profiles); i < count; i++)
        names = arena_join(analysis->arena, names, i + 1 < count ? ", " : " and ",
                           profiles_engine(profiles, i)->name);
    return arena_printf(analysis->arena,
                        "nothing recognised in %s line%s: no known engine wrote them. There are "
                        "profiles for %s; name one with --engine, or add your own",
                        format_count(lines).text, format_plural(lines), names);
}

bool saved_has_error(const struct service_analysis *analysis)
{
    const struct summary *summary = analysis->summary;
    return analysis->run->unit.is_saved && summary->outcome == OUTCOME_NONE &&
           (summary->cause || is_known(summary->failed_ms));
}

const char *saved_describe_start(const struct service_analysis *analysis)
{
    struct arena *arena = analysis->arena;
    const struct summary *summary = analysis->summary;
    const char *text = arena_join(arena, "the log ends", " in ", phase_names[summary->phase]);
    if (is_known(summary->bar.total))
        text = arena_printf(arena, "%s at %lld/%lld", text, (long long)summary->bar.done,
                            (long long)summary->bar.total);
    text =
        arena_join(arena, arena_join(arena, text, ", ", "with no error"), "; ", analysis->laggards);
    if (summary->headless)
        return arena_join(arena, text, "; ",
                          "a headless worker never says that it is ready, so see its head's log");
    return text;
}

void saved_finish(struct service_analysis *analysis)
{
    struct arena *arena = analysis->arena;
    const struct summary *summary = analysis->summary;
    struct service_status *status = analysis->status;
    bool failed = status->state == STATE_FAILED, ready = status->state == STATE_READY;
    int64_t end_ms = is_known(summary->failed_ms) ? summary->failed_ms : summary->last_line_ms;
    status->elapsed_ms = span_between(summary->first_line_ms, end_ms);
    status->silent_ms = status->still_ms = UNKNOWN;
    status->serving = summary->serving;
    status->progress = analysis->starting && summary->bar.total > 0
                           ? (double)summary->bar.done / (double)summary->bar.total
                           : NAN;
    if (!failed && !ready && status->state != STATE_STOPPED)
        return;
    status->phase = summary->engine && !ready ? summary->phase : status->phase;
    const char *text = failed ? cause_names[status->cause] : "a clean stop";
    text = status->phase == PHASE_SERVING
               ? arena_join(arena, text, " ", "while serving")
               : arena_join(arena, text, " in ", phase_names[status->phase]);
    int64_t took_ms = span_between(summary->first_line_ms, ready ? summary->ready_ms : end_ms);
    status->reason = arena_join(arena, ready ? "it came up" : text, " after ",
                                took_ms < SECOND_MS ? NULL : format_span(took_ms).text);
}

const char *saved_describe_loop(const struct service_analysis *analysis)
{
    int failures = analysis->run->failures_before + (analysis->status->state == STATE_FAILED);
    return failures < CRASH_LOOP_FAILURES || analysis->status->phase == PHASE_SERVING
               ? NULL
               : arena_printf(analysis->arena, "It failed %d times in a row.", failures);
}
