/* Follows a start through its phases and progress bars. */
#include <string.h>

#include "core/base/hash.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/engines/stamp.h"
#include "core/engines/state.h"

enum { SPANS_MAX = 64 };

static const struct progress_bar no_bar = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, NULL};

static struct phase_span *current_span(const struct course *course)
{
    return &course->spans[course->span_count - 1];
}

static void open_span(struct reading *reading, enum phase phase, int64_t at_ms, int64_t position)
{
    struct course *course = &reading->course;
    if (course->span_count < SPANS_MAX)
        (void)ARRAY_PUSH(course->spans, course->span_count);
    else
        reading->summary.drops |= DROP_PHASES;
    *current_span(course) = (struct phase_span){phase, at_ms, UNKNOWN, 0, position};
    course->closing_step = 0;
    reading->summary.spans = course->spans;
    reading->summary.span_count = course->span_count;
    reading->summary.phase = phase;
    reading->summary.bar = no_bar;
}

void course_begin(struct reading *reading, int64_t position)
{
    course_clear(&reading->course);
    reading->summary.drops &= ~(unsigned)(DROP_RANKS | DROP_PHASES);
    reading->course.unsure = true;
    open_span(reading, PHASE_LAUNCH, reading->clock.now_ms, position);
    ranks_publish(reading);
}

void course_enter(struct reading *reading, enum phase phase, const struct line *line)
{
    reading->course.unsure = false;
    if (phase == reading->summary.phase)
        return;
    if (phase == PHASE_DOWNLOAD)
        reading->course.interrupted = reading->summary.phase;
    open_span(reading, phase, line->at_ms, line->position);
    reading->summary.last_progress_ms = line->at_ms;
    blame_acquit(reading);
}

static bool was_passed_before(const struct course *course, size_t step)
{
    for (size_t i = 0; i + 1 < step; i++)
        if (course->steps[i] == course->steps[step - 1])
            return true;
    return false;
}

/* Only the foremost rank moves the phase; it is done when the last has caught up. */
static void pass_step(struct reading *reading, const struct line *line,
                      const struct literal_hit *hit)
{
    struct course *course = &reading->course;
    const struct rule *rule = rule_of(reading, hit);
    size_t known_steps = course->step_count;
    size_t step = ranks_pass(reading, line->rank, hit->owner);
    reading->summary.last_progress_ms = line->at_ms;
    if (step > known_steps) {
        enum phase phase =
            rule->again && was_passed_before(course, step) ? rule->again : rule->phase;
        if (phase)
            course_enter(reading, phase, line);
        bool closes = rule->ends >> reading->summary.phase & 1;
        if (phase || closes) {
            course->closing_step = closes ? step : 0;
            current_span(course)->done_ms = UNKNOWN;
        }
        if (phase)
            reading->summary.bar = no_bar;
    }
    if (course->closing_step && !is_known(current_span(course)->done_ms) &&
        ranks_all_passed(reading, course->closing_step))
        current_span(course)->done_ms = line->at_ms;
    ranks_publish(reading);
}

static uint64_t fingerprint(const struct line *line, bool with_digits)
{
    uint64_t hash = (uint64_t)line->rank;
    for (size_t i = 0; i < line->body_length; i++)
        if (with_digits || line->body[i] < '0' || line->body[i] > '9')
            hash = hash_bytes(hash, line->body + i, 1);
    return hash;
}

static void pass_marker(struct reading *reading, const struct line *line,
                        const struct literal_hit *hit)
{
    struct course *course = &reading->course;
    const struct rule *rule = rule_of(reading, hit);
    bool repeats = has_fired(reading, hit->owner);
    if (rule->phase && !ranks_is_behind(reading, line->rank) &&
        !(rule->phase == PHASE_LAUNCH && reading->summary.phase != PHASE_LAUNCH)) {
        course_enter(reading, rule->phase, line);
        if (!repeats && !(line->traits & IS_BAR)) {
            course->closing_step = 0;
            current_span(course)->done_ms = UNKNOWN;
        }
    }
    if (rule->ends >> reading->summary.phase & 1)
        current_span(course)->done_ms = line->at_ms;
    uint64_t marker = fingerprint(line, true);
    if (!repeats || (marker != course->last_marker && !(line->traits & (IS_NOISE | IS_BAR))))
        reading->summary.last_progress_ms = line->at_ms;
    course->last_marker = marker;
}

void course_pass_any_line(struct reading *reading, const struct line *line)
{
    uint64_t marker = fingerprint(line, false);
    if (marker != reading->course.last_marker)
        reading->summary.last_progress_ms = line->at_ms;
    reading->course.last_marker = marker;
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

static void move_bar(struct reading *reading, const struct line *line, const struct rule *rule,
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
    struct progress_bar *shown = &reading->summary.bar;
    if (bar.done == shown->done && bar.total == shown->total) {
        shown->unit = bar.unit ? bar.unit : shown->unit;
        return;
    }
    *shown = bar;
    reading->summary.last_progress_ms = line->at_ms;
}

void course_follow(struct reading *reading, const struct line *line)
{
    const struct rule *bar = NULL;
    const char *unit = NULL;
    for (size_t i = 0; i < line->hit_count; i++) {
        const struct rule *rule = rule_of(reading, &line->hits[i]);
        if (rule->traits & IS_RESUME && reading->summary.phase == PHASE_DOWNLOAD)
            course_enter(reading, reading->course.interrupted, line);
        if (rule->traits & IS_PER_RANK)
            pass_step(reading, line, &line->hits[i]);
        else if (!(rule->traits & IS_READY) &&
                 (rule->phase || rule->ends || rule->traits & IS_PROGRESS))
            pass_marker(reading, line, &line->hits[i]);
        if (rule->traits & IS_BAR && !bar)
            bar = rule;
        unit = unit ? unit : rule->unit;
    }
    if (bar)
        move_bar(reading, line, bar, unit);
}

void course_skip(struct reading *reading)
{
    struct course *course = &reading->course;
    course->has_gap = course->after_gap = course->unsure = true;
    for (size_t i = 0; i < course->rank_count; i++)
        course->ranks[i].current = false;
    reading->summary.bar = no_bar;
    ranks_publish(reading);
}

void course_clear(struct course *course)
{
    free(course->spans);
    free(course->steps);
    free(course->ranks);
    free(course->behind);
    *course = (struct course){0};
}
