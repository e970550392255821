/* Follows a start through its phases and progress bars. */
#include <string.h>

#include "core/base/hash.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/engines/match/stamp.h"
#include "core/engines/run/state.h"

enum { SPANS_MAX = 64 };

static const struct progress_bar no_bar = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, NULL};

static struct phase_span *current_span(const struct phase_tracker *phases)
{
    return &phases->spans[phases->span_count - 1];
}

static void open_span(struct log_parser *parser, enum phase phase, int64_t at_ms, int64_t position)
{
    struct phase_tracker *phases = &parser->phases;
    if (phases->span_count < SPANS_MAX)
        (void)ARRAY_PUSH(phases->spans, phases->span_count);
    else
        parser->summary.drops |= DROP_PHASES;
    *current_span(phases) = (struct phase_span){phase, at_ms, UNKNOWN, 0, position};
    phases->closing_step = 0;
    parser->summary.spans = phases->spans;
    parser->summary.span_count = phases->span_count;
    parser->summary.phase = phase;
    parser->summary.bar = no_bar;
}

void phase_tracker_begin(struct log_parser *parser, int64_t position)
{
    phase_tracker_clear(&parser->phases);
    parser->summary.drops &= ~(unsigned)(DROP_RANKS | DROP_PHASES);
    parser->phases.unsure = true;
    open_span(parser, PHASE_LAUNCH, parser->clock.now_ms, position);
    ranks_publish(parser);
}

void phase_tracker_enter(struct log_parser *parser, enum phase phase, const struct line *line)
{
    parser->phases.unsure = false;
    if (!(line->traits & IS_RELAYED))
        parser->phases.own_phase = phase;
    if (phase == parser->summary.phase)
        return;
    if (phase == PHASE_DOWNLOAD)
        parser->phases.interrupted = parser->summary.phase;
    open_span(parser, phase, line->at_ms, line->position);
    parser->summary.last_progress_ms = line->at_ms;
    blame_withdraw(parser);
}

static bool was_passed_before(const struct phase_tracker *phases, size_t step)
{
    for (size_t i = 0; i + 1 < step; i++)
        if (phases->steps[i] == phases->steps[step - 1])
            return true;
    return false;
}

/* Only the foremost rank moves the phase; it is done when the last has caught up. */
static void pass_step(struct log_parser *parser, const struct line *line,
                      const struct literal_hit *hit)
{
    struct phase_tracker *phases = &parser->phases;
    const struct rule *rule = rule_of(parser, hit);
    size_t known_steps = phases->step_count;
    size_t step = ranks_pass(parser, line->rank, hit->owner);
    parser->summary.last_progress_ms = line->at_ms;
    if (step > known_steps) {
        enum phase phase =
            rule->again && was_passed_before(phases, step) ? rule->again : rule->phase;
        if (phase)
            phase_tracker_enter(parser, phase, line);
        bool closes = rule->ends >> parser->summary.phase & 1;
        if (phase || closes) {
            phases->closing_step = closes ? step : 0;
            current_span(phases)->done_ms = UNKNOWN;
        }
        if (phase)
            parser->summary.bar = no_bar;
    }
    if (phases->closing_step && !is_known(current_span(phases)->done_ms) &&
        ranks_all_passed(parser, phases->closing_step))
        current_span(phases)->done_ms = line->at_ms;
    ranks_publish(parser);
}

static uint64_t fingerprint(const struct line *line, bool with_digits)
{
    uint64_t hash = (uint64_t)line->rank;
    for (size_t i = 0; i < line->body_length; i++)
        if (with_digits || line->body[i] < '0' || line->body[i] > '9')
            hash = hash_bytes(hash, line->body + i, 1);
    return hash;
}

static void pass_marker(struct log_parser *parser, const struct line *line,
                        const struct literal_hit *hit)
{
    struct phase_tracker *phases = &parser->phases;
    const struct rule *rule = rule_of(parser, hit);
    bool repeats = has_fired(parser, hit->owner);
    if (rule->phase && !ranks_is_behind(parser, line->rank) &&
        !(rule->phase == PHASE_LAUNCH && parser->summary.phase != PHASE_LAUNCH)) {
        phase_tracker_enter(parser, rule->phase, line);
        if (!repeats && !(line->traits & IS_BAR)) {
            phases->closing_step = 0;
            current_span(phases)->done_ms = UNKNOWN;
        }
    }
    if (rule->ends >> parser->summary.phase & 1)
        current_span(phases)->done_ms = line->at_ms;
    uint64_t marker = fingerprint(line, true);
    if (!repeats || (marker != phases->last_marker && !(line->traits & (IS_NOISE | IS_BAR))))
        parser->summary.last_progress_ms = line->at_ms;
    phases->last_marker = marker;
}

