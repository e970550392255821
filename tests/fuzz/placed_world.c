#include "tests/fuzz/placed_world.h"

#include <string.h>

#include "core/store/event_codec.h"

enum { START_MS = 1000000 };

static void take_event(void *context, const struct event *event)
{
    struct placed_world *world = context;
    struct strbuf line = {0};
    event_codec_write(world->codec, event, &line);
    fuzz_require_clean(line.data);
    REQUIRE(!strstr(strbuf_text(&line), "\\u001b") || strstr(line.data, "\\\\u001b"));
    strbuf_free(&line);
    fleet_apply(world->fleet, event);
}

static size_t next_host_id(void *context)
{
    return ((struct placed_world *)context)->fleet->next_host_id;
}

static void warn(void *context, const char *text)
{
    (void)context;
    fuzz_require_clean(text);
}

void placed_world_open(struct placed_world *world)
{
    *world = (struct placed_world){.fleet = fleet_new(fuzz_profiles()), .codec = event_codec_new()};
    uv_loop_init(&world->loop);
    world->loop.time = START_MS;
    world->placement = placement_new(&(struct placement_options){.loop = &world->loop,
                                                                 .profiles = fuzz_profiles(),
                                                                 .scope.logs_only = true,
                                                                 .sink = {take_event, world},
                                                                 .next_host_id = next_host_id,
                                                                 .warn = warn,
                                                                 .context = world});
    world->opened_ms = placement_now(world->placement);
}

void placed_world_pass(struct placed_world *world, int64_t ms)
{
    world->loop.time += (uint64_t)ms;
}

void placed_world_judge(struct placed_world *world)
{
    fuzz_judge(world->fleet, placement_now(world->placement));
    placement_silence(world->placement);
}

void placed_world_close(struct placed_world *world)
{
    placement_free(world->placement);
    uv_run(&world->loop, UV_RUN_DEFAULT);
    REQUIRE(uv_loop_close(&world->loop) == 0);
    event_codec_free(world->codec);
    fleet_free(world->fleet);
}
