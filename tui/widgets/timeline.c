#include "tui/widgets/timeline.h"

#include <string.h>

#include "core/base/clamp.h"
#include "core/base/format.h"
#include "core/base/mem.h"

enum { SHORTEST_LABEL = 4, SHORTEST_WAIT_MS = 2000 };

static void add_stay(struct timeline *timeline, enum phase phase, int64_t begin_ms, int64_t end_ms,
                     int64_t done_ms)
{
    if (timeline->count == TIMELINE_STAYS_MAX)
        timeline->stays[timeline->count - 1].end_ms = end_ms;
    else if (phase != PHASE_NONE)
        timeline->stays[timeline->count++] =
            (struct stay){phase, begin_ms, end_ms > begin_ms ? end_ms : begin_ms, UNKNOWN, done_ms};
}

struct timeline timeline_of_run(const struct service_status *status, int64_t now_ms)
{
    const struct run *run = status->service->run;
    const struct summary *summary = run->summary;
    struct timeline timeline = {0};
    int64_t last_ms = now_ms;
    if (is_known(run->started_ms) && is_known(status->elapsed_ms))
        last_ms = run->started_ms + status->elapsed_ms;
    if (status->state == STATE_UNKNOWN)
        last_ms = summary->last_line_ms;
    for (size_t i = 0; i < summary->span_count; i++) {
        const struct phase_span *span = &summary->spans[i];
        int64_t end_ms = i + 1 < summary->span_count ? span[1].begin_ms : last_ms;
        bool first = i == 0 && span->phase == PHASE_LAUNCH && is_known(run->started_ms);
        if (is_known(span->begin_ms) && is_known(end_ms))
            add_stay(&timeline, span->phase, first ? run->started_ms : span->begin_ms, end_ms,
                     span->done_ms);
    }
    return timeline;
}

struct timeline timeline_of_past(const struct past_start *start, int64_t begin_ms)
{
    struct timeline timeline = {0};
    for (size_t i = 0; start && i < start->phase_count; i++) {
        const struct past_phase *phase = &start->phases[i];
        if (is_known(phase->begin_ms) && is_known(phase->duration_ms))
            add_stay(&timeline, phase->phase, begin_ms + phase->begin_ms,
                     begin_ms + phase->begin_ms + phase->duration_ms,
                     phase->waited_ms > 0
                         ? begin_ms + phase->begin_ms + phase->duration_ms - phase->waited_ms
                         : UNKNOWN);
    }
    return timeline;
}

void timeline_cut_at_serving(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->count; i++)
        if (timeline->stays[i].phase == PHASE_SERVING)
            timeline->count = i;
}

void timeline_wait_for_peers(struct timeline *timeline, int64_t all_came_ms)
{
    for (struct stay *stay = timeline->stays; stay < timeline->stays + timeline->count; stay++)
        if (stay->phase == PHASE_DIST_INIT && all_came_ms > stay->begin_ms)
            stay->work_ms = clamp(all_came_ms, stay->begin_ms,
                                  is_known(stay->done_ms) ? stay->done_ms : stay->end_ms);
}

int64_t timeline_time_in(const struct timeline *timeline, enum phase phase)
{
    int64_t total = UNKNOWN;
    for (const struct stay *stay = timeline->stays; stay < timeline->stays + timeline->count;
         stay++) {
        int64_t work_ms = span_between(is_known(stay->work_ms) ? stay->work_ms : stay->begin_ms,
                                       is_known(stay->done_ms) ? stay->done_ms : stay->end_ms);
        int64_t ms = phase ? work_ms : stay->end_ms - stay->begin_ms - work_ms;
        if (phase ? stay->phase == phase : ms >= SHORTEST_WAIT_MS)
            total = (is_known(total) ? total : 0) + ms;
    }
    return total;
}

enum phase timeline_phase_at(const struct timeline *timeline, int64_t at_ms)
{
    for (size_t i = timeline->count; i-- > 0;)
        if (at_ms >= timeline->stays[i].begin_ms)
            return at_ms <= timeline->stays[i].end_ms ? timeline->stays[i].phase : PHASE_NONE;
    return PHASE_NONE;
}

