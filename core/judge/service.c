#include "core/judge/service.h"

#include "core/base/format.h"
#include "core/judge/ending.h"
#include "core/judge/hardware.h"
#include "core/judge/life.h"
#include "core/judge/readiness.h"
#include "core/judge/settings.h"

/* From the link coming up. A unit and its log are worth a longer wait than a second opinion. */
enum {
    PATIENCE_MS = 5 * SECOND_MS,
    PROBE_PATIENCE_MS = 9 * SECOND_MS,
    LONG_PATIENCE_MS = 25 * SECOND_MS
};

bool service_patience_lasts(const struct host *host, int64_t now_ms)
{
    return span_between(host->link_changed_ms, now_ms) < PATIENCE_MS;
}

bool service_long_patience_lasts(const struct host *host, int64_t now_ms)
{
    return span_between(host->link_changed_ms, now_ms) < LONG_PATIENCE_MS;
}

static bool is_up(const struct unit_state *unit)
{
    return unit->activity == UNIT_ACTIVE || unit->activity == UNIT_STOPPING ||
           unit->activity == UNIT_UNOBSERVED;
}

static void open_status(struct dossier *dossier)
{
    const struct service *service = dossier->service;
    *dossier->status = (struct service_status){
        .service = service,
        .engine = dossier->summary->engine,
        .node_rank = dossier->memo->node_rank,
        .node_count = dossier->memo->node_count,
        .counts = !service->spec.discovered || is_up(&dossier->run->unit),
        .settled = true,
        .progress = NAN,
        .elapsed_ms = UNKNOWN,
        .silent_ms = UNKNOWN,
        .still_ms = UNKNOWN,
        .eta_ms = UNKNOWN,
        .cause_position = UNKNOWN,
        .probe_wanted = PROBE_NONE,
        .serving = {UNKNOWN, NAN, UNKNOWN, UNKNOWN, NAN},
        .previous_start = settings_last_good_start(service),
    };
}

/* Concludes unknown, if that is all there is to say. */
static bool is_out_of_sight(struct dossier *dossier)
{
    const struct service *service = dossier->service;
    const struct unit_state *unit = &dossier->run->unit;
    const char *reason = NULL;
    if (!dossier->host_status->current) {
        reason = dossier->host_status->error;
        dossier->status->settled = dossier->host->link != LINK_CONNECTING;
    } else if (service->unit_seen && unit->activity == UNIT_UNREADABLE) {
        reason = unit->problem ? unit->problem : "its state cannot be read";
    } else if (!service->unit_seen || !service->log_seen) {
        reason = service->unit_seen ? "reading its log" : "reading its state";
        dossier->status->settled = !service_long_patience_lasts(dossier->host, dossier->now_ms);
    } else if (is_up(unit)) {
        reason = service->log_problem;
    }
    dossier_conclude(dossier, STATE_UNKNOWN, reason);
    return reason != NULL;
}

static void report_run(struct dossier *dossier)
{
    const struct run *run = dossier->run;
    const struct summary *summary = dossier->summary;
    struct service_status *status = dossier->status;
    int64_t began_ms = is_known(run->started_ms) ? run->started_ms : summary->first_line_ms;
    int64_t ended_ms = is_known(run->unit.ended_ms) ? run->unit.ended_ms : summary->last_line_ms;
    status->elapsed_ms = span_between(began_ms, is_up(&run->unit) ? dossier->now_ms : ended_ms);
    /* Every reading begins in launch, even that of a unit that never ran or is no engine. */
    bool has_phases = summary->outcome != OUTCOME_NONE && (run->id || summary->line_count);
    status->phase = has_phases ? summary->phase : PHASE_NONE;
    status->phase_done =
        summary->span_count && is_known(summary->spans[summary->span_count - 1].done_ms);
    if (status->phase_done)
        status->progress = 1;
    else if (summary->bar.total > 0 && summary->bar.done >= 0)
        status->progress = fmin((double)summary->bar.done / (double)summary->bar.total, 1);
    if (!is_up(&run->unit))
        return;

    status->silent_ms = span_between(later_of(summary->last_line_ms, began_ms), dossier->now_ms);
    if (dossier->host_status->gpus_current)
        status->gpus = dossier->vitals->own_gpus;
}

/* Where the ready line was not seen, the first request that was will do. */
static int64_t ready_since(const struct summary *summary)
{
    if (is_known(summary->ready_ms) || summary->phase != PHASE_SERVING)
        return summary->ready_ms;
    return summary->spans[summary->span_count - 1].begin_ms;
}

