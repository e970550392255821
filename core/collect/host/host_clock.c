#include "core/collect/host/host_clock.h"

#include "core/base/clamp.h"
#include "core/base/unknown.h"

enum { TICK_MS = 10, READING_GAP_MS = 200 };

/* Each reading bounds the truth. The estimate moves only when it falls outside those bounds, so it
 * closes in, stays still, and follows a step or a suspend at once. */
void host_clock_observe(struct host_clock *clock, int64_t sent_ms, int64_t now_ms,
                        int64_t uptime_ms, int64_t wall_ms, int64_t wall_step_ms)
{
    int64_t earliest = sent_ms - uptime_ms - TICK_MS;
    int64_t latest = now_ms - uptime_ms;
    if (!clock->is_set || clock->boot_ms < earliest - 1000 || clock->boot_ms > latest + 1000)
        clock->boot_ms = earliest + (latest - earliest) / 2;
    clock->boot_ms = clamp(clock->boot_ms, earliest, latest);
    if (is_known(wall_ms)) {
        int64_t low = wall_ms - uptime_ms - TICK_MS;
        if (!clock->is_set || clock->boot_wall_ms < low ||
            clock->boot_wall_ms > low + wall_step_ms + READING_GAP_MS)
            clock->boot_wall_ms = low;
    }
    clock->uptime_ms = uptime_ms;
    clock->is_set = true;
}

int64_t host_clock_from_ticks(const struct host_clock *clock, int64_t ticks)
{
    return ticks >= 0 && ticks < INT64_MAX / 100 ? clock->boot_ms + ticks * TICK_MS : UNKNOWN;
}

int64_t host_clock_from_monotonic(const struct host_clock *clock, int64_t microseconds)
{
    return microseconds > 0 ? clock->boot_ms + clock->slept_ms + microseconds / 1000 : UNKNOWN;
}

int64_t host_clock_from_wall(const struct host_clock *clock, int64_t wall_ms)
{
    return is_known(wall_ms) ? wall_ms - clock->boot_wall_ms + clock->boot_ms : UNKNOWN;
}

int64_t host_clock_to_wall(const struct host_clock *clock, int64_t local_ms)
{
    return is_known(local_ms) ? local_ms - clock->boot_ms + clock->boot_wall_ms : UNKNOWN;
}
