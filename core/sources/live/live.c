#include "core/sources/live/live.h"

#include "core/actions/unfinished.h"
#include "core/base/clock.h"
#include "core/base/files.h"
#include "core/base/mem.h"
#include "core/base/timer.h"
#include "core/model/per_service.h"
#include "core/sources/live/history_keeper.h"
#include "core/sources/live/prober.h"
#include "core/sources/live/remote_control.h"
#include "core/sources/live/remote_stacks.h"
#include "core/sources/live/terminal_command.h"

enum {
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
    struct history_keeper *history_keeper;
    struct prober *prober;
    struct unfinished unfinished;
    struct timer *clock;
    bool logs_only;
    int64_t awake_ms; /* When we last knew that the loop runs. */
    int64_t wall_offset_ms;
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
    default:
        return !status->settled;
    }
}

static void live_judged(struct source *source, const struct judgement *judgement)
{
    struct live *live = (struct live *)source;
    for (size_t h = 0; !live->logs_only && h < judgement->host_count; h++) {
        const struct host_status *host = &judgement->hosts[h];
        struct collector *collector = collector_of(source, host->host->id);
        for (size_t s = 0; collector && s < host->service_count; s++) {
            const struct service_status *status = &host->services[s];
            history_keeper_consider(live->history_keeper, collector, judgement, status);
            if (!host->current)
                continue;
            collector_set_busy(collector, status->service->id.service,
                               needs_close_look(status, judgement->now_ms));
            unfinished_tell(&live->unfinished, live->context, judgement, status);
            prober_consider(live->prober, collector, status, judgement->now_ms);
        }
    }
}

static bool live_is_learning(const struct source *source)
{
    return history_keeper_is_learning(((const struct live *)source)->history_keeper);
}

static struct remote remote_of(struct source *source, const struct service *service)
{
    const struct live *live = (const struct live *)source;
    return (struct remote){live->context, collector_of(source, service->id.host), service};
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
    return (struct cancellation){fetch_cancel,
                                 collector_fetch_log(collector_of(source, service->id.host),
                                                     service->id.service, request, done, context)};
}

static bool live_terminal_command(struct source *source, size_t host, const struct service *edited,
                                  struct names *words, struct error *error)
{
    const struct live *live = (const struct live *)source;
    const char *name = fleet_host(live->context->model(live->context->sink.context), host)->name;
    return terminal_command_make(fleet_spec_find(&live->fleet, name), live->ssh_config,
                                 edited ? &edited->spec : NULL, words, error);
}

static void live_reconnect(struct source *source, size_t host)
{
    link_retry(collector_link(collector_of(source, host)));
}

static void live_close(struct source *source)
{
    struct live *live = (struct live *)source;
    prober_free(live->prober);
    history_keeper_close(live->history_keeper);
    per_service_free(&live->collectors, close_collector);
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
    for (size_t i = 0; i < fleet.host_count; i++) {
        struct service_id id = {context->next_host_id(context->sink.context), NO_SERVICE};
        struct collector **slot = per_service_get(&live->collectors, id, sizeof *slot);
        *slot = collector_open(&(struct collector_options){
            .loop = context->loop,
            .transport = live->transport,
            .profiles = context->profiles,
            .host = &fleet.hosts[i],
            .host_index = id.host,
            .scope = wanted->scope,
            .sink = sink,
        });
    }
    return &live->source;
}
