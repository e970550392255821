/* What the parts of a collector share.
 *
 * Each part has an `advance` function, which runs after every tick and every answer from the host:
 * it looks at how things stand, and starts the jobs that are due. So no part calls back another.
 * Its `connect` function runs when a new shell is there, and every earlier job is gone by then. */
#ifndef CW_COLLECT_WATCHED_HOST_H
#define CW_COLLECT_WATCHED_HOST_H
#include "core/collect/host/host_clock.h"
#include "core/collect/pace.h"
#include "core/collect/parts.h"
#include "core/collect/shell/shell_mux.h"
#include "core/engines/load/profiles.h"
#include "core/event/event.h"

enum { HANG_TICKS = 8 }; /* A job that is silent for so long is reported, and left to run. */

struct watched_host {
    const struct profiles *profiles;
    const struct host_spec *spec;
    size_t index;
    size_t tail_lines;
    bool logs_only; /* As in struct collect_scope. */
    struct event_sink sink;
    struct link *link;           /* For short commands. */
    struct placement *placement; /* Where a scheduler's services go. May be NULL. */

    struct shell_mux mux;
    int64_t tick; /* Seconds, as its ticks count them: none pass while we hear none. */
    struct pace pace;
    struct host_clock clock;
    char boot_id[33]; /* As the journal writes it. */
    int64_t login_uid;
    bool has_suspended;
    bool has_fast_grep;
    bool has_landmarks; /* The shell has been given them. */
    bool are_services_listed;
    int64_t ram_total_mib;

    struct watched_service **services;
    size_t service_count;

    struct vitals_sampler *vitals;
    struct gpu_sampler *gpus;
    struct process_sampler *process_sampler;
    struct parts parts; /* Those that the kinds share among their services. */
    struct discovery *discovery;
};

static inline int64_t host_now(const struct watched_host *host)
{
    return host->mux.now_ms;
}

/* A moment that the host has told of cannot be ahead of us. */
static inline int64_t host_past(const struct watched_host *host, int64_t ms)
{
    return ms > host_now(host) ? host_now(host) : ms;
}

/* Whether lines should be left out so that the newest get through. Not where logs are all that was
 * asked for. */
static inline bool host_thins_logs(const struct watched_host *host)
{
    return !host->logs_only && mux_is_slow(&host->mux);
}

/* Whether a poll that was last made at that tick is due. See pace_is_due. */
static inline bool host_poll_is_due(const struct watched_host *host, int64_t last_tick,
                                    int64_t least, int64_t most)
{
    return pace_is_due(&host->pace, host_now(host), host->tick - last_tick, least, most);
}

/* For how many ticks to pause between two polls. See pace_pause. */
static inline int64_t host_pause(const struct watched_host *host, int64_t least, int64_t most)
{
    return pace_pause(&host->pace, host_now(host), least, most);
}

void host_send(const struct watched_host *host, struct event event); /* Stamps at_ms and id.host. */
bool host_is_busy(const struct watched_host *host);

/* Call it before a job that searches a log for the lines that matter. */
void host_need_landmarks(struct watched_host *host);
#endif
