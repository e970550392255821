/* Slurm's jobs, the model and the judge, against a login host whose answers the input dictates.
 * The input is lines:
 *
 *   >COMMAND   what follows is from the newest job that runs this command
 *   =STATUS    that job ends
 *   !          three seconds pass
 */
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/tokens.h"
#include "core/kinds/manager.h"
#include "core/kinds/services.h"
#include "core/kinds/slurm/job.h"
#include "tests/fuzz/placed_world.h"

static void pass_second(struct placed_world *world, struct watched_host *host)
{
    placed_world_pass(world, 1000);
    int64_t now_ms = host->mux.now_ms = placement_now(world->placement);
    int64_t passed_ms = now_ms - world->opened_ms;
    host_clock_observe(&host->clock, now_ms, now_ms, passed_ms, WORLD_WALL_MS + passed_ms, 1);
    host->tick++;
    host_send(host, (struct event){.kind = EVENT_HOST_SAMPLE});
    mux_tick(&host->mux);
    parts_advance(&host->parts);
}

static void play(struct placed_world *world, struct watched_host *host, char *text)
{
    long job = FUZZ_NO_JOB;
    for (char *line; (line = tokens_line(&text));) {
        struct strbuf frames = {0};
        if (tokens_skip(&line, ">"))
            job = fuzz_find_job(&host->mux.requests, line);
        else if (tokens_skip(&line, "="))
            strbuf_printf(&frames, "%ld=%s\n%ld.\n", job, line, job);
        else if (!text_equal(line, "!"))
            strbuf_printf(&frames, "%ld %s\n", job, line);
        else
            for (int second = 0; second < 3; second++)
                pass_second(world, host);
        mux_feed(&host->mux, strbuf_text(&frames), frames.length);
        parts_advance(&host->parts);
        strbuf_free(&frames);
    }
}

void fuzz_jobs(char *text, size_t length)
{
    (void)length;
    struct placed_world world;
    placed_world_open(&world);
    struct host_spec login = {.name = (char[]){"login"}};
    struct service_spec spec = service_spec_of(SERVICE_JOB, "*");
    struct watched_host host = {.profiles = fuzz_profiles(),
                                .spec = &login,
                                .tail_lines = 500,
                                .sink = world.placement->options.sink,
                                .placement = world.placement};
    host_send(&host, (struct event){.kind = EVENT_HOST, .host = {.name = login.name}});
    host_send(&host, (struct event){.kind = EVENT_LINK, .link = {.state = LINK_UP}});
    job_queue_ask_for(&host, &spec);
    pass_second(&world, &host);
    play(&world, &host, text);
    placed_world_judge(&world);
    mux_reset(&host.mux);
    services_free(&host);
    strbuf_free(&host.mux.requests);
    placed_world_close(&world);
    service_spec_clear(&spec);
}
