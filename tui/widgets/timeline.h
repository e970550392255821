/* The phases of one start along a time axis. */
#ifndef CW_WIDGETS_TIMELINE_H
#define CW_WIDGETS_TIMELINE_H
#include "core/judge/judge.h"
#include "tui/draw/pen.h"

enum { TIMELINE_STAYS_MAX = 64 }; /* The last one takes up whatever follows. */

struct stay {
    enum phase phase;
    int64_t begin_ms, end_ms;
    int64_t work_ms; /* Its work began here, after a wait for its peers; or UNKNOWN. */
    int64_t done_ms; /* Its work was over here, and the rest is waiting; or UNKNOWN. */
};

struct timeline {
    struct stay stays[TIMELINE_STAYS_MAX];
    size_t count;
};

struct axis {
    int64_t from_ms, to_ms;
};

struct timeline timeline_of_run(const struct service_status *status, int64_t now_ms);
struct timeline timeline_of_past(const struct past_start *start, int64_t begin_ms);
void timeline_cut_at_serving(struct timeline *timeline);
/* Its rendezvous could not begin until the last peer had come, at that time. */
void timeline_wait_for_peers(struct timeline *timeline, int64_t all_came_ms);
/* Its own work in a phase, or with PHASE_NONE all its waiting. UNKNOWN if there was none. */
int64_t timeline_time_in(const struct timeline *timeline, enum phase phase);
enum phase timeline_phase_at(const struct timeline *timeline, int64_t at_ms);
unsigned phase_style(enum phase phase);

/* Each takes all the pen's room for the axis. */
void timeline_draw(struct pen pen, const struct timeline *timeline, struct axis axis, bool solid);
void axis_draw(struct pen pen, struct axis axis, int64_t zero_ms);
int axis_column(struct axis axis, int columns, int64_t at_ms);
#endif
