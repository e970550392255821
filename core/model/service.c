#include "core/model/service.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/model/run.h"
#include "core/model/settings_pool.h"

enum { FLEET_LOG_BYTES = 4 << 20, SERVICE_LOG_MIN_BYTES = 4 << 10 };

/* The fleet shares one budget; what does not fit is fetched from the host when it is wanted. */
static size_t service_budget(const struct fleet *fleet)
{
    size_t share = fleet->keeps_few_lines ? 0 : FLEET_LOG_BYTES / fleet->service_count;
    return share < SERVICE_LOG_MIN_BYTES ? SERVICE_LOG_MIN_BYTES : share;
}

/* A service's two runs share its budget: the previous one gives way, down to a quarter. */
static size_t make_room(const struct service *service, const struct fleet *fleet)
{
    size_t budget = service_budget(fleet);
    if (!service->previous_run)
        return budget;
    size_t used = logring_bytes(service->run->log);
    logring_trim(service->previous_run->log, used < budget / 4 * 3 ? budget - used : budget / 4);
    return budget / 4 * 3;
}

struct service *service_new(const struct fleet *fleet, const struct event *declaration)
{
    struct service *service = mem_alloc(1, sizeof *service);
    service->id = declaration->id;
    service->host = fleet_host(fleet, declaration->id.host);
    service->spec = service_spec_copy(declaration->service);
    service->run = run_new(fleet->profiles, &service->spec);
    service->action.at_ms = UNKNOWN;
    return service;
}

void service_free(struct service *service, struct settings_pool *pool)
{
    service_spec_clear(&service->spec);
    free(service->log_problem);
    run_free(service->run);
    run_free(service->previous_run);
    for (size_t i = 0; i < service->past_start_count; i++)
        settings_pool_release(pool, &service->past_starts[i]);
    free(service->past_starts);
    free(service->action.text);
    free(service);
}

static void note_place(struct run *run, const struct service *service)
{
    if (run && !run->place && run->unit.activity != UNIT_QUEUED)
        run->place = mem_printf("%s/%s", service->host->name, service->spec.name);
}

static void move_past(struct service *to, const struct service *from)
{
    to->run = from->run;
    to->previous_run = from->previous_run;
    to->past_starts = from->past_starts;
    to->past_start_count = from->past_start_count;
    to->action = from->action;
}

/* The two swap, so that the former stays whole until it is removed. */
void service_succeed(struct service *service, struct service *former)
{
    const struct service fresh = *service;
    note_place(former->run, former);
    note_place(former->previous_run, former);
    move_past(service, former);
    move_past(former, &fresh);
    service->former_ids[0] = former->id;
    memcpy(service->former_ids + 1, former->former_ids, (FORMER_IDS_MAX - 1) * sizeof former->id);
    service->former_id_count = former->former_id_count + (former->former_id_count < FORMER_IDS_MAX);
    former->is_replaced = true;
}

bool service_is_current_run(const struct service *service, const char *run_id)
{
    return !run_id || text_equal(run_id, service->run->id);
}

static bool is_previous_run(const struct service *service, const char *id)
{
    return service->previous_run && text_equal(id, service->previous_run->id) &&
           !service_is_current_run(service, id);
}

/* NULL for a run that is neither the current nor the previous one: its events must not count. */
static struct run *run_named(const struct service *service, const char *id)
{
    if (service_is_current_run(service, id))
        return service->run;
    return is_previous_run(service, id) ? service->previous_run : NULL;
}

static void begin_run(struct service *service, const struct fleet *fleet, const char *id,
                      int64_t at_ms, bool skips_last_run)
{
    struct run *ended = service->run;
    service->run = run_new(fleet->profiles, &service->spec);
    service->run->serial = ended->serial + 1;
    service->run->id = mem_strdup(id);
    service->run->invocation = service->run->serial;
    service->run->first_seen_ms = at_ms;
    if (ended->summary->engine)
        log_parser_assume(service->run->parser, ended->summary->engine);
    if (!ended->id || ended->unit.activity == UNIT_QUEUED ||
        (skips_last_run && service->previous_run)) {
        run_free(ended);
        return;
    }
    run_free(service->previous_run);
    service->previous_run = ended;
}

static void set_unit(struct service *service, const struct fleet *fleet, const struct event *event)
{
    if (is_previous_run(service, event->unit.run_id)) {
        run_set_unit(service->previous_run, &event->unit);
        return;
    }
    if (!service_is_current_run(service, event->unit.run_id))
        begin_run(service, fleet, event->unit.run_id, event->at_ms, event->unit.skips_last_run);
    run_set_unit(service->run, &event->unit);
    /* In a file that all of a job's nodes share, only the last line has the time of the file. */
    if (service->spec.placed.home && is_known(service->run->started_ms))
        log_parser_set_start(service->run->parser, service->run->started_ms,
                             service->run->started_ms + fleet->wall_offset_ms);
    service->unit_seen = true;
}

