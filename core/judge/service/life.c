#include "core/judge/service/service_analysis.h"

#include <stdlib.h>

#include "core/base/format.h"

enum {
    QUIET_MS = 10 * SECOND_MS,
    FRESH_MS = 3 * SECOND_MS, /* Processes are sampled every two seconds. */
    SAMPLES_STALE_MS = 20 * SECOND_MS,
    FIRST_SAMPLES_MS = 5 * SECOND_MS,
    SUSPENDED_ALLOWANCE_MS = 30 * SECOND_MS, /* A suspended process does not wake by itself. */
    /* For effort alone, and for a run whose processes cannot be seen. Healthy kernel tuning has
     * been reported to take 36 minutes. */
    LONG_ALLOWANCE_MS = 45 * MINUTE_MS,
    LONG_ALLOWANCE_FACTOR = 10, /* On a stall_after that the user set. */
};

static int64_t phase_allowance(enum phase phase)
{
    switch (phase) {
    case PHASE_COMPILE:
    case PHASE_WARMUP:
    case PHASE_SERVING:
        return 5 * MINUTE_MS;
    case PHASE_DOWNLOAD:
    case PHASE_DIST_INIT:
    case PHASE_GRAPH_CAPTURE:
        return 3 * MINUTE_MS;
    default:
        return 2 * MINUTE_MS;
    }
}

int64_t life_quiet_after(const struct service_analysis *analysis)
{
    int64_t set_ms = analysis->service->spec.stall_after_ms;
    return set_ms > 0 && set_ms < QUIET_MS ? set_ms : QUIET_MS;
}

/* What happened after the last process sample is not known yet. */
static int64_t still_since(const struct service_analysis *analysis, int64_t since_ms)
{
    const struct activity *activity = analysis->run->activity;
    int64_t pending_ms =
        analysis->unseen ? 0 : activity_watched(activity, analysis->vitals->compared_ms);
    since_ms = later_of(since_ms, analysis->vitals->sampled_ms);
    return span_between(pending_ms, activity_watched(activity, since_ms));
}

bool life_can_be_sampled(const struct service_analysis *analysis)
{
    const struct run *run = analysis->run;
    return run->unit.activity == UNIT_ACTIVE &&
           (run->process_count || !is_known(run->processes_ms));
}

bool life_is_overdue(const struct service_analysis *analysis, struct motion motion)
{
    int64_t still_ms = still_since(analysis, motion.progress_ms);
    int64_t calm_ms = still_since(analysis, later_of(motion.progress_ms, motion.effort_ms));
    int64_t set_ms = analysis->service->spec.stall_after_ms;
    if (analysis->unseen && still_ms < FIRST_SAMPLES_MS)
        return false;
    if (analysis->service->is_log_behind && !analysis->gpu_dead)
        return false; /* The lines that show progress may be among those that wait. */
    if (analysis->gpu_dead && still_ms >= QUIET_MS)
        return true;
    /* On a starved host the samples are late first, while the work goes on. */
    bool samples_late = analysis->unseen &&
                        (is_known(analysis->vitals->compared_ms) || life_can_be_sampled(analysis));
    if (set_ms > 0)
        return (calm_ms >= set_ms && !samples_late) || still_ms / LONG_ALLOWANCE_FACTOR >= set_ms;
    if (life_is_frozen(analysis) && calm_ms >= SUSPENDED_ALLOWANCE_MS)
        return true;
    if (still_ms < LONG_ALLOWANCE_MS &&
        (analysis->unseen || calm_ms < phase_allowance(analysis->status->phase)))
        return false;
    int64_t usual_ms = forecast_usual_silence(analysis);
    int64_t unmarked_ms = span_between(analysis->summary->last_progress_ms, analysis->now_ms);
    return usual_ms <= 0 || !is_known(unmarked_ms) || unmarked_ms - usual_ms / 2 >= usual_ms ||
           analysis->vitals->frozen_count;
}

bool life_is_frozen(const struct service_analysis *analysis)
{
    return analysis->vitals->frozen_count &&
           span_between(analysis->vitals->frozen_ms, analysis->vitals->compared_ms) >=
               life_quiet_after(analysis);
}

bool life_is_blocked(const struct service_analysis *analysis)
{
    return analysis->vitals->blocked_count &&
           span_between(analysis->vitals->blocked_ms, analysis->vitals->compared_ms) >=
               life_quiet_after(analysis);
}

static const char *describe_change(struct arena *arena, const char *what, int64_t bytes)
{
    if (!bytes)
        return arena_printf(arena, "%s changes", what);
    return arena_printf(arena, "%s %s %s/s", what, bytes > 0 ? "grows" : "shrinks",
                        format_bytes(llabs(bytes)).text);
}

