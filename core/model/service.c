#include "core/model/service.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/model/run.h"

enum { FLEET_LOG_BYTES = 16 << 20, RUN_LOG_MIN_BYTES = 16 << 10, RUN_LOG_MAX_BYTES = 4 << 20 };

/* The fleet shares one budget; what does not fit is fetched from the host when it is wanted. */
static size_t log_budget(const struct fleet *fleet)
{
    size_t share = FLEET_LOG_BYTES / fleet->service_count;
    if (share < RUN_LOG_MIN_BYTES)
        return RUN_LOG_MIN_BYTES;
    return share > RUN_LOG_MAX_BYTES ? RUN_LOG_MAX_BYTES : share;
}

struct service *service_new(const struct fleet *fleet, const struct event *declaration)
{
    struct service *service = mem_alloc(1, sizeof *service);
    service->id = declaration->id;
    service->host = fleet->hosts[declaration->id.host];
    service->spec = service_spec_copy(declaration->service);
    service->run = run_new(fleet->profiles, &service->spec);
    service->action.at_ms = UNKNOWN;
    return service;
}

void service_free(struct service *service)
{
    service_spec_clear(&service->spec);
    free(service->log_problem);
    run_free(service->run);
    run_free(service->previous_run);
    for (size_t i = 0; i < service->past_start_count; i++)
        past_start_clear(&service->past_starts[i]);
    free(service->past_starts);
    free(service->action.text);
    free(service);
}

bool service_is_current_run(const struct service *service, const char *run_id)
{
    return !run_id || text_equal(run_id, service->run->id);
}

/* NULL for a run that is neither the current nor the previous one: its events must not count. */
static struct run *run_named(const struct service *service, const char *id)
{
    if (service_is_current_run(service, id))
        return service->run;
    if (service->previous_run && text_equal(id, service->previous_run->id))
        return service->previous_run;
    return NULL;
}

static struct run *begin_run(struct service *service, const struct fleet *fleet,
                             const struct event *event)
{
    struct run *ended = service->run;
    service->run = run_new(fleet->profiles, &service->spec);
    service->run->serial = ended->serial + 1;
    service->run->id = mem_strdup(event->unit.run_id);
    service->run->first_seen_ms = event->at_ms;
    if (ended->summary->engine)
        reading_assume(service->run->reading, ended->summary->engine);
    run_free(service->previous_run);
    service->previous_run = ended->id ? ended : NULL;
    if (!ended->id)
        run_free(ended);
    return service->run;
}

static void set_unit(struct service *service, const struct fleet *fleet, const struct event *event)
{
    struct run *run = run_named(service, event->unit.run_id);
    if (!run)
        run = begin_run(service, fleet, event);
    run_set_unit(run, &event->unit);
    service->unit_seen |= run == service->run;
}

static void add_past_start(struct service *service, const struct past_start *start)
{
    for (size_t i = 0; i < service->past_start_count; i++)
        if (text_equal(service->past_starts[i].run_id, start->run_id))
            return;
    *ARRAY_PUSH(service->past_starts, service->past_start_count) = past_start_copy(start);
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
    past_start_clear(&starts[dropped]);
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
        if ((run = run_named(service, event->log.run_id)))
            run_add_line(run, &event->log, log_budget(fleet));
        break;
    case EVENT_LOG_GAP:
        if ((run = run_named(service, event->log_gap.run_id)))
            run_add_gap(run, &event->log_gap, log_budget(fleet));
        break;
    case EVENT_LOG_ACCESS:
        service->log_seen = true;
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
        add_past_start(service, event->past_start);
        break;
    case EVENT_ACTION:
        set_action(service, event);
        break;
    default:
        break;
    }
    activity_observe(service->run->activity, service->id.service, event);
}

int service_port(const struct service *service)
{
    if (service->spec.port)
        return service->spec.port;
    const struct summary *summary = service->run->summary;
    int64_t port = summary_fact_int(summary, "port");
    if (port > 0 && port <= UINT16_MAX)
        return (int)port;
    return summary->engine ? summary->engine->default_port : 0;
}