static void add_line(struct service *service, const struct fleet *fleet, const struct event *event)
{
    struct run *run = run_named(service, event->log.run_id);
    if (!run)
        return;
    if (run == service->run && run->id && event->log.origin != LOG_FROM_SETUP &&
        log_parser_is_next_run(run->parser, &event->log)) {
        const struct run *ended = run;
        begin_run(service, fleet, ended->id, event->at_ms, false);
        run = service->run;
        run->invocation = ended->invocation;
        if (ended->unit.is_saved)
            log_parser_end(ended->parser);
        else
            run->started_ms = event->log.written_ms;
        if (ended->summary->outcome == OUTCOME_FAILED)
            run->failures_before = ended->failures_before + 1;
        run_set_unit(run, &ended->unit);
    }
    run_add_line(run, &event->log, make_room(service, fleet));
}

static void add_past_start(struct service *service, struct settings_pool *pool,
                           const struct past_start *start)
{
    for (size_t i = 0; i < service->past_start_count; i++)
        if (text_equal(service->past_starts[i].run_id, start->run_id))
            return;
    *ARRAY_PUSH(service->past_starts, service->past_start_count) = settings_pool_copy(pool, start);
    struct past_start *starts = service->past_starts;
    for (size_t i = service->past_start_count - 1;
         i > 0 && starts[i - 1].started_wall_ms > starts[i].started_wall_ms; i--) {
        struct past_start later = starts[i - 1];
        starts[i - 1] = starts[i];
        starts[i] = later;
    }
    if (service->past_start_count <= PAST_STARTS_MAX)
        return;
    /* The oldest failure goes first, so that a crash loop cannot push out the good starts. */
    size_t dropped = 0;
    while (dropped < PAST_STARTS_MAX && starts[dropped].ready)
        dropped++;
    dropped %= PAST_STARTS_MAX;
    settings_pool_release(pool, &starts[dropped]);
    memmove(starts + dropped, starts + dropped + 1, (PAST_STARTS_MAX - dropped) * sizeof *starts);
    service->past_start_count--;
}

static void set_action(struct service *service, const struct event *event)
{
    struct action_record *action = &service->action;
    if (!is_known(action->at_ms) || action->stage != ACTION_RUNNING)
        action->run_serial = service->run->serial;
    action->at_ms = event->at_ms;
    action->verb = event->action.verb;
    action->stage = event->action.stage;
    mem_set_string(&action->text, event->action.text);
}

void service_apply(struct service *service, const struct fleet *fleet, const struct event *event)
{
    struct run *run = NULL;
    switch (event->kind) {
    case EVENT_UNIT:
        set_unit(service, fleet, event);
        break;
    case EVENT_LOG:
        add_line(service, fleet, event);
        break;
    case EVENT_LOG_GAP:
        if ((run = run_named(service, event->log_gap.run_id)))
            run_add_gap(run, &event->log_gap, make_room(service, fleet));
        break;
    case EVENT_LOG_ACCESS:
        service->log_seen = true;
        service->is_log_behind = event->log_access.is_behind;
        if (service->run->unit.is_saved)
            log_parser_end(service->run->parser);
        mem_set_string(&service->log_problem, event->log_access.problem);
        break;
    case EVENT_PROCESSES:
        run_set_processes(service->run, &event->processes, event->at_ms);
        break;
    case EVENT_PROBE:
        if ((run = run_named(service, event->probe.run_id)))
            run_add_probe(run, &event->probe, event->at_ms);
        break;
    case EVENT_PAST_START:
        add_past_start(service, fleet->settings_pool, event->past_start);
        break;
    case EVENT_ACTION:
        set_action(service, event);
        break;
    default:
        break;
    }
}

static bool listens_on(const struct service *service, int port)
{
    const struct host *host = service->host;
    for (size_t i = 0; i < host->socket_count; i++)
        if (host->sockets[i].state == SOCKET_LISTENING && host->sockets[i].port == port &&
            host->sockets[i].owner == (int)service->id.service)
            return true;
    return false;
}

int service_port(const struct service *service)
{
    if (service->spec.port)
        return service->spec.port;
    const struct summary *summary = service->run->summary;
    const struct setting *has_port = summary_fact(summary, "has_port");
    if (has_port && text_equal(has_port->value, "false"))
        return 0;
    int64_t port = summary_fact_int(summary, "port");
    if (port > 0 && port <= UINT16_MAX)
        return (int)port;
    const struct engine *engine = summary->engine;
    if (!engine)
        return 0;
    bool moved = engine->other_default_port && listens_on(service, engine->other_default_port);
    return moved ? engine->other_default_port : engine->default_port;
}
