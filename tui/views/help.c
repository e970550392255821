/* The keys, from the table that dispatches them, and what the glyphs mean. */
#include "core/base/mem.h"
#include "tui/views/document.h"
#include "tui/widgets/status.h"

enum { KEY_COLUMNS = 12, HALF_COLUMNS = 57 };

struct help {
    struct document document;
    enum key_scope order[KEYS_SCOPE_COUNT]; /* Those of the view that was asked about come first. */
};

static void write_scope(const struct document *document, struct page *page, enum key_scope scope)
{
    struct watch *watch = ui_watch(document->view.ui);
    page_section(page, key_scope_titles[scope]);
    for (const struct binding *binding = key_bindings; binding->action; binding++) {
        struct figure label = keys_label(binding);
        if (binding->scope != scope || !page_wants(page, label.text, binding->help))
            continue;
        bool off = binding->mutates && watch_is_readonly(watch);
        struct pen pen = page_line(page);
        pen_cell(&pen, KEY_COLUMNS, off ? STYLE_BORDER : STYLE_ACCENT | STYLE_BOLD, label.text);
        if (off)
            pen_right(&pen, STYLE_MUTED, " (off)");
        page_wrap(page, pen, off ? STYLE_BORDER : STYLE_TEXT, binding->help);
    }
}

static void write_states(struct page *page)
{
    static const char *const meanings[STATE_COUNT] = {
        [STATE_UNKNOWN] = "Its host, unit or log cannot be read",
        [STATE_STOPPED] = "Not running, and it did not fail",
        [STATE_RUNNING] = "It runs, but as no engine that is known",
        [STATE_STARTING] = "On its way",
        [STATE_WAITING] = "Held up by another member of its group",
        [STATE_STUCK] = "No progress, and nobody else is to blame",
        [STATE_READY] = "This run serves",
        [STATE_UNHEALTHY] = "It was ready, and no longer works",
        [STATE_FAILED] = "A fatal error, or an exit",
        [STATE_STOPPING] = "Shutting down",
        [STATE_QUEUED] = "A scheduler has not placed it yet",
    };
    page_section(page, "States");
    for (enum state state = 0; state < STATE_COUNT; state++) {
        if (!page_wants(page, state_names[state], meanings[state]))
            continue;
        struct pen pen = page_line(page);
        pen_cell(&pen, KEY_COLUMNS, state_style(state), state_badge(state).text);
        page_wrap(page, pen, STYLE_TEXT, meanings[state]);
    }
}

static void write_first(struct document *document, const struct frame *frame, struct page *page)
{
    (void)frame;
    for (size_t i = 0; i < 3; i++)
        write_scope(document, page, ((struct help *)document)->order[i]);
}

static void write_second(struct document *document, const struct frame *frame, struct page *page)
{
    (void)frame;
    for (size_t i = 3; i < KEYS_SCOPE_COUNT; i++)
        write_scope(document, page, ((struct help *)document)->order[i]);
    write_states(page);
    page_section(page, "The track of phases");
    page_pair(page, "●━●━◉─○─○", KEY_COLUMNS, STYLE_TEXT,
              "Each mark is a phase of the start: done, under way, or still to come. The current "
              "one is named beside it");
}

static void write_help(struct document *document, const struct frame *frame, struct page *page)
{
    document_write_pair(document, frame, page, HALF_COLUMNS, write_first, write_second);
}

struct view *help_view_open(unsigned scopes)
{
    static const enum key_scope usefulness[KEYS_SCOPE_COUNT] = {
        KEYS_REPLAY, KEYS_STARTS, KEYS_LOG, KEYS_SERVICE, KEYS_FLEET, KEYS_EVERYWHERE};
    struct help *help = mem_alloc(1, sizeof *help);
    size_t count = 0;
    for (size_t i = 0; i < KEYS_SCOPE_COUNT; i++)
        if (scopes & KEYS_IN(usefulness[i]))
            help->order[count++] = usefulness[i];
    for (size_t i = KEYS_SCOPE_COUNT; i-- > 0;)
        if (!(scopes & KEYS_IN(usefulness[i])))
            help->order[count++] = usefulness[i];
    return document_begin(&help->document, "Keys", false, write_help);
}
