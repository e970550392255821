#include "core/judge/service/service_analysis.h"

#include "core/base/format.h"
#include "core/kinds/manager.h"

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

static void open_status(struct service_analysis *analysis)
{
    const struct service *service = analysis->service;
    *analysis->status = (struct service_status){
        .service = service,
        .engine = analysis->summary->engine,
        .model = analysis->memo->served_model
                     ? settings_short_model_name(analysis->arena, analysis->memo->served_model)
                     : NULL,
        .role = service->spec.role ? service->spec.role : analysis->memo->role,
        .node_rank = analysis->memo->node_rank,
        .node_count = analysis->memo->node_count,
        .counts = !service->spec.discovered || is_up(&analysis->run->unit),
        .settled = true,
        .progress = NAN,
        .elapsed_ms = UNKNOWN,
        .silent_ms = UNKNOWN,
        .still_ms = UNKNOWN,
        .eta_ms = UNKNOWN,
        .ready_after_ms = UNKNOWN,
        .restarts = UNKNOWN,
        .cause_position = UNKNOWN,
        .probe_wanted = PROBE_NONE,
        .serving = {UNKNOWN, NAN, UNKNOWN, UNKNOWN, NAN},
        .previous_start = settings_last_good_start(service),
    };
}

/* Concludes unknown, if that is all there is to say. */
static bool is_out_of_sight(struct service_analysis *analysis)
{
    const struct service *service = analysis->service;
    const struct unit_state *unit = &analysis->run->unit;
    const char *reason = NULL;
    if (!analysis->host_status->current) {
        reason = analysis->host_status->error;
        analysis->status->settled = analysis->host->link != LINK_CONNECTING;
    } else if (service->unit_seen && unit->activity == UNIT_UNREADABLE) {
        reason = unit->problem ? unit->problem : "its state cannot be read";
    } else if (!service->unit_seen || !service->log_seen) {
        reason = service->unit_seen ? "reading its log" : "reading its state";
        /* A service may be discovered long after its link came up. */
        bool is_new = ((service->spec.discovered && !service->previous_run) ||
                       scheduled_is_placed(analysis)) &&
                      analysis_is_recent(analysis, analysis->run->first_seen_ms, PATIENCE_MS);
        analysis->status->settled =
            !is_new && !service_long_patience_lasts(analysis->host, analysis->now_ms);
    } else if (unit->is_saved) {
        reason = saved_describe_nothing(analysis);
    } else if (is_up(unit) && !unit->stage) {
        reason = service->log_problem;
    }
    analysis_conclude(analysis, STATE_UNKNOWN, reason);
    return reason != NULL;
}

static void report_run(struct service_analysis *analysis)
{
    const struct run *run = analysis->run;
    const struct summary *summary = analysis->summary;
    struct service_status *status = analysis->status;
    int64_t began_ms = is_known(run->started_ms) ? run->started_ms : summary->first_line_ms;
    int64_t ended_ms = is_known(run->unit.ended_ms) ? run->unit.ended_ms : summary->last_line_ms;
    status->elapsed_ms = span_between(began_ms, is_up(&run->unit) ? analysis->now_ms : ended_ms);
    /* Every reading begins in launch, even that of a unit that never ran or is no engine. */
    bool has_phases = summary->outcome != OUTCOME_NONE && (run->id || summary->line_count);
    status->phase = run->unit.stage ? run->unit.stage : has_phases ? summary->phase : PHASE_NONE;
    int64_t own_restarts = (int64_t)(run->serial - run->invocation);
    status->restarts = is_known(run->unit.restarts) ? run->unit.restarts + own_restarts
                       : own_restarts               ? own_restarts
                                                    : UNKNOWN;
    status->phase_done =
        summary->span_count && is_known(summary->spans[summary->span_count - 1].done_ms);
    if (status->phase_done)
        status->progress = 1;
    else if (summary->bar.total > 0 && summary->bar.done >= 0)
        status->progress = fmin((double)summary->bar.done / (double)summary->bar.total, 1);
    if (!is_up(&run->unit))
        return;

    status->silent_ms = span_between(later_of(summary->last_line_ms, began_ms), analysis->now_ms);
    if (analysis->host_status->gpus_current)
        status->gpus = analysis->vitals->own_gpus;
}

