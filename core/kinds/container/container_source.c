#include "core/kinds/container/container_source.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/host/wrapper.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"
#include "core/kinds/container/container_info.h"
#include "core/kinds/container/container_log.h"

enum {
    WATCHED_TICKS = 60,
    UNWATCHED_TICKS = 10,
    ABSENT_TICKS = 2, /* For each container of the host that does not run. */
    DRAIN_MS = 1500,
    SLOW_LINK_DRAIN_MS = 15000,
    NS_PER_MS = 1000000,
    START_LAG_NS = 250 * NS_PER_MS,     /* StartedAt is taken after the process has begun to run. */
    SAFE_START_LAG_NS = 60 * NS_PER_MS, /* Less than the quickest restart takes. */
    FINISH_LAG_NS = 25 * NS_PER_MS,     /* The last lines are stamped a little after FinishedAt. */
    NOT_INSTALLED = 127,
};

struct container_source {
    struct watched_service *service;
    char *wrapping_command; /* NULL unless a unit wraps it. */
    struct wrapper wrapper;
    uint64_t unit_serial;
    const char *engine;

    struct shell_job job;
    int64_t asked_tick;
    bool has_answered;
    bool is_found;
    bool is_held; /* `info` has not been acted on yet. */
    int64_t held_ms;
    struct container_info info;
    char inspected_run_id[48]; /* Empty if it has never run. */
    char run_id[48];           /* Of the run whose log is read. */
    struct container_log log;
};

static void container_source_free(void *part)
{
    struct container_source *source = part;
    mux_stop(&source->service->host->mux, &source->job);
    container_log_clear(&source->log);
    container_info_clear(&source->info);
    free(source->wrapping_command);
    free(source);
}

static void container_source_connect(void *part)
{
    struct container_source *source = part;
    source->has_answered = source->is_held = source->log.has_backlog = false;
    container_log_resume(&source->log);
}

static bool runs(const struct container_source *source)
{
    return source->is_found &&
           (source->info.activity == UNIT_ACTIVE || source->info.activity == UNIT_STOPPING);
}

static int64_t live_pid(const struct container_source *source) /* Or 0. */
{
    return runs(source) && source->info.pid > 0 ? source->info.pid : 0;
}

static int64_t local_ms(const struct container_source *source, int64_t ns)
{
    return ns > 0 ? host_clock_from_wall(&source->service->host->clock, ns / NS_PER_MS) : UNKNOWN;
}

static bool reads_log(const struct container_source *source)
{
    return !source->wrapping_command || source->wrapper.is_detached;
}

static void fill_end(const struct container_source *source, struct unit_state *state)
{
    state->activity = source->info.activity;
    state->exit_status = source->info.exit_status;
    state->exit_signal = source->info.exit_signal;
    state->result = source->info.result;
    state->ended_ms = runs(source) ? UNKNOWN : local_ms(source, source->info.finished_ns);
}

void container_tell_end(const struct container_source *source, struct unit_state *state)
{
    if (source->is_found && !runs(source) && !source->is_held && source->wrapper.is_detached &&
        source->unit_serial == source->service->run_serial &&
        local_ms(source, source->info.finished_ns) > source->service->state.started_ms)
        fill_end(source, state);
}

static bool is_placing(const void *part)
{
    const struct container_source *source = part;
    return !source->has_answered &&
           (!source->wrapping_command || service_has_processes(source->service));
}

bool container_log_is_settled(const void *part, const char **problem)
{
    const struct container_source *source = part;
    const struct container_log *log = &source->log;
    if (!reads_log(source))
        return true;
    *problem = job_hangs(&log->job, 2 * HANG_TICKS) && !log->has_backlog
                   ? "the container's log does not answer"
                   : log->problem;
    return *problem || (source->has_answered && !source->is_held &&
                        (!source->is_found || log->has_backlog || log->stage == LOG_NO_RUN));
}

static bool publishes(const void *part, int host_port)
{
    const struct container_source *source = part;
    for (size_t i = 0; i < source->info.port_count && runs(source); i++)
        if (source->info.ports[i].outside == host_port)
            return true;
    return false;
}

static struct port_route route(const void *part, int port)
{
    const struct container_source *source = part;
    const struct container_info *info = &source->info;
    for (size_t i = 0; i < info->port_count && !publishes(source, port); i++)
        if (info->ports[i].inside == port)
            return (struct port_route){.port = info->ports[i].outside};
    if (runs(source) && info->has_own_network && !publishes(source, port))
        return (struct port_route){port, info->pid, info->address, info->gateway};
    return (struct port_route){.port = port};
}

const char *container_engine(const struct container_source *source)
{
    return source->engine;
}

static void place_processes(const struct container_source *source)
{
    struct watched_service *service = source->service;
    bool has_pid = live_pid(source) != 0;
    service_set_scope(
        service, source->wrapping_command ? SCOPE_EXTRA : SCOPE_OWN, has_pid ? "container" : NULL,
        has_pid ? mem_printf("%" PRId64 ":%s", source->info.pid, source->info.id) : NULL);
    if (reads_log(source))
        service_watch_pid(service, live_pid(source));
    service->hidden_processes = source->wrapping_command && !has_pid
                                    ? "it runs in a container that could not be found: give that a "
                                      "--name, and this login the right to ask"
                                    : NULL;
}

