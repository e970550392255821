#include "core/sources/live/live.h"

#include "core/actions/unfinished.h"
#include "core/base/clamp.h"
#include "core/base/clock.h"
#include "core/base/files.h"
#include "core/base/mem.h"
#include "core/base/timer.h"
#include "core/kinds/manager.h"
#include "core/kinds/nodes/agent.h"
#include "core/kinds/nodes/node_samples.h"
#include "core/model/per_service.h"
#include "core/sources/live/history_keeper.h"
#include "core/sources/live/prober.h"
#include "core/sources/live/remote_control.h"
#include "core/sources/live/remote_stacks.h"
#include "core/sources/live/terminal_command.h"

enum {
    FLEET_TAIL_LINES = 12000, /* The model keeps few more than these. */
    LEAST_TAIL_LINES = 100,
    CLOCK_TICK_MS = 500,
    BLIND_AFTER_MS = 1500, /* A longer wait for a tick means that we were stopped or blocked. */
    CLOCK_DRIFT_MS = 500,  /* The wall clock was stepped, or the machine slept. */
};

struct live {
    struct source source;
    const struct source_context *context;
    struct fleet_spec fleet;
    char *ssh_config;
    struct transport *transport;
    struct per_service collectors; /* A struct collector * for each host. */
    struct placement *placement;
    void *clusters[SERVICE_KIND_COUNT]; /* What each scheduler's `open` gave. */
    struct history_keeper *history_keeper;
    struct prober *prober;
    struct unfinished unfinished;
    struct timer *clock;
    bool logs_only;
    int64_t awake_ms; /* When we last knew that the loop runs. */
    int64_t wall_offset_ms;
    int64_t followed_ms; /* When the last judgement was followed up. */
};

static int64_t loop_now(const struct live *live)
{
    return clock_now_ms(live->context->loop);
}

static void check_clock(void *context)
{
    struct live *live = context;
    int64_t now = loop_now(live);
    int64_t wall_ms = clock_wall_ms();
    int64_t blind_ms = now - live->awake_ms > BLIND_AFTER_MS ? now - live->awake_ms : 0;
    live->awake_ms = now;
    if (!blind_ms && llabs(wall_ms - now - live->wall_offset_ms) < CLOCK_DRIFT_MS)
        return;
    live->wall_offset_ms = wall_ms - now;
    event_send(live->context->sink,
               &(struct event){.kind = EVENT_CLOCK, .at_ms = now, .clock = {wall_ms, blind_ms}});
}

static void forward(void *context, const struct event *event)
{
    struct live *live = context;
    if (loop_now(live) - live->awake_ms > BLIND_AFTER_MS)
        check_clock(live);
    event_send(live->context->sink, event);
    prober_follow(live->prober, event);
    history_keeper_follow(live->history_keeper, event);
}

/* NULL for a host of another source. */
static struct collector *collector_of(const struct source *source, size_t host)
{
    struct collector **found = per_service_find(&((const struct live *)source)->collectors,
                                                (struct service_id){host, NO_SERVICE});
    return found ? *found : NULL;
}

static void close_collector(void *record)
{
    collector_close(*(struct collector **)record);
}

static int64_t live_now(const struct source *source)
{
    /* Until the model has been told that we were blind, that time must not be judged. */
    const struct live *live = (const struct live *)source;
    int64_t limit_ms = live->awake_ms + BLIND_AFTER_MS;
    return loop_now(live) < limit_ms ? loop_now(live) : limit_ms;
}

/* A member that shows no engine may do the work for which a silent start waits. */
static bool has_starting_peer(const struct service_status *status)
{
    for (size_t i = 0; status->group && i < status->group->member_count; i++) {
        enum state state = status->group->members[i]->state;
        if (state == STATE_STARTING || state == STATE_WAITING || state == STATE_STUCK)
            return true;
    }
    return false;
}

static bool needs_close_look(const struct service_status *status, int64_t now_ms)
{
    enum { AFTER_ACTION_MS = 5000 };
    const struct action_record *action = &status->service->action;
    if (is_known(action->at_ms) &&
        (action->stage == ACTION_RUNNING || now_ms - action->at_ms < AFTER_ACTION_MS))
        return true;
    switch (status->state) {
    case STATE_STARTING:
    case STATE_WAITING:
    case STATE_STUCK:
    case STATE_UNHEALTHY:
    case STATE_STOPPING:
        return true;
    case STATE_RUNNING:
        return !status->settled || has_starting_peer(status);
    case STATE_READY: /* Suspended processes are judged by how long they stay so. */
        return !status->settled || activity_vitals(status->service->run->activity)->frozen_count;
    default:
        return !status->settled;
    }
}