/* Where the ready line was not seen, the first request that was will do. */
static int64_t ready_since(const struct summary *summary)
{
    if (is_known(summary->ready_ms) || summary->phase != PHASE_SERVING)
        return summary->ready_ms;
    return summary->spans[summary->span_count - 1].begin_ms;
}

/* That its log names no error means nothing while the end of that log is still to come. */
static void withhold_cause(struct service_analysis *analysis)
{
    struct service_status *status = analysis->status;
    if (status->state != STATE_FAILED || status->cause != CAUSE_OTHER || !analysis->died_silently ||
        analysis->gpu_fault.text || analysis->crash_loop)
        return;
    analysis->died_silently = false;
    status->reason = "it has ended, and the cause is not known yet";
    status->cause_line = status->advice = NULL;
    status->cause_run = NULL;
    status->cause_position = UNKNOWN;
}

void service_judge(struct service_analysis *analysis)
{
    const struct service *service = analysis->service;
    struct service_status *status = analysis->status;
    analysis->run = service->run;
    analysis->summary = service->run->summary;
    analysis->vitals = activity_vitals(service->run->activity);
    analysis->ready_ms = ready_since(analysis->summary);
    analysis->failed_ms = UNKNOWN;
    analysis->motion = (struct motion){UNKNOWN, UNKNOWN};
    open_status(analysis);
    if (is_out_of_sight(analysis))
        return;
    report_run(analysis);
    if (scheduled_judge_held(analysis)) {
        status->counts = true;
        return;
    }
    hardware_examine(analysis);
    readiness_find_port_taken(analysis);
    if (ending_judge(analysis)) {
        if (service->is_log_behind)
            withhold_cause(analysis);
        if (status->state == STATE_FAILED || analysis->run->id)
            status->reason =
                arena_join(analysis->arena, status->reason, "; ", service->log_problem);
    } else {
        readiness_judge(analysis);
        ending_recall(analysis);
    }
    status->counts = !service->spec.discovered || status->state != STATE_STOPPED;
}

static void report_findings(struct service_analysis *analysis)
{
    const struct unit_state *unit = &analysis->run->unit;
    const struct summary *summary = analysis->summary;
    const struct run *previous = analysis->service->previous_run;
    const char *edit = NULL;
    if (is_up(unit) && (unit->edited || unit->needs_reload))
        edit = unit->needs_reload ? "its unit file was edited, and systemd has not read it yet"
                                  : "its unit file was edited after this run began";
    const struct finding own[] = {
        {FINDING_GPU_FAULT, analysis->gpu_fault.text, analysis->gpu_fault.evidence},
        {FINDING_CRASH_LOOP, analysis->crash_loop, analysis->status->cause_line},
        {FINDING_CRASH_LOOP, unit->is_saved ? saved_describe_loop(analysis) : NULL,
         previous ? previous->summary->cause_line.text : NULL},
        {FINDING_PORT_TAKEN, analysis->port_taken.text, NULL},
        {FINDING_VRAM_HELD, analysis->vram_held.text, NULL},
        {FINDING_CONFIG_DRIFT, analysis->drift.text, analysis->drift.evidence},
        {FINDING_REQUESTS_FAILING, analysis->requests_failing.text,
         analysis->requests_failing.evidence},
        {FINDING_KV_TRANSFER_FAILING, analysis->transfers_failing.text,
         analysis->transfers_failing.evidence},
        {FINDING_UNIT_CHANGED, edit, NULL},
        scheduled_check_limit(analysis),
    };
    size_t count = summary->finding_count, own_count = sizeof own / sizeof *own;
    for (size_t i = 0; i < own_count; i++)
        count += own[i].text != NULL;
    struct finding *next;
    analysis->status->findings = ARENA_ARRAY(analysis->arena, next, count);
    analysis->status->finding_count = count;
    for (size_t i = 0; i < own_count; i++)
        if (own[i].text)
            *next++ = own[i];
    for (size_t i = 0; i < summary->finding_count; i++) {
        const struct log_finding *found = &summary->findings[i];
        *next++ = (struct finding){found->id, found->text, found->evidence.text};
    }
}

