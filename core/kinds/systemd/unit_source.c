#include "core/kinds/systemd/unit_source.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/kinds/container/container_source.h"
#include "core/kinds/systemd/journal.h"
#include "core/kinds/systemd/unit_lines.h"
#include "core/kinds/systemd/unit_output.h"

enum {
    HOLD_MS = 700,
    DRAINED_MS = 600,
    SLOW_LINK_HOLD_MS = 15000,
    MANAGER_LEAD_US = 20000,
    START_SLACK_MS = 20
};

static void unit_source_free(void *part)
{
    struct unit_source *unit = part;
    mux_stop(&unit->service->host->mux, &unit->output_job);
    unit_show_clear(&unit->shown);
    line_splitter_clear(&unit->pipeline.splitter);
    for (size_t i = 0; i < unit->exit_lines.count; i++)
        free(unit->exit_lines.items[i].text);
    free(unit->exit_lines.items);
    free(unit);
}

static void unit_source_connect(void *part)
{
    struct unit_source *unit = part;
    unit->is_shown = unit->is_missing = unit->is_held = unit->is_current = false;
    unit->knows_output = false;
    unit->manager_us = 0;
}

const char *unit_source_scope(const struct unit_source *unit)
{
    return unit->service->spec.kind == SERVICE_USER_UNIT ? "user" : "system";
}

static int64_t local_ms(const struct unit_source *unit, int64_t monotonic_us)
{
    return host_clock_from_monotonic(&unit->service->host->clock, monotonic_us);
}

static int64_t shown_start_ms(const struct unit_source *unit)
{
    return local_ms(unit,
                    unit->shown.is_preparing ? unit->shown.changed_us : unit->shown.started_us);
}

/* "" for a unit that systemd has forgotten since it stopped. */
static const char *shown_run(const struct unit_source *unit, char made_up[RUN_ID_SIZE])
{
    if (unit->shown.has_run_ids || unit->shown.started_us <= 0)
        return unit->shown.run_id;
    snprintf(made_up, RUN_ID_SIZE, "%.8s-%" PRId64, unit->service->host->boot_id,
             unit->shown.started_us);
    return made_up;
}

static bool is_ended(enum unit_activity activity)
{
    return activity != UNIT_ACTIVE && activity != UNIT_STOPPING;
}

static void leave_run(struct unit_source *unit)
{
    struct watched_service *service = unit->service;
    line_splitter_finish(&unit->pipeline.splitter);
    unit_lines_release(unit);
    if (service->run.id && service_has_processes(service)) {
        unit->ending.restarts = service->state.restarts;
        service_report(service, &unit->ending);
    }
    memmove(unit->former_runs[1], unit->former_runs[0], (FORMER_RUNS - 1) * RUN_ID_SIZE);
    text_copy(unit->former_runs[0], RUN_ID_SIZE, service->run.id);
    unit->ending = unit_state_blank(UNIT_INACTIVE);
    unit->has_lines = false;
    unit->pipeline.stamp.position = UNKNOWN;
    for (int slot = 0; slot < SCOPE_COUNT; slot++)
        service_set_scope(service, slot, NULL, NULL);
}

static bool was_edited(struct unit_source *unit, int64_t started_ms)
{
    const struct watched_host *host = unit->service->host;
    if (unit->shown_serial != unit->service->run_serial) {
        unit->shown_serial = unit->service->run_serial;
        int64_t edited_ms = host_clock_from_wall(&host->clock, unit->edited_wall_ms);
        bool is_newer =
            is_known(started_ms) && edited_ms > started_ms && edited_ms <= host_now(host);
        unit->edited_at_start_ms = is_newer ? 0 : unit->edited_wall_ms;
    }
    return is_known(unit->edited_wall_ms) && unit->edited_wall_ms != unit->edited_at_start_ms;
}