static const char *describe_sign(struct arena *arena, enum sign sign, int64_t figure)
{
    static const char *const flows[SIGN_COUNT] = {
        [SIGN_DOWNLOAD] = "downloads",
        [SIGN_READS] = "reads",
        [SIGN_WRITES] = "writes",
        [SIGN_RDMA] = "RDMA carries",
        [SIGN_NETWORK] = "the host receives",
    };
    switch (sign) {
    case SIGN_COMPILERS:
        return figure == 1 ? "a compiler runs"
                           : arena_printf(arena, "%d compilers run", (int)figure);
    case SIGN_VRAM:
        return describe_change(arena, "VRAM", figure * (1 << 20));
    case SIGN_MEMORY:
        return describe_change(arena, "memory", figure * (1 << 10));
    case SIGN_FAULTS:
        return arena_printf(arena, "%s page faults/s", format_count(figure).text);
    case SIGN_CHILDREN:
        return "processes start or end";
    case SIGN_CPU:
        return figure > 0 ? arena_printf(arena, "CPU at %s%%", format_count(figure).text)
                          : "the CPU is busy";
    case SIGN_GPU_LOAD:
        return figure > 0 ? arena_printf(arena, "GPUs draw %s W", format_count(figure).text)
                          : "GPU load varies";
    default:
        return arena_printf(arena, "%s %s/s", flows[sign], format_bytes(figure).text);
    }
}

/* The most telling sign that is fresh, else the newest that is recent, else SIGN_COUNT. */
static enum sign current_sign(const struct service_analysis *analysis)
{
    const struct sighting *signs = analysis->vitals->signs;
    int64_t window_ms = later_of(life_quiet_after(analysis), FRESH_MS);
    for (int pass = 0; pass < 2; pass++)
        for (enum sign sign = 0; sign < (pass ? SIGN_COUNT : SIGN_CPU); sign++)
            if (analysis_is_recent(analysis, signs[sign].at_ms, pass ? window_ms : FRESH_MS))
                return sign;
    return SIGN_COUNT;
}

static const char *describe_gpus(const struct service_analysis *analysis)
{
    if (!analysis->host_status->gpus_current || !is_known(analysis->vitals->spinning_ms))
        return NULL;
    const struct gpu_sample *busiest = NULL;
    for (size_t i = 0; i < analysis->host->gpu_count; i++) {
        const struct gpu_sample *gpu = &analysis->host->gpus[i].sample;
        if (analysis->vitals->likely_gpus >> i & 1 &&
            (!busiest || gpu->utilization > busiest->utilization))
            busiest = gpu;
    }
    if (!busiest || !is_known(busiest->utilization))
        return NULL;
    if (!is_known(busiest->power_w))
        return arena_printf(analysis->arena, "GPUs spin at %d%%", (int)busiest->utilization);
    return arena_printf(analysis->arena, "GPUs spin at %d%% and %d W", (int)busiest->utilization,
                        (int)busiest->power_w);
}

static const char *count_processes(struct arena *arena, int count, const char *condition)
{
    return count ? arena_printf(arena, "%d process%s %s", count, count == 1 ? "" : "es", condition)
                 : NULL;
}

static const char *describe_doubt(const struct service_analysis *analysis)
{
    if (analysis->unseen && life_can_be_sampled(analysis))
        return is_known(analysis->vitals->compared_ms)
                   ? "little to go by: the samples of its processes are late"
                   : "its processes have not been measured yet";
    if (analysis->unseen && scheduled_is_placed(analysis))
        return "silence is weak evidence, as its processes cannot be seen";
    if (analysis->unseen)
        return "little to go by: its processes cannot be seen";
    return analysis->vitals->io_hidden ? "this login cannot see its reads" : NULL;
}

const char *life_symptoms(const struct service_analysis *analysis)
{
    struct arena *arena = analysis->arena;
    const struct vitals *vitals = analysis->vitals;
    enum phase phase = analysis->status->phase;
    bool should_read = (phase == PHASE_WEIGHTS || phase == PHASE_DRAFT) &&
                       !analysis->status->phase_done && !analysis->laggards &&
                       !describe_doubt(analysis);
    const char *parts[] = {
        analysis->gpu_fault.text,
        analysis->oom_kill.text,
        analysis->port_taken.text,
        analysis->laggards,
        should_read ? "no reads" : NULL,
        count_processes(arena, analysis->unseen ? 0 : vitals->frozen_count, "suspended"),
        count_processes(arena, analysis->unseen ? 0 : vitals->blocked_count, "in D state"),
        analysis->host_status->gpus_current ? describe_gpus(analysis)
                                            : analysis->host_status->gpu_error,
        analysis->vram_held.text,
        describe_doubt(analysis),
    };
    const char *text = NULL;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        text = arena_join(arena, text, ", ", parts[i]);
    return text;
}

const char *life_phase_name(const struct service_analysis *analysis)
{
    enum phase phase = analysis->status->phase;
    if (phase == PHASE_SERVING)
        return "its last step";
    return phase ? phase_names[phase] : "its start";
}

