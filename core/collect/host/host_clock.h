/* Maps a host's clocks onto the local timeline. Its uptime is the anchor, so a step of its wall
 * clock moves nothing. */
#ifndef CW_COLLECT_HOST_HOST_CLOCK_H
#define CW_COLLECT_HOST_HOST_CLOCK_H
#include <stdbool.h>
#include <stdint.h>

/* Start it as {0}, and again after a reboot. */
struct host_clock {
    bool is_set;
    int64_t uptime_ms;    /* At the last reading. */
    int64_t boot_ms;      /* When the host booted, on the local timeline. */
    int64_t boot_wall_ms; /* The same moment by its wall clock. */
    int64_t slept_ms;     /* Time in suspend, which the journal's monotonic clock leaves out. */
};

/* The host read its uptime between sent_ms and now_ms, and just before that its wall clock, unless
 * wall_ms is UNKNOWN. wall_step_ms is how coarse that is. */
void host_clock_observe(struct host_clock *clock, int64_t sent_ms, int64_t now_ms,
                        int64_t uptime_ms, int64_t wall_ms, int64_t wall_step_ms);

/* UNKNOWN gives UNKNOWN. */
int64_t host_clock_from_ticks(const struct host_clock *clock, int64_t ticks); /* As in /proc. */
int64_t host_clock_from_monotonic(const struct host_clock *clock, int64_t microseconds);
int64_t host_clock_from_wall(const struct host_clock *clock, int64_t wall_ms);
int64_t host_clock_to_wall(const struct host_clock *clock, int64_t local_ms);
#endif
