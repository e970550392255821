#include "tests/support/console_source.h"

#include <stdio.h>
#include <string.h>

#include "core/base/mem.h"
#include "tests/support/console.h"

#define NOON_WALL_MS 1767268800000 /* 2026-01-01 12:00 UTC */

struct console_reply {
    struct service_id id;
    control_fn *controlled;
    log_page_fn *fetched;
    stack_text_fn *dumped;
    void *context;
    struct log_request log;
    char *containing;
    bool is_cancelled;
};

static void cancel(void *reply)
{
    ((struct console_reply *)reply)->is_cancelled = true;
}

static struct cancellation queue(struct source *source, struct console_reply reply)
{
    struct console *console = (struct console *)source;
    struct console_reply *queued = mem_copy(&reply, 1, sizeof reply);
    *ARRAY_PUSH(console->replies, console->reply_count) = queued;
    return (struct cancellation){cancel, queued};
}

static struct cancellation control(struct source *source, const struct service *service,
                                   enum action_verb verb, control_fn *done, void *context)
{
    static const char *const verbs[] = {"restart", "stop", "start"};
    strbuf_printf(&((struct console *)source)->commands, "%s %s/%s;", verbs[verb],
                  service->host->name, service->spec.name);
    return queue(source,
                 (struct console_reply){service->id, .controlled = done, .context = context});
}

static struct cancellation fetch_log(struct source *source, const struct service *service,
                                     const struct log_request *request, log_page_fn *done,
                                     void *context)
{
    ((struct console *)source)->fetches++;
    return queue(source, (struct console_reply){service->id, .fetched = done, .context = context,
                                                .log = *request,
                                                .containing = mem_strdup(request->containing)});
}

static struct cancellation dump_stacks(struct source *source, const struct service *service,
                                       stack_text_fn *done, void *context)
{
    return queue(source, (struct console_reply){service->id, .dumped = done, .context = context});
}

static void answer_fetch(const struct console *console, const struct console_reply *reply)
{
    const struct console_journal *journal = &console->journals[reply->id.host % CONSOLE_HOSTS_MAX];
    const struct log_request *request = &reply->log;
    bool older = request->direction == LOG_OLDER;
    struct log_line *lines = mem_alloc(request->max_lines, sizeof *lines);
    size_t count = 0;
    size_t seen = 0;
    for (; seen < journal->count && count < request->max_lines; seen++) {
        const struct log_line *line = &journal->lines[older ? journal->count - 1 - seen : seen];
        if ((!is_known(request->position) ||
             (older ? line->position <= request->position : line->position >= request->position)) &&
            (!reply->containing || strcasestr(line->text, reply->containing))) {
            lines[older ? request->max_lines - 1 - count : count] = *line;
            count++;
        }
    }
    reply->fetched(reply->context,
                   &(struct log_page){older ? lines + request->max_lines - count : lines, count,
                                      seen == journal->count, console->refusal});
    free(lines);
}

static void answer_stacks(const struct console_reply *reply)
{
    char *text = mem_printf(
        "Process 4121: sglang::scheduler_TP0\nPython v3.12.3 (/usr/bin/python3)\n\n"
        "Thread 4121 (idle): \"MainThread\"\n    %s\n    load_model (model_runner.py:992)\n",
        reply->id.host == 2 ? "get_tensor (safetensors/torch.py:313)"
                            : "barrier (distributed_c10d.py:4888)");
    reply->dumped(reply->context, &(struct stack_text){.text = text});
    free(text);
}

void console_settle(struct console *console)
{
    uv_run(&console->loop, UV_RUN_NOWAIT);
    for (size_t i = 0; i < console->reply_count; i++) {
        struct console_reply reply = *console->replies[i];
        free(console->replies[i]);
        if (reply.is_cancelled)
            console->cancellations++;
        else if (reply.fetched)
            answer_fetch(console, &reply);
        else if (reply.dumped)
            answer_stacks(&reply);
        else if (console->loses_commands)
            reply.controlled(reply.context, &(struct control_result){CONTROL_UNCERTAIN, "lost"});
        else
            reply.controlled(reply.context, &(struct control_result){
                                                console->refusal ? CONTROL_FAILED : CONTROL_DONE,
                                                console->refusal});
        free(reply.containing);
        uv_run(&console->loop, UV_RUN_NOWAIT);
    }
    console->reply_count = 0;
}

static int64_t now(const struct source *source)
{
    return ((const struct console *)source)->now_ms;
}

static void close_source(struct source *source)
{
    struct console *console = (struct console *)source;
    simulation_free(console->simulation);
    for (size_t i = 0; i < console->reply_count; i++) {
        free(console->replies[i]->containing);
        free(console->replies[i]);
    }
    free(console->replies);
    for (size_t host = 0; host < CONSOLE_HOSTS_MAX; host++) {
        for (size_t i = 0; i < console->journals[host].count; i++)
            free((char *)console->journals[host].lines[i].text);
        free(console->journals[host].lines);
    }
}

struct source *console_source_open(const struct source_context *context, const void *options,
                                   struct error *error)
{
    (void)error;
    struct console *console = (struct console *)options;
    console->context = *context;
    console->ops = (struct source_ops){.close = close_source,
                                       .now = now,
                                       .control = control,
                                       .fetch_log = fetch_log,
                                       .dump_stacks = dump_stacks};
    console->source.ops = &console->ops;
    return &console->source;
}