/* A queue that gives no tokens is judged by how long it lasts. */
static bool may_be_in_trouble(const struct service_status *status)
{
    const struct serving_figures *serving = &status->service->run->summary->serving;
    if (status->state != STATE_READY)
        return status->counts && state_is_problem(status->state);
    return serving->tokens_per_s == 0 && (serving->running > 0 || serving->queued > 0);
}

static struct remote remote_of(struct source *source, const struct service *service)
{
    const struct live *live = (const struct live *)source;
    struct service_id id = service->id;
    if (!service->spec.placed.home)
        return (struct remote){live->context, collector_of(source, id.host), service, id.service,
                               NULL};
    struct member *member = node_member(placement_node(live->placement, id.host), id.service);
    bool has_agent = member && member->agent->stage == AGENT_UP;
    return (struct remote){live->context, has_agent ? member->agent->collector : NULL, service, 0,
                           member};
}

static void follow_service(struct live *live, const struct judgement *judgement,
                           const struct host_status *host, const struct service_status *status)
{
    struct remote remote = remote_of(&live->source, status->service);
    if (!remote.collector && !remote.member)
        return;
    history_keeper_consider(live->history_keeper, remote.member ? NULL : remote.collector,
                            judgement, status);
    if (!host->current)
        return;
    bool is_busy = needs_close_look(status, judgement->now_ms);
    bool is_troubled = may_be_in_trouble(status);
    if (remote.collector)
        collector_set_busy(remote.collector, remote.index, is_busy);
    if (remote.collector && is_troubled)
        collector_note_trouble(remote.collector);
    /* A node's samples come from one agent, which may be that of a member that is calm. */
    const struct agent *lead = remote.member ? node_lead_agent(remote.member->node) : NULL;
    if (lead && (is_busy || is_troubled))
        collector_note_shown(lead->collector);
    unfinished_tell(&live->unfinished, live->context, judgement, status);
    if (remote.member && remote.member->agent->route.is_costly)
        remote.collector = NULL;
    if (!remote.member || remote.member->agent->stage != AGENT_CONNECTING)
        prober_consider(live->prober, remote, status, judgement->now_ms);
}

static void live_judged(struct source *source, const struct judgement *judgement)
{
    struct live *live = (struct live *)source;
    for (size_t h = 0; !live->logs_only && h < judgement->host_count; h++) {
        const struct host_status *host = &judgement->hosts[h];
        for (size_t s = 0; host->judged_ms >= live->followed_ms && s < host->service_count; s++)
            follow_service(live, judgement, host, &host->services[s]);
    }
    live->followed_ms = judgement->now_ms;
}

static void live_shown(struct source *source, size_t host)
{
    if (collector_of(source, host)) {
        collector_note_shown(collector_of(source, host));
        return;
    }
    const struct node *node = placement_node(((struct live *)source)->placement, host);
    for (size_t i = 0; node && i < node->member_count; i++)
        if (node->members[i]->agent->stage == AGENT_UP)
            collector_note_shown(node->members[i]->agent->collector);
}

static bool live_is_learning(const struct source *source)
{
    return history_keeper_is_learning(((const struct live *)source)->history_keeper);
}

static struct cancellation live_control(struct source *source, const struct service *service,
                                        enum action_verb verb, control_fn *done, void *context)
{
    return remote_control(remote_of(source, service), verb, done, context);
}

static struct cancellation live_dump_stacks(struct source *source, const struct service *service,
                                            stack_text_fn *done, void *context)
{
    return remote_stacks(remote_of(source, service), done, context);
}

static struct cancellation live_fetch_log(struct source *source, const struct service *service,
                                          const struct log_request *request, log_page_fn *done,
                                          void *context)
{
    struct member *member = remote_of(source, service).member;
    if (member && !member->owner)
        return member_refuse_page(member, "there is no such job", done, context);
    if (member)
        return member->ops->fetch_log(member->owner, request, done, context);
    return (struct cancellation){fetch_cancel,
                                 collector_fetch_log(collector_of(source, service->id.host),
                                                     service->id.service, request, done, context)};
}

static bool live_terminal_command(struct source *source, struct service_id subject, bool edits,
                                  struct names *words, struct error *error)
{
    const struct live *live = (const struct live *)source;
    const struct fleet *model = live->context->model(live->context->sink.context);
    const char *name = fleet_host(model, subject.host)->name;
    const struct service *service = fleet_service(model, subject);
    const struct service_spec *edited = edits && service ? &service->spec : NULL;
    if (collector_of(source, subject.host))
        return terminal_command_make(fleet_spec_find(&live->fleet, name), live->ssh_config, edited,
                                     words, error);
    const struct member *member = service ? remote_of(source, service).member : NULL;
    if (!member || member->service.state.activity != UNIT_ACTIVE)
        return error_set(error, "No shell can be opened on %s: the selected service does not run.",
                         name);
    struct host_spec spec = {0};
    member->ops->shell_host(member->owner, &spec);
    bool is_made = terminal_command_make(&spec, live->ssh_config, edited, words, error);
    host_spec_clear(&spec);
    return is_made;
}

