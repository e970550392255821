/* A saved log is judged as any log with no process to ask. It has no present, though, so its
 * status tells of the log's end and not of how long ago something happened. */
#include <stdlib.h>

#include "core/judge/service/service_analysis.h"

#include "core/base/format.h"
#include "core/base/text.h"

enum { CRASH_LOOP_FAILURES = 3, JOIN_WITHIN_MS = 20 * SECOND_MS, ZONE_STEP_MS = 15 * MINUTE_MS };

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

static bool are_one_server(const struct service_analysis *a, const struct service_analysis *b)
{
    return a->status->node_count > 1 && a->status->node_count == b->status->node_count &&
           text_equal(a->memo->rendezvous, b->memo->rendezvous) &&
           a->status->role == b->status->role;
}

/* The ranks of one server leave their rendezvous together, which shows how far their clocks
 * differ. Otherwise only logs whose times do not overlap do: time zones differ by quarter hours. */
static int64_t clock_offset(const struct service_analysis *node,
                            const struct service_analysis *reference, bool *is_exact)
{
    int64_t own_ms = analysis_joined_at(node), their_ms = analysis_joined_at(reference);
    *is_exact = are_one_server(node, reference) && is_known(own_ms) && is_known(their_ms) &&
                own_ms != node->summary->first_line_ms &&
                their_ms != reference->summary->first_line_ms;
    if (*is_exact)
        return llabs(own_ms - their_ms) > JOIN_WITHIN_MS ? own_ms - their_ms : 0;
    const struct summary *own = node->summary, *theirs = reference->summary;
    if (own->first_line_ms <= theirs->last_line_ms && theirs->first_line_ms <= own->last_line_ms)
        return 0;
    return llround((double)(own->last_line_ms - theirs->last_line_ms) / ZONE_STEP_MS) *
           ZONE_STEP_MS;
}

const char *saved_align_clocks(struct service_analysis *nodes, size_t count)
{
    const struct service_analysis *reference = NULL;
    const char *caveat = NULL;
    for (struct service_analysis *node = nodes; count > 1 && node < nodes + count; node++) {
        if (!node->run->unit.is_saved)
            return NULL;
        if (!is_known(node->summary->first_line_ms)) {
            caveat = arena_printf(
                node->arena, "The log of %s has no times, so the order of events is uncertain.",
                node->host->name);
            continue;
        }
        bool is_exact;
        reference = reference ? reference : node;
        int64_t offset_ms = clock_offset(node, reference, &is_exact);
        if (is_known(node->failed_ms))
            node->failed_ms -= offset_ms;
        if (!offset_ms || (caveat && is_exact))
            continue;
        caveat = arena_printf(node->arena, "The times of %s are about %s %s those of %s%s.",
                              node->host->name, format_span(llabs(offset_ms)).text,
                              offset_ms > 0 ? "ahead of" : "behind", reference->host->name,
                              is_exact ? ", and were aligned at the moment when the ranks met"
                                       : ", so the order of events is uncertain");
    }
    return caveat;
}
