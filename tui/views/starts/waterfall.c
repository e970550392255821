/* The phases of a service, or of all its group, on one time axis and beside an earlier start. */
#include "core/base/mem.h"
#include "core/base/text.h"
#include "tui/views/detail.h"
#include "tui/views/document.h"
#include "tui/views/starts/start_list.h"
#include "tui/widgets/status.h"
#include "tui/widgets/timeline.h"

enum { TOTAL_COLUMNS = 7, PHASE_COLUMNS = 15, TIME_COLUMNS = 10 };

enum { SAME_START_MS = 600000 }; /* The members of a group start within this time of each other. */

struct waterfall {
    struct document document;
    struct start_list list;
    /* The rest is good for one frame. */
    const struct service_status *subject;
    const struct past_start *earlier;
    int64_t all_came_ms; /* When the last member reached the rendezvous, or else now. */
    int64_t now_ms;
};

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

/* The earlier start is laid from where this one began. */
static struct starts starts_of(const struct waterfall *waterfall,
                               const struct service_status *status)
{
    int64_t now_ms = waterfall->now_ms;
    struct starts starts = {.current = timeline_of_run(status, now_ms)};
    int64_t begin_ms = status->service->run->started_ms;
    const struct past_start *earlier = status == waterfall->subject ? waterfall->earlier : NULL;
    for (size_t i = 0; !earlier && waterfall->earlier && i < status->service->past_start_count;
         i++) {
        const struct past_start *start =
            &status->service->past_starts[status->service->past_start_count - 1 - i];
        if (llabs(start->started_wall_ms - waterfall->earlier->started_wall_ms) < SAME_START_MS &&
            !text_equal(start->run_id, status->service->run->id))
            earlier = start;
    }
    if (status != waterfall->subject && !waterfall->document.view.subject_start_ms)
        earlier = status->previous_start;
    timeline_cut_at_serving(&starts.current);
    timeline_wait_for_peers(&starts.current, waterfall->all_came_ms);
    if (!is_known(begin_ms))
        begin_ms = starts.current.count ? begin_of(&starts.current) : now_ms;
    starts.previous = timeline_of_past(earlier, begin_ms);
    timeline_cut_at_serving(&starts.previous);
    return starts;
}

static int64_t when_all_came(const struct group *group, int64_t now_ms)
{
    int64_t last_ms = UNKNOWN;
    for (size_t m = 0; group->member_count > 1 && m < group->member_count; m++) {
        const struct summary *summary = group->members[m]->service->run->summary;
        int64_t came_ms =
            status_has_track(group->members[m]) || group->members[m]->state == STATE_STOPPED
                ? now_ms
                : UNKNOWN;
        for (size_t i = summary->span_count; group->members[m]->state != STATE_STOPPED && i-- > 0;)
            came_ms =
                summary->spans[i].phase >= PHASE_DIST_INIT ? summary->spans[i].begin_ms : came_ms;
        last_ms = came_ms > last_ms ? came_ms : last_ms;
    }
    return last_ms;
}

static void widen(struct axis *axis, int64_t at_ms)
{
    if (is_known(at_ms) && at_ms < axis->from_ms)
        axis->from_ms = at_ms;
    if (at_ms > axis->to_ms)
        axis->to_ms = at_ms;
}

static struct axis axis_of(const struct waterfall *waterfall, const struct group *group)
{
    int64_t now_ms = waterfall->now_ms;
    struct axis axis = {INT64_MAX, UNKNOWN};
    for (size_t i = 0; i < group->member_count; i++) {
        struct starts starts = starts_of(waterfall, group->members[i]);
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
                         int name_columns, const struct waterfall *waterfall)
{
    int64_t now_ms = waterfall->now_ms;
    struct starts starts = starts_of(waterfall, status);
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
    pen_text(&pen, STYLE_MUTED, "  earlier");
    timeline_draw(track, &starts.previous, axis, false);
}

static void write_chart(struct page *page, const struct group *group,
                        const struct waterfall *waterfall)
{
    struct axis axis = axis_of(waterfall, group);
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
        write_member(page, member, axis, name_columns, waterfall);
    }
}

