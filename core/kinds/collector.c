#include "core/kinds/collector.h"

#include "core/base/clamp.h"
#include "core/base/clock.h"
#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/timer.h"
#include "core/collect/fetch.h"
#include "core/collect/gpu/gpu_sampler.h"
#include "core/collect/host/process_sampler.h"
#include "core/collect/host/vitals.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"
#include "core/engines/match/secrets.h"
#include "core/kinds/discovery.h"
#include "core/kinds/services.h"

enum { TICK_MS = 1000, SILENT_TICKS = 7, STARTING_TICKS = 30, LATE_JOB_TICKS = 2 };
enum { FEW_LINES_BYTES = 2048 };

enum { LEASE_MS = 20000 }; /* The longest that agent.sh waits for a tick. */

enum shell_stage { SHELL_NONE, SHELL_STARTING, SHELL_GREETED, SHELL_UP };

struct collector {
    struct watched_host host;
    uv_loop_t *loop;
    struct command *shell;
    enum shell_stage stage;
    struct timer *timer;
    int silent_ticks; /* Ticks, not time: while this program is stopped or blocked, none pass. */
    int64_t heard_ms;
    int64_t ticked_ms;
    int timer_ticks;   /* What the timer was last set to: for a steady host, more than one. */
    int unasked_ticks; /* Until a steady host must be asked again. */
    bool has_booted;
    struct fetch *fetches;
    bool is_in_use; /* A callback is under way, from whose events it may be closed. */
    bool is_closed;
};

static void release(struct collector *collector)
{
    struct watched_host *host = &collector->host;
    mux_reset(&host->mux);
    services_free(host);
    vitals_sampler_free(host->vitals);
    gpu_sampler_free(host->gpus);
    process_sampler_free(host->process_sampler);
    discovery_free(host->discovery);
    free(collector);
}

static void wake_if_disturbed(struct collector *collector)
{
    if (collector->stage != SHELL_UP ||
        !pace_is_disturbed(&collector->host.pace, host_now(&collector->host)))
        return;
    collector->timer_ticks = 1;
    timer_set(collector->timer, 0, 0);
}

static void enter(struct collector *collector)
{
    collector->is_in_use = true;
    collector->host.mux.now_ms = clock_now_ms(collector->loop);
}

static void leave(struct collector *collector)
{
    struct strbuf *requests = &collector->host.mux.requests;
    collector->is_in_use = false;
    if (collector->is_closed) {
        release(collector);
        return;
    }
    wake_if_disturbed(collector);
    if (requests->length && collector->shell) {
        strbuf_putc(requests, '\n');
        command_write(collector->shell, requests->data, requests->length);
        strbuf_free(requests);
    }
}

static bool wants_check(const struct watched_host *host)
{
    for (size_t i = 0; i < host->service_count; i++)
        if (host->services[i]->wants_check)
            return true;
    return false;
}

static void advance(struct watched_host *host)
{
    if (wants_check(host))
        pace_hold(&host->pace, host_now(host));
    discovery_advance(host->discovery);
    services_advance(host);
    if (host->logs_only)
        return;
    gpu_sampler_advance(host->gpus);
    process_sampler_advance(host->process_sampler);
    vitals_advance(host->vitals);
}

static void drop_shell(struct collector *collector)
{
    if (collector->shell)
        command_cancel(collector->shell);
    collector->shell = NULL;
    collector->stage = SHELL_NONE;
}

static void come_up(struct collector *collector)
{
    struct watched_host *host = &collector->host;
    collector->stage = SHELL_UP;
    host->are_services_listed = host->has_landmarks = false;
    services_connect(host);
    gpu_sampler_connect(host->gpus, collector->has_booted);
    process_sampler_connect(host->process_sampler);
    host_send(host, (struct event){.kind = EVENT_LINK,
                                   .link = {.state = LINK_UP, .retry_in_ms = UNKNOWN}});
}

static void take_control(void *context, char *text)
{
    struct collector *collector = context;
    struct watched_host *host = &collector->host;
    struct host_sample sample;
    if (collector->stage == SHELL_STARTING && tokens_skip(&text, "hello ")) {
        collector->stage = SHELL_GREETED;
        host->pace = pace_begin(host_now(host));
        collector->has_booted = vitals_take_hello(host->vitals, text);
        vitals_ask(host->vitals);
        timer_set(collector->timer, TICK_MS, 0);
    } else if (collector->stage >= SHELL_GREETED && tokens_skip(&text, "tick ") &&
               vitals_take_tick(host->vitals, text, &sample)) {
        if (collector->stage == SHELL_GREETED)
            come_up(collector);
        host_send(host, (struct event){.kind = EVENT_HOST_SAMPLE, .host_sample = sample});
        mux_tick(&host->mux);
    }
}