static struct unit_state shown_state(const struct unit_source *unit)
{
    const struct unit_show *shown = &unit->shown;
    bool is_forgotten = !*shown->run_id && shown->has_run_ids && is_ended(shown->activity);
    struct unit_state state = is_forgotten ? unit->ending : unit_state_blank(shown->activity);
    if (!is_forgotten || text_equal(shown->load_state, "loaded"))
        state.activity = shown->activity;
    state.needs_reload = shown->needs_reload;
    state.is_transient = shown->is_transient;
    state.restarts = shown->restarts;
    state.command_line = *shown->command_line ? shown->command_line : NULL;
    state.environment = shown->environment;
    if (is_forgotten)
        return state;
    state.started_ms = shown_start_ms(unit);
    state.main_pid = shown->main_pid > 0 ? shown->main_pid : UNKNOWN;
    state.exit_status = shown->exit_status;
    state.exit_signal = shown->exit_signal;
    state.result = shown->activity == UNIT_ACTIVE ? NULL : shown->result;
    if (is_ended(shown->activity))
        state.ended_ms = local_ms(unit, shown->ended_us > shown->started_us ? shown->ended_us
                                                                            : shown->changed_us);
    return state;
}

static void report_shown(struct unit_source *unit)
{
    struct watched_service *service = unit->service;
    const struct unit_show *shown = &unit->shown;
    char made_up[RUN_ID_SIZE];
    const char *run_id = shown_run(unit, made_up);
    bool is_new_run = *run_id && !text_equal(run_id, service->run.id);
    if (is_new_run)
        leave_run(unit);
    struct unit_state state = shown_state(unit);
    state.run_id = *run_id ? run_id : NULL;
    if (!is_new_run && is_known(service->state.started_ms) &&
        state.started_ms > service->state.started_ms)
        state.started_ms = UNKNOWN; /* It began with its ExecStartPre. */
    if (container_of(service) && state.activity == UNIT_ACTIVE && !is_known(state.main_pid))
        container_tell_end(container_of(service), &state);
    if (is_new_run)
        service_report(service, &state);
    state.edited = !is_ended(state.activity) && was_edited(unit, service->state.started_ms);
    service_report(service, &state);

    bool is_placed = !is_ended(state.activity) && *shown->cgroup;
    service_set_scope(service, SCOPE_OWN, is_placed ? "cgroup" : NULL,
                      is_placed ? mem_printf("%" PRId64 ":%s", shown->main_pid, shown->cgroup)
                                : NULL);
    if (!container_of(service) || shown->main_pid > 0)
        service_watch_pid(service, shown->main_pid);
    service->checked_ms = unit->asked_ms;
    unit->is_held = false;
}

void unit_source_take_failure(struct unit_source *unit, const char *problem)
{
    unit->is_shown = unit->is_missing = true;
    unit->is_held = false;
    service_set_scope(unit->service, SCOPE_OWN, NULL, NULL);
    service_report_problem(unit->service, "%s", problem);
}

/* A transient unit vanishes when it stops, and so does a discovered one that is removed. */
static char *load_problem(const struct unit_source *unit, const struct unit_show *show)
{
    const struct watched_service *service = unit->service;
    const char *user = service->spec.kind == SERVICE_USER_UNIT ? " --user" : "";
    if (text_equal(show->load_state, "loaded") || show->activity != UNIT_INACTIVE)
        return NULL;
    if (text_equal(show->load_state, "masked"))
        return mem_printf("unit %s is masked: run systemctl%s unmask %s", show->id, user, show->id);
    if (!text_equal(show->load_state, "not-found"))
        return mem_printf("unit %s cannot be loaded (%s): see systemctl%s status %s", show->id,
                          show->load_state, user, show->id);
    if (service->run.id || service->spec.discovered)
        return NULL;
    return mem_printf("unit %s was not found on this host: see systemctl%s list-unit-files, or "
                      "coldwatch init",
                      show->id, user);
}

void unit_source_take_show(struct unit_source *unit, struct unit_show *show, int64_t asked_ms,
                           int64_t edited_wall_ms)
{
    struct watched_service *service = unit->service;
    if (unit->is_shown && asked_ms <= unit->begun_ms &&
        !text_equal(show->run_id, service->run.id)) {
        unit_show_clear(show); /* The journal may have overtaken it. */
        service->wants_check = true;
        return;
    }
    char *problem = load_problem(unit, show);
    unit_show_clear(&unit->shown);
    unit->shown = *show;
    if (problem) {
        unit_source_take_failure(unit, problem);
        free(problem);
        return;
    }
    if (!unit->is_held)
        unit->held_ms = host_now(service->host);
    unit->is_shown = unit->is_held = true;
    unit->is_missing = false;
    unit->asked_ms = asked_ms;
    unit->edited_wall_ms = edited_wall_ms;
}

