/* A service's starts, the newest first; or, while two are marked, how those differ. */
#include "core/base/mem.h"
#include "core/report/start_diff.h"
#include "tui/views/document.h"
#include "tui/views/starts/start_list.h"
#include "tui/widgets/status.h"
#include "tui/widgets/timeline.h"

enum { BAR_MAX_COLUMNS = 40, KEY_MAX_COLUMNS = 32, TIME_COLUMNS = 10, MONTH_AT = 5 };

struct history_view {
    struct document document;
    struct start_list list;
    int64_t marks[2]; /* When the marked starts began; 0 for none. */
};

static enum state state_of(const struct past_start *start)
{
    return start->ready ? STATE_READY : start->stopped ? STATE_STOPPED : STATE_FAILED;
}

static void write_start(struct history_view *view, struct page *page, size_t index,
                        int64_t longest_ms)
{
    const struct history *history = &view->list.history;
    const struct past_start *start = &history->starts[index];
    bool is_marked = view->marks[0] == start->started_wall_ms;
    struct strbuf text = {0};
    /* Comparing two starts is slow, so that is done only for the rows in sight. */
    if (*page->filter ||
        (page->lines >= page->scroll - 1 && page->lines <= page->scroll + page->area.height) ||
        view->document.item_count == view->document.cursor)
        start_describe(index ? start - 1 : NULL, start, &text);
    struct pen pen;
    if (page_wants(page, past_start_outcome(start), text.data)) {
        bool is_selected = document_item(&view->document, page, &pen);
        struct timeline timeline = timeline_of_past(start, 0);
        pen_text(&pen, STYLE_WARNING, is_marked ? "◆" : " ");
        pen_printf(&pen, STYLE_MUTED, "~%-3zu ", history->count - 1 - index);
        pen_printf(&pen, is_selected ? STYLE_TEXT | STYLE_SELECTED : STYLE_TEXT, "%.11s",
                   format_local(start->started_wall_ms).text + MONTH_AT);
        pen_printf(&pen, state_style(state_of(start)), " %s %-7s", state_glyph(state_of(start)),
                   past_start_outcome(start));
        pen_printf(&pen, STYLE_TEXT, " %5s ", format_stopwatch(start->duration_ms).text);
        timeline_draw(pen_split(&pen, int_min(BAR_MAX_COLUMNS, pen_room(&pen) / 3)), &timeline,
                      (struct axis){0, longest_ms}, true);
        pen_printf(&pen, STYLE_TEXT, " %6s ",
                   start->tokens_per_s ? format_count(start->tokens_per_s).text : "-");
        if (is_selected) {
            page_wrap(page, pen, start->cause ? STYLE_BAD : STYLE_ACCENT, text.data);
            view->document.view.subject_start_ms = start->started_wall_ms;
        } else {
            pen_text(&pen, start->cause ? STYLE_BAD : STYLE_ACCENT, text.data);
        }
    }
    strbuf_free(&text);
}

static void write_list(struct history_view *view, struct page *page)
{
    const struct history *history = &view->list.history;
    int64_t longest_ms = 1;
    for (size_t i = 0; i < history->count; i++)
        longest_ms = history->starts[i].duration_ms > longest_ms ? history->starts[i].duration_ms
                                                                 : longest_ms;
    struct pen pen = page_line(page);
    pen_text(&pen, STYLE_MUTED | STYLE_BOLD, "   BACK BEGAN       OUTCOME    TIME ");
    struct pen phases = pen_split(&pen, int_min(BAR_MAX_COLUMNS, pen_room(&pen) / 3));
    pen_text(&phases, STYLE_MUTED | STYLE_BOLD, "PHASES");
    pen_text(&pen, STYLE_MUTED | STYLE_BOLD, "  TOK/S CAUSE AND CHANGES");
    for (size_t i = history->count; i-- > 0;)
        write_start(view, page, i, longest_ms);
}

static void write_times(struct page *page, enum phase phase, int64_t a_ms, int64_t b_ms)
{
    if (!is_known(a_ms) && !is_known(b_ms))
        return;
    struct pen pen = page_line(page);
    pen_text(&pen, phase_style(phase), phase ? "█ " : "  ");
    pen_cell(&pen, KEY_MAX_COLUMNS / 2, STYLE_TEXT, phase ? phase_names[phase] : "in all");
    pen_cell_right(&pen, TIME_COLUMNS, STYLE_TEXT,
                   is_known(a_ms) ? format_stopwatch(a_ms).text : "");
    pen_cell_right(&pen, TIME_COLUMNS, STYLE_TEXT,
                   is_known(b_ms) ? format_stopwatch(b_ms).text : "");
    if (is_known(a_ms) && is_known(b_ms) && llabs(b_ms - a_ms) >= 1000)
        pen_printf(&pen, b_ms > a_ms ? STYLE_WARNING : STYLE_GOOD, "%c%s", b_ms > a_ms ? '+' : '-',
                   format_stopwatch(llabs(b_ms - a_ms)).text);
}