static void take_output(void *context, const char *bytes, size_t length)
{
    struct collector *collector = context;
    uv_update_time(collector->loop); /* The host's clock is set by when its answers come. */
    enter(collector);
    struct watched_host *host = &collector->host;
    collector->silent_ticks = 0;
    collector->heard_ms = host_now(host);
    bool is_routine = mux_feed(&host->mux, bytes, length) && length < FEW_LINES_BYTES;
    /* Most of a steady host's packets are a line or two, which make nothing due. */
    if (collector->stage == SHELL_UP && (!is_routine || !host->pace.is_steady || wants_check(host)))
        advance(host);
    leave(collector);
}

static void take_end(void *context, const struct command_result *result)
{
    struct collector *collector = context;
    bool was_up = collector->stage == SHELL_UP;
    collector->shell = NULL;
    drop_shell(collector);
    char *said = secrets_safe_text(collector->host.profiles, result->errors ? result->errors : "");
    char *error =
        was_up ? mem_strdup("the shell that watches this host has ended")
        : result->end == COMMAND_NOT_STARTED && *said
            ? mem_strdup(said)
            : mem_printf("the shell cannot watch this host: %s", *said ? said : "it ended at once");
    link_fail(collector->host.link,
              was_up || result->end == COMMAND_LOST ? LINK_FAILURE_LOST : LINK_FAILURE_SHELL,
              error);
    free(error);
    free(said);
}

/* The shell has left by now, and after a sleep no network may be there to tell us so. */
static bool has_overslept(struct collector *collector)
{
    int64_t away_ms = clock_now_ms(collector->loop) - collector->ticked_ms;
    if (away_ms <= LEASE_MS)
        return false;
    char *error = mem_printf("coldwatch was asleep or stopped for %s", format_span(away_ms).text);
    drop_shell(collector);
    link_fail(collector->host.link, LINK_FAILURE_LOST, error);
    free(error);
    return true;
}

/* Each host is eased toward a moment of its own in the second. Plain repeating timers bunch up
 * after every stall of the loop, and a key would wait behind the bunch. */
static void set_timer(struct collector *collector, int ticks)
{
    enum { SPREAD_MS = 617, EASE_MS = 100 }; /* The golden section leaves no wide gap. */
    uint64_t moment = uv_now(collector->loop) + collector->host.index * SPREAD_MS;
    int64_t late_ms = (int64_t)(moment % TICK_MS) - TICK_MS / 2;
    collector->timer_ticks = ticks;
    timer_set(collector->timer, (int64_t)ticks * TICK_MS - clamp(late_ms, -EASE_MS, EASE_MS), 0);
}

static void ask_for_ticks(struct collector *collector, int passed_s)
{
    struct watched_host *host = &collector->host;
    if (collector->stage != SHELL_UP || (host_is_busy(host) && !host->logs_only))
        pace_note_change(&host->pace, host_now(host));
    if (host->mux.is_behind || mux_has_late_job(&host->mux, LATE_JOB_TICKS))
        pace_hold(&host->pace, host_now(host));
    bool was_steady = host->pace.is_steady;
    bool is_overdue = collector->silent_ticks > STEADY_TICK_S + 1;
    pace_update(&host->pace, host_now(host));
    if (host->pace.is_steady && (!was_steady || (collector->unasked_ticks -= passed_s) <= 0)) {
        collector->unasked_ticks = STEADY_ROUND_S;
        vitals_ask_steady(host->vitals);
        host->pace.is_asking = true;
        advance(host);
        host->pace.is_asking = false;
    } else if (!host->pace.is_steady || is_overdue) { /* None is given up without being asked. */
        vitals_ask(host->vitals);
    }
    if (host->pace.is_steady && !is_overdue)
        set_timer(collector, (int)clamp(collector->unasked_ticks, 1, STEADY_TICK_S));
}

static void tick(void *context)
{
    struct collector *collector = context;
    int passed_ticks = collector->timer_ticks;
    set_timer(collector, 1);
    if (collector->stage == SHELL_NONE || has_overslept(collector))
        return;
    /* The host's round of ticks has gone on while this program stood still. */
    int64_t passed_ms = clock_now_ms(collector->loop) - collector->ticked_ms;
    collector->ticked_ms += passed_ms;
    bool is_starting = collector->stage == SHELL_STARTING;
    collector->silent_ticks +=
        (int)clamp((collector->ticked_ms - collector->heard_ms) / TICK_MS + 1, 1, passed_ticks);
    if (collector->silent_ticks > (is_starting ? STARTING_TICKS : SILENT_TICKS)) {
        drop_shell(collector);
        link_fail(collector->host.link, is_starting ? LINK_FAILURE_SHELL : LINK_FAILURE_LOST,
                  is_starting
                      ? "logged in, but the shell does not answer"
                      : "the host has stopped answering: it, its sshd or the network is down");
    } else if (!is_starting) {
        enter(collector);
        ask_for_ticks(collector, (int)((passed_ms + TICK_MS / 2) / TICK_MS));
        leave(collector);
    }
}