/* One that was removed after it ran (--rm) has stopped; one that was never there is a mistake. */
static void report_absence(struct container_source *source, const char *said, int status)
{
    struct watched_service *service = source->service;
    bool is_missing = strcasestr(said, "no such") != NULL &&
                      !strcasestr(said, "permission denied") && !strstr(said, "connect");
    container_log_claim(&source->log);
    source->has_answered = true;
    source->is_found = source->is_held = false;
    place_processes(source);
    if (source->wrapping_command)
        return;
    struct unit_state stopped = unit_state_blank(UNIT_INACTIVE);
    said += strspn(said, "[]\n");
    if (is_missing && service->run.id &&
        (service_has_processes(service) || service->state.activity == UNIT_UNREADABLE))
        service_report(service, &stopped);
    else if (is_missing && service->run.id)
        service_report(service, &service->state);
    else if (is_missing)
        service_report_problem(service, "container %s was not found on this host: see docker ps -a",
                               service->spec.source);
    else if (status == NOT_INSTALLED)
        service_report_problem(service, "neither docker nor podman is installed on this host");
    else
        service_report_problem(service, "the container cannot be inspected: %.300s%s", said,
                               strcasestr(said, "permission denied")
                                   ? "Add this login to the group docker, or use --sudo"
                                   : "");
}

static int64_t run_begins_ns(const struct container_source *source)
{
    const struct container_info *info = &source->info;
    int64_t pause_ns = info->started_ns - info->finished_ns;
    int64_t ns = info->started_ns - (pause_ns > 0 ? START_LAG_NS : SAFE_START_LAG_NS);
    int64_t quiet_ns =
        info->finished_ns + (pause_ns / 2 < FINISH_LAG_NS ? pause_ns / 2 : FINISH_LAG_NS);
    if (pause_ns > 0 && quiet_ns > ns)
        ns = quiet_ns;
    return source->log.last_ns >= ns && source->log.last_ns < info->started_ns
               ? source->log.last_ns + 1
               : ns;
}

static bool is_new_run(const struct container_source *source)
{
    return *source->inspected_run_id && !text_equal(source->inspected_run_id, source->run_id);
}

static void take_inspection(void *context, char *output, int status)
{
    struct container_source *source = context;
    bool is_podman = text_starts_with(output, "engine podman\n");
    if (status != 0 || !container_info_parse(output, &source->info)) {
        report_absence(source, output, status);
        return;
    }
    source->engine = is_podman ? "podman" : "docker";
    if (!source->is_held)
        source->held_ms = host_now(source->service->host);
    source->has_answered = source->is_found = source->is_held = true;
    *source->inspected_run_id = '\0';
    if (source->info.started_ns)
        snprintf(source->inspected_run_id, sizeof source->inspected_run_id, "%.12s-%" PRId64,
                 source->info.id, source->info.started_ns / NS_PER_MS);
    if (is_new_run(source) && source->log.stage > LOG_RUN_BEFORE && !source->log.ends_ns)
        source->log.ends_ns = run_begins_ns(source);
    container_log_claim(&source->log);
    source->log.is_wary &= source->info.activity != UNIT_ACTIVE; /* Its pid is hidden from us. */
}

static void report(const struct container_source *source, const char *run_id, bool as_running)
{
    const struct container_info *info = &source->info;
    struct unit_state state = unit_state_blank(UNIT_ACTIVE);
    if (!as_running)
        fill_end(source, &state);
    state.run_id = run_id;
    state.started_ms = local_ms(source, info->started_ns);
    state.main_pid = live_pid(source) ? info->pid : UNKNOWN;
    state.restarts = info->restarts;
    state.is_transient = info->is_transient;
    state.command_line = info->command_line;
    state.environment = info->environment;
    if (!source->wrapping_command)
        service_report(source->service, &state);
}

/* Docker forgets how a run ended once the next has begun; only a failure makes it restart one. */
static void end_unseen(const struct container_source *source, const char *run_id)
{
    struct unit_state state =
        unit_state_blank(source->info.restarts > 0 ? UNIT_FAILED : UNIT_INACTIVE);
    state.run_id = run_id;
    state.command_line = source->info.command_line;
    if (!source->wrapping_command)
        service_report(source->service, &state);
}

static void begin_run(struct container_source *source)
{
    const char *run_id = source->inspected_run_id;
    struct watched_service *service = source->service;
    bool is_first = !service->run.id;
    if (is_first && source->info.restarts > 0 && !source->wrapping_command) {
        char before[sizeof source->run_id + 8];
        snprintf(before, sizeof before, "%s-before", run_id);
        end_unseen(source, before);
        container_log_begin(&source->log, source->engine, source->info.id, run_begins_ns(source),
                            true);
        return;
    }
    if (service_has_processes(service))
        end_unseen(source, NULL);
    text_copy(source->run_id, sizeof source->run_id, run_id);
    report(source, run_id, service->is_access_sent);
    if (reads_log(source) && service->run.id)
        container_log_begin(&source->log, source->engine, source->info.id, run_begins_ns(source),
                            false);
    source->held_ms = host_now(service->host);
}