static const char *former_run(const struct unit_source *unit, const char *run_id)
{
    for (size_t i = 0; i < FORMER_RUNS; i++)
        if (text_equal(run_id, unit->former_runs[i]))
            return unit->former_runs[i];
    return NULL;
}

const char *unit_source_place(struct unit_source *unit, const char *run_id, int64_t written_ms)
{
    struct watched_service *service = unit->service;
    char made_up[RUN_ID_SIZE];
    const char *shown_id = unit->is_held ? shown_run(unit, made_up) : "";
    if (!run_id && *shown_id && written_ms >= shown_start_ms(unit) - START_SLACK_MS)
        run_id = shown_id;
    bool is_older = is_known(service->state.started_ms) &&
                    written_ms < service->state.started_ms - START_SLACK_MS;
    if (!run_id)
        return is_older ? service->previous_run.id : service->run.id;
    if (text_equal(run_id, service->run.id))
        return service->run.id;
    if (former_run(unit, run_id) || (is_older && !text_equal(run_id, shown_id)))
        return former_run(unit, run_id);

    bool is_shown_run = text_equal(run_id, shown_id);
    if (is_shown_run && !unit->is_current) {
        report_shown(unit);
        return service->run.id;
    }
    leave_run(unit);
    struct unit_state state = unit_state_blank(UNIT_ACTIVE);
    state.run_id = run_id;
    state.started_ms = written_ms;
    state.restarts = is_shown_run ? unit->shown.restarts : UNKNOWN;
    if (unit->shown.text && *unit->shown.command_line)
        state.command_line = unit->shown.command_line;
    service_report(service, &state);
    if (!is_shown_run && (unit->is_current || (unit->is_held && written_ms > unit->asked_ms))) {
        unit->begun_ms = host_now(service->host);
        unit->is_held = false;
        service->wants_check = true;
    }
    return service->run.id;
}

/* Not for ever: another unit's flood can keep the journal behind. */
static bool awaits_slow_link(const struct watched_host *host, int64_t since_ms)
{
    return journal_is_behind(journal_of(host)) && host_now(host) < since_ms + SLOW_LINK_HOLD_MS;
}

static bool waits_for_journal(const struct unit_source *unit)
{
    const struct watched_service *service = unit->service;
    if (!journal_is_readable(journal_of(service->host), unit))
        return !unit->is_current && !journal_problem(journal_of(service->host), unit);
    if (!unit->is_current)
        return true;
    char made_up[RUN_ID_SIZE];
    const char *run_id = shown_run(unit, made_up);
    bool is_new_run = *run_id && !text_equal(run_id, service->run.id);
    int64_t changed_us = *run_id ? unit->shown.changed_us : INT64_MAX;
    if (is_new_run && awaits_slow_link(service->host, unit->held_ms))
        return true; /* The journal has yet to finish the run before it. */
    bool ends_early = is_ended(unit->shown.activity) && service_has_processes(service) &&
                      unit->manager_us + MANAGER_LEAD_US < changed_us &&
                      !is_known(unit->ending.ended_ms);
    return service->is_state_sent && (is_new_run || ends_early) &&
           host_now(service->host) < unit->held_ms + HOLD_MS;
}

static void unit_source_advance(void *part)
{
    struct unit_source *unit = part;
    const struct watched_host *host = unit->service->host;
    if (unit->exit_lines.count && unit->is_current &&
        !awaits_slow_link(host, unit->exit_lines.heard_ms) &&
        host_now(host) >= unit->exit_lines.heard_ms + DRAINED_MS)
        unit_lines_release(unit);
    if (unit->is_held && !waits_for_journal(unit))
        report_shown(unit);
    if (unit->is_shown && !unit->is_missing && !unit->is_held)
        unit_output_advance(unit);
}

static const struct part_ops ops = {
    .free = unit_source_free,
    .connect = unit_source_connect,
    .advance = unit_source_advance,
    .log = &journal_log,
};

void unit_source_add(struct watched_service *service)
{
    struct unit_source *unit = mem_alloc(1, sizeof *unit);
    unit->service = service;
    unit->begun_ms = UNKNOWN;
    unit->ending = unit_state_blank(UNIT_INACTIVE);
    line_pipeline_init(&unit->pipeline, service->host->profiles, service_send_line, service);
    parts_add(&service->parts, &ops, unit);
}

struct unit_source *unit_of(const struct watched_service *service)
{
    return parts_find(&service->parts, &ops);
}