static void take_link_status(void *context, const struct link_status *status)
{
    struct collector *collector = context;
    enter(collector);
    drop_shell(collector);
    mux_reset(&collector->host.mux);
    if (status->state == LINK_UP) {
        collector->stage = SHELL_STARTING;
        collector->silent_ticks = 0;
        collector->ticked_ms = host_now(&collector->host);
        collector->shell =
            link_run(collector->host.link, &(struct command_request){.script = services_agent(),
                                                                     .keep_input = true,
                                                                     .output = take_output,
                                                                     .done = take_end,
                                                                     .context = collector});
        collector->timer_ticks = 1;
        timer_set(collector->timer, TICK_MS, 0);
    } else {
        host_send(&collector->host, (struct event){.kind = EVENT_LINK, .link = *status});
        parts_disconnect(&collector->host.parts, status);
    }
    leave(collector);
}

static void declare_host(const struct watched_host *host)
{
    const struct host_spec *spec = host->spec;
    struct strbuf wrapper = {0};
    strbuf_puts(&wrapper, spec->sudo ? "sudo -n" : "");
    for (size_t i = 0; i < spec->via_count; i++) {
        strbuf_puts(&wrapper, wrapper.length ? " " : "");
        strbuf_shell_word(&wrapper, spec->via[i]);
    }
    char *safe = secrets_safe_text(host->profiles, wrapper.data);
    host_send(host, (struct event){.kind = EVENT_HOST,
                                   .host = {.name = spec->name,
                                            .tags = spec->tags,
                                            .tag_count = spec->tag_count,
                                            .wrapper = *safe ? safe : NULL}});
    free(safe);
    strbuf_free(&wrapper);
}

struct collector *collector_open(const struct collector_options *options)
{
    struct collector *collector = mem_alloc(1, sizeof *collector);
    struct watched_host *host = &collector->host;
    *host = (struct watched_host){
        .profiles = options->profiles,
        .spec = options->host,
        .index = options->host_index,
        .tail_lines = options->scope.tail_lines ? options->scope.tail_lines : DEFAULT_TAIL_LINES,
        .logs_only = options->scope.logs_only,
        .sink = options->sink,
        .placement = options->placement,
        .mux = {.control = take_control,
                .context = collector,
                .now_ms = clock_now_ms(options->loop),
                .has_narrow_window = options->scope.is_large_fleet},
        .ram_total_mib = UNKNOWN,
        .vitals = vitals_sampler_new(host),
        .gpus = gpu_sampler_new(host),
        .process_sampler = process_sampler_new(host),
        .discovery = discovery_new(host),
    };
    collector->loop = options->loop;
    collector->timer = timer_new(options->loop, tick, collector);
    declare_host(host);
    services_open(host);
    host->link = link_open_over(options->transport, options->host, options->connection,
                                take_link_status, collector);
    return collector;
}

void collector_close(struct collector *collector)
{
    collector->is_closed = true;
    collector->host.sink.take = NULL;
    while (collector->fetches)
        fetch_cancel(collector->fetches);
    drop_shell(collector);
    link_close(collector->host.link);
    timer_free(collector->timer);
    if (!collector->is_in_use)
        release(collector);
}

struct link *collector_link(const struct collector *collector)
{
    return collector->host.link;
}

void collector_set_busy(struct collector *collector, size_t service, bool busy)
{
    collector->host.services[service]->is_busy = busy;
    if (busy)
        collector_note_trouble(collector);
}

void collector_note_trouble(struct collector *collector)
{
    pace_note_change(&collector->host.pace, host_now(&collector->host));
    wake_if_disturbed(collector);
}

void collector_note_shown(struct collector *collector)
{
    pace_hold(&collector->host.pace, host_now(&collector->host));
    wake_if_disturbed(collector);
}

void collector_check(struct collector *collector, size_t service)
{
    collector->host.services[service]->wants_check = true;
    collector_note_trouble(collector);
}

const struct watched_service *collector_service(const struct collector *collector, size_t service)
{
    return collector->host.services[service];
}

struct fetch *collector_fetch_log(struct collector *collector, size_t service,
                                  const struct log_request *request, log_page_fn *done,
                                  void *context)
{
    return fetch_log(&collector->fetches, collector->host.link, collector->host.services[service],
                     request, done, context);
}

struct fetch *
collector_fetch_earlier_runs(struct collector *collector, size_t service, size_t max_runs,
                             void (*each)(void *context, const struct earlier_run *run),
                             void *context)
{
    return fetch_earlier_runs(&collector->fetches, collector->host.link,
                              collector->host.services[service], max_runs, each, context);
}

void collector_pids_script(const struct collector *collector, size_t service, struct strbuf *out)
{
    struct strbuf body = {0};
    remote_include(&body, "processes.sh proc.awk trees.awk");
    strbuf_puts(&body, "trees pids");
    service_add_scopes(collector->host.services[service], &body);
    strbuf_printf(out, "service_pids() (\n%s\n)\n", body.data);
    strbuf_free(&body);
}
