/* A dump of stacks, equal ones folded and the rarest first. */
#include "core/actions/stacks.h"
#include "core/base/mem.h"
#include "tui/views/document.h"

struct stacks_view {
    struct document document;
    struct stack_dump *dump;
};

static bool passes_filter(const struct page *page, const struct folded_stack *stack)
{
    for (size_t i = 0; i < stack->frame_count; i++)
        if (page_wants(page, stack->frames[i], NULL))
            return true;
    return page_wants(page, stack->who, NULL);
}

static void write_stack(struct page *page, const struct folded_stack *stack, bool odd)
{
    page_gap(page);
    struct pen pen = page_line(page);
    pen_text(&pen, odd ? STYLE_WARNING : STYLE_ACCENT, odd ? "▲ " : "● ");
    if (odd)
        pen_right(&pen, STYLE_WARNING, " unlike the rest");
    page_wrap(page, pen, STYLE_TITLE, stack->who);
    for (size_t i = 0; i < stack->frame_count; i++) {
        pen = page_line(page);
        pen_skip(&pen, 4);
        page_wrap(page, pen, i == 0 ? STYLE_TEXT : STYLE_MUTED, stack->frames[i]);
    }
}

static void write_stacks(struct document *document, const struct frame *frame, struct page *page)
{
    (void)frame;
    const struct stack_report *report = stack_dump_report(((struct stacks_view *)document)->dump);
    if (!report) {
        page_text(page, "", STYLE_MUTED, "Taking the stacks...");
        return;
    }
    for (size_t i = 0; i < report->note_count; i++)
        page_text(page, "▲ ", STYLE_WARNING, report->notes[i]);
    if (report->stack_count == 0)
        page_text(page, "", STYLE_MUTED, "No stack could be taken.");
    for (size_t i = 0; i < report->stack_count; i++) {
        const struct folded_stack *stack = &report->stacks[i];
        bool odd =
            i == 0 && report->stack_count > 1 && stack[0].process_count < stack[1].process_count;
        if (passes_filter(page, stack))
            write_stack(page, stack, odd);
    }
}

static void on_done(void *context)
{
    ui_changed(context);
}

static void release(struct document *document)
{
    stack_dump_free(((struct stacks_view *)document)->dump);
}

struct view *stacks_view_open(struct ui *ui, const struct targets *targets)
{
    struct error error;
    struct stack_dump *dump =
        stack_dump_begin(ui_watch(ui), targets->ids, targets->count, on_done, ui, &error);
    if (!dump) {
        ui_say(ui, TONE_BAD, "%s", error.text);
        return NULL;
    }
    struct stacks_view *view = mem_alloc(1, sizeof *view);
    view->dump = dump;
    view->document.release = release;
    return document_begin(&view->document, targets->count > 1 ? "Stacks around" : "Stacks", true,
                          write_stacks);
}