void service_judge(struct dossier *dossier)
{
    const struct service *service = dossier->service;
    struct service_status *status = dossier->status;
    dossier->run = service->run;
    dossier->summary = service->run->summary;
    dossier->vitals = activity_vitals(service->run->activity);
    dossier->memo = settings_memo(service);
    dossier->ready_ms = ready_since(dossier->summary);
    dossier->failed_ms = UNKNOWN;
    dossier->motion = (struct motion){UNKNOWN, UNKNOWN};
    open_status(dossier);
    if (is_out_of_sight(dossier))
        return;
    report_run(dossier);
    hardware_examine(dossier);
    readiness_find_port_taken(dossier);
    if (ending_judge(dossier)) {
        if (status->state == STATE_FAILED || dossier->run->id)
            status->reason = arena_join(dossier->arena, status->reason, "; ", service->log_problem);
    } else {
        readiness_judge(dossier);
        ending_recall(dossier);
    }
    status->counts = !service->spec.discovered || status->state != STATE_STOPPED;
}

static void report_findings(struct dossier *dossier)
{
    const struct unit_state *unit = &dossier->run->unit;
    const struct summary *summary = dossier->summary;
    const char *edit = NULL;
    if (is_up(unit) && (unit->edited || unit->needs_reload))
        edit = unit->needs_reload ? "its unit file was edited, and systemd has not read it yet"
                                  : "its unit file was edited after this run began";
    const struct finding own[] = {
        {FINDING_GPU_FAULT, dossier->gpu_fault.text, dossier->gpu_fault.evidence},
        {FINDING_CRASH_LOOP, dossier->crash_loop, dossier->status->cause_line},
        {FINDING_PORT_TAKEN, dossier->port_taken.text, NULL},
        {FINDING_VRAM_HELD, dossier->vram_held.text, NULL},
        {FINDING_CONFIG_DRIFT, dossier->drift.text, dossier->drift.evidence},
        {FINDING_UNIT_CHANGED, edit, NULL},
    };
    size_t count = summary->finding_count, own_count = sizeof own / sizeof *own;
    for (size_t i = 0; i < own_count; i++)
        count += own[i].text != NULL;
    struct finding *next;
    dossier->status->findings = ARENA_ARRAY(dossier->arena, next, count);
    dossier->status->finding_count = count;
    for (size_t i = 0; i < own_count; i++)
        if (own[i].text)
            *next++ = own[i];
    for (size_t i = 0; i < summary->finding_count; i++) {
        const struct log_finding *found = &summary->findings[i];
        *next++ = (struct finding){found->id, found->text, found->evidence.text};
    }
}

static bool awaits_second_opinion(const struct dossier *dossier)
{
    const struct run *run = dossier->run;
    const struct service_status *status = dossier->status;
    bool probed = is_known(run->probe.at_ms);
    if (status->probe_wanted != PROBE_NONE && !probed &&
        dossier_is_recent(dossier, dossier->host->link_changed_ms, PROBE_PATIENCE_MS))
        return true;
    if (!service_patience_lasts(dossier->host, dossier->now_ms))
        return false;
    if (dossier->starting && life_can_be_sampled(dossier) &&
        !is_known(dossier->vitals->compared_ms) && status->silent_ms >= life_quiet_after(dossier))
        return true;

    bool uncounted = !is_known(run->unit.restarts) && dossier->service->previous_run &&
                     dossier->service->spec.kind != SERVICE_LOG &&
                     dossier_is_recent(dossier, run->first_seen_ms, 2 * SECOND_MS);
    return dossier->ending || uncounted ||
           (status->state != STATE_STOPPED && readiness_awaits_sockets(dossier));
}

static void report_drops(struct dossier *dossier)
{
    struct strbuf text = {0};
    summary_describe_drops(dossier->summary, &text);
    dossier->status->reason = arena_join(dossier->arena, dossier->status->reason, "; ",
                                         arena_printf(dossier->arena, "%s", text.data));
    strbuf_free(&text);
}

void service_finish(struct dossier *dossier)
{
    struct service_status *status = dossier->status;
    settings_report(dossier);
    if (status->state == STATE_UNKNOWN)
        return;
    status->settled = !awaits_second_opinion(dossier);
    if (status->state != STATE_STOPPED)
        report_findings(dossier);
    if (dossier->summary->drops)
        report_drops(dossier);
    int64_t suppressed = dossier->run->suppressed_lines;
    if (suppressed > 0)
        status->reason =
            arena_join(dossier->arena, status->reason, "; ",
                       arena_printf(dossier->arena, "journald suppressed %s line%s",
                                    format_count(suppressed).text, format_plural(suppressed)));
}