void console_play(struct console *console, const char *scenario, size_t hosts, int64_t seconds)
{
    struct error error;
    if (!console->simulation)
        console->simulation =
            simulation_new(&(struct demo_options){hosts, 0, scenario}, console->profiles,
                           NOON_WALL_MS, console->context.sink, &error);
    assert_non_null(console->simulation);
    console->now_ms += seconds * 1000;
    simulation_advance(console->simulation, console->now_ms);
}

void console_send(struct console *console, struct service_id id, struct event event)
{
    event.id = id;
    event.at_ms = console->now_ms;
    event_send(console->context.sink, &event);
}

static void send_samples(struct console *console, size_t host)
{
    struct service_id id = {host, 0};
    struct gpu_sample gpus[] = {{0, .memory_used_mib = 10240, .memory_total_mib = 81920},
                                {1, .memory_used_mib = 20480, .memory_total_mib = 81920}};
    struct host_sample sample = {.ram_used_mib = 32768, .ram_total_mib = 131072};
    console_send(console, id, (struct event){EVENT_HOST_SAMPLE, .host_sample = sample});
    console_send(console, id, (struct event){EVENT_GPUS, .gpus = {gpus, COUNT_OF(gpus), NULL}});
}

void console_pass(struct console *console, int64_t ms)
{
    console->now_ms += ms;
    for (size_t host = 0; host < watch_fleet(console->watch)->host_count; host++)
        send_samples(console, watch_fleet(console->watch)->hosts[host]->id);
}

size_t console_add_host(struct console *console, const char *name, const char *tag)
{
    struct service_id id = {watch_fleet(console->watch)->next_host_id, 0};
    char *tags[] = {(char *)tag};
    console_send(console, id,
                 (struct event){EVENT_CLOCK, .clock = {NOON_WALL_MS + console->now_ms, 0}});
    console_send(console, id,
                 (struct event){EVENT_HOST, .host = {name, tags, .tag_count = tag != NULL}});
    console_send(console, id, (struct event){EVENT_LINK, .link = {.state = LINK_UP}});
    console_send(console, id, (struct event){.kind = EVENT_SERVICES_LISTED});
    send_samples(console, id.host);
    return id.host;
}

struct service_id console_add_service(struct console *console, size_t host, const char *name,
                                      const char *group)
{
    struct service_id id = {host, fleet_host(watch_fleet(console->watch), host)->next_service_id};
    struct service_spec spec = {.name = (char *)name,
                                .source = (char *)name,
                                .engine = (char *)"sglang",
                                .group = (char *)group,
                                .probe = PROBE_NONE};
    console_send(console, id, (struct event){EVENT_SERVICE, .service = &spec});
    console_send(console, id, (struct event){.kind = EVENT_LOG_ACCESS});
    console_put(console, id, STATE_STOPPED);
    return id;
}

void console_put(struct console *console, struct service_id id, enum state state)
{
    char run_id[16];
    snprintf(run_id, sizeof run_id, "run%d", ++console->runs);
    struct unit_state unit = {state == STATE_STOPPED ? UNIT_INACTIVE : UNIT_ACTIVE,
                              .run_id = run_id,
                              .started_ms = console->now_ms,
                              .ended_ms = UNKNOWN,
                              .exit_status = UNKNOWN,
                              .exit_signal = UNKNOWN,
                              .restarts = console->restarts,
                              .result = "success"};
    console_send(console, id, (struct event){EVENT_UNIT, .unit = unit});
    if (state != STATE_STOPPED)
        console_log(console, id, true,
                    "[2026-01-01 12:00:00 TP0] Load weight begin. avail mem=78.50 GB");
    if (state == STATE_READY)
        console_log(console, id, true,
                    "[2026-01-01 12:00:00] The server is fired up and ready to roll!");
    if (state != STATE_FAILED)
        return;
    console_log(console, id, true,
                "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.");
    unit.activity = UNIT_FAILED;
    unit.result = "exit-code";
    unit.exit_status = 1;
    unit.ended_ms = console->now_ms;
    console_send(console, id, (struct event){EVENT_UNIT, .unit = unit});
    console_pass(console, 3000); /* The judge waits a moment for last words. */
}

void console_log(struct console *console, struct service_id id, bool sent, const char *format, ...)
{
    struct console_journal *journal = &console->journals[id.host % CONSOLE_HOSTS_MAX];
    struct strbuf text = {0};
    va_list arguments;
    va_start(arguments, format);
    strbuf_vprintf(&text, format, arguments);
    va_end(arguments);
    /* Three lines to a position, as when one journal entry holds several. */
    struct log_line line = {.length = text.length,
                            .written_ms = console->now_ms,
                            .wall_ms = NOON_WALL_MS + console->now_ms,
                            .position = (int64_t)journal->count / 3};
    line.text = strbuf_take(&text);
    *ARRAY_PUSH(journal->lines, journal->count) = line;
    if (sent)
        console_send(console, id, (struct event){EVENT_LOG, .log = line});
}
