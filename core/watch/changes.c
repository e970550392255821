#include "core/watch/changes.h"

#include "core/base/format.h"
#include "core/base/mem.h"

struct seen {
    bool is_known;
    enum state state;
    uint64_t run_serial;
    bool is_acted_on;
};

struct changes {
    struct watch *watch;
    void (*told)(void *context, const struct change *change);
    void *context;
    struct per_service seen;
    int64_t looked_ms;
    uint64_t looked_serial;
    uint64_t count; /* Of all that were kept. */
    struct change kept[CHANGES_KEPT];
};

static void change_clear(struct change *change)
{
    free(change->host);
    free(change->service);
    free(change->text);
    *change = (struct change){0};
}

/* Takes the text over. */
static void add(struct changes *changes, const struct host *host, const struct service *service,
                struct change change)
{
    change.number = changes->count + 1;
    change.wall_ms = watch_now(changes->watch) + watch_fleet(changes->watch)->wall_offset_ms;
    change.id = service ? service->id : (struct service_id){host->id, NO_SERVICE};
    change.run_serial = service && !change.run_serial ? service->run->serial : change.run_serial;
    change.host = mem_strdup(host->name);
    change.service = service ? mem_strdup(service->spec.name) : NULL;
    if (changes->told)
        changes->told(changes->context, &change);
    struct change *place = &change;
    if (!change.is_first || state_is_problem(change.state))
        place = &changes->kept[changes->count++ % CHANGES_KEPT];
    change_clear(place);
    *place = change;
}

static char *describe_state(const struct service_status *status, enum state before)
{
    const char *state = state_names[status->state];
    if (status->state == STATE_READY && before == STATE_UNHEALTHY)
        return mem_strdup("ready again");
    if (status->state == STATE_READY && is_known(status->ready_after_ms) && !status->reason)
        return mem_printf("ready after %s", format_span(status->ready_after_ms).text);
    return status->reason ? mem_printf("%s: %s", state, status->reason) : mem_strdup(state);
}

static void note_restart(struct changes *changes, const struct service_status *status)
{
    const struct service *service = status->service;
    const struct run *failed = status->last_failure ? service->previous_run : NULL;
    add(changes, service->host, service,
        (struct change){.kind = CHANGE_RESTART,
                        .state = status->state,
                        .run_serial = failed ? failed->serial : 0,
                        .cause = failed ? failed->summary->cause : CAUSE_NONE,
                        .text = status->last_failure ? mem_printf("restarted after a failure: %s",
                                                                  status->last_failure)
                                                     : mem_strdup("a new run began")});
}

static void look_at_service(struct changes *changes, const struct service_status *status)
{
    const struct service *service = status->service;
    struct seen *seen = per_service_get(&changes->seen, service->id, sizeof *seen);
    if (!status->settled && (status->state == STATE_UNKNOWN || !seen->is_known))
        return;
    if (seen->is_known && seen->run_serial && seen->run_serial != service->run->serial)
        note_restart(changes, status);
    if (seen->is_known ? seen->state != status->state : status->counts)
        add(changes, service->host, service,
            (struct change){.state = status->state,
                            .previous_state = seen->state,
                            .is_first = !seen->is_known,
                            .cause = status->cause,
                            .text = describe_state(status, seen->state)});
    *seen = (struct seen){true, status->state, service->run->serial, seen->is_acted_on};
}

static void look_at_link(struct changes *changes, const struct host_status *status)
{
    struct seen *seen = per_service_get(
        &changes->seen, (struct service_id){status->host->id, NO_SERVICE}, sizeof *seen);
    enum state state = status->current ? STATE_READY : STATE_UNKNOWN;
    if ((!status->current && !status->settled) || (seen->is_known && seen->state == state))
        return;
    if (seen->is_known || !status->current)
        add(changes, status->host, NULL,
            (struct change){.kind = CHANGE_LINK,
                            .is_first = !seen->is_known,
                            .state = state,
                            .text = status->current
                                        ? mem_strdup("its link is up")
                                        : mem_printf("%s: %s",
                                                     seen->is_known ? "its link was lost"
                                                                    : "it cannot be reached",
                                                     status->error)});
    *seen = (struct seen){.is_known = true, .state = state};
}

static void forget(struct changes *changes)
{
    for (size_t i = 0; i < CHANGES_KEPT; i++)
        change_clear(&changes->kept[i]);
    changes->count = 0;
    per_service_free(&changes->seen, NULL);
}

static void look(void *context)
{
    struct changes *changes = context;
    const struct judgement *judgement = watch_judgement(changes->watch);
    if (judgement->now_ms < changes->looked_ms) /* A replay was wound back. */
        forget(changes);
    changes->looked_ms = judgement->now_ms;
    if (judgement->serial == changes->looked_serial)
        return;
    changes->looked_serial = judgement->serial;
    per_service_prune(&changes->seen, judgement->fleet, NULL);
    for (size_t h = 0; h < judgement->host_count; h++) {
        look_at_link(changes, &judgement->hosts[h]);
        for (size_t s = 0; s < judgement->hosts[h].service_count; s++)
            look_at_service(changes, &judgement->hosts[h].services[s]);
    }
}

/* Of an action, its first stage and its outcome are enough. */
static void on_event(void *context, const struct event *event)
{
    struct changes *changes = context;
    per_service_succeed(&changes->seen, event, sizeof(struct seen));
    if (event->kind != EVENT_ACTION && event->kind != EVENT_SERVICE_REMOVED)
        return;
    const struct service *service = fleet_service(watch_fleet(changes->watch), event->id);
    if (!service || service->is_replaced)
        return;
    struct seen *seen = per_service_get(&changes->seen, service->id, sizeof *seen);
    if (event->kind == EVENT_SERVICE_REMOVED) {
        add(changes, service->host, service,
            (struct change){.kind = CHANGE_REMOVAL, .text = mem_strdup("it was removed")});
        return;
    }
    bool goes_on = event->action.stage == ACTION_RUNNING;
    if (!goes_on || !seen->is_acted_on)
        add(changes, service->host, service,
            (struct change){.kind = CHANGE_ACTION,
                            .state =
                                event->action.stage == ACTION_FAILED ? STATE_FAILED : seen->state,
                            .text = mem_printf("by coldwatch: %s",
                                               event->action.text ? event->action.text : "done")});
    seen->is_acted_on = goes_on;
}

struct changes *changes_open(struct watch *watch,
                             void (*told)(void *context, const struct change *change),
                             void *context)
{
    struct changes *changes = mem_alloc(1, sizeof *changes);
    changes->watch = watch;
    changes->told = told;
    changes->context = context;
    changes->looked_ms = UNKNOWN;
    watch_listen(watch,
                 &(struct watch_listener){.changed = look, .event = on_event, .context = changes});
    return changes;
}

void changes_close(struct changes *changes)
{
    if (!changes)
        return;
    watch_unlisten(changes->watch, changes);
    forget(changes);
    free(changes);
}

size_t changes_count(const struct changes *changes)
{
    return changes->count < CHANGES_KEPT ? (size_t)changes->count : CHANGES_KEPT;
}

const struct change *changes_get(const struct changes *changes, size_t age)
{
    return &changes->kept[(changes->count - 1 - age) % CHANGES_KEPT];
}
