/* The phases of a service, or of all its group, on one time axis and beside the previous start. */
#include "core/base/mem.h"
#include "tui/views/document.h"
#include "tui/widgets/status.h"
#include "tui/widgets/timeline.h"

enum { TOTAL_COLUMNS = 7, PHASE_COLUMNS = 15, TIME_COLUMNS = 10 };

struct starts {
    struct timeline current, previous;
};

static int64_t end_of(const struct timeline *timeline)
{
    return timeline->count ? timeline->stays[timeline->count - 1].end_ms : UNKNOWN;
}

static int64_t begin_of(const struct timeline *timeline)
{
    return timeline->count ? timeline->stays[0].begin_ms : UNKNOWN;
}

/* The previous start is laid from where this one began. */
static struct starts starts_of(const struct service_status *status, int64_t now_ms)
{
    struct starts starts = {.current = timeline_of_run(status, now_ms)};
    int64_t begin_ms = status->service->run->started_ms;
    timeline_cut_at_serving(&starts.current);
    if (!is_known(begin_ms))
        begin_ms = starts.current.count ? begin_of(&starts.current) : now_ms;
    starts.previous = timeline_of_past(status->previous_start, begin_ms);
    timeline_cut_at_serving(&starts.previous);
    return starts;
}

static void widen(struct axis *axis, int64_t at_ms)
{
    if (is_known(at_ms) && at_ms < axis->from_ms)
        axis->from_ms = at_ms;
    if (at_ms > axis->to_ms)
        axis->to_ms = at_ms;
}

static struct axis axis_of(const struct group *group, int64_t now_ms)
{
    struct axis axis = {INT64_MAX, UNKNOWN};
    for (size_t i = 0; i < group->member_count; i++) {
        struct starts starts = starts_of(group->members[i], now_ms);
        widen(&axis, begin_of(&starts.current));
        widen(&axis, end_of(&starts.current));
        widen(&axis, begin_of(&starts.previous));
        widen(&axis, end_of(&starts.previous));
        if (is_known(group->members[i]->eta_ms))
            widen(&axis, now_ms + group->members[i]->eta_ms);
    }
    return axis;
}

static struct pen track_of(struct pen pen, int name_columns, const struct timeline *timeline)
{
    pen_skip(&pen, name_columns);
    if (timeline && timeline->count)
        pen_right(&pen, STYLE_MUTED, " %*s", TOTAL_COLUMNS - 1,
                  format_stopwatch(end_of(timeline) - begin_of(timeline)).text);
    else
        pen.right -= TOTAL_COLUMNS;
    return pen;
}

static void write_member(struct page *page, const struct service_status *status, struct axis axis,
                         int name_columns, int64_t now_ms)
{
    struct starts starts = starts_of(status, now_ms);
    struct pen pen = page_line(page);
    struct pen track = track_of(pen, name_columns, &starts.current);
    pen.right = track.x - 1;
    pen_printf(&pen, state_style(status->state), "%s ", state_glyph(status->state));
    pen_text(&pen, STYLE_TITLE, status->service->host->name);
    if (is_known(status->eta_ms)) {
        struct pen rest = track;
        int now = axis_column(axis, pen_room(&track), now_ms);
        pen_skip(&rest, now);
        pen_repeat(&rest, STYLE_BORDER, "░",
                   axis_column(axis, pen_room(&track), now_ms + status->eta_ms) - now);
    }
    timeline_draw(track, &starts.current, axis, true);
    if (!starts.current.count)
        pen_text(&track, STYLE_MUTED, status->reason);
    if (!starts.previous.count)
        return;
    pen = page_line(page);
    track = track_of(pen, name_columns, &starts.previous);
    pen.right = track.x - 1;
    pen_text(&pen, STYLE_MUTED, "  previous");
    timeline_draw(track, &starts.previous, axis, false);
}

static void write_chart(struct page *page, const struct group *group, int64_t now_ms)
{
    struct axis axis = axis_of(group, now_ms);
    if (!is_known(axis.to_ms)) {
        page_text(page, "", STYLE_MUTED, "No phase of this run has been seen with its time.");
        return;
    }
    int name_columns = columns_of("previous");
    for (size_t i = 0; i < group->member_count; i++)
        name_columns = int_max(name_columns, columns_of(group->members[i]->service->host->name));
    name_columns = int_min(name_columns + 3, page->area.width / 3);
    axis_draw(track_of(page_line(page), name_columns, NULL), axis, axis.from_ms);
    for (size_t i = 0; i < group->member_count; i++) {
        const struct service_status *member = group->members[i];
        if (!page_wants(page, member->service->host->name, state_names[member->state]))
            continue;
        if (i > 0 && group->member_count * 3 + 16 <= (size_t)page->area.height)
            page_gap(page);
        write_member(page, member, axis, name_columns, now_ms);
    }
}

static void write_times(struct page *page, const struct service_status *status, int64_t now_ms)
{
    struct starts starts = starts_of(status, now_ms);
    if (*page->filter || (!starts.current.count && !starts.previous.count))
        return;
    page_section(page, status->service->host->name);
    struct pen pen = page_line(page);
    pen_cell(&pen, PHASE_COLUMNS, STYLE_MUTED, "");
    pen_cell_right(&pen, TIME_COLUMNS, STYLE_MUTED, "this start");
    pen_cell_right(&pen, TIME_COLUMNS, STYLE_MUTED, starts.previous.count ? "previous" : "");
    for (enum phase phase = PHASE_LAUNCH; phase < PHASE_SERVING; phase++) {
        int64_t now = timeline_time_in(&starts.current, phase);
        int64_t then = timeline_time_in(&starts.previous, phase);
        if (!is_known(now) && !is_known(then))
            continue;
        pen = page_line(page);
        pen_text(&pen, phase_style(phase), "█ ");
        pen_cell(&pen, PHASE_COLUMNS - 2, STYLE_TEXT, phase_names[phase]);
        pen_cell_right(&pen, TIME_COLUMNS, STYLE_TEXT,
                       is_known(now) ? format_stopwatch(now).text : "");
        pen_cell_right(&pen, TIME_COLUMNS, STYLE_MUTED,
                       is_known(then) ? format_stopwatch(then).text : "");
        if (phase == status->phase)
            pen_text(&pen, STYLE_WARNING, status->pace);
    }
    if (is_known(status->eta_ms)) {
        pen = page_line(page);
        pen_text(&pen, STYLE_BORDER, "░ ");
        pen_cell(&pen, PHASE_COLUMNS - 2, STYLE_TEXT, "left, about");
        pen_cell_right(&pen, TIME_COLUMNS, STYLE_TEXT, format_stopwatch(status->eta_ms).text);
    }
}

static void write_waterfall(struct document *document, const struct frame *frame, struct page *page)
{
    const struct service_status *status =
        judgement_service(frame->judgement, document->view.subject);
    if (!status) {
        page_text(page, "", STYLE_MUTED, "No service is selected.");
        return;
    }
    struct group alone = {.members = &status, .member_count = 1};
    write_chart(page, status->group ? status->group : &alone, frame->judgement->now_ms);
    write_times(page, status, frame->judgement->now_ms);
    page_section(page, "Changed since the last good start");
    for (size_t i = 0; i < status->change_count; i++)
        page_text(page, "", STYLE_TEXT, status->changes[i]);
}

struct view *waterfall_view_open(void)
{
    return document_begin(mem_alloc(1, sizeof(struct document)), "Waterfall", true,
                          write_waterfall);
}