static void live_reconnect(struct source *source, size_t host)
{
    const struct node *node = placement_node(((struct live *)source)->placement, host);
    if (collector_of(source, host))
        link_retry(collector_link(collector_of(source, host)));
    else if (node)
        node->site->retry(node->site->context);
}

static void live_close(struct source *source)
{
    struct live *live = (struct live *)source;
    prober_free(live->prober);
    history_keeper_close(live->history_keeper);
    placement_silence(live->placement);
    for (enum service_kind kind = 0; kind < SERVICE_KIND_COUNT; kind++)
        if (live->clusters[kind])
            manager_of(kind)->scheduler->close(live->clusters[kind]);
    per_service_free(&live->collectors, close_collector);
    placement_free(live->placement);
    transport_close(live->transport);
    timer_free(live->clock);
    mem_free_strings(live->unfinished.paths, live->unfinished.count);
    fleet_spec_clear(&live->fleet);
    free(live->ssh_config);
    free(live);
}

static const struct source_ops live_ops = {
    .close = live_close,
    .now = live_now,
    .judged = live_judged,
    .shown = live_shown,
    .is_learning = live_is_learning,
    .control = live_control,
    .fetch_log = live_fetch_log,
    .dump_stacks = live_dump_stacks,
    .terminal_command = live_terminal_command,
    .reconnect = live_reconnect,
};

static bool say_how_to_begin(struct error *error)
{
    char *path = files_config_path("hosts.json");
    error_write(error,
                "there are no hosts to watch. Begin with one of these:\n"
                "  coldwatch demo                see it work on a simulated fleet\n"
                "  coldwatch HOST...             find the servers on hosts that ssh reaches\n"
                "  coldwatch HOST/UNIT...        watch these systemd units\n"
                "  coldwatch k8s:NAMESPACE       watch the servers of a Kubernetes namespace\n"
                "  coldwatch -c FILE             watch a fleet file (see hosts.example.json)\n"
                "  coldwatch init HOST...        print a fleet file; plain `coldwatch` reads it\n"
                "                                from %s",
                path);
    free(path);
    return false;
}

struct source *live_open(const struct source_context *context, const void *options,
                         struct error *error)
{
    const struct live_options *wanted = options;
    struct fleet_spec fleet = {0};
    if (!selection_resolve(wanted->selection, &fleet, error) ||
        !(fleet.host_count || say_how_to_begin(error))) {
        fleet_spec_clear(&fleet);
        return NULL;
    }
    struct live *live = mem_alloc(1, sizeof *live);
    live->source.ops = &live_ops;
    live->context = context;
    live->fleet = fleet;
    live->ssh_config = mem_strdup(wanted->transport.ssh_config);
    live->unfinished = unfinished_list();
    live->logs_only = wanted->scope.logs_only;
    live->awake_ms = loop_now(live);
    check_clock(live);
    live->clock = timer_new(context->loop, check_clock, live);
    timer_set(live->clock, CLOCK_TICK_MS, CLOCK_TICK_MS);

    struct event_sink sink = {forward, live};
    live->transport = transport_new(context->loop, &wanted->transport);
    live->history_keeper = history_keeper_new(context, sink, wanted->scope.studies_history);
    live->prober = prober_new(context, sink);
    live->placement = placement_new(&(struct placement_options){
        context->loop, live->transport, context->profiles, wanted->scope, wanted->readonly, sink,
        context->next_host_id, context->warn, context->sink.context});
    struct collect_scope scope = wanted->scope;
    scope.is_large_fleet = fleet.host_count >= LARGE_FLEET_HOSTS;
    if (!scope.tail_lines)
        scope.tail_lines = (size_t)clamp(FLEET_TAIL_LINES / (int64_t)fleet.host_count,
                                         LEAST_TAIL_LINES, DEFAULT_TAIL_LINES);
    for (size_t i = 0; i < fleet.host_count; i++) {
        if (fleet.hosts[i].is_cluster)
            continue;
        struct service_id id = {context->next_host_id(context->sink.context), NO_SERVICE};
        struct collector **slot = per_service_get(&live->collectors, id, sizeof *slot);
        *slot = collector_open(&(struct collector_options){
            .loop = context->loop,
            .transport = live->transport,
            .profiles = context->profiles,
            .host = &fleet.hosts[i],
            .host_index = id.host,
            .scope = scope,
            .sink = sink,
            .placement = live->placement,
        });
    }
    for (enum service_kind kind = 0; kind < SERVICE_KIND_COUNT; kind++)
        if (manager_of(kind)->scheduler && manager_of(kind)->scheduler->open)
            live->clusters[kind] = manager_of(kind)->scheduler->open(live->placement, &live->fleet);
    return &live->source;
}
