/* The whole collector, the model and the judge, against a host whose answers the input dictates.
 * This file stands in for the transport and for the loop's clock. The input is lines:
 *
 *   >COMMAND   what follows is from the newest job that runs this command
 *   >0         what follows is from the shell itself
 *   =STATUS    that job ends
 *   !          a second passes
 *   !!         the link drops and comes back
 */
#include "core/kinds/collector.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/collect/shell/tokens.h"
#include "core/kinds/manager.h"
#include "core/store/event_codec.h"
#include "tests/fuzz/fuzz.h"

enum { START_MS = 1000000 };

struct command {
    struct command_request request;
    struct strbuf requests;
};

struct link {
    link_status_fn *changed;
    void *context;
    struct command shell;
};

struct transport {
    struct link link;
    int64_t now_ms;
    int64_t job;
    struct fleet *fleet;
    struct event_codec *codec;
};

uint64_t uv_now(const uv_loop_t *loop)
{
    return loop->data ? (uint64_t)((const struct transport *)loop->data)->now_ms : loop->time;
}

struct link *link_open_over(struct transport *transport, const struct host_spec *host,
                            struct connection *connection, link_status_fn *changed, void *context)
{
    (void)connection;
    (void)host;
    transport->link = (struct link){.changed = changed, .context = context};
    return &transport->link;
}

void link_close(struct link *link)
{
    (void)link;
}

void link_retry(struct link *link)
{
    (void)link;
}

void link_fail(struct link *link, enum link_failure failure, const char *error)
{
    (void)link, (void)failure, (void)error;
}

struct command *link_run(struct link *link, const struct command_request *request)
{
    link->shell.request = *request;
    return &link->shell;
}

void command_write(struct command *command, const char *bytes, size_t length)
{
    strbuf_add(&command->requests, bytes, length);
}

void command_cancel(struct command *command)
{
    strbuf_free(&command->requests);
}

static void take_event(void *context, const struct event *sent)
{
    struct transport *world = context;
    struct event event = *sent;
    if (event.kind == EVENT_HOST_SAMPLE)
        event.host_sample.skew_ms = 0; /* It follows the real clock, and runs must repeat. */
    struct strbuf line = {0};
    event_codec_write(world->codec, &event, &line);
    fuzz_require_clean(line.data);
    REQUIRE(!strstr(line.data, "\\u001b") || strstr(line.data, "\\\\u001b"));
    strbuf_free(&line);
    fleet_apply(world->fleet, &event);
}

__attribute__((format(printf, 2, 3))) static void answer(const struct transport *world,
                                                         const char *format, ...)
{
    const struct command_request *request = &world->link.shell.request;
    struct strbuf frames = {0};
    va_list arguments;
    va_start(arguments, format);
    strbuf_vprintf(&frames, format, arguments);
    va_end(arguments);
    request->output(request->context, frames.data, frames.length);
    strbuf_free(&frames);
}

static void pass_second(struct transport *world)
{
    world->now_ms += 1000;
    int64_t uptime_s = world->now_ms / 1000;
    answer(world, "0 tick %" PRId64 " %" PRId64 ".00 %" PRId64 ".5 8000000 4000000 1 2 -\n",
           world->now_ms, uptime_s, 1780000000 + uptime_s);
}

static void connect_link(struct transport *world)
{
    world->link.changed(world->link.context, &(struct link_status){.state = LINK_UP});
    answer(world, "0 hello b1 0 100 1000.00 0\n");
    pass_second(world);
}

static void play_line(struct transport *world, char *line)
{
    static const struct link_status lost = {LINK_DOWN, LINK_FAILURE_LOST, "it is gone", 1000};
    if (tokens_skip(&line, ">")) {
        world->job = text_equal(line, "0") ? 0 : fuzz_find_job(&world->link.shell.requests, line);
    } else if (tokens_skip(&line, "=")) {
        answer(world, "%" PRId64 "=%s\n%" PRId64 ".\n", world->job, line, world->job);
    } else if (text_equal(line, "!")) {
        pass_second(world);
    } else if (text_equal(line, "!!")) {
        world->link.changed(world->link.context, &lost);
        connect_link(world);
    } else {
        answer(world, "%" PRId64 " %s\n", world->job, line);
    }
}

void fuzz_collector(char *text, size_t length)
{
    (void)length;
    struct host_spec host = {.name = mem_strdup("gpu01"), .discover = true};
    *ARRAY_PUSH(host.services, host.service_count) = service_spec_of(SERVICE_UNIT, "llm");
    *ARRAY_PUSH(host.services, host.service_count) = service_spec_of(SERVICE_CONTAINER, "box");
    *ARRAY_PUSH(host.services, host.service_count) = service_spec_of(SERVICE_LOG, "/srv/x.log");
    host.services[2].process = mem_strdup("sglang");
    struct transport world = {
        .now_ms = START_MS, .fleet = fleet_new(fuzz_profiles()), .codec = event_codec_new()};
    uv_loop_t loop = {.data = &world};
    uv_loop_init(&loop);
    struct collector *collector =
        collector_open(&(struct collector_options){.loop = &loop,
                                                   .transport = &world,
                                                   .profiles = fuzz_profiles(),
                                                   .host = &host,
                                                   .sink = {take_event, &world}});
    connect_link(&world);
    for (char *line; (line = tokens_line(&text));)
        play_line(&world, line);
    fuzz_judge(world.fleet, world.now_ms);
    collector_close(collector);
    uv_run(&loop, UV_RUN_DEFAULT);
    REQUIRE(uv_loop_close(&loop) == 0);
    event_codec_free(world.codec);
    fleet_free(world.fleet);
    host_spec_clear(&host);
}