/* A run's last lines come before the news of its end, and before the next run. */
static void act_on_info(struct container_source *source)
{
    struct watched_service *service = source->service;
    struct container_log *log = &source->log;
    bool has_more = (log->stage != LOG_NO_RUN && log->stage != LOG_ENDED) || log->unclaimed.length;
    int64_t drain_ms = is_new_run(source) && service->is_log_behind ? SLOW_LINK_DRAIN_MS : DRAIN_MS;
    bool drains = has_more && host_now(service->host) < source->held_ms + drain_ms;
    if (drains && (is_new_run(source) || (!runs(source) && service_has_processes(service))))
        return;
    if (is_new_run(source)) {
        begin_run(source);
        if (is_new_run(source) || (!runs(source) && service->is_access_sent))
            return;
    }
    source->is_held = false;
    report(source, NULL, false);
    place_processes(source);
    service->wants_check |= source->wrapping_command && !runs(source) &&
                            service_has_processes(service) && reads_log(source);
    if (runs(source) && log->stage == LOG_ENDED)
        container_log_resume(log);
}

static int64_t pause_ticks(const struct container_source *source)
{
    const struct watched_service *service = source->service;
    if (runs(source))
        return service->watched_pid ? WATCHED_TICKS : UNWATCHED_TICKS;
    int64_t absent = 0;
    for (size_t i = 0; i < service->host->service_count; i++)
        absent += container_of(service->host->services[i]) &&
                  !runs(container_of(service->host->services[i]));
    bool is_expected =
        span_between(service->state.started_ms, host_now(service->host)) < 1000 * WATCHED_TICKS;
    if (source->wrapping_command && !is_expected)
        return UNWATCHED_TICKS;
    return ABSENT_TICKS * absent * (service->spec.discovered && !is_expected ? 3 : 1);
}

static bool is_due(struct container_source *source)
{
    struct watched_service *service = source->service;
    bool is_late = service->host->tick >= source->asked_tick + pause_ticks(source);
    if (!source->wrapping_command)
        return !source->has_answered || service->wants_check || is_late;
    if (source->unit_serial != service->run_serial) {
        source->unit_serial = service->run_serial;
        source->has_answered = false;
    }
    if (!service_has_processes(service))
        return !source->has_answered && reads_log(source);
    return !source->has_answered || is_late ||
           (runs(source) && source->log.stage == LOG_ENDED &&
            service->host->tick > source->asked_tick);
}

static void inspect(struct container_source *source)
{
    static const struct job_handlers handlers = {.done = take_inspection};
    struct watched_service *service = source->service;
    const char *name = source->wrapping_command ? source->wrapper.name : service->spec.source;
    struct strbuf *request = mux_job(&service->host->mux, &source->job, &handlers, source,
                                     *name ? "inspect_container" : "inspect_image");
    remote_word(request, *name ? name : source->wrapping_command);
    int64_t known_end_ns = runs(source) ? 0 : source->info.finished_ns;
    remote_wordf(request, "%.19s", container_time_format(known_end_ns).text);
    strbuf_printf(request, " %s", source->engine ? source->engine : "docker podman");
    source->asked_tick = service->host->tick;
    if (!source->wrapping_command)
        service->wants_check = false;
}

static void container_source_advance(void *part)
{
    struct container_source *source = part;
    if (job_hangs(&source->job, HANG_TICKS))
        report_absence(source, "its engine does not answer", JOB_NO_STATUS);
    if (source->is_held)
        act_on_info(source);
    if (!job_runs(&source->job) && (is_due(source) || source->log.unclaimed.length))
        inspect(source);
    if (source->has_answered)
        container_log_advance(&source->log, live_pid(source));
}

static const struct part_ops ops = {
    .free = container_source_free,
    .connect = container_source_connect,
    .advance = container_source_advance,
    .is_placing = is_placing,
    .publishes = publishes,
    .route = route,
    .log = &container_log,
};

void container_source_add(struct watched_service *service)
{
    struct container_source *source = mem_alloc(1, sizeof *source);
    source->service = service;
    container_log_init(&source->log, service);
    parts_add(&service->parts, &ops, source);
}

struct container_source *container_of(const struct watched_service *service)
{
    return parts_find(&service->parts, &ops);
}

void container_wrap(struct watched_service *service, const char *command_line)
{
    struct wrapper wrapper;
    struct container_source *source = container_of(service);
    if ((source && text_equal(source->wrapping_command, command_line)) ||
        !wrapper_parse(command_line, &wrapper))
        return;
    if (!source)
        container_source_add(service);
    source = container_of(service);
    mem_set_string(&source->wrapping_command, command_line);
    source->wrapper = wrapper;
    source->engine = wrapper.engine;
    source->has_answered = false;
}
