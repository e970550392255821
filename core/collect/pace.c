#include "core/collect/pace.h"

#include "core/base/clamp.h"

enum { HOLD_MS = 6000 };

struct pace pace_begin(int64_t now_ms)
{
    return (struct pace){.changed_ms = now_ms, .held_ms = now_ms};
}

void pace_hold(struct pace *pace, int64_t now_ms)
{
    pace->held_ms = now_ms;
}

void pace_note_change(struct pace *pace, int64_t now_ms)
{
    pace->changed_ms = pace->held_ms = now_ms;
}

void pace_update(struct pace *pace, int64_t now_ms)
{
    pace->is_steady = now_ms - pace->held_ms >= HOLD_MS;
}

bool pace_is_disturbed(const struct pace *pace, int64_t now_ms)
{
    return pace->is_steady && now_ms - pace->held_ms < HOLD_MS;
}

int64_t pace_pause(const struct pace *pace, int64_t now_ms, int64_t least, int64_t most)
{
    int64_t calm_s = (now_ms - pace->changed_ms) / 1000;
    return clamp(calm_s / 2, least, most > least ? most : least);
}

bool pace_is_due(const struct pace *pace, int64_t now_ms, int64_t waited_s, int64_t least,
                 int64_t most)
{
    if (pace->is_steady && !pace->is_asking)
        return false;
    /* The tick that this request will bring is not counted yet. */
    return waited_s + (pace->is_steady ? STEADY_TICK_S : 0) >=
           pace_pause(pace, now_ms, least, most);
}
