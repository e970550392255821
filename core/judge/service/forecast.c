#include "core/judge/service/service_analysis.h"

enum { STARTS_USED = 3, OVERRUN_SLACK_MS = 10 * SECOND_MS, NOTABLE_DELAY_MS = 5 * SECOND_MS };

/* Where a run is: phases repeat, so a phase alone does not say. */
struct place {
    enum phase phase;
    size_t visit;
    int64_t spent_ms;
};

/* A download interrupts a phase, and only on a first start. What follows it is the same visit. */
static bool is_new_visit(enum phase phase, enum phase *last)
{
    bool resumed = phase == *last;
    if (phase != PHASE_DOWNLOAD)
        *last = phase;
    return !resumed;
}

static struct place current_place(const struct service_analysis *analysis)
{
    const struct summary *summary = analysis->summary;
    struct place place = {PHASE_LAUNCH, 1, analysis->status->elapsed_ms};
    if (!summary->span_count)
        return place;
    const struct phase_span *span = &summary->spans[summary->span_count - 1];
    if (span->phase == PHASE_LAUNCH && summary->span_count == 1)
        return place;
    place = (struct place){span->phase, 0, span_between(span->begin_ms, analysis->now_ms)};
    enum phase last = PHASE_NONE;
    for (size_t i = 0; i < summary->span_count; i++)
        if (is_new_visit(summary->spans[i].phase, &last))
            place.visit += summary->spans[i].phase == place.phase;
    return place;
}

/* What one past start says of the place. */
struct precedent {
    int64_t phase_ms;
    int64_t rest_ms;
};

static bool find_precedent(const struct past_start *start, struct place place,
                           struct precedent *found)
{
    size_t visit = 0;
    enum phase last = PHASE_NONE;
    int64_t begin_ms = place.phase == PHASE_LAUNCH && place.visit == 1 ? 0 : UNKNOWN;
    int64_t end_ms = start->phase_count && is_known(begin_ms) ? start->phases[0].begin_ms : UNKNOWN;
    int64_t downloads_within_ms = 0, downloads_after_ms = 0;
    for (size_t i = 0; i < start->phase_count; i++) {
        const struct past_phase *past = &start->phases[i];
        if (past->begin_ms < 0 || past->duration_ms < 0)
            continue;
        if (is_new_visit(past->phase, &last))
            visit += past->phase == place.phase;
        if (past->phase == place.phase && visit == place.visit) {
            begin_ms = is_known(begin_ms) ? begin_ms : past->begin_ms;
            end_ms = past->begin_ms + past->duration_ms;
            downloads_within_ms += downloads_after_ms;
            downloads_after_ms = 0;
        } else if (past->phase == PHASE_DOWNLOAD && is_known(end_ms)) {
            downloads_after_ms += past->duration_ms;
        }
    }
    if (end_ms < 0 || start->duration_ms < 0)
        return false;
    *found = (struct precedent){span_between(begin_ms + downloads_within_ms, end_ms),
                                span_between(end_ms + downloads_after_ms, start->duration_ms)};
    return true;
}

/* Of the newest few, the middle one: one cold cache among warm ones must not set the pace. */
static bool typical_precedent(const struct service_analysis *analysis, struct place place,
                              struct precedent *typical)
{
    const struct memo *memo = analysis->memo;
    unsigned usable = memo->same_starts ? memo->same_starts : memo->like_starts;
    struct precedent found[STARTS_USED];
    int64_t total[STARTS_USED];
    size_t count = 0;
    for (size_t i = analysis->service->past_start_count; i-- > 0 && count < STARTS_USED;) {
        if (usable >> i & 1 &&
            find_precedent(&analysis->service->past_starts[i], place, &found[count])) {
            total[count] = found[count].phase_ms + found[count].rest_ms;
            count++;
        }
    }
    if (!count)
        return false;
    size_t middle = 0;
    if (count == STARTS_USED && (total[0] > total[1]) == (total[0] > total[2]))
        middle = (total[1] > total[0]) != (total[1] > total[2]) ? 1 : 2;
    *typical = found[middle];
    return true;
}

int64_t forecast_bar_left(const struct service_analysis *analysis)
{
    const struct progress_bar *bar = &analysis->summary->bar;
    int64_t age_ms = span_between(bar->at_ms, analysis->now_ms);
    if (!is_known(age_ms) || bar->left_ms <= age_ms || bar->done >= bar->total)
        return UNKNOWN;
    return bar->left_ms - age_ms;
}

void forecast_start(struct service_analysis *analysis)
{
    if (!analysis->memo->like_starts)
        return;
    struct place place = current_place(analysis);
    struct precedent usual;
    if (!is_known(place.spent_ms) || !typical_precedent(analysis, place, &usual))
        return;
    if (usual.phase_ms >= SECOND_MS && place.spent_ms / 2 >= usual.phase_ms &&
        place.spent_ms - usual.phase_ms >= NOTABLE_DELAY_MS)
        analysis->status->pace = arena_printf(analysis->arena, "%lldx its usual",
                                              (long long)(place.spent_ms / usual.phase_ms));

    int64_t bar_ms = forecast_bar_left(analysis);
    bool overrun = place.spent_ms > usual.phase_ms + usual.phase_ms / 2 + OVERRUN_SLACK_MS;
    if (overrun && !is_known(bar_ms))
        return;
    /* A bar knows nothing of the silence after it, so it can only add to what history says. */
    int64_t left_ms =
        later_of(span_between(place.spent_ms, usual.phase_ms), bar_ms) + usual.rest_ms;
    if (left_ms > 0)
        analysis->status->eta_ms = left_ms;
}

int64_t forecast_usual_silence(const struct service_analysis *analysis)
{
    int64_t longest_ms = UNKNOWN;
    for (size_t i = 0; i < analysis->service->past_start_count; i++) {
        const struct past_start *start = &analysis->service->past_starts[i];
        for (size_t j = 0; analysis->memo->like_starts >> i & 1 && j < start->phase_count; j++)
            if (start->phases[j].phase == analysis->status->phase)
                longest_ms = later_of(longest_ms, start->phases[j].longest_silence_ms);
    }
    return longest_ms;
}
