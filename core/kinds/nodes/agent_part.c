/* Tells an agent's collector where the member's processes are. */
#include <stdlib.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"
#include "core/kinds/nodes/agent.h"

enum { BUSY_TICKS = 5, STEADY_TICKS = 30 };

struct agent_part {
    struct watched_service *service;
    const char *command;
    char *argument;
    struct shell_job job;
    int64_t due_tick;
};

static void take_roots(void *context, char *output, int status)
{
    (void)status;
    struct agent_part *part = context;
    char *pids = tokens_until(&output, '\n');
    bool is_found = *pids && !pids[strspn(pids, "0123456789,")];
    service_set_scope(part->service, SCOPE_OWN, is_found ? "roots" : NULL,
                      is_found ? mem_strdup(pids) : NULL);
    part->service->hidden_processes =
        is_found ? NULL : "none of its processes was found on its node";
    struct unit_state state = unit_state_blank(UNIT_ACTIVE);
    state.run_id = "attached";
    service_report(part->service, &state);
}

static void advance(void *state)
{
    static const struct job_handlers handlers = {.done = take_roots};
    struct agent_part *part = state;
    struct watched_host *host = part->service->host;
    if (job_runs(&part->job) || host->tick < part->due_tick)
        return;
    part->due_tick = host->tick + (part->service->is_busy ? BUSY_TICKS : STEADY_TICKS);
    remote_word(mux_job(&host->mux, &part->job, &handlers, part, part->command), part->argument);
}

static void free_part(void *state)
{
    struct agent_part *part = state;
    mux_stop(&part->service->host->mux, &part->job);
    free(part->argument);
    free(part);
}

void agent_part_add(struct watched_service *service, const char *command, const char *argument)
{
    static const struct part_ops ops = {.free = free_part, .advance = advance};
    struct agent_part *part = mem_alloc(1, sizeof *part);
    *part = (struct agent_part){
        .service = service, .command = command, .argument = mem_strdup(argument)};
    parts_add(&service->parts, &ops, part);
}
