/* The fleet's events, the newest first. The selected one's service is the subject, for its log. */
#include "core/base/mem.h"
#include "tui/views/document.h"
#include "tui/widgets/status.h"

enum { NAME_MAX_COLUMNS = 32, DATE_FROM_COLUMNS = 100, DATE_BYTES = 11 };

struct events_view {
    struct document document;
    const struct changes *changes;
    uint64_t newest_number; /* At the last frame. */
};

static bool is_wanted(const struct page *page, const struct change *change)
{
    return page_wants(page, change->host, change->service) || page_wants(page, change->text, NULL);
}

static int name_columns(const struct change *change)
{
    return columns_of(change->host) + (change->service ? 1 + columns_of(change->service) : 0);
}

static void write_change(struct document *document, struct page *page, const struct change *change,
                         int columns)
{
    static const char *const glyphs[] = {
        [CHANGE_RESTART] = "»", [CHANGE_ACTION] = "→", [CHANGE_LINK] = "~", [CHANGE_REMOVAL] = "-"};
    struct pen pen;
    bool is_selected = document_item(document, page, &pen);
    bool is_bad = state_is_problem(change->state) && change->kind != CHANGE_REMOVAL;
    struct figure time = format_local(change->wall_ms);
    pen_item(&pen, STYLE_MUTED, "%s",
             time.text + (page->area.width < DATE_FROM_COLUMNS ? DATE_BYTES : 0));
    struct pen name = pen_split(&pen, columns + 2);
    pen_printf(&name, STYLE_TITLE | (is_selected ? STYLE_SELECTED : 0), "%s%s%s", change->host,
               change->service ? "/" : "", change->service ? change->service : "");
    pen_printf(&pen, change->kind == CHANGE_STATE ? state_style(change->state) : STYLE_ACCENT,
               "%s ",
               change->kind == CHANGE_STATE ? state_glyph(change->state) : glyphs[change->kind]);
    if (!is_selected) {
        pen_text(&pen, is_bad ? state_style(change->state) : STYLE_TEXT, change->text);
        return;
    }
    page_wrap(page, pen, is_bad ? state_style(change->state) : STYLE_TEXT, change->text);
    document->view.subject = change->id;
    document->view.subject_run = change->run_serial;
}

static void write_events(struct document *document, const struct frame *frame, struct page *page)
{
    (void)frame;
    struct events_view *view = (struct events_view *)document;
    size_t count = changes_count(view->changes);
    int columns = 0;
    for (size_t age = 0; age < count; age++) {
        const struct change *change = changes_get(view->changes, age);
        columns = int_clamp(name_columns(change), columns, NAME_MAX_COLUMNS);
        /* What is selected stays so as newer events arrive above it. */
        document->cursor +=
            document->cursor && change->number > view->newest_number && is_wanted(page, change);
    }
    view->newest_number = count ? changes_get(view->changes, 0)->number : 0;
    if (!count)
        page_text(page, "", STYLE_MUTED, "Nothing has changed since the dashboard was opened.");
    for (size_t age = 0; age < count; age++)
        if (is_wanted(page, changes_get(view->changes, age)))
            write_change(document, page, changes_get(view->changes, age), columns);
}

/* A new event may take the selection just as a key is pressed. */
static bool act(struct document *document, const struct frame *frame, enum key_action action)
{
    (void)frame;
    if (keys_binding(action)->mutates)
        ui_say(document->view.ui, TONE_PLAIN,
               "Actions are off in this list. Esc goes back to the fleet.");
    return keys_binding(action)->mutates;
}

struct view *events_view_open(const struct changes *changes)
{
    struct events_view *view = mem_alloc(1, sizeof *view);
    view->changes = changes;
    view->document.act = act;
    return document_begin(&view->document, "Events", true, write_events);
}