static void write_times(struct page *page, const struct service_status *status,
                        const struct waterfall *waterfall)
{
    struct starts starts = starts_of(waterfall, status);
    if (*page->filter || (!starts.current.count && !starts.previous.count))
        return;
    page_section(page, status->service->host->name);
    struct pen pen = page_line(page);
    pen_cell(&pen, PHASE_COLUMNS, STYLE_MUTED, "");
    pen_cell_right(&pen, TIME_COLUMNS, STYLE_MUTED, "this start");
    pen_cell_right(&pen, TIME_COLUMNS, STYLE_MUTED, starts.previous.count ? "earlier" : "");
    if (starts.previous.count)
        pen_printf(&pen, STYLE_MUTED, "(%s, began %.16s)", past_start_outcome(waterfall->earlier),
                   format_local(waterfall->earlier->started_wall_ms).text);
    for (enum phase row = PHASE_LAUNCH; row <= PHASE_SERVING; row++) {
        enum phase phase =
            row == PHASE_SERVING ? PHASE_NONE : row; /* The last row is the waiting. */
        int64_t now = timeline_time_in(&starts.current, phase);
        int64_t then = timeline_time_in(&starts.previous, phase);
        if (!is_known(now) && !is_known(then))
            continue;
        pen = page_line(page);
        pen_text(&pen, phase ? phase_style(phase) : STYLE_MUTED, phase ? "█ " : "· ");
        pen_cell(&pen, PHASE_COLUMNS - 2, STYLE_TEXT, phase ? phase_names[phase] : "waiting");
        pen_cell_right(&pen, TIME_COLUMNS, STYLE_TEXT,
                       is_known(now) ? format_stopwatch(now).text : "");
        pen_cell_right(&pen, TIME_COLUMNS, STYLE_MUTED,
                       is_known(then) ? format_stopwatch(then).text : "");
        if (phase && phase == status->phase)
            pen_text(&pen, STYLE_WARNING, status->pace);
    }
    if (is_known(status->eta_ms)) {
        pen = page_line(page);
        pen_text(&pen, STYLE_BORDER, "░ ");
        pen_cell(&pen, PHASE_COLUMNS - 2, STYLE_TEXT, "left, about");
        pen_cell_right(&pen, TIME_COLUMNS, STYLE_TEXT, format_stopwatch(status->eta_ms).text);
    }
}

/* The last good one, until the user chooses another. */
static const struct past_start *chosen_start(const struct waterfall *waterfall,
                                             const struct service_status *status)
{
    int64_t began_ms = waterfall->document.view.subject_start_ms;
    if (!began_ms && status->previous_start)
        began_ms = status->previous_start->started_wall_ms;
    return start_list_find(&waterfall->list, began_ms);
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
    const struct group *group = status->group ? status->group : &alone;
    struct waterfall *waterfall = (struct waterfall *)document;
    start_list_update(&waterfall->list, document->view.ui, status->service);
    waterfall->subject = status;
    waterfall->earlier = chosen_start(waterfall, status);
    waterfall->now_ms = frame->judgement->now_ms;
    waterfall->all_came_ms = when_all_came(group, waterfall->now_ms);
    write_chart(page, group, waterfall);
    write_times(page, status, waterfall);
    detail_write_slowdowns(page, status);
    page_section(page, "Changed since the last good start");
    for (size_t i = 0; i < status->change_count; i++)
        page_text(page, "", STYLE_TEXT, status->changes[i]);
}

static bool act(struct document *document, const struct frame *frame, enum key_action action)
{
    struct waterfall *waterfall = (struct waterfall *)document;
    const struct history *history = &waterfall->list.history;
    const struct service_status *status =
        judgement_service(frame->judgement, document->view.subject);
    if (keys_binding(action)->scope != KEYS_STARTS)
        return false;
    if (action == DO_MARK_START || !status || !history->count)
        return true;
    const struct past_start *chosen = chosen_start(waterfall, status);
    int index = chosen ? (int)(chosen - history->starts) : (int)history->count;
    index = int_clamp(index + (action == DO_OLDER_START ? -1 : 1), 0, (int)history->count - 1);
    document->view.subject_start_ms = history->starts[index].started_wall_ms;
    return true;
}

static void release(struct document *document)
{
    start_list_clear(&((struct waterfall *)document)->list);
}

struct view *waterfall_view_open(void)
{
    static const enum key_action hints[] = {DO_BACK,     DO_OLDER_START, DO_NEWER_START, DO_HISTORY,
                                            DO_LOG,      DO_SEARCH,      DO_RESTART,     DO_DETAIL,
                                            DO_EVIDENCE, DO_NOTHING};
    struct waterfall *waterfall = mem_alloc(1, sizeof *waterfall);
    waterfall->document.act = act;
    waterfall->document.release = release;
    document_begin(&waterfall->document, "Waterfall", true, write_waterfall);
    waterfall->document.ops.scopes |= KEYS_IN(KEYS_STARTS);
    waterfall->document.ops.hints = hints;
    return &waterfall->document.view;
}