void service_add_finding(struct service_analysis *analysis, struct finding finding)
{
    struct service_status *status = analysis->status;
    struct finding *findings;
    ARENA_ARRAY(analysis->arena, findings, status->finding_count + 1);
    for (size_t i = 0; i < status->finding_count; i++)
        findings[i] = status->findings[i];
    findings[status->finding_count++] = finding;
    status->findings = findings;
}

static bool awaits_second_opinion(const struct service_analysis *analysis)
{
    const struct run *run = analysis->run;
    const struct service_status *status = analysis->status;
    bool probed = is_known(run->probe.at_ms);
    if (status->probe_wanted != PROBE_NONE && !probed &&
        analysis_is_recent(analysis, analysis->host->link_changed_ms, PROBE_PATIENCE_MS))
        return true;
    if (analysis->service->is_log_behind && analysis->summary->outcome != OUTCOME_FAILED &&
        analysis_is_recent(analysis, analysis->vitals->end_seen_ms, LONG_PATIENCE_MS))
        return true;
    if (!service_patience_lasts(analysis->host, analysis->now_ms))
        return false;
    if (analysis->starting && life_can_be_sampled(analysis) &&
        !is_known(analysis->vitals->compared_ms) && status->silent_ms >= life_quiet_after(analysis))
        return true;

    /* Only their processes tell whether the ranks of a server on Ray are all there. */
    if ((analysis->ray_server || analysis->ray_cluster) && life_can_be_sampled(analysis) &&
        !is_known(run->processes_ms))
        return true;
    bool uncounted = !is_known(run->unit.restarts) && analysis->service->previous_run &&
                     manager_of(analysis->service->spec.kind)->counts_restarts &&
                     analysis_is_recent(analysis, run->first_seen_ms, 2 * SECOND_MS);
    return analysis->ending || uncounted ||
           (status->state != STATE_STOPPED && readiness_awaits_sockets(analysis));
}

static void report_drops(struct service_analysis *analysis)
{
    struct strbuf text = {0};
    summary_describe_drops(analysis->summary, &text);
    analysis->status->reason = arena_join(analysis->arena, analysis->status->reason, "; ",
                                          arena_printf(analysis->arena, "%s", text.data));
    strbuf_free(&text);
}

void service_finish(struct service_analysis *analysis)
{
    struct service_status *status = analysis->status;
    settings_report(analysis);
    if (status->state == STATE_UNKNOWN)
        return;
    status->settled = !awaits_second_opinion(analysis);
    start_costs_report(analysis);
    if (analysis->run->unit.is_saved)
        saved_finish(analysis);
    if (status->state != STATE_STOPPED || analysis->run->unit.is_saved)
        report_findings(analysis);
    if (analysis->service->is_log_behind)
        status->reason = arena_join(analysis->arena, status->reason, "; ",
                                    "its log is behind, because the link is slow");
    if (analysis->summary->drops)
        report_drops(analysis);
    int64_t suppressed = analysis->run->suppressed_lines;
    if (suppressed > 0)
        status->reason =
            arena_join(analysis->arena, status->reason, "; ",
                       arena_printf(analysis->arena, "journald suppressed %s line%s",
                                    format_count(suppressed).text, format_plural(suppressed)));
}
