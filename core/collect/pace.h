/* How closely a host is watched. It is asked for a tick each second until nothing has changed on it
 * for a while and nobody looks at it. It is then *steady*, and sends fewer ticks on its own clock,
 * and its routine lines with them. */
#ifndef CW_COLLECT_PACE_H
#define CW_COLLECT_PACE_H
#include <stdbool.h>
#include <stdint.h>

enum {
    STEADY_TICK_S = 3,   /* Well within the silence after which a host is called down. */
    STEADY_ROUND_S = 12, /* One request brings the ticks of this long. */
};

struct pace {
    int64_t changed_ms;
    int64_t held_ms;
    bool is_steady;
    bool is_asking; /* A steady host is being sent its request for ticks. */
};

struct pace pace_begin(int64_t now_ms);

void pace_hold(struct pace *pace, int64_t now_ms);        /* It is not steady for a while. */
void pace_note_change(struct pace *pace, int64_t now_ms); /* That, and its polls are frequent. */
void pace_update(struct pace *pace, int64_t now_ms);      /* Sets is_steady. */

/* Whether an update would end is_steady. */
bool pace_is_disturbed(const struct pace *pace, int64_t now_ms);

/* The seconds between two polls. They grow from `least` with the time for which nothing changed. */
int64_t pace_pause(const struct pace *pace, int64_t now_ms, int64_t least, int64_t most);

/* Whether that pause is over. A steady host's polls wait to travel with its request for ticks. */
bool pace_is_due(const struct pace *pace, int64_t now_ms, int64_t waited_s, int64_t least,
                 int64_t most);
#endif
