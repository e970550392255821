#include "core/judge/life.h"

#include <stdlib.h>

#include "core/base/format.h"
#include "core/judge/forecast.h"

enum {
    QUIET_MS = 10 * SECOND_MS,
    FRESH_MS = 3 * SECOND_MS, /* Processes are sampled every two seconds. */
    SAMPLES_STALE_MS = 20 * SECOND_MS,
    FIRST_SAMPLES_MS = 5 * SECOND_MS,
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

int64_t life_quiet_after(const struct dossier *dossier)
{
    int64_t set_ms = dossier->service->spec.stall_after_ms;
    return set_ms > 0 && set_ms < QUIET_MS ? set_ms : QUIET_MS;
}

/* What happened after the last process sample is not known yet. */
static int64_t still_since(const struct dossier *dossier, int64_t since_ms)
{
    const struct activity *activity = dossier->run->activity;
    int64_t pending_ms =
        dossier->unseen ? 0 : activity_watched(activity, dossier->vitals->compared_ms);
    since_ms = later_of(since_ms, dossier->vitals->sampled_ms);
    return span_between(pending_ms, activity_watched(activity, since_ms));
}

bool life_can_be_sampled(const struct dossier *dossier)
{
    const struct run *run = dossier->run;
    return run->unit.activity == UNIT_ACTIVE &&
           (run->process_count || !is_known(run->processes_ms));
}

bool life_is_overdue(const struct dossier *dossier, struct motion motion)
{
    int64_t still_ms = still_since(dossier, motion.progress_ms);
    int64_t calm_ms = still_since(dossier, later_of(motion.progress_ms, motion.effort_ms));
    int64_t set_ms = dossier->service->spec.stall_after_ms;
    if (dossier->unseen && still_ms < FIRST_SAMPLES_MS)
        return false;
    if (dossier->gpu_dead && still_ms >= QUIET_MS)
        return true;
    /* On a starved host the samples are late first, while the work goes on. */
    bool samples_late =
        dossier->unseen && (is_known(dossier->vitals->compared_ms) || life_can_be_sampled(dossier));
    if (set_ms > 0)
        return (calm_ms >= set_ms && !samples_late) || still_ms / LONG_ALLOWANCE_FACTOR >= set_ms;
    if (still_ms < LONG_ALLOWANCE_MS &&
        (dossier->unseen || calm_ms < phase_allowance(dossier->status->phase)))
        return false;
    int64_t usual_ms = forecast_usual_silence(dossier);
    int64_t unmarked_ms = span_between(dossier->summary->last_progress_ms, dossier->now_ms);
    return usual_ms <= 0 || !is_known(unmarked_ms) || unmarked_ms - usual_ms / 2 >= usual_ms ||
           dossier->vitals->frozen_count;
}

bool life_is_frozen(const struct dossier *dossier)
{
    return dossier->vitals->frozen_count &&
           span_between(dossier->vitals->frozen_ms, dossier->vitals->compared_ms) >=
               life_quiet_after(dossier);
}

bool life_is_blocked(const struct dossier *dossier)
{
    return dossier->vitals->blocked_count &&
           span_between(dossier->vitals->blocked_ms, dossier->vitals->compared_ms) >=
               life_quiet_after(dossier);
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
static enum sign current_sign(const struct dossier *dossier)
{
    const struct sighting *signs = dossier->vitals->signs;
    int64_t window_ms = later_of(life_quiet_after(dossier), FRESH_MS);
    for (int pass = 0; pass < 2; pass++)
        for (enum sign sign = 0; sign < (pass ? SIGN_COUNT : SIGN_CPU); sign++)
            if (dossier_is_recent(dossier, signs[sign].at_ms, pass ? window_ms : FRESH_MS))
                return sign;
    return SIGN_COUNT;
}

static const char *describe_gpus(const struct dossier *dossier)
{
    if (!dossier->host_status->gpus_current || !is_known(dossier->vitals->spinning_ms))
        return NULL;
    const struct gpu_sample *busiest = NULL;
    for (size_t i = 0; i < dossier->host->gpu_count; i++) {
        const struct gpu_sample *gpu = &dossier->host->gpus[i].sample;
        if (dossier->vitals->likely_gpus >> i & 1 &&
            (!busiest || gpu->utilization > busiest->utilization))
            busiest = gpu;
    }
    if (!busiest || !is_known(busiest->utilization))
        return NULL;
    if (!is_known(busiest->power_w))
        return arena_printf(dossier->arena, "GPUs spin at %d%%", (int)busiest->utilization);
    return arena_printf(dossier->arena, "GPUs spin at %d%% and %d W", (int)busiest->utilization,
                        (int)busiest->power_w);
}

static const char *count_processes(struct arena *arena, int count, const char *condition)
{
    return count ? arena_printf(arena, "%d process%s %s", count, count == 1 ? "" : "es", condition)
                 : NULL;
}

static const char *describe_doubt(const struct dossier *dossier)
{
    if (dossier->unseen)
        return "little to go by: its processes cannot be seen";
    return dossier->vitals->io_hidden ? "this login cannot see its reads" : NULL;
}

const char *life_symptoms(const struct dossier *dossier)
{
    struct arena *arena = dossier->arena;
    const struct vitals *vitals = dossier->vitals;
    enum phase phase = dossier->status->phase;
    bool should_read = (phase == PHASE_WEIGHTS || phase == PHASE_DRAFT) &&
                       !dossier->status->phase_done && !dossier->laggards &&
                       !describe_doubt(dossier);
    const char *parts[] = {
        dossier->gpu_fault.text,
        dossier->oom_kill.text,
        dossier->port_taken.text,
        dossier->laggards,
        should_read ? "no reads" : NULL,
        count_processes(arena, dossier->unseen ? 0 : vitals->frozen_count, "suspended"),
        count_processes(arena, dossier->unseen ? 0 : vitals->blocked_count, "in D state"),
        dossier->host_status->gpus_current ? describe_gpus(dossier)
                                           : dossier->host_status->gpu_error,
        dossier->vram_held.text,
        describe_doubt(dossier),
    };
    const char *text = NULL;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        text = arena_join(arena, text, ", ", parts[i]);
    return text;
}

const char *life_phase_name(const struct dossier *dossier)
{
    enum phase phase = dossier->status->phase;
    if (phase == PHASE_SERVING)
        return "its last step";
    return phase ? phase_names[phase] : "its start";
}

const char *life_step(const struct dossier *dossier)
{
    const struct progress_bar *bar = &dossier->summary->bar;
    if (dossier->status->phase_done || bar->total <= 0 || bar->done < 0 ||
        (dossier->laggards && bar->done == bar->total))
        return NULL;
    return arena_printf(dossier->arena, "%s %lld/%lld", bar->unit ? bar->unit : "step",
                        (long long)bar->done, (long long)bar->total);
}

const char *life_place(const struct dossier *dossier)
{
    if (dossier->status->phase_done)
        return arena_join(dossier->arena, life_phase_name(dossier), " ", "done");
    return arena_join(dossier->arena, life_phase_name(dossier), " at ", life_step(dossier));
}

static const char *describe_stillness(const struct dossier *dossier)
{
    return arena_join(dossier->arena,
                      arena_printf(dossier->arena, "nothing has moved for %s",
                                   format_span(dossier->status->still_ms).text),
                      "; ", life_symptoms(dossier));
}

void life_conclude_stuck(struct dossier *dossier)
{
    dossier_conclude(dossier, STATE_STUCK, describe_stillness(dossier));
    dossier->status->quiet = false;
    dossier->status->eta_ms = UNKNOWN;
}

static const char *describe_start(const struct dossier *dossier, enum sign sign, bool silent)
{
    struct arena *arena = dossier->arena;
    const struct service_status *status = dossier->status;
    const char *work =
        sign < SIGN_COUNT ? describe_sign(arena, sign, dossier->vitals->signs[sign].figure) : NULL;
    if (silent && work && (sign < SIGN_CPU || status->still_ms < MINUTE_MS))
        return arena_printf(arena, "quiet %s, working: %s", format_span(status->silent_ms).text,
                            work);
    if (silent && work)
        return arena_printf(
            arena, "quiet %s, probably working: %s, but nothing else has moved for %s",
            format_span(status->silent_ms).text, work, format_span(status->still_ms).text);
    if (!work && status->still_ms >= life_quiet_after(dossier))
        return describe_stillness(dossier);
    if (silent)
        return arena_join(arena,
                          arena_printf(arena, "silent %s, no sign of work yet",
                                       format_span(status->silent_ms).text),
                          "; ", life_symptoms(dossier));
    int64_t left_ms = is_known(status->eta_ms) ? UNKNOWN : forecast_bar_left(dossier);
    if (is_known(left_ms))
        return arena_join(arena, work, ", ",
                          arena_printf(arena, "about %s left in %s", format_stopwatch(left_ms).text,
                                       life_phase_name(dossier)));
    return work;
}

void life_measure(struct dossier *dossier)
{
    const struct vitals *vitals = dossier->vitals;
    const struct summary *summary = dossier->summary;
    bool set = dossier->service->spec.stall_after_ms > 0;
    int64_t progress_ms =
        later_of(summary->last_progress_ms, activity_last_sign(vitals, 0, SIGN_CPU));
    /* Under a limit that the user set, a busy GPU excuses nothing. */
    int64_t effort_ms = activity_last_sign(vitals, SIGN_CPU, set ? SIGN_GPU_LOAD : SIGN_COUNT);
    progress_ms = later_of(progress_ms, dossier->run->started_ms);
    dossier->motion = (struct motion){progress_ms, effort_ms};
    dossier->moving =
        dossier_is_recent(dossier, progress_ms, later_of(life_quiet_after(dossier), FRESH_MS));
    dossier->unseen =
        !is_known(vitals->compared_ms) ||
        activity_watched(dossier->run->activity, vitals->compared_ms) > SAMPLES_STALE_MS;
    dossier->status->still_ms = still_since(dossier, progress_ms);
}

void life_assess(struct dossier *dossier)
{
    struct service_status *status = dossier->status;
    dossier->starting = true;
    life_measure(dossier);
    forecast_start(dossier);
    enum sign sign = current_sign(dossier);
    bool silent = status->silent_ms >= life_quiet_after(dossier);
    dossier->working = sign < SIGN_COUNT;
    status->quiet = silent && dossier->working;
    dossier_conclude(dossier, STATE_STARTING, describe_start(dossier, sign, silent));
}