const char *life_step(const struct service_analysis *analysis)
{
    const struct progress_bar *bar = &analysis->summary->bar;
    if (analysis->status->phase_done || bar->total <= 0 || bar->done < 0 ||
        (analysis->laggards && bar->done == bar->total))
        return NULL;
    return arena_printf(analysis->arena, "%s %lld/%lld", bar->unit ? bar->unit : "step",
                        (long long)bar->done, (long long)bar->total);
}

const char *life_place(const struct service_analysis *analysis)
{
    if (analysis->status->phase_done)
        return arena_join(analysis->arena, life_phase_name(analysis), " ", "done");
    return arena_join(analysis->arena, life_phase_name(analysis), " at ", life_step(analysis));
}

static const char *describe_stillness(const struct service_analysis *analysis)
{
    return arena_join(analysis->arena,
                      arena_printf(analysis->arena, "nothing has moved for %s",
                                   format_span(analysis->status->still_ms).text),
                      "; ", life_symptoms(analysis));
}

void life_conclude_stuck(struct service_analysis *analysis)
{
    analysis_conclude(analysis, STATE_STUCK, describe_stillness(analysis));
    analysis->status->quiet = false;
    analysis->status->eta_ms = UNKNOWN;
}

static const char *describe_start(const struct service_analysis *analysis, enum sign sign,
                                  bool silent)
{
    struct arena *arena = analysis->arena;
    const struct service_status *status = analysis->status;
    if (analysis->run->unit.is_saved)
        return saved_describe_start(analysis);
    const char *work =
        sign < SIGN_COUNT ? describe_sign(arena, sign, analysis->vitals->signs[sign].figure) : NULL;
    if (silent && work && (sign < SIGN_CPU || status->still_ms < MINUTE_MS))
        return arena_printf(arena, "quiet %s, working: %s", format_span(status->silent_ms).text,
                            work);
    if (silent && work)
        return arena_printf(
            arena, "quiet %s, probably working: %s, but nothing else has moved for %s",
            format_span(status->silent_ms).text, work, format_span(status->still_ms).text);
    if (!work && status->still_ms >= life_quiet_after(analysis))
        return describe_stillness(analysis);
    if (silent)
        return arena_join(arena,
                          arena_printf(arena, "silent %s, no sign of work yet",
                                       format_span(status->silent_ms).text),
                          "; ", life_symptoms(analysis));
    int64_t left_ms = is_known(status->eta_ms) ? UNKNOWN : forecast_bar_left(analysis);
    if (is_known(left_ms))
        return arena_join(arena, work, ", ",
                          arena_printf(arena, "about %s left in %s", format_stopwatch(left_ms).text,
                                       life_phase_name(analysis)));
    return work;
}

void life_measure(struct service_analysis *analysis)
{
    const struct vitals *vitals = analysis->vitals;
    const struct summary *summary = analysis->summary;
    bool set = analysis->service->spec.stall_after_ms > 0;
    int64_t progress_ms =
        later_of(summary->last_progress_ms, activity_last_sign(vitals, 0, SIGN_CPU));
    /* Under a limit that the user set, a busy GPU excuses nothing. */
    int64_t effort_ms = activity_last_sign(vitals, SIGN_CPU, set ? SIGN_GPU_LOAD : SIGN_COUNT);
    progress_ms = later_of(progress_ms, analysis->run->started_ms);
    analysis->motion = (struct motion){progress_ms, effort_ms};
    analysis->moving =
        analysis_is_recent(analysis, progress_ms, later_of(life_quiet_after(analysis), FRESH_MS));
    analysis->unseen =
        !is_known(vitals->compared_ms) ||
        activity_watched(analysis->run->activity, vitals->compared_ms) > SAMPLES_STALE_MS;
    analysis->status->still_ms = still_since(analysis, progress_ms);
}

void life_assess(struct service_analysis *analysis)
{
    struct service_status *status = analysis->status;
    analysis->starting = true;
    life_measure(analysis);
    forecast_start(analysis);
    enum sign sign = current_sign(analysis);
    bool silent = status->silent_ms >= life_quiet_after(analysis);
    analysis->working = sign < SIGN_COUNT;
    status->quiet = silent && analysis->working;
    analysis_conclude(analysis, STATE_STARTING, describe_start(analysis, sign, silent));
}

int64_t analysis_joined_at(const struct service_analysis *member)
{
    const struct summary *summary = member->summary;
    for (size_t i = 0; i < summary->span_count; i++) {
        const struct phase_span *span = &summary->spans[i];
        if (span->phase == PHASE_DIST_INIT && is_known(span->done_ms))
            return span->done_ms;
        if (span->phase > PHASE_DIST_INIT)
            return span->begin_ms;
    }
    return member->ready_ms;
}