void phase_tracker_pass_any_line(struct log_parser *parser, const struct line *line)
{
    uint64_t marker = fingerprint(line, false);
    if (marker != parser->phases.last_marker)
        parser->summary.last_progress_ms = line->at_ms;
    parser->phases.last_marker = marker;
}

static bool named_group(const struct pattern *pattern, const char *name, struct span *span)
{
    return pattern_group(pattern, pattern_group_number(pattern, name), span);
}

static int64_t bar_number(const struct pattern *pattern, const struct line *line, const char *name)
{
    struct span span;
    char digits[16] = "";
    if (named_group(pattern, name, &span) && span.length < sizeof digits)
        memcpy(digits, line->body + span.start, span.length);
    return text_to_int(digits);
}

static void move_bar(struct log_parser *parser, const struct line *line, const struct rule *rule,
                     const char *unit)
{
    struct progress_bar bar = {bar_number(rule->match, line, "done"),
                               bar_number(rule->match, line, "total"), line->at_ms, UNKNOWN, unit};
    if (!is_known(bar.done) || !is_known(bar.total)) {
        bar.done = bar_number(rule->match, line, "percent");
        bar.total = 100;
        bar.unit = NULL;
    }
    if (bar.done < 0 || bar.total <= 0 || bar.done > bar.total)
        return;
    struct span left;
    if (named_group(rule->match, "left", &left))
        bar.left_ms = stamp_duration(line->body + left.start, left.length);
    struct progress_bar *shown = &parser->summary.bar;
    if (bar.done == shown->done && bar.total == shown->total) {
        shown->unit = bar.unit ? bar.unit : shown->unit;
        return;
    }
    *shown = bar;
    parser->summary.last_progress_ms = line->at_ms;
}

/* By the order in which this engine passes its phases. */
static bool comes_before(const struct log_parser *parser, enum phase first, enum phase second)
{
    const struct engine *engine = &parser->profile->engine;
    bool passed = false;
    for (size_t i = 0; i < engine->track_length; i++) {
        if (engine->track[i] == second)
            return passed;
        passed |= engine->track[i] == first;
    }
    return false;
}

/* A relayed line is late if its phase is one that the server itself, or another rank that printed
 * the same marker, has left. */
static bool is_late(const struct log_parser *parser, const struct line *line)
{
    for (size_t i = 0; line->traits & IS_RELAYED && i < line->hit_count; i++) {
        const struct rule *rule = rule_of(parser, &line->hits[i]);
        enum phase phase = rule->traits & IS_RESUME ? PHASE_WEIGHTS : rule->phase;
        if (comes_before(parser, phase, parser->phases.own_phase) ||
            (comes_before(parser, phase, parser->summary.phase) &&
             has_fired(parser, line->hits[i].owner)))
            return true;
    }
    return false;
}

void phase_tracker_follow(struct log_parser *parser, const struct line *line)
{
    if (line->traits & IS_RELAYED)
        ranks_note_address(parser, line);
    if (is_late(parser, line)) {
        parser->summary.last_progress_ms = line->at_ms;
        return;
    }
    const struct rule *bar = NULL;
    const char *unit = NULL;
    for (size_t i = 0; i < line->hit_count; i++) {
        const struct rule *rule = rule_of(parser, &line->hits[i]);
        if (rule->traits & IS_RESUME && parser->summary.phase == PHASE_DOWNLOAD)
            phase_tracker_enter(parser, parser->phases.interrupted, line);
        if (rule->traits & IS_PER_RANK)
            pass_step(parser, line, &line->hits[i]);
        else if (!(rule->traits & IS_READY) &&
                 (rule->phase || rule->ends || rule->traits & IS_PROGRESS))
            pass_marker(parser, line, &line->hits[i]);
        if (rule->traits & IS_BAR && !bar)
            bar = rule;
        unit = unit ? unit : rule->unit;
    }
    if (bar)
        move_bar(parser, line, bar, unit);
}

void phase_tracker_skip(struct log_parser *parser)
{
    struct phase_tracker *phases = &parser->phases;
    phases->has_gap = phases->after_gap = phases->unsure = true;
    for (size_t i = 0; i < phases->rank_count; i++)
        phases->ranks[i].current = false;
    parser->summary.bar = no_bar;
    ranks_publish(parser);
}

void phase_tracker_clear(struct phase_tracker *phases)
{
    free(phases->spans);
    free(phases->steps);
    free(phases->ranks);
    free(phases->behind);
    strbuf_free(&phases->rank_addresses);
    *phases = (struct phase_tracker){0};
}
