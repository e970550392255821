#include "tui/views/document.h"

#include "core/base/mem.h"
#include "core/base/text.h"
#include "tui/widgets/box.h"
#include "tui/widgets/status.h"

enum { COLUMN_GAP = 4, FAR_END = 1 << 24 };

static void draw_title(const struct document *document, const struct frame *frame, struct pen pen)
{
    const struct view *view = &document->view;
    const struct judgement *judgement = frame->judgement;
    const struct service_status *status = judgement_service(judgement, view->subject);
    bool about_service = view->ops->scopes != 0;
    pen_printf(&pen, STYLE_ACCENT | STYLE_BOLD, "%s ", document->title);
    if (about_service && status) {
        status_draw_state(&pen, status);
        status_draw_name(&pen, status);
    } else if (about_service && judgement_host(judgement, view->subject.host)) {
        pen_text(&pen, STYLE_TITLE, judgement_host(judgement, view->subject.host)->host->name);
    }
    if (document->filter.text[0])
        pen_printf(&pen, STYLE_ACCENT, "  /%s", document->filter.text);
}

static int write_page(struct document *document, const struct frame *frame, struct rect area)
{
    struct page page = {.canvas = frame->canvas,
                        .area = area,
                        .scroll = document->scroll,
                        .filter = document->filter.text};
    document->item_count = 0;
    document->write(document, frame, &page);
    return page.lines;
}

static void draw(struct view *view, const struct frame *frame, struct rect area)
{
    struct document *document = (struct document *)view;
    draw_title(document, frame, pen_at(frame->canvas, rect_inset(rect_cut_top(&area, 1), 1, 0), 0));
    rect_cut_top(&area, area.height > 10);
    struct rect text = rect_inset(area, 1, 0);
    int lines = write_page(document, frame, text);
    int scroll = document->scroll;
    if (document->follows_cursor)
        scroll = document->cursor ? int_clamp(scroll, document->cursor_line + 2 - area.height,
                                              document->cursor_line)
                                  : 0;
    scroll = int_clamp(scroll, 0, lines - area.height);
    document->follows_cursor = false;
    if (document->scroll != scroll) {
        document->scroll = scroll;
        canvas_clear(frame->canvas, text);
        write_page(document, frame, text);
    }
    document->area = text;
    canvas_highlight(frame->canvas, text, document->filter.text);
    box_scrollbar(frame->canvas, area, (size_t)document->scroll, (size_t)area.height,
                  (size_t)lines);
    if (lines == 0 && document->filter.text[0])
        pen_paragraph(frame->canvas, &text, 1, STYLE_MUTED,
                      "Nothing matches. Esc clears the filter.");
}

static bool act(struct view *view, const struct frame *frame, enum key_action action)
{
    struct document *document = (struct document *)view;
    if (document->act && document->act(document, frame, action))
        return true;
    int page = int_max(1, document->area.height - 1);
    const int steps[DO_LAST + 1] = {
        [DO_UP] = -1,          [DO_DOWN] = 1,         [DO_PAGE_UP] = -page,
        [DO_PAGE_DOWN] = page, [DO_FIRST] = -FAR_END, [DO_LAST] = FAR_END};
    document->follows_cursor = action <= DO_LAST && document->item_count;
    if (document->follows_cursor)
        document->cursor = int_clamp(document->cursor + steps[action], 0, document->item_count - 1);
    else if (action <= DO_LAST)
        document->scroll = int_clamp(document->scroll + steps[action], 0, FAR_END);
    else if (action == DO_SEARCH)
        ui_edit(view->ui, action, "/", document->filter.text);
    else if (action == DO_BACK && document->filter.text[0])
        document->filter.text[0] = '\0';
    else
        return false;
    /* A list finds what is selected as it is written, and the next key may come before a paint. */
    if (document->follows_cursor)
        write_page(document, &(struct frame){frame->judgement, &(struct canvas){0}, frame->now_ms},
                   document->area);
    return true;
}

static void edited(struct view *view, const struct frame *frame, enum key_action purpose,
                   const char *text, enum edit_stage stage)
{
    (void)frame, (void)purpose;
    struct document *document = (struct document *)view;
    text_copy(document->filter.text, sizeof document->filter.text, text);
    if (stage == EDIT_TYPING)
        document->scroll = document->cursor = 0;
}

static void close_document(struct view *view)
{
    struct document *document = (struct document *)view;
    if (document->release)
        document->release(document);
    free(document);
}

struct view *document_begin(struct document *document, const char *title, bool about_service,
                            document_write_fn *write)
{
    static const enum key_action plain_hints[] = {DO_BACK, DO_SEARCH, DO_NOTHING};
    static const enum key_action service_hints[] = {
        DO_BACK,      DO_SEARCH,  DO_LOG,    DO_RESTART,      DO_DETAIL, DO_EVIDENCE,
        DO_WATERFALL, DO_HISTORY, DO_STACKS, DO_GROUP_STACKS, DO_NOTHING};
    static const struct view_ops ops[] = {
        {0, plain_hints, 3, draw, act, edited, NULL, close_document},
        {KEYS_IN(KEYS_SERVICE), service_hints, 3, draw, act, edited, NULL, close_document},
    };
    document->ops = ops[about_service];
    document->view.ops = &document->ops;
    document->title = title;
    document->write = write;
    return &document->view;
}

bool document_item(struct document *document, struct page *page, struct pen *pen)
{
    bool is_selected = document->item_count++ == document->cursor;
    *pen = page_line(page);
    pen_text(pen, STYLE_ACCENT, is_selected ? "▶ " : "  ");
    if (is_selected)
        document->cursor_line = page->lines - 1;
    return is_selected;
}

bool document_fits_pair(const struct page *page, int columns)
{
    return page->area.width >= 2 * columns + COLUMN_GAP;
}

void document_write_pair(struct document *document, const struct frame *frame, struct page *page,
                         int columns, document_write_fn *left, document_write_fn *right)
{
    if (!document_fits_pair(page, columns)) {
        left(document, frame, page);
        right(document, frame, page);
        return;
    }
    struct page first = *page;
    struct page second = *page;
    first.area = rect_cut_left(&second.area, (page->area.width - COLUMN_GAP) / 2);
    rect_cut_left(&second.area, COLUMN_GAP);
    left(document, frame, &first);
    right(document, frame, &second);
    page->lines = int_max(first.lines, second.lines);
}