static void write_diff(struct page *page, const struct past_start *a, const struct past_start *b)
{
    const struct past_start *both[] = {a, b};
    struct start_diff diff = start_diff(a, b);
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        struct pen pen = page_line(page);
        struct timeline timeline = timeline_of_past(both[i], 0);
        pen_item(&pen, STYLE_TITLE, "%c  %.16s", "AB"[i],
                 format_local(both[i]->started_wall_ms).text);
        pen_item(&pen, state_style(state_of(both[i])), "%-7s", past_start_outcome(both[i]));
        pen_item(&pen, STYLE_TEXT, "%6s tok/s",
                 both[i]->tokens_per_s ? format_count(both[i]->tokens_per_s).text : "-");
        timeline_draw(
            pen, &timeline,
            (struct axis){0, a->duration_ms > b->duration_ms ? a->duration_ms : b->duration_ms},
            true);
    }
    page_section(page, "Settings: A -> B");
    page_text(page, "", STYLE_MUTED, diff.count ? NULL : "None differs.");
    for (size_t i = 0; i < diff.count; i++) {
        char *values = mem_printf("%s -> %s", diff.items[i].a ? diff.items[i].a : "unset",
                                  diff.items[i].b ? diff.items[i].b : "unset");
        page_pair(page, diff.items[i].key, int_min(KEY_MAX_COLUMNS, page->area.width / 3),
                  STYLE_TEXT, values);
        free(values);
    }
    page_section(page, "Time: A and B");
    for (enum phase phase = PHASE_NONE + 1; phase < PHASE_SERVING; phase++)
        write_times(page, phase, past_start_time_in(a, phase), past_start_time_in(b, phase));
    write_times(page, PHASE_NONE, a->duration_ms, b->duration_ms);
    free(diff.items);
}

static void write_history(struct document *document, const struct frame *frame, struct page *page)
{
    struct history_view *view = (struct history_view *)document;
    const struct service *service = fleet_service(frame->judgement->fleet, document->view.subject);
    if (service)
        start_list_update(&view->list, document->view.ui, service);
    const struct past_start *a = start_list_find(&view->list, view->marks[0]);
    const struct past_start *b = start_list_find(&view->list, view->marks[1]);
    if (a && b)
        write_diff(page, a < b ? a : b, a < b ? b : a);
    else if (view->list.history.count)
        write_list(view, page);
    else
        page_text(
            page, "", STYLE_MUTED,
            view->list.load
                ? "Reading the history..."
                : "No start is known yet. One is stored when it becomes ready, fails or stops.");
}

static bool act(struct document *document, const struct frame *frame, enum key_action action)
{
    struct history_view *view = (struct history_view *)document;
    int64_t selected_ms = document->view.subject_start_ms;
    if (action == DO_OLDER_START || action == DO_NEWER_START)
        return document->ops.act(&document->view, frame,
                                 action == DO_OLDER_START ? DO_DOWN : DO_UP);
    if ((action == DO_BACK && view->marks[0]) ||
        (action == DO_MARK_START && (view->marks[1] || view->marks[0] == selected_ms)))
        view->marks[0] = view->marks[1] = 0;
    else if (action == DO_MARK_START)
        view->marks[view->marks[0] != 0] = selected_ms;
    else
        return false;
    document->scroll = view->marks[1] ? 0 : document->scroll;
    document->follows_cursor = !view->marks[1];
    return true;
}

static void release(struct document *document)
{
    start_list_clear(&((struct history_view *)document)->list);
}

struct view *history_view_open(void)
{
    static const enum key_action hints[] = {DO_BACK,   DO_MARK_START, DO_WATERFALL,
                                            DO_SEARCH, DO_LOG,        DO_NOTHING};
    struct history_view *view = mem_alloc(1, sizeof *view);
    view->document.act = act;
    view->document.release = release;
    document_begin(&view->document, "History", true, write_history);
    view->document.ops.scopes |= KEYS_IN(KEYS_STARTS);
    view->document.ops.hints = hints;
    return &view->document.view;
}