/* Each has its own colour, and none of the common ones has an error's. */
unsigned phase_style(enum phase phase)
{
    static const unsigned styles[PHASE_COUNT] = {
        [PHASE_NONE] = STYLE_GAUGE,
        [PHASE_IMAGE_PULL] = STYLE_MUTED,
        [PHASE_INIT] = STYLE_MUTED,
        [PHASE_LAUNCH] = STYLE_MUTED,
        [PHASE_DOWNLOAD] = STYLE_SERIES + 6,
        [PHASE_DIST_INIT] = STYLE_SERIES + 1,
        [PHASE_WEIGHTS] = STYLE_SERIES,
        [PHASE_DRAFT] = STYLE_SERIES + 5,
        [PHASE_KV_CACHE] = STYLE_SERIES + 2,
        [PHASE_COMPILE] = STYLE_SERIES + 3,
        [PHASE_GRAPH_CAPTURE] = STYLE_SERIES + 7,
        [PHASE_WARMUP] = STYLE_SERIES + 4,
        [PHASE_SERVING] = STYLE_GOOD,
    };
    return styles[phase];
}

int axis_column(struct axis axis, int columns, int64_t at_ms)
{
    double share = (double)(at_ms - axis.from_ms) / fmax(1, (double)(axis.to_ms - axis.from_ms));
    return (int)lround(fmin(fmax(share, 0), 1) * columns);
}

/* Takes the end of a bar, from a column on, if that is long enough to mean something. */
static void draw_wait(struct pen *bar, int from)
{
    struct pen wait = {bar->canvas, int_max(from, bar->x + 1), bar->y, bar->right};
    if (pen_room(&wait) < SHORTEST_LABEL)
        return;
    bar->right = wait.x;
    if (pen_room(&wait) > columns_of(" done, waits "))
        pen_text(&wait, STYLE_MUTED, " done, waits ");
    pen_repeat(&wait, STYLE_MUTED, "·", pen_room(&wait));
}

void timeline_draw(struct pen pen, const struct timeline *timeline, struct axis axis, bool solid)
{
    int columns = pen_room(&pen);
    for (size_t i = 0; i < timeline->count; i++) {
        const struct stay *stay = &timeline->stays[i];
        struct pen bar = {pen.canvas, pen.x + axis_column(axis, columns, stay->begin_ms), pen.y,
                          pen.x + axis_column(axis, columns, stay->end_ms)};
        const char *name = phase_names[stay->phase];
        unsigned style = phase_style(stay->phase);
        unsigned label_style = style | (solid ? STYLE_INVERSE : 0);
        if (is_known(stay->work_ms)) {
            struct pen wait =
                pen_split(&bar, pen.x + axis_column(axis, columns, stay->work_ms) - bar.x);
            if (pen_room(&wait) > columns_of(" waits "))
                pen_text(&wait, STYLE_MUTED, " waits ");
            pen_repeat(&wait, STYLE_MUTED, "·", pen_room(&wait));
        }
        if (is_known(stay->done_ms))
            draw_wait(&bar, pen.x + axis_column(axis, columns, stay->done_ms));
        if (pen_room(&bar) > 1)
            pen_text(&bar, label_style, "▏");
        if (pen_room(&bar) >= SHORTEST_LABEL)
            pen_bytes(&bar, label_style, name, strlen(name));
        pen_repeat(&bar, style, solid ? "█" : "─", pen_room(&bar));
    }
}

void axis_draw(struct pen pen, struct axis axis, int64_t zero_ms)
{
    enum { TICK_COLUMNS = 9 };
    static const int steps_s[] = {1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600};
    int columns = pen_room(&pen);
    int64_t least_ms = (axis.to_ms - axis.from_ms) * TICK_COLUMNS / int_max(columns, 1);
    int64_t step_ms = 0;
    for (size_t i = 0; step_ms <= least_ms || !step_ms; i++)
        step_ms = i < COUNT_OF(steps_s) ? steps_s[i] * 1000 : step_ms * 2;
    int64_t skipped = (span_between(zero_ms, axis.from_ms) + step_ms - 1) / step_ms;
    for (int64_t at_ms = zero_ms + skipped * step_ms; at_ms < axis.to_ms; at_ms += step_ms) {
        struct pen tick = pen;
        pen_skip(&tick, axis_column(axis, columns, at_ms));
        pen_item(&tick, STYLE_MUTED, "▏%s", format_stopwatch(at_ms - zero_ms).text);
    }
}
