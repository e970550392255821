/* Gathers what is known of where a start's time went, for the profile's rules about slowdowns. */
#include <string.h>

#include "core/base/hash.h"
#include "core/base/text.h"
#include "core/judge/service/service_analysis.h"

enum { SHORTEST_MS = 15 * SECOND_MS, REFRESH_MS = 5 * SECOND_MS };

static int64_t start_end_ms(const struct service_analysis *analysis)
{
    if (is_known(analysis->ready_ms))
        return analysis->ready_ms;
    if (analysis->starting && !analysis->run->unit.is_saved)
        return analysis->now_ms - analysis->now_ms % REFRESH_MS;
    const struct summary *summary = analysis->summary;
    return is_known(summary->failed_ms) ? summary->failed_ms : summary->last_line_ms;
}

static int64_t start_begin_ms(const struct service_analysis *analysis)
{
    return is_known(analysis->run->started_ms) ? analysis->run->started_ms
                                               : analysis->summary->first_line_ms;
}

int64_t start_costs_time_in(const struct service_analysis *analysis, enum phase phase)
{
    const struct summary *summary = analysis->summary;
    int64_t total_ms = UNKNOWN;
    for (size_t i = 0; i < summary->span_count; i++) {
        const struct phase_span *span = &summary->spans[i];
        if (span->phase != phase)
            continue;
        int64_t end_ms = is_known(span->done_ms)       ? span->done_ms
                         : i + 1 < summary->span_count ? span[1].begin_ms
                                                       : start_end_ms(analysis);
        int64_t own_ms = span_between(i ? span->begin_ms : start_begin_ms(analysis), end_ms);
        if (is_known(own_ms))
            total_ms = later_of(total_ms, 0) + own_ms;
    }
    return total_ms;
}

/* Each line of the mounts is "TYPE PATH". */
static const char *filesystem_under_model(const struct service_analysis *analysis)
{
    const struct setting *model = summary_fact(analysis->summary, "model");
    const char *line = analysis->run->unit.network_mounts;
    for (size_t length; model && line && *line; line += length + (line[length] != '\0')) {
        size_t type_length = strcspn(line, " \n");
        length = strcspn(line, "\n");
        size_t path_length = length > type_length ? length - type_length - 1 : 0;
        if (path_length && strncmp(model->value, line + type_length + 1, path_length) == 0 &&
            strchr("/", model->value[path_length]))
            return arena_printf(analysis->arena, "%.*s", (int)type_length, line);
    }
    return NULL;
}

static struct slowdown_clues gather_clues(const struct service_analysis *analysis)
{
    const struct memo *memo = analysis->memo;
    struct slowdown_clues clues = {
        .total_ms = span_between(start_begin_ms(analysis), start_end_ms(analysis)),
        .local_ranks = memo->local_ranks,
        .free_ram_mib = analysis->run->first_seen_ms < start_end_ms(analysis)
                            ? analysis->vitals->first_free_ram_mib
                            : UNKNOWN,
        .major_faults_per_s = analysis->vitals->most_major_faults,
        .compiling_ms = analysis->vitals->compiling_ms,
        .network_filesystem = filesystem_under_model(analysis),
        .change = memo->change_count
                      ? arena_join(analysis->arena, "of a change:", " ", memo->changes[0])
                      : NULL,
        .is_unchanged = analysis->status->previous_start && !memo->change_count,
        .late_ms = analysis->late_ms,
        .queue_ms = analysis->run->unit.queue_ms};
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        clues.phase_ms[phase] = start_costs_time_in(analysis, phase);
    clues.phase_ms[PHASE_IMAGE_PULL] = analysis->run->unit.pull_ms;
    return clues;
}

void start_costs_report(struct service_analysis *analysis)
{
    struct memo *memo = analysis->memo;
    const struct summary *summary = analysis->summary;
    int64_t end_ms = start_end_ms(analysis);
    int64_t held_ms = analysis->run->unit.queue_ms + analysis->run->unit.pull_ms;
    /* A start that hangs is not slow, and what would speed it up would not mend it. */
    if (!summary->engine || analysis->status->state == STATE_STUCK ||
        (span_between(start_begin_ms(analysis), end_ms) < SHORTEST_MS &&
         !summary->measures_revision && !held_ms))
        return;
    uint64_t inputs = hash_mix(hash_mix(hash_mix(0, summary->measures_revision), (uint64_t)end_ms),
                               hash_mix(summary->span_count, (uint64_t)analysis->late_ms));
    inputs = hash_mix(inputs, hash_mix((uint64_t)analysis->vitals->compiling_ms,
                                       (uint64_t)analysis->vitals->most_major_faults));
    inputs = hash_mix(hash_mix(inputs, analysis->run->unit.network_mounts != NULL),
                      (uint64_t)analysis->vitals->first_free_ram_mib);
    inputs = hash_mix(inputs, (uint64_t)held_ms);
    if (memo->slowdown_inputs != inputs) {
        struct slowdown_clues clues = gather_clues(analysis);
        memo->slowdown_inputs = inputs;
        slowdowns_clear(&memo->slowdowns);
        memo->slowdowns = slowdowns_find(analysis->run->parser, &clues);
    }
    analysis->status->slowdowns = memo->slowdowns.items;
    analysis->status->slowdown_count = memo->slowdowns.count;
}
